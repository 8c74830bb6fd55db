"""Leave-one-participant-out: how well the other people predict all of one person's trials.

    p(y_i | y_−i) = 1 / E[1 / p(y_i | φ)]

The expectation is over the posterior of the group's parameters φ, with Pareto-smoothed weights,
and p(y_i | φ) has the person's own coefficients integrated out (Merkle, Furr and Rabe-Hesketh
2019).
"""

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import softmax

from bayeslearn.catalogue.population import Population
from bayeslearn.comparison import marginal
from bayeslearn.results import pointwise
from bayeslearn.results.posterior import group_draws
from bayeslearn.results.result import Fit

_ANALYSIS = "new_participant"
_MOST_DRAWS, _FEWEST_POINTS = 2000, 50


def new_participant_terms(fit: Fit, cores: int | None = None) -> xr.Dataset:
    """Each person's `elpd`, its Monte Carlo error `mcse`, `pareto_k`, `effective_points` and
    whether it is `reliable`; the attribute `mcse` is that of the sum. Needs two people or more."""
    if _ANALYSIS not in fit.analyses:
        fit.analyses[_ANALYSIS] = _estimate(fit, cores)
    return fit.analyses[_ANALYSIS]


def _estimate(fit: Fit, cores: int | None) -> xr.Dataset:
    likelihood, posterior = fit.likelihood, fit.posterior
    population, chains = Population(likelihood), posterior.sizes["chain"]
    # A draw takes more likelihoods where coefficients are shared.
    most = _MOST_DRAWS // 2 if fit.model.shared else _MOST_DRAWS
    step = -(-chains * posterior.sizes["draw"] // most)
    posterior = posterior.isel(draw=slice(None, None, step))
    group = np.concatenate(group_draws(population, posterior))
    _, spreads, decorrelation = population.given(group, slice(0))

    def integrate_person(index: int) -> marginal.Marginal:
        draws = pointwise.person_draws(likelihood, posterior, index)
        centres = population.centres(group, index)
        person = marginal.Person(likelihood, index, draws, centres, spreads, decorrelation)
        return marginal.integrate(person, np.random.default_rng([fit.seed, index]))

    marginals = list(pointwise.over_people(integrate_person, likelihood, cores))
    people = pd.Index(fit.trials.participants, dtype=object)
    return _left_out(marginals, chains).assign_coords(participant=people)


def _left_out(marginals: list[marginal.Marginal], chains: int) -> xr.Dataset:
    values = np.stack([x.log_likelihood for x in marginals])
    people, count = values.shape
    tail = pointwise.tail_length(count, 1.0)
    accumulator = pointwise.LooAccumulator(people, tail, count - tail - 1)
    accumulator.add(values.T)
    elpd, pareto_k, *_ = accumulator.finish()

    # To first order, a person's error is that of the mean of their normalised weights. Everyone
    # has the same group draws, so errors are summed within each draw, not taken as independent.
    weights = count * softmax(-values, axis=1)
    weights = np.vstack([weights, weights.sum(axis=0)]).reshape(people + 1, chains, -1)
    from_draws = array_stats.mcse(weights, method="mean") ** 2
    from_points = np.array([x.variance for x in marginals])
    points = np.array([x.effective_points for x in marginals])
    columns = {
        "elpd": elpd,
        "mcse": np.sqrt(from_draws[:-1] + from_points),
        "pareto_k": pareto_k,
        "effective_points": points,
        "reliable": (pareto_k <= pointwise.reliable_k(count)) & ~(points < _FEWEST_POINTS),
    }
    return xr.Dataset(
        {name: ("participant", x) for name, x in columns.items()},
        attrs={"mcse": float(np.sqrt(from_draws[-1] + from_points.sum()))},
    )
