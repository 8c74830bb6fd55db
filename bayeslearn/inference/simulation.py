"""Simulated experiments."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.data.coded import CodedTrials, in_slot
from bayeslearn.data.derived import to_frame
from bayeslearn.data.designs import DESIGNS, schedule
from bayeslearn.data.tasks.options import two_payoffs
from bayeslearn.data.tasks.simulated import Schedule, draw_schedule, with_choices, with_responses
from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.engine import interface as at
from bayeslearn.errors import InputError, unknown
from bayeslearn.inference import packing
from bayeslearn.inference.correlations import correlation_matrix, true_correlations
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.values import per_trial, trial_values

_START_RANGE = 0.001  # of the random starting weights in Chow et al.'s code


def with_truth(likelihood: Likelihood, simulated: CodedTrials, values: np.ndarray) -> pd.DataFrame:
    """As a table, with each person's mean of the (kernel parameter, trial) values: over all their
    trials and, in a retest, in each session."""
    frame, model = to_frame(simulated), likelihood.model
    table = pd.DataFrame(values.T, columns=list(likelihood.kernel_parameters))
    person = np.array(simulated.participants, object)[simulated.person]
    means = table[list(likelihood.parameters)].groupby(person, sort=False).mean()
    for session, own in table.groupby(simulated.table[model.retest]) if model.retest else ():
        labelled = own[model.retested].add_suffix(f"[{model.retest}={session}]")
        means = means.join(labelled.groupby(person[own.index]).mean())
    frame.attrs["parameters"] = means.to_dict()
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
        source = schedule(design, int(rng.integers(2**31)), participants, trials, model.retest)
    elif is_unknown_design(design):
        raise unknown("design", design, DESIGNS)
    elif participants or trials:
        raise InputError("participants and trials set the size of a named design only.")
    else:
        source = design
    coded = as_coded(read_trials(source, **reading) if reading else source, model.kind, False)
    is_undrawn = (coded.correct < 0).all() and (coded.chances.size or coded.scheduled.size)
    if is_undrawn and model.learner.task == "categories":  # any choices will settle the outcomes
        first, times = coded.offered[:, 0], np.zeros(len(coded)) + (coded.deadline or 2.0) / 2
        coded = with_choices(coded, draw_schedule(coded, rng), first, times, 0 * first)
    elif coded.task == "categories" and model.learner.task == "options":
        coded = _as_bandit(coded)
    return replace(coded, source=f"design {design}") if named else coded


def is_unknown_design(design: Any) -> bool:
    """Whether something that is not a design's name looks like one."""
    is_word = isinstance(design, str) and design.replace("-", "").isalnum()
    return is_word and not Path(design).exists()


def _as_bandit(trials: CodedTrials) -> CodedTrials:
    """Each category pays with its probability if that is known, and otherwise when correct."""
    has_feedback = ((trials.correct >= 0) | (trials.correct < 0).all())[:, None]
    unknown, paid = np.full(trials.offered.shape, np.nan), trials.offered == trials.correct[:, None]
    none = np.full(len(trials), -1)
    unanswered: dict[str, Any] = {
        "choice": none,
        "correct": none,
        "response": unknown[:, 0],
        "payoffs": unknown,
    }
    trials = replace(trials, task="options", **unanswered)
    if trials.chances.size:
        return replace(trials, chances=np.where(has_feedback, trials.chances, np.nan))
    return replace(trials, scheduled=np.where(has_feedback, paid, np.nan))


def varied_values(
    likelihood: Likelihood,
    given: Mapping[str, Any],
    spreads: Mapping[str, float],
    rng: np.random.Generator,
) -> np.ndarray:
    """(kernel parameter, trial) values that vary between people around given or typical ones."""
    trials, population = likelihood.trials, Population(likelihood)
    correlations, values, sds = true_correlations(population, given), {}, {}
    for name, spread in spreads.items():
        if name not in likelihood.parameters:
            raise unknown("estimated parameter", name, likelihood.parameters)
        if not isinstance(spread, int | float) or not spread >= 0:
            raise InputError(f"The spread of {name} must be a number of at least 0.")
    for name, parameter in likelihood.parameters.items():
        median, spread = (given[name], 0.0) if name in given else parameter.typical
        sds[name] = spreads.get(name, 0.0 if name in likelihood.model.shared else spread)
        values[name] = parameter.check(per_trial(name, median, trials))
        is_correlated = "correlation" in given and name in likelihood.model.correlated
        if not sds[name] and (is_correlated or f"{name}_reliability" in given):
            raise InputError(f"{name} needs a spread, or it cannot correlate with anything.")
    varying = [name for name in sds if sds[name]]
    for name, scores in _standard_scores(population, varying, correlations, rng).items():
        parameter = likelihood.parameters[name]
        values[name] = parameter.from_link(parameter.linked(values[name]) + sds[name] * scores)
    name = "non_decision_range"
    if name in likelihood.parameters and (name not in given or spreads.get(name)):
        mean = per_trial("non_decision", likelihood.model.fixed.get("non_decision", 0), trials)
        smallest = np.minimum.reduceat(values.get("non_decision", mean), trials.offsets[:-1])
        values[name] = np.minimum(values[name], 2 * smallest[trials.person])
    others = {name: given[name] for name in given if name not in values | correlations}
    return trial_values(likelihood, dict(trials.aligned(values).items()) | others)


