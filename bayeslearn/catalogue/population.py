"""How people's coefficients hang together: the hierarchy and its priors, stated once."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import betaln, logit, polygamma

from bayeslearn.engine.jit import entry_point
from bayeslearn.engine.vector_math import add_scaled, dot

if TYPE_CHECKING:
    from bayeslearn.inference.likelihood import Likelihood

SPREAD_SHAPE = 2.0  # of the Gamma prior on spreads: no mass at 0, and room for large ones
LKJ_SHAPE = 2.0  # of the prior on correlations: a mild preference for small ones
RETEST_SHAPE = 1.0  # of that between one parameter's sessions: flat
_LOG_SPREAD_SD = 0.8  # under that Gamma prior


class Normal(NamedTuple):
    """People's coefficients given the group: centres + spreads * ε, where `decorrelation` @ ε is
    standard normal. A coefficient that everyone shares has a spread of 0."""

    centres: np.ndarray  # (person, coefficient)
    spreads: np.ndarray
    decorrelation: np.ndarray  # the inverse of the correlation matrix's Cholesky factor

    @property
    def root(self) -> np.ndarray:
        """The covariance's Cholesky factor."""
        return self.spreads[..., None] * np.linalg.inv(self.decorrelation)

    @property
    def inverse_root(self) -> np.ndarray:
        return self.decorrelation / self.spreads[..., None, :]

    @property
    def covariance(self) -> np.ndarray:
        return self.root @ self.root.mT

    @property
    def precision(self) -> np.ndarray:
        return self.inverse_root.mT @ self.inverse_root


class Arrays(NamedTuple):
    """A population as the compiled functions below take it."""

    offset: np.ndarray
    loading: np.ndarray
    mean_location: np.ndarray
    mean_scale: np.ndarray
    fixed_spread: np.ndarray
    individual: np.ndarray
    spread_mean: np.ndarray
    stating: np.ndarray  # (individual, coefficient): the rows of `Population.stating`
    powers: np.ndarray  # of the Jacobian between each spread and the stated one
    pairs: np.ndarray  # the (row, column) of each partial correlation, row by row
    shapes: np.ndarray  # under an LKJ prior, each is an independent symmetric Beta
    log_constant: float


class Block(NamedTuple):
    """Coefficients with one correlation matrix, and the shape of its LKJ prior."""

    name: str
    members: np.ndarray  # in rising order
    shape: float


