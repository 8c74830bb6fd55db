"""User-written learners that several tests share, so that each is compiled once."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytensor.tensor as pt

import bayeslearn as bl
from tests.reference.equations import shown


def _attentive(state, trial, p):
    """Uses all that a step can: totals, both kinds of state, the response and the position."""
    expected = trial.total(state.value) + state.context
    error = trial.outcome - expected
    share = state.attention / trial.total(state.attention)  # a division by 0 with no cue
    surprise = trial.total((trial.outcome - state.value) ** 2)  # NaN with no outcome
    rate = pt.switch(trial.outcome == trial.response, p.learning_rate, p.learning_rate / 2)
    new = {
        "value": state.value + rate * share * error,
        "attention": p.memory * state.attention + (1 - p.memory) * pt.sqrt(1 + surprise),
        "context": state.context + p.pull * error / (1 + trial.position),
        "habit": pt.switch(trial.responded, trial.response, state.habit),
    }
    return expected + p.bias * state.habit, error, new


ATTENTIVE = bl.learner(
    "attentive",
    parameters=[
        "learning_rate",
        bl.parameter("memory", prior=0.6),
        bl.parameter("pull", (0, np.inf), 0.4),
        bl.parameter("bias", (-np.inf, np.inf), bl.Prior(0.1, 0.3, 0.1)),
    ],
    state={"value": lambda p: p.bias / 2, "attention": 1},
    run_state={"context": lambda p: -p.bias * p.pull, "habit": 0},
    step=_attentive,
)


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


def _humble(state, trial, p):
    activation = trial.total(state.weight)
    error = pt.switch(trial.outcome * activation < 1, trial.outcome - activation, 0)
    return activation, error, {"weight": state.weight + p.learning_rate * error}


DELTA = bl.learner("delta", parameters=["learning_rate"], state={"weight": 0}, step=_humble)
