"""Which block and which cue each trial is counted under, and which response it favours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslearn.data.cells import natural_order
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.errors import InputError, unknown
from bayeslearn.prediction.grouped import Cells, ratio

MOST_BLOCKS = 12
MOST_PANELS = 16


@dataclass(frozen=True, eq=False)
class Grouping:
    codes: np.ndarray  # each trial's index into `labels`
    labels: tuple[str, ...]
    meaning: str
    centres: tuple[float, ...] = ()  # where blocks stand on an axis

    @property
    def axis(self) -> tuple[np.ndarray, int]:
        """What `Cells.of` and `Cells.by` take."""
        return self.codes, len(self.labels)


def people(trials: CodedTrials) -> Cells:
    return Cells.of(trials.person, len(trials.participants))


def patterns(trials: CodedTrials) -> Grouping:
    """What is shown: a cue, or several together."""
    codes = combined(*trials.cues.T)
    shown = trials.cues[first_rows(codes)]
    names = ["+".join(trials.cue_labels[i] for i in row if i >= 0) or "no cue" for row in shown]
    return _in_natural_order(codes, names, "cue")


def _in_natural_order(codes: np.ndarray, names: list[str], meaning: str) -> Grouping:
    order = sorted(range(len(names)), key=lambda i: natural_order(names[i]))
    return Grouping(np.argsort(order)[codes], tuple(names[i] for i in order), meaning)


def block_groups(trials: CodedTrials, count: int | None = None, pool: bool = True) -> Grouping:
    """The file's blocks, if they divide runs and no `count` is asked for; else stretches of a run.

    With `pool`, neighbouring blocks are joined where there are too many to draw.
    """
    divides_runs = (np.diff(trials.block) != 0)[trials.position[1:] > 1].any()
    if count is None and divides_runs and not np.isnan(trials.block).any():
        numbers, rank = np.unique(trials.block, return_inverse=True)
        width = -(-len(numbers) // MOST_BLOCKS) if pool else 1
        return _stretches(rank // width, trials.block, "Block")
    # A few long runs must not push everyone else's trials into the first stretch.
    usual = int(np.quantile(np.bincount(trials.run), 0.75, method="higher"))
    count = min(count or (10 if trials.scale else 5), usual)
    stretch = np.minimum((trials.position - 1) * count // usual, count - 1)
    return _stretches(stretch, trials.position, "Trial in the run")


def _stretches(codes: np.ndarray, numbers: np.ndarray, meaning: str) -> Grouping:
    ends = pd.Series(numbers).groupby(codes).agg(["min", "max"]).to_numpy()
    labels = (f"{first:g}" if first == last else f"{first:g}–{last:g}" for first, last in ends)
    return Grouping(codes, tuple(labels), meaning, tuple(ends.mean(axis=1)))


def cue_groups(trials: CodedTrials, by: str | Sequence[str] = (), pool: bool = True) -> Grouping:
    """By the columns named, else by P(A) where every trial has one, else by what is shown.

    With `pool`, cues that are too many to draw are joined with those whose feedback is alike.
    """
    if by:
        groups = _column_groups(trials, [by] if isinstance(by, str) else list(by))
        if pool and len(groups.labels) > MOST_PANELS:
            raise InputError(
                f"Grouping by {groups.meaning} gives {len(groups.labels)} groups; the limit is "
                f"{MOST_PANELS}. Name fewer columns, or one with fewer values."
            )
        return groups
    if has_probabilities(trials):
        levels, codes = np.unique(trials.probability.round(4), return_inverse=True)
        if len(levels) <= MOST_PANELS:
            return Grouping(codes, tuple(f"P(A) = {p:g}" for p in levels), "probability")
    shown = patterns(trials)
    if not pool or len(shown.labels) <= MOST_PANELS:
        return shown
    if trials.scale is None:
        edges = np.linspace(50, 100, 6)
        return _ranges(100 * feedback_lean(trials)[1], edges, "{:g}–{:g}% valid", "validity")
    edges = np.linspace(trials.scale.low, trials.scale.high, 6)
    return _ranges(trials.cue_means, edges, "outcomes near {:g}–{:g}", "mean outcome")


def _column_groups(trials: CodedTrials, columns: list[str]) -> Grouping:
    for column in columns:
        if column not in trials.table:
            raise unknown(f"column of {trials.source}", column, trials.table)
    codes = combined(*(pd.factorize(trials.table[column])[0] for column in columns))
    rows = trials.table[columns].iloc[first_rows(codes)].astype(object)
    names = [", ".join(map(str, row)) for row in rows.to_numpy()]
    return _in_natural_order(codes, names, " and ".join(columns))


def _ranges(values: np.ndarray, edges: np.ndarray, label: str, meaning: str) -> Grouping:
    which = np.where(np.isnan(values), len(edges) - 1, np.digitize(values.round(9), edges[1:-1]))
    names = [*map(label.format, edges, edges[1:], strict=False), "no feedback"]
    found, codes = np.unique(which, return_inverse=True)
    return Grouping(codes, tuple(names[i] for i in found), meaning)


def has_probabilities(trials: CodedTrials) -> bool:
    return trials.scale is None and not np.isnan(trials.probability).any()


def feedback_lean(trials: CodedTrials) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, the likelier category (+1 for A, also at even odds) and its probability.

    Without a probability column, both come from the feedback. A cue may favour A for one person
    or run and B for another, but a run's few trials may also point the wrong way by chance. So
    each run's feedback is weighed, by Bayes' rule, against the share of runs that favour A.
    """
    if has_probabilities(trials):
        lean = trials.probability - 0.5
        return np.where(lean < 0, -1.0, 1.0), 0.5 + np.abs(lean)
    unit, pattern = trials.cue_in_run, patterns(trials).codes
    cue = pattern[first_rows(unit)]
    surplus = np.bincount(unit, np.nan_to_num(trials.outcome))
    count = np.bincount(unit, ~np.isnan(trials.outcome))
    mean = np.nan_to_num(ratio(np.bincount(cue, surplus), np.bincount(cue, count)))
    # Two outcomes of one cue in one run have a mean product of (2p - 1)², whichever way it leans.
    product = ratio(np.bincount(cue, surplus**2 - count), np.bincount(cue, count * (count - 1)))
    size = np.maximum(np.sqrt(np.fmax(product, 0)), np.abs(mean))
    evidence = np.arctanh(np.clip(size, 0.05, 0.98))
    prior = np.arctanh(np.clip(mean / np.maximum(size, 0.05), -0.998, 0.998))
    likelier = np.where(prior[cue] + surplus * evidence[cue] < 0, -1.0, 1.0)
    return likelier[unit], (1 + size[pattern]) / 2
