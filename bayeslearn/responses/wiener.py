"""Wiener first passage from midway between the bounds, with noise s = 1.

With that start, the small-time and large-time series are one theta series in u = t / a²:

    x = 1/u,     A = (8π u³)^(-1/2)    if u < 1/(2π)
    x = 4π² u,   A = π                 otherwise
    f = A/a² · exp(-x/8) · (1 - 3q + 5q³) · D^(-1/2) · exp((η²a²/4 + va - v²t) / 2D)

where q = exp(-x) and D = 1 + η²t. The next term, 7q⁶, is below 1e-15. Drift v is signed towards
the response. Everything else here is an integral of f over a panel of decision times.
"""

import math

import numpy as np

from bayeslearn.engine.jit import inlined
from bayeslearn.engine.vector_math import exp, fill, largest


def _gauss_legendre(count: int) -> np.ndarray:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return np.array([(nodes + 1) / 2, weights / 2])


GENTLE_RULE = _gauss_legendre(5)
SHORT_RULE = _gauss_legendre(10)
LONG_RULE = _gauss_legendre(24)
NARROWEST_RANGE = 1e-6  # seconds; a narrower s_t changes the density by less than rounding does

# A batch is a flat array of rows with a fixed length, so the compiler can see that they do not
# overlap. These are the rows' starts: inputs, outputs, and the working rows of one panel.
BATCH = 96
_STRIDE = BATCH  # not a power of two, or the rows would compete for the same cache sets
DRIFT, BOUNDARY, DRIFT_SD, CENTRE, WIDTH, SHIFT = (row * _STRIDE for row in range(6))
VALUE, D_DRIFT, D_BOUNDARY, D_DRIFT_SD, D_CENTRE, D_WIDTH = (r * _STRIDE for r in range(6, 12))
_ROOT, _SPAN, _MOVES_LOW, _MOVES_HIGH = (row * _STRIDE for row in range(12, 16))
_SUM, _UNWEIGHTED, _D_ROOT, _D_SPAN = (row * _STRIDE for row in range(16, 20))
_TILT, _Q, _FACTOR = (row * _STRIDE for row in range(20, 23))
BATCH_SIZE = 23 * _STRIDE


@inlined
def exponents(t: float, v: float, a: float, eta: float) -> tuple:
    """The logs of q and of the density's exponential factor.

    Callers exponentiate them in a loop of its own: short loops keep the processor busier.
    """
    early = 2 * math.pi * t < a * a
    x = (a * a if early else 4 * math.pi**2 * t) / (t if early else a * a)
    return -x, (eta * eta * a * a / 4 + v * a - v * v * t) / (2 + 2 * eta * eta * t) - x / 8


@inlined
def first_passage(t: float, v: float, a: float, eta: float, q: float) -> tuple:
    """(f, df/dt, df/dv, df/da, df/dη), each divided by the exponential factor."""
    early = 2 * math.pi * t < a * a
    per_both = 1 / (t * a)
    per_t, per_a = per_both * a, per_both * t
    x = a * a * per_t if early else 4 * math.pi**2 * t * per_a * per_a
    series = 1 - 3 * q + 5 * q * q * q
    spread = 1 + eta * eta * t
    per_spread = 1 / spread
    lead = math.sqrt(per_spread * (per_t * (1 / (8 * math.pi)) if early else math.pi**2))
    lead *= a * per_t if early else per_a * per_a
    f = lead * series

    d_log_x = x * (lead * (3 * q - 15 * q * q * q) - f / 8)
    d_log_u = -d_log_x - 1.5 * f if early else d_log_x
    # The mean drift of the trials that end here, and the displacement that drift has to explain.
    posterior_drift = (v + eta * eta * a / 2) * per_spread
    surprise = (a / 2 - v * t) * per_spread
    return (
        f,
        d_log_u * per_t - f * (posterior_drift**2 + eta * eta * per_spread) / 2,
        f * surprise,
        f * posterior_drift / 2 - 2 * (d_log_u + f) * per_a,
        f * eta * (surprise * surprise - t * per_spread),
    )


@inlined
def is_gentle(centre: float, width: float, v: float, a: float) -> bool:
    """Whether the density changes so little across a range that five nodes reach 1e-6."""
    earliest, per_centre = centre - width / 2, 1 / centre
    steepness = (a * a / (8 * earliest) + 2.5) * per_centre + math.pi**2 / (2 * a * a) + v * v / 2
    return (earliest > 0) & (steepness * width < 5)


