"""Who each trial belongs to, and in which run."""

import numpy as np

from bayeslearn.data.cells import Labels
from bayeslearn.data.formats.names import stem
from bayeslearn.data.grouping import changes, combined, first_rows, ranks, repeats, sorted_rows
from bayeslearn.data.roles import Roles
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted, listed
from bayeslearn.errors import InputError

# Mean rows under one run label: below the first runs are interleaved, and from the second in turn.
SHORT_STRETCH, LONG_STRETCH = 3, 5


def read_participants(sheet: Sheet, roles: Roles, notes: list[str]) -> Labels:
    if roles.get("participant"):
        (header,) = roles["participant"]
        people = sheet.identifiers(header, notes)
        sheet.refuse_null_words(header, people.codes < 0)
        sheet.refuse(header, people.codes < 0, "names no participant.")
        if sheet.file_column:
            _note_shared_identifiers(people, sheet.labels(sheet.file_column), notes)
        return people
    if sheet.file_column:
        files = sheet.labels(sheet.file_column)
        notes.append("Each file is one participant, named after it.")
        stems = list(map(stem, files.names))
        return Labels(files.codes, tuple(stems) if len(set(stems)) == len(stems) else files.names)
    return Labels(np.zeros(len(sheet), dtype=np.int64), ("1",))


def _note_shared_identifiers(people: Labels, files: Labels, notes: list[str]) -> None:
    file_counts = np.bincount(people.codes[first_rows(combined(people.codes, files.codes))])
    if shared := [people.names[person] for person in np.flatnonzero(file_counts > 1)]:
        notes.append(f"Participants with trials in several files: {listed(shared)}.")


def read_runs(
    sheet: Sheet,
    headers: tuple[str, ...],
    person: np.ndarray,
    trial: np.ndarray | None,
    notes: list[str],
) -> Labels:
    """Each trial's run. Within a participant, one label is one run."""
    columns = [sheet.identifiers(header, notes) for header in headers]
    for header, column in zip(headers, columns, strict=True):
        if column.names:
            sheet.refuse_null_words(header, column.codes < 0)
            sheet.refuse(header, column.codes < 0, "names no run.")
    columns = [column for column in columns if column.names]
    if not columns:
        return Labels(np.zeros(len(sheet), dtype=np.int64), ("1",))
    label = combined(*(column.codes for column in columns))
    visit = _visits(person, label, trial, listed(headers), notes)
    codes = combined(label, visit) if visit.any() else label
    names = [
        "/".join(column.names[column.codes[row]] for column in columns)
        + (f" ({visit[row] + 1})" if visit[row] else "")
        for row in first_rows(codes)
    ]
    return Labels(codes, tuple(names))


def _visits(
    person: np.ndarray, label: np.ndarray, trial: np.ndarray | None, where: str, notes: list[str]
) -> np.ndarray:
    """How many earlier runs of the same participant had each row's label."""
    group = combined(person, label)
    visit = np.zeros(len(group), dtype=np.int64)
    order = sorted_rows(person)
    if np.count_nonzero(changes(group[order])) == group.max() + 1:  # no label ever comes back
        return visit
    if trial is not None:
        trial = ranks(trial)
    # Trial numbers that never restart give the order of events, but say nothing about runs.
    undecided = trial is None or not repeats(person, trial).any()
    if undecided and trial is not None:
        order = sorted_rows(person, trial)
    elif trial is not None and not repeats(group, trial).any():
        return visit
    arrives = np.zeros(len(group), dtype=bool)
    arrives[order] = changes(group[order])
    by_group = order[sorted_rows(group[order])]
    first = changes(group[by_group])
    returns = arrives[by_group] & ~first
    if trial is not None and not undecided:
        restarts = returns & _restarts(group, trial, by_group, first, returns)
        reason = "and the trial numbers start again"
    else:
        stretch = len(group) / arrives.sum()
        if SHORT_STRETCH <= stretch < LONG_STRETCH:
            raise InputError(
                f"A label of {where} comes back after a few trials of others. If that is a new "
                "run, give it a label of its own. If it is the same run, number the trials "
                "through each run, in the column for trial."
            )
        restarts = returns & (stretch >= LONG_STRETCH)
        reason = "after a long stretch of others"
    if restarts.any():
        notes.append(
            f"A label of {where} comes back {reason}, {counted(int(restarts.sum()), 'time')}. "
            "Each return was taken as a new run, in which learning starts afresh. If it is the "
            "same run, number the trials through each run, in the column for trial."
        )
    elif undecided and returns.any():
        notes.append(f"The runs in {where} are interleaved. Each label was followed as one run.")
    count = np.cumsum(restarts)
    visit[by_group] = count - np.maximum.accumulate(np.where(first, count, 0))
    return visit


def _restarts(
    group: np.ndarray,
    trial: np.ndarray,
    by_group: np.ndarray,
    first: np.ndarray,
    returns: np.ndarray,
) -> np.ndarray:
    """In `by_group` order, where numbers drop and count up again over ones already used."""
    drops = (np.diff(trial[by_group], prepend=0) <= 0) & ~first
    groups = group[by_group]
    reused = np.bincount(group, repeats(group, trial)) > 1  # one repeat is a duplicated row
    disordered = np.bincount(groups, drops & ~returns) > 0
    run = np.cumsum(first | drops) - 1
    disordered |= np.bincount(groups, np.bincount(run)[run] < 2) > 0
    return drops & (reused & ~disordered)[groups]
