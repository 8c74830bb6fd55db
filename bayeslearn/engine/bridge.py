"""Bridge sampling (Meng and Wong 1996): the log of a density's integral, with its error."""

import math
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from scipy.optimize import brentq
from scipy.special import expit

_FAR = 30.0  # in log density


class Estimate(NamedTuple):
    value: float
    error: float  # Monte Carlo


def bridge(at_draws: np.ndarray, at_proposals: np.ndarray) -> Estimate:
    """From log(density / proposal) at equally many draws of each; the first may be autocorrelated.

    The error is that of Frühwirth-Schnatter (2004), and infinite if the two do not overlap.
    """

    def terms(value: float) -> tuple[np.ndarray, np.ndarray]:
        return expit(value - at_draws), expit(at_proposals - value)

    if at_proposals.max() < at_draws.min() - _FAR:
        return Estimate(at_draws.min(), math.inf)
    ends = at_draws.min() - 2 * _FAR, max(at_draws.max(), at_proposals.max()) + _FAR
    value = brentq(lambda x: np.subtract(*terms(x)).mean(), *ends)
    return Estimate(value, math.hypot(*map(relative_error, terms(value))))


def relative_error(values: np.ndarray) -> float:
    """Of the mean of a chain's values."""
    return float(array_stats.mcse(values[None] / values.mean(), method="mean"))
