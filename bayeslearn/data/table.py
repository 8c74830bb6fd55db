"""Each trial's status, and the tidy table that stands beside the arrays."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayeslearn.data.cells import Labels, as_numbers
from bayeslearn.data.coded import censor
from bayeslearn.data.sheet import unique_headers
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

NO_RESPONSE = "no response"
OFF_SCALE = "response off the scale"
NO_TIME = "no response time"
TOO_SLOW = "slower than the limit"
TOO_FAST = "faster than the limit"


def statuses(
    response: np.ndarray,
    rt: np.ndarray | None,
    deadline: float | None,
    rt_window: tuple[float, float] | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Status and scoring time. `rt` is None where times are not modelled."""
    if rt is None:
        return np.where(np.isnan(response), UNSCORED, SCORED), np.full(len(response), np.nan)
    return censor(response, rt, deadline, rt_window)


def reasons(status: np.ndarray, response: np.ndarray, given: np.ndarray) -> pd.Series:
    """Why each trial is not plainly scored. `given` is the response before it was checked."""
    trials = np.flatnonzero(status != SCORED)
    causes = {
        NO_RESPONSE: np.isnan(given[trials]),
        OFF_SCALE: np.isnan(response[trials]),
        TOO_SLOW: status[trials] == SLOW,
        TOO_FAST: status[trials] == FAST,
        NO_TIME: status[trials] == UNSCORED,
    }
    codes = np.full(len(status), -1, dtype=np.int8)
    codes[trials] = np.select(list(causes.values()), list(range(len(causes))))
    return Labels(codes, tuple(causes)).text()


def label_column(codes: np.ndarray, labels: tuple[str, ...]) -> pd.Series:
    """Indices as the user's own labels."""
    numbers = as_numbers(codes, list(labels))
    return Labels(codes, labels).text() if numbers is None else numbers


def set_aside(headers: Iterable[str], displaced: Iterable[str]) -> dict[str, str]:
    """New names for those of `headers` that must make way for tidy columns."""
    taken = list(headers)
    moved = [header for header in dict.fromkeys(displaced) if header in taken]
    names = unique_headers([*taken, *(f"{header}_input" for header in moved)])
    return dict(zip(moved, names[len(taken) :], strict=True))
