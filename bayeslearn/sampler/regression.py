"""Fit transport maps to draws of each person's posterior, by regressing its score on them.

This is exact for a normal from a few draws. Otherwise it reflects the posterior's true width, its
bends and its skew, as the Hessian at its peak does not (compare Salimans and Knowles 2013).
"""

from dataclasses import replace

import numpy as np

from bayeslearn.engine import transport
from bayeslearn.engine.shapes import skewed, unskewed
from bayeslearn.sampler import constants
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.laplace import Peaks, linear_maps


def fitted(current: Approximation, points: np.ndarray, gradients: np.ndarray) -> Approximation:
    """For each row the new map, unless the old one makes these draws' posterior smoother.

    Takes (row, point, coefficient) draws under `current.prior`, and their likelihoods' gradients.
    """

    def whitened(maps: transport.Maps) -> tuple:
        z, ones = replace(current, maps=maps).locate(points), np.ones(points.shape[:2])
        tape = transport.transport(maps, current.prior, z, False)[2]
        scores = transport.pull_back(maps, current.prior, tape, gradients, ones, ones)[0]
        return z, scores, np.linalg.diagonal(tape.factor)

    new = _regressed(current, points, gradients)
    z, scores, pivots = whitened(new)
    sd = current.prior.spreads / pivots
    informed = np.minimum(1 - pivots**-2, sd**2 * np.linalg.diagonal(new.information)).clip(0)
    shaped = [new._replace(skew=_skews(z, scores, informed))]
    shaped += [new._replace(**_two_pieces(points, z + scores, sd, informed.clip(constants.NUDGE)))]
    # For each coefficient, the shape that leaves its score closer to a standard normal's.
    by_skew, by_pieces = ((np.add(*whitened(maps)[:2]) ** 2).mean(axis=1) for maps in shaped)
    stiffness = shaped[1].stiffness * (by_pieces + constants.PIECES_COST < by_skew)
    new = shaped[1]._replace(skew=shaped[0].skew, stiffness=stiffness)
    # Cubed, because it is the few steep places that set the sampler's step size.
    old_roughness, roughness = (
        (np.linalg.norm(z + scores, axis=2) ** 3).mean(axis=1)
        for z, scores, _ in map(whitened, (current.maps, new))
    )
    rows = np.arange(len(points)) + len(points) * (roughness < np.fmin(old_roughness, np.inf))
    both = zip(current.maps, new, strict=True)
    return replace(current, maps=transport.Maps(*(np.concatenate(x)[rows] for x in both)))


def _regressed(current: Approximation, points: np.ndarray, gradients: np.ndarray) -> transport.Maps:
    """The last coefficient's score gives its distribution given the others. It is then integrated
    out, and so on to the first. Regressors are coefficients, and the bends of their features."""
    prior, (rows, count, size) = current.prior, points.shape
    middle, sd = points.mean(axis=1), points.std(axis=1).clip(constants.NUDGE**2)
    # A wide posterior is level towards its nearer bound, and turns on the other side.
    offsets, side = points - middle[:, None], np.where(middle > constants.NEAR_CEILING, -1, 1)
    knees = {"knee": middle + side * sd * sd.clip(max=2), "knee_width": side * sd.clip(max=1)}
    features, jacobians = transport.features(current.maps._replace(**knees), points)
    level, tangent = features.mean(axis=1), jacobians.mean(axis=1)
    bends = features - level[:, None] - offsets @ tangent.mT
    scores = gradients - (points - prior.centres[current.maps.owner, None]) @ prior.precision

    (factor, bend), force = np.zeros((2, rows, size, size)), np.zeros((rows, size))
    for k in reversed(range(size)):
        design = np.concatenate([offsets[..., : k + 1], bends[..., :k]], axis=2)
        score, least = scores[..., k], prior.inverse_root[k, k] ** 2
        penalty = constants.BEND_PENALTY / (score.var(axis=1) + least) + constants.LEAST_BEND
        ridge = np.hstack([(constants.NUDGE * sd[:, : k + 1]) ** 2, np.outer(penalty, np.ones(k))])
        gram = design.mT @ design / count + ridge[:, None] * np.eye(2 * k + 1)
        slopes = np.linalg.solve(gram, design.mT @ score[..., None] / count)[..., 0]
        precision = np.maximum(-slopes[:, k], least)[:, None]
        linear, bend[:, k, :k], root = slopes[:, :k], slopes[:, k + 1 :], np.sqrt(precision)
        factor[:, k, : k + 1] = np.hstack([-linear / root, root])
        force[:, k] = score.mean(axis=1) / root[:, 0]
        # How the conditional mean of coefficient k moves with each earlier one, at each point.
        turning = jacobians[..., :k, :k] - tangent[:, None, :k, :k]
        moves = linear[:, None] + np.vecmat(bend[:, None, k, :k], turning)
        scores[..., :k] += moves * (score / precision)[..., None]

    step = np.zeros((rows, size))
    for k in range(size):  # by substitution, which unlike a general solver cannot fail
        step[:, k] = (force[:, k] - np.vecdot(factor[:, k], step)) / factor[:, k, k]
    step /= (np.abs(step) / (2 * sd)).max(axis=1, keepdims=True).clip(1)  # stay among the draws
    peaks = Peaks(current.maps.owner, middle + step, factor.mT @ factor, current.log_masses)
    offset = np.matvec(bend, np.matvec(tangent, middle) - level)
    maps = linear_maps(current.target, prior, peaks)
    return maps._replace(bend=bend, bend_linear=-bend @ tangent, bend_offset=offset, **knees)


