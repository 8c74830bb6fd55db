"""Importance samples of every row's posterior, drawn through its anchor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from bayeslearn.inference.anchor import Anchor, Placement, Slopes
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.climbing import evaluate


class Survey(NamedTuple):
    """Arrays that start with (row, point). Gradients are those of the row's log-likelihood."""

    points: np.ndarray
    gradients: np.ndarray
    log_weights: np.ndarray
    pull_back: Callable[[np.ndarray], Slopes]

    @property
    def log_masses(self) -> np.ndarray:
        return logsumexp(self.log_weights, axis=1) - np.log(self.log_weights.shape[1])

    @property
    def shortfall(self) -> np.ndarray:
        """How far each point's log weight lies below its row's median."""
        return np.median(self.log_weights, axis=1, keepdims=True) - self.log_weights

    @property
    def misfit(self) -> np.ndarray:
        return softened(self.shortfall.clip(-30)).std(axis=1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each row's posterior mean of (row, point, coefficient) values."""
        return (softmax(self.log_weights, axis=1)[:, None] @ values)[:, 0]


def softened(shortfall: np.ndarray) -> np.ndarray:
    """Large shortfalls count in logs, so that one point over a cliff does not decide."""
    return np.where(shortfall > 3, 3 + 3 * np.log(shortfall.clip(3) / 3), shortfall)


def paired_normals(current: Approximation, rng: np.random.Generator, count: int) -> np.ndarray:
    """(row, point, coefficient) coordinates, in opposite pairs."""
    rows, _, size = current.anchor.vectors.shape
    half = rng.standard_normal((rows, count // 2, size))
    return np.stack([half, -half], axis=2).reshape(rows, -1, size)


def row_likelihoods(current: Approximation, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the part of its person's likelihood that each row serves, and the gradient."""
    values, gradients = evaluate(current.hierarchy.likelihood, current.anchor.owner, points)
    served, served_gradients = current.log_weights(points)
    return values + served, gradients + served_gradients


def survey(
    current: Approximation, anchor: Anchor, prior: tuple[np.ndarray, np.ndarray], z: np.ndarray
) -> Survey:
    """The points at coordinates z, under a prior with these centres and spreads."""
    points, log_weights, pull_back = Placement(anchor, *prior, z.shape[1]).place(z)
    values, gradients = row_likelihoods(current, points)
    log_weights = np.nan_to_num(log_weights + values, nan=-1e100, neginf=-1e100)
    return Survey(points, gradients, log_weights, pull_back)
