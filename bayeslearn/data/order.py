"""The order in which trials were learned: by run, and then by trial number."""

import numpy as np
import pandas as pd

from bayeslearn.data.cells import Labels
from bayeslearn.data.grouping import changes, combined, first_rows, ranks, repeats, sorted_rows
from bayeslearn.data.roles import unused, with_key
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted, joined, listed, mapping
from bayeslearn.errors import InputError

# Mean rows under one run label: below the first runs are interleaved, and from the second in turn.
SHORT_STRETCH, LONG_STRETCH = 3, 5
_SAME_RUN = "If it is the same run, number the trials through each run, in the column for trial."


def read_blocks(sheet: Sheet, header: str, person: np.ndarray) -> np.ndarray:
    """Numbered from 1."""
    block = sheet.loose_numbers(header)
    if np.isinf(block).any():
        sheet.note(f"Blocks in {header!r} were numbered in the order each person met them.")
        labels = sheet.labels(header).codes
        number = pd.Series(combined(person, labels)).groupby(person).rank("dense")
        return np.where(labels < 0, np.nan, number)
    if (block < 1).any():
        lowest = np.nanmin(block)
        sheet.note(f"Blocks in {header!r} count from {lowest:g}, and were renumbered from 1.")
        block += 1 - lowest
    return block


def read_trial_numbers(sheet: Sheet, header: str) -> np.ndarray:
    remedy = "To keep the file's row order instead, map the role trial to nothing."
    trial = sheet.numbers(header, remedy)
    sheet.refuse(header, np.isnan(trial), f"is no trial number. {remedy}")
    return trial


def read_runs(sheet: Sheet, person: np.ndarray, trial: np.ndarray | None) -> Labels:
    """Each trial's run. Within a participant, one label is one run."""
    columns = []
    for header in sheet.roles["run"]:
        if (column := sheet.identifiers(header)).names:
            sheet.refuse_unnamed(header, column, "run")
            columns.append(column)
    if not columns:
        return Labels(np.zeros(len(sheet), dtype=np.int64), ("1",))
    label = combined(*(column.codes for column in columns))
    visit = _visits(sheet, person, combined(person, label), trial)
    codes = combined(label, visit) if visit.any() else label
    names = (
        "/".join(column.at(row) for column in columns) + f" ({visit[row] + 1})" * bool(visit[row])
        for row in first_rows(codes)
    )
    return Labels(codes, tuple(names))


def _visits(
    sheet: Sheet, person: np.ndarray, group: np.ndarray, trial: np.ndarray | None
) -> np.ndarray:
    """How many earlier runs had each row's `group`, which is its participant and run label."""
    visit, order = np.zeros(len(group), dtype=np.int64), sorted_rows(person)
    if np.count_nonzero(changes(group[order])) == group.max() + 1:  # no label ever comes back
        return visit
    number = None if trial is None else ranks(trial)
    if number is not None and not repeats(person, number).any():
        # Numbers that never restart give the order of events, but say nothing about runs.
        order, number = sorted_rows(person, number), None
    elif number is not None and not repeats(group, number).any():
        return visit
    arrives = np.zeros(len(group), dtype=bool)
    arrives[order] = changes(group[order])
    by_group = order[sorted_rows(group[order])]
    first = changes(group[by_group])
    returns, where = arrives[by_group] & ~first, listed(sheet.roles["run"])
    if number is not None:
        restarts = _restarts(group[by_group], number[by_group], returns)
        reason = "and the trial numbers start again"
    else:
        stretch = len(group) / arrives.sum()
        if SHORT_STRETCH <= stretch < LONG_STRETCH:
            raise InputError(
                f"A label of {where} comes back after a few trials of others. If that is a new "
                f"run, give it a label of its own. {_SAME_RUN}"
            )
        restarts, reason = returns & (stretch >= LONG_STRETCH), "after a long stretch of others"
    if restarts.any():
        sheet.note(
            f"A label of {where} comes back {reason}, {counted(restarts.sum(), 'time')}. "
            f"Each return was taken as a new run, in which learning starts afresh. {_SAME_RUN}"
        )
    elif number is None and returns.any():
        sheet.note(f"The runs in {where} are interleaved. Each label was followed as one run.")
    visit[by_group] = pd.Series(restarts).groupby(group[by_group]).cumsum()
    return visit


