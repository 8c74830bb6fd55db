"""The rows that are being read, with all that is known of them so far."""

import copy
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayeslearn.data import cells
from bayeslearn.data.cells import EMPTY, NULL_WORDS, PLACEHOLDER, Labels
from bayeslearn.data.options import Options
from bayeslearn.data.wording import counted, distinct, listed
from bayeslearn.errors import InputError


def header_key(header: object) -> str:
    """A header without case, spaces or punctuation, which never change what it means."""
    return re.sub(r"[\W_]+", "", str(header).casefold())


def unique_headers(headers: Iterable[object]) -> list[str]:
    """Names for all columns: unnamed ones by their place, and repeats as "rt (2)"."""
    names = (str(header).strip().lstrip("\ufeff") for header in headers)
    return distinct(name or f"column {place}" for place, name in enumerate(names, 1))


def set_aside(headers: Iterable[str], displaced: Iterable[str]) -> dict[str, str]:
    """New names for those of `headers` that must make way for tidy columns."""
    taken = list(headers)
    moved = [header for header in dict.fromkeys(displaced) if header in taken]
    names = unique_headers([*taken, *(f"{header}_input" for header in moved)])
    return dict(zip(moved, names[len(taken) :], strict=True))


class Roles(dict[str, tuple[str, ...]]):
    """Each role's headers. A role that is listed with none was switched off by the user."""

    def __missing__(self, role: str) -> tuple[str, ...]:
        return ()

    def of(self, *roles: str) -> list[str]:
        return [header for role in roles for header in self[role]]


