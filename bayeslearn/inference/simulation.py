"""Simulated experiments."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.catalogue.configure import as_model
from bayeslearn.catalogue.model import Model
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.derived import to_frame, with_responses
from bayeslearn.data.designs import DESIGNS, schedule
from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.engine.interface import Sequence
from bayeslearn.errors import InputError, unknown
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.settings import chosen_seed
from bayeslearn.inference.values import per_trial, trial_values

_START_RANGE = 0.001  # of the random starting weights in Chow et al.'s code


def simulate(
    model: str | Model,
    design: Any,
    parameters: Mapping[str, Any] | None = None,
    *,
    spreads: Mapping[str, float] | None = None,
    seed: int | None = None,
    participants: int | None = None,
    trials: int | None = None,
    random_start: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """Simulated trials that `read_trials` accepts. `attrs["parameters"]` has each person's values.

    Args:
        design: a design's name, or trials whose schedule of cues and outcomes is used.
        parameters: values, in any form that `log_likelihood` takes. Parameters left out vary
            between people around typical values.
        spreads: SDs between people, on the link scale, around the values given or typical.
        participants, trials: the size of a named design; `trials` is per person.
        random_start: start a distributed learner's weights uniform in ±0.001, not at 0.
        reading: options of `read_trials`, such as `deadline` and `scale`.
    """
    model, rng = as_model(model), np.random.default_rng(chosen_seed(seed))
    likelihood = Likelihood(
        model, coded_schedule(model, design, rng, participants, trials, reading)
    )
    values = varied_values(likelihood, parameters or {}, spreads or {}, rng)
    simulated = simulate_trials(likelihood, values, rng, random_start)
    frame = to_frame(simulated)
    means = np.add.reduceat(values, simulated.offsets[:-1], axis=1) / np.diff(simulated.offsets)
    frame.attrs["parameters"] = {
        name: dict(zip(simulated.participants, row.tolist(), strict=True))
        for name, row in zip(likelihood.kernel_parameters, means, strict=True)
        if name in likelihood.parameters
    }
    return frame


def coded_schedule(
    model: Model,
    design: Any,
    rng: np.random.Generator,
    participants: int | None = None,
    trials: int | None = None,
    reading: Mapping[str, Any] | None = None,
) -> CodedTrials:
    """A fresh schedule of a named design, or the schedule of a user's trials."""
    named = isinstance(design, str) and design in DESIGNS
    if named:
        if (DESIGNS[design].kind == "rating") != (model.kind == "rating"):
            raise InputError(f"{model.name} does not explain the responses of the design {design}.")
        source = schedule(design, int(rng.integers(2**31)), participants, trials)
    elif (
        isinstance(design, str) and design.replace("-", "").isalnum() and not Path(design).exists()
    ):
        raise unknown("design", design, DESIGNS)
    elif participants or trials:
        raise InputError("participants and trials set the size of a named design only.")
    else:
        source = design
    coded = as_coded(read_trials(source, **reading) if reading else source, model.kind, False)
    if np.isnan(coded.outcome).all() and not np.isnan(coded.probability).all():
        outcome = np.where(rng.random(len(coded)) < coded.probability, 1.0, -1.0)
        outcome[np.isnan(coded.probability)] = np.nan
        coded = with_responses(coded, np.ones(len(coded)), np.ones(len(coded)), outcome=outcome)
    if np.isnan(coded.reward).all():  # payoffs follow the choices, which are still to be drawn
        coded = replace(coded, reward=0 * coded.outcome)
    return replace(coded, source=f"design {design}") if named else coded


