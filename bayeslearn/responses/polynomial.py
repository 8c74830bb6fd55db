"""Smooth functions as polynomials, which vectorise where the maths library's do not."""

from collections.abc import Callable

from numpy.polynomial import Chebyshev, Polynomial

from bayeslearn.engine.jit import inlined


def fitted(function: Callable, degree: int, low: float, high: float) -> tuple[float, ...]:
    """Coefficients, from the constant up, of the function's interpolant between two limits."""
    series = Chebyshev.interpolate(function, degree, (low, high))
    return tuple(map(float, series.convert(kind=Polynomial).coef))


@inlined
def polynomial(coefficients: tuple, x: float) -> float:
    """Of even degree. Even and odd powers are two chains, which do not wait for each other."""
    last, square = len(coefficients) - 1, x * x
    even, odd = coefficients[last] * square + coefficients[last - 2], coefficients[last - 1]
    for k in range(1, last // 2):
        even = even * square + coefficients[last - 2 - 2 * k]
        odd = odd * square + coefficients[last - 1 - 2 * k]
    return even + x * odd
