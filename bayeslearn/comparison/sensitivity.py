"""How much the group's estimates depend on the priors, by power scaling.

Source: Kallioinen, Paananen, Bürkner and Vehtari (2024).
"""

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import softmax

from bayeslearn.catalogue.population import Population
from bayeslearn.results import pointwise, quantities
from bayeslearn.results.posterior import SAMPLE, group_draws
from bayeslearn.results.result import Fit

THRESHOLD = 0.05
_POWERS = 0.99, 1.01
_SUFFIXES = ("group", "spread", "effect", "effect_spread", "reliability")


def prior_sensitivity(fit: Fit, cores: int | None = None) -> pd.DataFrame:
    """How far each group parameter's posterior moves when the `prior`, or the `likelihood`, is
    raised to a power near 1. It is `sensitive` from 0.05 on; `reading` says so in words. That is
    `dependable` if the fit has converged and the importance weights have a low Pareto k.

    Only the priors on group means, spreads and correlations are scaled. How people vary around
    the group is part of the model.
    """
    kept = fit.kept("prior_sensitivity", lambda: _power_scale(fit, cores))
    table = kept.to_dataframe()[["prior", "likelihood"]]
    sensitive = table["prior"] >= THRESHOLD
    reading = np.select(
        [~sensitive, table["likelihood"] >= THRESHOLD],
        ["The prior hardly matters.", "The prior and the data both pull on it, and may conflict."],
        "The prior matters, and the data pull on it only weakly.",
    )
    is_smooth = kept.attrs.get("pareto_k", 0) <= pointwise.reliable_k(fit.n_draws)
    dependable = fit.diagnostics.ok and is_smooth
    return table.assign(sensitive=sensitive, reading=reading, dependable=dependable)


def _log_prior(fit: Fit) -> np.ndarray:
    """For each draw, up to a constant, as the priors are stated: means on the link scale, and
    spreads and correlations as they are."""
    population = Population(fit.likelihood)
    if not population.is_group:
        own = np.concatenate(fit.coefficients())[:, 0]
        return -(((own - population.offset) / population.fixed_spread) ** 2).sum(axis=1) / 2
    draws = np.concatenate(group_draws(population, fit.posterior))
    return np.array([population.log_stated_prior(group) for group in draws])


def _power_scale(fit: Fit, cores: int | None) -> xr.Dataset:
    parameters, posterior = fit.likelihood.parameters, fit.posterior
    names = (f"{name}_{suffix}" for name in parameters for suffix in _SUFFIXES)
    posterior, found = posterior[[name for name in names if name in posterior]], {}
    draws = quantities.flat(posterior).T[:, None]
    likelihood, shapes = fit.scores("draw_terms", cores)["log_likelihood"], []
    prior = likelihood.copy(data=_log_prior(fit).reshape(likelihood.shape))
    # As `az.psense`, which gives Pareto k only in a warning.
    for name, total in {"prior": prior, "likelihood": likelihood}.items():
        scaled = [total.azstats.power_scale_lw(alpha=x, dim=list(SAMPLE)) for x in _POWERS]
        low, high = (np.broadcast_to(softmax(x.values.ravel()), draws.shape) for x, _ in scaled)
        found[name] = "parameter", array_stats.power_scale_sense(draws, low, high, *_POWERS)
        shapes += [float(k) for _, k in scaled]
    labels = quantities.labels(posterior, {})["quantity"].tolist()
    return xr.Dataset(found, {"parameter": labels}, {"pareto_k": np.max(shapes)})
