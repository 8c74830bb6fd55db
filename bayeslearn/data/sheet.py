"""Rows as they were read, with where each came from, so that a message can point at a cell."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayeslearn.data.cells import (
    EMPTY,
    LARGEST,
    MISSING_MARKS,
    NULL_WORDS,
    PLACEHOLDER,
    Labels,
    cell_text,
    to_labels,
    to_numbers,
)
from bayeslearn.data.wording import counted, distinct, listed
from bayeslearn.errors import InputError


def header_key(header: object) -> str:
    """A header without case, spaces or punctuation, which never change what it means."""
    return re.sub(r"[\W_]+", "", str(header).casefold())


def unique_headers(cells: list[object]) -> list[str]:
    """Names for all columns: unnamed ones by their place, and repeats as "rt (2)"."""
    names = (str(cell).strip().lstrip("\ufeff") for cell in cells)
    return distinct(name or f"column {place}" for place, name in enumerate(names, 1))


@dataclass(frozen=True, eq=False)
class Sheet:
    frame: pd.DataFrame  # with a fresh index
    source: str
    input_index: pd.Index
    row: np.ndarray  # each row's place in `input_index`
    line: np.ndarray | None = None  # each row's number in its file; None for a DataFrame
    file_column: str | None = None  # the column that names each row's file, if there are several
    match_case: bool | None = None  # None: the user has not said
    na: str | None = None  # whether NULL_WORDS are each a "label" or "empty", if the user has said
    _labels: dict[str, Labels] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def headers(self) -> list[str]:
        return list(self.frame.columns)

    def take(self, rows: np.ndarray) -> Sheet:
        return replace(
            self,
            frame=self.frame.take(rows).reset_index(drop=True),
            row=self.row[rows],
            line=None if self.line is None else self.line[rows],
        )

    def words(self, header: str) -> Labels:
        """A column's labels, with marks for an empty cell such as NA still among them."""
        if header not in self._labels:
            self._labels[header] = to_labels(self.frame[header], bool(self.match_case))
        return self._labels[header]

    def labels(self, header: str) -> Labels:
        return self.words(header).without(EMPTY)

    def identifiers(self, header: str, notes: list[str]) -> Labels:
        """Labels that tell people, runs, cues or options apart. See `refuse_null_words`."""
        labels = self.words(header).without(
            EMPTY - NULL_WORDS if self.na == "label" else EMPTY | NULL_WORDS
        )
        if labels.contested and self.match_case is None:
            raise InputError(
                f"{self.source}, column {header!r}: {listed(labels.contested)} are all common. "
                "Set match_case=True (--match-case) if they are different things, or "
                "match_case=False (--no-match-case) if they are the same."
            )
        names = set(labels.names)
        if dotted := [name for name in labels.names if name[-1] == "." and name[:-1] in names]:
            problem = f"differs from {dotted[0][:-1]!r} only by a full stop. Mend or rename it."
            self.refuse(header, labels.codes == labels.names.index(dotted[0]), problem)
        if labels.merged:
            notes.append(
                f"In {header!r}, labels that differ only in letter case were taken as one: "
                f"{listed(labels.merged)}. Set match_case to keep them apart."
            )
        return labels

    def refuse_null_words(self, header: str, lacking: np.ndarray) -> None:
        """Raise where a word such as NA stands in rows that would be `lacking` a label."""
        if self.na is None and lacking.any():
            words = self.words(header)
            self.refuse(
                header,
                lacking & words.lookup([n.casefold() in NULL_WORDS for n in words.names], False),
                "could be a label, or a mark for an empty cell. Say which with --na label or "
                "--na empty (in Python, na='label' or na='empty').",
            )

    def filled(self, header: str) -> np.ndarray:
        column = self.frame[header]
        if pd.api.types.is_numeric_dtype(column):
            return column.notna().to_numpy()
        return self.labels(header).codes >= 0

    def has_values(self, header: str) -> bool:
        """Whether any cell holds more than a mark for a missing value."""
        column = self.frame[header]
        if pd.api.types.is_numeric_dtype(column):
            return bool((column.notna() & (column != PLACEHOLDER)).any())
        return any(name.casefold() not in MISSING_MARKS for name in self.labels(header).names)

    def plain(self, header: str) -> pd.Series:
        """A column for users to see. A file's text is categorical only to be quick to group."""
        column = self.frame[header]
        if self.line is None or not isinstance(column.dtype, pd.CategoricalDtype):
            return column
        cells = Labels(column.cat.codes.to_numpy(), tuple(column.cat.categories.tolist()))
        return cells.without(EMPTY - NULL_WORDS if self.na == "label" else EMPTY).text()

    def numbers(self, header: str, remedy: str = "") -> np.ndarray:
        values = to_numbers(self.frame[header])
        self.refuse(header, np.abs(values) > LARGEST, f"is not a number. {remedy}".strip())
        return values

    def measures(self, header: str, remedy: str = "") -> np.ndarray:
        """Numbers among which -999 is a missing value."""
        values = self.numbers(header, remedy)
        values[values == PLACEHOLDER] = np.nan
        return values

    def row_name(self, row: int) -> str:
        if self.line is None:
            return f"row {self.input_index[self.row[row]]}"
        return f"row {self.line[row]}"

    def mention(self, row: int) -> str:
        """A row's place for a note. Notes are saved, and a text index could name a person."""
        if self.line is None and self.input_index.dtype.kind not in "iu":
            return f"{self.source}, at position {self.row[row]}"
        return self.place(row)

    def place(self, row: int, header: str | None = None) -> str:
        source = self.frame[self.file_column].iloc[row] if self.file_column else self.source
        column = f", column {header!r}" if header else ""
        return f"{source}{column}, {self.row_name(row)}"

    def refuse(self, header: str, wrong: np.ndarray, problem: str) -> None:
        """Raise for the first `wrong` cell, if there is one. `problem` follows the cell's value."""
        if not wrong.any():
            return
        row, others = int(wrong.argmax()), int(wrong.sum()) - 1
        cell = self.frame[header].iloc[row : row + 1]
        text = "" if cell.isna().all() else cell_text(cell.iloc[0])
        value = listed([text]) if text else "the empty cell"
        more = f" The same goes for {counted(others, 'other row')}." if others else ""
        raise InputError(f"{self.place(row, header)}: {value} {problem}{more}")
