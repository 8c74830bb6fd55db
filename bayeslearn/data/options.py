"""The options of reading, checked once and held as plain values."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from bayeslearn.data.cells import cell_text
from bayeslearn.data.limits import MAX_NODES, within_limit
from bayeslearn.errors import InputError, unknown


@dataclass(frozen=True)
class Options:
    """See `read_trials` for the meaning of each."""

    columns: dict[str, list[str]]
    deadline: float | None = None
    rt_window: tuple[float, float] | None = None
    scale: tuple[float, ...] | None = None
    keep: dict[str, list[str]] | None = None
    encoding: str | None = None
    upper: str | None = None
    rt_unit: str | None = None
    sheet: str | None = None
    match_case: bool | None = None
    split_cues: bool = True
    labels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    positions: tuple[str, ...] = ()
    na: str | None = None
    carry: tuple[str, ...] = ()
    people: str | pd.DataFrame | None = None
    require: tuple[str, ...] = ()

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON would hold them."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {
            option.name: list(value) if isinstance(value, tuple) else value
            for option, value in values
            if isinstance(value, pd.DataFrame) or value not in (option.default, {})
        }


def _several(value: object) -> list[object]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _numbers(name: str, value: object, lengths: tuple[int, ...], form: str) -> tuple[float, ...]:
    try:
        numbers = tuple(float(part) for part in _several(value))  # type: ignore[arg-type]
    except TypeError, ValueError, OverflowError:
        numbers = ()
    if len(numbers) not in lengths or any(map(math.isnan, numbers)):
        raise InputError(f"{name} must be {form}, not {value!r}.")
    return numbers


def checked_columns(columns: object) -> dict[str, list[str]]:
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns must map roles to headers, as in {{'cue': 'stim'}}: {columns!r}")
    return {
        header_role.strip().lower(): [
            str(h) for h in _several(headers) if h is not None and h != ""
        ]
        for header_role, headers in ((str(k), v) for k, v in (columns or {}).items())
    }


def checked_deadline(deadline: object) -> float | None:
    if deadline is None:
        return None
    (seconds,) = _numbers("deadline", deadline, (1,), "a number of seconds")
    if not 0 < seconds < math.inf:
        raise InputError(f"deadline must be a positive number of seconds, not {deadline!r}.")
    return seconds


def checked_window(window: object, deadline: float | None) -> tuple[float, float] | None:
    if window is None:
        return None
    fastest, slowest = _numbers("rt_window", window, (2,), "(fastest, slowest), in seconds")
    if not 0 <= fastest < slowest:
        raise InputError(f"rt_window needs 0 <= fastest < slowest, not {window!r}.")
    if deadline is not None and deadline <= fastest:
        raise InputError(f"rt_window {window!r} starts after the deadline of {deadline:g} s.")
    return fastest, slowest


def checked_scale(scale: object) -> tuple[float, ...] | None:
    if scale is None:
        return None
    numbers = _numbers("scale", scale, (2, 3), "(low, high) or (low, high, step)")
    span = numbers[1] - numbers[0]
    if not 0 < span < math.inf:
        raise InputError(f"scale needs finite ends with low < high, not {scale!r}.")
    if len(numbers) == 3:
        steps = span / numbers[2] if numbers[2] > 0 else 0
        if not 0.999 < steps < math.inf or abs(steps - round(steps)) > 1e-3 * min(steps, 10):
            raise InputError(f"The step of scale {scale!r} must lead from low to high evenly.")
        within_limit(
            f"scale {scale!r}", round(steps) + 1, MAX_NODES, "points", "Use a larger step."
        )
    return numbers


def checked_keep(keep: object) -> dict[str, list[str]] | None:
    if isinstance(keep, tuple | list) and len(keep) == 2 and isinstance(keep[0], str):
        keep = {keep[0]: keep[1]}
    if not isinstance(keep, Mapping | None):
        raise InputError(f"keep must give a column and values, as in {{'phase': ['a']}}: {keep!r}")
    values = {str(h): [cell_text(v) for v in _several(kept)] for h, kept in (keep or {}).items()}
    return values or None


def checked_word(name: str, word: object, valid: tuple[str, ...]) -> str | None:
    if word is None or (isinstance(word, str) and word in valid):
        return word
    raise unknown(name, word, valid)


def checked_labels(name: str, values: object, fewest: int = 0) -> tuple[str, ...]:
    labels = () if values is None else tuple(map(cell_text, _several(values)))
    if labels and (len(labels) < fewest or "" in labels or len(set(labels)) < len(labels)):
        raise InputError(f"{name} must list {max(fewest, 1)} or more different labels: {values!r}")
    return labels


def checked_people(people: object) -> str | pd.DataFrame | None:
    if isinstance(people, pd.DataFrame | None):
        return people
    if not isinstance(people, str | os.PathLike) or not people:
        raise InputError(f"people must be a path or a pandas DataFrame, not {people!r:.60}.")
    return str(people)


def checked_headers(headers: object) -> tuple[str, ...]:
    return () if headers is None else tuple(map(str, _several(headers)))
