"""Simulation in turn, for a learner that must see each response before the next trial.

The learner runs as it does in a fit. Each of its choices calls back here, and the response rule's
stages then run on that one trial, so the time is linear in the number of trials.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from bayeslearn.engine import interface as at
from bayeslearn.engine.interface import NONE, call_stage, sequence
from bayeslearn.engine.jit import entry_point, stage_kernel
from bayeslearn.engine.learner_stage import learn_each_run
from bayeslearn.engine.pointers import (
    Reference,
    address,
    address_of,
    contents,
    pointer_at,
    referrer,
)
from bayeslearn.engine.program import BY_ROW, SOURCE, stage_buffers, stage_start
from bayeslearn.engine.run import RESPOND_ARGUMENTS


class Simulation(NamedTuple):
    trials: at.Experiment  # whose responses, times and previous choices are written
    stages: np.ndarray
    kernels: np.ndarray  # each stage's forward pass, or its draw if it would score
    values: np.ndarray  # (parameter, trial)
    one_trial: np.ndarray  # (parameter, 1)
    space: np.ndarray  # for every stage's buffers on one trial
    last_chosen: np.ndarray  # by pattern of cues
    deadline: float
    start: int  # the first trial of the person being simulated


_INTEGERS = types.int64[::1]
_FIELDS = [
    at.EXPERIMENT,
    types.int64[:, ::1],
    _INTEGERS,
    at.MATRIX,
    at.MATRIX,
    at.VECTOR,
    _INTEGERS,
]
_SIMULATION = Reference(types.NamedTuple([*_FIELDS, types.float64, types.int64], Simulation))
_refer, _simulation_at = referrer(_SIMULATION), pointer_at(_SIMULATION)


@entry_point
def seed(number: int) -> None:
    """Draws come from Numba's generator, of which each thread has its own."""
    np.random.seed(number)


@stage_kernel
def respond(run: Any, number: int, is_second: bool) -> None:
    simulation = _simulation_at(run.simulation)
    stages, one, i = simulation.stages, simulation.one_trial, simulation.start + number
    trial, last_chosen = sequence(contents(simulation.trials), i, i + 1), simulation.last_chosen
    for k in range(len(one)):
        one[k, 0] = simulation.values[k, i]
    signal = run.buffers.result  # the first stage's result is at the start of the space
    for row in range(len(signal) if stages[0, BY_ROW] else signal.shape[1]):
        simulation.space[row] = signal[row, number] if stages[0, BY_ROW] else signal[number, row]

    pattern = trial.codes[0, at.PATTERN]
    if not is_second:
        if trial.position[0] == 1:
            last_chosen[: trial.codes[0, at.RUN_PATTERNS]] = NONE
        trial.previous[0] = NONE
        for slot in range(int(trial.n_offered[0])):
            if trial.offered[0, slot] == last_chosen[pattern]:
                trial.previous[0] = slot
    for stage in range(1, len(stages)):
        if is_second == (stage > 1 and stages[stage, SOURCE] == 0):
            buffers = stage_buffers(stages, stage, (one, one, one, one), simulation.space, 0)
            call_stage(simulation.kernels[stage], (trial, buffers))
    if trial.time[0] > simulation.deadline:
        trial.response[0] = NONE
    elif trial.n_offered[0]:
        last_chosen[pattern] = trial.offered[0, int(trial.response[0])]


@entry_point
def simulate(given: Simulation, offsets: np.ndarray, respond_address: int) -> None:
    simulation, stages = _refer(given), given.stages
    for person in range(offsets.size - 1):
        start, stop = offsets[person], offsets[person + 1]
        own, simulation.start = given.values[:, start:stop].copy(), start
        space = np.empty(stage_start(stages, 1, stop - start))
        buffers = stage_buffers(stages, 0, (own, own, own[:0], own[:0]), space, given.kernels[0])
        trials = sequence(given.trials, start, stop)
        learn_each_run(trials, buffers, respond_address, address_of(simulation))


def draw_in_turn(
    trials: at.Experiment,
    offsets: np.ndarray,
    stages: np.ndarray,
    kernels: list[int],
    values: np.ndarray,
    deadline: float,
) -> None:
    """Fill in the responses of `trials`. `kernels[0]` is the learner's function."""
    scratch = (
        np.empty((len(values), 1)),
        np.empty(stage_start(stages, len(stages), 1)),
        np.empty(trials.codes[:, at.RUN_PATTERNS].max(), np.int64),
    )
    simulation = Simulation(trials, stages, np.array(kernels), values, *scratch, deadline, 0)
    simulate(simulation, offsets, address(respond, RESPOND_ARGUMENTS))
