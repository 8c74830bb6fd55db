"""The transport map for the group's values, which are its means and then the rest."""

import math
from typing import NamedTuple

import numpy as np

from bayeslearn.engine.jit import entry_point, inlined
from bayeslearn.engine.shapes import skewed


class GroupMap(NamedTuple):
    """With offsets t = root @ skewed(z), the rest are centre + t, and mean i is

    centre_i + t_i sqrt(1 + Σ_j funnel_ij (exp(2 t_j) - 1)) + Σ_j slopes_ij (exp(t_j) - 1)

    for j in the rest. So a mean follows a spread, and is less certain when that spread is wide.
    """

    centre: np.ndarray
    skew: np.ndarray
    root: np.ndarray  # lower triangular, with nothing between the means and the rest
    slopes: np.ndarray
    funnel: np.ndarray  # has columns for the log spreads only, which come first among the rest


@inlined
def _offsets(own: GroupMap, z: np.ndarray, offsets: np.ndarray) -> float:
    """Fill in t, and return its log Jacobian."""
    log_jacobian = 0.0
    for j in range(offsets.size):
        value, slope, _ = skewed(z[j], own.skew[j])
        log_jacobian += math.log(slope * own.root[j, j])
        for i in range(j, offsets.size):
            offsets[i] += own.root[i, j] * value
    return log_jacobian


@inlined
def _widening(own: GroupMap, growth: np.ndarray, i: int) -> float:
    total = 1.0
    for j in range(own.funnel.shape[1]):
        total += own.funnel[i, j] * (growth[j] ** 2 - 1)
    return total


@entry_point
def forward(own: GroupMap, z: np.ndarray) -> tuple:
    """The group's values at the first coordinates of z, and the log Jacobian."""
    offsets, means = np.zeros(own.centre.size), len(own.slopes)
    log_jacobian = _offsets(own, z, offsets)
    growth = np.exp(offsets[means:])
    for i in range(means):
        widening = _widening(own, growth, i)
        offsets[i] *= math.sqrt(widening)
        log_jacobian += math.log(widening) / 2
        for j in range(growth.size):
            offsets[i] += own.slopes[i, j] * (growth[j] - 1)
    return own.centre + offsets, log_jacobian


@entry_point
def pull_back(own: GroupMap, z: np.ndarray, d_group: np.ndarray, d_z: np.ndarray) -> None:
    """Fill in the start of `d_z`, from the gradient `d_group` and that of the log Jacobian."""
    offsets, means, d_offsets = np.zeros(own.centre.size), len(own.slopes), d_group.copy()
    _offsets(own, z, offsets)
    growth = np.exp(offsets[means:])
    for i in range(means):
        widening = _widening(own, growth, i)
        d_offsets[i] *= math.sqrt(widening)
        by_widening = (d_offsets[i] * offsets[i] + 1) / widening
        for j in range(growth.size):
            d_offsets[means + j] += d_group[i] * own.slopes[i, j] * growth[j]
        for j in range(own.funnel.shape[1]):
            d_offsets[means + j] += by_widening * own.funnel[i, j] * growth[j] ** 2
    for j in range(offsets.size):
        _, slope, hyperbola = skewed(z[j], own.skew[j])
        d_z[j] = own.skew[j] / (hyperbola**3 * slope)
        for i in range(j, offsets.size):
            d_z[j] += d_offsets[i] * own.root[i, j] * slope
