"""Numbers as a reader wants them. Exports keep every digit."""

import math
import re
from numbers import Integral, Real

import numpy as np
import pandas as pd

MISSING = "n/a"
_NUMERIC = re.compile(rf"[<>−+]? ?[\d.,∞]+(e[-+]?\d+)?%?( [\[(±].*)?|{MISSING}|")


def number(value: float, decimals: int | None = None) -> str:
    """With `decimals` places, or else three significant digits and all of the whole ones."""
    if pd.isna(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if abs(value) >= 1e12 or (decimals is None and 0 < abs(value) < 1e-4):
        return f"{value:.1e}".replace("-", "−", int(value < 0))
    decimals = _places(value, 3) if decimals is None else decimals
    return f"{value:z,.{decimals}f}".replace("-", "−")


def numbers(values: pd.Series, decimals: int | None = None) -> list[str]:
    return [number(value, decimals) for value in values]


def interval(middle: float, lower: float, upper: float) -> str:
    """An estimate and its interval, to the places that give its width two digits.

    A skewed interval can be far wider than its lower numbers, which then keep digits of their own.
    """
    width = upper - lower
    if not 0 < width < math.inf:
        return number(middle)

    def shown(value: float) -> str:
        decimals = max(_places(width, 2), _places(value, 2) if lower * upper > 0 else 0)
        return number(value, decimals if decimals <= 6 else None)

    return f"{shown(middle)} [{shown(lower)}, {shown(upper)}]"


def _places(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0


def differences(values: pd.Series, errors: pd.Series) -> list[str]:
    """Each with its sign and its standard error, to the places that give the error two digits."""

    def cell(value: float, error: float) -> str:
        if pd.isna(value) or value == 0:
            return MISSING if value else "0"
        decimals = min(_places(error, 2), 2) if 0 < error < math.inf else 1
        signed = "+" * (value > 0) + number(value, decimals)
        return signed if pd.isna(error) else f"{signed} ± {number(error, decimals)}"

    return [cell(*pair) for pair in zip(values.tolist(), errors.tolist(), strict=True)]


def intervals(table: pd.DataFrame, middle: str = "median") -> list[str]:
    """From a table with the columns `middle`, "lower" and "upper"."""
    return [interval(*row) for row in table[[middle, "lower", "upper"]].to_numpy()]


def probability(value: float) -> str:
    """Never rounded to a certainty."""
    return "< 0.001" if value < 0.001 else "> 0.999" if value > 0.999 else number(value, 3)


def subscripted(symbol: str) -> tuple[str, str]:
    """A symbol's letter and its subscript."""
    found = re.fullmatch(r"([^_]+)_(.+)|(\w)([0-9])", symbol)
    return (found[1] or found[3], found[2] or found[4]) if found else (symbol, "")


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    """Every cell and header as text."""
    return table.astype(object).map(_cell).rename(columns=str)


def column_style(cells: pd.Series) -> str:
    """Numbers are aligned to the right, and prose is wrapped."""
    if all(_NUMERIC.fullmatch(cell) for cell in cells):
        return "number"
    return "prose" if cells.str.len().max() > 32 else "label"


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral | Real):
        return number(float(value), 0 if isinstance(value, Integral) else None)
    return MISSING if value is None or value is pd.NA else str(value)
