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
    if decimals is None:
        decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:z,.{decimals}f}".replace("-", "−")


def numbers(values: pd.Series, decimals: int | None = None) -> list[str]:
    return [number(value, decimals) for value in values]


def interval(middle: float, lower: float, upper: float) -> str:
    """An estimate and its interval, to the places that the interval's width warrants."""
    width = upper - lower
    if not 0 < width < math.inf:
        return number(middle)
    decimals = min(max(0, 1 - math.floor(math.log10(width))), 6)
    return f"{number(middle, decimals)} [{number(lower, decimals)}, {number(upper, decimals)}]"


def intervals(table: pd.DataFrame, middle: str = "median") -> list[str]:
    """From a table with the columns `middle`, "lower" and "upper"."""
    return [interval(*row) for row in table[[middle, "lower", "upper"]].to_numpy()]


def probability(value: float) -> str:
    """Never rounded to a certainty."""
    return "< 0.001" if value < 0.001 else "> 0.999" if value > 0.999 else number(value, 3)


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    """Every cell and header as text."""
    return table.astype(object).map(_cell).rename(columns=str)


def is_numeric(cells: pd.Series) -> bool:
    """Whether a column of formatted cells should be aligned to the right."""
    return all(_NUMERIC.fullmatch(cell) for cell in cells)


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral | Real):
        return number(float(value), 0 if isinstance(value, Integral) else None)
    return MISSING if value is None or value is pd.NA else str(value)
