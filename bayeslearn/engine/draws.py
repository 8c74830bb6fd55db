"""Random responses from each response rule: (response, RT or None) for every trial.

Each function takes what the rule's scoring kernel takes: its source and its parameters by trial.
"""

import numpy as np
from scipy.special import expit

from bayeslearn.engine.interface import Sequence


def _one_bound_time(rng: np.random.Generator, speed: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Inverse Gaussian times to cover `gap`, in a form that holds down to zero speed."""
    half_square = rng.standard_normal(speed.size) ** 2 / 2
    pull = speed * gap
    time = gap**2 / (pull + half_square + np.sqrt(half_square * (2 * pull + half_square)))
    mirrored = rng.random(speed.size) * (gap + speed * time) > gap
    time[mirrored] = (gap[mirrored] / speed[mirrored]) ** 2 / time[mirrored]
    return time


def decision_times(rng: np.random.Generator, drift: np.ndarray, boundary: np.ndarray) -> np.ndarray:
    """Exact first-passage times from midway, which do not depend on the bound that is reached.

    A time to the nearer-drifting bound alone is kept with the probability that the path had not
    touched the other bound before. At least half are kept.
    """
    times, waiting = np.empty(drift.size), np.arange(drift.size)
    while waiting.size:
        times[waiting] = _one_bound_time(rng, np.abs(drift[waiting]), boundary[waiting] / 2)
        u = np.minimum(times[waiting] / boundary[waiting] ** 2, 1e3)
        early = u < 1 / (2 * np.pi)
        x = np.where(early, 1 / u, 4 * np.pi**2 * u)
        q = np.exp(-x)
        # The two-bound density over the one-bound density, which is the early series' first term.
        lead = np.where(early, 1, np.pi * np.sqrt(8 * np.pi * u**3) * np.exp((1 / u - x) / 8))
        waiting = waiting[rng.random(waiting.size) >= lead * (1 - 3 * q + 5 * q**3)]
    return times


def _signs(rng: np.random.Generator, chance_of_a: np.ndarray) -> np.ndarray:
    return np.where(rng.random(chance_of_a.size) < chance_of_a, 1.0, -1.0)


def diffusion(
    rng: np.random.Generator, trials: Sequence | None, source: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    boundary, non_decision, drift_sd, non_decision_range, lapse = parameters
    count = len(source)
    drift = source[:, 0] + drift_sd * rng.standard_normal(count)
    rt = decision_times(rng, drift, boundary)
    rt += non_decision + non_decision_range * (rng.random(count) - 0.5)
    lapsed, quantile = rng.random(count) < lapse, rng.random(count)
    response = _signs(rng, np.where(lapsed, 0.5, expit(drift * boundary)))
    return response, np.where(lapsed, quantile / (1 - quantile), rt)


def choice(
    rng: np.random.Generator, trials: Sequence, source: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, None]:
    (lapse,) = parameters
    return _signs(rng, (1 - lapse) * expit(source[:, 0]) + lapse / 2), None


def _pick(rng: np.random.Generator, weights: np.ndarray) -> np.ndarray:
    cumulative = np.cumsum(weights, axis=1)
    return (cumulative < rng.random((len(weights), 1)) * cumulative[:, -1:]).sum(axis=1)


def rating(
    rng: np.random.Generator, trials: Sequence, source: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, None]:
    consistency, lapse, rounding = parameters
    count, nodes = source.shape
    logits = (3**consistency - 1)[:, None] * (source - source.max(axis=1, keepdims=True))
    node = _pick(rng, np.exp(logits, out=logits))
    rounds = rng.random(count) < rounding
    node[rounds] = _pick(rng, trials.rounding.T[node[rounds]])
    node = np.where(rng.random(count) < lapse, rng.integers(nodes, size=count), node)
    return node.astype(float), None
