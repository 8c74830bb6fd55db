"""The stage that runs a learner written in plain Python.

Its source holds each parameter's tangent: one row, or one for each trial. The forward pass leaves
the tangent of every result in memory, and the pullback sums those into `d_source[0]`, the
log-likelihood's derivative along each lane.
"""

from typing import Any

import numpy as np
from numba import types

from bayeslearn.engine import dual, mistakes
from bayeslearn.engine.interface import NONE, PATTERN, Buffers, Sequence
from bayeslearn.engine.jit import inlined, raising_kernel, stage_kernel, view
from bayeslearn.engine.mistakes import Mistake
from bayeslearn.engine.pointers import address_of, caller, free, pointer_at, referrer
from bayeslearn.engine.run import RUN, Run, words_at

LANES = 4  # tangents come in multiples of this

_UNSET = (0,) * (len(Run._fields) - 2)
_call_learner = caller((RUN,), catch=True)
_refer = referrer(RUN)
_block_at = pointer_at(types.voidptr)


@view
def learn_each_run(trials: Sequence, buffers: Buffers, respond: int, simulation: int) -> None:
    run = _refer(Run(trials, buffers, *_UNSET))
    run.respond, run.simulation, run.original = respond, simulation, address_of(run)
    run.second_awaited = NONE
    count = trials.position.size
    while run.stop < count:
        start, stop = run.stop, run.stop + 1
        while stop < count and trials.position[stop] != 1:
            stop += 1
        run.start, run.stop, run.state, run.table_bytes = start, stop, NONE, 0
        run.pattern, run.current = trials.codes[start, PATTERN], start
        failed = _call_learner(buffers.function, (run,))
        while run.tables:
            block = run.tables
            run.tables = words_at(block)[0]
            free(_block_at(block))
        if failed:
            raise Mistake(run.mistake, run.line, run.current)
        if run.awaited != stop or run.second_awaited != NONE:
            raise Mistake(mistakes.ONCE, run.line, min(run.awaited, stop - 1))


@raising_kernel
def learn(trials: Sequence, buffers: Buffers) -> None:
    learn_each_run(trials, buffers, np.int64(0), np.int64(0))


@inlined
def _term(weights: np.ndarray, tangents: np.ndarray, i: int, blocks: int) -> Any:
    return weights[np.uintp(i)] * dual.with_tangent(0.0, tangents, i * blocks, dual.zero(LANES))


@stage_kernel
def learn_pullback(trials: Sequence, buffers: Buffers) -> None:
    weights, blocks = buffers.d_result.reshape(-1), buffers.d_source.shape[1] // LANES
    for block in range(blocks):
        tangents = buffers.memory[block * LANES :]
        a = b = c = d = dual.zero(LANES)  # four sums, which need not wait for each other
        for i in range(0, weights.size - 3, 4):
            a += _term(weights, tangents, i, blocks)
            b += _term(weights, tangents, i + 1, blocks)
            c += _term(weights, tangents, i + 2, blocks)
            d += _term(weights, tangents, i + 3, blocks)
        for i in range(weights.size // 4 * 4, weights.size):
            a += _term(weights, tangents, i, blocks)
        dual.store_tangent(buffers.d_source, block, a + b + c + d)
