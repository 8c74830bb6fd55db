"""Groups of rows as integer codes, at a cost that stays small for millions of rows."""

import numpy as np
import pandas as pd


def changes(values: np.ndarray) -> np.ndarray:
    """Which rows differ from the row before. The first row does."""
    changed = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return changed


def numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes in order of first appearance, -1 for NaN, and the value that each stands for."""
    starts = np.flatnonzero(changes(values))
    if len(starts) > len(values) / 4:
        if values.dtype.kind == "i" and (seen := _all_seen_early(values)) is not None:
            return seen
        return pd.factorize(values, size_hint=1024)
    codes, found = pd.factorize(values[starts])  # long stretches need one look each
    return np.repeat(codes, np.diff(starts, append=len(values))), found


def _all_seen_early(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A few small numbers can be looked up in a table, which is quicker than hashing them."""
    low, high = int(values.min()), int(values.max())
    if not -1 <= low <= high < 1000:
        return None
    found = pd.unique(values[:10_000])
    table = np.full(high + 2, -1)
    table[found] = np.arange(len(found))
    codes = table.take(values)
    return (codes, found) if codes.min() >= 0 else None


def combined(*codes: np.ndarray) -> np.ndarray:
    """One code for each combination of `codes`, numbered in order of first appearance."""
    joint = codes[0] if len(codes) > 1 else numbered(codes[0])[0]
    for part in codes[1:]:
        joint = numbered(joint * (int(part.max()) + 2) + part)[0]
    return joint


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Where each code first stands, for codes numbered in order of first appearance."""
    return np.flatnonzero(changes(np.maximum.accumulate(codes)))


def ranks(values: np.ndarray) -> np.ndarray:
    """Small codes that sort as `values` do, with NaN first."""
    codes, found = numbered(values)
    return np.append(np.argsort(np.argsort(found)) + 1, 0)[codes]


def sorted_rows(major: np.ndarray, minor: np.ndarray | None = None) -> np.ndarray:
    """The stable order of rows by one or two codes, each from -1 up to the number of rows."""
    key = major + 1 if minor is None else (major + 1) * (int(minor.max()) + 2) + minor + 1
    rows = np.arange(len(key))
    if (key[1:] >= key[:-1]).all():
        return rows
    bits = len(key).bit_length()
    if int(key.max()).bit_length() + bits > 62:
        return np.argsort(key, kind="stable")
    return np.sort(key << bits | rows) & ((1 << bits) - 1)  # several times quicker than argsort


def repeats(group: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Which rows have the same code as an earlier row of their group."""
    order = sorted_rows(group, code)
    repeated = np.empty(len(group), dtype=bool)
    repeated[order] = ~(changes(group[order]) | changes(code[order]))
    return repeated


def count_within(starts: np.ndarray) -> np.ndarray:
    """1, 2, 3, ..., beginning again wherever `starts` is true, as it is in the first row."""
    first = np.flatnonzero(starts)
    return np.arange(1, len(starts) + 1) - np.repeat(first, np.diff(first, append=len(starts)))


def unshared(group: np.ndarray, code: np.ndarray) -> np.ndarray | None:
    """(group, slot): each group's codes, rising and then -1. None if two groups share a code."""
    size = max(int(code.max()), 0) + 1
    owner, owned = np.divmod(np.sort(pd.unique((group * size + code)[code >= 0])), size)
    if len(set(owned)) < len(owned):
        return None
    slot = np.arange(len(owner)) - np.searchsorted(owner, owner)
    table = np.full((max(group.max(), 0) + 1, slot.max(initial=0) + 1), -1)
    table[owner, slot] = owned
    return table
