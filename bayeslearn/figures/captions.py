"""The words under the figures of predictive checks."""

from bayeslearn.figures.marks import correct_name
from bayeslearn.prediction.result import Prediction
from bayeslearn.prediction.statistics import FEWEST_RESPONSES

QUANTILE_PROBABILITY = (
    "Each column holds the .1, .3, .5, .7 and .9 RT quantiles of one response in one block, and "
    "stands at that response's proportion, so correct responses usually lie to the right and "
    "errors to the left. Numerals are the data of the first block, the second, and so on. Circles "
    "are the model, joined from block to block."
)
BIC_DIFFERENCES = (
    "Each dot is a person, fitted alone by maximum likelihood. A box spans the quartiles, with a "
    "line at the median and whiskers up to 1.5 times its length."
)


def simulations(predictions: list[Prediction], bands: bool = True) -> str:
    """Where the lines and bands come from."""
    first = predictions[0]
    origin = (
        "maximum-likelihood estimates" if first.tag == "ML" else f"a draw from the {first.origin}"
    )
    marks = "line and shading are the mean and central 95%" if bands else "line is the mean"
    text = f"A model's {marks} of {first.draws} simulations of these trials, each from {origin}."
    if any(x.one_step_ahead for x in predictions):
        text += (
            " The file does not say what other choices would have paid, so a check that is one "
            "step ahead predicts each trial from the person's real history: an easier test."
        )
    return text


def grouping(prediction: Prediction) -> str:
    """What a panel holds, where that is not plain."""
    pooled = {
        "validity": "how often their feedback names the likelier category",
        "lead": "how far the best option's mean payoff is ahead",
        "kind of cue": "their better response",
        "mean outcome": "their mean outcome",
    }.get(prediction.data.attrs["cues"])
    return f"The cues are too many to draw, and are pooled by {pooled}." if pooled else ""


def correct(prediction: Prediction) -> str:
    """What "correct" means."""
    attrs = prediction.data.attrs
    if prediction.accuracy == "chose_a":
        text = f"No response is known to be best, so {correct_name(prediction)} counts as correct."
        return text if "chose_a" in prediction.data else ""
    basis = {
        "design": "by the design's probabilities",
        "run": "for that person and run, judged from the feedback",
        "recent": "going by its last few payoffs before that trial, since payoffs drift in a run",
    }[attrs.get("better") or ("design" if attrs["probabilities"] else "run")]
    what = (
        "the best option on offer" if attrs.get("task") == "options" else "the likeliest category"
    )
    what += "" if "chose_a" in prediction.data else " or one nearly as good"
    return f"A response is correct if it names {what}, {basis}."


def staying(prediction: Prediction) -> str:
    text = (
        "A trial counts if the last choice for its cue is on offer again, and its payoff was shown."
    )
    if prediction.data.sizes.get("transition", 0) > 1:
        text += (
            " A transition is common if it led to that choice's usual state. Model-free learning "
            "repeats what paid; model-based learning does so only after a common transition."
        )
    return text


def rt_range(prediction: Prediction) -> str:
    if "mean_rt" not in prediction.data:
        return ""
    fastest, slowest = prediction.data.attrs["rt_range"]
    return f"Only RTs in the observed range, {fastest:.3g} to {slowest:.3g} s, count."


def left_out(predictions: list[Prediction]) -> str:
    """The trials that no curve shows, so that a misfit cannot hide among them."""
    if "left_out" not in predictions[0].data:
        return ""
    shares = [(x.label, *x.data["left_out"].values) for x in predictions]
    predicted = "; ".join(
        f"{label} predicts {mean:.1%} ({lower:.1%} to {upper:.1%})"
        for label, _, mean, lower, upper in shares
    )
    return f"Of scored trials, {shares[0][1]:.1%} have no RT in the observed range; {predicted}."


def quantiles(prediction: Prediction) -> str:
    if "rt_quantile" not in prediction.data:
        return ""
    return (
        f"Quantiles are {prediction.data.attrs['quantiles']}, and need {FEWEST_RESPONSES} "
        f"responses. {correct(prediction)} {rt_range(prediction)}"
    )
