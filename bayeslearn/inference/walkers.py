"""Short Hamiltonian walks over each row's own posterior, for when its anchor cannot be trusted.

Importance samples never reach what an anchor misses, and these do. Each row takes its own step
size, so they cost far less than a pilot run of the whole model. They only ever shape anchors.
"""

from typing import NamedTuple

import numpy as np

from bayeslearn.inference.anchor import Placement
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.survey import paired_normals, row_likelihoods, survey

_WALKERS, _LEAPS = 16, 3


class Visits(NamedTuple):
    """Where walkers have been, as (row, point, ...) arrays."""

    points: np.ndarray
    gradients: np.ndarray  # of the row's log-likelihood


class _State(NamedTuple):
    z: np.ndarray
    log_density: np.ndarray  # (row, walker, 1)
    slope: np.ndarray
    points: np.ndarray
    gradients: np.ndarray


class Walkers:
    def __init__(self, current: Approximation, rng: np.random.Generator) -> None:
        z = paired_normals(current, rng, 3 * _WALKERS)
        seen = survey(current, current.anchor, current.prior, z)
        # Gumbel noise draws points by weight without replacement.
        order = np.argsort(seen.shortfall.clip(-2) - rng.gumbel(size=z.shape[:2]), axis=1)
        self.points = np.take_along_axis(seen.points, order[:, :_WALKERS, None], axis=1)
        self.step_sizes, self.rng = np.full((len(z), 1, 1), 0.5), rng

    def keep(self, rows: np.ndarray) -> None:
        self.points, self.step_sizes = self.points[rows], self.step_sizes[rows]

    def walk(self, current: Approximation, moves: int) -> Visits:
        placement, rng = Placement(current.anchor, *current.prior, _WALKERS), self.rng

        def state_at(z: np.ndarray) -> _State:
            points, log_weights, pull_back = placement.place(z)
            values, gradients = row_likelihoods(current, points)
            log_density = (values + log_weights - (z**2).sum(axis=2) / 2)[:, :, None]
            return _State(z, log_density, pull_back(gradients).z, points, gradients)

        def energy(state: _State, momentum: np.ndarray) -> np.ndarray:
            return (momentum**2).sum(axis=2, keepdims=True) / 2 - state.log_density

        here, visited = state_at(current.anchor.locate(self.points, *current.prior)[0]), []
        for _ in range(moves):
            there, momentum = here, rng.standard_normal(here.z.shape)
            allowed = energy(here, momentum) + rng.exponential(size=here.log_density.shape)
            step = self.step_sizes * rng.lognormal(0, 0.4, allowed.shape)
            for _ in range(_LEAPS):
                momentum = momentum + step / 2 * there.slope
                there = state_at(there.z + step * momentum)
                momentum = momentum + step / 2 * there.slope
            accepted = energy(there, momentum) < allowed
            here = _State(*(np.where(accepted, *x) for x in zip(there, here, strict=True)))
            self.step_sizes *= np.exp(accepted.mean(axis=1, keepdims=True) - 0.65)
            visited.append((here.points, here.gradients))
        self.points = here.points
        return Visits(*(np.hstack(x) for x in zip(*visited, strict=True)))
