"""How much the group's estimates depend on the priors, by power scaling.

Source: Kallioinen, Paananen, Bürkner and Vehtari (2024).
"""

import warnings

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import psense

from bayeslearn.catalogue.population import Population
from bayeslearn.results import pointwise
from bayeslearn.results.posterior import SAMPLE, group_draws
from bayeslearn.results.result import Fit

THRESHOLD = 0.05
_ANALYSIS = "prior_sensitivity"
_SUFFIXES = ("group", "spread", "effect", "effect_spread", "reliability")


def prior_sensitivity(fit: Fit, cores: int | None = None) -> pd.DataFrame:
    """How far each group parameter's posterior moves when the `prior`, or the `likelihood`, is
    raised to a power near 1. It is `sensitive` from 0.05 on; `reading` says so in words.

    Only the priors on group means, spreads and correlations are scaled. How people vary around
    the group is part of the model.
    """
    if _ANALYSIS not in fit.analyses:
        fit.analyses[_ANALYSIS] = _power_scale(fit, cores)
    table = fit.analyses[_ANALYSIS].to_dataframe()[["prior", "likelihood"]]
    sensitive = table["prior"] >= THRESHOLD
    reading = np.select(
        [~sensitive, table["likelihood"] >= THRESHOLD],
        ["The prior hardly matters.", "The prior and the data both pull on it, and may conflict."],
        "The prior matters, and the data pull on it only weakly.",
    )
    return table.assign(sensitive=sensitive, reading=reading)


def _log_prior(fit: Fit) -> np.ndarray:
    """For each draw, up to a constant, as the priors are stated: means on the link scale, and
    spreads and correlations as they are."""
    population = Population(fit.likelihood)
    if not population.is_group:
        own = pointwise.person_draws(fit.likelihood, fit.posterior, 0)
        return -(((own - population.offset) / population.fixed_spread) ** 2).sum(axis=1) / 2
    draws = np.concatenate(group_draws(population, fit.posterior))
    return np.array([population.log_stated_prior(group) for group in draws])


def _power_scale(fit: Fit, cores: int | None) -> xr.Dataset:
    posterior, columns = fit.posterior, {}
    for name in (f"{x}_{suffix}" for x in fit.likelihood.parameters for suffix in _SUFFIXES):
        if name in posterior and posterior[name].ndim == 2:
            columns[name] = posterior[name].values
        elif name in posterior:
            terms = posterior[posterior[name].dims[2]].values
            columns |= {f"{name}[{x}]": posterior[name].values[..., i] for i, x in enumerate(terms)}
    draws = np.stack(list(columns.values()), axis=2)
    # ArviZ sums each group over its other dimension, so a total for each draw is all it needs.
    totals = {
        "prior": _log_prior(fit).reshape(draws.shape[:2]),
        "likelihood": fit.scores("draw_terms", cores)["log_likelihood"].values,
    }
    groups = {
        f"log_{name}": xr.Dataset({"total": ((*SAMPLE, "term"), x[..., None])})
        for name, x in totals.items()
    }
    groups["posterior"] = xr.Dataset({"value": ((*SAMPLE, "parameter"), draws)})
    tree = xr.DataTree.from_dict(groups)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "DataTree.ds is deprecated")  # ArviZ's own use of it
        found = {x: psense(tree, group=x, sample_dims=list(SAMPLE))["value"] for x in totals}
    return xr.Dataset(found, {"parameter": list(columns)})