def _skews(standard: np.ndarray, scores: np.ndarray, informed: np.ndarray) -> np.ndarray:
    """Those that leave the smallest product of variance and squared score: 1, for a normal."""
    most = constants.MOST_SKEW
    skews, products = np.linspace(-most, most, constants.SKEWS), []
    for skew in skews:  # with a mild penalty, or noise alone would choose a large one
        z = unskewed.py_func(standard, skew)
        _, slope, hyperbola = skewed.py_func(z, skew)
        stiffness = ((scores * slope + skew / (hyperbola**3 * slope)) ** 2).mean(axis=1)
        products.append(z.var(axis=1) * stiffness * (1 + skew**2 / 4))
    share, _ = transport.skew_share.py_func(np.sqrt(1 - informed))
    return (skews[np.argmin(products, axis=0)] / share.clip(most / 2)).clip(-most, most)


def _two_pieces(
    points: np.ndarray, excess: np.ndarray, sd: np.ndarray, informed: np.ndarray
) -> dict[str, np.ndarray]:
    """Regress the `excess` of the scores over a normal's on a line with one hinge, at each knot."""
    middle, level = points.mean(axis=1), excess.mean(axis=1)
    x, y = ((points - middle[:, None]) / sd[:, None]).mT, (excess - level[:, None]).mT
    xx, xy = np.vecdot(x, x) + constants.NUDGE, np.vecdot(x, y)
    least, best = np.full(sd.shape, np.inf), np.zeros((4, *sd.shape))
    for side in (-1, 1):
        for knot in side * np.quantile(side * x, constants.KNOTS, axis=2):
            hinge = side * (side * (x - knot[..., None])).clip(0)
            w = hinge - hinge.mean(axis=2, keepdims=True)
            ww, xw, wy = np.vecdot(w, w) + constants.NUDGE, np.vecdot(x, w), np.vecdot(w, y)
            relief = (xy * ww - wy * xw) / (xx * ww - xw**2)
            relief = relief.clip(-informed, informed.clip(max=constants.MOST_RELIEF))
            stiffness = ((relief * xw - wy) / ww).clip(0)
            loss = relief * (relief * xx - 2 * xy) - stiffness**2 * ww
            tilt = level + relief * knot + stiffness * hinge.mean(axis=2)
            found = middle + knot * sd, tilt / sd, relief / informed, side * stiffness / sd**2
            best, least = np.where(loss < least, found, best), np.fmin(least, loss)
    return dict(zip(("knot", "tilt", "relief", "stiffness"), best, strict=True))
