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


class LogLikelihood(KernelOp):
    """Coefficients -> (each scored trial's term, the gradient of each person's sum of them)."""

    __props__ = ("likelihood",)
    output_ranks = (1, 2)
    differentiable_inputs = differentiable_outputs = 1

    def __init__(self, likelihood: Any) -> None:
        self.likelihood = likelihood

    def __str__(self) -> str:
        return type(self).__name__

    def kernel(self) -> Callable:
        return self.scorer(type(self.likelihood.program).evaluate, lambda: self.likelihood.program)

    def scorer(self, evaluate: Callable, program: Callable) -> Callable:
        people, scored = len(self.likelihood.people), self.likelihood.trials.scored
        count, kept = len(scored), np.flatnonzero(scored)

        def score(coefficients: np.ndarray) -> tuple:
            gradient, terms = np.empty(coefficients.shape), np.empty(count)
            evaluate(program(), np.arange(people), coefficients.copy(), gradient, terms)
            return terms if len(kept) == count else terms[kept], gradient

        return score

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return [(int(self.likelihood.trials.scored.sum()),), shapes[0]]

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        weight = cotangents[0][0]
        refusal = "The trials' log-likelihoods have a gradient only with equal weights."
        return [Assert(refusal)(weight, pt.eq(cotangents[0], weight).all()) * outputs[1]]


@register_funcify_and_cache_key(LogLikelihood)
def _funcify_scoring(op: LogLikelihood, node: Apply, **kwargs: Any) -> tuple[Callable, None]:
    # A program's address is true in this process only, so the graph is never cached.
    return numba.njit(op.scorer(*op.likelihood.program.for_compiled_code())), None


class Simulation(KernelOp):
    """(coefficients, [seed]) -> a table of responses, by a Python function."""

    __props__ = ("function", "shape")
    output_ranks = (2,)

    def __init__(self, function: Callable, shape: tuple[int, ...]) -> None:
        self.function, self.shape = function, shape

    def kernel(self) -> Callable:
        return self.function

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return [self.shape]


@register_funcify_and_cache_key(Simulation)
def _funcify_simulation(op: Simulation, node: Apply, **kwargs: Any) -> tuple[Callable, None]:
    function = op.function

    @numba.njit
    def call(coefficients: np.ndarray, seed: np.ndarray) -> np.ndarray:
        with numba.objmode(table="float64[:, ::1]"):
            table = function(coefficients, seed)
        return table  # noqa: RET504 (Numba allows no return inside the block)

    return call, None


def observe(
    name: str, coefficients: Any, likelihood: Any, observed: np.ndarray, draw: Callable
) -> Any:
    """`observed` has a row for each scored trial; `draw(coefficients, [seed])` gives another."""

    def logp(value: Any, coefficients: Any) -> Any:
        refusal = "This model scores only the responses that it was built with."
        terms = pt.specify_shape(LogLikelihood(likelihood).outputs(coefficients)[0], len(observed))
        return Assert(refusal)(terms, pt.eq(value, observed).all())

    def dist(coefficients: Any, size: Any) -> Any:
        seed = pm.Uniform.dist(0, 2**31, shape=1).astype("int64")  # Numba has no DiscreteUniform
        (table,) = Simulation(draw, observed.shape).outputs(coefficients, seed)
        return pt.specify_shape(table, observed.shape)

    return pm.CustomDist(
        name,
        coefficients,
        dist=dist,
        logp=logp,
        support_point=lambda *_: pt.constant(observed),
        signature="(p,k)->(n,c)",
        observed=observed,
        dims=("trial", "measure"),
    )
