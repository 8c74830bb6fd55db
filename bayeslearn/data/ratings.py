"""Ratings, and the nodes of the scale they were given on."""

import numpy as np

from bayeslearn.data.cells import PLACEHOLDER
from bayeslearn.data.coded import CodedTrials, Scale
from bayeslearn.data.limits import MAX_NODES
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted
from bayeslearn.errors import InputError

DEFAULT_SCALE = (0.0, 100.0)
CONTINUOUS_POINTS = 101
MOST_EVIDENT_STEPS = 200
ON_GRID = 0.98  # the share of responses that a step must explain; the rest are slips
STRAY = 0.02  # the share of responses that may lie off the scale
_SET_SCALE = "Set scale to the lowest and highest possible response"


def read_values(sheet: Sheet, header: str) -> np.ndarray:
    values = sheet.numbers(header, "A rating model needs numbers on a scale.")
    return np.where(values == PLACEHOLDER, np.nan, values)


def find_scale(ratings: np.ndarray, given: tuple[float, ...] | None) -> Scale:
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


def check_default_scale(
    sheet: Sheet, header: str, ratings: np.ndarray, outcome: np.ndarray
) -> None:
    """A short scale spread over 101 nodes favours the model that can learn which are unused."""
    given = ratings[~np.isnan(ratings)]
    if len(given) < 3 or given.min() < 0 or given.min() == given.max():
        return
    if given.max() <= 1 or (len(given) >= 20 and given.max() <= 10 and not (outcome > 10).any()):
        ends = (0, 1) if given.max() <= 1 else (int(given.min()), int(np.ceil(given.max())))
        raise InputError(
            f"{sheet.source}, column {header!r}: every rating lies within {ends[0]} to {ends[1]}, "
            f"but the default scale is 0 to 100. {_SET_SCALE}, such as scale={ends}."
        )


def code_ratings(
    sheet: Sheet, header: str, ratings: np.ndarray, scale: Scale, notes: list[str]
) -> np.ndarray:
    off = off_scale(ratings, scale)
    strays, given = int(off.sum()), int((~np.isnan(ratings)).sum())
    if strays > max(3, STRAY * given) or strays > max(1, given / 3):
        sheet.refuse(header, off, _off_scale_problem(ratings, scale))
    if strays:
        first = int(off.argmax())
        notes.append(
            f"Off the scale, and not scored: {counted(strays, 'response')} "
            f"(the first is {ratings[first]:g} in {sheet.place(first)})."
        )
    response = nearest_node(ratings, scale)
    if moved := int((np.abs(response - ratings) > 0.005 * scale.step).sum()):
        notes.append(
            f"Taken to the nearest point of the scale: {counted(moved, 'response')}. "
            "To choose the points, give scale a step."
        )
    if heap := _heap(response, scale):
        notes.append(
            f"Responses are heaped on round numbers: {heap[1]:.0%} are multiples of {heap[0]:g}."
            + (" If no others were possible, give scale that step." if heap[1] == 1 else "")
        )
    return response


def check_outcomes(
    sheet: Sheet, header: str, outcome: np.ndarray, scale: Scale, notes: list[str]
) -> None:
    """Noise can carry an outcome a little past the scale. More than that is another unit."""
    off, span = off_scale(outcome, scale), scale.high - scale.low
    far = (outcome < scale.low - span / 4) | (outcome > scale.high + span / 4)
    many = off.sum() > max(1, 0.1 * len(outcome))
    sheet.refuse(header, off if many else far, _off_scale_problem(outcome, scale))
    if off.any():
        notes.append(f"Just off the scale, and learned as given: {counted(off.sum(), 'outcome')}.")
    if len(outcome) >= 20 and span >= 10 and np.nanmin(outcome) >= 0 and np.nanmax(outcome) == 1:
        notes.append(
            f"Outcomes lie within 0 to 1, but the scale runs to {scale.high:g}. "
            "Outcomes must be in the units of the responses."
        )


def _off_scale_problem(values: np.ndarray, scale: Scale) -> str:
    seen = values[~np.isnan(values)]
    return (
        f"is off the scale of {scale.low:g} to {scale.high:g}, and the column runs from "
        f"{seen.min():g} to {seen.max():g}. {_SET_SCALE}, or mend the cells."
    )


def heaping(coded: CodedTrials) -> tuple[float, float] | None:
    """The round step that ratings are heaped on, and the share that lie on it; or None."""
    return None if coded.scale is None else _heap(coded.response, coded.scale)


def _heap(response: np.ndarray, scale: Scale) -> tuple[float, float] | None:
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
