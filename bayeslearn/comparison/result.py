"""A finished comparison."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from bayeslearn.display import Displayed
from bayeslearn.results.result import Fit

# The columns of `Comparison.table`. Differences are from its first row, the best model by LOO.
COLUMNS = {
    "elpd_loo": "expected log predictive density of a left-out trial, summed; higher is better",
    "se": "its standard error across trials",
    "elpd_diff": "difference in elpd_loo",
    "dse": "its standard error across trials",
    "dse_participants": "its standard error across participants",
    "p_loo": "effective number of parameters by LOO",
    "weight": "stacking weight",
    "max_pareto_k": "largest Pareto k of a trial",
    "n_high_k": "trials whose Pareto k is too high for LOO to be reliable",
    "elpd_waic": "WAIC on the scale of elpd_loo; higher is better",
    "waic_se": "its standard error across trials",
    "waic_diff": "difference in elpd_waic",
    "waic_dse": "its standard error across trials",
    "waic_dse_participants": "its standard error across participants",
    "p_waic": "effective number of parameters by WAIC",
    "bic": "BIC of each person's maximum-likelihood fit, summed; lower is better",
    "bic_diff": "difference in bic",
    "bic_dse": "its standard error across participants",
    "n_parameters": "parameters that BIC counts, over all participants",
    "elpd_new": "log predictive density of a left-out participant, summed; higher is better",
    "new_diff": "difference in elpd_new",
    "new_dse": "its standard error across participants",
    "new_mcse": "Monte Carlo error of elpd_new",
    "new_unreliable": "participants whose elpd_new is unreliable",
    "log_ml": "log marginal likelihood; higher is better",
    "ml_mcse": "its Monte Carlo error",
    "log_bf": "difference in log_ml, which is a log Bayes factor",
    "bf_mcse": "its Monte Carlo error",
    "log_bf_double_width": "log_bf if all priors on the group's means were twice as wide",
    "converged": "whether the fit passed its diagnostics",
}
_SHOWN = {
    "elpd_loo": ("LOO", "elpd", ",.1f"),
    "elpd_diff": ("LOO", "Δ", ",.1f"),
    "dse": ("LOO", "SE trials", ",.1f"),
    "dse_participants": ("LOO", "SE people", ",.1f"),
    "p_loo": ("LOO", "p", ",.1f"),
    "weight": ("LOO", "weight", ".2f"),
    "n_high_k": ("LOO", "high k", ",.0f"),
    "waic_diff": ("WAIC", "Δ", ",.1f"),
    "bic_diff": ("BIC", "Δ", ",.1f"),
    "new_diff": ("New person", "Δ", ",.1f"),
    "new_dse": ("New person", "SE", ",.1f"),
    "log_bf": ("Marginal", "Δ", ",.1f"),
}
_KEY = "Δ is from the best model by LOO. Higher is better, except for BIC."


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """Make one with `bayeslearn.compare`. A criterion that is absent is NaN; `notes` say why."""

    table: pd.DataFrame  # a row for each model, best first, with `COLUMNS`
    verdict: str
    winner: str | None
    notes: tuple[str, ...]
    by_participant: pd.DataFrame  # indexed by (participant, model)
    frequencies: pd.DataFrame | None  # by model; None with one model or one participant
    bayes_factors: pd.DataFrame | None  # of effects, indexed by (model, parameter, term)
    sensitivity: pd.DataFrame | None  # indexed by (model, parameter)
    fits: dict[str, Fit]  # under the names that the tables use, in the order given

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield from (self.verdict, self._brief(), _KEY)
        yield from (f"- {note}" for note in self.notes)

    def _brief(self) -> pd.DataFrame:
        table = self.table.dropna(axis=1, how="all")
        columns = {
            (group, label): ["n/a" if pd.isna(x) else format(x, form) for x in table[name]]
            for name, (group, label, form) in _SHOWN.items()
            if name in table
        }
        labels = [x if ok else f"{x} (not converged)" for x, ok in table["converged"].items()]
        return pd.DataFrame(columns, labels)
