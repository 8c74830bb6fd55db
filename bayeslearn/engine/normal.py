"""The standard normal distribution function in logs, and its inverse, far into both tails."""

import math

from bayeslearn.engine.jit import inlined

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@inlined
def log_pdf(z: float) -> float:
    return -z * z / 2 - _LOG_ROOT_TWO_PI


@inlined
def log_cdf(z: float) -> float:
    if z < -35:  # where erfc is about to underflow
        x = 1 / (z * z)
        return log_pdf(z) + math.log((1 - x * (1 - 3 * x * (1 - 5 * x * (1 - 7 * x)))) / -z)
    tail = math.erfc(abs(z) / math.sqrt(2)) / 2
    return math.log1p(-tail) if z > 0 else math.log(tail)


@inlined
def quantile(log_probability: float) -> float:
    """The inverse of `log_cdf`. It stops growing at 37, where a probability rounds to 1."""
    upper = log_probability > -math.log(2)
    log_tail = math.log(max(-math.expm1(log_probability), 1e-300)) if upper else log_probability
    t = math.sqrt(-2 * log_tail)
    # Abramowitz and Stegun's 26.2.23 is good to 5e-4, and Halley's steps cube the error.
    z = (2.515517 + t * (0.802853 + t * 0.010328)) / (
        1 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    ) - t
    for _ in range(4):
        reached = log_cdf(z)
        hazard = math.exp(log_pdf(z) - reached)
        step = (log_tail - reached) / hazard
        z += step / (1 - step * (z + hazard) / 2)
        if abs(step) < 5e-4:
            break
    return -z if upper else z
