"""A DataFrame, a file, or a folder or pattern of files, as one sheet of rows."""

import glob
import os
import re
from collections.abc import Sequence
from os.path import expanduser
from pathlib import Path

import numpy as np
import pandas as pd

from bayeslearn.data.cells import cell_text, natural_order, typed
from bayeslearn.data.formats import delimited
from bayeslearn.data.formats.delimited import TITLE_LINES, Grid, header_score
from bayeslearn.data.formats.names import with_named_parts
from bayeslearn.data.limits import MAX_BYTES, within_limit, within_row_limit
from bayeslearn.data.options import Options
from bayeslearn.data.roles import KNOWN_KEYS
from bayeslearn.data.sheet import Sheet, header_key, unique_headers
from bayeslearn.data.wording import counted, listed
from bayeslearn.errors import InputError, unknown

type Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
TABLES = (".csv", ".tsv", *WORKBOOKS, *PARQUET)
PLAIN_TEXT = (".txt", ".dat")
BIDS = ("sub-*/**/*_events.tsv", "sub-*/**/*_beh.tsv")
UNREAD = (".rdata", ".rda", ".rds", ".mat", ".sav", ".edat2", ".edat3", ".psydat", ".json", ".pkl")
_DECIMAL_COMMA = re.compile(r" *-?(0,\d+|\d+,\d\d?) *")
_THOUSANDS = re.compile(r" *-?[1-9]\d{0,2}(\.\d{3})+(,\d+)? *")


def load(source: Source | None, options: Options, as_written: bool = False) -> Sheet:
    if isinstance(source, pd.DataFrame):
        within_row_limit("the data", len(source))
        places = np.arange(len(source))
        return Sheet(_with_plain_axes(source), "the data", source.index, places, options)
    try:
        name, paths = _find_files(source)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{source} cannot be read: {error}.") from None
    if isinstance(options.people, str) and os.path.isfile(people := expanduser(options.people)):
        paths = [path for path in paths if not path.samefile(people)] or paths
    size = sum(path.stat().st_size for path in paths)
    within_limit(name, size, MAX_BYTES, "bytes", "Leave out the columns that are not needed.")
    several = len(paths) > 1 or name != paths[0].name
    root = os.path.commonpath([path.absolute().parent for path in paths])
    grids = [
        grid
        for path in paths
        for grid in _read_file(path, os.path.relpath(path.absolute(), root), options)
    ]
    within_row_limit(name, rows := sum(len(grid.cells) for grid in grids))
    frames, lines = zip(*map(_below_header, grids), strict=True)
    frame, file_column, notes = frames[0], None, []
    if skipped := rows - sum(map(len, frames)):
        notes.append(
            f"Left out {counted(skipped, 'row')}: empty, a repeated header or an end mark."
        )
    if grouped := dict.fromkeys(h for x in zip(frames, grids, strict=True) for h in _ungroup(*x)):
        notes.append(f"In {listed(grouped)}, points group thousands: the file has decimal commas.")
    if several or len(grids) > 1:
        names = [grid.name for grid in grids]
        frame, file_column = _stack(with_named_parts(frames, names, options.columns, notes), names)
        notes.append(f"Read {counted(len(grids), 'table')}; {file_column!r} names each row's own.")
    if not as_written:
        frame = pd.DataFrame({header: typed(frame[header]) for header in frame}, copy=False)
    index, row, line = pd.RangeIndex(len(frame)), np.arange(len(frame)), np.concatenate(lines)
    return Sheet(frame, name, index, row, options, notes, line, file_column)