def varied_values(
    likelihood: Likelihood,
    given: Mapping[str, Any],
    spreads: Mapping[str, float],
    rng: np.random.Generator,
) -> np.ndarray:
    """(kernel parameter, trial) values that vary between people around given or typical ones."""
    trials, values = likelihood.trials, dict(given)
    for name, spread in spreads.items():
        if name not in likelihood.parameters:
            raise unknown("estimated parameter", name, likelihood.parameters)
        if not isinstance(spread, int | float) or not spread >= 0:
            raise InputError(f"The spread of {name} must be a number of at least 0.")
    for name, parameter in likelihood.parameters.items():
        median, spread = (given[name], 0.0) if name in given else parameter.typical
        spread = spreads.get(name, 0.0 if name in likelihood.model.shared else spread)
        values[name] = parameter.check(per_trial(name, median, trials))
        if spread:
            offsets = rng.normal(0, spread, len(trials.participants))[trials.person]
            values[name] = parameter.from_link(parameter.to_link(values[name]) + offsets)
    name = "non_decision_range"
    if name in likelihood.parameters and (name not in given or spreads.get(name)):
        mean = per_trial("non_decision", likelihood.model.fixed.get("non_decision", 0), trials)
        smallest = np.minimum.reduceat(values.get("non_decision", mean), trials.offsets[:-1])
        values[name] = np.minimum(values[name], 2 * smallest[trials.person])
    others = {name: x for name, x in given.items() if name not in likelihood.parameters}
    by_row = trials.aligned({name: values[name] for name in likelihood.parameters})
    return trial_values(likelihood, dict(by_row.items()) | others)


def simulate_trials(
    likelihood: Likelihood, values: np.ndarray, rng: np.random.Generator, random_start: bool = False
) -> CodedTrials:
    """The same schedule with new responses, for (kernel parameter, trial) values."""
    trials = likelihood.trials
    if likelihood.model.learner.depends_on_choices:
        return with_responses(trials, *_draw_in_turn(likelihood, values, rng))
    drawn = draw_responses(likelihood, lambda _, rows: values[:, rows], rng, random_start)
    return with_responses(trials, *drawn)


def draw_responses(
    likelihood: Likelihood,
    values_of: Callable[[np.ndarray, slice], np.ndarray],
    rng: np.random.Generator,
    random_start: bool = False,
) -> tuple[np.ndarray, np.ndarray | None]:
    """A response and RT for every trial, before censoring, given the feedback in the trials.

    `values_of(people, their trials)` is asked a stretch at a time, which keeps its arrays small.
    For a learner that depends on choices, these are predictions one step ahead.
    """
    trials, draw = likelihood.trials, likelihood.model.response.draw()
    response, rt = np.empty(len(trials)), np.empty(len(trials))
    shape = (len(trials.cue_labels) + 1, len(likelihood.rounding))
    for people, rows in likelihood.chunks(1 if random_start else 200_000):
        initial = rng.uniform(-_START_RANGE, _START_RANGE, shape) if random_start else None
        sequence = likelihood.sequence(rows, initial)
        last = likelihood.run(sequence, values_of(people, rows))[-1]
        _check_signal(likelihood.model, last.source)
        response[rows], rt[rows] = draw(rng, sequence, last.source, last.parameters)
    if trials.scale:
        response = trials.scale.values[response.astype(int)]
    return response, rt if trials.kind == "timed-choice" else None


def _check_signal(model: Model, signal: np.ndarray) -> None:
    if not np.isfinite(signal).all():
        raise InputError(f"The learner of {model.name} predicts NaN or infinity on some trials.")


def _draw_in_turn(
    likelihood: Likelihood, values: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Responses, RTs and payoffs, for a learner that must see each before the next trial."""
    trials, draw = likelihood.trials, likelihood.model.response.draw()
    # Each trial's category says which option pays, if it is shown or there are no probabilities.
    shown = "outcome" in likelihood.model.learner.needs
    by_category = shown | np.isnan(trials.probability)
    chance = np.where(by_category, (trials.outcome + 1) / 2, trials.probability)
    # A missed response leaves a payoff unknown. Any other trial with no outcome gave no feedback.
    chance[np.isnan(trials.outcome) & ~(trials.from_rewards & np.isnan(trials.response))] = np.nan
    response, rt, reward = np.full((3, len(trials)), np.nan)
    sequence: Sequence = likelihood.sequence()._replace(response=response, reward=reward)
    for position in range(1, trials.position.max() + 1):
        now = np.flatnonzero(trials.position == position)
        last = likelihood.run(sequence, values)[-1]
        _check_signal(likelihood.model, last.source[now])
        chosen, rt[now] = draw(rng, sequence, last.source[now], last.parameters[:, now])
        response[now] = np.where(rt[now] > (trials.deadline or np.inf), np.nan, chosen)
        pays = 0.5 + response[now] * (chance[now] - 0.5)
        reward[now] = np.where(np.isnan(pays), np.nan, rng.random(now.size) < pays)
    if trials.scale:
        response = trials.scale.values[response.astype(int)]
    return response, rt if trials.kind == "timed-choice" else None, None if shown else reward
