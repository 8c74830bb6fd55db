"""Pilot runs: short Langevin chains over each person's own posterior, with the group held still.

They reach what a map misses, as an importance sample would not. Each map has its own step size,
so they cost far less than a pilot run of the whole model. No draw of theirs is part of a result.
"""

from typing import NamedTuple

import numpy as np

from bayeslearn.sampler import constants
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.regression import fitted


class Pilot(NamedTuple):
    points: np.ndarray  # (row, point, coefficient); the chains stand at the last ones
    step_sizes: np.ndarray


def start_pilot(current: Approximation, rng: np.random.Generator) -> Pilot:
    seen = current.sample(current.normals(rng, constants.IMPORTANCE_POINTS))
    # Gumbel noise orders points as draws by weight would, without replacement.
    order = np.argsort(seen.log_weights + rng.gumbel(size=seen.log_weights.shape), axis=1)
    points = np.take_along_axis(seen.points, order[..., None], axis=1)
    return Pilot(points, np.full((len(points), 1, 1), constants.FIRST_STEP))


def run_pilot(
    current: Approximation, pilot: Pilot, moves: int, rng: np.random.Generator
) -> tuple[Approximation, Pilot]:
    """Move the chains on, and refit the maps to where they have been."""

    def visit(z: np.ndarray) -> tuple[np.ndarray, ...]:
        seen = current.sample(z)
        potential = (z**2).sum(axis=2) / 2 - seen.log_weights
        slope = seen.slopes(np.ones(potential.shape))[0]
        return seen.points, seen.gradients, z, slope, potential[..., None]

    here = visit(current.locate(pilot.points[:, -constants.PILOT_CHAINS :]))
    step_sizes, visited = pilot.step_sizes, []
    for _ in range(moves):
        *_, z, slope, potential = here
        step = step_sizes * rng.lognormal(0, constants.STEP_JITTER, potential.shape)
        before = rng.standard_normal(z.shape)
        midway = before + step / 2 * slope
        *_, new_slope, new_potential = there = visit(z + step * midway)
        kinetic = ((midway + step / 2 * new_slope) ** 2 - before**2).sum(2, keepdims=True) / 2
        accepted = kinetic + new_potential - potential < rng.exponential(size=potential.shape)
        here = tuple(np.where(accepted, *pair) for pair in zip(there, here, strict=True))
        step_sizes = step_sizes * np.exp(accepted.mean(1, keepdims=True) - constants.PILOT_ACCEPT)
        visited.append(here[:2])
    points, gradients = (np.hstack(x) for x in zip(*visited, strict=True))
    return fitted(current, points, gradients), Pilot(points, step_sizes)
