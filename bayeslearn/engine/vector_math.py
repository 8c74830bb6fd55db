"""exp and log as plain arithmetic. Loops that call libm's do not vectorise; these do."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import exprel

from bayeslearn.engine.jit import inlined, reorderable

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# 2^r on [-0.5, 0.5], exact at 0.
_SLOPE = Chebyshev.interpolate(lambda r: math.log(2) * exprel(r * math.log(2)), 8, (-0.5, 0.5))
_POWER_OF_TWO = (1.0, *map(float, _SLOPE.convert(kind=Polynomial).coef))


def _bit_cast(source: Any, target: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda typing_context, value: (target(source), lower))


_bits = _bit_cast(types.float64, types.int64)
_from_bits = _bit_cast(types.int64, types.float64)


@inlined
def exp(x: float) -> float:
    """e^x to 1e-13. It is 0 below -700 and stops growing at 700, so it is always finite."""
    capped = 700.0 if x > 700.0 else x
    rounded = capped * (1 / math.log(2)) + _ROUNDER
    r = capped * (1 / math.log(2)) - (rounded - _ROUNDER)
    c, r2 = _POWER_OF_TWO, r * r
    # Two chains, so that the products do not all wait for each other.
    even = c[0] + r2 * (c[2] + r2 * (c[4] + r2 * (c[6] + r2 * c[8])))
    odd = c[1] + r2 * (c[3] + r2 * (c[5] + r2 * (c[7] + r2 * c[9])))
    value = _from_bits(_bits(even + r * odd) + (_bits(rounded) << 52))
    return 0.0 if x < -700.0 else value


@inlined
def log(x: float) -> float:
    """ln x to 1e-14, for finite x. It is -inf at and below 0."""
    biased = np.int64(np.uint64(_bits(x) - _SQRT_HALF_BITS + (1023 << 52)) >> np.uint64(52))
    doublings = _from_bits(biased + _ROUNDER_BITS) - (_ROUNDER + 1023)
    mantissa = _from_bits(_bits(x) - ((biased - 1023) << 52))  # between √½ and √2
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    s4 = s2 * s2
    low = (1 + s2 * (1 / 3)) + (1 / 5 + s2 * (1 / 7)) * s4
    high = (1 / 9 + s2 * (1 / 11)) + (1 / 13 + s2 * (1 / 15) + s4 * (1 / 17)) * s4
    value = 2 * s * (low + high * (s4 * s4)) + doublings * math.log(2)
    return value if x > 0 else -np.inf


@inlined
def logistic(x: float) -> float:
    return 1 / (1 + exp(-x))


@reorderable
def plus(running_total: float, term: float) -> float:
    """An addition that may be reordered, which lets a sum over a loop vectorise."""
    return running_total + term


@inlined
def fill(values: np.ndarray, value: float) -> None:
    for i in range(values.size):
        values[i] = value


@inlined
def total(values: np.ndarray) -> float:
    result = 0.0
    for i in range(values.size):
        result = plus(result, values[i])
    return result


@inlined
def dot(left: np.ndarray, right: np.ndarray) -> float:
    result = 0.0
    for i in range(left.size):
        result = plus(result, left[i] * right[i])
    return result


@inlined
def add_scaled(target: np.ndarray, factor: float, values: np.ndarray) -> None:
    for i in range(target.size):
        target[i] += factor * values[i]


@inlined
def largest(values: np.ndarray) -> float:
    result = -np.inf
    for i in range(values.size):
        result = max(result, values[i])
    return result


@inlined
def copy(target: np.ndarray, values: np.ndarray) -> None:
    """As many as both have."""
    for i in range(min(target.size, values.size)):
        target[i] = values[i]
