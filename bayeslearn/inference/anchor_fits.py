"""Two ways to fit anchors to weighted (row, point, coefficient) points of people's posteriors.

Both reflect a posterior's true width, its bends and its skew, as the curvature at its peak would
not. A fit to gradients is exact for a normal posterior from a few points, wherever they lie, but
a cliff can wreck it. A fit to moments needs many true draws, and is never far wrong.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayeslearn.engine import whitening
from bayeslearn.engine.shapes import skewed, unskewed
from bayeslearn.engine.whitening import BEND, BEND_LINEAR, BEND_OFFSET, KNEE, KNEE_WIDTH, SKEW
from bayeslearn.inference.anchor import Anchor, Placement, Prior, apply

_MOST_SKEW = 0.66
# A feature that hardly bends among the points may bend a great deal just beyond them, where a large
# slope on it would make a chain diverge. Bends with less variance than this are shrunk away.
_LEAST_BEND = 0.005


class Cloud:
    """Points about their means, and their bends: what is not linear in their features.

    Points that were each drawn under other values of the group come with those, as `own_priors`.
    """

    def __init__(
        self,
        anchor: Anchor,
        points: np.ndarray,
        gradients: np.ndarray,
        weights: np.ndarray,
        prior: Prior,
        own_priors: Sequence[Prior] = (),
    ) -> None:
        self.priors = own_priors or [prior]
        self.anchor, self.points, (self.centres, self.spreads) = anchor, points, prior
        self.weights = (weights / weights.sum(axis=1, keepdims=True))[:, None, :]
        self.scores = gradients - (points - self.centres[:, None]) / self.spreads**2
        self.gradients, self.middle = gradients, self.mean(points)
        self.offsets = points - self.middle[:, None]
        self.sd = sd = np.sqrt(self.mean(self.offsets**2)) + 1e-12
        # A wide posterior is level towards its nearer bound, and turns on the other side.
        side, self.knees = np.where(self.middle > 1.5, -1, 1), np.zeros_like(anchor.vectors)
        self.knees[:, KNEE] = self.middle + side * sd * sd.clip(0, 2)
        self.knees[:, KNEE_WIDTH] = side * (1.2 * sd).clip(0, 1)
        features, jacobians = whitening.features(points, self.knees, anchor.ridge, anchor.constants)
        self.mean_features, self.mean_jacobian = self.mean(features), self.mean(jacobians)
        self.bends = features - self.mean_features[:, None] - self.offsets @ self.mean_jacobian.mT
        self.turning = jacobians - self.mean_jacobian[:, None]

    def mean(self, values: np.ndarray) -> np.ndarray:
        flat = values.reshape(*values.shape[:2], -1)
        return (self.weights @ flat).reshape(len(values), *values.shape[2:])

    def regress(self, design: np.ndarray, target: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        weighted, diagonal = design.mT * self.weights, np.eye(design.shape[2])
        gram = weighted @ design + penalties[:, None] * diagonal
        gram += diagonal * (1e-10 * gram + 1e-100)  # never singular, however poor the points
        return np.linalg.solve(gram, weighted @ target[:, :, None])[..., 0]

    def whitened(self, anchor: Anchor) -> tuple[np.ndarray, np.ndarray]:
        """The points' coordinates under this anchor, and the log posterior's slopes by them."""
        places, slopes = [], []
        parts = (np.split(x, len(self.priors), axis=1) for x in (self.points, self.gradients))
        for (centres, spreads), points, gradients in zip(self.priors, *parts, strict=True):
            places.append(anchor.locate(points, centres, spreads)[0])
            *_, pull_back = Placement(anchor, centres, spreads, points.shape[1]).place(places[-1])
            slopes.append(pull_back(gradients).z)
        return np.hstack(places), np.hstack(slopes)

    def fitted(
        self, factor: np.ndarray, peak: np.ndarray, bend: np.ndarray, skew: np.ndarray
    ) -> Anchor:
        """The anchor of a posterior with precision factor' factor, and this peak, bend and skew."""
        matrices, vectors = np.zeros_like(self.anchor.matrices), self.knees.copy()
        matrices[:, BEND], matrices[:, BEND_LINEAR] = bend, -bend @ self.mean_jacobian
        vectors[:, BEND_OFFSET] = -apply(bend, self.mean_features)
        vectors[:, BEND_OFFSET] -= apply(matrices[:, BEND_LINEAR], self.middle)
        pivots = (self.spreads * np.diagonal(factor, axis1=1, axis2=2)).clip(1)
        share, _ = whitening.skew_share.py_func(1 / pivots)
        vectors[:, SKEW] = (skew / share.clip(0.3)).clip(-_MOST_SKEW, _MOST_SKEW)
        anchor = replace(self.anchor, matrices=matrices, vectors=vectors)
        return anchor.with_quadratic(factor.mT @ factor, peak, self.centres, self.spreads)


