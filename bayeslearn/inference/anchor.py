"""An anchor: the approximation of each person's likelihood that whitening is built on.

It is fitted to gradients at points spread over the person's posterior, not to the curvature at
its peak, so it reflects the posterior's true width, its bends and its skew. A poor anchor costs
speed, never correctness.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.kernels import whitening
from bayeslearn.kernels.whitening import BEND, BEND_LINEAR, BEND_OFFSET, CURVATURE, PULL, SKEW

_MOST_SKEW = 0.6
_BY_ROW = ("owner", "matrices", "vectors", "constants")


@dataclass(frozen=True, eq=False)
class Anchor:
    """The arrays that `bayeslearn.kernels.whitening` describes, with a row for each mode of
    each person. Rows are sorted by `owner`."""

    owner: np.ndarray
    matrices: np.ndarray
    vectors: np.ndarray
    ridge: np.ndarray
    constants: np.ndarray

    @property
    def curvature(self) -> np.ndarray:
        return self.matrices[:, CURVATURE]

    @property
    def pull(self) -> np.ndarray:
        return self.vectors[:, PULL]

    def place(
        self, centres: np.ndarray, spreads: np.ndarray, z: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients at coordinates z, both (row, point, coefficient), and log weights.

        For standard normal z, the weights are the prior's density over the points' own.
        """
        arrays = (self.matrices, self.vectors, self.ridge, self.constants)
        residuals, log_weights = np.empty(z.shape), np.empty(z.shape[:2])
        for i in range(z.shape[1]):
            whitened = whitening.whiten(centres, spreads, z[:, i].copy(), *arrays)
            residuals[:, i], log_weights[:, i] = whitened[:2]
        log_weights += (z**2 - residuals**2).sum(axis=2) / 2
        return centres[:, None] + spreads * residuals, log_weights

    def take(self, rows: np.ndarray) -> "Anchor":
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def joined(self, other: "Anchor") -> "Anchor":
        """This anchor's rows and then the other's, unsorted."""
        return replace(
            self, **{x: np.concatenate([getattr(self, x), getattr(other, x)]) for x in _BY_ROW}
        )

    def replaced(self, other: "Anchor", where: np.ndarray) -> "Anchor":
        """This anchor, with the other's rows where `where` is true."""
        return self.joined(other).take(np.arange(len(where)) + len(where) * where)

    def with_quadratic(
        self, precision: np.ndarray, peak: np.ndarray, centres: np.ndarray, spreads: np.ndarray
    ) -> "Anchor":
        """The quadratic that gives a posterior this precision and peak under this prior."""
        scale = np.outer(spreads, spreads)
        values, axes = np.linalg.eigh(_finite(precision * scale) - np.eye(len(spreads)))
        curvature = (axes * values.clip(0, 1e8)[:, None]) @ axes.mT / scale
        matrices, vectors = self.matrices.copy(), self.vectors.copy()
        matrices[:, CURVATURE] = curvature
        vectors[:, PULL] = apply(curvature, peak) + (peak - centres) / spreads**2
        return replace(self, matrices=matrices, vectors=vectors)


def apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def _finite(matrices: np.ndarray) -> np.ndarray:
    return np.nan_to_num(matrices).clip(-1e12, 1e12)


def flat_anchor(likelihood: Likelihood) -> Anchor:
    """An anchor that knows only the model's ridge. Whitening with it is the non-centred form."""
    model, people, size = likelihood.model, len(likelihood.people), likelihood.size
    names = (*model.learner.ridge, None, None)[:2] + (model.response.gain,)
    ridge = [likelihood.columns[x].start if x in likelihood.columns else -1 for x in names]
    vectors = np.zeros((people, 5, size))
    vectors[:, whitening.KNEE_WIDTH] = 1.0
    matrices = np.zeros((people, 3, size, size))
    return Anchor(
        likelihood.people, matrices, vectors, np.array(ridge), _ridge_constants(likelihood)
    )


def _ridge_constants(likelihood: Likelihood) -> np.ndarray:
    """For each person: half a cue's presentations, a quarter of a run, and log |mean outcome|."""
    trials = likelihood.trials
    run = np.cumsum(trials.position == 1) - 1
    cell, _ = pd.factorize(run * (len(trials.cue_labels) + 1) + trials.cues[:, 0])
    presentations = np.bincount(cell)
    lean = np.abs(np.bincount(cell, np.nan_to_num(trials.outcome))) / presentations
    per_trial = (presentations[cell] / 2, np.bincount(run)[run] / 4, lean[cell].clip(0.05, 1))
    constants = np.column_stack([np.add.reduceat(x, trials.offsets[:-1]) for x in per_trial])
    constants /= np.diff(trials.offsets)[:, None]
    constants[:, whitening.LOG_ASYMPTOTE] = np.log(constants[:, whitening.LOG_ASYMPTOTE])
    return constants