class Population:
    """A multivariate normal over each person's coefficients, which are on the link scale.

    The group's values are one unconstrained vector, with three parts:

    - `means`, each Normal a priori. Person p's centre is offset + loading[p] @ means.
    - `log_spreads`, for the coefficients that are not shared. A spread is Gamma a priori.
    - `correlations`, for the coefficients in `blocks`, with LKJ priors (Lewandowski, Kurowicka and
      Joe 2009). They are Fisher's z of the canonical partial correlations.

    In a retest, a person's coefficients are their average over sessions and the contrasts between
    those, so that high reliability is a small spread like any other. The priors on spreads and
    correlations are stated for their values in the sessions, which are `stating` @ coefficients.

    A lone participant has no group: their prior is the one that the group's mean would have had.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, model = likelihood, likelihood.model
        self.people, self.size = people, size = len(likelihood.people), likelihood.size
        self.is_group = likelihood.is_group
        self.mean_slices: dict[str, slice] = {}
        self.sessions: dict[str, np.ndarray] = {}  # the places of a parameter's stated values
        self.stating = np.eye(size)
        loadings, locations, scales = [], list[float](), list[float]()
        spread_means, individual = np.zeros(size), np.zeros(size, bool)
        for name, columns in likelihood.columns.items():
            parameter, effects = likelihood.parameters[name], likelihood.effects[name]
            prior, count = parameter.prior, len(effects.target)
            self.mean_slices[name] = slice(len(scales), len(scales) + count)
            loading = np.zeros((people, size, count))
            loading[:, columns.start + effects.target, np.arange(count)] = effects.between
            loadings.append(loading)
            of_effects = [model.effect_prior(parameter, x) for x in effects.group_terms[1:]]
            locations += [float(parameter.to_link(prior.median)), *(x.median for x in of_effects)]
            scales += [x.sd for x in (prior, *of_effects)]
            of_own = (model.effect_prior(parameter, x) for x in effects.within_terms)
            spread_means[columns] = [x.spread for x in (prior, *of_own)]
            individual[columns] = name not in model.shared
            if effects.sessions and self.is_group:
                self.sessions[name] = places = columns.start + np.arange(len(effects.sessions))
                self.stating[places, columns] = [x.own_weights for x in effects.sessions]
                spread_means[places] = prior.spread

        self.loading = np.concatenate(loadings, axis=2)  # (person, coefficient, mean)
        self.mean_location, self.mean_scale = np.array(locations), np.array(scales)
        self.offset, self.fixed_spread = np.zeros(size), np.zeros(size)
        self.individual = np.flatnonzero(individual)  # the coefficients with a spread of their own
        if not self.is_group:
            self.offset, self.fixed_spread = self.mean_location, self.mean_scale
            self.loading, self.individual = self.loading[:, :, :0], self.individual[:0]
            self.mean_location = self.mean_scale = np.empty(0)
        self.spread_mean = spread_means[self.individual]
        self.varying = self.individual if self.is_group else np.arange(size)  # sampled per person

        named = self._correlated()
        self.correlated_names, self.correlated = list(named), np.array([*named.values()], int)
        self.blocks = [Block("correlation", np.sort(self.correlated), LKJ_SHAPE)] * bool(named)
        self.blocks += [
            Block(f"{name}_reliability", places, RETEST_SHAPE)
            for name, places in self.sessions.items()
            if name not in model.correlated
        ]
        self.means = slice(0, len(self.mean_location))
        self.log_spreads = slice(self.means.stop, self.means.stop + len(self.individual))
        self.correlations = slice(self.log_spreads.stop, None)
        self.arrays = self._arrays(self.blocks)
        # A flat prior's density is the Jacobian of the correlations.
        self._flat = self._arrays([block._replace(shape=1.0) for block in self.blocks])

    def _correlated(self) -> dict[str, int]:
        likelihood, named = self.likelihood, dict[str, int]()
        for name in likelihood.model.correlated if self.is_group else ():
            labels = [f"{name}[{x.label}]" for x in likelihood.effects[name].sessions] or [name]
            named |= {x: k for k, x in enumerate(labels, likelihood.columns[name].start)}
        return named

    def _arrays(self, blocks: list[Block]) -> Arrays:
        pairs, listed, powers = [np.empty((0, 2), np.int64)], [np.empty(0)], np.zeros(self.size)
        constant = -np.log(self.mean_scale * math.sqrt(2 * math.pi)).sum()
        constant += len(self.individual) * (
            SPREAD_SHAPE * math.log(SPREAD_SHAPE) - math.lgamma(SPREAD_SHAPE)
        )
        for _, members, shape in blocks:
            rows, columns = np.tril_indices(len(members), -1)
            pairs.append(np.column_stack([members[rows], members[columns]]))
            listed.append(shape + (len(members) - 2 - columns) / 2)
            powers[members] = power = len(members) + 2 * shape - 1
            constant += power * np.linalg.slogdet(self.stating[members][:, members]).logabsdet
        shapes = np.concatenate(listed)
        return Arrays(
            *(self.offset, self.loading.copy(), self.mean_location, self.mean_scale),
            *(self.fixed_spread, self.individual, self.spread_mean),
            stating=self.stating[self.individual],
            powers=powers[self.individual],
            pairs=np.vstack(pairs),
            shapes=shapes,
            log_constant=float(constant - betaln(shapes, 0.5).sum()),
        )

    @property
    def prior_middle(self) -> np.ndarray:
        return self.pack(self.mean_location, self.spread_mean)

    @property
    def prior_sd(self) -> np.ndarray:
        spreads = np.full(len(self.individual), _LOG_SPREAD_SD)
        correlations = np.sqrt(polygamma(1, self.arrays.shapes) / 2)
        return np.concatenate([self.mean_scale, spreads, correlations])

    def given(self, group: np.ndarray, people: slice = slice(None)) -> Normal:
        """The distribution of everyone, or of these people. `group` may have leading axes."""
        arrays, shape = self.arrays._replace(loading=self.arrays.loading[people]), group.shape[:-1]
        each = [given(arrays, group[index].copy()) for index in np.ndindex(shape)]
        return Normal(*(np.reshape(x, shape + x[0].shape) for x in zip(*each, strict=True)))

    def centres(self, group: np.ndarray, person: int) -> np.ndarray:
        """As `given` has them, but quickly for many values of the group."""
        return self.offset + group[..., self.means] @ self.loading[person].T

    def log_prior(self, group: np.ndarray) -> tuple[float, np.ndarray]:
        """The log density of the unconstrained vector, and its gradient."""
        return log_prior(self.arrays, np.array(group))

    def log_stated_prior(self, group: np.ndarray) -> float:
        """Up to a constant, that of the means and of the stated spreads and correlations."""
        spreads = np.log(self.stated(group)[0][self.individual])
        log_jacobian = spreads.sum() + self._flat.powers @ (group[self.log_spreads] - spreads)
        log_jacobian -= 2 * self._flat.shapes @ np.log(np.cosh(group[self.correlations]))
        return self.log_prior(group)[0] - log_jacobian

    def stated(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every spread, and the whole correlation matrix. `group` may have leading axes."""
        return _spreads_and_correlation(self.stating @ self.given(group, slice(0)).root)

    def pack(
        self, means: np.ndarray, spreads: np.ndarray, correlation: np.ndarray | None = None
    ) -> np.ndarray:
        """The group's vector, from the stated spreads of `individual` and the whole matrix."""
        scales = np.ones((*spreads.shape[:-1], self.size, 1))
        scales[..., self.individual, 0] = spreads.clip(1e-100)
        root = scales * np.linalg.cholesky(
            np.eye(self.size) if correlation is None else correlation
        )
        spreads, correlation = _spreads_and_correlation(np.linalg.inv(self.stating) @ root)
        factor, (rows, columns) = np.linalg.cholesky(correlation), self.arrays.pairs.T
        rest = np.sqrt(np.cumsum(factor[..., ::-1] ** 2, axis=-1)[..., ::-1])
        free = np.arcsinh(factor[..., rows, columns] / rest[..., rows, columns + 1])
        return np.concatenate([means, np.log(spreads[..., self.individual]), free], axis=-1)

    def draw_group(self, rng: np.random.Generator) -> np.ndarray:
        means = rng.normal(self.mean_location, self.mean_scale)
        spreads = rng.gamma(SPREAD_SHAPE, self.spread_mean / SPREAD_SHAPE)
        free = logit(rng.beta(self.arrays.shapes, self.arrays.shapes)) / 2
        factor = _factor(self.arrays, free)
        return self.pack(means, spreads, factor @ factor.T)

    def draw_people(self, rng: np.random.Generator, group: np.ndarray) -> np.ndarray:
        """(..., person, coefficient) values, given the group's."""
        normal = self.given(group)
        return normal.centres + rng.standard_normal(normal.centres.shape) @ normal.root.mT