def _with_plain_axes(frame: pd.DataFrame) -> pd.DataFrame:
    """Text headers and a fresh index. Named levels of the index become columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    plain = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    return plain.set_axis(unique_headers(plain.columns), axis="columns")


def _find_files(source: object) -> tuple[str, list[Path]]:
    if isinstance(source, list | tuple) and source:
        found = [_find_files(part) for part in source]
        paths = list(dict.fromkeys(path for _, part in found for path in part))
        return found[0][0] if len(found) == 1 else counted(len(paths), "file"), paths
    if not isinstance(source, str | os.PathLike) or source == "":
        raise InputError(f"The data must be a path or a pandas DataFrame, not {source!r:.60}.")
    path = Path(expanduser(source))
    if os.path.isfile(path):
        return path.name, [path]
    if os.path.isdir(path):
        paths = [entry for form in BIDS for entry in path.glob(form)] or _tables_in(path)
    else:
        paths = [Path(match) for match in glob.glob(str(path), recursive=True)]
    paths = [entry for entry in paths if entry.is_file() and not entry.name.startswith((".", "~$"))]
    if not paths:
        problem = "holds no data files" if os.path.isdir(path) else "matches no file or folder"
        raise InputError(f"{source} {problem}.")
    return path.absolute().name, sorted(paths, key=lambda entry: natural_order(str(entry)))


def _tables_in(folder: Path) -> list[Path]:
    def heading(path: Path) -> str:
        with path.open(errors="replace") as file:
            return header_key(file.readline(10_000))

    files = [entry for entry in folder.glob("*") if entry.is_file()]
    tables, plain = ([x for x in files if x.suffix.lower() in y] for y in (TABLES, PLAIN_TEXT))
    # Beside real tables, a .txt file is a licence or a log, unless it has their header.
    headings = set(map(heading, tables)) if plain else set()
    return tables + [path for path in plain if not tables or heading(path) in headings]


def _read_file(path: Path, name: str, options: Options) -> list[Grid]:
    known = KNOWN_KEYS | {header_key(h) for headers in options.columns.values() for h in headers}
    suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise InputError(f"{name}: {suffix} files cannot be read. Export the trials as CSV.")
    try:
        if suffix in WORKBOOKS:
            return _read_workbook(path, name, options.sheet, known)
        if suffix in PARQUET:
            return [_read_parquet(path, name)]
        return [delimited.read(path, name, options.encoding, known)]
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None


def _read_parquet(path: Path, name: str) -> Grid:
    import pyarrow.parquet

    try:
        within_row_limit(name, pyarrow.parquet.read_metadata(path).num_rows)
        frame = _with_plain_axes(pd.read_parquet(path))
    except pyarrow.ArrowException as error:
        raise InputError(f"{name} is not a readable Parquet file: {error}") from None
    return Grid(name, list(frame.columns), frame.set_axis(range(frame.shape[1]), axis=1), 1)


def _read_workbook(path: Path, name: str, wanted: str | None, known: frozenset[str]) -> list[Grid]:
    from python_calamine import CalamineError

    try:
        book = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (CalamineError, ValueError) as error:
        raise InputError(f"{name} is not a readable workbook: {error}") from None
    if wanted not in (None, "*", *book):
        raise InputError(f"{name}: {unknown('sheet', wanted, book)}")
    grids, scores = {}, {}
    for title, cells in book.items():
        rows = [list(map(cell_text, row)) for row in cells.head(TITLE_LINES).to_numpy()]
        if rows and wanted in (None, "*", title):
            top = max(range(len(rows)), key=[header_score(row, known) for row in rows].__getitem__)
            scores[title] = header_score(rows[top], known)[0]
            label = name if len(book) == 1 else f"{name}[{title}]"
            grids[title] = Grid(label, rows[top], cells.iloc[top + 1 :], top + 2)
    if not grids:
        raise InputError(f"{name} is empty.")
    tables = [title for title in grids if scores[title] >= min(3, max(scores.values()))]
    if len(tables) > 1 and wanted is None:
        raise InputError(
            f"{name}: the data could be on any of the sheets {listed(tables)}. Set sheet to one of "
            f"them, or to '*' to read them all. Name a table of people as {name}[{tables[-1]}]."
        )
    return [grids[title] for title in tables]


def _holds(column: pd.Series, texts: set[str]) -> np.ndarray:
    """Which cells are empty or one of `texts`."""
    empty = column.isna().to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        found = [str(value).strip() in texts for value in column.cat.categories.tolist()]
        return np.array([*found, True])[column.cat.codes.to_numpy()] if any(found) else empty
    if pd.api.types.is_numeric_dtype(column):
        return empty
    return empty | column.astype("str").str.strip().isin(texts).to_numpy()


def _below_header(grid: Grid) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows that hold data, under their headers, and the row number of each."""
    cells = grid.cells
    line = np.arange(len(cells)) + grid.first_line
    header = [cell.strip() for cell in grid.header]
    void = np.arange(len(cells))
    for place in cells.columns:
        title = header[place] if place < len(header) else ""
        column = cells[place] if len(void) == len(cells) else cells[place].take(void)
        void = void[_holds(column, {"", title, "\ufeff" + title, "END OF FILE", "\x1a"})]
    if len(void):
        rows = np.delete(np.arange(len(cells)), void)
        cells, line = cells.take(rows), line[rows]
        for place in cells.select_dtypes("category"):
            cells[place] = cells[place].cat.remove_unused_categories()
    for place in cells.columns[len(header) :]:
        if (extra := ~_holds(cells[place], {""})).any():
            raise delimited.too_many_cells(grid.name, line[extra.argmax()])
    used = [i for i, title in enumerate(header) if title or not _holds(cells[i], {""}).all()]
    headers = unique_headers(header)
    frame = cells[used].set_axis([headers[place] for place in used], axis="columns")
    return frame.reset_index(drop=True), line


def _ungroup(frame: pd.DataFrame, grid: Grid) -> list[str]:
    """Take out points that group thousands, and name their columns.

    A loss of 1.250 is no fraction in a file whose times are written as 0,85.
    """
    texts = {
        header: [x for x in getattr(column.dtype, "categories", column) if isinstance(x, str)]
        for header, column in frame.items()
        if column.dtype.name in ("category", "object")
    }
    commas = (_DECIMAL_COMMA.fullmatch(text) for column in texts.values() for text in column)
    grouped = []
    for header in texts if grid.has_decimal_commas or any(commas) else ():
        pointed = {x: x.replace(".", "") for x in texts[header] if re.search(r"\d\.\d", x)}
        if pointed and all(map(_THOUSANDS.fullmatch, pointed)):
            frame[header] = frame[header].astype(object).replace(pointed)
            grouped.append(header)
    return grouped


def _stack(frames: Sequence[pd.DataFrame], names: list[str]) -> tuple[pd.DataFrame, str]:
    """One table, with headers matched as loosely as everywhere else, and its column of names."""
    spelling: dict[str, str] = {}
    matched = []
    for frame in frames:
        keys = unique_headers([header_key(header) or header for header in frame])
        headers = map(spelling.setdefault, keys, frame.columns, strict=True)
        matched.append(frame.set_axis(unique_headers(headers), axis="columns"))
    stacked = pd.concat(matched, ignore_index=True)
    file_column = unique_headers([*stacked.columns, "file"])[-1]
    files = pd.Series(np.repeat(names, [len(frame) for frame in frames]), name=file_column)
    return pd.concat([stacked, files], axis="columns"), file_column