def refit(
    anchor: Anchor,
    points: np.ndarray,
    gradients: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    curved: bool = True,
) -> Anchor:
    """Fit an anchor to likelihood gradients at weighted (row, point, coefficient) points.

    The last coefficient's posterior score is regressed on all coefficients and features, which
    gives its distribution given the others. It is then integrated out, and so on to the first.
    """
    people, count, size = points.shape
    weights = (weights / weights.sum(axis=1, keepdims=True))[:, None, :]
    mean = (weights @ points)[:, 0]
    offsets = points - mean[:, None]
    sd = np.sqrt((weights @ offsets**2)[:, 0]) + 1e-12
    vectors, matrices = np.zeros_like(anchor.vectors), np.zeros_like(anchor.matrices)
    vectors[:, whitening.KNEE], vectors[:, whitening.KNEE_WIDTH] = mean, 2 * sd
    features, jacobians = whitening.features(points, vectors, anchor.ridge, anchor.constants)
    mean_features = (weights @ features)[:, 0]
    mean_jacobian = (weights @ jacobians.reshape(people, count, -1)).reshape(people, size, size)
    bends = features - mean_features[:, None] - offsets @ mean_jacobian.mT
    bends *= curved
    mean_bends, bend_sd = (weights @ bends)[:, 0], np.sqrt((weights @ bends**2)[:, 0]) + 1e-12

    scores = gradients - (points - centres[:, None]) / spreads**2
    factor, peak_offset = np.zeros((people, size, size)), np.zeros((people, size))
    for k in reversed(range(size)):
        level = (weights @ scores[:, :, k, None])[:, 0, 0]
        score = scores[:, :, k] - level[:, None]
        design = np.concatenate([offsets[:, :, : k + 1], bends[:, :, :k]], axis=2)
        weighted = design.mT * weights
        # A mild penalty keeps a feature that is nearly linear here from a wild coefficient.
        penalty = 0.02 / ((weights @ score[:, :, None] ** 2)[:, 0] + spreads[k] ** -2)
        penalties = np.hstack([1e-9 * sd[:, : k + 1] ** 2, np.repeat(penalty, k, axis=1)])
        gram = weighted @ design + penalties[:, None] * np.eye(2 * k + 1)
        gram += np.eye(2 * k + 1) * (
            1e-10 * gram + 1e-100
        )  # never singular, however poor the points
        slopes = np.linalg.solve(gram, weighted @ score[:, :, None])[..., 0]
        precision = np.maximum(-slopes[:, k], 0.8 * spreads[k] ** -2)
        root, bend = np.sqrt(precision), slopes[:, k + 1 :]
        # No earlier coefficient may move this one by more than the points can vouch for.
        reach = 2 * (precision * np.maximum(sd[:, k], 1 / root))[:, None]
        bend[:] = bend.clip(-reach / bend_sd[:, :k] / 4, reach / bend_sd[:, :k] / 4)
        slopes[:, :k] = slopes[:, :k].clip(-4 * reach / sd[:, :k], 4 * reach / sd[:, :k])

        factor[:, k, :k], factor[:, k, k] = -slopes[:, :k] / root[:, None], root
        matrices[:, BEND, k, :k], peak_offset[:, k] = bend, level / root
        # How the conditional mean of coefficient k moves with each earlier one, at each point.
        turning = jacobians[:, :, :k, :k] - mean_jacobian[:, None, :k, :k]
        moves = slopes[:, None, :k] + (bend[:, None, None] @ turning)[:, :, 0]
        scores[:, :, :k] += moves * (scores[:, :, k] / precision[:, None])[:, :, None]

        fitted = apply(design, slopes)
        vectors[:, SKEW, k] = _skew(
            -fitted / root[:, None], (score - fitted) / root[:, None], weights
        )
        share = 1 - spreads[k] ** -2 / precision
        vectors[:, SKEW, k] = (vectors[:, SKEW, k] / share.clip(0.2)).clip(-_MOST_SKEW, _MOST_SKEW)
    vectors[:, SKEW] *= curved

    matrices[:, BEND_LINEAR] = -matrices[:, BEND] @ mean_jacobian
    vectors[:, BEND_OFFSET] = -apply(matrices[:, BEND], mean_features + mean_bends)
    vectors[:, BEND_OFFSET] -= apply(matrices[:, BEND_LINEAR], mean)
    step = np.zeros((people, size))
    for k in range(size):  # by substitution, which unlike a general solver cannot fail
        step[:, k] = (peak_offset[:, k] - (factor[:, k] * step).sum(axis=1)) / factor[:, k, k]
    # The fit says nothing about places far from the points.
    step /= (np.abs(step) / (2 * sd)).max(axis=1, keepdims=True).clip(1)
    fitted_anchor = replace(anchor, matrices=matrices, vectors=vectors)
    return fitted_anchor.with_quadratic(factor.mT @ factor, mean + step, centres, spreads)


def _skew(standard: np.ndarray, unexplained: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The skew that accounts for a score's curvature in a standardised coefficient."""
    hyperbola = np.sqrt(1 + standard**2)
    hyperbola -= (weights @ hyperbola[:, :, None])[:, 0]
    covariance, variance = (
        (weights[:, 0] * hyperbola * x).sum(1) for x in (unexplained, hyperbola)
    )
    return covariance / (variance + 0.02) / 2.7  # a skew γ puts about 2.7 γ on the hyperbola
