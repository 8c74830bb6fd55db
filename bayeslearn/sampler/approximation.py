"""The state of adaptation: transport maps for people, and a normal distribution for the group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayeslearn.catalogue.hints import Hints
from bayeslearn.catalogue.population import Normal, Population
from bayeslearn.engine.mixture import Components, add_log_weights, sum_by_owner
from bayeslearn.engine.transport import Maps, pull_back, transport
from bayeslearn.sampler.constants import FAINT, IMPORTANCE_POINTS, LARGEST_SHORTFALL

IMPOSSIBLE = -1e100  # a log density that arithmetic survives
_UNFITTED: Any = None


class Target(NamedTuple):
    """All that the sampler knows of a model and its data."""

    population: Population
    # (coefficients, whose they are, cores) -> a value and a gradient for each row
    log_likelihood: Callable[[np.ndarray, np.ndarray, int], tuple[np.ndarray, np.ndarray]]
    hints: Hints
    cores: int = 1

    def evaluate(self, owner: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At (row, point, coefficient) points, which may lie where nothing is finite."""
        people = np.repeat(owner, points.shape[1])
        values, gradients = self.log_likelihood(points.reshape(len(people), -1), people, self.cores)
        unusable = ~np.isfinite(values + gradients.sum(axis=1))
        values[unusable], gradients[unusable] = IMPOSSIBLE, 0.0
        return values.reshape(points.shape[:2]), gradients.reshape(points.shape)


class Sample(NamedTuple):
    """(row, point, ...) arrays, for points that were placed by each row's map."""

    points: np.ndarray
    gradients: np.ndarray  # of the part of a person's log-likelihood that the row serves
    log_weights: np.ndarray  # importance weights, if the coordinates were standard normal
    slopes: Callable[[np.ndarray], tuple]  # of the log posterior, summed with these weights

    @property
    def log_masses(self) -> np.ndarray:
        return logsumexp(self.log_weights, axis=1) - np.log(self.log_weights.shape[1])


@dataclass(frozen=True, eq=False)
class Approximation:
    """A poor one costs time, never correctness. Maps are sorted by person."""

    target: Target
    group: np.ndarray
    covariance: np.ndarray
    maps: Maps = _UNFITTED
    log_masses: np.ndarray = _UNFITTED  # each map's part of its person's marginal likelihood
    misfit: np.ndarray = _UNFITTED  # the SD of each map's log importance weights

    def take(self, rows: np.ndarray) -> Approximation:
        maps = Maps(*(x[rows] for x in self.maps))
        return replace(self, maps=maps, log_masses=self.log_masses[rows], misfit=self.misfit[rows])

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))

    @property
    def units(self) -> np.ndarray:
        """Of the group's values: 1 on a link scale, and more for one with a far wider prior."""
        return (self.target.population.prior_sd / 2).clip(1)

    @cached_property
    def first_rows(self) -> np.ndarray:
        """Where each person's maps begin."""
        return np.unique(self.maps.owner, return_index=True)[1]

    @property
    def shares(self) -> np.ndarray:
        return sum_by_owner(self.log_masses, self.maps.owner)[1]

    @property
    def log_mass(self) -> float:
        """Of this mode of the whole posterior, by Laplace's method over the group."""
        people, _ = sum_by_owner(self.log_masses, self.maps.owner)
        volume = np.linalg.slogdet(self.covariance).logabsdet / 2
        return people.sum() + self.target.population.log_prior(self.group)[0] + volume

    @cached_property
    def prior(self) -> Normal:
        """The prior under which the maps must hold, which allows for the group's uncertainty."""
        population, group = self.target.population, self.group.copy()
        group[population.log_spreads] += np.log1p(2 * self.sd[population.log_spreads]) / 2
        normal = population.given(group)
        of_centres = (population.loading**2).mean(axis=0) @ self.sd[population.means] ** 2
        return normal._replace(spreads=np.sqrt(normal.spreads**2 + of_centres))

    @cached_property
    def components(self) -> Components:
        """The moments of each map, from points one radius out along each axis."""
        rows, size = self.maps.pull.shape
        z = np.tile(np.sqrt(size) * np.vstack([np.eye(size), -np.eye(size)]), (rows, 1, 1))
        points = transport(self.maps, self.prior, z, False)[0]
        offsets = points - points.mean(axis=1, keepdims=True)
        precisions = np.linalg.pinv(offsets.mT @ offsets / z.shape[1], hermitian=True)
        volumes = -np.linalg.slogdet(precisions).logabsdet.clip(IMPOSSIBLE) / 2
        return Components(
            points.mean(axis=1), precisions, np.log(self.shares + np.exp(-FAINT)) - volumes
        )

    def normals(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(row, point, coefficient) coordinates, in opposite pairs."""
        half = rng.standard_normal((len(self.misfit), count // 2, self.target.population.size))
        return np.hstack([half, -half])

    def locate(self, points: np.ndarray) -> np.ndarray:
        return transport(self.maps, self.prior, np.ascontiguousarray(points), True)[0]

    def sample(self, z: np.ndarray, prior: Normal | None = None) -> Sample:
        maps, prior = self.maps, prior or self.prior
        points, log_densities, tape = transport(maps, prior, np.ascontiguousarray(z), False)
        values, gradients = self.target.evaluate(maps.owner, points)
        add_log_weights(self.components, maps.owner, points, values, gradients)
        log_weights = values + log_densities.sum(axis=0) + (z**2).sum(axis=2) / 2

        def slopes(weights: np.ndarray) -> tuple:
            return pull_back(maps, prior, tape, gradients * weights[..., None], weights, weights)

        return Sample(points, gradients, np.fmax(log_weights, IMPOSSIBLE), slopes)

    def measured(
        self, rng: np.random.Generator, points: int = IMPORTANCE_POINTS, prior: Normal | None = None
    ) -> Approximation:
        """With masses and misfits from an importance sample."""
        seen = self.sample(self.normals(rng, points), prior)
        shortfalls = np.median(seen.log_weights, axis=1, keepdims=True) - seen.log_weights
        misfit = shortfalls.clip(max=LARGEST_SHORTFALL).std(axis=1)
        return replace(self, log_masses=seen.log_masses, misfit=misfit)
