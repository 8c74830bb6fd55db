"""How people's coefficients hang together: the hierarchy and its priors, stated once."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayeslearn.engine.jit import entry_point
from bayeslearn.engine.vector_math import add_scaled, dot

if TYPE_CHECKING:
    from bayeslearn.inference.likelihood import Likelihood

SPREAD_SHAPE = 2.0  # of the Gamma prior on spreads: no mass at 0, and room for large ones
LKJ_SHAPE = 2.0  # of the prior on correlations: a mild preference for small ones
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
    pairs: np.ndarray  # the (row, column) of each correlation, row by row
    power: float  # LKJ makes a row with i free entries a multivariate t, of power - i freedom
    log_constant: float


class Population:
    """A multivariate normal over each person's coefficients, which are on the link scale.

    The group's values are one unconstrained vector, with three parts:

    - `means`, each Normal a priori. Person p's centre is offset + loading[p] @ means.
    - `log_spreads`, for the coefficients that are not shared. A spread is Gamma a priori.
    - `correlations`, for the `correlated` coefficients, with an LKJ prior (Lewandowski, Kurowicka
      and Joe 2009). They lie below a diagonal of ones, and each row is scaled to unit length to
      give the Cholesky factor. Without any, coefficients are independent.

    A lone participant has no group: their prior is the one that the group's mean would have had.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, model = likelihood, likelihood.model
        self.people, self.size = people, size = len(likelihood.people), likelihood.size
        self.mean_slices: dict[str, slice] = {}
        loadings, locations, scales = [], list[float](), list[float]()
        spread_means, individual = np.zeros(size), np.zeros(size, bool)
        for name, columns in likelihood.columns.items():
            parameter, effects = likelihood.parameters[name], likelihood.effects[name]
            prior, count = parameter.prior, len(effects.target)
            self.mean_slices[name] = slice(len(scales), len(scales) + count)
            loading = np.zeros((people, size, count))
            loading[:, columns.start + effects.target, np.arange(count)] = effects.between
            loadings.append(loading)
            locations += [float(parameter.to_link(prior.median))] + [0.0] * (count - 1)
            scales += [prior.sd] * count
            # People differ less in an effect than in the parameter itself.
            spread_means[columns] = prior.spread / 2
            spread_means[columns.start] = prior.spread
            individual[columns] = name not in model.shared

        self.loading = np.concatenate(loadings, axis=2)  # (person, coefficient, mean)
        self.mean_location, self.mean_scale = np.array(locations), np.array(scales)
        self.offset, self.fixed_spread = np.zeros(size), np.zeros(size)
        self.individual = np.flatnonzero(individual)  # the coefficients with a spread of their own
        self.is_group = people > 1
        if not self.is_group:
            self.offset, self.fixed_spread = self.mean_location, self.mean_scale
            self.loading, self.individual = self.loading[:, :, :0], self.individual[:0]
            self.mean_location = self.mean_scale = np.empty(0)
        self.spread_mean = spread_means[self.individual]
        self.varying = self.individual if self.is_group else np.arange(size)  # sampled per person
        named = model.correlated if self.is_group else ()
        self.correlated_names = [name for name in likelihood.parameters if name in named]
        self._named = np.array([likelihood.columns[x].start for x in self.correlated_names], int)
        self.correlated = np.sort(self._named)

        self._rows, others = np.tril_indices(len(self.correlated), -1)
        self.means = slice(0, len(self.mean_location))
        self.log_spreads = slice(self.means.stop, self.means.stop + len(self.individual))
        self.correlations = slice(self.log_spreads.stop, None)
        self.arrays = Arrays(
            *(self.offset, self.loading.copy(), self.mean_location, self.mean_scale),
            *(self.fixed_spread, self.individual, self.spread_mean),
            pairs=np.column_stack([self.correlated[self._rows], self.correlated[others]]),
            power=(power := len(self.correlated) + 2 * LKJ_SHAPE - 1),
            log_constant=self._log_constant(power),
        )

    def _log_constant(self, power: float) -> float:
        normals = -np.log(self.mean_scale * math.sqrt(2 * math.pi)).sum()
        gammas = len(self.individual) * (
            SPREAD_SHAPE * math.log(SPREAD_SHAPE) - math.lgamma(SPREAD_SHAPE)
        )
        rows = (
            math.lgamma(power / 2) - math.lgamma((power - i) / 2) - i / 2 * math.log(math.pi)
            for i in range(len(self.correlated))
        )
        return float(normals + gammas + sum(rows))

    @property
    def prior_middle(self) -> np.ndarray:
        return self.pack(self.mean_location, self.spread_mean)

    @property
    def prior_sd(self) -> np.ndarray:
        spreads = np.full(len(self.individual), _LOG_SPREAD_SD)
        correlations = (self.arrays.power - self._rows - 2) ** -0.5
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
        """As `log_prior`, but of the means, the spreads themselves and the correlation matrix."""
        squares = np.bincount(self._rows, group[self.correlations] ** 2)
        log_jacobian = -(len(self.correlated) + 1) / 2 * np.log1p(squares).sum()
        return self.log_prior(group)[0] - group[self.log_spreads].sum() - log_jacobian

    def correlation(self, group: np.ndarray) -> np.ndarray:
        """The matrix of `correlated_names`. `group` may have leading axes."""
        factor = np.linalg.inv(self.given(group, slice(0)).decorrelation)[..., self._named, :]
        return factor @ factor.mT

    def pack(
        self, means: np.ndarray, spreads: np.ndarray, correlation: np.ndarray | None = None
    ) -> np.ndarray:
        """The group's vector, from what `correlation` gives or else with none."""
        free = np.zeros((*means.shape[:-1], len(self._rows)))
        if correlation is not None:
            order = self._named.argsort()
            factor = np.linalg.cholesky(correlation[..., order, :][..., order])
            factor /= np.linalg.diagonal(factor)[..., None]
            free = factor[..., *np.tril_indices(len(self.correlated), -1)]
        return np.concatenate([means, np.log(spreads.clip(1e-300)), free], axis=-1)

    def draw_group(self, rng: np.random.Generator) -> np.ndarray:
        means = rng.normal(self.mean_location, self.mean_scale)
        spreads = rng.gamma(SPREAD_SHAPE, self.spread_mean / SPREAD_SHAPE)
        scales = rng.chisquare(self.arrays.power - np.arange(len(self.correlated))) ** -0.5
        return np.concatenate([means, np.log(spreads), rng.normal(0, scales[self._rows])])

    def draw_people(self, rng: np.random.Generator, group: np.ndarray) -> np.ndarray:
        """(..., person, coefficient) values, given the group's."""
        normal = self.given(group)
        return normal.centres + rng.standard_normal(normal.centres.shape) @ normal.root.mT


