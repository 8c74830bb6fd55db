"""Each trial's log-likelihood over the posterior, a batch at a time, and its LOO terms."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayeslearn.engine import psis
from bayeslearn.execution import in_threads
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.results.posterior import SAMPLE, coefficient_draws

# In floats, for each thread: one call's log-likelihoods, the usual working array, and its limit.
CALL_SIZE, BATCH_SIZE, LARGEST_BATCH = 2**16, 2**20, 2**27
_FEWEST_DRAWS = 32  # in a call; with a long record, the engine's fresh memory is most of its cost


def relative_efficiency(posterior: xr.Dataset) -> float:
    """As in `az.loo`: the ESS of the mean per draw, averaged over all the posterior's values."""
    chains, draws = (posterior.sizes[dim] for dim in SAMPLE)
    if chains == 1:
        return 1.0
    sizes = [
        array_stats.ess(x.values, chain_axis=0, draw_axis=1, method="mean").ravel()
        for x in posterior.data_vars.values()
    ]
    return float(np.concatenate(sizes).mean() / (chains * draws))


def tail_length(draws: int, efficiency: float) -> int:
    """How many of the largest importance weights are smoothed."""
    return int(3 * (draws / efficiency) ** 0.5) if draws * efficiency > 225 else draws // 5


def reliable_k(draws: int) -> float:
    """The largest Pareto k at which this many draws give a reliable estimate."""
    return min(1 - 1 / float(np.log10(draws)), 0.7)


class LooAccumulator:
    """Takes (draw, observation) log-likelihoods in pieces, and holds few of them at a time."""

    def __init__(self, observations: int, tail: int, batch: int) -> None:
        self._draws = np.empty((observations, tail + 1 + batch))
        self._sums = np.zeros((observations, len(psis.SUMS)))
        self._tail, self._filled = tail, 0

    def add(self, values: np.ndarray) -> None:
        while len(values):
            piece, values = np.split(values, [self._draws.shape[1] - self._filled])
            self._draws[:, self._filled : self._filled + len(piece)] = piece.T
            self._filled += len(piece)
            if self._filled == self._draws.shape[1]:
                self._keep_lowest()

    def _keep_lowest(self) -> None:
        if self._filled > self._tail + 1:
            self._draws[:, : self._filled].partition(self._tail, axis=1)
            psis.absorb(self._draws, self._tail + 1, self._filled, self._sums)
            self._filled = self._tail + 1

    def finish(self) -> np.ndarray:
        """(term, observation) values of `psis.TERMS`."""
        self._keep_lowest()
        self._draws[:, : self._filled].sort(axis=1)
        return psis.finish(self._draws, self._tail, self._sums)


def _person_draws(likelihood: Likelihood, posterior: xr.Dataset, person: int) -> np.ndarray:
    """One person's (draw, coefficient) values, chain after chain."""
    own = posterior.isel(participant=slice(person, person + 1))
    return coefficient_draws(likelihood, own).reshape(-1, likelihood.size)


def _scored(likelihood: Likelihood) -> list[np.ndarray]:
    """Which of each person's trials are scored, counted from their first."""
    trials = likelihood.trials
    return [np.flatnonzero(x) for x in np.split(trials.scored, trials.offsets[1:-1])]


def _log_likelihoods(
    likelihood: Likelihood, draws: np.ndarray, person: int, trials: np.ndarray
) -> Iterator[np.ndarray]:
    """(draw, trial) values for some of a person's trials, a few draws at a time."""
    offsets = likelihood.trials.offsets
    step = max(_FEWEST_DRAWS, CALL_SIZE // (offsets[person + 1] - offsets[person]))
    for start in range(0, len(draws), step):
        some = draws[start : start + step]
        values = likelihood.pointwise(some, np.full(len(some), person)).reshape(len(some), -1)
        yield values if len(trials) == values.shape[1] else values.take(trials, axis=1)


def log_likelihood_array(likelihood: Likelihood, posterior: xr.Dataset) -> np.ndarray:
    """The whole (chain, draw, scored trial) array."""
    shape, scored = tuple(posterior.sizes[dim] for dim in SAMPLE), _scored(likelihood)
    ends = np.cumsum([len(trials) for trials in scored])
    values = np.empty((shape[0] * shape[1], ends[-1]))
    for person, columns in enumerate(np.split(values, ends[:-1], axis=1)):
        draws = _person_draws(likelihood, posterior, person)
        pieces = _log_likelihoods(likelihood, draws, person, scored[person])
        np.concatenate(list(pieces), out=columns)
    return values.reshape(*shape, -1)


def score(
    likelihood: Likelihood, posterior: xr.Dataset, cores: int | None = None
) -> dict[str, xr.Dataset]:
    """Two analyses from one pass over the draws.

    `trial_terms` has each scored trial's elpd_loo, pareto_k, lppd (the log of its mean likelihood)
    and p_waic (the sample variance of its log-likelihood). `draw_terms` has each draw's
    log_likelihood, summed over trials.
    """
    shape, scored = tuple(posterior.sizes[dim] for dim in SAMPLE), _scored(likelihood)
    count, efficiency = shape[0] * shape[1], relative_efficiency(posterior)
    tail = tail_length(count, efficiency)

    def score_person(person: int) -> tuple[np.ndarray, np.ndarray]:
        draws, trials = _person_draws(likelihood, posterior, person), scored[person]
        terms, totals = np.empty((len(psis.TERMS), len(trials))), np.zeros(count)
        # Beyond half a million trials even the tails are too many, so the draws are run again
        # for each window of trials.
        width = max(1, LARGEST_BATCH // (2 * tail + 1))
        for start in range(0, len(trials), width):
            window, sums = trials[start : start + width], []
            batch = min(max(tail, BATCH_SIZE // len(window)), count - tail - 1)
            accumulator = LooAccumulator(len(window), tail, batch)
            for values in _log_likelihoods(likelihood, draws, person, window):
                accumulator.add(values)
                sums.append(values.sum(axis=1))
            terms[:, start : start + width] = accumulator.finish()
            totals += np.concatenate(sums)
            del accumulator  # before the next one is made
        return terms, totals

    parts, log_likelihood = [], np.zeros(count)
    _ = likelihood.program  # compiled once, before the threads need it
    for terms, totals in in_threads(score_person, range(len(scored)), cores):
        parts.append(terms)
        log_likelihood += totals
    return {
        "trial_terms": xr.Dataset(
            {name: ("trial", x) for name, x in zip(psis.TERMS, np.hstack(parts), strict=True)},
            {"trial": np.flatnonzero(likelihood.trials.scored)},
            {"relative_efficiency": efficiency},
        ),
        "draw_terms": xr.Dataset({"log_likelihood": (SAMPLE, log_likelihood.reshape(shape))}),
    }
