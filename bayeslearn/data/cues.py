"""The cues shown on each trial."""

import re
from typing import NamedTuple

import numpy as np

from bayeslearn.data.cells import TRUTH, Labels, natural_order
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.data.limits import MAX_CUES, MAX_CUES_TOGETHER, within_limit
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import listed

# A plus between two names. The one in "CS+" is part of the name.
_PLUS = re.compile(r"(?<=\S)\s*\+\s*(?=[^\s+_])")
_PRESENCE = {"0": 0.0, "1": 1.0, **TRUTH}
_TOO_MANY = MAX_CUES, "different cues", "Is this the column of cues?"


class Cues(NamedTuple):
    labels: tuple[str, ...]
    patterns: Labels  # what each trial shows, such as "x+y"
    slots: np.ndarray  # (pattern, slot) indices into `labels`; the last row shows nothing


def read_cues(sheet: Sheet) -> Cues:
    if sheet.roles["cue"]:
        return _named_cues(sheet, sheet.roles["cue"])
    if "cue" not in sheet.roles and (features := sheet.roles["features"]):
        columns = [sheet.labels(header) for header in features]
        codes = combined(*(column.codes for column in columns))
        if codes.max() < MAX_CUES_TOGETHER:  # few enough stimuli to recur
            sheet.note(f"Each combination of {listed(features)} is one cue.")
            names = [["/".join(column.at(row) for column in columns)] for row in first_rows(codes)]
            return _from_patterns(codes, names, sheet.source)
    return _from_patterns(np.zeros(len(sheet), dtype=np.int64), [["cue"]], sheet.source)


def _named_cues(sheet: Sheet, headers: tuple[str, ...]) -> Cues:
    where, notes = f"{sheet.source}, column {listed(headers)}", sheet.notes
    columns = [sheet.identifiers(header) for header in headers]
    within_limit(where, max(len(column.names) for column in columns), *_TOO_MANY)
    if len(columns) > 1:
        columns = _named_apart(headers, columns, notes)
    codes = combined(*(column.codes for column in columns))
    spelling: dict[str, str] = {}
    patterns = []
    for row in first_rows(codes):
        parts = [cell for column in columns if (cell := column.at(row))]
        if sheet.options.split_cues:
            parts = [part for cell in parts for part in _PLUS.split(cell)]
        patterns.append([spelling.setdefault(sheet.fold(part), part) for part in parts])
    cues = _from_patterns(codes, patterns, where)
    for header in headers:
        sheet.refuse_null_words(header, cues.patterns.codes < 0)
    if not cues.labels:
        sheet.refuse(headers[0], codes >= 0, "names no cue, and no other row does.")
    if cues.slots.shape[1] > 1:
        example = cues.patterns.names[int((cues.slots[:, 1] >= 0).argmax())]
        notes.append(f"Some trials show several cues together, such as {example!r}.")
    sheet.note_rows(cues.patterns.codes < 0, "No cue is shown on {}")
    counts = cues.patterns.counts()
    if np.median(counts) >= 10 and (once := np.flatnonzero(counts == 1)).size:
        names = listed(cues.patterns.names[pattern] for pattern in once)
        notes.append(f"Shown only once, which may be a slip in typing: the cue {names}.")
    return cues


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
    within_limit(where, len(labels), *_TOO_MANY)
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