def _spreads_and_correlation(root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spreads = np.linalg.norm(root, axis=-1, keepdims=True)
    unit = np.where(spreads > 0, root / spreads.clip(1e-300), np.eye(root.shape[-1]))
    return spreads[..., 0], unit @ unit.mT


@entry_point
def given(own: Arrays, group: np.ndarray) -> Normal:
    people, size, means = own.loading.shape
    centres = np.empty((people, size))
    for p in range(people):
        for k in range(size):
            centres[p, k] = own.offset[k] + dot(own.loading[p, k], group[:means])
    factor, decorrelation = _factor(own, group), np.eye(size)
    for row in range(size):  # its inverse, by substitution
        for k in range(row):
            if factor[row, k] != 0:
                add_scaled(decorrelation[row], -factor[row, k], decorrelation[k])
        for k in range(row + 1):
            decorrelation[row, k] /= factor[row, row]
    return Normal(centres, _spreads(own, group), decorrelation)


@entry_point
def pull_back(own: Arrays, group: np.ndarray, normal: Normal, slopes: tuple) -> np.ndarray:
    """From derivatives by the fields of `normal = given(own, group)` to those by `group`."""
    (people, size, means), matrix = own.loading.shape, normal.decorrelation
    by_centres, by_spreads, by_matrix = slopes
    result = np.zeros(group.size)
    for p in range(people):
        for k in range(size):
            add_scaled(result[:means], by_centres[p, k], own.loading[p, k])
    for i, k in enumerate(own.individual):
        result[means + i] = by_spreads[k] * normal.spreads[k]
    if len(own.pairs):
        by_factor = np.zeros((size, size))  # -Wᵀ G Wᵀ, for the inverse W
        for row in range(size):
            for column in range(row + 1):
                inner = dot(by_matrix[row], matrix[column])
                for k in range(column, row + 1):
                    by_factor[k, column] -= matrix[row, k] * inner
        _pull_back_factor(own, group, _factor(own, group), by_factor, result)
    return result


@entry_point
def log_prior(own: Arrays, group: np.ndarray) -> tuple:
    value, gradient, means = own.log_constant, np.zeros(group.size), own.mean_location.size
    for k in range(means):
        standard = (group[k] - own.mean_location[k]) / own.mean_scale[k]
        value -= standard**2 / 2
        gradient[k] = -standard / own.mean_scale[k]
    for i, shape in enumerate(own.shapes):
        place = group.size - own.shapes.size + i
        value -= 2 * shape * math.log(math.cosh(group[place]))
        gradient[place] = -2 * shape * math.tanh(group[place])

    factor, spreads = _factor(own, group), _spreads(own, group)
    by_factor, root = np.zeros(factor.shape), np.empty(spreads.size)
    for i, power in enumerate(own.powers):
        root[:] = 0  # a row of the stated covariance's root, whose length is a stated spread
        for k in own.individual:
            if own.stating[i, k] != 0:
                add_scaled(root, own.stating[i, k] * spreads[k], factor[k])
        variance = dot(root, root)
        relative = math.sqrt(variance) / own.spread_mean[i]
        value += SPREAD_SHAPE * (math.log(relative) - relative)
        value += power * (group[means + i] - math.log(variance) / 2)
        gradient[means + i] += power
        by_root = (SPREAD_SHAPE * (1 - relative) - power) / variance
        for j, k in enumerate(own.individual):
            if own.stating[i, k] != 0:
                weight = by_root * own.stating[i, k] * spreads[k]
                gradient[means + j] += weight * dot(root, factor[k])
                add_scaled(by_factor[k], weight, root)
    _pull_back_factor(own, group, factor, by_factor, gradient)
    return value, gradient


@entry_point
def _spreads(own: Arrays, group: np.ndarray) -> np.ndarray:
    spreads = own.fixed_spread.copy()
    for i, k in enumerate(own.individual):
        spreads[k] = math.exp(group[own.mean_location.size + i])
    return spreads


@entry_point
def _factor(own: Arrays, group: np.ndarray) -> np.ndarray:
    """The correlations' Cholesky factor. Each entry takes a share of what is left of its row."""
    factor = np.eye(own.offset.size)
    for i in range(len(own.pairs)):
        z, row = group[group.size - len(own.pairs) + i], own.pairs[i, 0]
        factor[row, own.pairs[i, 1]] = factor[row, row] * math.tanh(z)
        factor[row, row] /= math.cosh(z)
    return factor


@entry_point
def _pull_back_factor(
    own: Arrays, group: np.ndarray, factor: np.ndarray, by_factor: np.ndarray, result: np.ndarray
) -> None:
    for i in range(len(own.pairs)):
        place, row, column = group.size - len(own.pairs) + i, own.pairs[i, 0], own.pairs[i, 1]
        rest, z = factor[row, column + 1 :], group[place]
        result[place] += by_factor[row, column] * math.sqrt(dot(rest, rest)) / math.cosh(z)
        result[place] -= math.tanh(z) * dot(by_factor[row, column + 1 :], rest)
