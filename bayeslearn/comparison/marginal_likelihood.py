"""The marginal likelihood, by bridge sampling (Meng and Wong 1996) over the group's values."""

import math

import numpy as np
import xarray as xr
from scipy.stats import norm

from bayeslearn.comparison.group_posterior import GroupPosterior, group_posterior
from bayeslearn.comparison.neighbours import POINTS, Change, log_ratio
from bayeslearn.engine.bridge import Estimate, bridge
from bayeslearn.errors import InputError
from bayeslearn.results.result import Fit

_NOISE = 3.0  # the variance that importance points may add to a log density
_MOST_POINTS, _LONGEST_STEP = 32, 6


def marginal_likelihood(fit: Fit, cores: int | None = None) -> Estimate:
    """The log probability of the responses, with every group and person parameter integrated over
    its prior, and the Monte Carlo error of that. It is kept with the fit."""
    found = integrated(group_posterior(fit, cores))
    return Estimate(float(found["value"]), float(found["error"]))


def integrated(posterior: GroupPosterior) -> xr.Dataset:
    """Its `value` and `error`, and the change if the priors on means were twice as `wide`."""
    return posterior.fit.kept("marginal_likelihood", lambda: _estimate(posterior))


def _estimate(posterior: GroupPosterior) -> xr.Dataset:
    """Each half of the draws is bridged to a normal that is fitted to the other half."""
    draws, rng = posterior.draws, np.random.default_rng([posterior.fit.seed, *b"bridge"])
    count, size = draws.shape
    points = int(np.clip(2 * round(posterior.noise / _NOISE / 2), POINTS, _MOST_POINTS))
    step = min(round(points / POINTS), _LONGEST_STEP)  # more points for each, and fewer draws
    halves = np.array_split(np.arange(count), 2)
    at_draws, at_proposals = list[np.ndarray](), list[np.ndarray]()
    for own, other in (halves, halves[::-1]):
        centre, root = draws[other].mean(axis=0), posterior.root(other)
        keys = own[::step]
        proposed = centre + rng.standard_normal((len(keys), size)) @ root.T
        for found, groups, people in (
            (at_draws, draws[keys], posterior.at_draws(keys, points)),
            (at_proposals, proposed, posterior.people(proposed, count + keys, points)),
        ):
            standard = np.linalg.solve(root, (groups - centre).T)
            proposal = norm.logpdf(standard).sum(axis=0) - np.log(np.diag(root)).sum()
            found.append(people.sum(axis=1) + posterior.log_priors(groups) - proposal)
    estimate = bridge(np.concatenate(at_draws), np.concatenate(at_proposals))
    if math.isinf(estimate.error):
        raise InputError("The posterior is too far from normal for bridge sampling.")
    wide = log_ratio(posterior, Change(places=posterior.means, width=2)).value
    return xr.Dataset(estimate._asdict() | {"wide": wide})
