"""The experiments of Chow et al., in which people predict a value."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bayeslearn.data.designs.design import Columns, Design, text


def _skewed(rng: np.random.Generator, size: int) -> np.ndarray:
    return (rng.gamma(2.0, size=size) - 2.0) / np.sqrt(2.0)


# Each distribution's departures from its mean.
_NOISE: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "fixed": lambda rng, size: np.zeros(size),
    "normal": lambda rng, size: rng.normal(0, 10, size),
    "uniform": lambda rng, size: rng.uniform(-25, 25, size),
    "positive-skew": lambda rng, size: 10 * _skewed(rng, size),
    "negative-skew": lambda rng, size: -10 * _skewed(rng, size),
    "narrow": lambda rng, size: rng.normal(0, 5, size),
    "wide": lambda rng, size: rng.normal(0, 15, size),
    "bimodal": lambda rng, size: rng.choice([-20.0, 20.0], size) + rng.normal(0, 5, size),
}


class _Cue(NamedTuple):
    label: str
    distribution: str
    mean: float  # NaN for a filler, whose mean follows the person's base rate
    trials: int


def _cues(distributions: list[str], means: list[int], trials: int, fixed: int) -> list[_Cue]:
    targets = [_Cue(f"{d}-{mean}", d, mean, trials) for d in distributions for mean in means]
    return targets + [_Cue(f"fixed-{mean}", "fixed", mean, fixed) for mean in (0, 100)]


def _chow(cues: list[_Cue], rng: np.random.Generator, people: int, trials: int) -> Columns:
    shares = np.array([cue.trials for cue in cues])
    counts = np.maximum(1, np.rint(shares * trials / shares.sum())).astype(int)
    one_person = np.repeat(np.arange(len(cues)), counts)
    shown = rng.permuted(np.tile(one_person, (people, 1)), axis=1).ravel()
    person, trial = np.divmod(np.arange(len(shown)), len(one_person))
    means = np.array([cue.mean for cue in cues], dtype=float)
    mean, between = means[shown], {}
    if (filler := np.isnan(means)).any():
        base_rate = np.array([30, 50, 70])[person % 3]
        needed = base_rate * counts.sum() - counts[~filler] @ means[~filler]
        mean = np.where(filler[shown], needed / counts[filler].sum(), mean)
        between = {"base_rate": base_rate}
    outcome = mean.copy()
    for index, cue in enumerate(cues):
        outcome[shown == index] += _NOISE[cue.distribution](rng, people * counts[index])
    return {
        "participant": person + 1,
        "trial": trial + 1,
        "cue": text(shown, [cue.label for cue in cues]),
        "outcome": np.clip(np.rint(outcome), 0, 100).astype(np.int64),
        "distribution": text(shown, [cue.distribution for cue in cues]),
        "mean": mean,
    } | between


def _chow_design(number: int, description: str, cues: list[_Cue], *assumed: str) -> Design:
    return Design(
        name=f"chow-{number}",
        kind="rating",
        description=f"Chow et al., experiment {number}: {description}",
        assumed=("30 participants", *assumed, "outcomes rounded and kept within 0 to 100"),
        trials=sum(cue.trials for cue in cues),
        build=partial(_chow, cues),
    )


CHOW_1 = _chow_design(
    1,
    "fixed, normal and uniform outcomes with means 25, 50 and 75",
    _cues(["fixed", "normal", "uniform"], [25, 50, 75], 21, 21),
    "normal SD 10",
    "uniform within 25 of the mean",
)
CHOW_2 = _chow_design(
    2,
    "means 15 to 85, with fillers that set a base rate of 30, 50 or 70 between people",
    _cues(["narrow"], [15, 30, 50, 70, 85], 20, 10)
    + [_Cue(f"filler-{number}", "narrow", np.nan, 25) for number in range(1, 7)],
    "normal outcomes with SD 5",
    "20 trials per target, 10 per fixed cue and 25 for each of 6 fillers",
)
CHOW_3 = _chow_design(
    3,
    "normal, positively and negatively skewed outcomes with means 35 and 65",
    _cues(["normal", "positive-skew", "negative-skew"], [35, 65], 40, 20),
    "SD 10",
    "skew from a gamma distribution of shape 2",
)
CHOW_4 = _chow_design(
    4,
    "narrow, wide and bimodal outcomes with means 35 and 65",
    _cues(["narrow", "wide", "bimodal"], [35, 65], 40, 20),
    "narrow SD 5 and wide SD 15",
    "modes 20 either side of the mean, each with SD 5",
)
