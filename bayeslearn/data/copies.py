"""Trials that are in the data twice, as when a file is pasted in again or lies beside its copy."""

import re

import numpy as np
import pandas as pd

from bayeslearn.data.grouping import changes, sorted_rows
from bayeslearn.data.sheet import Sheet
from bayeslearn.errors import InputError

TIMED_ROWS = 6  # this many different response times never recur in order by chance
UNTIMED_ROWS = 10  # without times, only a whole record of this length counts as a copy
_UNNAMED = re.compile(r"column \d+|Unnamed: \d+")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def refuse_copies(sheet: Sheet) -> None:
    roles, person = sheet.roles, np.zeros(len(sheet), dtype=np.int64)
    if not roles["response"] or len(sheet) < TIMED_ROWS:
        return
    for header in roles["participant"]:
        person = sheet.labels(header).codes
    order, rt = sorted_rows(person), np.broadcast_to(0.0, len(sheet))
    for header in roles["rt"]:
        rt = sheet.loose_numbers(header)
        for start, again in _recurring_times(rt[order], person[order]):
            pair = order[start:][:TIMED_ROWS], order[again:][:TIMED_ROWS]
            if _refuse_same(sheet, *pair) <= set(roles["run"]):
                return  # one run under several labels: the table was built to repeat
    column = sheet.frame[header := roles["response"][0]]
    response = column.to_numpy() if column.dtype == np.int64 else sheet.words(header).codes
    for first, second in _repeated_records(sheet, response, person, order):
        if _beyond_chance(response[first[:1000]], rt[first]):
            _refuse_same(sheet, first, second)


def _beyond_chance(response: np.ndarray, rt: np.ndarray) -> bool:
    """Whether a record is too irregular to recur, as that of a perfect performer could."""
    steps = range(1, len(response) // 2 + 1)
    cyclic = any((response[step:] == response[:-step]).all() for step in steps)
    varied = len(response) >= UNTIMED_ROWS and changes(response).sum() > 3 and not cyclic
    return varied or len(np.unique(rt)) >= 4


def _recurring_times(rt: np.ndarray, person: np.ndarray) -> list[tuple[int, int]]:
    """Some pairs of places where one person's stretch of different times starts."""
    bits = rt.view(np.uint64) >> np.uint64(20)  # the last bits of round numbers are all 0
    mark = person[: 1 - TIMED_ROWS].astype(np.uint64)
    for step in range(TIMED_ROWS):
        mark *= _MIX
        mark += bits[step : step + len(mark)]
    ordered = np.sort(mark)
    again = ordered[1:][ordered[1:] == ordered[:-1]]
    starts = np.flatnonzero(pd.Series(mark).isin(again)) if len(again) else np.arange(0)
    times = np.sort(rt[starts[:, None] + np.arange(TIMED_ROWS)], axis=1)
    starts = starts[(times[:, 1:] > times[:, :-1]).all(axis=1)]
    later = starts[pd.Series(mark[starts]).duplicated()][:10]
    return [(int((mark == mark[start]).argmax()), start) for start in later]


def _repeated_records(
    sheet: Sheet, response: np.ndarray, person: np.ndarray, order: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of files, and of halves of a person's rows, that have the same responses."""
    starts = np.flatnonzero(changes(person[order]))
    halves, odd = np.divmod(np.diff(starts, append=len(order)), 2)
    firsts = starts[:, None] + np.arange(UNTIMED_ROWS) % halves[:, None].clip(1)
    alike = (response[order[firsts]] == response[order[firsts + halves[:, None]]]).all(axis=1)
    pairs = [
        (order[start : start + half], order[start + half : start + 2 * half])
        for start, half in np.column_stack([starts, halves])[alike & (odd == 0) & (halves >= 4)]
    ]
    if sheet.file_column:
        seen: dict[bytes, np.ndarray] = {}
        starts = np.flatnonzero(changes(sheet.labels(sheet.file_column).codes))
        for rows in np.split(np.arange(len(sheet)), starts[1:]):
            pairs.append((seen.setdefault(response[rows].tobytes(), rows), rows))
    same = [(a, b) for a, b in pairs if a is not b and np.array_equal(response[a], response[b])]
    return same[:20]


def _refuse_same(sheet: Sheet, first: np.ndarray, second: np.ndarray) -> set[str]:
    """Raise if two stretches of rows are the same, or else give the columns where they differ."""
    a, b = (sheet.frame.take(rows).astype("str").to_numpy(na_value="") for rows in (first, second))
    differing = sheet.frame.columns[(a != b).any(axis=0)]
    # Unnamed columns are row numbers, which saving the joined table gives afresh.
    if found := {h for h in differing if h != sheet.file_column and not _UNNAMED.fullmatch(h)}:
        return found
    raise InputError(
        f"{sheet.place(second[0])}: the trials from here on are a copy of those from "
        f"{sheet.place(first[0])}, so they would count twice. Remove the copy."
    )
