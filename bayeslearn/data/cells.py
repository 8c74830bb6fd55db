"""What a cell means: a label, a number or nothing. Work is done once per distinct value."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeslearn.data.grouping import numbered

EMPTY = frozenset(
    {"", "na", "n/a", "<na>", "nan", "null", "undefined", "[]", "."}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
# These can be real labels too, so they are empty only where a number or a response belongs.
NO_ANSWER = frozenset(
    {"none", "-", "--", "?", "miss", "missed", "missing", "timeout", "no response", "noresponse"}
)
# Programs write these for an empty cell, but they are also initials, regions and names.
NULL_WORDS = frozenset({"na", "nan", "null", "none"})
LARGEST = 1e100  # of measurements, so that sums and squares stay finite
PLACEHOLDER = -999.0
MISSING_MARKS = NO_ANSWER | {"-999"}
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,]0+")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+")
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_SIGNS = str.maketrans("−", "-", "%$€£")
_IDENTIFIER = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+|.*[%$€£].*")


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray  # indices into `names`, -1 for an empty cell
    names: tuple[str, ...]
    merged: tuple[str, ...] = ()  # names that were spelled in more than one letter case
    contested: tuple[str, ...] = ()  # the spellings of one of them, each too common to be a slip

    def lookup(self, values: Sequence[float] | np.ndarray, empty: float) -> np.ndarray:
        """Per row, the entry of `values` for its label."""
        return np.append(np.asarray(values, dtype=type(empty)), empty).take(self.codes)

    @property
    def keys(self) -> set[str]:
        """The names in lower case."""
        return {name.casefold() for name in self.names}

    def among(self, names: Iterable[str]) -> np.ndarray:
        """Which rows have one of these names, in any letter case."""
        wanted = set(map(str.casefold, names))
        return self.lookup([name.casefold() in wanted for name in self.names], False)

    def at(self, row: int) -> str:
        return self.names[self.codes[row]] if self.codes[row] >= 0 else ""

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def without(self, unwanted: frozenset[str] | set[str]) -> Labels:
        """These labels with the `unwanted` ones, given in lower case, made empty."""
        kept = np.array([name.casefold() not in unwanted for name in self.names], dtype=bool)
        if kept.all():
            return self
        codes = self.lookup(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return replace(self, codes=codes, names=tuple(self.names[i] for i in np.flatnonzero(kept)))

    def text(self) -> pd.Series:
        rows = pa.array(self.codes, mask=self.codes < 0)
        return pd.Series(pa.array(self.names, pa.large_string()).take(rows), dtype="str")


def cell_text(value: object) -> str:
    """A cell as trimmed text. 42.0 is "42", whether it came as a number or as text."""
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else f"{value:.15g}"
    if isinstance(value, list | tuple | np.ndarray):
        return "+".join(map(cell_text, value))
    text = "" if value is None else unicodedata.normalize("NFKC", str(value))
    text = " ".join(text.replace("\u200b", "").split())
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole and not _GROUPED.fullmatch(text) else text


def distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's index, or -1, into the column's distinct cells, in order of first appearance."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, used = numbered(column.cat.codes.to_numpy())
        cells = [*map(cell_text, column.cat.categories.tolist()), ""]
        return codes, [cells[code] for code in used]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        codes, values = numbered(column.to_numpy())
    else:
        try:
            codes, values = column.factorize()
        except TypeError:  # cells that hold lists
            codes, values = column.map(cell_text).factorize()
    return codes, [cell_text(value) for value in values.tolist()]


def to_labels(column: pd.Series, match_case: bool | None = None) -> Labels:
    """Labels in order of first appearance. Of spellings that differ by case, the commonest wins."""
    codes, texts = distinct(column)
    cells = Labels(codes, tuple(texts))
    keys = texts if match_case else [text.casefold() for text in texts]
    if len(set(keys)) == len(keys):
        return cells.without({""})
    spellings: dict[str, Counter[str]] = {}
    for key, text, count in zip(keys, texts, cells.counts().tolist(), strict=True):
        if text:
            spellings.setdefault(key, Counter())[text] += count
    names = {key: max(sorted(seen), key=seen.__getitem__) for key, seen in spellings.items()}
    index = {key: i for i, key in enumerate(names)}
    merged = {key: seen for key, seen in spellings.items() if len(seen) > 1 and key not in EMPTY}
    contested = (s for s in merged.values() if s.most_common()[1][1] >= max(3, s.total() / 4))
    return Labels(
        cells.lookup([index.get(key, -1) for key in keys], -1),
        tuple(names.values()),
        tuple(names[key] for key in merged),
        tuple(next(contested, ())),
    )


def commas_group_thousands(texts: list[str]) -> bool:
    """Whether 1,234 is a thousand and more here, as it is beside 850 or 0.5 but not beside 0,85."""
    with_comma = [text for text in texts if "," in text]
    if not with_comma or not all(_GROUPED.fullmatch(text) for text in with_comma):
        return False
    return any("." in text[1:] or (text.isdecimal() and len(text) > 2) for text in texts)


def parse_numbers(texts: list[str]) -> np.ndarray:
    """Each text's number: NaN if it is empty, and infinity if it is not a number."""
    texts = [_GROUPING_SPACE.sub("", text).translate(_SIGNS).strip() or text for text in texts]
    comma = "" if commas_group_thousands(texts) else "."

    def parse(text: str) -> float:
        if _GROUPED_BY_POINTS.fullmatch(text):
            text = text.replace(".", "")
        plain = text.replace(",", comma)
        if _NUMBER.fullmatch(plain):
            return float(plain)
        return np.nan if text.casefold() in EMPTY or text.casefold() in NO_ANSWER else np.inf

    return np.array([parse(text) for text in texts], dtype=float)


