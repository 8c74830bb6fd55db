"""The diffusion's density and distribution from the two long classical series.

Arguments broadcast: time, drift v towards the response, a, T_er, η and s_t, and then w,
the start's distance from the response's bound as a share of a.
"""

import numpy as np
from scipy.special import expit, logsumexp

# The tanh-sinh rule on (0, 1). Its nodes crowd at both ends, where these integrands are steep.
_STEP = 1 / 64
_S = np.arange(-3.2, 3.2, _STEP)
_NODES = expit(np.pi * np.sinh(_S))
_WEIGHTS = _STEP * np.pi * np.cosh(_S) * _NODES * expit(-np.pi * np.sinh(_S))


def log_decision_density(t, v, a, eta, w=0.5):
    u = np.where(t > 0, t, 1) / a**2
    early, late = np.minimum(u, 1), np.maximum(u, 1)
    # Each series is taken relative to its first term, so that neither underflows.
    images = sum((w + 2 * k) * np.exp(-2 * k * (w + k) / early) for k in range(-5, 6))
    waves = sum(
        k * np.sin(k * np.pi * w) * np.exp(-(k * k - 1) * np.pi**2 * late / 2) for k in range(1, 6)
    )
    driftless = np.where(
        u < 1,
        np.log(images) - w**2 / (2 * early) - np.log(2 * np.pi) / 2 - 1.5 * np.log(early),
        np.log(np.pi * waves) - np.pi**2 * late / 2,
    )
    spread = 1 + eta**2 * u * a**2
    tilt = ((eta * a * w) ** 2 + 2 * v * a * w - v**2 * u * a**2) / (2 * spread) - np.log(
        spread
    ) / 2
    return np.where(t > 0, driftless - 2 * np.log(a) + tilt, -np.inf)


def _log_integral(low, high, v, a, eta, w, weight=lambda share: 1.0):
    """Of the density over decision times, weighted by a function of the share of the way there."""
    low, high, v, a, eta, w = (x[..., None] for x in np.broadcast_arrays(low, high, v, a, eta, w))
    start = np.maximum(low, 0)
    length = np.maximum(high - start, 0)
    t = start + length * _NODES
    share = np.clip((t - low) / np.maximum(high - low, 1e-300), 0, 1)
    terms = log_decision_density(t, v, a, eta, w)
    with np.errstate(divide="ignore"):
        return logsumexp(terms + np.log(length * _WEIGHTS * weight(share)), axis=-1)


def log_density(rt, v, a, t_er, eta, s_t, w=0.5):
    t, width = np.asarray(rt - t_er), np.where(s_t > 0, s_t, 1.0)
    averaged = _log_integral(t - width / 2, t + width / 2, v, a, eta, w) - np.log(width)
    return np.where(s_t > 0, averaged, log_decision_density(t, v, a, eta, w))


def log_earlier(rt, v, a, t_er, eta, s_t, w=0.5):
    """This response, before `rt`."""
    low, high = rt - t_er - s_t / 2, rt - t_er + s_t / 2
    partly = _log_integral(low, high, v, a, eta, w, lambda share: 1 - share)
    return np.logaddexp(_log_integral(0 * low, low, v, a, eta, w), partly)


def log_later(rt, v, a, t_er, eta, s_t, w=0.5):
    """This response, after `rt`."""
    low, high = rt - t_er - s_t / 2, rt - t_er + s_t / 2
    partly = _log_integral(low, high, v, a, eta, w, lambda share: share)
    return np.logaddexp(_log_integral(high, np.maximum(high, 0) + 12 * a**2, v, a, eta, w), partly)


def log_either(tail, rt, v, a, t_er, eta, s_t, w=0.5):
    return np.logaddexp(tail(rt, v, a, t_er, eta, s_t, w), tail(rt, -v, a, t_er, eta, s_t, 1 - w))
