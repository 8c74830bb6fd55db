"""The order in which trials were learned."""

from dataclasses import dataclass

import numpy as np

from bayeslearn.data.cells import Labels, combined, to_numbers
from bayeslearn.data.cues import Cues, read_cues
from bayeslearn.data.roles import Roles, missing_role
from bayeslearn.data.runs import read_participants, read_runs, repeats
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted, mapping


@dataclass(frozen=True)
class Layout:
    """What is the same for every kind of model. Arrays are in the sheet's row order."""

    people: Labels
    runs: Labels
    cues: Cues
    trial: np.ndarray | None
    block: np.ndarray
    order: np.ndarray  # the sheet's rows in learning order
    position: np.ndarray  # in learning order: counts a run's trials from 1


def read_layout(sheet: Sheet, roles: Roles, split_cues: bool, notes: list[str]) -> Layout:
    people = read_participants(sheet, roles, notes)
    if "cue" not in roles:
        raise missing_role(sheet, "cue")
    cues = read_cues(sheet, roles["cue"], split_cues, notes)
    block = _read_blocks(sheet, roles.get("block", ()), people.codes, notes)
    trial = None
    if roles.get("trial"):
        (header,) = roles["trial"]
        remedy = "To keep the file's row order instead, map the role trial to nothing."
        trial = sheet.numbers(header, remedy)
        sheet.refuse(header, np.isnan(trial), f"is no trial number. {remedy}")
    runs = read_runs(sheet, roles.get("run", ()), people.codes, trial, notes)
    run = combined(people.codes, runs.codes)
    order = np.argsort(people.codes * (run.max() + 1) + run, kind="stable")
    if trial is not None:
        order = _by_trial(sheet, roles, order, run, trial, block, cues.patterns.codes, notes)
    steps = np.arange(len(order))
    starts = np.where(np.diff(run[order], prepend=-1) != 0, steps, 0)
    position = steps - np.maximum.accumulate(starts) + 1
    return Layout(people, runs, cues, trial, block, order, position)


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
        owner = np.zeros(met.max() + 1, dtype=np.int64)
        owner[met] = person
        by_owner = np.argsort(owner, kind="stable")
        number = np.empty(len(owner))
        number[by_owner] = np.arange(len(owner)) - np.searchsorted(owner[by_owner], owner[by_owner])
        return np.where(labels < 0, np.nan, number[met] + 1)
    if (block < 1).any():
        lowest = np.nanmin(block)
        notes.append(f"Blocks in {headers[0]!r} count from {lowest:g}, and were renumbered from 1.")
        block += 1 - lowest
    return block


def _steps(group: np.ndarray, trial: np.ndarray, order: np.ndarray) -> np.ndarray:
    """How the trial number changes from row to row of `order`, within groups."""
    return np.diff(trial[order])[np.diff(group[order]) == 0]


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
        rank = np.empty(len(run), dtype=np.int64)
        rank[order] = np.cumsum(np.diff(run[order], prepend=-1) != 0)
        if _counts_within_cue(run, trial, pattern):
            notes.append(f"{header!r} counts within each cue, so rows were kept in file order.")
            return order
        group, keys = run, [trial, rank]
        if repeats(run, trial).any() and not np.isnan(block).any():
            group, keys = (
                combined(run, np.unique(block, return_inverse=True)[1]),
                [trial, block, rank],
            )
            notes.append(
                f"{header!r} counts within each block, and learning carries on across blocks. "
                f"If it starts afresh, say so with {mapping('run', roles['block'][0])}."
            )
        _refuse_duplicates(sheet, roles, group, trial)
        in_file, order = order, np.lexsort(keys)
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
    steps = _steps(group, trial, np.argsort(group, kind="stable"))
    if not (steps > 0).all() or (steps == 1).sum() <= len(steps) / 2:
        return False
    return bool(repeats(run, trial).mean() > 0.25)


def _refuse_duplicates(sheet: Sheet, roles: Roles, group: np.ndarray, trial: np.ndarray) -> None:
    repeated = repeats(group, trial)
    if not repeated.any():
        return
    row = int(repeated.argmax())
    earlier = int(((group == group[row]) & (trial == trial[row])).argmax())
    remedy = "Remove the duplicate, or if learning restarts here, name the column of runs"
    suggestion = "HEADER"
    for header in sheet.headers if repeated.mean() > 0.25 else []:
        few = sheet.frame[header].head(10_000).astype("str").nunique() <= min(len(sheet) / 2, 100)
        if few and not repeats(combined(group, sheet.labels(header).codes), trial).any():
            suggestion = ",".join([*roles.get("run", ()), header])
            break
    sheet.refuse(
        roles["trial"][0],
        repeated,
        f"is a duplicate of the trial number in {sheet.row_name(earlier)}, for the same "
        f"participant and run. {remedy} with {mapping('run', suggestion)}.",
    )
