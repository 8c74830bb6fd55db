"""Validated trials as flat numeric arrays: what every model is fitted to."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayeslearn.data.grouping import combined
from bayeslearn.errors import InputError, unknown
from bayeslearn.status import UNSCORED

# What a model explains: choices with response times, choices alone, or ratings on a scale.
Kind = Literal["timed-choice", "choice", "rating"]
Task = Literal["categories", "options", "ratings"]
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
    task: Task
    participants: tuple[str, ...]  # the file's own identifiers, in order of first appearance
    offsets: np.ndarray  # int64; participant p owns trials offsets[p]:offsets[p + 1]
    row: np.ndarray  # int64; where each trial stands in the input, counted from 0
    position: np.ndarray  # int64; counts a run's trials from 1, so 1 restarts learning
    block: np.ndarray  # the block's number, counted from 1; NaN where the file has none
    cue_labels: tuple[str, ...]
    cues: np.ndarray  # int64 (trial, slot): indices into cue_labels first, then -1 in empty slots
    features: np.ndarray  # (trial, feature)

    # Whole numbers are int64 indices into their labels, with -1 for none.
    offered: np.ndarray  # (trial, slot): what could be chosen, packed to the left
    choice: np.ndarray
    correct: np.ndarray
    state: np.ndarray  # where a two-stage trial's first choice led
    choice_2: np.ndarray
    # A rating in scale units. For choices, +1 for the first slot and -1 for another. NaN for none.
    response: np.ndarray
    outcome: np.ndarray
    time: np.ndarray  # seconds: the RT if SCORED, the limit crossed if censored, otherwise NaN
    status: np.ndarray  # int64; a constant of `bayeslearn.status`

    # (trial, slot) in the file's units, NaN unless shown. Two stages have a slot for each
    # second-stage option of each state.
    payoffs: np.ndarray
    loss: np.ndarray  # the size of the loss within the chosen payoff; NaN without that role
    probability: np.ndarray  # P(category A | cue); NaN where the file has none
    # What people did not see: (trial, slot), or (trial, 0) where the file does not have it.
    chances: np.ndarray  # the probability that each option gives the higher payoff
    scheduled: np.ndarray  # what each option would pay
    scheduled_loss: np.ndarray

    # The input's columns, with a fresh index, plus a tidy one named for each role that has one
    # value a trial (`participant` and `cue` as text, `rt` in seconds), and `reason` for trials
    # not SCORED.
    table: pd.DataFrame
    input_index: pd.Index  # the input's own index, every row of it, in its own order
    labels: tuple[str, ...] = ()  # the options or categories; of two, A (the upper bound) is first
    listed_labels: tuple[str, ...] = ()  # the option `labels`, whose order a list of columns has
    state_labels: tuple[str, ...] = ()
    labels_2: tuple[str, ...] = ()
    no_categories: str | None = None  # why `correct` is unknown, as a message for the user
    # In timed choices, the label that is chosen by not responding: SCORED, with no time. Or -1.
    no_go: int = -1
    initial_value: float | None = None  # of every option, in the file's units
    scale: Scale | None = None
    deadline: float | None = None
    rt_window: tuple[float, float] | None = None
    source: str = "the data"  # the file's name, for messages and reports
    simulated: bool = False
    notes: tuple[str, ...] = ()  # conversions, assumptions and notices, for the report
    # The roles present, each with the columns of `table` that it was read from.
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    line: np.ndarray | None = None  # int64; each trial's row as numbered in its file, if any
    file_column: str | None = None  # the column of `table` that names each of several files
    carried: tuple[str, ...] = ()  # columns that a saved fit keeps although no model reads them
    narrowed: bool = False  # whether `table` has only the columns that a saved fit keeps

    def __len__(self) -> int:
        return len(self.status)

    @property
    def person(self) -> np.ndarray:
        """Each trial's index into `participants`."""
        return np.repeat(np.arange(len(self.participants)), np.diff(self.offsets))

    @property
    def run(self) -> np.ndarray:
        """Each trial's run, numbered through the whole experiment."""
        starts = np.flatnonzero(self.position == 1)
        return np.repeat(np.arange(len(starts)), np.diff(starts, append=len(self)))

    @property
    def pattern(self) -> np.ndarray:
        """A small code for each pattern of cues."""
        return self.cues[:, 0] + 1 if self.cues.shape[1] == 1 else combined(*self.cues.T)

    @property
    def cue_in_run(self) -> np.ndarray:
        """A code for each pattern of cues in each run, which is what a person learns about."""
        return combined(self.run, *self.cues.T)

    @property
    def cue_means(self) -> np.ndarray:
        """For each trial, the mean outcome of its cues in its run; NaN if they never had one."""
        taught, pattern = ~np.isnan(self.outcome), self.pattern
        unit = self.run * (pattern.max() + 1) + pattern
        if unit.max() > len(self):  # renumbering is slow, and needed only to keep counts small
            unit = combined(unit)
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

    @property
    def categories(self) -> tuple[str, ...] | None:
        """The labels of A and B, where there are just two."""
        return self.labels if len(self.labels) == 2 else None

    @property
    def paid_slots(self) -> int:
        """How many slots `payoffs` has."""
        return len(self.state_labels) * len(self.labels_2) or self.offered.shape[1]

    @property
    def paid_slot(self) -> np.ndarray:
        """The slot of `payoffs` that each trial's choices led to, or -1."""
        if self.state_labels:
            return np.where(self.choice_2 < 0, -1, self.state * len(self.labels_2) + self.choice_2)
        return slot_of(self.choice, self.offered)

    @property
    def payoff(self) -> np.ndarray:
        """What each trial's choice paid, in the file's units; NaN if that was not shown."""
        return in_slot(self.payoffs, self.paid_slot, np.nan)

    def per_person(self, values: np.ndarray) -> np.ndarray:
        """The sum of each person's values."""
        return np.add.reduceat(values, self.offsets[:-1], dtype=np.result_type(values, np.int64))

    def column(self, name: str, purpose: str = "") -> pd.Series:
        """A column of `table` that the user asked for. `purpose` is as in "to group by"."""
        if name in self.table:
            return self.table[name]
        problem = unknown(f"column of {self.source} {purpose}".strip(), name, self.table)
        advice = (
            " A saved fit keeps only the columns that it uses. To keep this one too, read the "
            f"trials with carry=[{name!r}] (--carry {name}) and fit again."
        )
        raise InputError(f"{problem}{advice * self.narrowed}")

    def with_columns(self, **columns: object) -> CodedTrials:
        return replace(self, table=self.table.assign(**columns))

    def place(self, trial: int) -> str:
        """Where a trial stands, as the user sees it."""
        row = self.input_index[self.row[trial]] if self.line is None else self.line[trial]
        file = f" of {self.table[self.file_column].iloc[trial]}" if self.file_column else ""
        return f"row {row}{file}"

    def aligned(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """Per-trial values in the input's row order and index; NaN for rows that are not trials."""
        frame = pd.DataFrame(columns, index=self.row).reindex(range(len(self.input_index)))
        return frame.set_axis(self.input_index)


def slot_of(label: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """Where each trial's `label` stands among those on offer, or -1."""
    slot = np.full(len(label), -1, dtype=np.int8)
    for place, column in enumerate(offered.T, 1):
        slot += (column == label).view(np.int8) * np.int8(place) * (label >= 0)
    return slot.astype(np.int64)


def in_slot(values: np.ndarray, slot: np.ndarray, empty: float) -> np.ndarray:
    """From (trial, slot) values, each trial's own; `empty` where its slot is -1."""
    if not values.size:
        return np.full(len(slot), empty)
    return np.where(slot < 0, empty, values.take(slot + np.arange(0, values.size, values.shape[1])))


def to_slot(
    values: np.ndarray, slot: np.ndarray, slots: int, others: np.ndarray | float = np.nan
) -> np.ndarray:
    """A (trial, slot) array with each trial's value in its own slot, and `others` in the rest."""
    spread = np.empty((len(slot), slots))
    spread.T[:] = others
    cells = slot.clip(0) + np.arange(0, spread.size, slots)
    spread.ravel()[cells] = np.where(slot < 0, np.nan, values)
    return spread


def absent_arrays(count: int) -> dict[str, Any]:
    """What trials hold for the roles that they lack."""
    forms = {
        ((count,), -1): "choice correct state choice_2",
        ((count, 0), -1): "offered",
        ((count,), np.nan): "response outcome time loss probability",
        ((count, 0), np.nan): "features payoffs chances scheduled scheduled_loss",
    }
    return {name: np.full(*form) for form, names in forms.items() for name in names.split()}
