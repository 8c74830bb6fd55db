"""The group's posterior when people are integrated out under their anchors, and its whitening."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from bayeslearn.inference.anchor import apply
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.hierarchy import SPREAD_SHAPE


def _score(current: Approximation, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log posterior's gradient at these means and log spreads, and the inverse information."""
    hierarchy, curvature = current.hierarchy, current.anchor.curvature
    owner, share = current.anchor.owner, current.shares
    loading, own = hierarchy.loading[owner], hierarchy.individual
    means, estimated = current.split(group)
    spreads, centres = hierarchy.spreads(estimated), hierarchy.centres(means)[owner]
    shrinkage = np.linalg.inv(np.eye(len(spreads)) + curvature * spreads**2)
    precision = shrinkage @ curvature  # of a person's estimate around its centre
    precision = (precision + precision.mT) / 2
    pull = apply(shrinkage, current.anchor.pull - apply(curvature, centres))

    mean_score = share @ apply(loading.mT, pull)
    mean_score -= (means - hierarchy.mean_location) / hierarchy.mean_scale**2
    mean_information = np.tensordot(share, loading.mT @ precision @ loading, 1)
    mean_covariance = np.linalg.inv(mean_information + np.diag(hierarchy.mean_scale**-2))

    # Allowing for the means' own uncertainty keeps small groups' spreads from shrinking.
    through_means = precision @ loading
    precision = precision - through_means @ mean_covariance @ through_means.mT
    variances, prior_pull = estimated**2, SPREAD_SHAPE * estimated / hierarchy.spread_mean
    excess = (share @ (pull**2 - np.diagonal(precision, axis1=1, axis2=2)))[own]
    spread_score = variances * excess + SPREAD_SHAPE - prior_pull
    information = 2 * np.tensordot(share, precision**2, 1)[np.ix_(own, own)]
    information = information * np.outer(variances, variances) + np.diag(prior_pull.clip(1))
    covariance = block_diag(mean_covariance, np.linalg.inv(information))
    return np.concatenate([mean_score, spread_score]), covariance


def update_group(current: Approximation, steps: int = 4) -> Approximation:
    """Steps of Fisher scoring."""
    group = current.group
    for _ in range(steps):
        score, covariance = _score(current, group)
        step = covariance @ score
        # A whole step overshoots for spreads that are poorly measured.
        step[len(current.hierarchy.mean_location) :] /= 2
        group = group + step / max(1.0, np.abs(step).max(initial=0) / 0.3)
    return replace(current, group=group, covariance=covariance)


def group_map(current: Approximation) -> dict[str, np.ndarray]:
    """What the sampler needs to whiten the group's values.

    `group_root` removes their correlations and `group_skew` the skew of the log spreads.
    `group_funnel[mean, spread]` is the share of a mean's variance that comes from that spread.
    """
    hierarchy, variances = current.hierarchy, np.diag(current.covariance)
    count, skew = len(hierarchy.mean_location), np.zeros(len(variances))
    for k in range(count, len(skew)):
        step = 1.5 * np.sqrt(variances[k]) * np.eye(len(skew))[k]
        left, middle, right = (_score(current, current.group + x)[0][k] for x in (-step, 0, step))
        lower, upper = np.sqrt(np.maximum([left - middle, middle - right], 1e-6))
        skew[k] = np.clip((lower - upper) / (lower + upper), -0.5, 0.5)

    weight = (hierarchy.loading[:, hierarchy.individual] ** 2).sum(axis=0).T
    sampling_variance = current.split(current.group)[1] ** 2 / np.where(weight > 0, weight, np.inf)
    return {
        "group_centre": current.group,
        "group_root": np.linalg.cholesky(current.covariance),
        "group_skew": skew,
        "group_funnel": (sampling_variance / variances[:count, None]).clip(0, 0.9),
    }
