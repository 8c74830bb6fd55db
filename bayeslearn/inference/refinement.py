"""Steps that bring an approximation closer to the posterior."""

from dataclasses import replace

import numpy as np

from bayeslearn.engine.whitening import STIFFNESS
from bayeslearn.inference.anchor import Anchor, Placement, flat_anchor
from bayeslearn.inference.anchor_fits import Cloud, fit_gradients, fit_moments
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.climbing import climb, evaluate
from bayeslearn.inference.survey import paired_normals, softened, survey
from bayeslearn.inference.walls import with_walls

_SOUND = 1.0  # above this misfit, an anchor may be wild in places that no draw shows
_LOST = 25.0  # log units by which the middle of an anchor may fall short of its row's mass
_ENOUGH_FOR_GRADIENTS = 30  # draws a coefficient; with fewer, that fit only looks the smoother
_WALL_ALLOWANCE = 1.5  # a wall also holds under other priors, which draws under one do not show


def _safest(current: Approximation, candidates: list[Anchor], rng: np.random.Generator) -> Anchor:
    """For each row the last candidate, unless an earlier one has a far higher evidence bound."""
    z = paired_normals(current, rng, current.hierarchy.likelihood.size + 6)
    log_weights = np.stack([survey(current, x, current.prior, z).log_weights for x in candidates])
    top = np.median(log_weights, axis=2).max(axis=0)[:, None]
    bound = -softened(top - log_weights).mean(axis=2)
    chosen = candidates[0]
    for candidate, own_bound in zip(candidates[1:], bound[1:], strict=True):
        chosen = chosen.replaced(candidate, own_bound >= bound.max(axis=0) - 0.7)
    return chosen


def improve_anchors(current: Approximation, rng: np.random.Generator, count: int) -> Approximation:
    """Refit each row's anchor to `count` points drawn through it."""
    seen = survey(current, current.anchor, current.prior, paired_normals(current, rng, count))
    # Importance weights, tempered so that neither one lucky point nor a cliff decides the fit.
    shortfall = seen.shortfall
    weights = np.exp((-shortfall).clip(0, 1.5)) / (1 + shortfall.clip(0, 1e6) / 3) ** 3
    cloud = Cloud(current.anchor, seen.points, seen.gradients, weights, current.prior)
    fits = [fit_gradients(cloud, curved) for curved in (False, True)]
    anchor = _safest(current, [current.anchor, *fits], rng)
    return rescued(replace(current, anchor=anchor, log_masses=seen.log_masses, misfit=seen.misfit))


def rescued(current: Approximation) -> Approximation:
    """Start afresh on any row whose anchor has run away, as one fitted beside a cliff can."""
    likelihood, (centres, spreads) = current.hierarchy.likelihood, current.prior
    anchor, z = current.anchor, np.zeros((len(centres), 1, len(spreads)))
    middles, log_weights, _ = Placement(anchor, centres, spreads, 1).place(z)
    log_weights += evaluate(likelihood, anchor.owner, middles)[0]
    lost = ~(log_weights[:, 0] > current.log_masses.clip(-1e99) - _LOST)
    if not lost.any():
        return current
    return anchored_afresh(current, lost, likelihood.start()[anchor.owner[lost]])


def anchored_afresh(current: Approximation, where: np.ndarray, starts: np.ndarray) -> Approximation:
    """Give the rows where `where` is true plain quadratics, at the peaks above their `starts`."""
    likelihood, anchor = current.hierarchy.likelihood, current.anchor
    owner, centres, spreads = anchor.owner[where], current.prior[0][where], current.prior[1]
    peaks, precisions, _ = climb(likelihood, owner, starts, centres, spreads, 12)
    fresh = flat_anchor(likelihood).take(owner).with_quadratic(precisions, peaks, centres, spreads)
    return replace(current, anchor=anchor.replaced(fresh.take(np.cumsum(where) - 1), where))


def _better_shapes(cloud: Cloud, skewed: Anchor, walled: Anchor) -> Anchor:
    """For each coefficient, the shape that leaves its score closer to a standard normal's."""
    by_skew, by_wall = (cloud.mean(np.add(*cloud.whitened(x)) ** 2) for x in (skewed, walled))
    better = (by_wall < _WALL_ALLOWANCE * by_skew) & (walled.vectors[:, STIFFNESS] != 0)
    return replace(skewed, vectors=np.where(better[:, None], walled.vectors, skewed.vectors))


def fit_to_draws(current: Approximation, cloud: Cloud) -> Anchor:
    """For each row the smoothest of the new fits and, if it is sound, the present anchor."""
    fits = [fit_moments(cloud)]
    if cloud.points.shape[1] >= _ENOUGH_FOR_GRADIENTS * cloud.points.shape[2]:
        fits.append(fit_gradients(cloud))

    def roughness(anchor: Anchor) -> np.ndarray:
        # Cubed, because it is the few steep places that set the sampler's step size.
        return cloud.mean(np.linalg.norm(np.add(*cloud.whitened(anchor)), axis=2) ** 3)

    chosen = current.anchor
    least = np.where(current.misfit < _SOUND, roughness(chosen), np.nan)
    for skewed in fits:
        fitted = _better_shapes(cloud, skewed, with_walls(current, skewed))
        rough = roughness(fitted)
        better = np.isfinite(rough) & ~(least < rough)
        chosen, least = chosen.replaced(fitted, better), np.where(better, rough, least)
    return chosen


def from_draws(current: Approximation, group: np.ndarray, people: np.ndarray) -> Approximation:
    """Re-anchor on posterior draws: (draw, group value) and (draw, person, coefficient)."""
    trust = len(group) / (len(group) + 5 * group.shape[1])
    offsets = group - group.mean(axis=0)
    covariance = trust * offsets.T @ offsets / len(group) + (1 - trust) * current.covariance
    moved = replace(current, group=group.mean(axis=0), covariance=covariance)

    anchor, thinned = current.anchor, slice(None, None, max(1, len(people) // 400))
    points = people[thinned].swapaxes(0, 1)[anchor.owner].copy()
    _, gradients = evaluate(current.hierarchy.likelihood, anchor.owner, points)
    served, served_gradients = current.log_weights(points)
    weights = np.exp(served) + 1e-30
    priors = [current.prior_at(values) for values in group[thinned]]
    cloud = Cloud(anchor, points, gradients + served_gradients, weights, moved.prior, priors)
    fitted = fit_to_draws(moved, cloud)
    visited = weights.sum(axis=1) > 10 * points.shape[2]
    return rescued(replace(moved, anchor=anchor.replaced(fitted, visited)))


def remeasured(current: Approximation, rng: np.random.Generator) -> Approximation:
    seen = survey(current, current.anchor, current.prior, paired_normals(current, rng, 48))
    return replace(current, log_masses=seen.log_masses, misfit=seen.misfit)
