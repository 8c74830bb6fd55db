"""Each criterion's columns of the comparison, and the standard errors of differences."""

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import compare as compare_in_arviz
from arviz_stats.utils import ELPDDataLOO
from scipy import stats

SMALLEST_DIFFERENCE = 4.0  # in elpd; below it, standard errors are not to be trusted
_MOST_STEPS = 1000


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
    margin = stats.t.ppf(0.975, len(people) - 1) * standard_error(people)
    return people.sum().abs() > np.fmax(margin, SMALLEST_DIFFERENCE)


def clearly_behind(trials: pd.DataFrame, leader: str) -> pd.Series:
    """Whether each model trails the leader by more than noise, across trials and across people."""
    gaps = differences(trials, leader)
    return (gaps.sum() < -2 * standard_error(gaps)) & clear_of_noise(by_person(gaps))


def loo_columns(elpd: pd.DataFrame, lppd: pd.DataFrame) -> pd.DataFrame:
    """From (trial, model) terms, best model first."""
    # A shift of a trial's terms changes neither differences nor weights, and keeps exp from 0.
    shifted, errors = elpd.sub(elpd.max(axis=1), axis=0), standard_error(elpd)
    results = {
        name: ELPDDataLOO(
            elpd=elpd[name].sum(),
            se=errors[name],
            p=(lppd[name] - elpd[name]).sum(),
            n_samples=0,
            n_data_points=len(elpd),
            scale="log",
            warning=False,
            good_k=np.nan,
            elpd_i=xr.DataArray(shifted[name].to_numpy()),
        )
        for name in elpd
    }
    table = compare_in_arviz(results, round_to="none")
    table["weight"] = _at_optimum(table["weight"].to_numpy(), np.exp(shifted[table.index].values))
    table["dse_participants"] = standard_error(by_person(differences(elpd, table.index[0])))
    table = table.rename(columns={"elpd": "elpd_loo", "p": "p_loo"})
    return table[["elpd_loo", "se", "elpd_diff", "dse", "dse_participants", "p_loo", "weight"]]


def _at_optimum(weights: np.ndarray, densities: np.ndarray) -> np.ndarray:
    """With very many trials ArviZ's optimiser can stop at equal weights without saying so.
    At the optimum no model's gain exceeds 1; until then, multiplying by it is an EM step."""
    for _ in range(_MOST_STEPS):
        gains = (1 / (densities @ weights)) @ densities / len(densities)
        if gains.max() < 1.001:
            break
        weights = weights * gains
    return weights


def waic_columns(lppd: pd.DataFrame, penalty: pd.DataFrame, leader: str) -> pd.DataFrame:
    """elpd_waic = Σ (lppd − p_waic), on the same scale as LOO."""
    elpd = lppd - penalty
    gaps = differences(elpd, leader)
    return pd.DataFrame(
        {
            "elpd_waic": elpd.sum(),
            "waic_se": standard_error(elpd),
            "waic_diff": gaps.sum(),
            "waic_dse": standard_error(gaps),
            "waic_dse_participants": standard_error(by_person(gaps)),
            "p_waic": penalty.sum(),
        }
    )


def reference(people: pd.DataFrame, ranking: pd.Index) -> str:
    """What differences are taken from: the first model by LOO that has this criterion."""
    return next((name for name in ranking if people[name].notna().all()), ranking[0])


def person_columns(people: pd.DataFrame, ranking: pd.Index, names: list[str]) -> pd.DataFrame:
    """The total, difference and its standard error of a criterion with one value per person."""
    gaps = differences(people, reference(people, ranking))
    columns = (people.sum(skipna=False), gaps.sum(skipna=False), standard_error(gaps))
    return pd.concat(columns, axis=1, keys=names)


def marginal_columns(marginal: pd.DataFrame, ranking: pd.Index) -> pd.DataFrame:
    """From each model's log marginal likelihood, its error, and its change under wider priors."""
    value, error, wide = (marginal[name] for name in ("value", "error", "wide"))
    first = reference(marginal.T, ranking)
    return pd.DataFrame(
        {
            "log_ml": value,
            "ml_mcse": error,
            "log_bf": value - value[first],
            "bf_mcse": np.hypot(error, error[first]) * (marginal.index != first),
            "log_bf_double_width": value + wide - value[first] - wide[first],
        }
    )
