"""Which block and which cue each trial is counted under."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from bayeslearn.data.cells import natural_order
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.errors import InputError, check_count
from bayeslearn.prediction.better import Better, better_options
from bayeslearn.prediction.grouped import Cells

MOST_BLOCKS = 12
MOST_PANELS, MOST_OPTIONS = 16, 8
POOLED = ("validity", "mean outcome", "lead")  # the meanings of groups of many cues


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


class Layout:
    """The trials, sorted into cells. With `pool`, there are few enough of them to draw."""

    def __init__(
        self,
        trials: CodedTrials,
        by: str | Sequence[str] = (),
        blocks: int | None = None,
        pool: bool = True,
    ) -> None:
        if blocks is not None:
            check_count("blocks", blocks, 1)
        self.trials, self.better = trials, better_options(trials)
        self.accuracy = "chose_better" if self.better else "chose_a"  # the statistic's name
        if self.better and ((trials.correct >= 0).any() or not trials.from_rewards):
            self.accuracy = "chose_likelier"
        self.cues = cue_groups(trials, self.better, by, pool)
        self.blocks = block_groups(trials, blocks, pool)
        self.people = Cells.of(trials.person, len(trials.participants))
        self.own_blocks = self.people.by(*self.blocks.axis)
        self.own_cues = self.people.by(*self.cues.axis)
        self.cells = self.own_cues.by(*self.blocks.axis)

    def is_correct(self, response: np.ndarray) -> np.ndarray:
        """1, 0 or NaN. Where no option is known to be better, the first on offer stands in."""
        correct = self.better.as_good if self.better else self.trials.offered[:, :1]
        return np.where(np.isnan(response), np.nan, (response == correct.T).any(axis=0))


def patterns(trials: CodedTrials) -> Grouping:
    """What is shown: a cue, or several together."""
    codes = combined(*trials.cues.T)
    shown = trials.cues[first_rows(codes)]
    names = ["+".join(trials.cue_labels[i] for i in row if i >= 0) or "no cue" for row in shown]
    return _in_natural_order(codes, names, "cue")


def _with_offers(trials: CodedTrials, cues: Grouping) -> Grouping:
    """Cues, divided further where the options that come with them change."""
    offers = np.sort(trials.offered, axis=1)
    codes = combined(cues.codes, *offers.T)
    if codes.max() < len(cues.labels):
        return cues
    names = [
        f"{cues.labels[cues.codes[i]]}: " * (len(cues.labels) > 1)
        + " vs ".join(sorted((trials.labels[k] for k in offers[i] if k >= 0), key=natural_order))
        for i in first_rows(codes)
    ]
    return _in_natural_order(codes, names, "offer")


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
    usual = usual_length(trials)
    count = min(count or (10 if trials.scale else 5), usual)
    stretch = np.minimum((trials.position - 1) * count // usual, count - 1)
    return _stretches(stretch, trials.position, "Trial in the run")


def usual_length(trials: CodedTrials) -> int:
    """Of a run. A few long ones must not push everyone else's trials into the first stretch."""
    return int(np.quantile(np.bincount(trials.run), 0.75, method="higher"))


def _stretches(codes: np.ndarray, numbers: np.ndarray, meaning: str) -> Grouping:
    ends = pd.Series(numbers).groupby(codes).agg(["min", "max"]).to_numpy()
    labels = (f"{first:g}" if first == last else f"{first:g}–{last:g}" for first, last in ends)
    return Grouping(codes, tuple(labels), meaning, tuple(ends.mean(axis=1)))


def cue_groups(
    trials: CodedTrials, better: Better | None, by: str | Sequence[str], pool: bool
) -> Grouping:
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
    if not np.isnan(trials.probability).any():
        levels, codes = np.unique(trials.probability.round(4), return_inverse=True)
        if len(levels) <= MOST_PANELS:
            return Grouping(codes, tuple(f"P(A) = {p:g}" for p in levels), "probability")
    shown = _with_offers(trials, patterns(trials))
    if not pool or len(shown.labels) <= MOST_PANELS:
        return shown
    if trials.scale:
        edges = np.linspace(trials.scale.low, trials.scale.high, 6)
        return _ranges(trials.cue_means, edges, "outcomes near {:g}–{:g}", "mean outcome")
    if better is None:
        return Grouping(np.zeros(len(trials), int), ("all trials",), "all")
    if trials.from_rewards and len(trials.cue_labels) > 1 and len(trials.labels) <= MOST_OPTIONS:
        return _by_better_response(trials, better)
    if (trials.correct >= 0).any():
        validity = Cells.of(*shown.axis).mean(better.worth)[shown.codes]
        return _ranges(100 * validity, np.linspace(0, 100, 11), "{:g}–{:g}% valid", "validity")
    lead = np.where(np.isfinite(better.lead), better.lead, np.nan)
    edges = np.nanquantile(lead, np.linspace(0, 1, 4))
    return _ranges(lead, edges, "better by {:.2g}–{:.2g}", "lead")


def _by_better_response(trials: CodedTrials, better: Better) -> Grouping:
    """And by whether the cue's payoffs in its run are losses, if only some cues' are."""
    unit = trials.cue_in_run
    loses = (np.bincount(unit, np.nan_to_num(trials.payoff)) < 0)[unit]
    endings = (", gains", ", losses") if 0 < loses.mean() < 1 else ("", "")
    codes = combined(better.label, 1 * loses)
    first = first_rows(codes)
    names = [f"{trials.labels[better.label[i]]} is better{endings[int(loses[i])]}" for i in first]
    return _in_natural_order(codes, names, "kind of cue")


def _column_groups(trials: CodedTrials, columns: list[str]) -> Grouping:
    codes = combined(*(pd.factorize(trials.column(x, "to group by"))[0] for x in columns))
    rows = trials.table[columns].iloc[first_rows(codes)].astype(object)
    names = [", ".join(map(str, row)) for row in rows.to_numpy()]
    return _in_natural_order(codes, names, " and ".join(columns))


def _ranges(values: np.ndarray, edges: np.ndarray, label: str, meaning: str) -> Grouping:
    which = np.where(np.isnan(values), len(edges) - 1, np.digitize(values.round(9), edges[1:-1]))
    names = [*map(label.format, edges, edges[1:], strict=False), "no feedback"]
    found, codes = np.unique(which, return_inverse=True)
    return Grouping(codes, tuple(names[i] for i in found), meaning)


def set_sizes(trials: CodedTrials) -> np.ndarray:
    """How many cues each run has."""
    return np.bincount(trials.run[first_rows(trials.cue_in_run)])


def usual_states(trials: CodedTrials) -> np.ndarray:
    """(person, first choice) states: the one-to-one pairing that fits most of their trials."""
    people = Cells.of(trials.person, len(trials.participants))
    cells = people.by(trials.choice.clip(0), len(trials.labels))
    counts = cells.by(trials.state.clip(0), len(trials.state_labels)).count(trials.state >= 0)
    usual = counts.argmax(axis=2)
    for own, seen in zip(usual, counts, strict=True):
        choices, states = linear_sum_assignment(seen, maximize=True)
        own[choices] = states
    return usual
