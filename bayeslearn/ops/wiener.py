"""The first-passage likelihood as a PyMC distribution."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import Continuous, SymbolicRandomVariable
from pymc.distributions.shape_utils import implicit_size_from_params, rv_size_is_none
from pymc.pytensorf import normalize_rng_param
from pytensor.graph import Apply, Variable
from pytensor.tensor.random.utils import normalize_size_param

from bayeslearn.engine.interface import Buffers, Sequence, call_stage
from bayeslearn.engine.jit import entry_point, view
from bayeslearn.engine.linking import locator, publish
from bayeslearn.errors import InputError
from bayeslearn.ops.base import KernelOp
from bayeslearn.responses import first_passage
from bayeslearn.status import FAST, SCORED, SLOW

_find_score, _find_draw = locator(first_passage.score), locator(first_passage.draw)
_find_midway = locator(first_passage.score_from_midway)
_MEMORY = first_passage.DIFFUSION.memory
_LEGAL = (
    "boundary > 0, drift_sd >= 0, 0 <= non_decision_range <= 2 non_decision, 0 <= lapse <= 1, "
    "start_range >= 0, and start_point ± start_range / 2 lies between 0 and 1"
)
_ILLEGAL = f"Wiener cannot be drawn from unless all is finite and {_LEGAL}."


@view
def _run(kernel: int, values: np.ndarray, responses: np.ndarray) -> tuple:
    """The diffusion's stage, on trials that have nothing but a time, a slot and a status."""
    count = responses.shape[1]
    if values.shape != (8, count) or len(responses) != 3:
        raise ValueError("Wiener needs eight parameters and a response for each time.")
    values, partials, result = values.copy(), np.zeros((8, count)), np.empty((count, 1))
    rt, slot, status = responses[0], responses[1], responses[2]
    unused, none = np.empty(0), np.empty((0, 0))
    codes = np.empty((0, 0), np.int32)
    trials = Sequence(
        unused, unused, slot, unused, rt, status, unused, unused,
        codes, codes, codes, codes, none, none, none, unused, unused, none, none,
    )  # fmt: skip
    drift, d_drift = values[0].reshape((count, 1)), partials[0].reshape((count, 1))
    memory = np.empty(_MEMORY.per_trial * count + _MEMORY.other)
    call_stage(
        kernel,
        (trials, Buffers(values[1:], drift, result, memory, partials[1:], d_drift, none, none, 0)),
    )
    return result.reshape(count), partials


@entry_point
def _log_density(values: np.ndarray, responses: np.ndarray) -> tuple:
    return _run(_find_score(), values, responses.copy())


@entry_point
def _log_density_from_midway(values: np.ndarray, responses: np.ndarray) -> tuple:
    return _run(_find_midway(), values, responses.copy())


class WienerLogp(KernelOp):
    """(the parameters by trial; times, slots and statuses) -> log densities and partials."""

    __props__ = ("is_midway",)
    output_ranks = (1, 2)
    differentiable_inputs = differentiable_outputs = 1

    def __init__(self, is_midway: bool) -> None:
        self.is_midway = is_midway

    def kernel(self) -> Callable:
        publish(first_passage.score_from_midway if self.is_midway else first_passage.score)
        return _log_density_from_midway if self.is_midway else _log_density

    def cache_key(self) -> str:
        return str(self.is_midway)

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return [shapes[1][1:], shapes[0]]

    def chain_rule(self, inputs: list, outputs: list, cotangents: list) -> list:
        return [cotangents[0] * outputs[1]]


@view
def _is_legal(a: Any, t_er: Any, eta: Any, s_t: Any, lapse: Any, w: Any, s_w: Any) -> Any:
    starts = (s_w >= 0) & (w > 0) & (w < 1) & (s_w <= 2 * w) & (s_w / 2 + w <= 1)
    times = (s_t >= 0) & (s_t <= 2 * t_er)
    return (a > 0) & (eta >= 0) & times & (lapse >= 0) & (lapse <= 1) & starts


@entry_point
def _draw(seed: np.ndarray, distinct: np.ndarray, size: np.ndarray) -> np.ndarray:
    count = size.item()
    values = np.empty((len(distinct), count))
    for i in range(count):
        for k in range(len(values)):
            values[k, i] = distinct[k, i % distinct.shape[1]]
        v, a, t_er, eta, s_t, lapse, w, s_w = values[:8, i]
        if not (math.isfinite(v + a + t_er + eta) and _is_legal(a, t_er, eta, s_t, lapse, w, s_w)):
            raise InputError(_ILLEGAL)
    np.random.seed(seed.item() % 2**32)
    responses, rows = np.empty((3, count)), np.empty((count, 2))
    _run(_find_draw(), values[:8], responses)
    for i in range(count):
        rows[i, 0] = min(max(responses[0, i], values[9, i]), values[8, i])
        rows[i, 1] = 1 - 2 * responses[1, i] if rows[i, 0] == responses[0, i] else 0
    return rows


class WienerDraw(KernelOp):
    """(a seed, the parameters by trial, a count over which they repeat) -> (rt, response) rows."""

    output_ranks = (2,)

    def kernel(self) -> Callable:
        publish(first_passage.draw)
        return _draw

    def infer_shape(self, node: Apply, shapes: list) -> list:
        return [(node.inputs[2], 2)]


def _by_trial(parameters: Any, size: Any) -> Any:
    """Not repeated along leading axes: that folds into a constant too large for Numba to cache."""
    axes = max(x.ndim - [*x.broadcastable, False].index(False) for x in parameters)
    shape = [1] * (len(size) - axes) + size[len(size) - axes :]
    return pt.stack([pt.broadcast_to(x, shape).ravel() for x in parameters])


