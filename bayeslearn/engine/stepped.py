"""The forward pass and pullback of any learner that is given as one step.

A step is four pieces of scalar code. Each reads a frame, which holds in turn the trial's facts,
the parameters, the run's state, the totals over the cues shown, and the state of one cue.
A piece is `(frame, out)`, and its pullback `(frame, d_out, d_frame)` adds to `d_frame`.

Steps see outcomes and responses between -1 and 1, so that one step suits choices and any scale.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import inlined, source_hash, view
from bayeslearn.engine.vector_math import fill

N_FACTS = 4  # position, outcome, response and reward


class Pieces(NamedTuple):
    start: Any  # a cue's state at the start of a run
    terms: Any  # what a cue adds to each total
    update: Any  # a cue's next state
    predict: Any  # the prediction, the run's next state, and the prediction error


@inlined
def _copy(target: np.ndarray, source: np.ndarray, count: int) -> None:
    for k in range(count):
        target[k] = source[k]


@inlined
def _clear(target: np.ndarray, count: int) -> None:
    for k in range(count):
        target[k] = 0.0


@view
def _row(space: np.ndarray, row: int, width: int) -> np.ndarray:
    return space[np.uintp(row * width) :]


@inlined
def _units(trials: Sequence) -> tuple:
    """The middle and half the width of the scale. Categories are ±1 already."""
    half = trials.scale_step * (len(trials.rounding) - 1) / 2
    return (trials.scale_low + half, half) if half > 0 else (0.0, 1.0)


@inlined
def _load(frame: np.ndarray, trials: Sequence, parameters: np.ndarray, i: int, count: int) -> int:
    """Put a trial's facts and parameters in the frame. Returns how many cues it shows."""
    (middle, half), steps, response = _units(trials), len(trials.rounding) - 1, trials.response[i]
    frame[0], frame[1] = trials.position[i], (trials.outcome[i] - middle) / half
    frame[2], frame[3] = 2 * response / steps - 1 if steps else response, trials.reward[i]
    for k in range(count):
        frame[N_FACTS + k] = parameters[k, i]
    shown = 0
    while shown < trials.cues.shape[1] and trials.cues[i, shown] >= 0:
        shown += 1
    return shown


def stage_kernels(
    pieces: Pieces, pullbacks: Pieces, sizes: tuple[int, int, int, int], key: str
) -> tuple[Callable, Callable]:
    """`sizes` counts the parameters, the run's state, the totals and a cue's state.

    Memory holds the prediction errors, what each trial's frame had for the run and for each slot,
    the cues' states or their adjoints, and three frames' worth of room.
    """
    start, terms, update, predict = pieces
    d_start, d_terms, d_update, d_predict = pullbacks
    n_parameters, n_run, n_totals, n_own = sizes
    run, n_shared = N_FACTS + n_parameters, n_run + n_totals
    totals, own, size = run + n_run, run + n_shared, run + n_shared + n_own

    @view
    def divide(trials: Sequence, memory: np.ndarray) -> tuple:
        count, slots = trials.cues.shape
        shared_tape = memory[count:]
        own_tape = shared_tape[count * n_shared :]
        states = own_tape[count * slots * n_own :]
        frame = states[trials.n_cues * n_own :]
        used = states[: trials.n_cues * n_own]
        return shared_tape, own_tape, used, frame, frame[size:], frame[2 * size :]

    def forward(trials: Sequence, buffers: Buffers) -> None:
        shared_tape, own_tape, states, frame, _, out = divide(trials, buffers.memory)
        cues, (middle, half) = trials.cues, _units(trials)
        shared, sums, mine = frame[run:], frame[totals:], frame[own:]
        _clear(frame, size)
        for i in range(len(cues)):
            shown = _load(frame, trials, buffers.parameters, i, n_parameters)
            if trials.position[i] == 1:
                for cue in range(trials.n_cues):
                    start(frame, _row(states, cue, n_own))
            _clear(sums, n_totals)
            for slot in range(shown):
                _copy(mine, _row(states, cues[i, slot], n_own), n_own)
                _copy(_row(own_tape, i * cues.shape[1] + slot, n_own), mine, n_own)
                terms(frame, out)
                for k in range(n_totals):
                    sums[k] += out[k]
            _copy(_row(shared_tape, i, n_shared), shared, n_shared)
            for slot in range(shown):
                state = _row(states, cues[i, slot], n_own)
                _copy(mine, state, n_own)
                update(frame, state)
            predict(frame, out)
            buffers.result[i, 0], buffers.memory[i] = middle + half * out[0], half * out[1 + n_run]
            for k in range(n_run):
                shared[k] = out[1 + k]

    def pullback(trials: Sequence, buffers: Buffers) -> None:
        shared_tape, own_tape, d_states, frame, d_frame, d_out = divide(trials, buffers.memory)
        cues, (_, half) = trials.cues, _units(trials)
        shared, mine, d_sums, d_mine = frame[run:], frame[own:], d_frame[totals:], d_frame[own:]
        fill(d_states, 0.0)
        _clear(d_out, size)
        for i in range(len(cues) - 1, -1, -1):
            shown = _load(frame, trials, buffers.parameters, i, n_parameters)
            _copy(shared, _row(shared_tape, i, n_shared), n_shared)
            _clear(d_frame, size)
            d_out[0] = half * buffers.d_result[i, 0]
            d_predict(frame, d_out, d_frame)
            for slot in range(shown):
                d_state = _row(d_states, cues[i, slot], n_own)
                _copy(mine, _row(own_tape, i * cues.shape[1] + slot, n_own), n_own)
                _clear(d_mine, n_own)
                d_update(frame, d_state, d_frame)
                _copy(d_state, d_mine, n_own)
            for slot in range(shown):
                d_state = _row(d_states, cues[i, slot], n_own)
                _copy(mine, _row(own_tape, i * cues.shape[1] + slot, n_own), n_own)
                _copy(d_mine, d_state, n_own)
                d_terms(frame, d_sums, d_frame)
                _copy(d_state, d_mine, n_own)
            if trials.position[i] == 1:
                for cue in range(trials.n_cues):
                    d_start(frame, _row(d_states, cue, n_own), d_frame)
                fill(d_states, 0.0)
            for k in range(n_run):
                d_out[1 + k] = d_frame[run + k]
            for k in range(n_parameters):
                buffers.d_parameters[k, i] = d_frame[N_FACTS + k]

    # As with other kernels, the name tells versions apart. Numba cannot cache such closures.
    for function in (forward, pullback):
        function.__qualname__ += f"_{key}_{source_hash(Path(__file__))}"
    lean: Any = {"no_cfunc_wrapper": True, "_nrt": False}
    compiled = numba.njit(error_model="numpy", fastmath=False, nogil=True, **lean)
    return compiled(forward), compiled(pullback)
