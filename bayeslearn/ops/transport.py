"""People's transport maps, as a PyMC transform."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numpy import ascontiguousarray as contiguous
from pymc.logprob.transforms import Transform
from pytensor.graph import Apply

from bayeslearn.catalogue.population import Normal
from bayeslearn.engine import transport
from bayeslearn.engine.jit import entry_point
from bayeslearn.engine.transport import Maps, Tape
from bayeslearn.ops.base import KernelOp

_MAPS = len(Maps._fields)


@entry_point
def _either_way(
    given: np.ndarray, centres: Any, spreads: Any, matrix: Any, inverse: Any, *maps: Any
) -> tuple:
    prior = Normal(centres, spreads, matrix)
    found, log_densities, tape = transport.transport(
        Maps(*maps), prior, contiguous(given), inverse[0]
    )
    return (found, log_densities[0]) + tape[:]


@entry_point
def _pull_back(
    centres: Any, spreads: Any, matrix: Any, d_points: Any, d_log_jacobian: Any, *rest: Any
) -> tuple:
    prior, none = Normal(centres, spreads, matrix), np.zeros(d_log_jacobian.shape)
    return transport.pull_back(
        Maps(*rest[:_MAPS]), prior, Tape(*rest[_MAPS:]), d_points, d_log_jacobian, none
    )


class TransportPullback(KernelOp):
    output_ranks = (3, 2, 1, 2)

    def kernel(self) -> Callable:
        return _pull_back

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return [shapes[3], *shapes[:3]]


class Transport(KernelOp):
    """See `bayeslearn.engine.transport.transport`. Derivatives are of its forward direction."""

    output_ranks = (3, 2, 2, 3, 2, 3, 3, 4, 5)
    differentiable_inputs, differentiable_outputs = 4, 2

    def kernel(self) -> Callable:
        return _either_way

    def infer_shape(self, node: Apply, shapes: list) -> list:
        rows, count, size = shape = shapes[0]
        by_row = (size, size), (rows, size, size), (rows, size)
        return [shape, (rows, count), *by_row, shape, shape, (*shape, size), (*shape, 2, 5)]

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        return TransportPullback().outputs(*inputs[1:4], *cotangents, *inputs[5:], *outputs[2:])


class Whitening(Transform):
    """For the `varying` coefficients, whose distribution takes the fields of a `Normal`."""

    name = "whitened"
    ndim_supp = 2

    def __init__(self, maps: Maps, varying: np.ndarray | slice) -> None:
        self.maps, self.varying = maps, varying

    def _run(self, value: Any, inputs: tuple, inverse: bool) -> tuple:
        centres, spreads, _ = prior = inputs[1:4]  # after the size
        given = (centres if inverse else pt.zeros_like(centres))[:, self.varying].set(value)
        found, log_jacobian, *_ = Transport().outputs(given[:, None], *prior, [inverse], *self.maps)
        found = pt.specify_shape(found[:, 0], centres.type.shape)[:, self.varying]
        return found, log_jacobian.sum() + len(self.maps.owner) * pt.log(
            spreads[self.varying]
        ).sum()

    def forward(self, value: Any, *inputs: Any) -> Any:
        return self._run(value, inputs, True)[0]

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self._run(value, inputs, False)[0]

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return self._run(value, inputs, False)[1]
