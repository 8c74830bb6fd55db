"""Phrases that messages and notes share."""

from collections.abc import Iterable
from typing import SupportsInt


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}" + ("" if count == 1 else "s")


def listed(values: Iterable[object], most: int = 8) -> str:
    shown = [repr(v if len(v) <= 40 else v[:37] + "...") for v in map(str, values)]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more if shown else "nothing"


def mapping(role: str, header: str = "HEADER") -> str:
    """How to give a column a role, on the command line and in Python."""
    return f"--column {role}={header} (in Python, columns={{{role!r}: {header!r}}})"


def joined(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with " (2)" and so on after any that is already taken."""
    taken: dict[str, None] = {}
    for base in names:
        name, repeats = base, 1
        while name in taken:
            repeats += 1
            name = f"{base} ({repeats})"
        taken[name] = None
    return list(taken)
