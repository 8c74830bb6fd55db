"""How a change to the model or its people changes the marginal likelihood, without a refit.

The posterior's draws are weighted by the ratio of the two densities. Where few would get any
weight, they are first shifted and stretched onto the changed posterior, as in moment matching
(Paananen, Piironen, Bürkner and Vehtari 2021). That map is found from the gradients at some of
the draws, so it can go far beyond them, and the other draws give the estimate.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import norm

from bayeslearn.comparison.group_posterior import GroupPosterior
from bayeslearn.engine.bridge import relative_error
from bayeslearn.results import pointwise

POINTS = 4  # for each person, at first
_MEAN_REPEATS, _MOST_REPEATS = 2, 32  # of those points, in a second try
_ENOUGH, _AMPLE = 0.1, 0.5  # effective shares of the draws, with a low Pareto k and with any
_PRECISE = 0.03  # with a larger error, a person's plain weights miss a tail and flatter them
_GUIDES_PER_VALUE, _FEWEST_GUIDES = 4, 60
_PERSON_STEPS, _PERSON_DRAWS = 6, 300  # in a first try at leaving someone out
_MOST_STEPS, _LONGEST_STEP, _SETTLED = 30, 6.0, 0.25  # the last two in posterior SDs


@dataclass(frozen=True, eq=False)
class Change:
    without: int | None = None  # a person
    # These of the group's values get a prior this many times as wide. With 0, they are held at 0.
    places: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    width: float = 1.0

    def to_prior(self, posterior: GroupPosterior, groups: np.ndarray) -> tuple[np.ndarray, ...]:
        """What this adds to each row's log prior, and to its gradient."""
        location, sd = (x[self.places] for x in posterior.prior)
        values, slopes = groups[:, self.places] - location, np.zeros(groups.shape)
        added = -norm.logpdf(values, 0, sd)
        if self.width:
            added += norm.logpdf(values, 0, self.width * sd)
            slopes[:, self.places] = values / sd**2 * (1 - self.width**-2)
        return added.sum(axis=1), slopes


class Ratio(NamedTuple):
    """The log of the changed marginal likelihood over the fit's."""

    value: float
    error: float
    pareto_k: float
    reliable: bool
    moved: bool


