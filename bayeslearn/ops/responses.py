"""Every scored trial's response, as one observed variable of a PyMC model."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key
from pytensor.raise_op import Assert

from bayeslearn.ops.base import KernelOp


class Called(KernelOp):
    """A Python function of (coefficients, [seed]) that gives (a vector, a matrix).

    A bound likelihood holds addresses of machine code, so it is called and never compiled in.
    """

    __props__ = ("function",)
    output_ranks = (1, 2)

    def __init__(self, function: Callable, shapes: list[tuple]) -> None:
        self.function, self.shapes = function, shapes

    def kernel(self) -> Callable:
        return self.function

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return self.shapes

    def __str__(self) -> str:
        return type(self).__name__


class LogLikelihood(Called):
    """Coefficients -> (each trial's term, the gradient of each person's sum of them)."""

    differentiable_inputs = differentiable_outputs = 1

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        weight = cotangents[0][0]
        refusal = "The trials' log-likelihoods have a gradient only with equal weights."
        return [Assert(refusal)(weight, pt.eq(cotangents[0], weight).all()) * outputs[1]]


@register_funcify_and_cache_key(Called)
def _funcify(op: Called, node: Apply, **kwargs: Any) -> tuple[Callable, None]:
    function = op.function

    @numba.njit
    def call(*inputs: Any) -> tuple:
        with numba.objmode(vector="float64[::1]", matrix="float64[:, ::1]"):
            vector, matrix = function(*inputs)
        return vector, matrix

    return call, None


def observe(
    name: str, coefficients: Any, observed: np.ndarray, score: Callable, draw: Callable, dims: tuple
) -> Any:
    """`score` is for `LogLikelihood`, and `draw(coefficients, seed)` gives (nothing, responses)."""
    shape = coefficients.type.shape
    scorer, drawer = (
        LogLikelihood(score, [observed.shape[:1], shape]),
        Called(draw, [(0,), observed.shape]),
    )

    def logp(value: Any, coefficients: Any) -> Any:
        refusal = "This model scores only the responses that it was built with."
        terms = pt.specify_shape(scorer.outputs(coefficients)[0], len(observed))
        return Assert(refusal)(terms, pt.eq(value, observed).all())

    def dist(coefficients: Any, size: Any) -> Any:
        seed = pm.DiscreteUniform.dist(0, 2**53, shape=1)
        return pt.specify_shape(drawer.outputs(coefficients, seed)[1], observed.shape)

    return pm.CustomDist(
        name,
        coefficients,
        dist=dist,
        logp=logp,
        support_point=lambda *_: pt.constant(observed),
        signature="(p,k)->(n,c)",
        observed=observed,
        dims=dims,
    )
