"""The density of a Wiener process's first passage at one time, with noise s = 1.

Drift v is signed towards the response, and the start lies a share w of a from that bound. With
u = t / a², z = a w and D = 1 + η²t,

    f = g(u, w) / a² · D^(-1/2) · exp((η²z² + 2vz - v²t) / 2D)
    g = (2π u³)^(-1/2) Σ (w + 2k) exp(-(w + 2k)² / 2u)  =  π Σ k sin(kπw) exp(-k²π²u / 2)

Four terms of the first series if u < 1/4, or else of the second, reach 1e-11. From midway the two
are one theta series, whose next term, 7q⁶, is below 1e-15:

    x = 1/u,     A = (8π u³)^(-1/2)    if u < 1/(2π)
    x = 4π² u,   A = π                 otherwise
    g = A · exp(-x/8) · (1 - 3q + 5q³),  with q = exp(-x)

`biased` is None for that case, so that Numba never sees the longer one.
"""

import math

import numpy as np

from bayeslearn.engine.jit import inlined
from bayeslearn.engine.vector_math import exp
from bayeslearn.responses.polynomial import fitted, polynomial

# sin(πw) / (w (1 - w)) and cos(πw) / (1/2 - w), in powers of (w - 1/2)².
_SINE = fitted(lambda y: np.cos(np.pi * np.sqrt(y)) / (0.25 - y), 6, 0, 0.25)
_COSINE = fitted(lambda y: np.pi * np.sinc(np.sqrt(y)), 6, 0, 0.25)


@inlined
def exponents(t: float, v: float, a: float, eta: float, w: float, biased: bool | None) -> tuple:
    """The logs of the series' two ratios, and of the density's exponential factor.

    Callers exponentiate them in a loop of its own: short loops keep the processor busier.
    """
    z = a * w
    tilt = (eta * eta * z * z + 2 * v * z - v * v * t) / (2 + 2 * eta * eta * t)
    if biased is None:
        early = 2 * math.pi * t < a * a
        x = (a * a if early else 4 * math.pi**2 * t) / (t if early else a * a)
        return -x, 0.0, tilt - x / 8
    early = 4 * t < a * a
    x = (a * a if early else math.pi**2 / 2 * t) / (t if early else a * a)
    first, second = (2 - 2 * w if early else 3.0), (2 + 2 * w if early else 5.0)
    return -x * first, -x * second, tilt - x * (w * w / 2 if early else 1.0)


@inlined
def exponentiate(q: np.ndarray, r: np.ndarray, factor: np.ndarray, biased: bool | None) -> None:
    for i in range(q.size):
        q[i], factor[i] = exp(q[i]), exp(factor[i])
    if biased is not None:
        for i in range(r.size):
            r[i] = exp(r[i])


@inlined
def _images(x: float, w: float, q: float, r: float) -> tuple:
    """The early series at u = 1/x, and its derivatives by log u and w, over one factor."""
    m1, m2, m3, last = w - 2, w + 2, w - 4, q * q * q * r
    t1, t2, t3 = m1 * q, m2 * r, m3 * last
    s0, s1, s2, s3 = w * w, m1 * t1, m2 * t2, m3 * t3
    value, cubes = w + t1 + t2 + t3, w * s0 + m1 * s1 + m2 * s2 + m3 * s3
    return value, x * cubes / 2 - 1.5 * value, 1 + q + r + last - x * (s0 + s1 + s2 + s3)


@inlined
def _waves(x: float, w: float, q: float, r: float) -> tuple:
    """The same for the late series, at u = 2x / π²."""
    offset = 0.5 - w
    sine = w * (1 - w) * polynomial(_SINE, offset * offset)
    cos1 = offset * polynomial(_COSINE, offset * offset)
    cos2, third, fourth = 2 * cos1 * cos1 - 1, q * r, r * r * r
    t2, t3, t4 = 4 * cos1 * q, (6 * cos2 + 3) * third, 16 * cos1 * cos2 * fourth
    d_w = cos1 + 4 * cos2 * q + cos1 * (18 * cos2 - 9) * third + (32 * cos2 * cos2 - 16) * fourth
    return sine * (1 + t2 + t3 + t4), -x * sine * (1 + 4 * t2 + 9 * t3 + 16 * t4), math.pi * d_w


@inlined
def first_passage(
    t: float, v: float, a: float, eta: float, w: float, q: float, r: float, biased: bool | None
) -> tuple:
    """f and its derivatives by t, v, a, η and w, each divided by the exponential factor."""
    per_both = 1 / (t * a)
    per_t, per_a = per_both * a, per_both * t
    per_spread = 1 / (1 + eta * eta * t)
    if biased is None:
        early, scale = 2 * math.pi * t < a * a, 1 / (8 * math.pi)
        x = a * a * per_t if early else 4 * math.pi**2 * t * per_a * per_a
        series, d_w = 1 - 3 * q + 5 * q * q * q, 0.0
        d_log_x = x * (3 * q - 15 * q * q * q - series / 8)
        d_log_u = -d_log_x - 1.5 * series if early else d_log_x
    else:
        early, scale = 4 * t < a * a, 1 / (2 * math.pi)
        images = _images(a * a * per_t, w, q, r)
        waves = _waves(math.pi**2 / 2 * t * per_a * per_a, w, q, r)
        series, d_log_u, d_w = images if early else waves
    lead = math.sqrt(per_spread * (per_t * scale if early else math.pi**2))
    lead *= a * per_t if early else per_a * per_a
    f, d_log_u = lead * series, lead * d_log_u
    # The mean drift of the trials that end here, and the displacement that drift has to explain.
    posterior_drift = (v + eta * eta * a * w) * per_spread
    surprise = (a * w - v * t) * per_spread
    return (
        f,
        d_log_u * per_t - f * (posterior_drift**2 + eta * eta * per_spread) / 2,
        f * surprise,
        f * posterior_drift * w - 2 * (d_log_u + f) * per_a,
        f * eta * (surprise * surprise - t * per_spread),
        f * posterior_drift * a + lead * d_w,
    )