def to_numbers(column: pd.Series) -> np.ndarray:
    """A new array, with the conventions of `parse_numbers`."""
    if pd.api.types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    codes, texts = distinct(column)
    return np.append(parse_numbers(texts), np.nan)[codes]


def typed(column: pd.Series) -> pd.Series:
    """Text as numbers where that loses nothing ("007" would), else as a tidy categorical."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        texts = [cell_text(value) for value in column.cat.categories.tolist()]
    else:
        codes, texts = distinct(column)
    numbers = as_numbers(codes, texts)
    if numbers is not None:
        return numbers
    renumbered, names = pd.Series([text or None for text in texts], dtype="str").factorize()
    codes = np.append(renumbered, -1).astype(np.int32).take(codes)
    return pd.Series(pd.Categorical.from_codes(codes, names, validate=False))


def as_numbers(codes: np.ndarray, texts: list[str]) -> pd.Series | None:
    """The column with these distinct cells, if as numbers they stay distinct and unchanged."""
    numbers = parse_numbers(texts)
    spelled = {text for text, number in zip(texts, numbers, strict=True) if not np.isnan(number)}
    if not 0 < len(spelled) == len(np.unique(numbers[~np.isnan(numbers)])):
        return None
    unsettled = all(map(_GROUPED.fullmatch, spelled))  # 1,234 may be an identifier
    if unsettled or np.isinf(numbers).any() or any(map(_IDENTIFIER.fullmatch, spelled)):
        return None
    numbers = np.append(numbers, np.nan)
    whole = (numbers % 1 == 0) & (np.abs(numbers) < 2**53)
    if whole.take(codes).all():
        numbers = np.where(whole, numbers, 0).astype(np.int64)
    return pd.Series(numbers.take(codes), copy=False)


def label_column(codes: np.ndarray, labels: tuple[str, ...]) -> pd.Series:
    """Indices as the user's own labels."""
    numbers = as_numbers(codes, list(labels))
    return Labels(codes, labels).text() if numbers is None else numbers


def natural_order(label: str) -> tuple[list[tuple[int, int, str]], str]:
    """A sort key that puts "cue 2" before "cue 10"."""
    parts = re.findall(r"[0-9]{1,18}|[^0-9]+", label.casefold())
    return [
        (0, int(part), "") if part[0] in "0123456789" else (1, 0, part) for part in parts
    ], label
