"""The log posterior and its gradient, as a function of the sampler's coordinates.

These are the group's values, and then each person's coefficients that are not shared. No
constant is dropped, so the density integrates to the marginal likelihood.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeslearn.catalogue import population
from bayeslearn.engine import group_map, transport
from bayeslearn.engine.boxed import Boxed
from bayeslearn.engine.jit import entry_point
from bayeslearn.engine.mixture import Components, add_log_weights, sum_by_owner
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.constants import MINOR_SHARE, MIRROR_ABOVE, NEARLY_NORMAL
from bayeslearn.sampler.group import fit_group_map


class Point(NamedTuple):
    log_density: float
    gradient: np.ndarray
    of_group: float  # the terms of the log density that depend on the group's values alone
    of_people: np.ndarray
    shares: np.ndarray  # of each row, among its person's
    group: np.ndarray
    candidates: np.ndarray


@entry_point
def _boxed(*contents: object) -> Boxed:
    return Boxed(contents)


@entry_point
def _forward(mode: Boxed, position: np.ndarray) -> tuple:
    """The group's values, each row's candidate coefficients, and a tape."""
    priors, of_group, maps, _, varying, signs, _ = mode.contents
    group, log_jacobian = group_map.forward(of_group, position)
    normal, z = population.given(priors, group), np.zeros((signs.size, 1, priors.offset.size))
    for row, person in enumerate(maps.owner):
        for i, k in enumerate(varying):
            z[row, 0, k] = signs[row] * position[group.size + person * varying.size + i]
    points, log_densities, tape = transport.transport(maps, normal, z, np.bool_(False))
    state = Boxed((position, group, log_jacobian, normal, points, log_densities, tape))
    return group, points.reshape(maps.pull.shape), state


@entry_point
def _backward(mode: Boxed, state: Boxed, terms: np.ndarray, slopes: np.ndarray) -> tuple:
    """From the candidates' log-likelihoods to the first five fields of a `Point`."""
    priors, of_group, maps, components, varying, signs, all_modes = mode.contents
    position, group, log_jacobian, normal, points, log_densities, tape = state.contents
    slopes, column = slopes.reshape(points.shape), (signs.size, 1)
    add_log_weights(components, maps.owner, points, terms.reshape(column), slopes)
    people, shares = sum_by_owner(terms + log_densities.sum(axis=0)[:, 0], maps.owner)
    weights = shares.reshape(column)
    by = transport.pull_back(
        maps, normal, tape, slopes * weights.reshape(column + (1,)), weights, weights
    )
    log_prior, by_group = population.log_prior(priors, group)
    by_group += population.pull_back(priors, group, normal, by[1:])

    count = len(all_modes.centres)  # this mode's responsibility for these values of the group
    log_weights, by_weights = np.zeros((count, 1)), np.zeros((count, 1, group.size))
    add_log_weights(
        all_modes, np.zeros(count, np.int64), by_weights + group, log_weights, by_weights
    )

    gradient = np.zeros(position.size)
    group_map.pull_back(of_group, position, by_group + by_weights[0, 0], gradient)
    for row, person in enumerate(maps.owner):
        for i, k in enumerate(varying):
            gradient[group.size + person * varying.size + i] += signs[row] * by[0][row, 0, k]
    people -= varying.size * np.log(2 * np.pi) / 2
    own = log_prior + log_jacobian + log_weights[0, 0]
    return own + people.sum(), gradient, own, people, shares


class Density:
    """One mode's part of the posterior: a sum over every person's maps, as
    `bayeslearn.engine.mixture` describes. A map that fits poorly is also used in mirror image."""

    def __init__(self, mode: Approximation, rivals: Sequence = (), cores: int = 1) -> None:
        """`rivals` has all modes as first found, from this one on. They divide up the posterior."""
        precisions = np.linalg.inv([x.covariance for x in rivals or [mode]])
        heights = np.linalg.slogdet(precisions).logabsdet / 2
        all_modes = Components(np.array([x.group for x in rivals or [mode]]), precisions, heights)
        is_mirrored = (mode.misfit > MIRROR_ABOVE) & (mode.shares > MINOR_SHARE)
        rows = np.repeat(np.arange(len(mode.misfit)), 1 + is_mirrored)
        maps, signs = mode.take(rows).maps, np.where(np.diff(rows, prepend=-1), 1.0, -1.0)
        components = Components(*(x[rows] for x in mode.components))
        components.log_heights[:] -= np.log(np.bincount(rows))[rows]
        own, self._log_likelihood = mode.target.population, mode.target.log_likelihood
        parts = own.arrays, fit_group_map(mode), maps, components, own.varying, signs
        self._mode, self._cores, self.owner = _boxed(*parts, all_modes), cores, maps.owner
        self._people, self.group_size = np.arange(own.people), len(mode.group)
        self.has_rivals = len(rivals) > 1
        self.size = self.group_size + own.people * len(own.varying)
        self.is_nearly_normal = np.linalg.norm(mode.misfit) < NEARLY_NORMAL

    def evaluate(self, position: np.ndarray) -> Point:
        group, candidates, state = _forward(self._mode, position)
        likelihoods = self._log_likelihood(candidates, self.owner, self._cores)
        return Point._make((*_backward(self._mode, state, *likelihoods), group, candidates))

    def draw(self, point: Point, rng: np.random.Generator) -> np.ndarray:
        """One candidate for each person, by its share."""
        # Each person's shares sum to 1, so person p's rows cover p to p + 1 of the running total.
        picks = self._people + rng.uniform(1e-9, 1 - 1e-9, len(self._people))
        return point.candidates[np.searchsorted(point.shares.cumsum(), picks)]