@dataclass(eq=False)
class Sheet:
    """It knows where each row came from, so that a message can point at a cell."""

    frame: pd.DataFrame  # with a fresh index
    source: str
    input_index: pd.Index
    row: np.ndarray  # each row's place in `input_index`
    options: Options
    notes: list[str] = field(default_factory=list)  # conversions and assumptions, as they are made
    line: np.ndarray | None = None  # each row's number in its file; None for a DataFrame
    file_column: str | None = None  # the column that names each row's file, if there are several
    roles: Roles = field(default_factory=Roles)
    _words: dict[str, Labels] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def headers(self) -> list[str]:
        return list(self.frame.columns)

    def given(self, role: str) -> tuple[str, ...]:
        """A role's columns, unless they are all empty."""
        return self.roles[role] if any(map(self.has_values, self.roles[role])) else ()

    def header(self, role: str) -> str:
        """A role's first column, or "" if it has none with values."""
        return next(iter(self.given(role)), "")

    def where(self, rows: np.ndarray) -> Sheet:
        """Some rows, by a mask or by their places."""
        if rows.dtype == bool and rows.all():
            return self
        frame = self.frame.iloc[rows].reset_index(drop=True)
        line = None if self.line is None else self.line[rows]
        return replace(self, frame=frame, row=self.row[rows], line=line)

    def aside(self) -> Sheet:
        """The same sheet, on which further notes do not reach this one."""
        other = copy.copy(self)
        other.notes = [*self.notes]
        return other

    def fold(self, label: str) -> str:
        """What tells an identifier from others."""
        return label if self.options.match_case else label.casefold()

    @property
    def blanks(self) -> frozenset[str]:
        """What marks an empty cell in a column that could hold names."""
        return EMPTY - NULL_WORDS if self.options.na == "label" else EMPTY

    def words(self, header: str) -> Labels:
        """A column's labels, with marks for an empty cell such as NA still among them."""
        if header not in self._words:
            self._words[header] = cells.to_labels(self.frame[header], self.options.match_case)
        return self._words[header]

    def labels(self, header: str) -> Labels:
        return self.words(header).without(EMPTY)

    def identifiers(self, header: str) -> Labels:
        """Labels that tell people, runs, cues or options apart. See `refuse_null_words`."""
        blanks = self.blanks if self.options.na == "label" else EMPTY | NULL_WORDS
        labels = self.words(header).without(blanks)
        if labels.contested and self.options.match_case is None:
            raise self.error(
                f"{listed(labels.contested)} are all common. Set match_case=True (--match-case) if "
                "they are different things, or match_case=False (--no-match-case) if they are the "
                "same.",
                header,
            )
        names = set(labels.names)
        if dotted := [name for name in labels.names if name[-1] == "." and name[:-1] in names]:
            problem = f"differs from {dotted[0][:-1]!r} only by a full stop. Mend or rename it."
            self.refuse(header, labels.codes == labels.names.index(dotted[0]), problem)
        if labels.merged:
            self.note(
                f"In {header!r}, labels that differ only in letter case were taken as one: "
                f"{listed(labels.merged)}. Set match_case to keep them apart."
            )
        return labels

    def filled(self, *headers: str) -> np.ndarray:
        """The rows that have something in any of these columns."""
        found = np.zeros(len(self), dtype=bool)
        for header in headers:
            if pd.api.types.is_numeric_dtype(self.frame[header]):
                found |= self.frame[header].notna().to_numpy()
            else:
                found |= self.labels(header).codes >= 0
        return found

    def has_values(self, header: str) -> bool:
        """Whether any cell holds more than a mark for a missing value."""
        if not pd.api.types.is_numeric_dtype(column := self.frame[header]):
            return not self.labels(header).keys <= cells.MISSING_MARKS
        parts = (cells.to_numbers(part) for part in (column[:100], column))  # the top often tells
        return any((~np.isnan(part) & (part != PLACEHOLDER)).any() for part in parts)

    def plain(self, header: str) -> pd.Series:
        """A column for users to see. A file's text is categorical only to be quick to group."""
        column = self.frame[header]
        if self.line is None or not isinstance(column.dtype, pd.CategoricalDtype):
            return column
        labels = Labels(column.cat.codes.to_numpy(), tuple(column.cat.categories.tolist()))
        return labels.without(self.blanks).text()

    def loose_numbers(self, header: str) -> np.ndarray:
        """With infinity for text."""
        return cells.to_numbers(self.frame[header])

    def numbers(self, header: str, remedy: str = "", missing: Iterable[str] = ()) -> np.ndarray:
        """With NaN for empty cells and for the codes that are `missing`."""
        column = self.frame[header]
        if missing:
            column = column.mask(self.words(header).among(missing))
        values = cells.to_numbers(column)
        self.refuse(header, np.abs(values) > cells.LARGEST, f"is not a number. {remedy}".strip())
        return values

    def measures(self, header: str, remedy: str = "", missing: Iterable[str] = ()) -> np.ndarray:
        """Numbers among which -999 is a missing value."""
        values = self.numbers(header, remedy, missing)
        values[values == PLACEHOLDER] = np.nan
        return values

    def row_name(self, row: int) -> str:
        return f"row {self.input_index[self.row[row]] if self.line is None else self.line[row]}"

    def place(self, row: int, header: str | None = None) -> str:
        source = self.frame[self.file_column].iloc[row] if self.file_column else self.source
        return ", ".join([source, *[f"column {header!r}"] * bool(header), self.row_name(row)])

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def note_rows(self, rows: np.ndarray, sentence: str, noun: str = "trial") -> None:
        """Note any such rows. `sentence` has {} where their number belongs."""
        if rows.any():
            count, first = counted(rows.sum(), noun), self.mention(int(rows.argmax()))
            self.note(f"{sentence.format(count)} (the first is {first}).")

    def mention(self, row: int) -> str:
        """A row's place for a note. Notes are saved, and a text index could name a person."""
        if self.line is None and self.input_index.dtype.kind not in "iu":
            return f"{self.source}, at position {self.row[row]}"
        return self.place(row)

    def error(self, problem: str, header: str = "") -> InputError:
        return InputError(self.source + f", column {header!r}" * bool(header) + f": {problem}")

    def refuse(self, header: str, wrong: np.ndarray, problem: str) -> None:
        """Raise for the first `wrong` cell, if there is one. `problem` follows the cell's value."""
        if not wrong.any():
            return
        row, others = int(wrong.argmax()), int(wrong.sum()) - 1
        cell = self.frame[header].iloc[row : row + 1]
        text = "" if cell.isna().all() else cells.cell_text(cell.iloc[0])
        value = listed([text]) if text else "the empty cell"
        more = f" The same goes for {counted(others, 'other row')}." if others else ""
        raise InputError(f"{self.place(row, header)}: {value} {problem}{more}")

    def refuse_null_words(self, header: str, lacking: np.ndarray) -> None:
        """Raise where a word such as NA stands in rows that would be `lacking` a label."""
        if self.options.na is None and lacking.any():
            self.refuse(
                header,
                lacking & self.words(header).among(NULL_WORDS),
                "could be a label, or a mark for an empty cell. Say which with --na label or "
                "--na empty (in Python, na='label' or na='empty').",
            )

    def refuse_unnamed(self, header: str, labels: Labels, what: str) -> None:
        self.refuse_null_words(header, labels.codes < 0)
        self.refuse(header, labels.codes < 0, f"names no {what}.")