@inlined
def _eighth_root(t: float) -> float:
    return math.sqrt(math.sqrt(math.sqrt(t)))


@inlined
def _place_panel(batch: np.ndarray, count: int, first: float, last: float) -> None:
    """Trim each panel to where the integrand is above about e^-18 of its peak."""
    for i in range(count):
        v, a, eta = batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i]
        low = batch[CENTRE + i] + first * batch[WIDTH + i]
        high = batch[CENTRE + i] + last * batch[WIDTH + i]
        start = max(low, 0.0)
        slowing = (1 + eta * eta * start) * (1 + eta * eta * (start + 4 * a * a))
        decay = math.pi**2 / (2 * a * a) + (v + eta * eta * a / 2) ** 2 / (2 * slowing)
        latest = max(min(high, start + (20 + abs(v) * a / 2) / decay), 1e-30)
        earliest = max(low, a * a * latest / (a * a + (136 + 4 * abs(v) * a) * latest))
        root_low, root_high = _eighth_root(earliest), _eighth_root(latest)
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
    gentle: bool,
) -> None:
    """Add ∫ f(t) (level + slope (t - centre) / width) dt, and its derivatives, to the outputs.

    The limits are centre + first · width and centre + last · width. Nodes are Gauss-Legendre in
    r = t^(1/8), which resolves the leading edge as log time does but needs no exponential.
    """
    _place_panel(batch, count, first, last)
    rule = GENTLE_RULE if gentle else SHORT_RULE
    for i in range(count if math.isinf(last - first) else 0):
        # An open-ended panel needs more nodes, unless it lies late in a gently falling tail.
        v, a, eta = batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i]
        root, span = batch[_ROOT + i], batch[_SPAN + i]
        fall = exponents(root**8, v, a, eta)[1] - exponents((root + span) ** 8, v, a, eta)[1]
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
            batch[_Q + i], exponent = exponents(
                t, batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i]
            )
            batch[_FACTOR + i] = exponent - batch[SHIFT + i]
        for i in range(count):
            batch[_Q + i], batch[_FACTOR + i] = exp(batch[_Q + i]), exp(batch[_FACTOR + i])
        for i in range(count):
            r = batch[_ROOT + i] + place * batch[_SPAN + i]
            t, r6 = r**8, r**6
            dt_dr = 8 * r6 * r
            f, d_t, d_v, d_a, d_eta = first_passage(
                t, batch[DRIFT + i], batch[BOUNDARY + i], batch[DRIFT_SD + i], batch[_Q + i]
            )
            size, tilt = node_weight * batch[_FACTOR + i], batch[_TILT + i]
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
def clear_outputs(batch: np.ndarray, count: int) -> None:
    for row in (VALUE, D_DRIFT, D_BOUNDARY, D_DRIFT_SD, D_CENTRE, D_WIDTH):
        fill(batch[row : row + count], 0.0)


@inlined
def density(batch: np.ndarray, count: int, gentle: bool) -> None:
    """Set the outputs to the density of the response, averaged over the non-decision range."""
    clear_outputs(batch, count)
    _add_panel(batch, count, -0.5, 0.5, 1.0, 0.0, gentle)
    for i in range(count):
        per_width = 1 / batch[WIDTH + i]
        batch[VALUE + i] *= per_width
        batch[D_DRIFT + i] *= per_width
        batch[D_BOUNDARY + i] *= per_width
        batch[D_DRIFT_SD + i] *= per_width
        batch[D_CENTRE + i] *= per_width
        batch[D_WIDTH + i] = (batch[D_WIDTH + i] - batch[VALUE + i]) * per_width


@inlined
def add_tail(batch: np.ndarray, count: int, later: bool) -> None:
    """Add the probability of this response later, or earlier, than the batch's times."""
    widest = largest(batch[WIDTH : WIDTH + count])
    if widest > NARROWEST_RANGE:
        _add_panel(batch, count, -0.5, 0.5, 0.5, 1.0 if later else -1.0, np.bool_(False))
    edge = 0.5 if widest > NARROWEST_RANGE else 0.0
    first, last = (edge, np.inf) if later else (-np.inf, -edge)
    _add_panel(batch, count, first, last, 1.0, 0.0, np.bool_(False))


@inlined
def switch_response(batch: np.ndarray, count: int) -> None:
    for i in range(count):
        batch[DRIFT + i] = -batch[DRIFT + i]
        batch[D_DRIFT + i] = -batch[D_DRIFT + i]
