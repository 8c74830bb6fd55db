"""What every learner and response kernel is given, and how the engine calls one.

A model is a chain of stages. Each has a forward pass, which turns an earlier stage's result into
its own, and a pullback, which carries derivatives the other way. A stage that scores returns log
probabilities and their derivatives in one pass. All share the signature `(Sequence, Buffers)`, so
the engine calls them by address: it is compiled once, and so is each stage.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from bayeslearn.engine.jit import view
from bayeslearn.engine.pointers import caller

POSITION, OUTCOME, RESPONSE, RESPONSE_2, TIME, STATUS, N_OFFERED, PREVIOUS = range(8)
# A run numbers its own cues. Numbers for its compounds of cues follow, and all are its patterns.
PATTERN, N_SHOWN, PAYOFFS_SHOWN, RUN_CUES, RUN_PATTERNS = range(5)
NO_PAYOFF, CHOSEN_PAYOFF, ALL_PAYOFFS = range(3)
N_CUES, N_LABELS, N_STATES, N_SECOND, N_FEATURES, REWARD_UNIT = range(6)
NONE = -1  # a response that was not made, or a slot that is empty


class Sequence(NamedTuple):
    """Consecutive trials, starting at the beginning of a run.

    A slot is a place among a trial's options. Arrays by slot say what would follow each choice.
    """

    position: np.ndarray  # counts a run's trials from 1
    outcome: np.ndarray  # the correct category or a value on the scale; NaN for none
    response: np.ndarray  # a slot, or a node of the scale
    response_2: np.ndarray  # an option of the second stage
    time: np.ndarray
    status: np.ndarray
    n_offered: np.ndarray
    previous: np.ndarray  # the slot of the option that was last chosen for this cue
    cues: np.ndarray  # (trial, cue shown)
    codes: np.ndarray  # (trial, PATTERN to RUN_PATTERNS)
    offered: np.ndarray  # (trial, slot): labels
    leads_to: np.ndarray  # (trial, slot): second-stage states
    payoffs: np.ndarray  # (trial, slot), in reward units. With two stages: state and option
    losses: np.ndarray
    extra: np.ndarray  # (trial, features and then the columns that the learner reads)
    sizes: np.ndarray  # N_CUES to REWARD_UNIT
    scale: np.ndarray  # each node's value
    rounding: np.ndarray  # [r, j]: the share of node j that is reported as r by one who rounds
    initial: np.ndarray  # (cue and context, node) starting weights; empty for zeros


class Buffers(NamedTuple):
    """One stage's inputs and outputs. `d_x` is the derivative of the log-likelihood by x.

    A source or result is (trial, 1) or (trial, node), or else has a row for each slot's value,
    then for each slot's bias if there are biases, and a column for each trial.
    """

    parameters: np.ndarray  # (parameter, trial), on the natural scale
    source: np.ndarray
    result: np.ndarray
    memory: np.ndarray  # kept between the forward pass and the pullback
    d_parameters: np.ndarray
    d_source: np.ndarray
    d_result: np.ndarray
    links: np.ndarray  # each parameter's row of `Program.links`
    function: int  # the address of the compiled Python function that the stage runs, if any


VECTOR, MATRIX = types.float64[::1], types.float64[:, ::1]
CODES = types.int32[:, ::1]
SEQUENCE = types.NamedTuple(
    [*[VECTOR] * 8, *[CODES] * 4, *[MATRIX] * 3, *[VECTOR] * 2, *[MATRIX] * 2], Sequence
)
BUFFERS = types.NamedTuple([*[MATRIX] * 3, VECTOR, *[MATRIX] * 4, types.int64], Buffers)
STAGE_ARGUMENTS = (SEQUENCE, BUFFERS)
call_stage: Any = caller(STAGE_ARGUMENTS)


class Experiment(NamedTuple):
    """All of an experiment's trials, with the vectors of `Sequence` as the rows of `columns`."""

    columns: np.ndarray
    cues: np.ndarray
    codes: np.ndarray
    offered: np.ndarray
    leads_to: np.ndarray
    payoffs: np.ndarray
    losses: np.ndarray
    extra: np.ndarray
    sizes: np.ndarray
    scale: np.ndarray
    rounding: np.ndarray


EXPERIMENT = types.NamedTuple(
    [MATRIX, *[CODES] * 4, *[MATRIX] * 3, VECTOR, VECTOR, MATRIX], Experiment
)


@view
def sequence(trials: Experiment, start: int, stop: int) -> Sequence:
    return Sequence(
        trials.columns[POSITION][start:stop],
        trials.columns[OUTCOME][start:stop],
        trials.columns[RESPONSE][start:stop],
        trials.columns[RESPONSE_2][start:stop],
        trials.columns[TIME][start:stop],
        trials.columns[STATUS][start:stop],
        trials.columns[N_OFFERED][start:stop],
        trials.columns[PREVIOUS][start:stop],
        trials.cues[start:stop],
        trials.codes[start:stop],
        trials.offered[start:stop],
        trials.leads_to[start:stop],
        trials.payoffs[start:stop],
        trials.losses[start:stop],
        trials.extra[start:stop],
        trials.sizes,
        trials.scale,
        trials.rounding,
        trials.rounding[:0],
    )
