"""All the figures that suit one experiment, with their captions."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from bayeslearn.classical.evidence import bic_evidence
from bayeslearn.classical.quantile_fit import QuantileFit
from bayeslearn.comparison.result import Comparison
from bayeslearn.data.wording import distinct
from bayeslearn.figures import captions, evidence, marks, parameters, quantiles, traces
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
    colours = {x.model: i for group in overlays(predictions).values() for i, x in enumerate(group)}
    plates = [*(() if comparison is None else _comparison(comparison)), *checks(predictions)]
    for name, fit in zip(distinct([x.model.name for x in fits]), fits, strict=True):
        plates += _estimates(fit, name, colours.get(name, 0))
    plates += [_quantile_fit(x, colours.get(x.model.name, 0)) for x in quantile_fits]
    return plates + list(_maximum_likelihood(ml or (), fits, predictions))


def _comparison(comparison: Comparison) -> Iterator[Plate]:
    if len(comparison.table) < 2:
        return
    figure, best = evidence.model_comparison(comparison), comparison.table.index[0]
    caption = "A bar that crosses 0 is a difference that noise could explain."
    yield plate("comparison", "Differences between the models", figure, caption, topic="comparison")
    if comparison.by_participant.index.get_level_values(0).nunique() > 1:
        figure, title = evidence.participant_differences(comparison), "Differences for each person"
        caption = f"Below 0, {best} predicts that person better."
        yield plate("participant-differences", title, figure, caption, topic="comparison")


def _estimates(fit: Fit, name: str, colour: int) -> Iterator[Plate]:
    def own(stem: str, title: str, draw: Callable[..., Figure], caption: str) -> Plate:
        warning = "" if fit.diagnostics.ok else f"The fit of {name} has not converged."
        figure = draw(fit, colour=colour)
        return plate(stem, title, figure, caption, warning, topic="estimates", model=name)

    caption = "People are ordered afresh in each panel. An axis with a wide range is logarithmic."
    caption += " A parameter with effects is for the average condition." * bool(fit.model.formulas)
    yield own("estimates", "Group and individual estimates", parameters.estimates, caption)
    if fit.model.formulas:
        caption = (
            "The group's medians, with 95% intervals. To judge a difference, read its contrast: "
            "intervals can overlap where a contrast excludes 0."
        )
        yield own("conditions", "Estimates by condition", parameters.condition_estimates, caption)
    if "correlation" in fit.posterior:
        caption = "Of people's true values on their link scales, allowing for the error in each."
        yield own("correlations", "Correlations between people", parameters.correlations, caption)
    if "session" in fit.posterior.dims:
        caption = (
            "Each dot is a person's posterior medians, and the line marks no change. Read r, with "
            "its 95% interval, and not the dots' scatter: each estimate borrows from the other."
        )
        yield own("reliability", "Test and retest", parameters.reliability, caption)
    caption = (
        "Chains that agree have traces that overlap, and rank histograms that stay near the dotted "
        f"line. At most {traces.MOST_DRAWS} evenly spaced draws of a chain are traced."
    )
    if len(fit.diagnostics.by_parameter) > traces.MOST_ROWS:
        caption += f" These {traces.MOST_ROWS} quantities have the smallest effective sample sizes."
    figure = traces.trace_and_ranks(fit)
    yield plate("traces", "Traces and ranks", figure, caption, topic="convergence", model=name)


def _quantile_fit(fit: QuantileFit, colour: int) -> Plate:
    return plate(
        "quantile-fit" + "-as-published" * fit.as_published,
        "G² fit to the group's quantiles" + ", as published" * fit.as_published,
        quantiles.quantile_probability(fit, colour=colour),
        captions.QUANTILE_PROBABILITY,
        f"Quantiles are averaged over people, for RTs from {fit.window[0]:g} to "
        f"{fit.window[1]:g} s. G²({fit.df}) = {fit.g2:.1f}.",
        topic="quantiles",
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
            captions.BIC_DIFFERENCES,
            topic="classical",
        )
    points = [
        predict_ml(fit.model, fit.trials, tables[fit.model.name], seed=fit.seed)
        for fit in fits
        if fit.trials.scale and fit.model.has_code
        # A name that two fits share would not say whose estimates a table holds.
        if fit.model.name in tables and [x.model.name for x in fits].count(fit.model.name) == 1
    ]
    for suffix, group in overlays(points).items():
        yield from histograms(group, f"-ml{suffix}", "classical")
        yield from (terminal(x, colour, "classical") for colour, x in enumerate(group))