class WienerRV(SymbolicRandomVariable):
    name = "wiener"
    extended_signature = "[rng],[size],(),(),(),(),(),(),(),(),(),()->[rng],(2)"
    _print_name = ("Wiener", "\\operatorname{Wiener}")

    @classmethod
    def rv_op(cls, *parameters: Any, size: Any = None, rng: Any = None) -> Any:
        inputs = [pt.as_tensor(x).type() for x in parameters]
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        if rv_size_is_none(size):
            size = implicit_size_from_params(*parameters, ndims_params=cls.ndims_params)
        next_rng, seed = pt.random.integers(0, 2**63 - 1, rng=rng, return_next_rng=True)
        (rows,) = WienerDraw().outputs(
            seed, _by_trial(inputs, list(size)), pt.prod(size).astype("int64")
        )
        op = cls(inputs=[rng, size, *inputs], outputs=[next_rng, rows.reshape((*size, 2))])
        return op(rng, size, *parameters)


class Wiener(Continuous):
    """Wiener first passage between two bounds, with noise s = 1.

    A value is (rt in seconds, response): 1 for the upper bound, and -1 or 0 for the lower. Draws
    use 1 and -1. Each parameter is one number, or has one for each trial.

    Args:
        drift: v, towards the upper bound.
        boundary: a, the full separation of the bounds.
        non_decision: T_er, the mean non-decision time.
        drift_sd: η, the normal SD of drift across trials.
        non_decision_range: s_t, the full width of a uniform centred on T_er.
        lapse: ε, the share of trials that are a coin flip at a time with density 1/(1 + t)².
        start_point: w, the start as a share of a from the lower bound.
        start_range: the full width of a uniform centred on w, as a share of a.
        deadline: a time at or after this scores the probability of no response by then, whatever
            its response. So does an observed row with NaN. Such a draw is (deadline, 0).
        fastest: likewise, a time at or before this scores the probability of being that fast.
    """

    rv_type = WienerRV
    rv_op = WienerRV.rv_op

    def __new__(cls, name: str, *arguments: Any, observed: Any = None, **options: Any) -> Any:
        if isinstance(observed, np.ndarray | pd.DataFrame | list):
            observed = _checked(name, observed, options.get("deadline"), options.get("fastest"))
        return super().__new__(cls, name, *arguments, observed=observed, **options)

    @classmethod
    def dist(  # type: ignore[override]
        cls,
        drift: Any,
        boundary: Any,
        non_decision: Any,
        drift_sd: Any = 0.0,
        non_decision_range: Any = 0.0,
        lapse: Any = 0.0,
        *,
        start_point: Any = 0.5,
        start_range: Any = 0.0,
        deadline: Any = np.inf,
        fastest: Any = 0.0,
        **options: Any,
    ) -> Any:
        variability = (drift_sd, non_decision_range, lapse, start_point, start_range)
        parameters = (drift, boundary, non_decision, *variability, deadline, fastest)
        return super().dist([pt.as_tensor(x).astype("float64") for x in parameters], **options)

    # PyMC registers these two as plain functions.
    def support_point(rv: Any, size: Any, drift: Any, a: Any, t_er: Any, *others: Any) -> Any:
        return pt.ones_like(rv)[..., 0].set(t_er + a * a / 4)

    def logp(value: Any, *parameters: Any) -> Any:
        value = pt.specify_shape(value, (*[None] * (value.ndim - 1), 2)).astype("float64")
        rt, response, *by_trial, deadline, fastest = pt.broadcast_arrays(
            value[..., 0], value[..., 1], *parameters
        )
        status = pt.switch(rt >= deadline, SLOW, pt.switch(rt <= fastest, FAST, SCORED))
        responses = (pt.clip(rt, fastest, deadline), response <= 0, status)
        start = [
            pt.get_underlying_scalar_constant_value(x, raise_not_constant=False)
            for x in parameters[6:8]
        ]
        is_midway = not any(isinstance(x, Variable) for x in start) and start == [0.5, 0]
        terms, _ = WienerLogp(is_midway).outputs(
            pt.stack([x.ravel() for x in by_trial]),
            pt.stack([x.astype("float64").ravel() for x in responses]),
        )
        possible = (rt > 0) & (pt.eq(abs(response), 1) | pt.eq(response, 0))
        terms = pt.switch(possible, terms.reshape(rt.shape), -np.inf)
        return check_parameters(terms, _is_legal.py_func(*parameters[1:8]), msg=_LEGAL)


def _checked(name: str, observed: Any, deadline: Any, fastest: Any) -> np.ndarray:
    layout = "rows of (rt in seconds, response), with responses of 1 and either -1 or 0"
    try:
        rows = np.asarray(observed, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"The observed values of {name} must be numbers: {layout}.") from None
    if rows.shape[-1:] != (2,):
        raise InputError(f"The observed values of {name} must be {layout}, not shape {rows.shape}.")
    missed = np.isnan(rows).any(axis=-1)
    if missed.any() and not isinstance(deadline, Variable | None):
        rows = rows.copy()
        rows[missed, 0], rows[missed, 1] = np.broadcast_to(deadline, missed.shape)[missed], 1
    rt, response = rows.reshape(-1, 2).T
    is_censored = deadline is not None or fastest is not None  # draws then have 0 beside -1
    codes = (1, -1, 0) if is_censored else (1, -1 if -1 in response else 0)
    valid = (rt > 0) & np.isfinite(rt) & np.isin(response, codes)
    if not valid.all():
        row = valid.argmin()
        raise InputError(
            f"The observed values of {name} must be {layout}, but row {row} is "
            f"({rt[row]:g}, {response[row]:g}). For missed responses, give a deadline."
        )
    return rows
