"""Several whitening maps for one person, so that a chain never has to travel between modes.

A person's coordinates z give one candidate u_r = T_r(z) for each of their rows r. With weights
w_r(u) that sum to 1 at every u, the density of z is Σ_r w_r(u_r) p(u_r) |T_r'(z)|. Picking a row
in proportion to its term then gives an exact draw from p. When each map fits its own mode, every
term is close to a standard normal, and so is their sum. A row that repeats another at -z removes
skew, and steps in where the other meets a cliff.
"""

import math

import numpy as np

from bayeslearn.engine.jit import entry_point, inlined


@inlined
def _log_bump(
    point: np.ndarray, centre: np.ndarray, precision: np.ndarray, slope: np.ndarray
) -> float:
    value = 0.0
    for k in range(point.size):
        slope[k] = 0.0
        for j in range(point.size):
            slope[k] -= precision[k, j] * (point[j] - centre[j])
        value += slope[k] * (point[k] - centre[k]) / 2
    return value


@entry_point
def log_weights(
    points: np.ndarray,
    owner: np.ndarray,
    centres: np.ndarray,
    precisions: np.ndarray,
    log_heights: np.ndarray,
) -> tuple:
    """log w_r at row r's point, and its gradient. w is a softmax of the person's Gaussian bumps.

    Rows are sorted by `owner`.
    """
    rows, size = points.shape
    values, gradients = np.zeros(rows), np.zeros((rows, size))
    bumps, slopes = np.empty(rows), np.empty((rows, size))
    first = 0
    while first < rows:
        end = first + 1
        while end < rows and owner[end] == owner[first]:
            end += 1
        for r in range(first, end if end > first + 1 else first):
            top, mass = -np.inf, 0.0
            for s in range(first, end):
                bumps[s] = log_heights[s] + _log_bump(
                    points[r], centres[s], precisions[s], slopes[s]
                )
                top = max(top, bumps[s])
            for s in range(first, end):
                mass += math.exp(bumps[s] - top)
            values[r] = bumps[r] - top - math.log(mass)
            for s in range(first, end):
                weight = (s == r) - math.exp(bumps[s] - top) / mass
                for k in range(size):
                    gradients[r, k] += weight * slopes[s, k]
        first = end
    return values, gradients


@entry_point
def sum_by_owner(terms: np.ndarray, owner: np.ndarray) -> tuple:
    """Each person's log Σ exp(term), and each row's share of it."""
    people = owner[-1] + 1
    top, mass, shares = np.empty(people), np.zeros(people), np.empty(terms.size)
    for p in range(people):
        top[p] = -1e300
    for r in range(terms.size):
        top[owner[r]] = max(top[owner[r]], terms[r])
    for r in range(terms.size):
        shares[r] = math.exp(terms[r] - top[owner[r]])
        mass[owner[r]] += shares[r]
    for r in range(terms.size):
        shares[r] /= max(mass[owner[r]], 1.0)
    for p in range(people):
        top[p] += math.log(mass[p]) if mass[p] > 0 else -np.inf
    return top, shares
