"""Refuse, before anything is compiled, trials from which a model cannot be estimated."""

import numpy as np
import pandas as pd

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.errors import InputError
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.status import FAST, SCORED

_MOST_TIED, _FEWEST_TIMES = 0.75, 10  # a share of someone's times, and how many show it


def check_fittable(likelihood: Likelihood) -> None:
    model, trials = likelihood.model, likelihood.trials
    if not likelihood.size:
        raise InputError(f"Every parameter of {model.name} is fixed: use log_likelihood instead.")
    if not trials.scored.any():
        raise InputError(f"{trials.source} has no responses to fit.")
    needs = set(model.learner.needs)
    if needs & {"outcome", "reward"}:
        _check_feedback(model.name, trials)
        # A user's own learner, or one of features, may carry what it learns to new cues.
        if model.learner.is_built_in and "features" not in needs:
            _check_repeats(model.name, trials)
    _check_tied_times(trials)
    _check_fixed_time(model.fixed, trials)


def _check_feedback(model: str, trials: CodedTrials) -> None:
    role, feedback = "outcome", trials.correct[trials.correct >= 0]
    if trials.scale:
        feedback = trials.outcome
    if trials.from_rewards:
        role, feedback = "reward", trials.payoffs
    feedback = feedback[~np.isnan(feedback)]
    if feedback.size > 1 and np.ptp(feedback) == 0:
        raise InputError(
            f"{trials.source}: the {role} is the same on every trial, so {model} cannot tell "
            f"learning from a preference. Check that column {trials.roles[role][0]!r} holds the "
            f"feedback, or name the right one with --column {role}=HEADER."
        )


def _check_repeats(model: str, trials: CodedTrials) -> None:
    taught = ~np.isnan(trials.outcome) | ~np.isnan(trials.payoffs).all(axis=1)
    # What is learned about: each cue, or the lack of one, with each option on offer.
    cues = trials.cues
    options = trials.offered if trials.labels else np.zeros((len(trials), 1), int)
    shown = (cues >= 0) | (np.arange(cues.shape[1]) == 0)
    trial, slot, place = np.nonzero(shown[:, :, None] & (options >= 0)[:, None])
    unit = combined(trials.run[trial], cues[trial, slot], options[trial, place])
    lessons = pd.Series(taught[trial]).groupby(unit).cumsum()
    if not (trials.scored[trial] & (lessons > taught[trial])).any():
        raise InputError(
            f"{trials.source}: no cue or option comes again within a run after its feedback, so "
            f"{model} has nothing to learn. Name the column that says which kind of stimulus was "
            "shown with --column cue=HEADER, and check that runs are longer than one showing of "
            "each."
        )


def _check_tied_times(trials: CodedTrials) -> None:
    """A density can grow without limit on a time that recurs exactly."""
    timed = (trials.status == SCORED) & ~np.isnan(trials.time)
    if timed.sum() < 2:
        return
    person, time = trials.person[timed], trials.time[timed]
    ties = combined(person, pd.factorize(time)[0])
    first, counts = first_rows(ties), np.bincount(ties)
    totals = np.bincount(person)[person[first]]
    heaped = (counts > _MOST_TIED * totals) & ((totals >= _FEWEST_TIMES) | (np.ptp(time) == 0))
    if heaped.any():
        i = heaped.argmax()
        raise InputError(
            f"{trials.source}: {counts[i]:,} of the {totals[i]:,} response times of participant "
            f"{trials.participants[person[first[i]]]!r} are the same, {time[first[i]]:g} s, so "
            "they cannot be measured times. Name the right column with --column rt=HEADER, leave "
            "that person out, or fit a model of choices alone."
        )


def _check_fixed_time(fixed: dict[str, float], trials: CodedTrials) -> None:
    if fixed.get("lapse") == 0 and "non_decision" in fixed:
        earliest = fixed["non_decision"] - fixed.get("non_decision_range", np.inf) / 2
        impossible = np.flatnonzero(
            np.isin(trials.status, (SCORED, FAST)) & (trials.time <= earliest)
        )
        if impossible.size:
            raise InputError(
                f"{trials.source}, {trials.place(impossible[0])}: {impossible.size} responses come "
                f"before the fixed non-decision time, and lapse is fixed at 0. Free one of the two."
            )