def fit_moments(cloud: Cloud) -> Anchor:
    """Regress each coefficient on the earlier ones and their bends.

    Its score has mean zero given them, so adding some of it removes noise and nothing else.
    """
    rows, _, size = cloud.points.shape
    factor, bend = np.zeros((rows, size, size)), np.zeros((rows, size, size))
    penalties = 0.03 * cloud.mean(cloud.bends**2) + _LEAST_BEND
    # No coefficient's variance, given the others, is smaller than this.
    floor = 1 / np.maximum(cloud.mean(cloud.scores**2), cloud.spreads**-2)
    steadied = cloud.offsets + floor[:, None] * cloud.scores
    shift = cloud.mean(steadied)
    for k in range(size):
        design = np.concatenate([cloud.offsets[:, :, :k], cloud.bends[:, :, :k]], axis=2)
        target = steadied[:, :, k] - shift[:, k, None]
        slopes = cloud.regress(design, target, np.hstack([np.zeros((rows, k)), penalties[:, :k]]))
        explained = apply(design, slopes)
        left = cloud.offsets[:, :, k] - shift[:, k, None] - explained
        variance = floor[:, k] + cloud.mean(left * (target - explained)).clip(0)
        root = variance.clip(0, cloud.spreads[k] ** 2)[:, None] ** -0.5
        factor[:, k, :k], factor[:, k, k] = -slopes[:, :k] * root, root[:, 0]
        bend[:, k, :k] = slopes[:, k:] * root**2
    unskewed_anchor = cloud.fitted(factor, cloud.middle + shift, bend, np.zeros((rows, size)))
    skew = _best_skew(cloud, *cloud.whitened(unskewed_anchor))
    return cloud.fitted(factor, cloud.middle + shift, bend, skew)


def _best_skew(cloud: Cloud, standard: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The skew that leaves the smallest product of variance and squared score: 1, for a normal."""
    skews, products = np.linspace(-_MOST_SKEW, _MOST_SKEW, 13), []
    for skew in skews:  # with a mild penalty, or noise alone would choose a large one
        z = unskewed.py_func(standard, skew)
        _, slope, hyperbola = skewed.py_func(z, skew)
        stiffness = cloud.mean((scores * slope + skew / (hyperbola**3 * slope)) ** 2)
        products.append((cloud.mean(z**2) - cloud.mean(z) ** 2) * stiffness * (1 + skew**2 / 4))
    return skews[np.argmin(products, axis=0)]


def fit_gradients(cloud: Cloud, curved: bool = True) -> Anchor:
    """Regress the last coefficient's posterior score on all coefficients and bends.

    That gives its distribution given the others. It is then integrated out, and so on to the first.
    """
    (rows, _, size), sd, spreads = cloud.points.shape, cloud.sd, cloud.spreads
    factor, bend = np.zeros((rows, size, size)), np.zeros((rows, size, size))
    skew, peak_offset = np.zeros((rows, size)), np.zeros((rows, size))
    bends = cloud.bends * curved
    bend_sd = np.sqrt(cloud.mean(bends**2)) + 1e-12
    scores = cloud.scores.copy()
    for k in reversed(range(size)):
        level = cloud.mean(scores[:, :, k])
        score = scores[:, :, k] - level[:, None]
        design = np.concatenate([cloud.offsets[:, :, : k + 1], bends[:, :, :k]], axis=2)
        penalty = 0.02 / (cloud.mean(score**2)[:, None] + spreads[k] ** -2) + _LEAST_BEND / 4
        penalties = np.hstack([1e-9 * sd[:, : k + 1] ** 2, np.repeat(penalty, k, axis=1)])
        slopes = cloud.regress(design, score, penalties)
        precision = np.maximum(-slopes[:, k], 0.8 * spreads[k] ** -2)
        root, linear, curving = np.sqrt(precision), slopes[:, :k], slopes[:, k + 1 :]
        # No earlier coefficient may move this one by more than the points can vouch for.
        reach = 2 * (precision * np.maximum(sd[:, k], 1 / root))[:, None]
        curving[:] = curving.clip(-reach / bend_sd[:, :k] / 4, reach / bend_sd[:, :k] / 4)
        linear[:] = linear.clip(-4 * reach / sd[:, :k], 4 * reach / sd[:, :k])

        factor[:, k, :k], factor[:, k, k] = -linear / root[:, None], root
        bend[:, k, :k], peak_offset[:, k] = curving, level / root
        # How the conditional mean of coefficient k moves with each earlier one, at each point.
        moves = linear[:, None] + (curving[:, None, None] @ cloud.turning[:, :, :k, :k])[:, :, 0]
        scores[:, :, :k] += moves * (scores[:, :, k] / precision[:, None])[:, :, None]

        explained = apply(design, slopes) / root[:, None]
        hyperbola = np.sqrt(1 + explained**2)
        hyperbola -= cloud.mean(hyperbola)[:, None]
        covariance = cloud.mean(hyperbola * (score / root[:, None] - explained))
        # A skew γ puts about 2.7 γ on the hyperbola.
        skew[:, k] = curved * covariance / (cloud.mean(hyperbola**2) + 0.02) / 2.7

    step = np.zeros((rows, size))
    for k in range(size):  # by substitution, which unlike a general solver cannot fail
        step[:, k] = (peak_offset[:, k] - (factor[:, k] * step).sum(axis=1)) / factor[:, k, k]
    # The fit says nothing about places far from the points.
    step /= (np.abs(step) / (2 * sd)).max(axis=1, keepdims=True).clip(1)
    return cloud.fitted(factor, cloud.middle + step, bend, skew)
