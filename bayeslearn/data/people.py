"""A table with one row for each participant, joined to their trials."""

import os
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from bayeslearn.data.cells import EMPTY, NULL_WORDS, Labels, to_labels, typed
from bayeslearn.data.formats.files import load
from bayeslearn.data.limits import MAX_JOINED_CELLS, within_limit
from bayeslearn.data.options import Options
from bayeslearn.data.roles import Roles, find_header, stand_ins, with_key
from bayeslearn.data.runs import read_participants
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import counted, listed
from bayeslearn.errors import InputError

_MOST_NAMED = 30
_THOUSANDS = r"-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"
_SHEET = re.compile(r"(.+\.(?:xls[xmb]?|ods))\[(.+)\]", re.IGNORECASE)


def read_people(options: Options, notes: list[str]) -> Sheet | None:
    source, sheet = options.people, None
    if source is None:
        return None
    if isinstance(source, str) and not os.path.exists(source) and (x := _SHEET.fullmatch(source)):
        source, sheet = x.groups()
    table = load(source, replace(options, people=None, sheet=sheet), [], as_written=True)
    if table.line is None:
        return replace(table, source="the table of people")
    return _without_thousands_points(table, notes)


def _without_thousands_points(table: Sheet, notes: list[str]) -> Sheet:
    """An income of 25.000 is no fraction in a file whose scores are written as 3,5."""
    written = {x: table.frame[x].dropna().astype("str").str.strip() for x in table.headers}
    if not any(x.str.fullmatch(r"-?\d+,\d\d?").any() for x in written.values()):
        return table
    frame = table.frame.copy()
    for header, cells in written.items():
        pointed = cells[cells.str.contains(r"\d\.\d")]
        is_text = not is_numeric_dtype(frame[header])
        if is_text and len(pointed) and pointed.str.fullmatch(_THOUSANDS).all():
            frame[header] = cells.str.replace(".", "")
            notes.append(
                f"In {header!r}, points group thousands: {table.source} has decimal commas."
            )
    return replace(table, frame=frame)


def with_people(rows: Sheet, roles: Roles, table: Sheet, whole: Sheet, notes: list[str]) -> Sheet:
    """`rows`, which were kept from `whole`, with the table's columns."""
    people, header = read_participants(rows, roles, []), _identifying(table, roles)
    listed_people = table.identifiers(header, [])
    table.refuse_null_words(header, listed_people.codes < 0)
    table.refuse(header, listed_people.codes < 0, "names no participant.")
    again = pd.Index(listed_people.codes).duplicated()
    table.refuse(header, again, "is there twice. A table of people has one row for each.")

    names = [listed_people.names[code] for code in listed_people.codes]
    known = whole.words(roles["participant"][0]).names if roles.get("participant") else ()
    everyone = list(dict.fromkeys([*people.names, *known]))
    found = _matched(everyone, names, table, notes)
    own = np.array([found.get(name, -1) for name in people.names])
    if (own < 0).all():
        raise InputError(
            f"{table.source}, column {header!r} has none of the participants of {rows.source}: it "
            f"has {listed(names, 4)}, and they are {listed(people.names, 4)}."
        )
    taken = set(found.values())
    unmatched = {
        f"with trials but no row in {table.source}": np.array(people.names)[own < 0].tolist(),
        f"in {table.source} with no trials": [x for i, x in enumerate(names) if i not in taken],
    }
    notes += [
        f"{counted(len(some), 'participant')} {what}: {listed(some, _MOST_NAMED)}."
        for what, some in unmatched.items()
        if some
    ]

    headers = [x for x in table.headers if x != header]
    cells, what = len(rows) * len(headers), "cells (trials × columns)"
    within_limit(table.source, cells, MAX_JOINED_CELLS, what, "Give it only the columns you need.")
    columns: dict[str, pd.Series] = {}
    for name in headers:
        if _is_new(rows, roles, table, name, own[people.codes]):
            columns[name] = _values(table, name, own).take(people.codes).reset_index(drop=True)
    frame = rows.frame.drop(columns=with_key(rows.headers, *map(header_key, columns)))
    notes.append(f"Joined {listed(headers)} from {table.source}, by {header!r}.")
    return replace(rows, frame=pd.concat([frame, pd.DataFrame(columns)], axis="columns"))


