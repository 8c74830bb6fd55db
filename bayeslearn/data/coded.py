"""Validated trials as flat numeric arrays: what every model is fitted to."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from bayeslearn.data.grouping import combined
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

# What a model explains: choices with response times, choices alone, or ratings on a scale.
Kind = Literal["timed-choice", "choice", "rating"]
KIND_NAMES = {"timed-choice": "timed choices", "choice": "choices", "rating": "ratings"}


@dataclass(frozen=True)
class Scale:
    """The possible responses: `points` evenly spaced values from `low` to `high`."""

    low: float = 0.0
    high: float = 100.0
    points: int = 101

    @property
    def step(self) -> float:
        return (self.high - self.low) / (self.points - 1)

    @property
    def values(self) -> np.ndarray:
        return np.linspace(self.low, self.high, self.points)


@dataclass(frozen=True, eq=False)
class CodedTrials:
    """Trials in learning order: by participant, then run, then trial.

    Every array has one entry per trial, and `table` one row per trial, in that order.
    """

    kind: Kind
    participants: tuple[str, ...]  # the file's own identifiers, in order of first appearance
    offsets: np.ndarray  # int64; participant p owns trials offsets[p]:offsets[p + 1]
    row: np.ndarray  # int64; where each trial stands in the input, counted from 0
    position: np.ndarray  # int64; counts a run's trials from 1, so 1 restarts learning
    cue_labels: tuple[str, ...]
    cues: np.ndarray  # int64 (trial, slot): indices into cue_labels first, then -1 in empty slots
    outcome: np.ndarray  # +1 for category A, -1 for B, or a value in scale units; NaN for none
    response: np.ndarray  # +1 or -1, or a value of `scale.values`; NaN for none
    reward: np.ndarray  # the chosen option's payoff, rescaled to 0..1; NaN for none
    time: np.ndarray  # seconds: the RT if SCORED, the limit crossed if censored, otherwise NaN
    status: np.ndarray  # int64; a constant of `bayeslearn.status`
    block: np.ndarray  # the block's number, counted from 1; NaN where the file has none
    probability: np.ndarray  # P(category A | cue); NaN where the file has none
    # The input's columns, with a fresh index, plus one tidy column named for each role present
    # (`participant` and `cue` as text, `rt` in seconds), and `reason` for trials not SCORED.
    table: pd.DataFrame
    input_index: pd.Index  # the input's own index, every row of it, in its own order
    categories: tuple[str, str] | None = None  # labels of A (the upper bound) and B
    scale: Scale | None = None
    deadline: float | None = None
    rt_window: tuple[float, float] | None = None
    source: str = "the data"  # the file's name, for messages and reports
    simulated: bool = False
    notes: tuple[str, ...] = ()  # conversions, assumptions and notices, for the report
    # The roles that have a tidy column in `table`, each with the columns it was read from.
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    line: np.ndarray | None = None  # int64; each trial's row as numbered in its file, if any
    file_column: str | None = (
        None  # the column of `table` that names the file, if there are several
    )

    def __len__(self) -> int:
        return len(self.status)

    @property
    def person(self) -> np.ndarray:
        """Each trial's index into `participants`."""
        return np.repeat(np.arange(len(self.participants)), np.diff(self.offsets))

    @property
    def run(self) -> np.ndarray:
        """Each trial's run, numbered through the whole experiment."""
        return np.cumsum(self.position == 1) - 1

    @property
    def cue_in_run(self) -> np.ndarray:
        """A code for each pattern of cues in each run, which is what a person learns about."""
        return combined(self.run, *self.cues.T)

    @property
    def cue_means(self) -> np.ndarray:
        """For each trial, the mean outcome of its cues in its run; NaN if they never had one."""
        unit, taught = self.cue_in_run, ~np.isnan(self.outcome)
        counts = np.bincount(unit, taught)
        totals = np.bincount(unit, np.where(taught, self.outcome, 0))
        return (totals / np.where(counts > 0, counts, np.nan)).take(unit)

    @property
    def scored(self) -> np.ndarray:
        """Which trials enter the likelihood, censored ones included."""
        return self.status != UNSCORED

    @property
    def from_rewards(self) -> bool:
        """Whether only the chosen option's payoff was shown, so that `outcome` is inferred."""
        return "reward" in self.roles

    def place(self, trial: int) -> str:
        """Where a trial stands, as the user sees it."""
        row = self.input_index[self.row[trial]] if self.line is None else self.line[trial]
        file = f" of {self.table[self.file_column].iloc[trial]}" if self.file_column else ""
        return f"row {row}{file}"

    def aligned(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """Per-trial values in the input's row order and index; NaN for rows that are not trials."""
        frame = pd.DataFrame(columns, index=self.row).reindex(range(len(self.input_index)))
        return frame.set_axis(self.input_index)


def censor(
    response: np.ndarray,
    rt: np.ndarray,
    deadline: float | None,
    rt_window: tuple[float, float] | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each timed trial's status, and the time at which it is scored. NaN means not recorded."""
    fastest, slowest = rt_window or (0.0, np.inf)
    slowest = min(slowest, deadline or np.inf)
    missed = np.isnan(response)
    waited = np.minimum(deadline or np.where(rt > 0, rt, np.nan), slowest)
    time = np.where(missed, waited, np.clip(rt, fastest, slowest))
    status = np.select(
        [np.isnan(time), missed | (rt > slowest), rt < fastest], [UNSCORED, SLOW, FAST], SCORED
    )
    return status, time
