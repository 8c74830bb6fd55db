"""Phrases that messages and notes share."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(values: Iterable[object], most: int = 8) -> str:
    shown = [repr(v if len(v) <= 40 else v[:37] + "...") for v in map(str, values)]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more if shown else "nothing"


def mapping(role: str, header: str = "HEADER") -> str:
    """How to give a column a role, on the command line and in Python."""
    return f"--column {role}={header} (in Python, columns={{{role!r}: {header!r}}})"
