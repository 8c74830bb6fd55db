"""The log posterior and its gradient, as a function of the sampler's coordinates.

These are the group's values, and then each person's coefficients that are not shared. No
constant is dropped, so the density integrates to the marginal likelihood.
"""

import numpy as np

from bayeslearn.catalogue import population
from bayeslearn.engine import group_map, transport
from bayeslearn.engine.boxed import Boxed
from bayeslearn.engine.jit import entry_point
from bayeslearn.engine.mixture import Components, add_log_weights, sum_by_owner
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.constants import MINOR_SHARE, MIRROR_ABOVE, NEARLY_NORMAL
from bayeslearn.sampler.group import fit_group_map


@entry_point
def _boxed(*contents: object) -> Boxed:
    return Boxed(contents)


@entry_point
def _forward(mode: Boxed, position: np.ndarray) -> tuple:
    """The group's values, each row's candidate coefficients, and a tape."""
    priors, of_group, maps, _, varying, signs, _, _ = mode.contents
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
    """From the candidates' log-likelihoods to the log density, its gradient, and rows' shares."""
    priors, of_group, maps, components, varying, signs, all_modes, index = mode.contents
    position, group, log_jacobian, normal, points, log_densities, tape = state.contents
    slopes, column = slopes.reshape(points.shape), (signs.size, 1)
    add_log_weights(components, maps.owner, points, terms.reshape(column), slopes)
    people, shares = sum_by_owner(
        terms + log_densities[0, :, 0] + log_densities[1, :, 0], maps.owner
    )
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
    group_map.pull_back(of_group, position, by_group + by_weights[index, 0], gradient)
    for row, person in enumerate(maps.owner):
        for i, k in enumerate(varying):
            gradient[group.size + person * varying.size + i] += signs[row] * by[0][row, 0, k]
    people -= (position.size - group.size) * np.log(2 * np.pi) / 2
    return people + log_prior + log_jacobian + log_weights[index, 0], gradient, shares


class Density:
    """A sum over the group's modes, and within each over every person's maps, as
    `bayeslearn.engine.mixture` describes. A map that fits poorly is also used in mirror image."""

    def __init__(
        self, modes: list[Approximation], cores: int = 1, mirror_above: float = MIRROR_ABOVE
    ) -> None:
        own, self._log_likelihood = modes[0].target.population, modes[0].target.log_likelihood
        precisions = np.linalg.inv([mode.covariance for mode in modes])
        heights = np.linalg.slogdet(precisions).logabsdet / 2
        all_modes = Components(np.array([mode.group for mode in modes]), precisions, heights)
        self._modes, self._cores, self._people = [], cores, np.arange(own.people)
        for index, mode in enumerate(modes):
            is_mirrored = (mode.misfit > mirror_above) & (mode.shares > MINOR_SHARE)
            rows = np.repeat(np.arange(len(mode.misfit)), 1 + is_mirrored)
            maps, signs = mode.take(rows).maps, np.where(np.diff(rows, prepend=-1), 1.0, -1.0)
            components = Components(*(x[rows] for x in mode.components))
            components.log_heights[:] -= np.log(np.bincount(rows))[rows]
            parts = own.arrays, fit_group_map(mode), maps, components, own.varying, signs
            self._modes.append((_boxed(*parts, all_modes, index), maps.owner))
        self.size = len(modes[0].group) + own.people * len(own.varying)
        self.is_nearly_normal = np.linalg.norm(modes[0].misfit) < NEARLY_NORMAL
        self.rows = sum(len(owner) for _, owner in self._modes)

    def evaluate(self, position: np.ndarray) -> tuple[float, np.ndarray, list[tuple]]:
        """The log density and its gradient, and then what `draw` needs."""
        found = []
        for mode, owner in self._modes:
            group, candidates, state = _forward(mode, position)
            likelihoods = self._log_likelihood(candidates, owner, self._cores)
            found.append((*_backward(mode, state, *likelihoods), group, candidates))
        if len(found) == 1:
            return found[0][0], found[0][1], found
        total, shares = _shares(found)
        # A map that has gone over a cliff has no share, and may have no gradient either.
        return total, shares @ np.where(shares[:, None] > 0, [x[1] for x in found], 0), found

    def draw(self, evaluated: tuple, rng: np.random.Generator) -> tuple:
        """A mode by its share, and its values of the group; then a candidate for each person."""
        picks = rng.uniform(1e-9, 1 - 1e-9, len(self._people) + 1)
        mode = np.searchsorted(_shares(evaluated[2])[1].cumsum(), picks[-1])
        _, _, shares, group, candidates = evaluated[2][mode]
        # Each person's shares sum to 1, so person p's rows cover p to p + 1 of the running total.
        return mode, group, candidates[np.searchsorted(shares.cumsum(), self._people + picks[:-1])]


def _shares(found: list[tuple]) -> tuple[float, np.ndarray]:
    return sum_by_owner(np.fmax([x[0] for x in found], -np.inf), np.zeros(len(found), int))
