"""Bounded quasi-Newton ascent from thousands of starts at once.

One person's likelihood takes a few microseconds, far less than a general optimiser spends around
each call. Here every search takes its step in the same array operations, and one call of the
likelihood serves them all.
"""

from collections.abc import Callable

import numpy as np

# From (row, coordinate) points and their owners to heights and gradients; -inf where undefined.
Objective = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_MOST_ROUNDS = 400
_LONGEST_STEP = 1.0
_TOLERANCE = 1e-7  # of the height
_OF_GAP = 1e-3  # a search that trails its owner's best need not find its own peak exactly
_PATIENCE = 3  # rounds with nothing to gain
_HILL_SHAPE, _HILL_WIDTH = 0.8, 2.0
_FOLLOW = 2  # steps in a row on the leader's hill


def ascend(
    objective: Objective, starts: np.ndarray, owners: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each owner's highest point and its height, from (owner, start, coordinate) `starts`.

    This is projected BFGS: coordinates that press on a bound are held, the others take a Newton
    step on Powell's damped BFGS curvature, and a step that gains too little is shortened. A search
    ends at its peak, or once it is plainly climbing the hill on which its owner's best one stands.
    """
    count, size = starts.shape[1:]
    points, owners = starts.reshape(-1, size).copy(), np.repeat(owners, count)
    heights, gradients = objective(points, owners)
    rows, identity = np.flatnonzero(np.isfinite(heights)), np.eye(size)
    curvatures = np.abs(gradients).max(axis=1).clip(1)[:, None, None] * identity
    lengths, (idle, following) = np.ones(len(points)), np.zeros((2, len(points)), int)
    for _ in range(_MOST_ROUNDS):
        if not rows.size:
            break
        here, slope, curvature = points[rows], gradients[rows], curvatures[rows]
        free = ~((here <= low) & (slope <= 0) | (here >= high) & (slope >= 0))
        direction = _newton(curvature, slope, free)
        outwards = (here <= low) & (direction < 0) | (here >= high) & (direction > 0)
        if (again := outwards.any(axis=1)).any():
            direction[again] = _newton(curvature[again], slope[again], (free & ~outwards)[again])
        direction /= (np.abs(direction).max(axis=1, keepdims=True) / _LONGEST_STEP).clip(1)
        trial = (here + lengths[rows, None] * direction).clip(low, high)
        step = trial - here

        height, gradient = objective(trial, owners[rows])
        gain, promised = height - heights[rows], np.vecdot(slope, step)
        taken = (gain >= 1e-4 * promised) & (gain >= 0)
        moved = rows[taken]
        points[moved], heights[moved] = trial[taken], height[taken]
        gradients[moved] = gradient[taken]
        curvatures[moved] = _updated(curvature[taken], step[taken], (slope - gradient)[taken])
        # The peak of the parabola through what was promised and what was gained.
        shortened = (promised / (2 * (promised - gain).clip(1e-300))).clip(0.1, 0.5)
        lengths[rows] = np.where(taken, np.minimum(4 * lengths[rows], 1), shortened * lengths[rows])

        leaders = _leaders(heights, count)[rows // count]
        gap, apart = heights[leaders] - heights[rows], points[leaders] - points[rows]
        slight = np.vecdot(slope, direction) < _TOLERANCE + _OF_GAP * gap
        idle[rows] = np.where(slight, idle[rows] + 1, 0)
        # On a parabola, the tangent rises twice as far as the curve does on the way to its peak.
        same_hill = np.abs(np.vecdot(gradients[rows], apart) - 2 * gap) < _HILL_SHAPE * gap
        same_hill &= np.abs(apart).max(axis=1) < _HILL_WIDTH
        following[moved] = np.where(same_hill[taken], following[moved] + 1, 0)
        rows = rows[(idle[rows] < _PATIENCE) & (following[rows] < _FOLLOW) & (lengths[rows] > 1e-8)]
    best = _leaders(heights, count)
    return points[best], heights[best]


def _leaders(heights: np.ndarray, count: int) -> np.ndarray:
    return heights.reshape(-1, count).argmax(axis=1) + np.arange(0, len(heights), count)


def _newton(curvature: np.ndarray, slope: np.ndarray, free: np.ndarray) -> np.ndarray:
    identity, both = np.eye(slope.shape[1]), free[:, :, None] & free[:, None]
    reduced = np.where(both, curvature * (1 + 1e-10 * identity), identity)
    return np.linalg.solve(reduced, (slope * free)[..., None])[..., 0]


def _updated(curvature: np.ndarray, step: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """BFGS, damped so that the curvature stays positive where the surface is not concave."""
    foreseen = (curvature @ step[..., None])[..., 0]
    expected, found = np.vecdot(step, foreseen).clip(1e-100), np.vecdot(step, fall)
    weight = 0.8 * expected / np.maximum(expected - found, 0.8 * expected)
    fall = foreseen + weight[:, None] * (fall - foreseen)
    added = fall / np.sqrt(np.maximum(found, 0.2 * expected))[:, None]
    removed = foreseen / np.sqrt(expected)[:, None]
    return curvature + added[:, :, None] * added[:, None] - removed[:, :, None] * removed[:, None]
