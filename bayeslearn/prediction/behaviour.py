"""Observed and simulated responses, passed through one filter so that they can be compared."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.derived import select
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.simulation import draw_responses, simulate_trials
from bayeslearn.status import SCORED

_SIDE_BY_SIDE = 60_000  # trials


class Behaviour(NamedTuple):
    """Each trial's response and RT in seconds; NaN where it does not count."""

    response: np.ndarray
    rt: np.ndarray


def observed(trials: CodedTrials) -> Behaviour:
    used = trials.status == SCORED
    return Behaviour(np.where(used, trials.response, np.nan), np.where(used, trials.time, np.nan))


def rt_range(trials: CodedTrials) -> tuple[float, float]:
    """The fastest and slowest observed RTs. Lapses have no mean RT unless they are cut off."""
    rt = observed(trials).rt
    return float(np.fmin.reduce(rt)), float(np.fmax.reduce(rt))


def is_one_step_ahead(likelihood: Likelihood) -> bool:
    """Whether learning follows choices, and it is unknown what other choices would have paid."""
    trials = likelihood.trials
    all_or_none = np.isin(np.nan_to_num(trials.reward), (0, 1)).all()
    known = not trials.from_rewards or (all_or_none and not np.isnan(trials.probability).any())
    return likelihood.model.learner.depends_on_choices and not known


def is_drawn_in_turn(likelihood: Likelihood) -> bool:
    """Whether each simulated trial must wait for the one before, which is slow."""
    return likelihood.model.learner.depends_on_choices and not is_one_step_ahead(likelihood)


def simulations(
    likelihood: Likelihood, draws: Sequence[np.ndarray], rng: np.random.Generator
) -> Iterator[Behaviour]:
    """The experiment run again with each set of (person, coefficient) values.

    A simulated trial counts only if the real one is in the likelihood, and if its RT is within
    the observed range. That range lies within the deadline and the window, so they apply too.
    """
    trials, (fastest, slowest) = likelihood.trials, rt_range(likelihood.trials)
    simulate = _in_turn if is_drawn_in_turn(likelihood) else _at_once
    for response, rt in simulate(likelihood, draws, rng):
        used = trials.scored
        if trials.kind == "timed-choice":
            used = used & (rt >= fastest) & (rt <= slowest)
        yield Behaviour(np.where(used, response, np.nan), np.where(used, rt, np.nan))


def _at_once(
    likelihood: Likelihood, draws: Sequence[np.ndarray], rng: np.random.Generator
) -> Iterator[Behaviour]:
    def values_of(draw: np.ndarray, people: np.ndarray, _: slice) -> np.ndarray:
        return likelihood.values(draw[people], people)

    for draw in draws:
        response, rt = draw_responses(likelihood, partial(values_of, draw), rng)
        yield Behaviour(response, likelihood.trials.time if rt is None else rt)


def _in_turn(
    likelihood: Likelihood, draws: Sequence[np.ndarray], rng: np.random.Generator
) -> Iterator[Behaviour]:
    """Copies of a small experiment run side by side, and share the overhead of each step."""
    size = max(1, _SIDE_BY_SIDE // len(likelihood.trials))
    for batch in itertools.batched(draws, size, strict=False):
        copies = select(likelihood.trials, np.tile(likelihood.people, len(batch)))
        values = np.hstack([likelihood.values(draw) for draw in batch])
        together = observed(simulate_trials(Likelihood(likelihood.model, copies), values, rng))
        yield from map(Behaviour, *(x.reshape(len(batch), -1) for x in together), strict=True)
