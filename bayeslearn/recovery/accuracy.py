"""How close estimates come to true values, and what that says a design can measure."""

import numpy as np
import pandas as pd

from bayeslearn.recovery import uncertainty

KEYS = ["method", "level", "quantity"]
WELL, ROUGHLY = 0.75, 0.5  # a convention, for correlations and for contractions alike
_STATISTICS = ("bias", "rmse", "correlation", "coverage")
_COLUMNS = [f"{name}{end}" for name in _STATISTICS for end in ("", "_lower", "_upper")]
_SHORTFALL = 0.05  # in coverage; with less, chance would flag one of the many quantities
_FEWEST_PEOPLE = 3  # two always correlate perfectly


def accuracy(estimates: pd.DataFrame, interval: float) -> pd.DataFrame:
    """A row for each method, level and quantity. Bias and RMSE are on the natural scale."""
    rows = []
    for key, part in () if estimates.empty else estimates.groupby(KEYS, sort=False):
        replicate, error = part["replicate"], part["estimate"] - part["true"]
        bias = uncertainty.mean(error.groupby(replicate).mean())
        rmse = np.sqrt(uncertainty.mean((error**2).groupby(replicate).mean(), low=0))
        correlation, coverage = _correlation(part), uncertainty.UNDEFINED
        if part["lower"].notna().all():
            covered = part["true"].between(part["lower"], part["upper"])
            coverage = uncertainty.clustered_proportion(covered, replicate)
        contraction = uncertainty.mean(part["contraction"], high=1)
        grade = _grade(*(correlation if np.isnan(contraction[0]) else contraction))
        judged = (contraction[0], grade, bool(coverage[2] < interval - _SHORTFALL))
        about = (part["parameter"].iloc[0], replicate.nunique())
        rows.append((*key, *about, *bias, *rmse, *correlation, *coverage, *judged))
    names = ["parameter", "replicates", *_COLUMNS, "contraction", "measured", "undercovered"]
    table = pd.DataFrame(rows, columns=[*KEYS, *names])
    # Levels in the rows' own order, or pandas warns of an unsorted index on every look-up.
    codes, levels = zip(*(table.pop(key).factorize() for key in KEYS), strict=True)
    return table.set_axis(pd.MultiIndex(levels, codes, names=KEYS))


def _correlation(part: pd.DataFrame) -> uncertainty.Estimate:
    if part["level"].iloc[0] == "group":
        # By ranks, or the far tails of the prior would decide it.
        return uncertainty.rank_correlation(part["true"], part["estimate"])
    # Within a replicate: pooling would credit differences between groups to people.
    values = part[["true", "estimate"]]
    experiments = values.groupby(part["replicate"])
    centred = values - experiments.transform("mean")
    sums = (centred**2).assign(product=centred.prod(axis=1)).groupby(part["replicate"]).sum()
    within = sums["product"] / np.sqrt(sums["true"] * sums["estimate"])
    varies = experiments.nunique() > 1
    # Estimates that are all alike, as on a bound, tell nobody apart.
    within = within.where(varies["estimate"], 0.0)
    return uncertainty.mean(within[varies["true"] & (experiments.size() >= _FEWEST_PEOPLE)], -1, 1)


def _grade(score: float, lower: float, upper: float) -> str:
    if np.isnan(lower) or (score > 0 and lower < ROUGHLY and upper >= WELL):
        return "unclear"
    return "well" if score >= WELL else "roughly" if score >= ROUGHLY else "poorly"


def trade_offs(estimates: pd.DataFrame) -> pd.DataFrame:
    """The rank correlation of each pair of quantities' errors on the link scale.

    Independent errors stay within ±`chance` 95% of the time. That counts replicates and not
    people, whose errors share the group's.
    """
    rows = []
    for (method, level), part in () if estimates.empty else estimates.groupby(KEYS[:2], sort=False):
        part = part[~part["quantity"].str.contains(r"_spread(?:\[|$)")]
        cases = part.pivot(
            index=["replicate", "participant"], columns="quantity", values="link_error"
        )
        names = part["quantity"].unique()
        matrix = cases[names].corr("spearman", min_periods=4).to_numpy()
        chance = min(1, 1.96 / np.sqrt(max(1, part["replicate"].nunique() - 1)))
        for first, second in zip(*np.triu_indices(len(names), 1), strict=True):
            rows.append((method, level, names[first], names[second], matrix[first, second], chance))
    return pd.DataFrame(rows, columns=[*KEYS[:2], "first", "second", "correlation", "chance"])
