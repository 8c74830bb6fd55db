"""Integrals of the first-passage density over decision times and over starts, a batch at a time.

`biased` is None for a start midway between the bounds; see `series`.
"""

import math

import numpy as np

from bayeslearn.engine.jit import inlined, view
from bayeslearn.engine.vector_math import fill, largest
from bayeslearn.responses.series import exponentiate, exponents, first_passage


def _gauss_legendre(count: int) -> np.ndarray:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return np.array([(nodes + 1) / 2, weights / 2])


POINT_RULE = _gauss_legendre(1)
GENTLE_RULE = _gauss_legendre(5)
SHORT_RULE = _gauss_legendre(10)
START_RULE = _gauss_legendre(12)
LONG_RULE = _gauss_legendre(24)
NARROWEST_RANGE = 1e-6  # seconds; a narrower s_t changes the density by less than rounding does
_SHARP = 12.0  # drift times distance: the squared ratio of a decision time's mean to its SD

# A batch is a flat array of rows with a fixed length, so the compiler can see that they do not
# overlap. These are the rows' starts: inputs, outputs, and the working rows of one panel.
BATCH = 96
_STRIDE = BATCH  # not a power of two, or the rows would compete for the same cache sets
DRIFT, BOUNDARY, DRIFT_SD, CENTRE, WIDTH, SHIFT = (row * _STRIDE for row in range(6))
VALUE, D_DRIFT, D_BOUNDARY, D_DRIFT_SD, D_CENTRE, D_WIDTH = (r * _STRIDE for r in range(6, 12))
_ROOT, _SPAN, _MOVES_LOW, _MOVES_HIGH = (row * _STRIDE for row in range(12, 16))
_SUM, _UNWEIGHTED, _D_ROOT, _D_SPAN = (row * _STRIDE for row in range(16, 20))
_TILT, _Q, _FACTOR = (row * _STRIDE for row in range(20, 23))
# Only for a biased start. START is its distance from the response's bound, as a share of a.
START, START_RANGE, D_START, D_START_RANGE = (row * _STRIDE for row in range(23, 27))
_R, _START_NODE, _START_WEIGHT, _START_PLACE = (row * _STRIDE for row in range(27, 31))
BATCH_SIZE = 31 * _STRIDE


@inlined
def is_gentle(centre: float, width: float, v: float, a: float, w: float) -> bool:
    """Whether the density changes so little across a range that five nodes reach 1e-6."""
    earliest, per_centre = centre - width / 2, 1 / centre
    rise = ((a * w) ** 2 / (2 * earliest) + 2.5) * per_centre
    return (earliest > 0) & ((rise + math.pi**2 / (2 * a * a) + v * v / 2) * width < 5)


@inlined
def _start(batch: np.ndarray, i: int, biased: bool | None) -> float:
    return 0.5 if biased is None else batch[_START_NODE + i]


@inlined
def _eighth_root(t: float) -> float:
    return math.sqrt(math.sqrt(math.sqrt(t)))


@inlined
def _place_panel(
    batch: np.ndarray, count: int, first: float, last: float, biased: bool | None
) -> None:
    """Trim each panel to where the integrand is above about e^-18 of its peak."""
    for i in range(count):
        v, a, eta = batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i]
        low = batch[CENTRE + i] + first * batch[WIDTH + i]
        high = batch[CENTRE + i] + last * batch[WIDTH + i]
        start, z = max(low, 0.0), a * _start(batch, i, biased)
        slowing = (1 + eta * eta * start) * (1 + eta * eta * (start + 4 * a * a))
        decay = math.pi**2 / (2 * a * a) + (v + eta * eta * z) ** 2 / (2 * slowing)
        latest = max(min(high, start + (20 + abs(v) * z) / decay), 1e-30)
        earliest = max(low, z * z * latest / (z * z + (34 + 2 * abs(v) * z) * latest))
        _set_ends(batch, i, (low, high), earliest, latest)
    for i in range(count):
        z = batch[BOUNDARY + i] * _start(batch, i, biased)
        if batch[DRIFT + i] * z > _SHARP:
            _trim_to_spike(batch, i, z, first, last)


@inlined
def _trim_to_spike(batch: np.ndarray, i: int, z: float, first: float, last: float) -> None:
    """A strong drift arrives close to z / v, and nodes spread more widely would hit or miss that.

    The ends solve (z - v t)² / (2 t (1 + η² t)) = its least value in the panel + 15.
    """
    v, variance = batch[DRIFT + i], batch[DRIFT_SD + i] ** 2
    low = batch[CENTRE + i] + first * batch[WIDTH + i]
    high = batch[CENTRE + i] + last * batch[WIDTH + i]
    peak = max(min(max(z / v, low), high), 1e-30)
    fall = (z - v * peak) ** 2 / (2 * peak * (1 + variance * peak)) + 15
    reach = v * z + fall + math.sqrt(fall * (fall + 2 * v * z + 2 * variance * z * z))
    late = reach / max(v * v - 2 * fall * variance, 1e-30)
    trimmed = (batch[_ROOT + i] + batch[_SPAN + i]) ** 8 if batch[_MOVES_HIGH + i] == 0 else high
    latest = max(min(trimmed, late), 1e-30)
    _set_ends(batch, i, (low, high), min(max(low, z * z / reach), latest), latest)


