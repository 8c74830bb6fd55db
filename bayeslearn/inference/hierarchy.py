"""How people's coefficients hang together: group means, spreads and their priors."""

from typing import Any

import numpy as np

from bayeslearn.inference.likelihood import Likelihood

SPREAD_SHAPE = 2.0  # of the Gamma prior on spreads: no mass at 0, and room for large ones
_LARGE_GROUP = 40


def centres(offset: Any, loading: Any, means: Any) -> Any:
    """(person, coefficient) centres. Takes arrays, with leading axes on `means`, or tensors."""
    return offset + (loading * means[..., None, None, :]).sum(axis=-1)


class Hierarchy:
    """Person p's coefficients are Normal(centres[p], spreads), independently.

    The group's parameters are the `means` that the centres are made from, and the spread of each
    coefficient that is not shared. A lone participant has no group: their prior is the one that
    the group's mean would have had.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        people, size = len(likelihood.people), likelihood.size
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
            individual[columns] = name not in likelihood.model.shared

        self.loading = np.concatenate(loadings, axis=2)  # (person, coefficient, mean)
        self.mean_location, self.mean_scale = np.array(locations), np.array(scales)
        self.offset, self.fixed_spread = np.zeros(size), np.zeros(size)
        self.individual = np.flatnonzero(individual)  # the coefficients with a spread of their own
        self.is_group, self.is_large = people > 1, people >= _LARGE_GROUP
        if not self.is_group:
            self.offset, self.fixed_spread = self.mean_location, self.mean_scale
            self.loading, self.individual = self.loading[:, :, :0], self.individual[:0]
            self.mean_location = self.mean_scale = np.empty(0)
        self.spread_mean = spread_means[self.individual]
        self.varying = self.individual if self.is_group else np.arange(size)  # sampled per person
        self.spread_placement = np.eye(size)[:, self.individual].copy()

    def centres(self, means: np.ndarray) -> np.ndarray:
        return centres(self.offset, self.loading, means)

    def spreads(self, estimated: np.ndarray) -> np.ndarray:
        """Every coefficient's spread, from the estimated ones; 0 for those that are shared."""
        return self.fixed_spread + estimated @ self.spread_placement.T

    def log_prior(self, means: np.ndarray, spreads: np.ndarray) -> float:
        """Of the means and the logs of the spreads, up to a constant."""
        standard = (means - self.mean_location) / self.mean_scale
        return (
            SPREAD_SHAPE * (np.log(spreads) - spreads / self.spread_mean).sum()
            - standard @ standard / 2
        )

    def draw_group(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Means and estimated spreads from their prior."""
        means = rng.normal(self.mean_location, self.mean_scale)
        return means, rng.gamma(SPREAD_SHAPE, self.spread_mean / SPREAD_SHAPE)

    def draw_people(
        self, rng: np.random.Generator, means: np.ndarray, spreads: np.ndarray
    ) -> np.ndarray:
        """(person, coefficient) values, given the group's."""
        return rng.normal(self.centres(means), self.spreads(spreads))
