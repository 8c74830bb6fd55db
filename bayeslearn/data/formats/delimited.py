"""Text tables: the separator, the header row and the cells below it."""

import csv
import io
import re
import warnings
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from bayeslearn.data.limits import MAX_COLUMNS, within_limit, within_row_limit
from bayeslearn.data.sheet import header_key
from bayeslearn.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # almost any bytes are valid in the last
SEPARATORS = (",", "\t", ";", "|", " ")
TITLE_LINES = 60  # how far down the header may stand
SAMPLE_LINES = 1000


class Grid(NamedTuple):
    """A header and the cells below it, in columns numbered from 0."""

    name: str
    header: list[str]
    cells: pd.DataFrame
    first_line: int  # the row number of the first row of `cells`
    has_decimal_commas: bool = False  # in columns that are numbers by now


def header_score(cells: list[str], known: frozenset[str]) -> tuple[int, int]:
    """How much a row looks like the header: by the names we know, then by its width."""
    keys = {header_key(cell) for cell in cells} - {""}
    return len(keys & known), sum(not key.isdecimal() for key in keys)


def read(path: Path, name: str, encoding: str | None, known: frozenset[str]) -> Grid:
    text = _decode(path, name, encoding)
    lines = [line + "\n" for line in text[:2_000_000].split("\n", SAMPLE_LINES)[:SAMPLE_LINES]]
    separator, top = _find_header(lines, known)
    reader = csv.reader(lines[top:], delimiter=separator, skipinitialspace=True)
    try:
        header = next(reader)
        start = top + reader.line_num
        sample = [row for row in reader if row]
    except csv.Error as error:
        raise InputError(f"{name} is not a table: {error}. Is a quote left open?") from None
    width = max(map(len, [header, *sample]))
    within_limit(name, width, MAX_COLUMNS, "columns", "The table needs one row per trial.")
    if _has_row_names(header, sample):
        header = ["", *header]
    body = text[sum(map(len, lines[:start])) :].encode()
    within_row_limit(name, int(np.count_nonzero(np.frombuffer(body, np.uint8) == ord("\n"))))
    cells, with_commas = _parse(body, name, separator, width, sample, start + 1)
    if b'"' in body:
        _refuse_swallowed_rows(cells, name, separator, len(header), top + 2)
    return Grid(name, header, cells, top + 2, with_commas)


def _decode(path: Path, name: str, encoding: str | None) -> str:
    content = path.read_bytes()
    try:
        text = content.decode(encoding) if encoding else _detected(content)
    except UnicodeError:
        text = "\0"
    except LookupError, ValueError:
        raise InputError(f"Unknown encoding {encoding!r}. Try 'utf-16' or 'cp1252'.") from None
    if "\0" in text:
        raise InputError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, or holds a null "
            "character. Save it as UTF-8, or set encoding to the one that it has."
        )
    if not text or text.isspace():
        raise InputError(f"{name} is empty.")
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _detected(content: bytes) -> str:
    # A table is no prose, so every valid reading counts, however odd its letters look.
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=99, preemptive_behaviour=False)
    return str(min(readings, key=lambda x: x.encoding == ENCODINGS[-1], default="\0"))


def _find_header(lines: list[str], known: frozenset[str]) -> tuple[str, int]:
    def score(candidate: tuple[str, int]) -> tuple[int, int]:
        separator, top = candidate
        # A second line lets a quoted header hold a line break.
        start = [line[:100_000] for line in lines[top : top + 2]]
        try:
            cells = next(csv.reader(start, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return 0, 0
        return header_score(cells, known)

    tops = range(min(len(lines), TITLE_LINES))
    best = max(((separator, top) for top in tops for separator in SEPARATORS[:-1]), key=score)
    spaced = max(((" ", top) for top in tops), key=score)
    # Any title splits at spaces, so they count only when nothing else gives a table.
    return spaced if score(best)[1] < 2 <= score(spaced)[0] else best


def _has_row_names(header: list[str], sample: list[list[str]]) -> bool:
    """R's write.table gives its row names no header, and no empty cell in place of one."""
    if not sample or any(len(row) != len(header) + 1 for row in sample[:-1] or sample):
        return False
    names = [row[0] for row in sample]
    return len(set(names)) == len(names) and any(row[-1].strip() for row in sample)


def _measured(sample: list[list[str]], pattern: str) -> set[int]:
    """Columns of many different fractions, which are no labels and are quicker read as numbers."""
    if len(sample) < 400:
        return set()
    fraction = re.compile(pattern)
    columns = map(set, zip_longest(*sample, fillvalue=""))
    return {
        i for i, cells in enumerate(columns) if sum(map(bool, map(fraction.fullmatch, cells))) > 200
    }


def _parse(
    body: bytes, name: str, separator: str, width: int, sample: list[list[str]], first_line: int
) -> tuple[pd.DataFrame, bool]:
    # Three digits after a comma could be thousands, which only the whole column can settle.
    with_commas = _measured(sample, r"-?(0,\d+|\d+,(\d\d?|\d{4,}))")
    measured = with_commas or _measured(sample, r"-?\d+\.\d+")
    # A first row of text keeps pandas from turning labels into numbers, and "007" into 7.
    guard = separator.join(["NA"] * width).encode() + b"\n"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed cells are typed later
            cells = pd.read_csv(
                io.BytesIO(guard + body),
                sep=separator,
                names=range(width),
                dtype={place: "category" for place in range(width) if place not in measured},
                decimal="," if with_commas else ".",
                keep_default_na=False,
                na_values={place: ["", "NA", "NaN", "None", "null"] for place in measured},
                skip_blank_lines=False,
                skipinitialspace=b" " in body,  # which takes longer
            )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise too_many_cells(name, int(line[1]) + first_line - 2) from None
        quote = re.search(r"string starting at row (\d+)", str(error))
        where = f", row {int(quote[1]) + first_line - 1}" if quote else ""
        problem = "a quote is never closed" if quote else str(error).strip()
        raise InputError(f"{name}{where}: {problem}.") from None
    return cells.iloc[1:], bool(with_commas)


def _refuse_swallowed_rows(
    cells: pd.DataFrame, name: str, separator: str, width: int, first_line: int
) -> None:
    """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
    for place in cells.select_dtypes(exclude="number"):
        texts = pd.Series(cells[place].dropna().unique()).astype("str")
        for text in texts[texts.str.contains("\n", regex=False)]:
            counts = [line.count(separator) for line in text.split("\n")]
            whole = [count for count in counts[1:-1] if count]
            # The first and last lines hold the cells after one quote, and before the other.
            if set(whole) <= {width - 1} and counts[0] == width - 1 - place and any(counts[1:]):
                row = first_line + int((cells[place] == text).argmax())
                raise InputError(
                    f"{name}, row {row}: a stray quote there joins {len(counts)} rows into one. "
                    'Remove it, or write it as """" to keep it.'
                )


def too_many_cells(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, row {line}: there are more cells than the header has. A cell that holds the "
        "separator, such as a decimal comma in a comma-separated file, must be in quotes."
    )