def log_ratio(posterior: GroupPosterior, change: Change) -> Ratio:
    everything = np.arange(len(posterior.draws))
    guides = max(_FEWEST_GUIDES, _GUIDES_PER_VALUE * posterior.draws.shape[1])
    is_person = change.without is not None
    if change.width:
        weights = change.to_prior(posterior, posterior.draws)[0]
        if change.without is not None:
            weights -= posterior.at_draws(everything, POINTS)[:, change.without]
        found = _weighted(weights, False)
        # Moving draws for each person in turn is slow, and pointless if they have not converged.
        is_pointless = is_person and not posterior.fit.diagnostics.ok
        is_enough = found.reliable and not (is_person and found.error > _PRECISE)
        if is_enough or is_pointless or len(everything) < 2 * guides:
            return found
    is_guide = everything % max(2, len(everything) // guides) == 0
    moved, keys = _Moved(posterior, change), everything[~is_guide]
    # One person moves the group little, and their score need be no more exact than the others'.
    moved.settle(everything[is_guide], _PERSON_STEPS if is_person else _MOST_STEPS)
    by_person, rest = moved.log_weights(keys[:: max(1, is_person * len(keys) // _PERSON_DRAWS)])
    if (found := _weighted(by_person.sum(axis=1) + rest, True)).reliable:
        return found
    # Mostly a few people, whose maps miss part of their posterior, make the weights uneven.
    sd = softmax(by_person, axis=0).std(axis=0) + 1e-12
    counts = np.ceil(_MEAN_REPEATS * sd / sd.mean()).clip(1, _MOST_REPEATS).astype(int)
    moved.posterior = posterior.repeating(counts)
    moved.settle(everything[is_guide], _MOST_STEPS)
    by_person, rest = moved.log_weights(keys[::2])
    return _weighted(by_person.sum(axis=1) + rest, True)


def _weighted(log_weights: np.ndarray, moved: bool) -> Ratio:
    count, shares = len(log_weights), softmax(log_weights)
    tail = pointwise.tail_length(count, 1.0)
    accumulator = pointwise.LooAccumulator(1, tail, count - tail - 1)
    accumulator.add(-log_weights[:, None])
    value, pareto_k = accumulator.finish()[:2, 0]
    # The shape of a tail says nothing where the weights are nearly equal.
    effective = 1 / (count * shares @ shares)
    reliable = effective > (_ENOUGH if pareto_k <= pointwise.reliable_k(count) else _AMPLE)
    return Ratio(-value, relative_error(shares), pareto_k, reliable, moved)


class _Moved:
    """The draws under a linear map: centre + root @ their standard scores."""

    def __init__(self, posterior: GroupPosterior, change: Change) -> None:
        self.posterior, self.change, draws = posterior, change, posterior.draws
        self.counted = np.arange(posterior.population.people) != change.without
        self.held = held = change.places[: 0 if change.width else None]
        self.free = np.setdiff1d(np.arange(draws.shape[1]), held)
        # With the held values first, the others' scores are those given them.
        order, middle = np.concatenate([held, self.free]), draws.mean(axis=0)
        root = posterior.root(np.arange(len(draws)), order)
        scores = np.linalg.solve(root, (draws - middle)[:, order].T).T
        self.scores, self.first_root = scores[:, len(held) :], root[len(held) :, len(held) :]
        self.root, self.centre = self.first_root, middle[self.free]
        # Any density of the held values may stand in for the dimensions that are lost (Chen 1994).
        # One a little narrower than their posterior keeps the weights bounded.
        narrow = np.sqrt(1 - 0.3 / np.sqrt(max(len(held), 1)))
        self.lost = norm.logpdf(scores[:, : len(held)], 0, narrow).sum(axis=1)
        self.lost -= np.log(np.diag(root)).sum()

    def groups(self, keys: np.ndarray) -> np.ndarray:
        groups = np.zeros((len(keys), self.posterior.draws.shape[1]))
        groups[:, self.free] = self.centre + self.scores[keys] @ self.root.T
        return groups

    def log_weights(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's part of them, and the rest."""
        posterior, groups = self.posterior, self.groups(keys)
        after = posterior.people(groups, keys, POINTS) * self.counted
        priors = posterior.log_priors(groups) - posterior.log_priors(posterior.draws[keys])
        volume = self.lost[keys] + np.linalg.slogdet(self.root).logabsdet
        rest = priors + self.change.to_prior(posterior, groups)[0] + volume
        return after - posterior.at_draws(keys, POINTS), rest

    def settle(self, keys: np.ndarray, steps: int) -> None:
        """Newton steps, until the changed posterior pulls on the moved draws as the fit's does on
        its own. Regressing the difference on the draws gives the Hessian."""
        posterior, scores, unit = self.posterior, self.scores[keys], np.eye(len(self.free))

        def gradients(groups: np.ndarray, counted: np.ndarray) -> np.ndarray:
            priors = np.array([posterior.log_prior(group)[1] for group in groups])
            return priors + posterior.gradients(groups, keys, POINTS, counted)

        before = gradients(posterior.draws[keys], self.counted | True)
        before = np.nan_to_num(before[:, self.free] @ self.first_root, posinf=0, neginf=0)
        # A posterior that is not normal is stiffer than its covariance says: steps would overshoot.
        damping = np.linalg.inv(unit + (before + scores).T @ (before + scores) / len(keys))
        design = np.column_stack([np.ones(len(keys)), scores])
        for _ in range(steps):
            groups = self.groups(keys)
            after = gradients(groups, self.counted) + self.change.to_prior(posterior, groups)[1]
            excess = (after[:, self.free] @ self.root - before) @ damping
            usable = np.isfinite(excess).all(axis=1)
            fitted = np.linalg.lstsq(design[usable], excess[usable])[0]
            stiffness, axes = np.linalg.eigh(unit - (fitted[1:] + fitted[1:].T) / 2)
            stiffness = stiffness.clip(0.5)
            step = axes @ (fitted[0] @ axes / stiffness)
            length = np.linalg.norm(step)
            self.centre = self.centre + self.root @ step / max(1, length / _LONGEST_STEP)
            self.root = self.root @ (axes * stiffness.clip(max=4) ** -0.5) @ axes.T
            if max(length, np.abs(np.log(stiffness)).max(initial=0)) < _SETTLED:
                break