def _standard_scores(
    population: Population, names: list[str], correlations: Mapping, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """For each parameter, on each trial: that of the person or, in a retest, of their session."""
    likelihood = population.likelihood
    places = {x: population.sessions.get(x, [likelihood.columns[x].start]) for x in names}
    rows = [place for own in places.values() for place in own]
    root = np.linalg.cholesky(correlation_matrix(population, correlations)[np.ix_(rows, rows)])
    scores, found = np.zeros((population.size, population.people)), {}
    scores[rows] = root @ rng.standard_normal((len(rows), population.people))
    for name, own in places.items():
        session = likelihood.effects[name].variables[0].values.astype(int) if len(own) > 1 else 0
        found[name] = scores[own[0] + session, likelihood.trials.person]
    return found


class Responses(NamedTuple):
    response: np.ndarray  # an index into the trials' labels, with -1 for none, or a rating
    rt: np.ndarray  # before censoring; NaN if the model has no times
    response_2: np.ndarray
    state: np.ndarray


def simulate_trials(
    likelihood: Likelihood, values: np.ndarray, rng: np.random.Generator, random_start: bool = False
) -> CodedTrials:
    """The same schedule with new responses, for (kernel parameter, trial) values."""
    trials = likelihood.trials
    schedule = draw_schedule(trials, rng)
    if trials.task == "options" and "outcome" in likelihood.model.learner.needs:
        # The categories that the payoffs implied are the ones that the learner is taught.
        low, high = (level[:, None] for level in two_payoffs(trials))
        payoffs = np.where(trials.offered == trials.correct[:, None], high, low)
        schedule = schedule._replace(payoffs=payoffs, shown=schedule.shown * (trials.correct >= 0))
    drawn = draw_responses(likelihood, values, rng, schedule, random_start)
    if trials.scale:
        return with_responses(trials, drawn.response)
    return with_choices(trials, schedule, drawn.response, drawn.rt, drawn.response_2)


def draw_responses(
    likelihood: Likelihood,
    values: np.ndarray,
    rng: np.random.Generator,
    schedule: Schedule | None = None,
    random_start: bool = False,
) -> Responses:
    """A response on every trial, for (kernel parameter, trial) values.

    With a schedule, the learner sees what its own responses bring. Without, each is one step ahead
    of the real history, which is the same for a model that does not depend on choices.
    """
    trials, chain, state = likelihood.trials, likelihood.chain, likelihood.trials.state
    drawn = chain.trials._replace(columns=chain.trials.columns.copy())
    drawn.columns[at.TIME] = np.nan
    deadline, no_go = trials.deadline or np.inf, packing.no_go_slot(trials)
    chain.seed(rng)
    if schedule is not None and likelihood.model.depends_on_choices:
        drawn.columns[at.RESPONSE_2] = at.NONE
        drawn = packing.with_schedule(drawn, schedule)
        chain.draw_in_turn(drawn, trials.offsets, values, deadline, no_go)
        state = in_slot(drawn.leads_to, drawn.columns[at.RESPONSE].astype(np.int64), at.NONE)
    else:
        shape = (int(drawn.sizes[at.N_CUES]) + 1, len(likelihood.rounding))
        for _, rows in likelihood.chunks(1 if random_start else 200_000):
            history = likelihood.sequence(rows)
            if random_start:
                history = history._replace(initial=rng.uniform(-_START_RANGE, _START_RANGE, shape))
            chain.draw(history, values[:, rows], chain.sequence(rows, drawn))
    if no_go != at.NONE:
        withheld = (drawn.columns[at.RESPONSE] == no_go) | (drawn.columns[at.TIME] > deadline)
        drawn.columns[at.RESPONSE, withheld], drawn.columns[at.TIME, withheld] = no_go, np.nan
    slot, second = drawn.columns[[at.RESPONSE, at.RESPONSE_2]].astype(np.int64)
    response = trials.scale.values[slot] if trials.scale else in_slot(trials.offered, slot, at.NONE)
    return Responses(response, drawn.columns[at.TIME], np.where(state < 0, at.NONE, second), state)
