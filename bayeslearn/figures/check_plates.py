"""The figures of predictive checks, with their captions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from matplotlib.figure import Figure

from bayeslearn.figures import captions, curves, options, quantiles, ratings
from bayeslearn.figures.style import Plate
from bayeslearn.prediction.result import Prediction

_MOST_OVERLAID = 3  # models whose bands can be told apart


def plate(
    name: str, title: str, figure: Figure, *sentences: str, topic: str, model: str | None = None
) -> Plate:
    marked = "The data are simulated." if figure.get_suptitle() else ""
    caption = " ".join(filter(None, (*sentences, marked)))
    if model is not None:
        name, title = f"{name}-{model}", f"{title}: {model}"
    return Plate(name, title, caption, figure, topic, model)


def overlays(predictions: Sequence[Prediction]) -> list[list[Prediction]]:
    """Predictions in sets that can share a figure."""
    groups: list[list[Prediction]] = []
    for prediction in predictions:
        for group in groups:
            alike = group[0].origin == prediction.origin
            if len(group) < _MOST_OVERLAID and alike and group[0].same_data(prediction):
                group.append(prediction)
                break
        else:
            groups.append([prediction])
    return groups


def checks(predictions: Sequence[Prediction]) -> Iterator[Plate]:
    groups = overlays(predictions)
    if groups and groups[0][0].data.attrs["cues"] == "probability":
        yield plate(
            "observed-by-block",
            "Observed behaviour",
            curves.observed_by_block(groups[0][0]),
            "Means over people, with one standard error either side.",
            topic="checks",
        )
    yield from overlaid(predictions)
    for group in groups:
        for colour, prediction in enumerate(group):
            yield from _one_model(prediction, colour)


def overlaid(predictions: Sequence[Prediction]) -> Iterator[Plate]:
    """The figures that models share."""
    groups = overlays(predictions)
    for number, group in enumerate(groups, 1):
        yield from _overlaid(group, f"-{number}" * (len(groups) > 1), "checks")


def _marks(prediction: Prediction) -> tuple[str, str]:
    """What ends a figure's name and its title, unless it is of the posterior."""
    if prediction.from_posterior:
        return "", ""
    return (
        f"-{prediction.tag.lower()}",
        f", from {'the ' * (prediction.tag != 'ML')}{prediction.origin}",
    )


def _overlaid(group: list[Prediction], suffix: str, topic: str) -> Iterator[Plate]:
    first, data = group[0], group[0].data
    source = "Dots are observed means over people.", captions.simulations(group)

    def drawn(
        name: str, title: str, draw: Callable[[list[Prediction]], Figure], *words: str
    ) -> Plate:
        return plate(name + suffix, title, draw(group), *words, topic=topic)

    correct = "" if data.attrs["cues"] == "probability" else captions.correct(first)
    counted = captions.rt_range(first) if "mean_rt" in data else ""
    words: tuple[str, ...]
    over_trials = "chose_option" in data or f"{first.accuracy}_overall" in data
    if over_trials:
        words = (*source, captions.correct(first) * (first.accuracy != "chose_a"), counted)
        yield drawn("choice-shares", "Choices over trials", options.choice_shares, *words)
    if data.sizes["cue"] > 1 or not over_trials:
        words = (*source, captions.grouping(first), correct, counted)
        yield drawn("learning-curves", "Learning curves", curves.learning_curves, *words)
    if "by_set_size" in data:
        words = (*source, "Set size is the number of cues in a run.", captions.correct(first))
        yield drawn("set-sizes", "Learning by set size", options.set_size_curves, *words)
    if "around_reversal" in data:
        words = (*source, "At 0 another option has just become the best, by the probabilities.")
        yield drawn("reversals", "Accuracy around a reversal", options.reversal_curve, *words)
    if "response_rate" in data:
        yield drawn("response-rates", "Responses to each cue", options.response_rates, *source)
    if "stayed" in data:
        words = (*source, captions.staying(first))
        yield drawn("staying", "Staying with a choice", options.staying, *words)
    if "histogram" in data:
        yield from histograms(group, suffix, topic)
    if "mean_rt" in data:
        words = (*source, captions.left_out(group))
        yield drawn("mean-rt", "Mean response times", curves.mean_response_times, *words)
        words = (
            "Above 0, errors are the slower. Dots are observed.",
            source[1],
            captions.quantiles(first),
        )
        title = "Errors against correct responses"
        yield drawn("error-minus-correct", title, quantiles.error_minus_correct, *words)


def histograms(group: list[Prediction], suffix: str, topic: str) -> Iterator[Plate]:
    first, remark = group[0], _marks(group[0])[1]
    yield plate(
        f"histograms{suffix}",
        f"Responses to each cue{remark}",
        ratings.response_histograms(group),
        "Bars are everyone's responses.",
        captions.simulations(group),
        captions.grouping(first),
        topic=topic,
    )
    if first.data.sizes["participant"] > 1 and len(first.misfit):
        person = first.misfit.index[len(first.misfit) // 2]
        yield plate(
            f"histograms-one-person{suffix}",
            f"One participant's responses{remark}",
            ratings.response_histograms(group, person),
            f"Participant {person}, whose misfit under {first.model} is the median. Bars are "
            "their responses, and dots the outcomes that they saw.",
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
        f"At most {ratings.MOST_LINES} people's own lines are drawn."
        * ("node" in prediction.data["terminal"].dims),
        topic=topic,
        model=prediction.model,
    )


def _one_model(prediction: Prediction, colour: int) -> Iterator[Plate]:
    about: Any = {"topic": "checks", "model": prediction.model}
    simulations, ending = captions.simulations([prediction]), _marks(prediction)[0]
    if "terminal" in prediction.data:
        yield terminal(prediction, colour, "estimates")
    if "rt_quantile" in prediction.data:
        yield plate(
            f"rt-quantiles{ending}",
            "RT quantiles",
            quantiles.rt_quantiles(prediction, colour=colour),
            "Symbols are the observed quantiles.",
            simulations,
            captions.quantiles(prediction),
            **about,
        )
        if prediction.data.attrs["cues"] == "probability":
            yield plate(
                f"quantile-probability{ending}",
                "Quantile-probability plot",
                quantiles.quantile_probability(prediction, colour=colour),
                captions.QUANTILE_PROBABILITY,
                captions.simulations([prediction], bands=False),
                captions.quantiles(prediction),
                **about,
            )
    if prediction.data.sizes["participant"] > 1 and prediction.tag != "prior":
        yield plate(
            f"worst-fitted{ending}",
            "The worst-fitted people",
            curves.worst_fitted(prediction, colour=colour),
            "The people whose own statistics, drawn here, lie furthest from their simulations. "
            "Misfit is that distance in SDs, as a root mean square. It is about 1 or less where "
            f"the model describes someone, and its median is {prediction.misfit.median():.1f}.",
            simulations,
            **about,
        )
