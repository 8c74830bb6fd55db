"""Pareto-smoothed leave-one-out, and WAIC, from each observation's log-likelihood draws.

Only the lowest log-likelihoods, which have the largest importance weights, are needed one by one.
The others enter through running sums, so draws can arrive in batches and be forgotten.

Sources: Vehtari, Simpson, Gelman, Yao and Gabry (2024) for the smoothing, and Zhang and Stephens
(2009) for the Pareto fit. The constants are ArviZ's, so that the results are too.
"""

import math

import numpy as np

from bayeslearn.engine.jit import entry_point, inlined
from bayeslearn.engine.vector_math import exp, fill, largest, log, plus, total

# An observation's running sums, over draws l. LIKELIHOOD is Σ exp(l − HIGHEST), WEIGHT is
# Σ exp(LOWEST − l) and SQUARES is Σ (l − MEAN)². A row of zeros has seen no draws.
SUMS = COUNT, MEAN, SQUARES, HIGHEST, LIKELIHOOD, LOWEST, WEIGHT = tuple(range(7))
TERMS = ("elpd_loo", "pareto_k", "lppd", "p_waic")

_SHORTEST_TAIL = 5
_ROUNDING_ERROR = 1e-11  # log-likelihoods that differ by less are the same


@inlined
def _add(draws: np.ndarray, sums: np.ndarray) -> None:
    before, count = sums[COUNT], draws.size
    if before == 0:
        sums[HIGHEST] = sums[LOWEST] = draws[0]
    highest, lowest, mean = sums[HIGHEST], sums[LOWEST], total(draws) / count
    for i in range(count):
        highest, lowest = max(highest, draws[i]), min(lowest, draws[i])
    likelihood = sums[LIKELIHOOD] * math.exp(sums[HIGHEST] - highest)
    weight = sums[WEIGHT] * math.exp(lowest - sums[LOWEST])
    squares = sums[SQUARES] + (mean - sums[MEAN]) ** 2 * before * count / (before + count)
    for i in range(count):
        likelihood = plus(likelihood, exp(draws[i] - highest))
        weight = plus(weight, exp(lowest - draws[i]))
        squares = plus(squares, (draws[i] - mean) * (draws[i] - mean))
    sums[MEAN] += (mean - sums[MEAN]) * count / (before + count)
    sums[COUNT], sums[SQUARES] = before + count, squares
    sums[HIGHEST], sums[LIKELIHOOD] = highest, likelihood
    sums[LOWEST], sums[WEIGHT] = lowest, weight


@entry_point
def absorb(draws: np.ndarray, start: int, stop: int, sums: np.ndarray) -> None:
    """Add columns `start` to `stop` of (observation, draw) log-likelihoods to the running sums."""
    for row in range(len(draws)):
        _add(draws[row][start:stop], sums[row])


@inlined
def _shape_given(rate: float, excess: np.ndarray) -> float:
    """The most likely shape k of a generalised Pareto distribution with this k / σ."""
    result = 0.0
    for i in range(excess.size):
        result += math.log1p(rate * excess[i])
    return result / excess.size


@inlined
def _shapes_given(
    rates: np.ndarray, excess: np.ndarray, shapes: np.ndarray, products: np.ndarray
) -> None:
    """`_shape_given` for falling `rates`, with one logarithm for a product of many factors."""
    top = excess[-1]
    widest = max(math.log1p(rates[0] * top), -math.log1p(rates[-1] * top), 1.0)
    factors = max(1, int(600 / widest))  # as many as cannot overflow
    fill(shapes, 0.0)
    for start in range(0, excess.size, factors):
        fill(products, 1.0)
        for i in range(start, min(start + factors, excess.size)):
            value = excess[i]
            for j in range(rates.size):
                products[j] *= 1 + rates[j] * value
        for j in range(rates.size):
            shapes[j] += log(products[j]) / excess.size
    for j in range(rates.size):
        if abs(rates[j] * top) < 0.01:  # factors this close to 1 have lost digits
            shapes[j] = _shape_given(rates[j], excess)


