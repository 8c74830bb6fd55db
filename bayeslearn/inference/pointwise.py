"""Each trial's log-likelihood over the posterior, a chunk at a time, and its LOO terms."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayeslearn.inference.likelihood import Likelihood


def log_likelihood_chunks(
    likelihood: Likelihood, coefficients: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(scored trials' indices, their (chain, draw, trial) log-likelihoods), person by person."""
    trials, samples = likelihood.trials, coefficients.shape[:2]
    scored = trials.scored
    for person in likelihood.people:
        rows = np.arange(*trials.offsets[person : person + 2])
        draws = coefficients[:, :, person].reshape(-1, likelihood.size)
        terms = likelihood.pointwise(draws, np.full(len(draws), person)).reshape(*samples, -1)
        yield rows[scored[rows]], terms[:, :, scored[rows]]


def trial_terms(likelihood: Likelihood, coefficients: np.ndarray) -> xr.Dataset:
    """For each scored trial: elpd_loo, pareto_k, lppd and p_waic."""
    rows, parts = [], []
    for scored, chunk in log_likelihood_chunks(likelihood, coefficients):
        terms = chunk.reshape(chunk.shape[0] * chunk.shape[1], -1).T
        elpd, pareto_k, varies = terms[:, 0].copy(), np.zeros(len(terms)), np.ptp(terms, axis=1) > 0
        log_weights, pareto_k[varies] = array_stats.psislw(terms[varies], axis=-1)
        elpd[varies] = logsumexp(log_weights + terms[varies], axis=1)
        lppd = logsumexp(terms, axis=1) - np.log(terms.shape[1])
        rows.append(scored)
        parts.append([elpd, pareto_k, lppd, terms.var(axis=1, ddof=1)])
    names = ("elpd_loo", "pareto_k", "lppd", "p_waic")
    variables = {name: ("trial", x) for name, x in zip(names, np.hstack(parts), strict=True)}
    return xr.Dataset(variables, {"trial": np.concatenate(rows)})
