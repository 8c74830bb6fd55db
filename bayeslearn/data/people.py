"""Whose trials they are, and a table with one row for each participant that is joined to them."""

import os
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from bayeslearn.data.cells import Labels, to_labels, typed
from bayeslearn.data.formats.files import load
from bayeslearn.data.formats.names import stem
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.data.limits import MAX_JOINED_CELLS, within_limit
from bayeslearn.data.roles import find_header, stand_ins, with_key
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import counted, listed
from bayeslearn.errors import InputError

_MOST_NAMED = 30
_SHEET = re.compile(r"(.+\.(?:xls[xmb]?|ods))\[(.+)\]", re.IGNORECASE)


def read_participants(sheet: Sheet) -> Labels:
    files = sheet.labels(sheet.file_column) if sheet.file_column else None
    for header in sheet.roles["participant"]:
        people = sheet.identifiers(header)
        sheet.refuse_unnamed(header, people, "participant")
        if files:
            counts = np.bincount(people.codes[first_rows(combined(people.codes, files.codes))])
            if shared := [people.names[person] for person in np.flatnonzero(counts > 1)]:
                sheet.note(f"Participants with trials in several files: {listed(shared)}.")
        return people
    if not files:
        return Labels(np.zeros(len(sheet), dtype=np.int64), ("1",))
    sheet.note("Each file is one participant, named after it.")
    stems = tuple(map(stem, files.names))
    return Labels(files.codes, stems if len(set(stems)) == len(stems) else files.names)


def read_people(trials: Sheet) -> Sheet:
    """The table that the option `people` names."""
    source, title = trials.options.people, None
    if isinstance(source, str) and not os.path.exists(source) and (x := _SHEET.fullmatch(source)):
        source, title = x.groups()
    options = trials.options.model_copy(update={"people": None, "sheet": title})
    table = load(source, options, as_written=True)
    trials.notes += [f"{table.source}: {note}" for note in table.notes]
    return replace(table, source="the table of people") if table.line is None else table


def with_people(rows: Sheet, table: Sheet, whole: Sheet) -> Sheet:
    """`rows`, which were kept from `whole`, with the table's columns."""
    people, own = read_participants(rows.aside()), rows.roles["participant"]
    same = with_key(table.headers, *map(header_key, own))
    found = same or stand_ins("participant", table.headers)
    if len(found) != 1:
        raise InputError(
            f"{table.source} needs one column of participants, headed "
            f"{listed(own or ['participant'])}. Its columns are {listed(table.headers, 20)}."
        )
    listed_people = table.identifiers(header := found[0])
    table.refuse_unnamed(header, listed_people, "participant")
    again = pd.Index(listed_people.codes).duplicated()
    table.refuse(header, again, "is there twice. A table of people has one row for each.")

    names = listed_people.text().tolist()
    everyone = [*people.names, *(whole.words(own[0]).names if own else ())]
    matched = _matched(everyone, names, table, rows)
    row = np.array([matched.get(name, -1) for name in people.names])
    if (row < 0).all():
        raise InputError(
            f"{table.source}, column {header!r} has none of the participants of {rows.source}: it "
            f"has {listed(names, 4)}, and they are {listed(people.names, 4)}."
        )
    for what, some in {
        f"with trials but no row in {table.source}": np.array(people.names)[row < 0],
        f"in {table.source} with no trials": np.delete(names, list(matched.values())),
    }.items():
        if len(some):
            rows.note(f"{counted(len(some), 'participant')} {what}: {listed(some, _MOST_NAMED)}.")

    headers = [x for x in table.headers if x != header]
    cells, what = len(rows) * len(headers), "cells (trials × columns)"
    within_limit(table.source, cells, MAX_JOINED_CELLS, what, "Give it only the columns you need.")
    new = {x: _values(table, x, row) for x in headers if _is_new(rows, table, x, row[people.codes])}
    joined = pd.DataFrame(new, range(len(row))).take(people.codes).reset_index(drop=True)
    frame = rows.frame.drop(columns=with_key(rows.headers, *map(header_key, new)))
    rows.note(f"Joined {listed(headers)} from {table.source}, by {header!r}.")
    return replace(rows, frame=pd.concat([frame, joined], axis="columns"))


def _matched(people: list[str], names: list[str], table: Sheet, trials: Sheet) -> dict[str, int]:
    """Each participant's row. Spreadsheets drop leading zeros, and BIDS adds sub-, so those are
    passed over wherever that makes no two people alike."""
    fold = table.fold

    def loose(name: str) -> str:
        return re.sub(r"^(sub-)?(0+(?=\d+$))?", "", fold(name))

    ours, theirs = Counter(map(loose, set(map(fold, people)))), Counter(map(loose, names))
    exact = {fold(name): row for row, name in enumerate(names)}
    rows = {loose(x): row for row, x in enumerate(names) if ours[loose(x)] == theirs[loose(x)] == 1}
    near = {x: rows[loose(x)] for x in people if fold(x) not in exact and loose(x) in rows}
    for person, row in list(near.items())[:1]:
        trials.note(
            f"{counted(len(near), 'identifier')} in {table.source} matched but for leading zeros "
            f"or sub-, such as {names[row]!r} for {person!r}."
        )
    return near | {x: exact[fold(x)] for x in people if fold(x) in exact}


def _values(table: Sheet, header: str, row: np.ndarray) -> pd.Series:
    """For each participant. Rows of nobody's, such as a line of units, do not make numbers text."""
    values = table.frame[header].reindex(row).reset_index(drop=True)
    if table.line is None or is_numeric_dtype(values):
        return values
    if is_numeric_dtype(numbers := typed(values.astype(object))):
        return numbers
    return to_labels(values, table.options.match_case).without(table.blanks).text()


def _is_new(rows: Sheet, table: Sheet, header: str, row: np.ndarray) -> bool:
    """Whether the trials lack this column. Where both have it, they must agree."""
    same = [x for x in with_key(rows.headers, header_key(header)) if rows.has_values(x)]
    reserved = ["participant", "cue", "reason", *["outcome"] * bool(rows.roles["reward"])]
    if not same and not rows.roles[header] and header not in reserved:
        return True
    if same:
        ours = rows.labels(same[0]).text().str.casefold()
        theirs = table.labels(header).text().str.casefold().reindex(row).set_axis(ours.index)
        if ((ours == theirs) | theirs.isna()).all():
            return False
    raise InputError(
        f"{table.source} has a column {header!r}, and {rows.source} has other values under that "
        "name or role. Rename one of them."
    )


def with_required(rows: Sheet, name: str) -> Sheet:
    """Without the people who have no value at all in this column."""
    header, people = find_header(rows, name, "require"), read_participants(rows.aside())
    filled = rows.words(header).without(rows.blanks | {"-999"}).codes >= 0
    has = np.bincount(people.codes, filled) > 0
    if not has.any():
        raise rows.error(f"nobody has a value of {header!r}, which is required.")
    if lacking := np.array(people.names)[~has].tolist():
        who = f"{counted(len(lacking), 'participant')} with no {header!r}"
        rows.note(f"Left out {who}: {listed(lacking, _MOST_NAMED)}.")
    return rows.where(has[people.codes])
