"""The evidence for each effect: the model against itself with that effect at 0 for the group."""

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.catalogue.formulas import columns_in
from bayeslearn.comparison.group_posterior import GroupPosterior, group_posterior
from bayeslearn.comparison.neighbours import Change, log_ratio
from bayeslearn.errors import InputError
from bayeslearn.results.result import Fit

_ANALYSIS = "bayes_factors"
_WIDTHS = {"log_bf10_half_width": 0.5, "log_bf10_double_width": 2.0}


def bayes_factors(fit: Fit, cores: int | None = None) -> pd.DataFrame:
    """A row for each parameter and term of its effects. It is kept with the fit.

    `bf10` is above 1 where the data favour the effect, and `error` is the Monte Carlo error of
    `log_bf10`. The last columns are what that would be if the effect's prior had half or twice its
    `prior_sd`.
    """
    table = of_effects(group_posterior(fit, cores))
    if table is None:
        raise InputError(f"{fit.model.name} has no effect to test. To weigh models, use compare.")
    return table


def of_effects(posterior: GroupPosterior) -> pd.DataFrame | None:
    fit = posterior.fit
    if _ANALYSIS not in fit.analyses:
        rows = [
            {"parameter": name, "term": term} | _row(posterior, posterior.places(name, term))
            for name in fit.model.effects
            for term in dict.fromkeys(fit.likelihood.effects[name].group_terms[1:])
            if term != fit.model.retest or term in columns_in(fit.model.effects[name])
        ]
        if not rows:
            return None
        columns = {name: ("effect", [row[name] for row in rows]) for name in rows[0]}
        fit.analyses[_ANALYSIS] = xr.Dataset(columns)
    table = fit.analyses[_ANALYSIS].to_dataframe().set_index(["parameter", "term"])
    with np.errstate(over="ignore"):
        table.insert(0, "bf10", np.exp(table["log_bf10"]))
    return table


def _row(posterior: GroupPosterior, places: np.ndarray) -> dict[str, float]:
    null = log_ratio(posterior, Change(places=places, width=0))
    row = {"log_bf10": -null.value, "error": null.error, "reliable": null.reliable}
    row["prior_sd"] = posterior.prior[1][places[0]]
    for name, width in _WIDTHS.items():
        row[name] = log_ratio(posterior, Change(places=places, width=width)).value - null.value
    return row
