"""All the figures that suit one experiment, with their captions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayeslearn.classical.evidence import bic_evidence
from bayeslearn.errors import InputError
from bayeslearn.figures import captions, curves, evidence, parameters, quantiles, ratings
from bayeslearn.figures.style import Plate
from bayeslearn.inference.result import Fit
from bayeslearn.prediction.checks import predict_ml
from bayeslearn.prediction.result import Prediction

_MOST_OVERLAID = 3  # models whose bands can be told apart

Estimates = Mapping[str, pd.DataFrame | None] | Sequence[pd.DataFrame | None]


def for_experiment(
    predictions: Sequence[Prediction],
    fits: Sequence[Fit],
    comparison: Any = None,
    quantile_fits: Sequence[Any] = (),
    ml: Estimates | None = None,
) -> list[Plate]:
    """The figures of one experiment, in the order of a report. Any argument may be empty.

    Args:
        predictions: from `predict`.
        fits: their estimates are drawn.
        comparison: from `compare`.
        quantile_fits: from `fit_quantiles`.
        ml: tables from `fit_ml`, as a list or by model name. They give ΔBIC per person, and for
            rating models among `fits`, Chow et al.'s figures from the point estimates.
    """
    plates = list(_checks(predictions))
    groups = _overlays(predictions)
    colours = {x.model: i for group in groups for i, x in enumerate(group)}
    for fit in fits:
        plates += _estimates(fit, colours.get(fit.model.name, 0))
    return plates + list(_maximum_likelihood(ml or (), fits, predictions))


def _plate(
    name: str, title: str, figure: Figure, *sentences: str, topic: str, model: str | None = None
) -> Plate:
    marked = "The data are simulated." if figure.get_suptitle() else ""
    caption = " ".join(filter(None, (*sentences, marked)))
    if model is not None:
        name, title = f"{name}-{model}", f"{title}: {model}"
    return Plate(name, title, caption, figure, topic, model)


def _overlays(predictions: Sequence[Prediction]) -> list[list[Prediction]]:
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


def _checks(predictions: Sequence[Prediction]) -> Iterator[Plate]:
    groups = _overlays(predictions)
    if groups and groups[0][0].data.attrs["cues"] == "probability":
        yield _plate(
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
    yield _plate(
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
        yield from _histograms(group, suffix, topic)
    if timed:
        yield _plate(
            f"mean-rt{suffix}",
            "Mean response times",
            curves.mean_response_times(group),
            "Dots are observed means over people.",
            simulations,
            captions.left_out(group),
            topic=topic,
        )
        yield _plate(
            f"error-minus-correct{suffix}",
            "Errors against correct responses",
            quantiles.error_minus_correct(group),
            "Above 0, errors are the slower. Dots are observed.",
            simulations,
            captions.quantiles(first),
            topic=topic,
        )


def _histograms(group: list[Prediction], suffix: str, topic: str) -> Iterator[Plate]:
    first, remark = group[0], "" if group[0].from_posterior else ", from maximum likelihood"
    yield _plate(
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
        yield _plate(
            f"histograms-one-person{suffix}",
            f"One participant's responses{remark}",
            ratings.response_histograms(group, person),
            f"Participant {person}, whose misfit under {first.model} is the median. Bars are "
            "their responses, and the outline is the outcomes that they saw.",
            captions.simulations(group, bands=False),
            topic=topic,
        )


def _terminal(prediction: Prediction, colour: int, topic: str) -> Plate:
    posterior = prediction.from_posterior
    source = "the posterior mean" if posterior else "from maximum-likelihood estimates"
    return _plate(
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
        yield _terminal(prediction, colour, "estimates")
    if prediction.kind == "timed-choice":
        yield _plate(
            f"rt-quantiles{ml}",
            "RT quantiles",
            quantiles.rt_quantiles(prediction, colour=colour),
            "Symbols are the observed quantiles.",
            simulations,
            captions.quantiles(prediction),
            **about,
        )
        if prediction.data.attrs["cues"] == "probability":
            yield _plate(
                f"quantile-probability{ml}",
                "Quantile-probability plot",
                quantiles.quantile_probability(prediction, colour=colour),
                captions.QUANTILE_PROBABILITY,
                captions.simulations([prediction], bands=False),
                captions.quantiles(prediction),
                **about,
            )
    if prediction.data.sizes["participant"] > 1:
        yield _plate(
            f"worst-fitted{ml}",
            "The worst-fitted people",
            curves.worst_fitted(prediction, colour=colour),
            "The people whose own statistics, drawn here, lie furthest from their simulations. "
            "Misfit is that distance in SDs, as a root mean square. It is about 1 or less where "
            f"the model describes someone, and its median is {prediction.misfit.median():.1f}.",
            simulations,
            **about,
        )


def _estimates(fit: Fit, colour: int) -> Iterator[Plate]:
    about: Any = {"topic": "estimates", "model": fit.model.name}
    warning = "" if fit.diagnostics.ok else "This fit has not converged."
    yield _plate(
        "estimates",
        "Group and individual estimates",
        parameters.estimates(fit, colour=colour),
        "Posterior medians and equal-tailed 95% intervals on the natural scale. People are "
        "ordered afresh in each panel, and axes that span a wide range are logarithmic.",
        "A parameter with effects is shown for the average condition." * bool(fit.model.effects),
        warning,
        **about,
    )
    if fit.model.effects:
        yield _plate(
            "conditions",
            "Estimates by condition",
            parameters.condition_estimates(fit, colour=colour),
            "The group's median in each condition, with its 95% interval. To judge a difference, "
            "read its contrast: intervals can overlap where a contrast excludes 0.",
            warning,
            **about,
        )


def _maximum_likelihood(
    ml: Estimates, fits: Sequence[Fit], predictions: Sequence[Prediction]
) -> Iterator[Plate]:
    found = [
        table for table in (ml.values() if isinstance(ml, Mapping) else ml) if table is not None
    ]
    tables = {table.attrs.get("model"): table for table in found}
    rivals = [x for x in found[1:] if x.attrs.get("kind") == found[0].attrs.get("kind")]
    simulated = any(fit.trials.simulated for fit in fits) or any(x.simulated for x in predictions)
    simulated |= any(table.attrs.get("simulated", False) for table in found)
    if rivals:
        differences = [bic_evidence(found[0], table) for table in rivals]
        yield _plate(
            "bic-differences",
            "ΔBIC for each person",
            evidence.bic_differences(differences, simulated=simulated),
            "Each dot is a person, fitted alone by maximum likelihood. A box spans the quartiles, "
            "with a line at the median and whiskers up to 1.5 times its length.",
            topic="classical",
        )
    points = []
    for fit in (fit for fit in fits if fit.model.kind == "rating" and fit.model.name in tables):
        with suppress(InputError):  # a saved fit's own learner may be absent, and cannot be run
            points.append(predict_ml(fit.model, fit.trials, tables[fit.model.name], seed=fit.seed))
    groups = _overlays(points)
    for number, group in enumerate(groups, 1):
        yield from _histograms(group, "-ml" + f"-{number}" * (len(groups) > 1), "classical")
        yield from (_terminal(x, colour, "classical") for colour, x in enumerate(group))
