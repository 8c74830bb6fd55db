"""The order in which trials were learned."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslearn.data.cells import Labels, to_numbers
from bayeslearn.data.cues import Cues, read_cues, stimuli
from bayeslearn.data.grouping import (
    changes,
    combined,
    count_within,
    first_rows,
    ranks,
    repeats,
    sorted_rows,
)
from bayeslearn.data.roles import Roles, unused, with_key
from bayeslearn.data.runs import read_participants, read_runs
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted, joined, mapping


@dataclass(frozen=True)
class Layout:
    """What is the same for every kind of model. Arrays are in the sheet's row order."""

    people: Labels
    runs: Labels
    cues: Cues
    trial: np.ndarray | None
    block: np.ndarray
    order: np.ndarray | slice  # the sheet's rows in learning order; a slice saves copying
    position: np.ndarray  # in learning order: counts a run's trials from 1


def read_layout(sheet: Sheet, roles: Roles, split_cues: bool, notes: list[str]) -> Layout:
    people = read_participants(sheet, roles, notes)
    if "cue" not in roles and roles.get("features"):
        cues = stimuli(sheet, roles["features"], notes)
    else:
        cues = read_cues(sheet, roles.get("cue", ()), split_cues, notes)
    block = _read_blocks(sheet, roles.get("block", ()), people.codes, notes)
    trial = None
    if roles.get("trial"):
        (header,) = roles["trial"]
        remedy = "To keep the file's row order instead, map the role trial to nothing."
        trial = sheet.numbers(header, remedy)
        sheet.refuse(header, np.isnan(trial), f"is no trial number. {remedy}")
    runs = read_runs(sheet, roles.get("run", ()), people.codes, trial, notes)
    run = combined(people.codes, runs.codes)
    order = sorted_rows(people.codes, run)
    if trial is not None:
        order = _by_trial(sheet, roles, order, run, trial, block, cues.patterns.codes, notes)
    position = count_within(changes(run[order]))
    rows = slice(None) if (order[1:] > order[:-1]).all() else order
    return Layout(people, runs, cues, trial, block, rows, position)


def _read_blocks(
    sheet: Sheet, headers: tuple[str, ...], person: np.ndarray, notes: list[str]
) -> np.ndarray:
    if not headers:
        return np.full(len(sheet), np.nan)
    block = to_numbers(sheet.frame[headers[0]])
    if np.isinf(block).any():
        notes.append(f"Blocks in {headers[0]!r} were numbered in the order each person met them.")
        labels = sheet.labels(headers[0]).codes
        met = combined(person, labels)
        owner = person[first_rows(met)]
        by_owner = sorted_rows(owner)
        number = np.empty(len(owner))
        number[by_owner] = count_within(changes(owner[by_owner]))
        return np.where(labels < 0, np.nan, number[met])
    if (block < 1).any():
        lowest = np.nanmin(block)
        notes.append(f"Blocks in {headers[0]!r} count from {lowest:g}, and were renumbered from 1.")
        block += 1 - lowest
    return block


def _steps(group: np.ndarray, trial: np.ndarray, order: np.ndarray) -> np.ndarray:
    """How the trial number changes from row to row of `order`, within groups."""
    return np.diff(trial[order])[~changes(group[order])[1:]]


def _by_trial(
    sheet: Sheet,
    roles: Roles,
    order: np.ndarray,
    run: np.ndarray,
    trial: np.ndarray,
    block: np.ndarray,
    pattern: np.ndarray,
    notes: list[str],
) -> np.ndarray:
    (header,) = roles["trial"]
    steps = _steps(run, trial, order)
    if not (steps > 0).all():
        number = ranks(trial)
        repeated = repeats(run, number)
        if repeated.mean() > 0.25 and _counts_within_cue(run, trial, pattern):
            notes.append(f"{header!r} counts within each cue, so rows were kept in file order.")
            return order
        group = np.empty(len(run), dtype=np.int64)  # runs, numbered in learning order
        group[order] = np.cumsum(changes(run[order]))
        within = []
        for outer in (*with_key(sheet.headers, "session")[:1], *roles.get("block", ())):
            part = _read_blocks(sheet, (outer,), run, []) if repeated.any() else block * np.nan
            if not np.isnan(part).any():
                parts, group = group.max(), ranks(group * (len(run) + 1) + ranks(part))
                within += [outer] * int(group.max() > parts)
                repeated = repeats(group, number)
        if repeated.any():
            _refuse_duplicates(sheet, roles, group, number, repeated, pattern)
        afresh = mapping("run", ",".join([*roles.get("run", ()), *within]))
        if within:
            notes.append(
                f"{header!r} counts within each {joined(map(repr, within))}, and learning carries "
                "on from one to the next."
                + f" If it starts afresh, say so with {afresh}."
                * _can_learn(group, pattern)
            )
        in_file, order = order, sorted_rows(group, number)
        if (order != in_file).any():
            notes.append(f"Rows were put in the order of {header!r}.")
        steps = _steps(group, trial, order)
    if gaps := int((steps > 1).sum()):
        notes.append(
            f"{header!r} has {counted(gaps, 'gap')}. Trials that are not in the data teach "
            "nothing here, although the participant may have learned from them."
        )
    return order


def _counts_within_cue(run: np.ndarray, trial: np.ndarray, pattern: np.ndarray) -> bool:
    """Whether each cue has its own rising count, as opposed to a few numbers being repeated."""
    group = combined(run, pattern)
    steps = _steps(group, trial, sorted_rows(group))
    return bool((steps > 0).all() and (steps == 1).sum() > len(steps) / 2)


def _can_learn(run: np.ndarray, pattern: np.ndarray) -> bool:
    """Whether these would be runs in which a cue comes back, so that learning can show."""
    return bool(len(run) >= max(2 * (combined(run, pattern).max() + 1), 3 * len(pd.unique(run))))


def _refuse_duplicates(
    sheet: Sheet,
    roles: Roles,
    group: np.ndarray,
    trial: np.ndarray,
    repeated: np.ndarray,
    pattern: np.ndarray,
) -> None:
    row = int(repeated.argmax())
    earlier = int(((group == group[row]) & (trial == trial[row])).argmax())
    suggestion, long_enough = "HEADER", True
    for header in unused(sheet, roles) if repeated.mean() > 0.25 else []:
        parts = combined(group, sheet.labels(header).codes)
        if parts.max() < len(sheet) / 2 and not repeats(parts, trial).any():
            suggestion, long_enough = header, _can_learn(parts, pattern)
            if long_enough:
                break
    afresh = mapping("run", ",".join([*roles.get("run", ()), suggestion]))
    sheet.refuse(
        roles["trial"][0],
        repeated,
        f"is a duplicate of the trial number in {sheet.row_name(earlier)}, for the same "
        "participant and run. Remove the duplicate. Or, if the numbers start again while "
        f"learning carries on, name the blocks with {mapping('block', suggestion)}"
        + f"; if learning starts afresh too, name the runs with {afresh}" * long_enough
        + ".",
    )
