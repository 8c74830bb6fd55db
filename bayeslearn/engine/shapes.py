"""Increasing maps from a standard normal z to distributions that are not normal.

A skew suits a lopsided peak. A two-piece normal suits a parameter that the data bound on one
side: its posterior is the prior on one side of a knot, and falls steeply on the other.
"""

import math

import numpy as np

from bayeslearn.engine import normal
from bayeslearn.engine.jit import inlined

MEAN_HYPERBOLA = 1.3545  # of sqrt(1 + z²) for a standard normal z


@inlined
def skewed(z: float, skew: float) -> tuple:
    """z with one side stretched and the other squeezed: (value, slope, sqrt(1 + z²))."""
    hyperbola = np.sqrt(1 + z * z)
    return z + skew * (hyperbola - MEAN_HYPERBOLA), 1 + skew * z / hyperbola, hyperbola


@inlined
def unskewed(value: float, skew: float) -> float:
    shifted = value + skew * MEAN_HYPERBOLA
    return (shifted - skew * np.sqrt(shifted**2 + 1 - skew**2)) / (1 - skew**2)


@inlined
def _log_masses(rise: float, below: float, above: float) -> tuple:
    """The masses below and above 0, in units of the whole normal of which the lower is part."""
    g, h = rise / below, rise / above
    return normal.log_cdf(-g), normal.log_cdf(h) + (h - g) * (h + g) / 2 + math.log(below / above)


@inlined
def _log_sum(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@inlined
def two_piece(z: float, rise: float, below: float, above: float) -> tuple:
    """The t at z's quantile of the density ∝ exp(rise t - (s t)² / 2), where s is `below` for
    t < 0 and `above` for t > 0.

    Returns t, dt/dz, and the derivatives of t and of log dt/dz by z, rise, log below and log above.
    """
    lower, upper = _log_masses(rise, below, above)
    log_share, log_rest = normal.log_cdf(z), normal.log_cdf(-z)
    # A point above 0 is found in the mirror image, where it lies below.
    side, near, far = 1.0, below, above
    if log_share - log_rest > lower - upper:
        side, near, far, log_share = -1.0, above, below, log_rest
        lower, upper = _log_masses(-rise, near, far)
    g, h, mass = side * rise / near, side * rise / far, _log_sum(lower, upper)
    y = normal.quantile(log_share + mass)
    t, y_by_z = (y + g) / near, math.exp((y * y - z * z) / 2 + mass)

    at_knot, far_share = math.exp(normal.log_pdf(g) - mass), math.exp(upper - mass)
    mass_by_g, mass_by_h = -at_knot - far_share * g, far_share * h + at_knot * near / far
    mass_by_rise = mass_by_g / near + mass_by_h / far
    mass_by_near, mass_by_far = far_share - g * mass_by_g, -far_share - h * mass_by_h
    y_by_mass = math.exp(log_share + mass - normal.log_pdf(y))
    t_by_rise, slope_by_mass = (y_by_mass * mass_by_rise + 1 / near) / near, y * y_by_mass + 1
    t_by_near = side * ((y_by_mass * mass_by_near - g) / near - t)
    t_by_far = side * y_by_mass * mass_by_far / near
    slope_by_near, slope_by_far = slope_by_mass * mass_by_near - 1, slope_by_mass * mass_by_far
    of_t = (t_by_near, t_by_far) if side > 0 else (t_by_far, t_by_near)
    of_slope = (slope_by_near, slope_by_far) if side > 0 else (slope_by_far, slope_by_near)
    return (
        side * t,
        y_by_z / near,
        (y_by_z / near, t_by_rise, of_t[0], of_t[1]),
        (side * y * y_by_z - z, side * slope_by_mass * mass_by_rise, of_slope[0], of_slope[1]),
    )


@inlined
def from_two_piece(t: float, rise: float, below: float, above: float) -> float:
    side, near, far = (1.0, below, above) if t < 0 else (-1.0, above, below)
    lower, upper = _log_masses(side * rise, near, far)
    log_share = normal.log_cdf(side * (near * t - rise / near)) - _log_sum(lower, upper)
    return side * normal.quantile(log_share)
