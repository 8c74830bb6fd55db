"""Several transport maps for one person, so that a chain never has to travel between modes.

A person's coordinates z give one candidate u_r = T_r(z) for each of their maps r. With weights
w_r(u) that sum to 1 at every u, the density of z is Σ_r w_r(u_r) p(u_r) |T_r'(z)|. Picking a map
in proportion to its term then gives an exact draw from p. When each map fits its own mode, every
term is close to a standard normal, and so is their sum: Warp-U, of Wang, Jones and Meng (2022).
A map that repeats another at -z removes skew, as Warp-III does (Meng and Schilling 2002).

Rows are sorted by `owner`.
"""

import math
from typing import NamedTuple

import numpy as np

from bayeslearn.engine.jit import entry_point, inlined


class Components(NamedTuple):
    """A normal mixture component for each row. w is their responsibilities."""

    centres: np.ndarray
    precisions: np.ndarray
    log_heights: np.ndarray


@inlined
def _log_component(components: Components, row: int, point: np.ndarray, slope: np.ndarray) -> float:
    value, centre = components.log_heights[row], components.centres[row]
    for k in range(point.size):
        slope[k] = 0.0
        for j in range(point.size):
            slope[k] -= components.precisions[row, k, j] * (point[j] - centre[j])
        value += slope[k] * (point[k] - centre[k]) / 2
    return value


@entry_point
def add_log_weights(
    components: Components,
    owner: np.ndarray,
    points: np.ndarray,
    values: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """Add log w_r, and its gradient, at each of row r's (row, point, coefficient) points."""
    rows, count, size = points.shape
    logs, slopes, first = np.empty(rows), np.empty((rows, size)), 0
    while first < rows:
        end = first + 1
        while end < rows and owner[end] == owner[first]:
            end += 1
        for r in range(first, end if end > first + 1 else first):
            for i in range(count):
                top, mass = -np.inf, 0.0
                for s in range(first, end):
                    logs[s] = _log_component(components, s, points[r, i], slopes[s])
                    top = max(top, logs[s])
                for s in range(first, end):
                    mass += math.exp(logs[s] - top)
                values[r, i] += logs[r] - top - math.log(mass)
                for s in range(first, end):
                    weight = (s == r) - math.exp(logs[s] - top) / mass
                    for k in range(size):
                        gradients[r, i, k] += weight * slopes[s, k]
        first = end


@entry_point
def sum_by_owner(terms: np.ndarray, owner: np.ndarray) -> tuple:
    """Each person's log Σ exp(term), and each row's share of that."""
    people = owner[-1] + 1
    top, mass, shares = np.full(people, -1e300), np.zeros(people), np.empty(terms.size)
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