@entry_point
def given(own: Arrays, group: np.ndarray) -> Normal:
    people, size, means = own.loading.shape
    centres, spreads = np.empty((people, size)), own.fixed_spread.copy()
    for p in range(people):
        for k in range(size):
            centres[p, k] = own.offset[k] + dot(own.loading[p, k], group[:means])
    for i, k in enumerate(own.individual):
        spreads[k] = math.exp(group[means + i])
    # By substitution: the inverse of the rows as they stand, times their lengths.
    decorrelation, lengths = np.eye(size), np.sqrt(_squared_lengths(own, group))
    for i in range(len(own.pairs)):
        value = group[group.size - len(own.pairs) + i]
        add_scaled(decorrelation[own.pairs[i, 0]], -value, decorrelation[own.pairs[i, 1]])
    return Normal(centres, spreads, decorrelation * lengths)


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
    for i in range(len(own.pairs)):
        place, row, column = group.size - len(own.pairs) + i, own.pairs[i, 0], own.pairs[i, 1]
        for k in range(row, size):
            stretch = by_matrix[k, row] * group[place] / matrix[row, row]
            shear = dot(by_matrix[k], matrix[column])
            result[place] += matrix[k, row] / matrix[row, row] * (stretch - shear)
    return result


@entry_point
def log_prior(own: Arrays, group: np.ndarray) -> tuple:
    value, gradient, means = own.log_constant, np.empty(group.size), own.mean_location.size
    for k in range(means):
        standard = (group[k] - own.mean_location[k]) / own.mean_scale[k]
        value -= standard**2 / 2
        gradient[k] = -standard / own.mean_scale[k]
    for k in range(means, means + own.individual.size):
        relative = math.exp(group[k]) / own.spread_mean[k - means]
        value += SPREAD_SHAPE * (group[k] - math.log(own.spread_mean[k - means]) - relative)
        gradient[k] = SPREAD_SHAPE * (1 - relative)
    squares = _squared_lengths(own, group)
    for square in squares:
        value -= own.power / 2 * math.log(square)
    for i in range(len(own.pairs)):
        place = group.size - len(own.pairs) + i
        gradient[place] = -own.power * group[place] / squares[own.pairs[i, 0]]
    return value, gradient


@entry_point
def _squared_lengths(own: Arrays, group: np.ndarray) -> np.ndarray:
    squares = np.ones(own.offset.size)
    for i in range(len(own.pairs)):
        squares[own.pairs[i, 0]] += group[group.size - len(own.pairs) + i] ** 2
    return squares