@inlined
def _fit_pareto(excess: np.ndarray, grid: np.ndarray) -> tuple:
    """Shape and scale for rising `excess`; NaN if it has too many ties. `grid` is scratch."""
    count, rates, shapes, scores = excess.size, grid[0], grid[1], grid[2]
    quartile = excess[int(count / 4 - 0.5)]
    if quartile - excess[0] < 1e-300:
        return np.nan, np.nan
    for j in range(rates.size):
        rates[j] = (math.sqrt(rates.size / (j + 0.5)) - 1) / (3 * quartile) - 1 / excess[-1]
    _shapes_given(rates, excess, shapes, scores)
    for j in range(rates.size):
        scores[j] = count * (log(rates[j] / shapes[j]) - shapes[j] - 1)
    best, weighted, weights = largest(scores), 0.0, 0.0
    for j in range(rates.size):
        weight = exp(scores[j] - best)
        weighted, weights = weighted + weight * rates[j], weights + weight
    rate = weighted / weights
    shape = _shape_given(rate, excess)
    return (count * shape + 5) / (count + 10), shape / rate  # ten observations' worth of k = 0.5


@entry_point
def finish(draws: np.ndarray, tail: int, sums: np.ndarray) -> np.ndarray:
    """(term, observation) values of `TERMS`.

    Each row of `draws` starts with its `tail + 1` lowest values, rising. `sums` holds all others.
    Where ties leave no tail to fit, weights are not smoothed, and k is 0, or infinite if one
    draw has a tenth of the weight.
    """
    terms = np.empty((len(TERMS), len(draws)))
    excess, grid = np.empty(tail), np.empty((3, 30 + int(math.sqrt(tail))))
    exponential = np.empty(tail)  # quantiles of the unit exponential distribution
    for i in range(tail):
        exponential[i] = -math.log1p(-(i + 0.5) / tail)

    for row in range(len(draws)):
        own, running = draws[row], sums[row]
        lowest = own[0]
        _add(own[tail : tail + 1], running)
        # Weights are exp(lowest − l), so the largest is 1. Unsmoothed, weight x likelihood is
        # the same for every draw, and `products` counts in that unit.
        weights, products = running[WEIGHT] * math.exp(lowest - running[LOWEST]), running[COUNT]
        _add(own[:tail], running)
        cutoff = math.exp(lowest - own[tail])
        for i in range(tail):
            excess[i] = math.exp(lowest - own[tail - 1 - i]) - cutoff
        shape = scale = np.nan
        if tail >= _SHORTEST_TAIL and own[tail] - lowest > _ROUNDING_ERROR:
            shape, scale = _fit_pareto(excess, grid)

        if math.isfinite(shape):
            for i in range(tail):
                quantile = math.expm1(shape * exponential[i]) / shape if shape else exponential[i]
                excess[i] = min(cutoff + scale * quantile, 1.0)
            weights += total(excess)
            reach = own[tail - 1] - lowest
            products *= exp(-reach)
            for i in range(tail):
                products += excess[i] * exp(own[tail - 1 - i] - own[tail - 1])
            elpd = own[tail - 1] + math.log(products / weights)
        else:
            elpd = lowest + math.log(running[COUNT] / running[WEIGHT])
            shape = 0.0 if running[WEIGHT] >= 10 and tail >= _SHORTEST_TAIL else np.inf

        lppd = running[HIGHEST] + math.log(running[LIKELIHOOD] / running[COUNT])
        variance = running[SQUARES] / (running[COUNT] - 1)
        if lowest == running[HIGHEST]:
            elpd, shape, lppd, variance = lowest, 0.0, lowest, 0.0
        elif lowest == -np.inf:
            elpd, shape, variance = lowest, np.inf, np.inf
        terms[0, row], terms[1, row], terms[2, row], terms[3, row] = elpd, shape, lppd, variance
    return terms
