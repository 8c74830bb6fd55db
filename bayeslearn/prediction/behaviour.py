"""Observed and simulated responses, passed through one filter so that they can be compared."""

from typing import NamedTuple

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.simulation import draw_responses, simulate_trials
from bayeslearn.status import SCORED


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


class Simulator:
    """Runs the experiment again. A simulated trial counts only if the real one is in the
    likelihood, and if its RT is within the deadline, the window and the observed range."""

    def __init__(self, likelihood: Likelihood, rng: np.random.Generator) -> None:
        self.likelihood, self.rng = likelihood, rng
        self.limits = rt_range(likelihood.trials)
        learner = likelihood.model.learner
        self.in_turn = learner.depends_on_choices and not is_one_step_ahead(likelihood)

    def __call__(self, values: np.ndarray) -> Behaviour:
        trials = self.likelihood.trials
        if self.in_turn:
            again = simulate_trials(self.likelihood, values, self.rng)
            response, rt = observed(again)
        else:
            response, times = draw_responses(self.likelihood, values, self.rng)
            rt = trials.time if times is None else times
        used = trials.scored
        if trials.kind == "timed-choice":
            # The observed RTs lie within the deadline and the window, so their range does too.
            used &= (rt >= self.limits[0]) & (rt <= self.limits[1])
        return Behaviour(np.where(used, response, np.nan), np.where(used, rt, np.nan))
