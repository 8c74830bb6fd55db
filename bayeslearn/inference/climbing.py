"""The peak of every person's posterior, found for all of them at once."""

import numpy as np

from bayeslearn.inference.anchor import apply
from bayeslearn.inference.likelihood import Likelihood


def evaluate(
    likelihood: Likelihood, owner: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Log-likelihoods and gradients at (row, point, coefficient) points; -inf where undefined."""
    people = np.repeat(owner, points.shape[1])
    values, gradients = likelihood.with_gradient(points.reshape(len(people), -1), people)
    usable = np.isfinite(values) & np.isfinite(gradients).all(axis=1)
    values, gradients = np.where(usable, values, -np.inf), np.where(usable[:, None], gradients, 0)
    return values.reshape(points.shape[:2]), gradients.reshape(points.shape)


def climb(
    likelihood: Likelihood,
    owner: np.ndarray,
    start: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    steps: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Damped Newton steps from each row's start: (peaks, precisions, log masses by Laplace)."""

    def posterior(rows: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = evaluate(likelihood, owner[rows], points)
        residuals = (points - centres[rows, None]) / spreads
        return values - (residuals**2).sum(axis=2) / 2, gradients * spreads - residuals

    nudge, lengths = 1e-4, np.array([1.0, 0.4, 0.1, 0.02])[:, None]
    nudges = np.vstack([np.zeros(len(spreads)), nudge * np.diag(spreads)])
    peaks, masses = start.copy(), np.empty(len(start))
    precisions, rows = np.empty((*start.shape, len(spreads))), np.arange(len(start))
    for _ in range(steps):
        here = peaks[rows, None]
        values, gradients = posterior(rows, here + nudges)
        hessian = (gradients[:, :1] - gradients[:, 1:]) / nudge
        curvatures, axes = np.linalg.eigh((hessian + hessian.mT) / 2)
        curvatures = np.abs(curvatures).clip(1, 1e10)
        step = spreads * apply(axes, apply(axes.mT, gradients[:, 0]) / curvatures)
        step /= np.abs(step).max(axis=1, keepdims=True).clip(1)
        candidates = np.hstack([here, here + lengths * step[:, None]])
        heights = np.hstack([values[:, :1], posterior(rows, candidates[:, 1:])[0]])
        peaks[rows] = candidates[np.arange(len(rows)), heights.argmax(axis=1)]
        precisions[rows] = (axes * curvatures[:, None]) @ axes.mT / np.outer(spreads, spreads)
        masses[rows] = heights.max(axis=1) - np.log(curvatures).sum(axis=1) / 2
        rows = rows[heights.max(axis=1) > values[:, 0] + 0.05]
        if not rows.size:
            break
    return peaks, precisions, masses
