"""Look for the modes of the group's posterior.

People who differ in one coefficient might as well differ in another that has a like effect. Each
reading has its own wide spread, and chains with maps for one would seldom reach the other.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslearn.sampler import constants
from bayeslearn.sampler.approximation import Approximation, Target
from bayeslearn.sampler.group import scored
from bayeslearn.sampler.laplace import climb, linear_maps
from bayeslearn.sampler.person_modes import main_rows
from bayeslearn.sampler.pilot import run_pilot, start_pilot


def poorly_measured(current: Approximation) -> np.ndarray:
    spreads = np.arange(len(current.group))[current.target.population.log_spreads]
    return spreads[current.sd[spreads] > constants.POORLY_MEASURED]


def gaps(one: Approximation, other: Approximation) -> np.ndarray:
    """How far apart they are in each of the group's values; above 1 they are distinct modes."""
    near = np.maximum(
        constants.APART * one.units, constants.APART_SDS * np.minimum(one.sd, other.sd)
    )
    return np.abs(one.group - other.group) / near


def is_new(mode: Approximation, known: list[Approximation]) -> bool:
    return all(gaps(mode, other).max(initial=0) > 1 for other in known)


def distinct(found: list[Approximation]) -> list[Approximation]:
    """One for each mode, the largest first."""
    kept: list[Approximation] = []
    for mode in sorted(found, key=lambda x: -x.log_mass):
        if is_new(mode, kept):
            kept.append(mode)
    return kept


def from_start(target: Target, start: np.ndarray) -> Approximation:
    """People climb to their peaks and the group follows them, in turn."""
    population, group = target.population, target.population.prior_middle
    loading = population.loading.reshape(start.size, -1)
    group[population.means] = np.linalg.lstsq(loading, (start - population.offset).ravel())[0]
    current = Approximation(target, group, np.diag(population.prior_sd**2) / 4)
    for _ in range(constants.ROUGH_ROUNDS):
        current = scored(_climbed(current, start))
        start = current.components.centres
    return current


def from_wide(current: Approximation, k: int, rng: np.random.Generator) -> Approximation:
    """Hold log spread k wide, around its prior's median, while the rest adapts. Then let go."""
    population = current.target.population
    column, wide = population.individual[k - population.log_spreads.start], population.prior_middle
    held = np.arange(len(wide)) == k
    wide[k] += np.log(constants.WIDE)
    held[population.means] = population.loading[:, column].any(axis=0)
    starts = current.components.centres[main_rows(current)]
    starts[:, column] = population.given(wide).centres[:, column]
    current = _climbed(replace(current, group=np.where(held, wide, current.group)), starts)
    return refined(refined(current, rng, held), rng)


def refined(current: Approximation, rng: np.random.Generator, held: Any = False) -> Approximation:
    """As `from_start`, but by pilot runs: the peaks of curved ridges say little of their mass."""
    pilot = start_pilot(current, rng)
    for _ in range(constants.ROUGH_ROUNDS):
        current, pilot = run_pilot(current, pilot, constants.ROUGH_PILOT, rng)
        current = scored(current, held)
    return current.measured(rng)


def _climbed(current: Approximation, starts: np.ndarray) -> Approximation:
    peaks = climb(current.target, current.prior, np.arange(len(starts)), starts)
    maps = linear_maps(current.target, current.prior, peaks)
    return replace(current, maps=maps, log_masses=peaks.log_masses, misfit=np.ones(len(starts)))