@inlined
def _set_ends(batch: np.ndarray, i: int, limits: tuple, earliest: float, latest: float) -> None:
    (low, high), root_low, root_high = limits, _eighth_root(earliest), _eighth_root(latest)
    batch[_ROOT + i] = root_low
    batch[_SPAN + i] = root_high - root_low if high > 0 else 0.0
    # A trimmed end lies where the integrand has vanished, so moving it changes nothing.
    batch[_MOVES_LOW + i] = root_low / (8 * earliest) if earliest == low else 0.0
    batch[_MOVES_HIGH + i] = root_high / (8 * latest) if latest == high else 0.0


@inlined
def _add_panel(
    batch: np.ndarray,
    count: int,
    first: float,
    last: float,
    level: float,
    slope: float,
    rule: np.ndarray,
    biased: bool | None,
) -> None:
    """Add ∫ f(t) (level + slope (t - centre) / width) dt, and its derivatives, to the outputs.

    The limits are centre + first · width and centre + last · width. Nodes are Gauss-Legendre in
    r = t^(1/8), which resolves the leading edge as log time does but needs no exponential.
    """
    _place_panel(batch, count, first, last, biased)
    for i in range(count if math.isinf(last - first) else 0):
        # An open-ended panel needs more nodes, unless it lies late in a gently falling tail.
        v, a, eta = batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i]
        root, span = batch[_ROOT + i], batch[_SPAN + i]
        w = _start(batch, i, biased)
        fall = exponents(root**8, v, a, eta, w, biased)[2]
        fall -= exponents((root + span) ** 8, v, a, eta, w, biased)[2]
        if first < 0 or span > 0.4 * root or fall > 30:
            rule = LONG_RULE
    for row in (_SUM, _UNWEIGHTED, _D_ROOT, _D_SPAN):
        fill(batch[row : row + count], 0.0)
    for i in range(count):
        batch[_TILT + i] = slope / batch[WIDTH + i]
    for node in range(rule.shape[1]):
        place, node_weight = rule[0, node], rule[1, node]
        for i in range(count):
            t = (batch[_ROOT + i] + place * batch[_SPAN + i]) ** 8
            v, a, eta = batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i]
            batch[_Q + i], log_r, exponent = exponents(
                t, v, a, eta, _start(batch, i, biased), biased
            )
            batch[_FACTOR + i] = exponent - batch[SHIFT + i]
            if biased is not None:
                batch[_R + i] = log_r
        exponentiate(batch[_Q:][:count], batch[_R:][:count], batch[_FACTOR:][:count], biased)
        for i in range(count):
            r = batch[_ROOT + i] + place * batch[_SPAN + i]
            t, r6 = r**8, r**6
            dt_dr = 8 * r6 * r
            v, a, eta = batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i]
            f, d_t, d_v, d_a, d_eta, d_w = first_passage(
                t, v, a, eta, _start(batch, i, biased), batch[_Q + i], batch[_R + i], biased
            )
            size, tilt = node_weight * batch[_FACTOR + i], batch[_TILT + i]
            if biased is not None:
                size *= batch[_START_WEIGHT + i]
            weight = level + tilt * (t - batch[CENTRE + i])
            d_r = size * (dt_dr * dt_dr * (d_t * weight + f * tilt) + 56 * r6 * f * weight)
            mass = size * dt_dr * weight
            batch[_SUM + i] += mass * f
            batch[_UNWEIGHTED + i] += size * dt_dr * f
            batch[_D_ROOT + i] += d_r
            batch[_D_SPAN + i] += d_r * place
            batch[D_DRIFT + i] += batch[_SPAN + i] * mass * d_v
            batch[D_BOUNDARY + i] += batch[_SPAN + i] * mass * d_a
            batch[D_DRIFT_SD + i] += batch[_SPAN + i] * mass * d_eta
            if biased is not None:
                batch[D_START + i] += batch[_SPAN + i] * mass * d_w
                batch[D_START_RANGE + i] += batch[_SPAN + i] * mass * d_w * batch[_START_PLACE + i]

    first, last = max(first, -0.5), min(last, 0.5)  # an infinite end is always trimmed
    for i in range(count):
        span, per_width = batch[_SPAN + i], 1 / batch[WIDTH + i]
        value, unweighted = span * batch[_SUM + i], span * batch[_UNWEIGHTED + i]
        d_span = batch[_SUM + i] + span * batch[_D_SPAN + i]
        d_low = (span * batch[_D_ROOT + i] - d_span) * batch[_MOVES_LOW + i]
        d_high = d_span * batch[_MOVES_HIGH + i]
        batch[VALUE + i] += value
        batch[D_CENTRE + i] += d_low + d_high - slope * unweighted * per_width
        batch[D_WIDTH + i] += (
            first * d_low + last * d_high - (value - level * unweighted) * per_width
        )


