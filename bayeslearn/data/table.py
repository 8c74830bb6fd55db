"""Each trial's status, and the tidy table that stands beside the arrays."""

import numpy as np
import pandas as pd

from bayeslearn.data.cells import Labels, typed_cells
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
    causes = {
        NO_RESPONSE: np.isnan(given),
        OFF_SCALE: np.isnan(response),
        TOO_SLOW: status == SLOW,
        TOO_FAST: status == FAST,
        NO_TIME: status == UNSCORED,
    }
    codes = np.select([status == SCORED, *causes.values()], list(range(-1, len(causes))))
    return Labels(codes, tuple(causes)).text()


def category_column(signs: np.ndarray, categories: tuple[str, str]) -> pd.Series:
    """+1 and -1 as the user's own labels."""
    return typed_cells(np.where(np.isnan(signs), -1, signs < 0), list(categories))


def set_aside(table: pd.DataFrame, headers: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table with `headers` renamed to make way for tidy columns, and their new names."""
    headers = [header for header in headers if header in table]
    names = unique_headers([*table.columns, *(f"{header}_input" for header in headers)])
    renamed = dict(zip(headers, names[table.shape[1] :], strict=True))
    return table.rename(columns=renamed), renamed
