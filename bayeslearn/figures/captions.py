"""The words under the figures of predictive checks."""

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
    origin = "a draw from the posterior" if first.from_posterior else "maximum-likelihood estimates"
    marks = (
        "Lines and bands are the mean and central 95%" if bands else "A model's line is the mean"
    )
    text = (
        f"{marks} of {first.draws} simulations of the same people and trials, each from {origin}."
    )
    if ahead := [x.model for x in predictions if x.one_step_ahead]:
        text += (
            f" The check of {', '.join(ahead)} is one step ahead: the data do not say what other "
            "choices would have paid, so each trial is predicted from the person's real earlier "
            "choices and payoffs. That is an easier test than simulating a whole run."
        )
    return text


def grouping(prediction: Prediction) -> str:
    """What a panel holds, where that is not plain."""
    return {
        "validity": "The cues are too many to draw, and are pooled by how often their feedback "
        "names the likelier category.",
        "mean outcome": "The cues are too many to draw, and are pooled by their mean outcome.",
    }.get(prediction.data.attrs["cues"], "")


def likelier(prediction: Prediction) -> str:
    """What "correct" means."""
    if prediction.kind == "rating":
        return ""
    source = "for that person and run, judged from the feedback"
    if prediction.data.attrs["probabilities"]:
        source = "by the design's probabilities"
    return f"A response is correct if it names the cue's likelier category {source}."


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
        f"responses. {likelier(prediction)} {rt_range(prediction)}"
    )
