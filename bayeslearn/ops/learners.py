"""Any learner's stage as a pair of Ops."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from bayeslearn.engine import program as column
from bayeslearn.engine.chain import stage_addresses
from bayeslearn.engine.interface import POSITION, Buffers, Experiment, call_stage, sequence
from bayeslearn.engine.jit import entry_point, view
from bayeslearn.engine.run_types import Form
from bayeslearn.engine.stages import Stage
from bayeslearn.ops.base import KernelOp

# How freely a parameter varies within a run, which is how many derivatives it needs.
FIXED, BY_RUN, BY_TRIAL = range(3)


@view
def _experiment(values: np.ndarray, place: np.ndarray, x: tuple) -> Experiment:
    """Kernels take contiguous, writable arrays, and a graph's need be neither."""
    if values.shape != (place[column.END_PARAMETER], x[0].shape[1]):
        raise ValueError("A learner needs a value of each of its parameters on every trial.")
    return Experiment(
        x[0].copy(), x[1].copy(), x[2].copy(), x[3].copy(), x[4].copy(), x[5].copy(),
        x[6].copy(), x[7].copy(), x[8].copy(), x[9].copy(), x[10].copy(),
    )  # fmt: skip


@view
def _buffers(values: np.ndarray, place: np.ndarray, function: int) -> Buffers:
    (parameters, count), width, lanes = values.shape, place[column.OWN_WIDTH], place[column.LANES]
    shape = (width, count) if place[column.BY_ROW] else (count, width)
    memory = np.empty(place[column.MEMORY_PER_TRIAL] * count + place[column.MEMORY])
    tangents, along_lanes = np.zeros((count, parameters * lanes)), np.empty((1, lanes))
    d_values, result = np.zeros(values.shape), np.empty(shape)
    d_result, links = np.empty(shape), values[:0].copy()
    return Buffers(
        values.copy(), tangents, result, memory, d_values, along_lanes, d_result, links, function
    )


@entry_point
def _learn(
    values: np.ndarray, freedom: np.ndarray, addresses: np.ndarray, place: np.ndarray, *data: Any
) -> np.ndarray:
    trials = sequence(_experiment(values, place, data), 0, values.shape[1])
    buffers = _buffers(values, place, addresses[column.FUNCTION])
    call_stage(addresses[column.FORWARD], (trials, buffers))
    return buffers.result


@entry_point
def _pull_back(
    d_result: np.ndarray,
    values: np.ndarray,
    freedom: np.ndarray,
    addresses: np.ndarray,
    place: np.ndarray,
    *data: Any,
) -> np.ndarray:
    """A plain Python learner is run once for each few derivatives that are wanted."""
    experiment, lanes = _experiment(values, place, data), place[column.LANES]
    starts = np.append(np.flatnonzero(experiment.columns[POSITION] == 1), values.shape[1])
    d_values = np.zeros(values.shape)
    for run in range(starts.size - 1):
        start, stop = starts[run], starts[run + 1]
        trials = sequence(experiment, start, stop)
        buffers = _buffers(values[:, start:stop], place, addresses[column.FUNCTION_WITH_TANGENTS])
        buffers.d_result[:] = (
            d_result[:, start:stop] if place[column.BY_ROW] else d_result[start:stop]
        )
        wanted = [
            (k, i)
            for k in range(len(values))
            for i in range(stop - start if freedom[k] == BY_TRIAL else freedom[k])
        ]
        for first in range(0, len(wanted) if lanes else 1, max(lanes, 1)):
            buffers.source[:] = 0.0
            for lane, (k, i) in enumerate(wanted[first : first + lanes]):
                buffers.source[i : i + 1 if freedom[k] == BY_TRIAL else stop, k * lanes + lane] = (
                    1.0
                )
            call_stage(addresses[column.FORWARD], (trials, buffers))
            call_stage(addresses[column.PULLBACK], (trials, buffers))
            for lane, (k, i) in enumerate(wanted[first : first + lanes]):
                buffers.d_parameters[k, i] = buffers.d_source[0, lane]
        d_values[:, start:stop] = buffers.d_parameters
    return d_values


class LearnPullback(KernelOp):
    output_ranks = (2,)

    def kernel(self) -> Callable:
        return _pull_back

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return shapes[1:2]


class Learn(KernelOp):
    """((parameter, trial) values, their freedom, addresses, the stage's place, *Experiment) -> the
    stage's result. The derivative by a value that is one for a run lands on the run's first trial.
    """

    output_ranks = (2,)
    differentiable_inputs = differentiable_outputs = 1

    def kernel(self) -> Callable:
        return _learn

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        return LearnPullback().outputs(*cotangents, *inputs)


class StageAddresses(Op):
    """Looks kernels up when a graph is compiled, so that the graph can move between processes."""

    __props__ = ("stage", "form")

    def __init__(self, stage: Stage, form: Form | None) -> None:
        self.stage, self.form = stage, form

    def find(self) -> np.ndarray:
        return stage_addresses(self.stage, self.form)

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [], [pt.lvector()])

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        output_storage[0][0] = self.find()

    def do_constant_folding(self, fgraph: Any, node: Apply) -> bool:
        return False

    def __str__(self) -> str:
        return "StageAddresses"


@register_funcify_and_cache_key(StageAddresses)
def _funcify(op: StageAddresses, node: Apply, **kwargs: Any) -> tuple[Callable, None]:
    addresses = op.find()
    return numba_njit(lambda: addresses.copy()), None  # true in this process only: never cached
