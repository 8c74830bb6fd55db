"""The group's posterior with people integrated out: its peak and its width."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from bayeslearn.catalogue.population import pull_back
from bayeslearn.engine.group_map import GroupMap
from bayeslearn.engine.mixture import sum_by_owner
from bayeslearn.sampler import constants
from bayeslearn.sampler.approximation import Approximation


def scored(current: Approximation, held: Any = False) -> Approximation:
    """Fisher scoring, as for a linear mixed model of the maps' quadratics. It evaluates nothing."""
    free = np.ones(len(current.group), bool) ^ held
    for _ in range(constants.SCORING_STEPS):
        (score, allowance, information), step = _mixed_model(current), np.zeros(len(free))
        step[free] = np.linalg.solve(information[np.ix_(free, free)], (score + allowance)[free])
        group = current.group + _shortened(step, constants.SCORING_REACH * current.units)
        current = replace(current, group=group, covariance=np.linalg.inv(information))
    return current


def _mixed_model(current: Approximation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The score, what REML adds to it for the means' uncertainty, and the information."""
    population, maps, group = current.target.population, current.maps, current.group
    normal, loading = population.given(group), population.loading[maps.owner]
    share, means = current.shares, population.means
    shrinkage = np.linalg.inv(np.eye(population.size) + maps.information @ normal.covariance)
    precision = shrinkage @ maps.information  # of a person's estimate around its centre
    pull = np.matvec(shrinkage, maps.pull - np.matvec(maps.information, normal.centres[maps.owner]))
    nudges = constants.NUDGE * np.eye(len(group) + 1, len(group))  # the last is none
    nudged = population.given(group + nudges, slice(0)).covariance
    changes = (nudged[:-1] - nudged[-1]) / constants.NUDGE

    information, weighted = np.diag(population.prior_sd**-2), precision @ loading
    information[means, means] += np.tensordot(share, loading.mT @ weighted, 1)
    lost = weighted @ np.linalg.inv(information[means, means]) @ weighted.mT
    pairs = np.einsum("r,rij,rkl->jkli", share, precision - lost, precision - lost, optimize=True)
    information += np.tensordot(np.tensordot(changes, pairs), changes, ((1, 2), (1, 2))) / 2
    excess = np.tensordot(share, pull[:, :, None] * pull[:, None] - precision, 1)
    score = population.log_prior(group)[1] + np.tensordot(changes, excess) / 2
    score[means] += share @ np.vecmat(pull, loading)
    allowance = np.tensordot(changes, np.tensordot(share, lost, 1)) / 2
    return score, allowance, information


def score_function(current: Approximation, z: np.ndarray, are_draws: bool) -> Callable:
    """The true score as a function of the group, from standard normal z or from posterior draws.

    It follows the points through the maps, so it has no Monte Carlo error where they are exact.
    """
    population = current.target.population
    proposal = current.sample(z).log_weights - current.log_masses[:, None] if are_draws else 0.0

    def score(group: np.ndarray) -> np.ndarray:
        normal = population.given(group)
        seen = current.sample(z, normal)
        seen = seen._replace(log_weights=seen.log_weights - proposal)
        _, shares = sum_by_owner(seen.log_masses, current.maps.owner)
        slopes = seen.slopes(shares[:, None] * softmax(seen.log_weights, axis=1))[1:]
        people = pull_back(population.arrays, group, normal, slopes)
        rest = population.log_prior(group)[1] + _mixed_model(replace(current, group=group))[1]
        return np.nan_to_num(people, posinf=0, neginf=0) + rest

    return score


def newton_step(current: Approximation, draws: np.ndarray) -> Approximation:
    """A step on the true posterior, with its Hessian measured one SD away in each direction.

    Quadratics cannot see a plateau that ends in a cliff. In a large group that error can put a
    spread many SDs from its place, and hides its trade-off with the mean.
    """
    group, root = current.group, np.linalg.cholesky(current.covariance)
    z = current.locate(draws[:, -constants.SCORE_POINTS :])
    rough_score = score_function(current, z[:, -constants.SCORE_POINTS // 4 :], True)
    level = rough_score(group)
    measured = np.reshape([level - rough_score(group + x) for x in root.T], root.shape) @ root
    stiffness, axes = np.linalg.eigh((measured + measured.T) / 2)
    # The measure is noisy, so it only goes two thirds of the way from the last one.
    axes = root @ axes / np.sqrt((1 + 2 * stiffness.clip(0, constants.MOST_STIFFENING)) / 3)
    # Between two modes the Hessian vanishes, but neither is much wider than the prior.
    sd = current.target.population.prior_sd[:, None]
    axes, widths, _ = np.linalg.svd(axes / sd)
    covariance = (root := sd * axes * widths.clip(max=1)) @ root.T
    step = _shortened(
        covariance @ score_function(current, z, True)(group), constants.LONGEST_STEP * current.units
    )
    return replace(current, group=group + step, covariance=covariance)


def fit_group_map(current: Approximation) -> GroupMap:
    """Skews come from how the score falls on either side, and the rest from the covariance."""
    population, covariance, group = current.target.population, current.covariance, current.group
    means, spreads, skew = population.means, population.log_spreads, np.zeros(len(group))
    z = current.normals(np.random.default_rng(0), constants.SCORE_POINTS // 4)
    score = score_function(current, z, False)
    middle = score(group)
    for k in range(spreads.start, spreads.stop):
        step = constants.SKEW_REACH * covariance[k] / current.sd[k]
        falls = np.array([score(group - step) - middle, middle - score(group + step)]) @ step
        lower, upper = np.sqrt(falls.clip(0.1))
        skew[k] = (lower - upper) / (lower + upper)

    rest = slice(means.stop, None)
    slopes = np.linalg.solve(covariance[rest, rest], covariance[rest, means]).T
    root = np.zeros(covariance.shape)
    root[rest, rest] = np.linalg.cholesky(covariance[rest, rest])
    given_rest = covariance[means, means] - slopes @ covariance[rest, means]
    root[means, means] = np.linalg.cholesky(given_rest)
    weight = (population.loading[:, population.individual] ** 2).sum(axis=0).T
    from_spread = np.exp(2 * group[spreads]) / np.where(weight > 0, weight, np.inf)
    funnel = from_spread / (root[means] ** 2).sum(axis=1, keepdims=True)
    skew = skew.clip(-constants.MOST_GROUP_SKEW, constants.MOST_GROUP_SKEW)
    return GroupMap(group, skew, root, slopes.copy(), funnel.clip(0, constants.MOST_FUNNEL).copy())


def _shortened(step: np.ndarray, longest: np.ndarray) -> np.ndarray:
    return step / np.abs(step / longest).max(initial=1)
