"""The data that G² sees: RT quantiles and choice shares in each probability x block cell."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import InputError
from bayeslearn.inference.suitability import check_suits
from bayeslearn.status import SCORED

QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
PAPER_WINDOW = (0.2, 2.0)  # seconds
# The fewest responses from which each quantile is taken: ten for all five, four for the median.
FEWEST = np.array([10, 10, 4, 10, 10])
MOST_CELLS = 500


@dataclass(frozen=True, eq=False)
class Observed:
    """One person's data, or a group's. Arrays are (cell, response, quantile), A before B."""

    presented: np.ndarray  # trials per cell
    kept: np.ndarray  # of those, the ones with a response inside the window
    shares: np.ndarray  # of each response among the kept trials; NaN in a cell with none
    quantiles: np.ndarray  # seconds; NaN where the responses are too few
    window: tuple[float, float]

    def bins(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(seven edges, six shares of the cell's trials, which of the six bins exist).

        A quantile that is missing, or tied with the edge before it, leaves a bin of no width, and
        the responses that it would have held fall in the next one.
        """
        low, high = self.window
        ends = np.ones((*self.shares.shape, 1))
        inner = np.where(self.quantiles < high, self.quantiles, np.nan)
        edges = np.fmax.accumulate(np.concatenate([low * ends, inner, high * ends], 2), axis=2)
        exists = (edges[..., 1:] > edges[..., :-1]) & (self.kept > 0)[:, None, None]
        below = np.maximum.accumulate(exists * np.r_[QUANTILES, 1], axis=2)
        return edges, np.diff(below, prepend=0) * np.nan_to_num(self.shares)[..., None], exists

    @property
    def freedom(self) -> int:
        """The number of shares that are free to vary."""
        return int(self.bins()[2].sum() - (self.kept > 0).sum())


def check_two_bounds(model: Model) -> None:
    if not model.response.has_drift:
        raise InputError(
            f"A G² fit needs a diffusion model with two bounds, and {model.name} is not one. "
            "Use fit_ml."
        )


class Cells:
    """The trials, divided by cue probability and block."""

    def __init__(self, model: Model, trials: CodedTrials) -> None:
        check_two_bounds(model)
        if len(trials.labels) > 2 or (trials.offered != trials.offered[0]).any():
            raise InputError(
                f"A G² fit needs the same two responses on every trial, but {trials.source} has "
                f"{len(trials.labels)} options or changes their places. Use fit_ml."
            )
        if np.isnan(trials.time[trials.status == SCORED]).any():
            raise InputError("A G² fit needs times for both responses. Use fit_ml.")
        check_suits(replace(model, name="a G² fit", needs=("probability", "block")), trials)
        labels = np.column_stack([trials.probability.round(9), trials.block])
        placed = ~np.isnan(labels).any(axis=1)
        self.trials, self.of_trial = trials, np.full(len(trials), -1)
        distinct, self.of_trial[placed] = np.unique(labels[placed], axis=0, return_inverse=True)
        if len(distinct) > MOST_CELLS:
            raise InputError(
                f"{trials.source} has {len(distinct):,} combinations of probability and block, too "
                "many to take RT quantiles in each. Group them, or use fit_ml."
            )
        self.labels = pd.DataFrame({"probability": distinct[:, 0], "block": distinct[:, 1]})
        self.labels = self.labels.astype({"block": int})
        low, high = trials.rt_window or PAPER_WINDOW
        self.window = low, min(high, trials.deadline or np.inf)
        self.kept = (trials.status == SCORED) & (trials.time >= low) & (trials.time <= high)

    def observed(self, person: int) -> Observed:
        trials, count = self.trials, len(self.labels)
        rows = slice(*trials.offsets[person : person + 2])
        cell, kept = self.of_trial[rows], self.kept[rows]
        kind, times = 2 * cell[kept] + (trials.response[rows][kept] < 0), trials.time[rows][kept]
        counts = np.bincount(kind, minlength=2 * count)
        quantiles = np.full((2 * count, len(QUANTILES)), np.nan)
        for k in np.flatnonzero(counts >= FEWEST.min()):
            # The usual estimator draws the outer quantiles of a small sample inwards.
            found = np.quantile(times[kind == k], QUANTILES, method="median_unbiased")
            quantiles[k] = np.where(counts[k] >= FEWEST, found, np.nan)
        pairs = counts.reshape(count, 2)
        return Observed(
            presented=np.bincount(cell[cell >= 0], minlength=count),
            kept=pairs.sum(axis=1),
            shares=_ratio(pairs, pairs.sum(axis=1, keepdims=True)),
            quantiles=quantiles.reshape(count, 2, -1),
            window=self.window,
        )


def averaged(people: list[Observed]) -> Observed:
    """Shares, quantiles and trial counts, each averaged over the people who have the cell.

    A response has five quantiles if half of those people have five, and the average is then over
    them alone, which keeps the quantiles in order. Failing that it has a median, by the same rule.
    """
    kept = np.array([person.kept for person in people])
    presented = np.array([person.presented for person in people]) * (kept > 0)
    quantiles = np.array([person.quantiles for person in people])
    present = (kept > 0).sum(axis=0)

    def average(values: np.ndarray) -> np.ndarray:
        count = (~np.isnan(values)).sum(axis=0)
        return _ratio(np.nansum(values, axis=0), count * (2 * count >= present[:, None, None]))

    of_full = average(np.where(np.isnan(quantiles).any(axis=3, keepdims=True), np.nan, quantiles))
    return Observed(
        presented=presented.sum(axis=0) / present.clip(1),
        kept=kept.sum(axis=0) / present.clip(1),
        shares=_ratio(np.nansum([person.shares for person in people], axis=0), present[:, None]),
        quantiles=np.where(np.isnan(of_full), average(quantiles), of_full),
        window=people[0].window,
    )


def _ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return total / np.where(count > 0, count, np.nan)
