"""All the figures that suit one experiment, with their captions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from bayeslearn.classical.evidence import bic_evidence
from bayeslearn.classical.quantile_fit import QuantileFit
from bayeslearn.comparison.result import Comparison
from bayeslearn.data.wording import distinct
from bayeslearn.figures import captions, evidence, marks, parameters, quantiles
from bayeslearn.figures.check_plates import checks, histograms, overlays, plate, terminal
from bayeslearn.figures.style import Plate
from bayeslearn.prediction.checks import predict_ml
from bayeslearn.prediction.result import Prediction
from bayeslearn.results.result import Fit

Estimates = Mapping[str, pd.DataFrame | None] | Sequence[pd.DataFrame | None]


def for_experiment(
    predictions: Sequence[Prediction],
    fits: Sequence[Fit],
    comparison: Comparison | None = None,
    quantile_fits: Sequence[QuantileFit] = (),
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
    predictions = marks.renamed(predictions)
    colours = {x.model: i for group in overlays(predictions) for i, x in enumerate(group)}
    plates = [*(() if comparison is None else _comparison(comparison)), *checks(predictions)]
    for name, fit in zip(distinct([x.model.name for x in fits]), fits, strict=True):
        plates += _estimates(fit, name, colours.get(name, 0))
    plates += [_quantile_fit(x, colours.get(x.model.name, 0)) for x in quantile_fits]
    return plates + list(_maximum_likelihood(ml or (), fits, predictions))


def _comparison(comparison: Comparison) -> Iterator[Plate]:
    if len(comparison.table) < 2:
        return
    best = comparison.table.index[0]
    yield plate(
        "comparison",
        "Differences between the models",
        evidence.model_comparison(comparison),
        f"Differences from {best}, which ranks first by LOO; where it lacks a criterion, from the "
        "next model that has it. A bar that crosses 0 is a difference that noise could explain.",
        topic="comparison",
    )
    if comparison.by_participant.index.get_level_values(0).nunique() > 1:
        yield plate(
            "participant-differences",
            "Differences for each person",
            evidence.participant_differences(comparison),
            f"Each person's summed LOO difference. Below 0, {best} predicts them better.",
            topic="comparison",
        )


def _estimates(fit: Fit, name: str, colour: int) -> Iterator[Plate]:
    about: Any = {"topic": "estimates", "model": name}
    warning = "" if fit.diagnostics.ok else "This fit has not converged."
    yield plate(
        "estimates",
        "Group and individual estimates",
        parameters.estimates(fit, colour=colour),
        "Posterior medians and equal-tailed 95% intervals on the natural scale. People are "
        "ordered afresh in each panel, and axes that span a wide range are logarithmic.",
        "A parameter with effects is shown for the average condition." * bool(fit.model.formulas),
        warning,
        **about,
    )
    if fit.model.formulas:
        yield plate(
            "conditions",
            "Estimates by condition",
            parameters.condition_estimates(fit, colour=colour),
            "The group's median in each condition, with its 95% interval. To judge a difference, "
            "read its contrast: intervals can overlap where a contrast excludes 0.",
            warning,
            **about,
        )
    if "correlation" in fit.posterior:
        figure = parameters.correlations(fit, colour=colour)
        caption = "Of people's true values on their link scales."
        yield plate(
            "correlations", "Correlations between people", figure, caption, warning, **about
        )
    if "session" in fit.posterior.dims:
        yield plate(
            "reliability",
            "Test and retest",
            parameters.reliability(fit, colour=colour),
            "Each dot is a person's posterior medians, and the line marks no change. Read r, with "
            "its 95% interval, and not the dots' scatter: each estimate borrows from the other.",
            warning,
            **about,
        )


def _quantile_fit(fit: QuantileFit, colour: int) -> Plate:
    return plate(
        "quantile-fit" + "-as-published" * fit.as_published,
        "G² fit to the group's quantiles" + ", as published" * fit.as_published,
        quantiles.quantile_probability(fit, colour=colour),
        captions.QUANTILE_PROBABILITY,
        f"Quantiles are averaged over people, for RTs from {fit.window[0]:g} to "
        f"{fit.window[1]:g} s. G²({fit.df}) = {fit.g2:.1f}.",
        topic="classical",
        model=fit.model.name,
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
        yield plate(
            "bic-differences",
            "ΔBIC for each person",
            evidence.bic_differences(differences, simulated=simulated),
            "Each dot is a person, fitted alone by maximum likelihood. A box spans the quartiles, "
            "with a line at the median and whiskers up to 1.5 times its length.",
            topic="classical",
        )
    points = [
        predict_ml(fit.model, fit.trials, tables[fit.model.name], seed=fit.seed)
        for fit in fits
        if fit.trials.scale and fit.model.has_code
        # A name that two fits share would not say whose estimates a table holds.
        if fit.model.name in tables and [x.model.name for x in fits].count(fit.model.name) == 1
    ]
    groups = overlays(points)
    for number, group in enumerate(groups, 1):
        yield from histograms(group, "-ml" + f"-{number}" * (len(groups) > 1), "classical")
        yield from (terminal(x, colour, "classical") for colour, x in enumerate(group))
