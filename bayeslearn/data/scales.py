"""The nodes of the scale that ratings were given on, and heaps on its round numbers."""

from collections.abc import Sequence

import numpy as np

from bayeslearn.data.coded import CodedTrials, Scale
from bayeslearn.data.limits import MAX_NODES

DEFAULT_SCALE = (0.0, 100.0)
CONTINUOUS_POINTS = 101
MOST_EVIDENT_STEPS = 200
ON_GRID = 0.98  # the share of responses that a step must explain; the rest are slips


def find_scale(ratings: np.ndarray, given: Sequence[float] | None) -> Scale:
    """The responses that were possible, from the ends of the scale and the ratings given."""
    low, high, *step = given or DEFAULT_SCALE
    span = high - low
    if step:
        return Scale(low, high, round(span / step[0]) + 1)
    values, counts = np.unique(ratings[(ratings >= low) & (ratings <= high)], return_counts=True)

    def explains(steps: int) -> bool:
        nodes = (values - low) / span * steps
        return counts[np.abs(nodes - np.rint(nodes)) < 0.005].sum() >= ON_GRID * counts.sum()

    whole = low % 1 == 0 and high % 1 == 0 and span < MAX_NODES and (span > 1 or len(values) > 1)
    if whole and explains(int(span)):
        return Scale(low, high, int(span) + 1)
    if 3 <= len(values) <= 10 * MOST_EVIDENT_STEPS:
        for steps in filter(explains, range(2, MOST_EVIDENT_STEPS + 1)):
            return Scale(low, high, steps + 1)
    return Scale(low, high, CONTINUOUS_POINTS)


def off_scale(values: np.ndarray, scale: Scale) -> np.ndarray:
    slack = 1e-9 * (scale.high - scale.low)
    return (values < scale.low - slack) | (values > scale.high + slack)


def nearest_node(ratings: np.ndarray, scale: Scale) -> np.ndarray:
    """Each rating as one of `scale.values`; NaN if it is missing or off the scale."""
    usable = ~np.isnan(ratings) & ~off_scale(ratings, scale)
    nodes = np.rint((np.where(usable, ratings, scale.low) - scale.low) / scale.step)
    return np.where(usable, scale.values[nodes.astype(np.int64)], np.nan)


def heaping(coded: CodedTrials) -> tuple[float, float] | None:
    """The round step that ratings are heaped on, and the share that lie on it; or None."""
    return None if coded.scale is None else heap_of(coded.response, coded.scale)


def heap_of(response: np.ndarray, scale: Scale) -> tuple[float, float] | None:
    given = response[~np.isnan(response)]
    nodes = np.rint((given - scale.low) / scale.step).astype(np.int64)
    # The ends are left out of the test: answers pile up there without any rounding.
    counts = np.bincount(nodes, minlength=scale.points)
    inner, best = counts[1:-1], None
    if inner.sum() < 20:
        return None
    decade = 10.0 ** np.floor(np.log10(scale.step) + 1e-9)
    most = 0.15
    for step in (5 * decade, 10 * decade, 50 * decade, 100 * decade):
        multiples = scale.values / step
        is_round = np.abs(multiples - np.rint(multiples)) < 1e-6
        expected = is_round[1:-1].mean()
        if is_round[1:-1].sum() < 3 or expected > 0.5:
            continue
        excess = inner[is_round[1:-1]].sum() / inner.sum() - expected
        if excess > max(most, 4 * np.sqrt(expected * (1 - expected) / inner.sum())):
            best = float(f"{step:.3g}"), float(counts[is_round].sum() / len(given))
            # Heaps on tens are on fives too; heaps on fives leave only half of it to tens.
            most = max(most, 0.75 * excess)
    return best
