"""Why our race weights for Miletić et al.'s experiment 4 differ from the paper's.

    python benchmarks/negative_drifts.py

An accumulator with a negative drift can still cross its bound. The race of the DMC toolbox gives
that no chance. This fits each person both ways, with a likelihood that shares no code with ours,
at the peak under one loose prior.
"""

import math

import numba
import numpy as np
import pandas as pd
from published import table
from scipy.optimize import minimize
from scipy.special import expit

NAMES = ["learning_rate", "threshold", "non_decision", "urgency", "difference_weight", "sum_weight"]
MEANS = np.array([-2.4, 0.44, -3, 0.15, 0.55, 0.05])  # on the link scales
SDS = np.array([0.6, 0.25, 1.5, 0.2, 0.4, 0.4])
FLOOR = 1e-10  # of a trial's likelihood, which would otherwise be 0


@numba.njit(error_model="numpy")
def accumulator(t, drift, bound):
    """The density and the distribution function of its time."""
    gap, mirrored = (bound - drift * t) / math.sqrt(2 * t), (bound + drift * t) / math.sqrt(2 * t)
    crossed = (math.erfc(gap) + math.exp(2 * bound * drift) * math.erfc(mirrored)) / 2
    return bound / math.sqrt(2 * math.pi * t**3) * math.exp(-gap * gap), crossed


@numba.njit(error_model="numpy")
def log_likelihood(parameters, cues, choices, rewards, times, negative_can_cross):
    rate, bound, non_decision, urgency, difference, summed = parameters
    values, total = np.zeros((cues.max() + 1, 3)), 0.0
    for cue, choice, reward, time in zip(cues, choices, rewards, times):  # noqa: B905 (Numba)
        q, likelihood = values[cue], 1.0 if time > non_decision else 0.0
        for i in range(3 if likelihood else 0):
            done, density = 1.0, 0.0
            for j in ((i + 1) % 3, (i + 2) % 3):
                drift = urgency + difference * (q[i] - q[j]) + summed * (q[i] + q[j])
                f, crossed = accumulator(time - non_decision, drift, bound)
                if drift < 0 and not negative_can_cross:
                    f = crossed = 0.0
                done, density = done * crossed, density * crossed + done * f
            likelihood *= density if i == choice else 1 - done
        total += math.log(max(likelihood, FLOOR))
        q[choice] += rate * (reward - q[choice])
    return total


def natural(links):
    return np.r_[expit(links[0]), np.exp(links[1:5]), links[5]]


def peak(person, negative_can_cross):
    trials = pd.factorize(person["set"])[0], *(person[x].values for x in ("choice", "reward", "rt"))

    def loss(z):
        return z @ z / 2 - log_likelihood(natural(MEANS + SDS * z), *trials, negative_can_cross)

    options = {"initial_simplex": -np.eye(7, 6), "xatol": 0.01, "fatol": 0.01}
    return natural(
        MEANS + SDS * minimize(loss, np.zeros(6), method="Nelder-Mead", options=options).x
    )


if __name__ == "__main__":
    frame = table("miletic2021/exp4_three_options.csv").query("rt > 0.15").astype({"choice": int})
    for can_cross in (True, False):
        peaks = [peak(person, can_cross) for _, person in frame.groupby("subject")]
        print(f"Negative drifts can cross: {can_cross}")
        print(pd.DataFrame(peaks, columns=NAMES).mean().round(2).to_string())
