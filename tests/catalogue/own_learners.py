"""User-written learners that several tests share, so that each is compiled once."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

import bayeslearn as bl
from tests.reference.equations import shown

_PARAMETERS = [
    "learning_rate",
    bl.parameter("memory", prior=0.6),
    bl.parameter("pull", (0, np.inf), 0.4),
    bl.parameter("bias", (-np.inf, np.inf), bl.Prior(0.1, 0.3, 0.1)),
]


def _expected(trial, value, context):
    for cue in trial.cues:
        context += value[cue]
    return context


def _learn(trial, p, value, attention, outcome, response, error):
    rate = p.learning_rate if outcome == response else p.learning_rate / 2
    attended = surprise = 0
    for cue in trial.cues:
        attended += attention[cue]
        surprise += (outcome - value[cue]) ** 2
    for cue in trial.cues:
        value[cue] += rate * attention[cue] / attended * error
        attention[cue] = p.memory * attention[cue] + (1 - p.memory) * math.sqrt(1 + surprise)
    return p.pull * error / (1 + trial.position)


@bl.learner("attentive", parameters=_PARAMETERS)
def ATTENTIVE(run):
    """Uses helpers, tables, local state, its own choices and the position."""
    first = run.parameters
    value, attention, activation = run.per_cue(first.bias / 2), run.per_cue(1), run.table(2)
    context, habit = -first.bias * first.pull, 0
    for trial, p in run:
        expected = _expected(trial, value, context)
        activation[0] = expected + p.bias * habit
        activation[1] = -activation[0]
        trial.record(certainty=expected**2)
        choice = trial.choose(activation)
        outcome, response = 1 - 2 * trial.correct, 0 if choice < 0 else 1 - 2 * choice
        habit = response or habit
        context += _learn(trial, p, value, attention, outcome, response, outcome - expected)


@bl.learner("attentive", parameters=_PARAMETERS)
def ATTENTIVE_RATER(run):
    first, half = run.parameters, (run.scale[-1] - run.scale[0]) / 2
    value, attention = run.per_cue(first.bias / 2), run.per_cue(1)
    context, habit, middle = -first.bias * first.pull, 0.0, run.scale[0] + half
    for trial, p in run:
        expected = _expected(trial, value, context)
        trial.record(certainty=expected**2)
        trial.predict(middle + half * (expected + p.bias * habit))
        outcome, response = (trial.outcome - middle) / half, 0.0
        if not math.isnan(trial.response):
            habit = response = (trial.response - middle) / half
        context += _learn(trial, p, value, attention, outcome, response, outcome - expected)


def attentive_in_numpy(run, nodes):
    first, is_rating = (
        run[0][1],
        any(isinstance(x.response, float) and x.response >= 0 for x, _ in run),
    )
    middle, half = nodes.mean(), np.ptp(nodes) / 2

    def coded(x):
        return (x - middle) / half if is_rating else {"A": 1, "B": -1}[x]

    value, attention = defaultdict(lambda: first.bias / 2), defaultdict(lambda: 1.0)
    context, habit = -first.bias * first.pull, 0.0
    for position, (trial, p) in enumerate(run, 1):
        cues = shown(trial)
        expected = sum(value[cue] for cue in cues) + context
        prediction = expected + p.bias * habit
        yield middle + half * prediction if is_rating else np.array([prediction, -prediction])
        if pd.isna(trial.outcome):
            continue
        outcome, response = coded(trial.outcome), 0
        if pd.notna(trial.response):
            habit = response = coded(trial.response)
        error, rate = outcome - expected, p.learning_rate / (1 if outcome == response else 2)
        attended = sum(attention[cue] for cue in cues)
        surprise = sum((outcome - value[cue]) ** 2 for cue in cues)
        for cue in cues:
            value[cue] += rate * attention[cue] / attended * error
            attention[cue] = p.memory * attention[cue] + (1 - p.memory) * np.sqrt(1 + surprise)
        context += p.pull * error / (1 + position)


@bl.learner(parameters=["learning_rate", bl.parameter("decay", range=(0, 1), prior=0.1)])
def forgetful(run):
    value = run.per_option(0.5)
    for trial, p in run:
        choice = trial.choose(value)
        error = trial.reward - value[choice]
        trial.record(error=error)
        for option in trial.options:
            if option == choice:
                value[option] += p.learning_rate * error
            else:
                value[option] += p.decay * (0.5 - value[option])
