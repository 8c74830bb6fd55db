"""Give anchors a wall wherever a coefficient's posterior is a plateau beside a cliff.

Draws hardly ever land on a cliff, so it is measured along a line through each coefficient.
"""

from dataclasses import replace

import numpy as np

from bayeslearn.engine.whitening import KNOT, SKEW
from bayeslearn.inference.anchor import Anchor, Placement
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.survey import row_likelihoods

_FIRST_PLACES = np.linspace(-4.5, 4.5, 10)
_BISECTIONS = 5
_DEEPEST = 12.0  # log units below a line's peak; no chain goes further down
_TEMPERING = 0.4  # gives the tails, which limit the step size, more weight than their mass
# A side with no curvature left would slide far off whenever the earlier coefficients tilt it.
_MOST_RELIEF = 0.8


def with_walls(current: Approximation, anchor: Anchor) -> Anchor:
    """The anchor with a wall in place of the skew, on every coefficient where one can be fitted."""
    vectors = anchor.vectors.copy()
    vectors[:, SKEW:] = 0.0
    normal = replace(anchor, vectors=vectors)
    (centres, spreads), places = current.prior, _FIRST_PLACES * np.ones((*vectors[:, 0].shape, 1))
    heights = _log_marginals(current, normal, places)
    for _ in range(_BISECTIONS):
        more = _steepest_gaps(places, heights)
        places = np.concatenate([places, more], axis=2)
        heights = np.concatenate([heights, _log_marginals(current, normal, more)], axis=2)
        order = places.argsort(axis=2)
        places, heights = (np.take_along_axis(x, order, axis=2) for x in (places, heights))

    middles, *_ = Placement(normal, centres, spreads, 1).place(np.zeros(centres.shape))
    _, sds = normal.locate(middles, centres, spreads)
    informed = (1 - (sds / spreads) ** 2).clip(1e-9)
    knot, tilt, relief, stiffness = _fit_wall(places, heights, informed)
    walls = middles[:, 0] + knot * sds, tilt / sds, relief / informed, stiffness / sds**2
    vectors[:, KNOT:] = np.nan_to_num(np.stack(walls, axis=1))
    return normal


def _log_marginals(current: Approximation, normal: Anchor, places: np.ndarray) -> np.ndarray:
    """The log posterior at (row, coefficient, place) values of z, with the other z at 0."""
    rows, size, count = places.shape
    z = (places[..., None] * np.eye(size)[:, None]).reshape(rows, -1, size)
    points, log_weights, pull_back = Placement(normal, *current.prior, size * count).place(z)
    values, gradients = row_likelihoods(current, points)
    # Where the line leaves the ridge of the later coefficients, their slopes tell by how much.
    squares = pull_back(gradients).z.reshape(rows, size, count, size) ** 2
    missed = 2 * np.log1p((squares * np.triu(np.ones((size, size)), 1)[:, None]).sum(axis=3) / 4)
    heights = (values + log_weights).reshape(places.shape) - places**2 / 2 + missed.clip(0, 3)
    return np.nan_to_num(heights, nan=-1e100, neginf=-1e100, posinf=-1e100)


def _depths(heights: np.ndarray) -> np.ndarray:
    return (heights.max(axis=2, keepdims=True) - heights).clip(0, _DEEPEST)


def _steepest_gaps(places: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The middles of the two gaps that span the most SDs of a normal with these heights."""
    gaps = np.abs(np.diff(np.sqrt(_depths(heights)))).argsort(axis=2)[:, :, -2:]
    return np.take_along_axis(places[:, :, :-1] + np.diff(places) / 2, gaps, axis=2)


def _fit_wall(places: np.ndarray, heights: np.ndarray, informed: np.ndarray) -> np.ndarray:
    """(knot, tilt, relief, stiffness) in units of z, by least squares at each possible knot.

    Relief can take away no more precision than the share, `informed`, that the likelihood gives.
    """
    depths = _depths(heights)
    weights = np.exp(-_TEMPERING * depths) * (depths < _DEEPEST)
    weights /= weights.sum(axis=2, keepdims=True)

    def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("rkp,rkp,rkp->rk", weights, a, b)

    level = np.ones(places.shape)
    offsets = places - inner(places, level)[..., None]
    variance = inner(offsets, offsets) + 1e-12

    def detrended(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slope = inner(values, offsets) / variance
        return values - inner(values, level)[..., None] - slope[..., None] * offsets, slope

    (y, y_slope), (x, x_slope) = detrended(places**2 / 2 - depths), detrended(places**2 / 2)
    xx, xy = inner(x, x) + 1e-12, inner(x, y)
    least, best = np.full(informed.shape, np.inf), np.zeros((4, *informed.shape))
    knots = np.concatenate([places[:, :, 1:-1], places[:, :, :-1] + np.diff(places) / 2], axis=2)
    for knot in np.moveaxis(knots, 2, 0):
        for side in (-1, 1):
            w, w_slope = detrended((side * (places - knot[..., None])).clip(0) ** 2 / 2)
            ww, xw, wy = inner(w, w) + 1e-14, inner(x, w), inner(w, y)
            relief = (xy * ww - wy * xw) / (xx * ww - xw**2 + 1e-14)
            relief = relief.clip(-informed, np.minimum(informed, _MOST_RELIEF))
            stiffness = ((relief * xw - wy) / ww).clip(0, 1e4)
            loss = relief * (relief * xx - 2 * xy)
            loss += stiffness * (stiffness * ww + 2 * wy - 2 * relief * xw)
            tilt = y_slope + relief * (knot - x_slope) + stiffness * w_slope
            best = np.where(loss < least, [knot, tilt, relief, side * stiffness], best)
            least = np.fmin(least, loss)
    return best
