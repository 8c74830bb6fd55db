"""The Ops of a hierarchical model: whitening, and every participant's log-likelihood."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from numba.extending import overload
from numpy import ascontiguousarray as contiguous
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from bayeslearn.catalogue.stages import Stage, stage_addresses
from bayeslearn.engine import mixture, whitening
from bayeslearn.engine import program as engine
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
    cues, columns, settings, rounding = arrays[7:]
    mutable = (_as_mutable(cues), _as_mutable(columns), settings, _as_mutable(rounding))
    program = engine.Program(*(arrays[:7] + mutable))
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


class StageAddresses(Op):
    """Looks kernels up when a graph is compiled, so that the graph can move between processes."""

    __props__ = ("stages",)

    def __init__(self, stages: tuple[Stage, ...]) -> None:
        self.stages = stages

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [], [pt.lmatrix()])

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        output_storage[0][0] = stage_addresses(self.stages)

    def do_constant_folding(self, fgraph: Any, node: Apply) -> bool:
        return False


@register_funcify_and_cache_key(StageAddresses)
def _funcify_addresses(op: StageAddresses, node: Apply, **kwargs: Any) -> tuple[Callable, None]:
    addresses = stage_addresses(op.stages)
    return numba_njit(lambda: addresses.copy()), None  # true in this process only: never cached