@inlined
def _place_start(batch: np.ndarray, count: int, last: float, place: float, weight: float) -> None:
    """One node among the starts from which the bound can be reached in time, to about e^-14."""
    for i in range(count):
        v, a, eta = batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i]
        t = min(max(batch[CENTRE + i] + last * batch[WIDTH + i], 1e-30), 1e6)
        width = batch[START_RANGE + i]
        short = a * (batch[START + i] - width / 2) - v * t  # of the bound, from the nearest start
        reach = (math.sqrt(max(short, 0.0) ** 2 + 28 * t * (1 + eta * eta * t)) - short) / a
        kept = reach / width if reach < width and last < np.inf else 1.0
        batch[_START_PLACE + i], batch[_START_WEIGHT + i] = kept * place - 0.5, kept * weight
        batch[_START_NODE + i] = max(batch[START + i] + width * (kept * place - 0.5), 1e-9)


@view
def _add_over_starts(
    batch: np.ndarray, count: int, panel: tuple, rule: np.ndarray, biased: bool | None
) -> None:
    first, last, level, slope = panel
    has_range = biased is not None and largest(batch[START_RANGE : START_RANGE + count]) > 0
    starts = START_RULE if has_range else POINT_RULE
    for node in range(starts.shape[1]):
        if biased is not None:
            _place_start(batch, count, last, starts[0, node], starts[1, node])
        _add_panel(batch, count, first, last, level, slope, rule, biased)


@view
def _full_rule(biased: bool | None) -> np.ndarray:
    """From a start near the bound, the density rises and falls over many decades of time."""
    return SHORT_RULE if biased is None else LONG_RULE


@inlined
def clear_outputs(batch: np.ndarray, count: int) -> None:
    for row in (VALUE, D_DRIFT, D_BOUNDARY, D_DRIFT_SD, D_CENTRE, D_WIDTH, D_START, D_START_RANGE):
        fill(batch[row : row + count], 0.0)


@inlined
def density(batch: np.ndarray, count: int, gentle: bool, biased: bool | None) -> None:
    """Set the outputs to the density of the response, averaged over the non-decision range."""
    clear_outputs(batch, count)
    rule = GENTLE_RULE if gentle else _full_rule(biased)
    if biased is not None and largest(batch[WIDTH:][:count]) <= NARROWEST_RANGE:
        rule = POINT_RULE
    _add_over_starts(batch, count, (-0.5, 0.5, 1.0, 0.0), rule, biased)
    for i in range(count):
        per_width = 1 / batch[WIDTH + i]
        batch[VALUE + i] *= per_width
        batch[D_DRIFT + i] *= per_width
        batch[D_BOUNDARY + i] *= per_width
        batch[D_DRIFT_SD + i] *= per_width
        batch[D_CENTRE + i] *= per_width
        batch[D_WIDTH + i] = (batch[D_WIDTH + i] - batch[VALUE + i]) * per_width
        if biased is not None:
            batch[D_START + i] *= per_width
            batch[D_START_RANGE + i] *= per_width


@inlined
def add_tail(batch: np.ndarray, count: int, later: bool, biased: bool | None) -> None:
    """Add the probability of this response later, or earlier, than the batch's times."""
    edge = 0.5 if largest(batch[WIDTH : WIDTH + count]) > NARROWEST_RANGE else 0.0
    within = (-0.5, 0.5, 0.5, 1.0 if later else -1.0)
    beyond = (edge, np.inf, 1.0, 0.0) if later else (-np.inf, -edge, 1.0, 0.0)
    for panel in range(0 if edge else 1, 2):
        _add_over_starts(batch, count, beyond if panel else within, _full_rule(biased), biased)


@inlined
def switch_response(batch: np.ndarray, count: int) -> None:
    for i in range(count):
        batch[DRIFT + i] = -batch[DRIFT + i]
        batch[D_DRIFT + i] = -batch[D_DRIFT + i]
        batch[START + i] = 1 - batch[START + i]
        batch[D_START + i] = -batch[D_START + i]
