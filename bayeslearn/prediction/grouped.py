"""Means and quantiles of many groups at once. NaN stands for no value throughout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


def ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    shape = np.broadcast_shapes(np.shape(total), np.shape(count))
    return np.divide(total, count, out=np.full(shape, np.nan), where=count > 0)


def average(values: np.ndarray) -> np.ndarray:
    """The mean, over the first axis, of the values that exist."""
    return ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))


def variance(values: np.ndarray) -> np.ndarray:
    """The sample variance, over the first axis, of the values that exist."""
    squares = np.nansum((values - average(values)) ** 2, axis=0)
    return ratio(squares, np.isfinite(values).sum(axis=0) - 1)


def standard_error(values: np.ndarray) -> np.ndarray:
    return np.sqrt(ratio(variance(values), np.isfinite(values).sum(axis=0)))


def _between(ordered: np.ndarray, first: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """The values at fractional ranks, in sorted stretches that start at `first`."""
    below, above = (ordered[first + x.astype(int)] for x in (np.floor(rank), np.ceil(rank)))
    return below + rank % 1 * (above - below)


def central_interval(draws: np.ndarray, mass: float) -> np.ndarray:
    """(lower, upper) over the first axis. The k-th of n draws stands at k / (n + 1), so one more
    draw falls inside with probability `mass`, even when there are few."""
    ordered = np.array(draws.reshape(len(draws), -1).T, order="C")
    ordered.sort()
    count = np.isfinite(ordered).sum(axis=1)
    tails = np.array([[1 - mass], [1 + mass]]) / 2
    rank = np.maximum(np.minimum(tails * (count + 1), count) - 1, 0)
    first = np.arange(len(ordered)) * len(draws)
    return _between(ordered.ravel(), first, rank).reshape(2, *draws.shape[1:])


@dataclass(frozen=True, eq=False)
class Cells:
    """Trials sorted into the cells of an array."""

    index: np.ndarray  # each trial's place in the flattened array
    shape: tuple[int, ...]

    @classmethod
    def of(cls, codes: np.ndarray, size: int) -> Cells:
        return cls(codes, (size,))

    def by(self, codes: np.ndarray, size: int) -> Cells:
        """The same cells, split along a further axis."""
        return Cells(self.index * size + codes, (*self.shape, size))

    def count(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.index, weights, math.prod(self.shape)).reshape(self.shape)

    def mean(self, values: np.ndarray) -> np.ndarray:
        used = ~np.isnan(values)
        return ratio(self.count(np.where(used, values, 0)), self.count(used))

    def quantiles(self, values: np.ndarray, levels: Sequence[float], fewest: int) -> np.ndarray:
        """As `np.quantile`, on a new last axis; NaN in cells of fewer than `fewest` values."""
        used = ~np.isnan(values)
        count = self.count(used).ravel().astype(int)
        result, full = np.full((count.size, len(levels)), np.nan), np.flatnonzero(count >= fewest)
        if full.size:
            # With each cell moved clear of the one before, one sort orders them all.
            gap = np.ptp(values[used]) + 1
            ordered = np.sort(values[used] + gap * self.index[used])
            first, rank = (np.cumsum(count) - count)[full, None], np.outer(count[full] - 1, levels)
            result[full] = _between(ordered, first, rank) - gap * full[:, None]
        return result.reshape(*self.shape, len(levels))
