"""Any learner's stage kernels as a pair of Ops."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numpy import ascontiguousarray as contiguous
from pytensor.graph import Apply

from bayeslearn.catalogue.stages import Stage
from bayeslearn.kernels.interface import STRENGTH, Buffers, Sequence, sequence
from bayeslearn.kernels.jit import view
from bayeslearn.ops.base import KernelOp


@view
def _trials(values: np.ndarray, n_parameters: int, data: tuple) -> Sequence:
    cues, columns, settings, rounding, _ = data
    if values.shape != (n_parameters, len(cues)) or columns.shape != (STRENGTH + 1, len(cues)):
        raise ValueError("A learner needs a value of each of its parameters on every trial.")
    arrays = (contiguous(cues), contiguous(columns), settings, contiguous(rounding))
    return sequence(arrays[0], arrays[1], arrays[2], arrays[3], np.empty((0, 0)), 0, len(cues))


@cache
def _passes(forward: Any, pullback: Any, n_parameters: int) -> tuple[Callable, Callable]:
    def learn(values: np.ndarray, *data: Any) -> tuple:
        trials, (width, per_trial, other) = _trials(values, n_parameters, data), data[4]
        count, none = len(trials.cues), np.empty((0, 0))
        result, memory = np.empty((count, width)), np.zeros(per_trial * count + other)
        forward(trials, Buffers(contiguous(values), none, result, memory, none, none, none))
        return result, memory

    def unlearn(
        values: np.ndarray, result: np.ndarray, memory: np.ndarray, d_result: np.ndarray, *data: Any
    ) -> np.ndarray:
        trials, none = _trials(values, n_parameters, data), np.empty((0, 0))
        if d_result.shape != result.shape:
            raise ValueError("A learner's result and its derivative must have one shape.")
        d_values, scratch = np.empty(values.shape), memory.copy()  # the pullback writes to memory
        buffers = Buffers(
            contiguous(values), none, contiguous(result), scratch, d_values, none, d_result.copy()
        )
        pullback(trials, buffers)
        return d_values

    for function in (learn, unlearn):
        function.__qualname__ += _version(forward)  # machine code is linked by name
    compiled = numba.njit(error_model="numpy", fastmath=False, no_cfunc_wrapper=True)
    return compiled(learn), compiled(unlearn)


def _version(kernel: Any) -> str:
    """A kernel's name ends in a hash of all the source that it reaches."""
    return kernel.py_func.__qualname__


class _StageOp(KernelOp):
    __props__ = ("stage",)

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def passes(self) -> tuple[Callable, Callable]:
        return _passes(*self.stage.kernels(), len(self.stage.parameters))

    def cache_key(self) -> str:
        return f"{_version(self.stage.kernels()[0])}{len(self.stage.parameters)}"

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
        count, shape = shapes[0][1], node.inputs[-1]
        return [(count, shape[0]), (shape[1] * count + shape[2],)]

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        return LearnPullback(self.stage).outputs(inputs[0], *outputs, *cotangents, *inputs[1:])
