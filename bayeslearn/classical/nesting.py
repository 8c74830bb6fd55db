"""Which models are special cases of which, and the ΔG² tests between them."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import chi2

from bayeslearn.classical.quantile_fit import QuantileFit
from bayeslearn.errors import InputError, unknown
from bayeslearn.inference.likelihood import Likelihood

_COLUMNS = ["model", "g2", "df", "n_parameters", "simpler", "delta_g2", "delta_df", "p"]


def compare_quantile_fits(
    fits: Iterable[QuantileFit], level: Literal["group", "individual"] = "group"
) -> pd.DataFrame:
    """Each `model`'s `g2`, `df` and `n_parameters`, and its test against each `simpler` one.

    A model has a row for each of the others that is nested in it: `delta_g2` is what the extra
    `delta_df` parameters gain, and `p` the upper tail of χ². A model with none has one row, with
    those columns empty. At the individual level the rows are repeated for each `participant`.
    """
    if level not in ("group", "individual"):
        raise unknown("level", level, ("group", "individual"))
    fits = _checked(fits)
    bound = {fit.model.name: Likelihood(fit.model, fit.trials) for fit in fits}
    simpler = {name: [x for x in bound if is_nested(bound[x], bound[name])] for name in bound}
    if level == "group":
        return pd.DataFrame(_rows(fits, simpler), columns=_COLUMNS)
    if not all(fit.people for fit in fits):
        raise InputError("Some of these have no fits of individuals. Fit with individual=True.")
    rows = [
        row | {"participant": person}
        for person in fits[0].trials.participants
        for row in _rows([fit.people[person] for fit in fits if person in fit.people], simpler)
    ]
    return pd.DataFrame(rows, columns=["participant", *_COLUMNS])


def _rows(fits: list[QuantileFit], simpler: dict[str, list[str]]) -> list[dict]:
    rows = []
    for fit in fits:
        name = fit.model.name
        own = {"model": name, "g2": fit.g2, "df": fit.df, "n_parameters": fit.n_parameters}
        tests = [
            {
                "simpler": other.model.name,
                "delta_g2": other.g2 - fit.g2,
                "delta_df": other.df - fit.df,
                "p": chi2.sf(other.g2 - fit.g2, other.df - fit.df),
            }
            for other in fits
            if other.model.name in simpler[name] and other.df > fit.df
        ]
        rows += [own | test for test in tests] or [own]
    return rows


def _checked(given: Iterable[QuantileFit]) -> list[QuantileFit]:
    fits = list(given) if isinstance(given, Iterable) else []
    if not fits or not all(isinstance(fit, QuantileFit) for fit in fits):
        raise InputError("compare_quantile_fits takes a list of results of fit_quantiles.")
    names = [fit.model.name for fit in fits]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two models are called {repeated[0]}. Tell them apart with `name`.")
    if len({fit.as_published for fit in fits}) > 1:
        raise InputError("These fits differ in `as_published`. Fit every model in the same way.")
    data = [fit.bins.drop(columns="predicted") for fit in fits]
    for name, bins in zip(names, data, strict=True):
        if not bins.equals(data[0]):
            raise InputError(
                f"{names[0]} and {name} were fitted to different data, so their G² cannot be "
                "compared. Fit both to the same trials, with the same rt_window."
            )
    return fits


def is_nested(simpler: Likelihood, fuller: Likelihood) -> bool:
    """Whether `fuller` has more parameters, and can predict all that `simpler` can.

    Both are diffusion models bound to the same trials.
    """
    stages = [[(stage.kernel, stage.code) for stage in x.model.stages] for x in (simpler, fuller)]
    if simpler.size >= fuller.size or stages[0] != stages[1]:
        return False
    if list(simpler.kernel_parameters) != list(fuller.kernel_parameters):
        return False
    uncovered = {name for name in fuller.kernel_parameters if not _covers(fuller, simpler, name)}
    of_drift = {p.name for stage in fuller.model.stages[:-1] for p in stage.parameters}
    return not uncovered or (uncovered <= of_drift and _spans_drifts(fuller, simpler, of_drift))


def _covers(fuller: Likelihood, simpler: Likelihood, name: str) -> bool:
    """Whether a parameter can take in one model every pattern of values that it can in another."""
    if name not in fuller.parameters:
        return fuller.model.constants[name] == simpler.model.constants.get(name)
    low, high = fuller.parameters[name].range
    if name not in simpler.parameters:
        if low <= simpler.model.constants[name] <= high:
            return True
        # A switch outside the range ties the parameter to another of its learner's.
        return not any(p.name in simpler.model.formulas for p in simpler.model.stages[0].parameters)
    wide, narrow = [
        np.vstack([np.ones(len(x.trials)), x.effects[name].within]).T for x in (fuller, simpler)
    ]
    reached = wide @ np.linalg.lstsq(wide, narrow)[0]
    return simpler.parameters[name].range[1] <= high and np.allclose(reached, narrow)


def _spans_drifts(fuller: Likelihood, simpler: Likelihood, of_drift: set[str]) -> bool:
    """Whether `fuller`'s drifts, being linear in its coefficients, can copy those of `simpler`.

    Free drifts for each block can follow any curve over blocks, for instance. An arbitrary choice
    of the simpler model's parameters stands for them all.
    """
    names = [name for name in fuller.parameters if name in of_drift]
    if not names or any(fuller.parameters[name].link != "identity" for name in names):
        return False
    arbitrary = simpler.start()[0] + np.random.default_rng(0).normal(0, 0.3, simpler.size)
    target, origin = _drifts(simpler, arbitrary), _drifts(fuller, np.zeros(fuller.size))
    units = np.vstack([np.eye(fuller.size)[fuller.columns[name]] for name in names])
    slopes = np.column_stack([_drifts(fuller, unit) - origin for unit in units])
    copy = _drifts(fuller, np.linalg.lstsq(slopes, target - origin)[0] @ units)
    return np.allclose(copy, target, rtol=0, atol=1e-8)


def _drifts(likelihood: Likelihood, coefficients: np.ndarray) -> np.ndarray:
    values = likelihood.values(np.tile(coefficients, (len(likelihood.people), 1)))
    return likelihood.run(likelihood.sequence(), values)[-1].source[likelihood.trials.scored, 0]
