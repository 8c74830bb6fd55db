"""The box that an optimiser searches: one person's parameters, within their bounds."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from bayeslearn.engine.parameters import Parameter
from bayeslearn.errors import InputError
from bayeslearn.inference.likelihood import Likelihood

_BELOW_CEILING = 1 - 1e-8  # a logit link has no slope at the ceiling itself
_KNEE = 0.25  # of the prior's median
_NEAR = 1e-6  # in coordinates: this close to a bound is on it


def check_individual(likelihood: Likelihood) -> None:
    """Refuse a model in which one person's parameters are tied to other people's."""
    model = likelihood.model
    if model.shared:
        raise InputError(
            f"{model.name} shares {', '.join(model.shared)} between people, but this method fits "
            "each person alone. Leave out `shared`, or use the hierarchical `fit`."
        )
    for name, effects in likelihood.effects.items():
        if effects.is_between:
            raise InputError(
                f"In {model.name}, {name} varies between people ({model.effects[name]}), but this "
                "method fits each person alone. Leave out that effect and compare the groups' "
                "estimates, or use the hierarchical `fit`."
            )


class Space:
    """A parameter has one coordinate, or with effects one for each of its independent levels.

    A coordinate is asinh(value / knee). That is logarithmic for ordinary values, which straightens
    the ridges between rates and gains, and linear near 0. Unlike a link it has a slope everywhere,
    so an estimate that belongs on a bound arrives there. Coordinates are laid out as the
    likelihood's coefficients are, and points have any leading axes.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        check_individual(likelihood)
        self.likelihood, size = likelihood, likelihood.size
        # The reported values, by label: whose they are, and their weights on the coefficients.
        self.levels: dict[str, tuple[Parameter, np.ndarray]] = {}
        self._to_coefficients = np.zeros((size, size))
        self._knee, self._ceiling, self.low, self.high = np.empty((4, size))
        self._link = np.empty(size, object)
        for name, parameter in likelihood.parameters.items():
            columns = likelihood.columns[name]
            labels, weights = likelihood.effects[name].estimated(name)
            for label, own in zip(labels, weights @ np.eye(size)[columns], strict=True):
                self.levels[label] = parameter, own
            self._to_coefficients[columns, columns] = np.linalg.inv(_independent_rows(weights))
            self._link[columns], self._ceiling[columns] = parameter.link, parameter.ceiling
            signed = parameter.link == "identity"
            knee = parameter.prior.sd if signed else _KNEE * parameter.prior.median
            self._knee[columns] = knee
            self.low[columns], self.high[columns] = np.arcsinh(_reachable(parameter) / knee)
        self._log, self._logit = self._link == "log", self._link == "logit"

    def point(self, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
        """The nearest points at which every level of each parameter has the value given."""
        shape = np.broadcast_shapes(*(np.shape(value) for value in values.values()))
        natural = np.empty((*shape, self.likelihood.size))
        for name, columns in self.likelihood.columns.items():
            natural[..., columns] = np.asarray(values[name])[..., None]
        return np.arcsinh(natural / self._knee).clip(self.low, self.high)

    def coefficients(self, points: np.ndarray) -> np.ndarray:
        return self._linked(points)[0] @ self._to_coefficients.T

    def _linked(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values on their link scales, and the slopes of those by the coordinates."""
        values, slopes = self._knee * np.sinh(points), self._knee * np.cosh(points)
        positive = self._log | self._logit
        room = np.where(self._logit, self._ceiling - values, 1.0)
        odds = np.where(positive, values / room, 1.0)
        slopes *= np.where(self._logit, self._ceiling, 1.0) / (odds * room * room)
        return np.where(positive, np.log(odds), values), slopes

    def log_likelihood(
        self, points: np.ndarray, people: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of `people[r]` at `points[r]`, and its gradient; -inf and 0 where either is undefined."""
        linked, slopes = self._linked(points)
        values, gradients = self.likelihood.with_gradient(linked @ self._to_coefficients.T, people)
        undefined = ~(np.isfinite(values) & np.isfinite(gradients).all(axis=1))
        values[undefined], gradients[undefined] = -np.inf, 0.0
        return values, gradients @ self._to_coefficients * slopes

    def onto_bounds(
        self, peaks: np.ndarray, height: Callable[[np.ndarray], np.ndarray], tolerance: float
    ) -> np.ndarray:
        """Move each coordinate of each row to its nearer bound, if that fits no worse.

        A surface that levels off towards a bound, as when η goes to 0, stops a search short.
        """
        floor = height(peaks) - tolerance
        nearer = np.where(peaks - self.low < self.high - peaks, self.low, self.high)
        for coordinate in np.eye(peaks.shape[1], dtype=bool):
            moved = np.where(coordinate, nearer, peaks)
            peaks = np.where((height(moved) >= floor)[:, None], moved, peaks)
        return peaks

    def within_limit(self, points: np.ndarray, people: np.ndarray) -> np.ndarray:
        """`points`, moved a little inside s_t = 2 T_er: beyond it, no gradient leads back."""
        inside = points.copy()
        if name := self.likelihood.limited:
            columns, (low, high) = self.likelihood.columns[name], self._limit(points, people)
            ends = np.arcsinh(np.array([1.05 * low, 0.95 * high])[..., None] / self._knee[columns])
            inside[:, columns] = points[:, columns].clip(*ends)
        return inside.clip(self.low, self.high)

    def _limit(self, points: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the range that s_t ≤ 2 T_er leaves to the parameter that gives way."""
        bound = self.likelihood.bound(self.coefficients(points), people)
        return (0 * bound, bound) if self.likelihood.limit[2] > 0 else (bound, bound + np.inf)

    def estimates(self, points: np.ndarray, members: np.ndarray) -> pd.DataFrame:
        """Natural values as the likelihood used them, `n_parameters`, `on_bound` and `bounded`.

        Point r was fitted to the people `members[r]`. A level that their trials say nothing about
        is NaN, and is not counted as a parameter.
        """
        coefficients, informed = self.coefficients(points), self._informed(members)
        values, flags = {}, {}
        for label, (parameter, weights) in self.levels.items():
            value = parameter.from_link(coefficients @ weights)
            low, high = parameter.bounds
            if parameter.name == self.likelihood.limited:
                least, most = self._limit(points, members[:, 0])
                value = value.clip(least, most)
                low, high = np.maximum(low, least), np.minimum(high, most)
            knee = self._knee[self.likelihood.columns[parameter.name].start]
            here, bottom, top = (np.arcsinh(x / knee) for x in (value, low, high))
            value = np.select(
                [abs(here - top) < _NEAR, abs(here - bottom) < _NEAR], [high, low], value
            )
            known = np.isclose(informed @ weights, weights, atol=1e-6).all(axis=1)
            values[label] = np.where(known, value, np.nan)
            flags[label] = known & ((here < bottom + _NEAR) | (here > top - _NEAR))
        flagged, labels = np.column_stack(list(flags.values())), np.array(list(flags))
        return pd.DataFrame(values).assign(
            n_parameters=np.trace(informed, axis1=1, axis2=2).round().astype(int),
            on_bound=flagged.any(axis=1),
            bounded=["; ".join(labels[row]) for row in flagged],
        )

    def _informed(self, members: np.ndarray) -> np.ndarray:
        """For each row, the projection onto the coefficients that its people's trials bear on."""
        likelihood, trials = self.likelihood, self.likelihood.trials
        learned = {parameter.name for parameter in likelihood.model.learner.stage.parameters}
        starts = trials.offsets[:-1]
        responded = np.logical_or.reduceat(trials.scored, starts)[trials.person]
        projections = np.zeros((len(members), likelihood.size, likelihood.size))
        for name, columns in likelihood.columns.items():
            design = np.vstack([np.ones(len(trials)), likelihood.effects[name].within])
            design *= responded if name in learned else trials.scored
            grams = np.array([own @ own.T for own in np.split(design, starts[1:], axis=1)])
            gram = grams[members].sum(axis=1)
            projections[:, columns, columns] = np.linalg.pinv(gram, 1e-10, hermitian=True) @ gram
        return projections


def _reachable(parameter: Parameter) -> np.ndarray:
    """The bounds, moved a hair inside where the link would be infinite."""
    low, high = parameter.bounds
    if parameter.link == "identity":
        return np.array([low, high])
    top = parameter.range[1] * _BELOW_CEILING
    return np.array([low or 1e-9 * parameter.prior.median, min(high, top)])


def _independent_rows(weights: np.ndarray) -> np.ndarray:
    """Additive effects have more levels than coefficients: the later ones follow from the rest."""
    kept: list[int] = []
    for row in range(len(weights)):
        if np.linalg.matrix_rank(weights[[*kept, row]]) > len(kept):
            kept.append(row)
    return weights[kept]
