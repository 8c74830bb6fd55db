"""Laplace approximations of every person's posterior, found for all of them at once."""

from typing import NamedTuple

import numpy as np

from bayeslearn.catalogue.population import Normal
from bayeslearn.engine.transport import Maps
from bayeslearn.sampler.approximation import Target
from bayeslearn.sampler.constants import NEWTON_STEPS, NUDGE, SMALLEST_RISE, STEP_LENGTHS


class Peaks(NamedTuple):
    owner: np.ndarray
    places: np.ndarray
    precisions: np.ndarray
    log_masses: np.ndarray


def climb(target: Target, prior: Normal, owner: np.ndarray, starts: np.ndarray) -> Peaks:
    """Damped Newton steps from each row's start, in coordinates where the prior is standard."""
    root, inverse, size = prior.root, prior.inverse_root, len(prior.spreads)

    def posterior(rows: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = target.evaluate(owner[rows], points)
        residuals = (points - prior.centres[owner[rows], None]) @ inverse.T
        return values - (residuals**2).sum(axis=2) / 2, gradients @ root - residuals

    nudges, lengths = np.vstack([np.zeros(size), NUDGE * root.T]), np.array(STEP_LENGTHS)[:, None]
    rows = np.arange(len(owner))
    peaks = Peaks(owner, starts.copy(), np.empty((len(rows), size, size)), np.empty(len(rows)))
    for _ in range(NEWTON_STEPS):
        here = peaks.places[rows, None]
        values, gradients = posterior(rows, here + nudges)
        hessian = (gradients[:, :1] - gradients[:, 1:]) / NUDGE
        stiffness, axes = np.linalg.eigh((hessian + hessian.mT) / 2)
        stiffness = np.abs(stiffness).clip(1, NUDGE**-2)  # no posterior is wider than its prior
        step = np.matvec(axes, np.vecmat(gradients[:, 0], axes) / stiffness) @ root.T
        step /= np.abs(step / prior.spreads.clip(1)).max(axis=1, keepdims=True).clip(1)
        candidates = np.hstack([here, here + lengths * step[:, None]])
        heights = np.hstack([values[:, :1], posterior(rows, candidates[:, 1:])[0]])
        peaks.places[rows] = candidates[np.arange(len(rows)), heights.argmax(axis=1)]
        peaks.precisions[rows] = inverse.T @ (axes * stiffness[:, None]) @ axes.mT @ inverse
        peaks.log_masses[rows] = heights.max(axis=1) - np.log(stiffness).sum(axis=1) / 2
        rows = rows[heights.max(axis=1) > values[:, 0] + SMALLEST_RISE]
        if not rows.size:
            break
    return peaks


def linear_maps(target: Target, prior: Normal, peaks: Peaks) -> Maps:
    """The maps that give normal posteriors with these peaks and precisions, under this prior."""
    owner, root, inverse = peaks.owner, prior.root, prior.inverse_root
    standardised = np.nan_to_num(root.T @ peaks.precisions @ root, posinf=0, neginf=0)
    stiffness, axes = np.linalg.eigh(standardised)
    added = (stiffness - 1).clip(0, NUDGE**-2)
    information = inverse.T @ (axes * added[:, None]) @ axes.mT @ inverse
    pull = np.matvec(information, peaks.places)
    pull += (peaks.places - prior.centres[owner]) @ prior.precision
    ridge = target.hints.ridge[owner], target.hints.ridge_constants[owner]
    return Maps.linear(owner, *ridge, information, pull)
