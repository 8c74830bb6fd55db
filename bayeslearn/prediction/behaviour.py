"""Observed and simulated responses, passed through one filter so that they can be compared."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.tasks.simulated import Schedule, draw_schedule, has_schedule
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.simulation import Responses, draw_responses
from bayeslearn.status import SCORED


class Behaviour(NamedTuple):
    """Each trial's response and RT in seconds; NaN where it does not count."""

    response: np.ndarray  # an index into the trials' `labels`, or a rating
    rt: np.ndarray
    history: CodedTrials  # the choices and payoffs that each response followed


def observed(trials: CodedTrials) -> Behaviour:
    response = trials.response if trials.scale else trials.choice
    response, rt = np.where(trials.status == SCORED, [response, trials.time], np.nan)
    return Behaviour(response, rt, trials)


def rt_range(trials: CodedTrials) -> tuple[float, float]:
    """The fastest and slowest observed RTs. Lapses have no mean RT unless they are cut off."""
    rt = observed(trials).rt
    return float(np.fmin.reduce(rt)), float(np.fmax.reduce(rt))


def is_one_step_ahead(likelihood: Likelihood) -> bool:
    """Whether learning follows choices, and it is unknown what other choices would have paid."""
    trials = likelihood.trials
    return likelihood.model.depends_on_choices and not (trials.scale or has_schedule(trials))


def _history(trials: CodedTrials, schedule: Schedule, drawn: Responses) -> CodedTrials:
    """Only the arrays behind `payoff`: a whole table would cost ten times the simulation."""
    choice = np.where(drawn.rt > (trials.deadline or np.inf), trials.no_go, drawn.response)
    payoffs = np.where(schedule.shown[:, None], schedule.payoffs, np.nan)
    second = np.where(choice < 0, -1, drawn.response_2)
    return replace(trials, choice=choice, payoffs=payoffs, state=drawn.state, choice_2=second)


def simulations(
    likelihood: Likelihood, draws: Iterable[np.ndarray], rng: np.random.Generator
) -> Iterator[Behaviour]:
    """The experiment run again with each set of (person, coefficient) values.

    A simulated trial counts only if the real one is in the likelihood, and if its RT is within
    the observed range. That range lies within the deadline and the window, so they apply too.
    """
    trials, (fastest, slowest) = likelihood.trials, rt_range(likelihood.trials)
    has_own_history = likelihood.model.depends_on_choices and not is_one_step_ahead(likelihood)
    for draw in draws:
        schedule = draw_schedule(trials, rng) if has_own_history else None
        drawn = draw_responses(likelihood, likelihood.values(draw), rng, schedule)
        history, used = trials, trials.scored
        if schedule is not None and trials.task == "options":
            history = _history(trials, schedule, drawn)
        if trials.kind == "timed-choice":
            used = used & (drawn.response >= 0) & ~((drawn.rt < fastest) | (drawn.rt > slowest))
        response, rt = np.where(used, [drawn.response, drawn.rt], np.nan)
        yield Behaviour(response, rt, history)
