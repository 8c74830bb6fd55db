"""What every rule with response times shares: lapses, non-decision time and one-bound passages.

A lapse is a uniform choice at a time with density 1/(1 + t)².
"""

import math
from typing import Any

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.engine.jit import inlined
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.status import FAST, SCORED, SLOW

# fmt: off
NON_DECISION = Parameter("non_decision", "T_er", "mean non-decision time",
                         "log", Prior(0.35, 0.6, 0.25), (0.01, 5), (0.21, 0.08), unit="s")
# fmt: on
LAPSES = (
    r"if lapse: With probability $\varepsilon$ a response is a random choice, at a time $t$ with "
    "density $1 / (1 + t)^2$."
)


@inlined
def log_shift(exponent: float, lapse: float) -> float:
    """A log factor to hold apart, where no lapse keeps the likelihood from underflowing."""
    return min(exponent + 300, 0.0) if lapse == 0 else 0.0


@inlined
def mix(value: float, contaminant: float, lapse: float) -> tuple:
    """(1 - ε) value + ε contaminant, and its log's derivatives by value and by ε."""
    mixture = (1 - lapse) * value + lapse * contaminant
    per_mixture = 1 / mixture if mixture > 0 else 0.0
    return mixture, (1 - lapse) * per_mixture, (contaminant - value) * per_mixture


@inlined
def contaminant(status: float, time: float, guess: float) -> float:
    """The likelihood of a lapse, which picks each option with probability `guess`."""
    survival = 1 / (1 + time)
    if status == SCORED:
        return survival * survival * guess
    if status == SLOW:
        return survival
    return time * survival if status == FAST else 1 - guess * time * survival


@inlined
def lapse_time() -> float:
    return 1 / (1 - np.random.random()) - 1


@inlined
def one_bound_time(speed: float, gap: float) -> float:
    """An inverse Gaussian time to cover `gap`, in a form that holds down to zero speed."""
    half_square, pull = np.random.standard_normal() ** 2 / 2, speed * gap
    time = gap**2 / (pull + half_square + math.sqrt(half_square * (2 * pull + half_square)))
    is_mirrored = np.random.random() * (gap + speed * time) > gap
    return (gap / speed) ** 2 / time if is_mirrored else time


# Readings of a person's fastest responses: the share of all their responses that are lapses.
LAPSE_SHARES = np.array([0.0, 0.02, 0.08, 0.25])


def rt_quantile(trials: CodedTrials, quantile: float) -> np.ndarray:
    """For each person; half a second for one who never responded."""
    timed = np.where(np.isin(trials.status, (SCORED, FAST)), trials.time, np.nan)
    people = (times[~np.isnan(times)] for times in np.split(timed, trials.offsets[1:-1]))
    return np.array([np.quantile(times, quantile) if times.size else 0.5 for times in people])


def readings_of_fast_responses(trials: CodedTrials, part: float = 0.85) -> list[dict[str, Any]]:
    """A person's fastest responses may be lapses. T_er is this part of the fastest decision."""
    return [
        {"non_decision": part * rt_quantile(trials, share), "lapse": share + 0.002}
        for share in LAPSE_SHARES
    ]


def possible_non_decision(
    trials: CodedTrials, constants: dict[str, float], part: float = 0.6
) -> dict[str, Any]:
    return {"non_decision": part * rt_quantile(trials, 0.0 if constants.get("lapse") == 0 else 0.1)}
