"""Differences between models' scores, their standard errors, and stacking weights."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax, stdtrit

SMALLEST_DIFFERENCE = 4.0  # in elpd; below it, standard errors are not to be trusted


def standard_error(values: pd.DataFrame) -> pd.Series:
    """Of each column's sum; NaN if there is one row."""
    return np.sqrt(len(values) * values.var())


def differences(values: pd.DataFrame, leader: str) -> pd.DataFrame:
    return values.sub(values[leader], axis=0)


def by_person(trials: pd.DataFrame) -> pd.DataFrame:
    """Sums of a table whose index is each trial's participant."""
    return trials.groupby(level=0, sort=False, observed=True).sum()


def clear_of_noise(people: pd.DataFrame) -> pd.Series:
    """Whether each column's sum of differences is beyond its 95% t interval across people."""
    margin = stdtrit(len(people) - 1, 0.975) * standard_error(people)
    return people.sum().abs() > np.fmax(margin, SMALLEST_DIFFERENCE)


def clearly_behind(trials: pd.DataFrame, leader: str) -> pd.Series:
    """Whether each model trails the leader by more than noise, across trials and across people."""
    gaps = differences(trials, leader)
    return (gaps.sum() < -2 * standard_error(gaps)) & clear_of_noise(by_person(gaps))


def reference(values: pd.DataFrame, ranking: pd.Index) -> str:
    """What differences are taken from: the first model by LOO that has this criterion."""
    return next((name for name in ranking if values[name].notna().all()), ranking[0])


def from_reference(values: pd.DataFrame, ranking: pd.Index) -> pd.DataFrame:
    return differences(values, reference(values, ranking))


def stacking_weights(elpd: pd.DataFrame) -> pd.Series:
    """Of the mixture that best predicts left-out trials (Yao, Vehtari, Simpson and Gelman 2018).

    ArviZ's optimiser can stop at equal weights when there are very many trials.
    """
    densities, count = softmax(elpd.to_numpy(), axis=1), elpd.shape[1]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixed = densities @ weights
        return weights.sum() - np.log(mixed).mean(), 1 - (1 / mixed) @ densities / len(mixed)

    # With their sum in the loss, the best weights sum to 1 without a constraint.
    start, bounds = np.full(count, 1 / count), [(1e-9, None)] * count
    found = minimize(loss, start, jac=True, bounds=bounds, tol=1e-12).x
    return pd.Series(found / found.sum(), elpd.columns)
