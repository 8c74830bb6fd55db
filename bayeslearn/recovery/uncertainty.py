"""Statistics over replicates, each as (estimate, lower, upper) with a 95% interval.

People in one replicate share a group and a fit, so the replicate is the independent unit.
"""

import numpy as np
import pandas as pd
from scipy import stats

type Estimate = tuple[float, float, float]

UNDEFINED = (np.nan, np.nan, np.nan)
_Z = stats.norm.ppf(0.975)


def mean(values: pd.Series, low: float = -np.inf, high: float = np.inf) -> Estimate:
    """Student's interval, kept within the values that are possible."""
    values = values.dropna()
    centre, reach = values.mean(), stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return centre, np.maximum(centre - reach, low), np.minimum(centre + reach, high)


def proportion(share: float, count: float) -> Estimate:
    """Wilson's interval, for a count that need not be whole."""
    if not count > 0:
        return UNDEFINED
    pull = _Z**2 / count
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    lower, upper = (share + pull / 2 + np.array([-reach, reach])) / (1 + pull)
    return share, float(np.clip(lower, 0, share)), float(np.clip(upper, share, 1))


def clustered_proportion(hits: pd.Series, replicate: pd.Series) -> Estimate:
    """With as many cases as the variation between replicates is worth."""
    shares = hits.groupby(replicate).mean()
    share, error = shares.mean(), shares.sem()
    worth = share * (1 - share) / error**2 if error > 0 else len(shares)
    return proportion(share, np.clip(worth, len(shares), len(hits)))


def rank_correlation(first: pd.Series, second: pd.Series) -> Estimate:
    """Spearman's, with Fisher's interval at a variance of 1.06 / (n - 3)."""
    if len(first) < 4 or min(first.nunique(), second.nunique()) < 2:
        return UNDEFINED
    value = first.corr(second, method="spearman")
    if np.isclose(abs(value), 1):  # where Fisher's interval would claim certainty
        return value, np.nan, np.nan
    centre, reach = np.arctanh(value), _Z * np.sqrt(1.06 / (len(first) - 3))
    return value, np.tanh(centre - reach), np.tanh(centre + reach)
