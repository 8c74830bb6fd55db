"""The Ops of a hierarchical model: whitening, and every participant's log-likelihood."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from numba.extending import overload
from numpy import ascontiguousarray as contiguous
from pytensor.graph import Apply

from bayeslearn.engine import mixture, whitening
from bayeslearn.engine import program as engine
from bayeslearn.engine.interface import Experiment
from bayeslearn.engine.jit import calls_python, entry_point
from bayeslearn.engine.threads import evaluate_in_threads
from bayeslearn.ops.base import KernelOp


def _as_mutable(array: Any) -> Any:
    """Stage kernels are compiled for ordinary arrays, but nutpie's and constants are read-only."""


@overload(_as_mutable, strict=False)
def _copy_if_read_only(array):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    return (lambda array: array) if array.mutable else (lambda array: array.copy())


@calls_python
def _in_threads(
    program: engine.Program, people: np.ndarray, rows: np.ndarray, gradient: np.ndarray, count: int
) -> np.ndarray:
    with numba.objmode(totals="float64[::1]"):
        totals = evaluate_in_threads(program, people, rows, gradient, count)
    return totals  # noqa: RET504 (Numba allows no return inside the block)


@entry_point
def _log_likelihood(
    coefficients: np.ndarray, people: np.ndarray, threads: np.ndarray, *arrays: Any
) -> tuple:
    x = arrays[7:]
    trials = Experiment(
        _as_mutable(x[0]),
        _as_mutable(x[1]),
        _as_mutable(x[2]),
        _as_mutable(x[3]),
        _as_mutable(x[4]),
        _as_mutable(x[5]),
        _as_mutable(x[6]),
        _as_mutable(x[7]),
        _as_mutable(x[8]),
        _as_mutable(x[9]),
        _as_mutable(x[10]),
    )
    program = engine.Program(*(arrays[:7] + (trials,)))
    rows, gradient = contiguous(coefficients), np.empty(coefficients.shape)
    if threads[0] > 1:
        return _in_threads(program, people, rows, gradient, threads[0]), gradient
    return engine.evaluate(program, people, rows, gradient, np.empty(0)), gradient


class _RowFunction(KernelOp):
    """A value for each row of the first input, and its gradient."""

    output_ranks = (1, 2)
    differentiable_inputs = differentiable_outputs = 1

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return [shapes[0][:1], shapes[0]]

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        return [cotangents[0][:, None] * outputs[1]]


class LogLikelihood(_RowFunction):
    """(coefficients, whose they are, [threads], *Program) -> log-likelihoods."""

    def kernel(self) -> Callable:
        return _log_likelihood


class LogWeights(_RowFunction):
    """See `bayeslearn.engine.mixture.log_weights`."""

    def kernel(self) -> Callable:
        return mixture.log_weights


class SumByOwner(KernelOp):
    """See `bayeslearn.engine.mixture.sum_by_owner`."""

    output_ranks = (1, 1)
    differentiable_inputs = differentiable_outputs = 1

    def kernel(self) -> Callable:
        return mixture.sum_by_owner

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return [(pt.as_tensor(node.inputs[1])[-1] + 1,), shapes[0]]

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        return [cotangents[0][inputs[1]] * outputs[1]]


class WhitenPullback(KernelOp):
    output_ranks = (2, 2, 2)

    def kernel(self) -> Callable:
        return whitening.whiten_pullback

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return [shapes[0]] * 3


class Whiten(KernelOp):
    """See `bayeslearn.engine.whitening.whiten`."""

    output_ranks = (2, 1, 4, 3, 4)
    differentiable_inputs, differentiable_outputs = 3, 2

    def kernel(self) -> Callable:
        return whitening.whiten

    def infer_shape(self, node: Apply, shapes: list) -> list:
        people, size = shapes[0]
        tapes = (people, 2, size, size), (people, 5, size), (people, size, 2, 5)
        return [shapes[0], (people,), *tapes]

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        centres, spreads, z = WhitenPullback().outputs(*inputs[:5], *outputs[2:], *cotangents)
        return [centres, spreads.sum(axis=0), z]
