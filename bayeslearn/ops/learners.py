"""Any learner's stage kernels as a pair of Ops."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply

from bayeslearn.catalogue.stages import Stage
from bayeslearn.engine.interface import STRENGTH, Buffers, Sequence, call_stage, sequence
from bayeslearn.engine.jit import view
from bayeslearn.engine.linking import locator, publish, symbol
from bayeslearn.ops.base import KernelOp


@view
def _trials(values: np.ndarray, n_parameters: int, data: tuple) -> Sequence:
    cues, columns, settings, rounding, _ = data
    if values.shape != (n_parameters, len(cues)) or columns.shape != (STRENGTH + 1, len(cues)):
        raise ValueError("A learner needs a value of each of its parameters on every trial.")
    # Kernels take contiguous, writable arrays, and a graph's need be neither.
    none = np.empty((0, 0))
    return sequence(cues.copy(), columns.copy(), settings, rounding.copy(), none, 0, len(cues))


@cache
def _passes(forward: Any, pullback: Any, n_parameters: int) -> tuple[Callable, Callable]:
    find_forward, find_pullback = locator(forward), locator(pullback)

    def learn(values: np.ndarray, *data: Any) -> tuple:
        trials, (width, per_trial, other) = _trials(values, n_parameters, data), data[4]
        count, none = len(trials.cues), np.empty((0, 0))
        result, memory = np.empty((count, width)), np.zeros(per_trial * count + other)
        buffers = Buffers(values.copy(), none, result, memory, none, none, none)
        call_stage(find_forward(), trials, buffers)
        return result, memory

    def unlearn(
        values: np.ndarray, result: np.ndarray, memory: np.ndarray, d_result: np.ndarray, *data: Any
    ) -> np.ndarray:
        trials, none = _trials(values, n_parameters, data), np.empty((0, 0))
        if d_result.shape != result.shape:
            raise ValueError("A learner's result and its derivative must have one shape.")
        d_values, scratch = np.empty(values.shape), memory.copy()  # the pullback writes to memory
        buffers = Buffers(values.copy(), none, result, scratch, d_values, none, d_result.copy())
        call_stage(find_pullback(), trials, buffers)
        return d_values

    for function, kernel in ((learn, forward), (unlearn, pullback)):
        publish(kernel)
        function.__qualname__ += symbol(kernel)  # machine code is linked by name
    compiled = numba.njit(error_model="numpy", fastmath=False)
    return compiled(learn), compiled(unlearn)


class _StageOp(KernelOp):
    __props__ = ("stage",)

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def passes(self) -> tuple[Callable, Callable]:
        return _passes(*self.stage.kernels(), len(self.stage.parameters))

    def cache_key(self) -> str:
        return f"{symbol(self.stage.kernels()[0])}{len(self.stage.parameters)}"

    def __str__(self) -> str:
        return f"{type(self).__name__}{{{self.stage.kernel}}}"


class LearnPullback(_StageOp):
    output_ranks = (2,)

    def kernel(self) -> Callable:
        return self.passes()[1]

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return shapes[:1]


class Learn(_StageOp):
    """((parameter, trial) values, cues, columns, settings, rounding, the stage's shape) ->
    (trial, width) signals, and the memory that the pullback needs."""

    output_ranks = (2, 1)
    differentiable_inputs = differentiable_outputs = 1

    def kernel(self) -> Callable:
        return self.passes()[0]

    def infer_shape(self, node: Apply, shapes: list) -> list:
        count, shape = shapes[0][1], pt.as_tensor(node.inputs[-1])
        return [(count, shape[0]), (shape[1] * count + shape[2],)]

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        return LearnPullback(self.stage).outputs(inputs[0], *outputs, *cotangents, *inputs[1:])
