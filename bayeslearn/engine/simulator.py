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
    address_of,
    contents,
    pointer_at,
    referrer,
)
from bayeslearn.engine.program import OWN_WIDTH, stage_buffers, stage_start


class Simulation(NamedTuple):
    trials: at.Experiment  # whose responses, times and previous choices are written
    stages: np.ndarray
    kernels: np.ndarray  # each stage's forward pass or draw, and any Python function of it
    values: np.ndarray  # (parameter, trial)
    links: np.ndarray
    one_trial: np.ndarray  # (parameter, 1)
    space: np.ndarray  # for every stage's buffers on one trial
    last_chosen: np.ndarray  # by pattern of cues
    deadline: float
    late: int  # the slot that a response after it counts as: NONE, or the no-go
    first_row: int  # of the learner's prediction, within its result
    start: int  # the first trial of the person being simulated


_FIELDS = [at.EXPERIMENT, *[types.int64[:, ::1]] * 2, *[at.MATRIX] * 3, at.VECTOR, types.int64[::1]]
_SIMULATION = Reference(types.NamedTuple([*_FIELDS, types.float64, *[types.int64] * 3], Simulation))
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
    first, count = simulation.first_row, run.trials.position.size
    signal, nodes = run.buffers.result.reshape(-1), stages[0, OWN_WIDTH] - first
    for row in range(stages[0, OWN_WIDTH]):  # the first stage's result starts the space
        is_node = row >= first and trial.scale.size > 0
        cell = first * count + number * nodes + row - first if is_node else row * count + number
        simulation.space[row] = signal[cell]

    pattern = trial.codes[0, at.PATTERN]
    if not is_second:
        for k in range(len(one)):
            one[k, 0] = simulation.values[k, i]
        if trial.position[0] == 1:
            last_chosen[: trial.codes[0, at.RUN_PATTERNS]] = NONE
        trial.previous[0] = NONE
        for slot in range(int(trial.n_offered[0])):
            if trial.offered[0, slot] == last_chosen[pattern]:
                trial.previous[0] = slot
    end = len(stages) - (trial.leads_to.shape[1] > 0)  # a second choice has the last stage
    for stage in range(end, end + 1) if is_second else range(1, end):
        given = one, one, simulation.links, one, one
        buffers = stage_buffers(
            stages, stage, given, simulation.space, simulation.kernels[stage, 1]
        )
        call_stage(simulation.kernels[stage, 0], (trial, buffers))
    if trial.time[0] > simulation.deadline:
        trial.response[0] = simulation.late
    if trial.n_offered[0] and trial.response[0] != NONE:
        last_chosen[pattern] = trial.offered[0, int(trial.response[0])]


@entry_point
def simulate(given: Simulation, offsets: np.ndarray, respond_address: int) -> None:
    simulation, stages = _refer(given), given.stages
    for person in range(offsets.size - 1):
        start, stop = offsets[person], offsets[person + 1]
        own, simulation.start = given.values[:, start:stop].copy(), start
        space = np.empty(stage_start(stages, 1, stop - start))
        buffers = stage_buffers(
            stages, 0, (own, own, given.links, own[:0], own[:0]), space, given.kernels[0, 1]
        )
        trials = sequence(given.trials, start, stop)
        learn_each_run(trials, buffers, respond_address, address_of(simulation))
