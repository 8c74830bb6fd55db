"""An anchor: the approximation of each person's likelihood that whitening is built on.

A poor anchor costs speed, never correctness.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeslearn.engine import whitening
from bayeslearn.engine.whitening import CURVATURE, PULL
from bayeslearn.inference.likelihood import Likelihood

Prior = tuple[np.ndarray, np.ndarray]  # the rows' centres, and the spreads
_BY_ROW = ("owner", "matrices", "vectors", "constants")


@dataclass(frozen=True, eq=False)
class Anchor:
    """The arrays that `bayeslearn.engine.whitening` describes, with a row for each mode of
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

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.matrices, self.vectors, self.ridge, self.constants

    def locate(
        self, points: np.ndarray, centres: np.ndarray, spreads: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates of (row, point, coefficient) points, and the conditional SDs."""
        return whitening.locate(centres, spreads, np.ascontiguousarray(points), *self.arrays)

    def take(self, rows: np.ndarray) -> Anchor:
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def joined(self, other: Anchor) -> Anchor:
        """This anchor's rows and then the other's, unsorted."""
        return replace(
            self, **{x: np.concatenate([getattr(self, x), getattr(other, x)]) for x in _BY_ROW}
        )

    def replaced(self, other: Anchor, where: np.ndarray) -> Anchor:
        """This anchor, with the other's rows where `where` is true."""
        return self.joined(other).take(np.arange(len(where)) + len(where) * where)

    def with_quadratic(
        self, precision: np.ndarray, peak: np.ndarray, centres: np.ndarray, spreads: np.ndarray
    ) -> Anchor:
        """The quadratic that gives a posterior this precision and peak under this prior."""
        scale = np.outer(spreads, spreads)
        values, axes = np.linalg.eigh(_finite(precision * scale) - np.eye(len(spreads)))
        curvature = (axes * values.clip(0, 1e8)[:, None]) @ axes.mT / scale
        matrices, vectors = self.matrices.copy(), self.vectors.copy()
        matrices[:, CURVATURE] = curvature
        vectors[:, PULL] = apply(curvature, peak) + (peak - centres) / spreads**2
        return replace(self, matrices=matrices, vectors=vectors)


class Slopes(NamedTuple):
    """Of a row's log posterior in whitened coordinates, at each point."""

    centres: np.ndarray
    spreads: np.ndarray
    z: np.ndarray


class Placement:
    """An anchor's map under one prior, for (row, point, coefficient) arrays of `count` points."""

    def __init__(
        self, anchor: Anchor, centres: np.ndarray, spreads: np.ndarray, count: int
    ) -> None:
        self._shape, self._spreads = (len(centres), count, len(spreads)), spreads
        rows = np.repeat(np.arange(len(centres)), count)
        self._anchor, self._centres = anchor.take(rows), centres[rows]

    def place(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, Callable]:
        """The coefficients at coordinates z, log weights, and a pullback.

        For standard normal z, the weights are the prior's density over the points' own. The
        pullback turns a log-likelihood's gradients into the log posterior's.
        """
        flat, arrays = np.array(z).reshape(self._centres.shape), self._anchor.arrays
        inputs = self._centres, self._spreads, flat
        residuals, log_jacobian, *tapes = whitening.whiten(*inputs, *arrays)

        def pull_back(gradients: np.ndarray) -> Slopes:
            own = gradients.reshape(flat.shape)
            cotangents = own * self._spreads - residuals, np.ones(len(flat))
            centres, spreads, z = whitening.whiten_pullback(
                *inputs, *arrays[:2], *tapes, *cotangents
            )
            slopes = centres + own, spreads + own * residuals, z
            return Slopes(*(x.reshape(self._shape) for x in slopes))

        log_weights = log_jacobian + (flat**2 - residuals**2).sum(axis=1) / 2
        points = self._centres + self._spreads * residuals
        return points.reshape(self._shape), log_weights.reshape(self._shape[:2]), pull_back


def apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def _finite(matrices: np.ndarray) -> np.ndarray:
    return np.nan_to_num(matrices).clip(-1e12, 1e12)


def flat_anchor(likelihood: Likelihood) -> Anchor:
    """An anchor that knows only the model's ridge. Whitening with it is the non-centred form."""
    model, people, size = likelihood.model, len(likelihood.people), likelihood.size
    names = (*model.learner.ridge, None, None)[:2] + (model.response.gain,)
    ridge = [likelihood.columns[x].start if x in likelihood.columns else -1 for x in names]
    vectors = np.zeros((people, whitening.VECTORS, size))
    vectors[:, whitening.KNEE_WIDTH] = 1.0
    matrices = np.zeros((people, 3, size, size))
    return Anchor(
        likelihood.people, matrices, vectors, np.array(ridge), _ridge_constants(likelihood)
    )


def _ridge_constants(likelihood: Likelihood) -> np.ndarray:
    """For each person: half a cue's presentations, a quarter of a run, and log |mean outcome|."""
    trials = likelihood.trials
    run = trials.run
    cell, _ = pd.factorize(run * (len(trials.cue_labels) + 1) + trials.cues[:, 0])
    presentations = np.bincount(cell)
    lean = np.abs(np.bincount(cell, np.nan_to_num(trials.outcome))) / presentations
    per_trial = (presentations[cell] / 2, np.bincount(run)[run] / 4, lean[cell].clip(0.05, 1))
    constants = np.column_stack([np.add.reduceat(x, trials.offsets[:-1]) for x in per_trial])
    constants /= np.diff(trials.offsets)[:, None]
    constants[:, whitening.LOG_ASYMPTOTE] = np.log(constants[:, whitening.LOG_ASYMPTOTE])
    return constants
