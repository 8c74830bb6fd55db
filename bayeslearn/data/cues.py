"""The cues shown on each trial."""

import re
from dataclasses import dataclass

import numpy as np

from bayeslearn.data.cells import TRUTH, Labels, natural_order
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.data.limits import MAX_CUES, MAX_CUES_TOGETHER, within_limit
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted, listed

# A plus between two names. The one in "CS+" is part of the name.
_PLUS = re.compile(r"(?<=\S)\s*\+\s*(?=[^\s+_])")
_PRESENCE = {"0": 0.0, "1": 1.0, **TRUTH}


@dataclass(frozen=True)
class Cues:
    labels: tuple[str, ...]
    patterns: Labels  # what each trial shows, such as "x+y"
    slots: np.ndarray  # (pattern, slot) indices into `labels`; the last row shows nothing


def read_cues(sheet: Sheet, headers: tuple[str, ...], split: bool, notes: list[str]) -> Cues:
    if not headers:
        return _from_patterns(np.zeros(len(sheet), dtype=np.int64), [["cue"]], sheet.source)
    where = f"{sheet.source}, column {listed(headers)}"
    columns = [sheet.identifiers(header, notes) for header in headers]
    for column in columns:
        _within_cue_limit(where, len(column.names))
    if len(columns) > 1:
        columns = _named_apart(headers, columns, notes)
    codes = combined(*(column.codes for column in columns))
    spelling: dict[str, str] = {}
    patterns = []
    for row in first_rows(codes):
        cells = [column.names[column.codes[row]] for column in columns if column.codes[row] >= 0]
        parts = [part for cell in cells for part in (_PLUS.split(cell) if split else [cell])]
        if not sheet.match_case:
            parts = [spelling.setdefault(part.casefold(), part) for part in parts]
        patterns.append(parts)
    cues = _from_patterns(codes, patterns, where)
    for header in headers:
        sheet.refuse_null_words(header, cues.patterns.codes < 0)
    if not cues.labels:
        sheet.refuse(headers[0], codes >= 0, "names no cue, and no other row does.")
    if cues.slots.shape[1] > 1:
        example = cues.patterns.names[int((cues.slots[:, 1] >= 0).argmax())]
        notes.append(f"Some trials show several cues together, such as {example!r}.")
    if (blank := cues.patterns.codes < 0).any():
        notes.append(
            f"No cue is shown on {counted(int(blank.sum()), 'trial')} "
            f"(the first is {sheet.mention(int(blank.argmax()))})."
        )
    counts = cues.patterns.counts()
    if np.median(counts) >= 10 and (once := np.flatnonzero(counts == 1)).size:
        names = listed(cues.patterns.names[pattern] for pattern in once)
        notes.append(f"Shown only once, which may be a slip in typing: the cue {names}.")
    return cues


def stimuli(sheet: Sheet, features: tuple[str, ...], notes: list[str]) -> Cues:
    """A cue for each stimulus that `features` describe, if there are few enough to recur."""
    columns = [sheet.labels(header) for header in features]
    codes = combined(*(column.codes for column in columns))
    if codes.max() >= MAX_CUES_TOGETHER:
        return read_cues(sheet, (), False, notes)
    notes.append(f"Each combination of {listed(features)} is one cue.")
    cells = [(*column.names, "") for column in columns]
    names = [
        ["/".join(cell[column.codes[row]] for cell, column in zip(cells, columns, strict=True))]
        for row in first_rows(codes)
    ]
    return _from_patterns(codes, names, sheet.source)


def _within_cue_limit(where: str, cues: int) -> None:
    within_limit(where, cues, MAX_CUES, "different cues", "Is this the column of cues?")


def _named_apart(headers: tuple[str, ...], columns: list[Labels], notes: list[str]) -> list[Labels]:
    """Several columns are presence flags, places that any cue can take, or features."""
    pairs = list(zip(headers, columns, strict=True))
    if all(name.casefold() in _PRESENCE for column in columns for name in column.names):
        notes.append(f"Each of {listed(headers)} is one cue, shown where it is 1 or true.")
        return [
            Labels(
                column.lookup([_PRESENCE[n.casefold()] - 1 for n in column.names], -1), (header,)
            )
            for header, column in pairs
        ]
    index: dict[str, int] = {}
    shown = [c.lookup([index.setdefault(n, len(index)) for n in c.names], -1) for c in columns]
    ordered = np.sort(np.column_stack(shown), axis=1)
    if not ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any():
        notes.append(f"A label is the same cue in whichever of {listed(headers)} it stands.")
        return columns
    notes.append(
        f"Some trials have one label in two of {listed(headers)}, so each column's labels "
        "were taken as cues of their own."
    )
    return [Labels(c.codes, tuple(f"{header}={name}" for name in c.names)) for header, c in pairs]


def _from_patterns(codes: np.ndarray, patterns: list[list[str]], where: str) -> Cues:
    labels = tuple(sorted({cue for pattern in patterns for cue in pattern}, key=natural_order))
    _within_cue_limit(where, len(labels))
    index = {label: i for i, label in enumerate(labels)}
    shown = [tuple(sorted({index[cue] for cue in pattern})) for pattern in patterns]
    different = {cues: i for i, cues in enumerate(dict.fromkeys(cues for cues in shown if cues))}
    width = max(map(len, different), default=1)
    within_limit(where, width, MAX_CUES_TOGETHER, "cues on one trial", "Are these all cues?")
    slots = np.full((len(different) + 1, width), -1, dtype=np.int64)
    for cues, i in different.items():
        slots[i, : len(cues)] = cues
    names = tuple("+".join(labels[cue] for cue in cues) for cues in different)
    renumbered = np.array([different.get(cues, -1) for cues in shown], dtype=np.int64)
    return Cues(labels, Labels(renumbered[codes], names), slots)
