"""The figures of predictive checks, with their captions."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.figure import Figure

from bayeslearn.figures import captions, curves, quantiles, ratings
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
            alike = group[0].from_posterior == prediction.from_posterior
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
    for number, group in enumerate(groups, 1):
        yield from _overlaid(group, f"-{number}" * (len(groups) > 1), "checks")
    for group in groups:
        for colour, prediction in enumerate(group):
            yield from _one_model(prediction, colour)


def _overlaid(group: list[Prediction], suffix: str, topic: str) -> Iterator[Plate]:
    first, timed = group[0], group[0].kind == "timed-choice"
    simulations, pooled = captions.simulations(group), captions.grouping(first)
    yield plate(
        f"learning-curves{suffix}",
        "Learning curves",
        curves.learning_curves(group),
        "Dots are observed means over people.",
        simulations,
        pooled,
        "" if first.data.attrs["cues"] == "probability" else captions.likelier(first),
        captions.rt_range(first) if timed else "",
        topic=topic,
    )
    if first.kind == "rating":
        yield from histograms(group, suffix, topic)
    if timed:
        yield plate(
            f"mean-rt{suffix}",
            "Mean response times",
            curves.mean_response_times(group),
            "Dots are observed means over people.",
            simulations,
            captions.left_out(group),
            topic=topic,
        )
        yield plate(
            f"error-minus-correct{suffix}",
            "Errors against correct responses",
            quantiles.error_minus_correct(group),
            "Above 0, errors are the slower. Dots are observed.",
            simulations,
            captions.quantiles(first),
            topic=topic,
        )


def histograms(group: list[Prediction], suffix: str, topic: str) -> Iterator[Plate]:
    first, remark = group[0], "" if group[0].from_posterior else ", from maximum likelihood"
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
    posterior = prediction.from_posterior
    source = "the posterior mean" if posterior else "from maximum-likelihood estimates"
    return plate(
        "terminal-strengths" + "-ml" * (not posterior),
        "Terminal associative strengths" + ", from maximum likelihood" * (not posterior),
        ratings.terminal_strengths(prediction, colour=colour),
        f"ΣV of each cue with the context after a run's last trial; a person's value is {source}.",
        f"At most {ratings.MOST_LINES} people's own lines are drawn."
        * ("node" in prediction.data["terminal"].dims),
        topic=topic,
        model=prediction.model,
    )


def _one_model(prediction: Prediction, colour: int) -> Iterator[Plate]:
    about: Any = {"topic": "checks", "model": prediction.model}
    simulations, ml = captions.simulations([prediction]), "-ml" * (not prediction.from_posterior)
    if prediction.kind == "rating":
        yield terminal(prediction, colour, "estimates")
    if prediction.kind == "timed-choice":
        yield plate(
            f"rt-quantiles{ml}",
            "RT quantiles",
            quantiles.rt_quantiles(prediction, colour=colour),
            "Symbols are the observed quantiles.",
            simulations,
            captions.quantiles(prediction),
            **about,
        )
        if prediction.data.attrs["cues"] == "probability":
            yield plate(
                f"quantile-probability{ml}",
                "Quantile-probability plot",
                quantiles.quantile_probability(prediction, colour=colour),
                captions.QUANTILE_PROBABILITY,
                captions.simulations([prediction], bands=False),
                captions.quantiles(prediction),
                **about,
            )
    if prediction.data.sizes["participant"] > 1:
        yield plate(
            f"worst-fitted{ml}",
            "The worst-fitted people",
            curves.worst_fitted(prediction, colour=colour),
            "The people whose own statistics, drawn here, lie furthest from their simulations. "
            "Misfit is that distance in SDs, as a root mean square. It is about 1 or less where "
            f"the model describes someone, and its median is {prediction.misfit.median():.1f}.",
            simulations,
            **about,
        )
