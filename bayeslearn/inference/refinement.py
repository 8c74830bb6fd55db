"""Steps that bring an approximation closer to the posterior."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from bayeslearn.inference.anchor import Anchor, flat_anchor, refit
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.climbing import climb, evaluate
from bayeslearn.inference.group import update_group

_LOST = 25.0  # log units by which the middle of an anchor may fall short of its row's mass


def _weighted_points(
    current: Approximation, anchor: Anchor, z: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points at coordinates ±z, the gradients there, and their log importance weights."""
    points, log_weights = anchor.place(*current.prior, np.hstack([z, -z]))
    values, gradients = evaluate(current.hierarchy.likelihood, anchor.owner, points)
    served, served_gradients = current.log_weights(points)
    log_weights = np.nan_to_num(log_weights + values + served, nan=-1e100, neginf=-1e100)
    return points, gradients + served_gradients, log_weights


def _softened(shortfall: np.ndarray) -> np.ndarray:
    """Large shortfalls count in logs, so that one point over a cliff does not decide."""
    return np.where(shortfall > 3, 3 + 3 * np.log(shortfall.clip(3) / 3), shortfall)


def _safest(current: Approximation, candidates: list[Anchor], rng: np.random.Generator) -> Anchor:
    """For each row the last candidate, unless an earlier one has a far higher evidence bound."""
    rows, _, size = current.anchor.vectors.shape
    z = rng.standard_normal((rows, size // 2 + 3, size))
    log_weights = np.stack([_weighted_points(current, x, z)[2] for x in candidates])
    top = np.median(log_weights, axis=2).max(axis=0)[:, None]
    bound = -_softened(top - log_weights).mean(axis=2)
    chosen = candidates[0]
    for candidate, own_bound in zip(candidates[1:], bound[1:], strict=True):
        chosen = chosen.replaced(candidate, own_bound >= bound.max(axis=0) - 0.7)
    return chosen


def improve(current: Approximation, rng: np.random.Generator, count: int) -> Approximation:
    """One round: draw `count` points for each row, refit its anchor, and update the group."""
    centres, spreads = current.prior
    z = rng.standard_normal((len(centres), count // 2, len(spreads)))
    points, gradients, log_weights = _weighted_points(current, current.anchor, z)
    shortfall = np.median(log_weights, axis=1, keepdims=True) - log_weights
    # Importance weights, tempered so that neither one lucky point nor a cliff decides the fit.
    weights = np.exp((-shortfall).clip(0, 1.5)) / (1 + shortfall.clip(0, 1e6) / 3) ** 3
    fits = [
        refit(current.anchor, points, gradients, weights, centres, spreads, curved)
        for curved in (False, True)
    ]
    improved = replace(
        current,
        anchor=_safest(current, [current.anchor, *fits], rng),
        log_masses=logsumexp(log_weights, axis=1) - np.log(log_weights.shape[1]),
        misfit=_softened(shortfall.clip(-30)).std(axis=1),
    )
    return rescued(update_group(improved))


def rescued(current: Approximation) -> Approximation:
    """Start afresh on any row whose anchor has run away, as one fitted beside a cliff can."""
    likelihood, (centres, spreads) = current.hierarchy.likelihood, current.prior
    anchor, z = current.anchor, np.zeros((len(centres), 1, len(spreads)))
    middles, log_weights = anchor.place(centres, spreads, z)
    log_weights += evaluate(likelihood, anchor.owner, middles)[0]
    lost = ~(log_weights[:, 0] > current.log_masses.clip(-1e99) - _LOST)
    if not lost.any():
        return current
    owner = anchor.owner[lost]
    peaks, precisions, _ = climb(
        likelihood, owner, likelihood.start()[owner], centres[lost], spreads, 12
    )
    fresh = (
        flat_anchor(likelihood)
        .take(owner)
        .with_quadratic(precisions, peaks, centres[lost], spreads)
    )
    return replace(current, anchor=anchor.replaced(fresh.take(np.cumsum(lost) - 1), lost))


def from_draws(current: Approximation, group: np.ndarray, people: np.ndarray) -> Approximation:
    """Re-anchor on posterior draws: (draw, group value) and (draw, person, coefficient)."""
    trust = len(group) / (len(group) + 5 * group.shape[1])
    offsets = group - group.mean(axis=0)
    covariance = trust * offsets.T @ offsets / len(group) + (1 - trust) * current.covariance
    moved = replace(current, group=group.mean(axis=0), covariance=covariance)

    anchor = current.anchor
    points = people[:: max(1, len(people) // 400)].swapaxes(0, 1)[anchor.owner].copy()
    _, gradients = evaluate(current.hierarchy.likelihood, anchor.owner, points)
    served, served_gradients = current.log_weights(points)
    weights = np.exp(served) + 1e-30
    fitted = refit(anchor, points, gradients + served_gradients, weights, *moved.prior)
    visited = weights.sum(axis=1) > 10 * points.shape[2]
    return rescued(replace(moved, anchor=anchor.replaced(fitted, visited)))
