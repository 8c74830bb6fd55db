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


def simulations(predictions: list[Prediction], bands: bool = True) -> str:
    """Where the lines and bands come from."""
    first = predictions[0]
    origin = (
        "maximum-likelihood estimates" if first.tag == "ML" else f"a draw from the {first.origin}"
    )
    marks = (
        "A model's line and shading are the mean and central 95%"
        if bands
        else "A model's line is the mean"
    )
    text = (
        f"{marks} of {first.draws} simulations of the same people and trials, each from {origin}."
    )
    if ahead := [x.model for x in predictions if x.one_step_ahead]:
        text += (
            f" The check of {', '.join(ahead)} is one step ahead, given each person's real earlier "
            "choices and payoffs."
        )
    return text


def grouping(prediction: Prediction) -> str:
    """What a panel holds, where that is not plain."""
    return {
        "validity": "The cues are too many to draw, and are pooled by how often their feedback "
        "names the likelier category.",
        "lead": "The cues or offers are too many to draw, and are pooled by how far the best "
        "option's mean payoff is ahead.",
        "kind of cue": "The cues are too many to draw, and are pooled by their better response.",
        "mean outcome": "The cues are too many to draw, and are pooled by their mean outcome.",
    }.get(prediction.data.attrs["cues"], "")


def correct(prediction: Prediction) -> str:
    """What "correct" means."""
    attrs = prediction.data.attrs
    if "chose_a" not in prediction.data and prediction.accuracy == "chose_a":
        return ""
    if prediction.accuracy == "chose_a":
        return (
            f"No response is known to be better, so {correct_name(prediction)} counts as correct."
        )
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
    if prediction.data.sizes["transition"] > 1:
        text += (
            " A transition is common if it led to that choice's usual state. Model-free learning "
            "repeats what paid; model-based learning does so only after a common transition."
        )
    return text


def rt_range(prediction: Prediction) -> str:
    fastest, slowest = prediction.data.attrs["rt_range"]
    return f"Only RTs in the observed range, {fastest:.3g} to {slowest:.3g} s, count."


def left_out(predictions: list[Prediction]) -> str:
    """The trials that no curve shows, so that a misfit cannot hide among them."""
    shares = [(x.label, *x.data["left_out"].values) for x in predictions]
    predicted = "; ".join(
        f"{label} predicts {mean:.1%} ({lower:.1%} to {upper:.1%})"
        for label, _, mean, lower, upper in shares
    )
    observed = f"{shares[0][1]:.1%} of the scored trials have no response in that range"
    return f"{rt_range(predictions[0])} {observed}; {predicted}."


def quantiles(prediction: Prediction) -> str:
    return (
        f"Quantiles are {prediction.data.attrs['quantiles']}, and need {FEWEST_RESPONSES} "
        f"responses. {correct(prediction)} {rt_range(prediction)}"
    )
