"""The posterior of the group's values φ, with each person's own coefficients θ integrated out:

    p(φ, y) = p(φ) Π_i ∫ p(y_i | θ) Normal(θ; φ) dθ

Each integral is an importance sample through the person's transport maps, which follow φ wherever
it goes. For a posterior draw, one of the points is the θ that was sampled along with it. The
estimate is then an exact density on a larger space (Andrieu and Roberts 2009), so that ratios of
such estimates are unbiased however few the points.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import joblib
import numpy as np
from scipy.special import expit, ndtri_exp
from scipy.stats import norm

from bayeslearn.catalogue import population as hierarchy
from bayeslearn.catalogue.population import Normal, Population
from bayeslearn.engine.mixture import add_log_weights
from bayeslearn.engine.transport import transport
from bayeslearn.errors import InputError, check_cores
from bayeslearn.execution import in_threads
from bayeslearn.fitting import target_of
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.results.maps import from_analyses
from bayeslearn.results.posterior import coefficient_draws, group_draws
from bayeslearn.results.result import Fit
from bayeslearn.sampler.adaptation import readapt
from bayeslearn.sampler.approximation import IMPOSSIBLE, Approximation
from bayeslearn.sampler.group_modes import from_start

_USUAL_DRAWS = 1200  # that are used, unless more were asked for
_WIDE_SHARE, _WIDE_SD = 1 / 8, 2.2  # of the points that cover the tails which a map misses
_POINTS_AT_ONCE = 2000


class GroupPosterior:
    """Nothing is worked out until it is needed, so several analyses can share one.

    Methods take (row, value) `groups`, and for each row a key. A key picks the importance points:
    the same ones each time, and those of that posterior draw if there is one with that number.
    """

    def __init__(self, fit: Fit, cores: int | None = None) -> None:
        self.fit, self.cores = fit, cores or joblib.cpu_count()
        most = max(_USUAL_DRAWS, fit.settings.chains * fit.settings.draws)
        step = max(1, round(fit.n_draws / most))
        self._posterior = fit.posterior.isel(draw=slice(None, None, step))
        self._at_draws: dict[int, np.ndarray] = {}

    @cached_property
    def population(self) -> Population:
        return Population(self.fit.likelihood)

    @cached_property
    def draws(self) -> np.ndarray:
        """(draw, value), chain after chain."""
        return np.concatenate(group_draws(self.population, self._posterior))

    def root(self, rows: np.ndarray, values: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The Cholesky factor of the covariance of these values, over these draws."""
        draws = self.draws[rows][:, values]
        if len(np.unique(draws, axis=0)) < 2 * (draws.shape[1] + 1):
            raise InputError("The fit has too few distinct draws. Ask for more.")
        return np.linalg.cholesky(np.atleast_2d(np.cov(draws.T)))

    @property
    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The location and scale of each value; those of an effect's are a normal's."""
        return self.population.prior_middle, self.population.prior_sd

    @property
    def means(self) -> np.ndarray:
        """The places of the values whose priors are normal."""
        return np.arange(self.population.means.stop or self.draws.shape[1])

    def places(self, name: str, term: str) -> np.ndarray:
        """Of the coefficients of one term of a parameter's effects."""
        return self.population.mean_slices[name].start + self._of_term(name, term)

    def _of_term(self, name: str, term: str) -> np.ndarray:
        return np.flatnonzero(np.array(self.fit.likelihood.effects[name].group_terms) == term)

    def log_prior(self, group: np.ndarray) -> tuple[float, np.ndarray]:
        return self.population.log_prior(group)

    def log_priors(self, groups: np.ndarray) -> np.ndarray:
        return np.array([self.log_prior(group)[0] for group in groups])

    @property
    def noise(self) -> float:
        """About the variance of the log density, with one point for each person."""
        return float(self._maps.shares @ self._maps.misfit**2)

    def repeating(self, counts: np.ndarray) -> GroupPosterior:
        """The same, with this many times the points for each person."""
        other, owner = GroupPosterior(self.fit, self.cores), self._maps.maps.owner
        other._maps = self._maps.take(np.repeat(np.arange(len(owner)), counts[owner]))
        return other

    def at_draws(self, keys: np.ndarray, points: int) -> np.ndarray:
        """`people`, at these posterior draws."""
        shape = len(self.draws), self.population.people
        known = self._at_draws.setdefault(points, np.full(shape, np.nan))
        if (new := keys[np.isnan(known[keys, 0])]).size:
            known[new] = self.people(self.draws[new], new, points)
        return known[keys]

    def people(self, groups: np.ndarray, keys: np.ndarray, points: int) -> np.ndarray:
        """(row, person) values of log p(y_i | φ), each from this even number of points."""
        maps, arrays = self._maps.maps, self.population.arrays

        def some(groups: np.ndarray, z: np.ndarray) -> np.ndarray:
            normals = (hierarchy.given(arrays, group) for group in groups)
            placed = [transport(maps, *x, False)[:2] for x in zip(normals, z, strict=True)]
            own = np.hstack([x for x, _ in placed])  # (map, each row's points, coefficient)
            owners = np.repeat(maps.owner, own.shape[1])
            values = self.fit.likelihood.totals(own.reshape(len(owners), -1), owners)
            values = values.reshape(own.shape[:2])
            add_log_weights(self._maps.components, maps.owner, own, values, np.zeros(own.shape))
            values = values.reshape(len(own), -1, points).swapaxes(0, 1) - self._log_proposal(z)
            return self._summed(values + np.array([x for _, x in placed]).sum(axis=1))

        return self._in_batches(some, groups, keys, points) - np.log(points)

    def gradients(
        self, groups: np.ndarray, keys: np.ndarray, points: int, counted: np.ndarray
    ) -> np.ndarray:
        """Of the sum of `people` over those who are `counted`."""
        arrays, owner = self.population.arrays, self._maps.maps.owner

        def one(group: np.ndarray, z: np.ndarray) -> np.ndarray:
            seen = self._maps.sample(z, normal := hierarchy.given(arrays, group))
            log_weights = seen.log_weights - np.vecdot(z, z) / 2 - self._log_proposal(z)
            shares = np.exp(log_weights - self._summed(log_weights[None])[0, owner, None])
            slopes = seen.slopes(shares * counted[owner, None])[1:]
            return hierarchy.pull_back(arrays, group, normal, slopes)

        return self._in_batches(lambda *x: [*map(one, *x, strict=True)], groups, keys, points)

    def _in_batches(
        self, work: Callable, groups: np.ndarray, keys: np.ndarray, points: int
    ) -> np.ndarray:
        def batch(rows: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore", invalid="ignore"):  # such points get no weight
                return work(groups[rows], self._z(keys[rows], points))

        count = len(keys) * points * len(self._maps.misfit) // _POINTS_AT_ONCE + 1
        batches = np.array_split(np.arange(len(keys)), min(count, len(keys)))
        _ = self._located  # before the threads need it
        return np.concatenate(list(in_threads(batch, batches, self.cores)))

    def _summed(self, log_weights: np.ndarray) -> np.ndarray:
        """From (row, map, point) values to (row, person) ones."""
        log_weights = np.where(np.isfinite(log_weights), log_weights, IMPOSSIBLE)
        starts = self._maps.first_rows * log_weights.shape[2]
        return np.logaddexp.reduceat(log_weights.reshape(len(log_weights), -1), starts, axis=1)

    def _z(self, keys: np.ndarray, points: int) -> np.ndarray:
        """(row, map, point, coefficient) coordinates, in opposite pairs. A map's pairs stand evenly
        around a circle, and those within one arc of it are wide."""
        varying, shape = self.population.varying, (len(self._maps.misfit), points // 2)
        rngs = [np.random.default_rng([self.fit.seed, key]) for key in keys]
        start, where = np.stack([rng.random((2, shape[0])) for rng in rngs], axis=1)
        half = np.zeros((len(keys), *shape, self.population.size))
        half[..., varying] = [rng.standard_normal((*shape, len(varying))) for rng in rngs]
        # A posterior draw's first pair is given, and may be of either kind.
        (drawn,) = np.nonzero(keys < len(self.draws))
        rows, sampled = (x[keys[drawn]] for x in self._located)
        given, (narrow, wide) = (drawn[:, None], rows), self._log_parts(sampled)
        start[given] *= np.where(where[given] < expit(wide - narrow), _WIDE_SHARE, _WIDE_SHARE - 1)
        half[(start[..., None] + np.arange(0, points, 2) / points) % 1 < _WIDE_SHARE] *= _WIDE_SD
        half[*given, 0] = sampled
        return np.concatenate([half, -half], axis=2)

    def _log_parts(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the proposal's density, without its 2π: the narrow part and the wide."""
        squares, volume = np.vecdot(z, z) / 2, len(self.population.varying) * np.log(_WIDE_SD)
        wide = np.log(_WIDE_SHARE) - volume - squares / _WIDE_SD**2
        return np.log1p(-_WIDE_SHARE) - squares, wide

    def _log_proposal(self, z: np.ndarray) -> np.ndarray:
        return np.logaddexp(*self._log_parts(z))

    @cached_property
    def _sampled(self) -> np.ndarray:
        """(draw, person, coefficient)"""
        return np.concatenate(coefficient_draws(self.fit.likelihood, self._posterior))

    @cached_property
    def _maps(self) -> Approximation:
        """The fit's own, or else new ones."""
        target = target_of(self.fit.likelihood, self.cores)
        if kept := from_analyses(self.fit.analyses, target):
            return kept
        with np.errstate(over="ignore", invalid="ignore"):
            rough = from_start(target, np.median(self._sampled, axis=0))
        parts = np.array(np.array_split(np.arange(len(self.draws) // 4 * 4), 4))
        rng = np.random.default_rng([self.fit.seed, *b"maps"])
        rough = replace(rough, group=self.draws.mean(axis=0))
        return readapt(rough, self.draws[parts.ravel()], self._sampled[parts], rng)

    @cached_property
    def _located(self) -> tuple[np.ndarray, np.ndarray]:
        """For each sampled θ, one of the person's maps by its weight, and θ's coordinates there."""
        maps, rng = self._maps.maps, np.random.default_rng([self.fit.seed, *b"sampled"])
        rows, z = np.empty(self._sampled.shape[:2], int), np.empty(self._sampled.shape)
        is_as_sampled = any(str(name).endswith("_uncapped") for name in self._posterior)
        for draw, (group, own) in enumerate(zip(self.draws, self._sampled, strict=True)):
            normal = hierarchy.given(self.population.arrays, group.copy())
            own = own if is_as_sampled else beyond_limit(self.fit.likelihood, own, normal, rng)
            own, ranks = own[maps.owner, None], rng.gumbel(size=(len(maps.owner), 1))
            add_log_weights(self._maps.components, maps.owner, own, ranks, np.zeros(own.shape))
            rows[draw] = np.lexsort((-ranks[:, 0], maps.owner))[self._maps.first_rows]
            z[draw] = transport(maps, normal, own, True)[0][rows[draw], 0]
        return rows, z


class _OnePerson(GroupPosterior):
    """With no group, the person's own coefficients stand for its values."""

    @cached_property
    def draws(self) -> np.ndarray:
        return self._sampled[:, 0]

    @property
    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        return self.population.offset, self.population.fixed_spread

    def places(self, name: str, term: str) -> np.ndarray:
        own = self.fit.likelihood.effects[name].target[self._of_term(name, term)]
        return self.fit.likelihood.columns[name].start + own

    @property
    def noise(self) -> float:
        return 0.0

    def repeating(self, counts: np.ndarray) -> GroupPosterior:
        return self

    def log_prior(self, group: np.ndarray) -> tuple[float, np.ndarray]:
        location, sd = self.prior
        standard, height = (group - location) / sd, -np.log(sd * np.sqrt(2 * np.pi)).sum()
        return height - standard @ standard / 2, -standard / sd

    def people(self, groups: np.ndarray, keys: np.ndarray, points: int) -> np.ndarray:
        values = self.fit.likelihood.totals(groups, np.zeros(len(groups)))
        return np.fmax(values, IMPOSSIBLE)[:, None]

    def gradients(
        self, groups: np.ndarray, keys: np.ndarray, points: int, counted: np.ndarray
    ) -> np.ndarray:
        return self.fit.likelihood.with_gradient(groups, np.zeros(len(groups)))[1]


def group_posterior(fit: Fit, cores: int | None = None) -> GroupPosterior:
    check_cores(cores)
    if not isinstance(fit, Fit):
        raise InputError(f"That takes a fit, from fit or load, and not a {type(fit).__name__}.")
    return (GroupPosterior if len(fit.trials.participants) > 1 else _OnePerson)(fit, cores)


def beyond_limit(
    likelihood: Likelihood, people: np.ndarray, normal: Normal, rng: np.random.Generator
) -> np.ndarray:
    """A fit of format 1 has s_t or T_er only as held at its limit. Beyond it the likelihood is
    flat, so the coefficient that was sampled follows its prior there, and is drawn again."""
    name, model, people = likelihood.limited, likelihood.model, people.copy()
    if not name or name in (*model.formulas, *model.shared):
        return people
    k, side = likelihood.columns[name].start, np.sign(likelihood.limit[2])
    edge = likelihood.parameters[name].to_link(likelihood.bound(people))
    held = side * (edge - people[:, k]) < 1e-7
    centre, spread = normal.centres[held, k], normal.spreads[k]  # that format has no correlations
    beyond = norm.logsf(side * (edge[held] - centre) / spread)
    people[held, k] = centre - side * spread * ndtri_exp(beyond - rng.exponential(size=len(beyond)))
    return people
