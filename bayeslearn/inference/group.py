"""The group's posterior with people integrated out: its peak, its width, and its whitening."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from bayeslearn.engine.mixture import sum_by_owner
from bayeslearn.inference.anchor import apply
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.hierarchy import SPREAD_SHAPE
from bayeslearn.inference.survey import Survey, paired_normals, survey

_LOG_SPREAD_SD = 0.8  # under a Gamma prior of shape 2
_LONGEST_STEP = 0.7  # on the link scale, or in a log spread


class _Slope(NamedTuple):
    score: np.ndarray  # the log posterior's gradient, by the means and log spreads
    covariance: np.ndarray  # the inverse information, were the anchors exact


def _slope(current: Approximation, group: np.ndarray, seen: Survey | None = None) -> _Slope:
    """The score is the anchors' own, unless there is a survey at these values.

    That follows its points through the map, so it has no Monte Carlo error where the map is exact.
    """
    hierarchy, anchor, curvature = current.hierarchy, current.anchor, current.anchor.curvature
    loading, own = hierarchy.loading[anchor.owner], hierarchy.individual
    means, estimated = current.split(group)
    centres, spreads = current.prior_at(group)
    shrinkage = current.shrinkage(spreads)
    precision = shrinkage @ curvature  # of a person's estimate around its centre
    precision = (precision + precision.mT) / 2
    if seen is None:
        share, pull = current.shares, apply(shrinkage, anchor.pull - apply(curvature, centres))
        widening = spreads * (pull**2 - np.diagonal(precision, axis1=1, axis2=2))
    else:
        _, share = sum_by_owner(seen.log_masses, anchor.owner)
        slopes = seen.pull_back(seen.gradients)
        pull, widening = (seen.mean(np.nan_to_num(x, posinf=0, neginf=0)) for x in slopes[:2])

    mean_score = share @ apply(loading.mT, pull)
    mean_score -= (means - hierarchy.mean_location) / hierarchy.mean_scale**2
    mean_information = np.tensordot(share, loading.mT @ precision @ loading, 1)
    mean_covariance = np.linalg.inv(mean_information + np.diag(hierarchy.mean_scale**-2))

    # Allowing for the means' own uncertainty keeps small groups' spreads from shrinking.
    through_means = precision @ loading
    allowance = through_means @ mean_covariance @ through_means.mT
    precision = precision - allowance
    widening += spreads * np.diagonal(allowance, axis1=1, axis2=2)
    variances, prior_pull = estimated**2, SPREAD_SHAPE * estimated / hierarchy.spread_mean
    spread_score = estimated * (share @ widening)[own] + SPREAD_SHAPE - prior_pull
    information = 2 * np.tensordot(share, precision**2, 1)[np.ix_(own, own)]
    information = information * np.outer(variances, variances) + np.diag(prior_pull.clip(2))
    covariance = block_diag(mean_covariance, np.linalg.inv(information))
    return _Slope(np.concatenate([mean_score, spread_score]), covariance)


def _scorer(current: Approximation, z: np.ndarray, walked: bool = False) -> Callable:
    """The true score as a function of the group's values, from points at coordinates z.

    These are standard normal, or else draws that walkers made under `current.prior`.
    """
    level: Any = 0.0
    if walked:
        level = survey(current, current.anchor, current.prior, z).log_weights
        level = level - current.log_masses[:, None]

    def score(group: np.ndarray) -> np.ndarray:
        seen = survey(current, current.anchor, current.prior_at(group), z)
        return _slope(current, group, seen._replace(log_weights=seen.log_weights - level)).score

    return score


def _shortened(step: np.ndarray, longest: float) -> np.ndarray:
    return np.nan_to_num(step / max(1.0, np.abs(step).max(initial=0) / longest))


def _within_prior(current: Approximation, covariance: np.ndarray) -> np.ndarray:
    """Between two modes the curvature vanishes, but neither is much wider than the prior."""
    hierarchy = current.hierarchy
    sd = np.concatenate([hierarchy.mean_scale, np.full(len(hierarchy.spread_mean), _LOG_SPREAD_SD)])
    variances, axes = np.linalg.eigh(covariance / np.outer(sd, sd))
    return (axes * variances.clip(max=1)) @ axes.T * np.outer(sd, sd)


def follow_anchors(current: Approximation, steps: int = 4) -> Approximation:
    """Steps of Fisher scoring that take the anchors at their word, and evaluate nothing."""
    group = current.group
    for _ in range(steps):
        score, covariance = _slope(current, group)
        group = group + _shortened(covariance @ score, 0.3)
    return replace(current, group=group, covariance=covariance)


def newton_step(current: Approximation, z: np.ndarray, walked: bool) -> Approximation:
    """A step on the true posterior, with its curvature measured one SD away in each direction.

    Quadratic anchors cannot see a plateau that ends in a cliff. In a large group that error can
    put a spread many SDs from its place, and hides its trade-off with the mean.
    """
    group, root = current.group, np.linalg.cholesky(current.covariance)
    score = _scorer(current, z, walked)(group)
    rough_score = _scorer(current, z[:, -16 if walked else -8 :], walked)
    level = rough_score(group)
    falls = [level - rough_score(group + x) for x in root.T]
    measured = np.nan_to_num(np.reshape(falls, root.shape) @ root)
    curvatures, axes = np.linalg.eigh((measured + measured.T) / 2)
    # The measure is noisy, so it only goes part of the way from the last one.
    axes = root @ axes / ((1 + 2 * curvatures.clip(0, 15)) / 3) ** 0.5
    covariance = _within_prior(current, axes @ axes.T)
    step = _shortened(covariance @ score, _LONGEST_STEP)
    return replace(current, group=group + step, covariance=covariance)


def group_map(current: Approximation) -> dict[str, np.ndarray]:
    """What the sampler needs to whiten the group's values: the log spreads, then the means.

    `group_root` removes the correlations within each, and `group_skew` the skew of the log
    spreads. `group_drift[mean, spread]` moves a mean in proportion to a spread, and
    `group_funnel[mean, spread]` is the share of that mean's variance which comes from it.
    """
    hierarchy, covariance, group = current.hierarchy, current.covariance, current.group
    count, skew = len(hierarchy.mean_location), np.zeros(len(group))
    score = _scorer(current, paired_normals(current, np.random.default_rng(0), 12))
    middle = score(group)
    for k in range(count, len(skew)):
        step = 1.5 * covariance[k] / np.sqrt(covariance[k, k])
        left, right = (score(group + x) for x in (-step, step))
        falls = np.nan_to_num([(left - middle) @ step, (middle - right) @ step])
        lower, upper = np.sqrt(falls.clip(0.1))
        skew[k] = np.clip((lower - upper) / (lower + upper), -0.5, 0.5)

    of_spreads, between = covariance[count:, count:], covariance[count:, :count]
    drift = np.linalg.solve(of_spreads, between).T
    of_means = covariance[:count, :count] - drift @ between
    weight = (hierarchy.loading[:, hierarchy.individual] ** 2).sum(axis=0).T
    sampling_variance = current.split(group)[1] ** 2 / np.where(weight > 0, weight, np.inf)
    return {
        "group_centre": group,
        "group_root": np.linalg.cholesky(block_diag(of_means, of_spreads)),
        "group_skew": skew,
        "group_drift": drift,
        "group_funnel": (sampling_variance / np.diag(of_means)[:, None]).clip(0, 0.9),
    }