def _identifying(table: Sheet, roles: Roles) -> str:
    own = roles.get("participant", ())
    found = with_key(table.headers, *map(header_key, own))
    found = found or stand_ins("participant", table.headers)
    if len(found) != 1:
        raise InputError(
            f"{table.source} needs one column of participants, headed "
            f"{listed(own or ['participant'])}. Its columns are {listed(table.headers, 20)}."
        )
    return found[0]


def _matched(people: list[str], names: list[str], table: Sheet, notes: list[str]) -> dict[str, int]:
    """Each participant's row. Spreadsheets drop leading zeros, and BIDS adds sub-, so those are
    passed over wherever that makes no two people alike."""
    fold = str if table.match_case else str.casefold

    def loose(name: str) -> str:
        return re.sub(r"^(sub-)?(0+(?=\d+$))?", "", fold(name))

    ours, theirs = Counter(map(loose, set(map(fold, people)))), Counter(map(loose, names))
    exact = {fold(name): row for row, name in enumerate(names)}
    rows = {loose(x): row for row, x in enumerate(names) if ours[loose(x)] == theirs[loose(x)] == 1}
    near = {x: rows[loose(x)] for x in people if fold(x) not in exact and loose(x) in rows}
    for person, row in list(near.items())[:1]:
        notes.append(
            f"{counted(len(near), 'identifier')} in {table.source} matched but for leading zeros "
            f"or sub-, such as {names[row]!r} for {person!r}."
        )
    return near | {x: exact[fold(x)] for x in people if fold(x) in exact}


def _values(table: Sheet, header: str, own: np.ndarray) -> pd.Series:
    """For each participant. Rows of nobody's, such as a line of units, do not make numbers text."""
    values = table.frame[header].reindex(own).reset_index(drop=True)
    if table.line is None or is_numeric_dtype(values):
        return values
    if is_numeric_dtype(numbers := typed(values.astype(object))):
        return numbers
    return to_labels(values, bool(table.match_case)).without(_blank(table)).text()


def _blank(sheet: Sheet) -> frozenset[str]:
    return EMPTY - NULL_WORDS if sheet.na == "label" else EMPTY


def _is_new(rows: Sheet, roles: Roles, table: Sheet, header: str, row: np.ndarray) -> bool:
    """Whether the trials lack this column. Where both have it, they must agree."""
    same = [x for x in with_key(rows.headers, header_key(header)) if rows.has_values(x)]
    reserved = {"participant", "cue", "reason", *(role for role in roles if roles[role])}
    if not same and header not in reserved | ({"outcome"} if roles.get("reward") else set()):
        return True
    if same:
        ours, theirs = (_folded(x) for x in (rows.labels(same[0]), table.labels(header)))
        theirs = np.append(theirs, "")[row]
        if ((ours == theirs) | (theirs == "")).all():
            return False
    raise InputError(
        f"{table.source} has a column {header!r}, and {rows.source} has other values under that "
        "name or role. Rename one of them."
    )


def _folded(labels: Labels) -> np.ndarray:
    return np.array([*(name.casefold() for name in labels.names), ""])[labels.codes]


def with_values(rows: Sheet, roles: Roles, required: tuple[str, ...], notes: list[str]) -> Sheet:
    """Without the people who have no value at all in one of the `required` columns."""
    for name in required:
        header, people = find_header(rows, name, "require"), read_participants(rows, roles, [])
        filled = rows.words(header).without(_blank(rows) | {"-999"}).codes >= 0
        has = np.bincount(people.codes, filled) > 0
        if not has.any():
            raise InputError(f"{rows.source}: nobody has a value of {header!r}, which is required.")
        if lacking := np.array(people.names)[~has].tolist():
            notes.append(
                f"Left out {counted(len(lacking), 'participant')} with no {header!r}: "
                f"{listed(lacking, _MOST_NAMED)}."
            )
            rows = rows.take(np.flatnonzero(has[people.codes]))
    return rows
