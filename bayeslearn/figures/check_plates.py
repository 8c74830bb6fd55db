"""The figures of predictive checks, with their captions.

A report says each sentence of a caption once, so none may lean on the one before it.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from bayeslearn.figures import captions, curves, options, quantiles, ratings
from bayeslearn.figures.style import Plate
from bayeslearn.prediction.result import Prediction

_MOST_OVERLAID = 3  # models whose bands can be told apart


def plate(
    name: str,
    title: str,
    figure: Figure,
    *sentences: str,
    topic: str = "checks",
    model: str | None = None,
    **checked: Any,
) -> Plate:
    marked = "The data are simulated." if figure.get_suptitle() else ""
    caption = " ".join(filter(None, (*sentences, marked)))
    if model is not None:
        name, title = f"{name}-{model}", f"{title}: {model}"
    return Plate(name, title, caption, figure, topic, model, **checked)


def overlays(predictions: Sequence[Prediction]) -> dict[str, list[Prediction]]:
    """Predictions in sets that can share a figure, by what ends that figure's name."""
    groups: list[list[Prediction]] = []
    for prediction in predictions:
        for group in groups:
            alike = group[0].origin == prediction.origin
            if len(group) < _MOST_OVERLAID and alike and group[0].same_data(prediction):
                group.append(prediction)
                break
        else:
            groups.append([prediction])
    return {f"-{i}" * (len(groups) > 1): group for i, group in enumerate(groups, 1)}


def checks(predictions: Sequence[Prediction]) -> Iterator[Plate]:
    if predictions and predictions[0].data.attrs["cues"] == "probability":
        figure = curves.observed_by_block(predictions[0])
        caption = "Means over people, with one standard error either side."
        yield plate("observed-by-block", "Observed behaviour", figure, caption)
    yield from overlaid(predictions)
    for group in overlays(predictions).values():
        for colour, prediction in enumerate(group):
            yield from _one_model(prediction, colour)


def overlaid(predictions: Sequence[Prediction]) -> Iterator[Plate]:
    """The figures that models share."""
    for suffix, group in overlays(predictions).items():
        first, data = group[0], group[0].data
        key = f"Dots are observed means over people. {captions.simulations(group)}"
        correct, counted = captions.correct(first), captions.rt_range(first)
        overall = next((x for x in (f"{first.accuracy}_overall", "chose_option") if x in data), "")
        by_cue = curves.response_curve(first)[0] * (data.sizes["cue"] > 1 or not overall)
        shared = partial(plate, overlaid=[x.model for x in group])
        # fmt: off
        for statistic, name, title, draw, *words in (
            (overall, "choice-shares", "Choices over trials", options.choice_shares,
             correct * (first.accuracy != "chose_a"), counted),
            (by_cue, "learning-curves", "Learning curves", curves.learning_curves,
             captions.grouping(first), correct * (by_cue != "chose_a"), counted,
             "A dotted line is the mean outcome." * (by_cue == "mean_response")),
            ("by_set_size", "set-sizes", "Learning by set size", options.set_size_curves,
             "Set size is the number of cues in a run.", correct),
            ("around_reversal", "reversals", "Accuracy around a reversal", options.reversal_curve,
             "At 0 another option has just become the best, by the probabilities."),
            ("response_rate", "response-rates", "Responses to each cue", options.response_rates),
            ("stayed", "staying", "Staying with a choice", options.staying,
             captions.staying(first)),
            ("mean_rt", "mean-rt", "Mean response times", curves.mean_response_times,
             counted, captions.left_out(group)),
            ("error_minus_correct", "error-minus-correct", "Errors against correct responses",
             quantiles.error_minus_correct, "Above 0, errors are the slower.",
             captions.quantiles(first)),
        ):
            if statistic in data:
                yield shared(name + suffix, title, draw(group), key, *words, statistic=statistic)
        # fmt: on
        if "histogram" in data:
            yield from histograms(group, suffix, "checks")


def _marks(prediction: Prediction) -> tuple[str, str]:
    """What ends a figure's name and its title, unless it is of the posterior."""
    if prediction.from_posterior:
        return "", ""
    origin = f"{'the ' * (prediction.tag != 'ML')}{prediction.origin}"
    return f"-{prediction.tag.lower()}", f", from {origin}"


def histograms(group: list[Prediction], suffix: str, topic: str) -> Iterator[Plate]:
    first, remark = group[0], _marks(group[0])[1]
    figure, title = ratings.response_histograms(group), f"Responses to each cue{remark}"
    words = "Bars are everyone's responses.", captions.simulations(group), captions.grouping(first)
    checked: Any = {"statistic": "histogram", "overlaid": [x.model for x in group]}
    yield plate(f"histograms{suffix}", title, figure, *words, topic=topic, **checked)
    if first.data.sizes["participant"] > 1 and len(first.misfit):
        person = first.misfit.index[len(first.misfit) // 2]
        yield plate(
            f"histograms-one-person{suffix}",
            f"One participant's responses{remark}",
            ratings.response_histograms(group, person),
            f"Bars are the responses of participant {person}, whose misfit under {first.model} is "
            "the median, and dots are the outcomes that they saw.",
            captions.simulations(group, bands=False),
            topic=topic,
        )


def terminal(prediction: Prediction, colour: int, topic: str) -> Plate:
    (ending, remark), source = _marks(prediction), f"the {prediction.origin} mean"
    source = "from maximum-likelihood estimates" if prediction.tag == "ML" else source
    return plate(
        "terminal-strengths" + ending,
        "Terminal associative strengths" + remark,
        ratings.terminal_strengths(prediction, colour=colour),
        f"ΣV of each cue with the context after a run's last trial; a person's value is {source}.",
        f"Up to {ratings.MOST_LINES} people are drawn."
        * ("node" in prediction.data["terminal"].dims),
        topic=topic,
        model=prediction.model,
    )


def _one_model(prediction: Prediction, colour: int) -> Iterator[Plate]:
    own, data = partial(plate, model=prediction.model), prediction.data
    simulations, ending = captions.simulations([prediction]), _marks(prediction)[0]
    if "terminal" in data:
        yield terminal(prediction, colour, "estimates")
    if "rt_quantile" in data:
        figure = quantiles.rt_quantiles(prediction, colour=colour)
        how = captions.quantiles(prediction)
        yield own(f"rt-quantiles{ending}", "RT quantiles", figure, simulations, how)
        if data.attrs["cues"] == "probability":
            figure = quantiles.quantile_probability(prediction, colour=colour)
            words = captions.QUANTILE_PROBABILITY, captions.simulations([prediction], False), how
            yield own(f"quantile-probability{ending}", "Quantile-probability plot", figure, *words)
    if data.sizes["participant"] > 1 and prediction.tag != "prior":
        yield own(
            f"worst-fitted{ending}",
            "The worst-fitted people",
            curves.worst_fitted(prediction, colour=colour),
            "Misfit is how many SDs a person's statistics lie from their simulations, as a root "
            "mean square: about 1 or less where the model describes them.",
            f"The median misfit under {prediction.model} is {prediction.misfit.median():.1f}.",
            simulations,
        )