def _restarts(group: np.ndarray, trial: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """In rows sorted by group, the returns where numbers drop and count up over used ones."""
    first = changes(group)
    drops = (np.diff(trial, prepend=0) <= 0) & ~first
    reused = np.bincount(group, repeats(group, trial)) > 1  # one repeat is a duplicated row
    run = np.cumsum(first | drops) - 1
    disordered = np.bincount(group, (drops & ~returns) | (np.bincount(run)[run] < 2)) > 0
    return returns & drops & (reused & ~disordered)[group]


def by_trial(
    sheet: Sheet, order: np.ndarray, run: np.ndarray, trial: np.ndarray, pattern: np.ndarray
) -> np.ndarray:
    """An `order` of rows that keeps runs together, made to follow the trial numbers too."""
    (header,), notes = sheet.roles["trial"], sheet.notes
    steps = _steps(run, trial, order)
    if not (steps > 0).all():
        number = ranks(trial)
        repeated = repeats(run, number)
        if repeated.mean() > 0.25 and _counts_up(combined(run, pattern), trial):
            notes.append(f"{header!r} counts within each cue, so rows were kept in file order.")
            return order
        group = np.empty(len(run), dtype=np.int64)  # runs, numbered in learning order
        group[order] = np.cumsum(changes(run[order]))
        within = []
        for outer in (*with_key(sheet.headers, "session")[:1], *sheet.roles["block"]):
            part = read_blocks(sheet.aside(), outer, run)
            if repeated.any() and not np.isnan(part).any():
                parts, group = group.max(), ranks(group * (len(run) + 1) + ranks(part))
                within += [outer] * int(group.max() > parts)
                repeated = repeats(group, number)
        if repeated.any():
            _refuse_duplicates(sheet, group, number, pattern)
        if within:
            afresh = f" If it starts afresh, say so with {_as_runs(sheet, *within)}."
            notes.append(
                f"{header!r} counts within each {joined(map(repr, within))}, and learning carries "
                f"on from one to the next.{afresh * _can_learn(group, pattern)}"
            )
        in_file, order = order, sorted_rows(group, number)
        if (order != in_file).any():
            notes.append(f"Rows were put in the order of {header!r}.")
        steps = _steps(group, trial, order)
    if gaps := (steps > 1).sum():
        notes.append(
            f"{header!r} has {counted(gaps, 'gap')}. Trials that are not in the data teach "
            "nothing here, although the participant may have learned from them."
        )
    return order


def _steps(group: np.ndarray, trial: np.ndarray, order: np.ndarray) -> np.ndarray:
    """How the trial number changes from row to row of `order`, within groups."""
    return np.diff(trial[order])[~changes(group[order])[1:]]


def _counts_up(group: np.ndarray, trial: np.ndarray) -> bool:
    """Whether each group has its own rising count, as opposed to a few numbers being repeated."""
    steps = _steps(group, trial, sorted_rows(group))
    return bool((steps > 0).all() and (steps == 1).sum() > len(steps) / 2)


def _can_learn(run: np.ndarray, pattern: np.ndarray) -> bool:
    """Whether these would be runs in which a cue comes back, so that learning can show."""
    return bool(len(run) >= max(2 * (combined(run, pattern).max() + 1), 3 * len(pd.unique(run))))


def _as_runs(sheet: Sheet, *headers: str) -> str:
    return mapping("run", ",".join([*sheet.roles["run"], *headers]))


def _refuse_duplicates(
    sheet: Sheet, group: np.ndarray, trial: np.ndarray, pattern: np.ndarray
) -> None:
    repeated = repeats(group, trial)
    row = int(repeated.argmax())
    earlier = int(((group == group[row]) & (trial == trial[row])).argmax())
    suggestion, long_enough = "HEADER", True
    for header in unused(sheet) if repeated.mean() > 0.25 else []:
        parts = combined(group, sheet.labels(header).codes)
        if parts.max() < len(sheet) / 2 and not repeats(parts, trial).any():
            suggestion, long_enough = header, _can_learn(parts, pattern)
            if long_enough:
                break
    afresh = f"; if learning starts afresh too, name the runs with {_as_runs(sheet, suggestion)}"
    people = " No column names participants: add one if there are several."
    sheet.refuse(
        sheet.roles["trial"][0],
        repeated,
        f"is a duplicate of the trial number in {sheet.row_name(earlier)}, for the same "
        "participant and run. Remove the duplicate. Or, if the numbers start again while learning "
        f"carries on, name the blocks with {mapping('block', suggestion)}{afresh * long_enough}."
        + people
        * ("participant" not in sheet.roles and not sheet.file_column),
    )
