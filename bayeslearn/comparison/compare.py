"""Compare fits of one experiment by every criterion."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from bayeslearn.comparison import criteria
from bayeslearn.comparison.frequencies import model_frequencies
from bayeslearn.comparison.notes import notes
from bayeslearn.comparison.result import Comparison
from bayeslearn.comparison.scores import Scores, gather
from bayeslearn.comparison.verdict import decide
from bayeslearn.data.wording import distinct
from bayeslearn.errors import InputError, check_cores
from bayeslearn.results.result import Fit


def compare(
    fits: Iterable[Fit] | Mapping[str, Fit] | Fit,
    *,
    bic: bool = True,
    new_participant: bool = True,
    sensitivity: bool = True,
    marginal_likelihood: bool | None = None,
    bayes_factors: bool = True,
    cores: int | None = None,
) -> Comparison:
    """LOO, WAIC, BIC, marginal likelihood and prediction for a new participant, with a verdict.

    What is worked out is kept with each fit, and saved with it.

    Args:
        fits: of the same trials. A mapping gives them names; otherwise they take their models',
            with " (2)" and so on after a repeated one.
        bic, new_participant, sensitivity, bayes_factors: whether to work these out.
        marginal_likelihood: the same; by default, only if there are several fits.
        cores: how many participants are worked on at once; by default, one for each core.
    """
    check_cores(cores)
    named = _named(fits)
    marginal = len(named) > 1 if marginal_likelihood is None else marginal_likelihood
    wanted = {"bic": bic, "new_participant": new_participant, "sensitivity": sensitivity}
    wanted |= {"marginal_likelihood": marginal, "bayes_factors": bayes_factors}
    scores = gather(named, wanted, cores)
    table = _table(scores)
    frequencies, membership = _frequencies(scores, table.index)
    winner, verdict = decide(scores, table)
    return Comparison(
        table=table,
        verdict=verdict,
        winner=winner,
        notes=notes(scores, table, frequencies),
        by_participant=_by_participant(scores, table.index, membership),
        frequencies=frequencies,
        bayes_factors=scores.bayes_factors,
        sensitivity=scores.sensitivity,
        fits=scores.fits,
    )


def _named(fits: Iterable[Fit] | Mapping[str, Fit] | Fit) -> dict[str, Fit]:
    if isinstance(fits, Mapping):
        labelled = [(str(label), fit) for label, fit in fits.items()]
    else:
        labelled = [("", fit) for fit in (fits if isinstance(fits, Iterable) else [fits])]
    if not labelled or not all(isinstance(fit, Fit) for _, fit in labelled):
        raise InputError("compare needs a list of fits, from bayeslearn.fit or bayeslearn.load.")
    names = distinct(label or fit.model.name for label, fit in labelled)
    return {name: fit for name, (_, fit) in zip(names, labelled, strict=True)}


def _table(scores: Scores) -> pd.DataFrame:
    trials, people, totals = scores.trials, scores.people, scores.totals
    loo, waic = trials["elpd_loo"], trials["lppd"] - trials["p_waic"]
    ranking = loo.sum().sort_values(ascending=False, kind="stable").index.rename("model")

    def summed(values: pd.DataFrame, *names: str) -> dict[str, pd.Series]:
        """The total, its error, the difference, its error, and that across participants."""
        gaps = criteria.from_reference(values, ranking)
        errors = [criteria.standard_error(x) for x in (values, gaps, criteria.by_person(gaps))]
        columns = values.sum(skipna=False), errors[0], gaps.sum(skipna=False), *errors[1:]
        return {name: x for name, x in zip(names, columns, strict=False) if name}

    first = criteria.reference(totals[["value"]].T, ranking)
    marginal = totals - totals.loc[first]
    table = {
        **summed(loo, "elpd_loo", "se", "elpd_diff", "dse", "dse_participants"),
        "p_loo": (trials["lppd"] - loo).sum(),
        "weight": criteria.stacking_weights(loo),
        "max_pareto_k": trials["pareto_k"].max(),
        "n_high_k": trials["high_k"].sum(),
        **summed(waic, "elpd_waic", "waic_se", "waic_diff", "waic_dse", "waic_dse_participants"),
        "p_waic": trials["p_waic"].sum(),
        **summed(people["bic"], "bic", "", "bic_diff", "bic_dse"),
        "n_parameters": people["n_parameters"].sum(skipna=False),
        **summed(people["elpd"], "elpd_new", "", "new_diff", "new_dse"),
        "new_mcse": totals["new_mcse"],
        "new_unreliable": (1 - people["reliable"]).sum(skipna=False),
        "log_ml": totals["value"],
        "ml_mcse": totals["error"],
        "log_bf": marginal["value"],
        "bf_mcse": np.hypot(totals["error"], totals["error"][first]) * (totals.index != first),
        "log_bf_double_width": marginal["value"] + marginal["wide"],
        "converged": {name: fit.diagnostics.ok for name, fit in scores.fits.items()},
    }
    return pd.DataFrame(table, ranking)


def _frequencies(scores: Scores, ranking: pd.Index) -> tuple[pd.DataFrame | None, pd.DataFrame]:
    evidence, kind = scores.people["elpd"], "new-participant"
    if 1 in evidence.shape:
        return None, evidence * np.nan
    if evidence.isna().any(axis=None):
        evidence, kind = criteria.by_person(scores.trials["elpd_loo"]), "summed LOO"
    frequencies, membership = model_frequencies(evidence.reindex(columns=ranking))
    return frequencies.assign(evidence=kind), membership


def _by_participant(scores: Scores, ranking: pd.Index, membership: pd.DataFrame) -> pd.DataFrame:
    trials, people = scores.trials, scores.people
    gaps = criteria.differences(trials["elpd_loo"], ranking[0])
    counts = criteria.by_person(gaps.notna())
    columns = {
        "n_trials": counts,
        "elpd_loo": criteria.by_person(trials["elpd_loo"]),
        "elpd_diff": criteria.by_person(gaps),
        "dse": np.sqrt(counts * gaps.groupby(level=0, sort=False, observed=True).var()),
        "n_high_k": criteria.by_person(trials["high_k"]),
        "elpd_waic": criteria.by_person(trials["lppd"] - trials["p_waic"]),
        "bic": people["bic"],
        "bic_diff": criteria.from_reference(people["bic"], ranking),
        "elpd_new": people["elpd"],
        "new_diff": criteria.from_reference(people["elpd"], ranking),
        "new_mcse": people["mcse"],
        "new_pareto_k": people["pareto_k"],
        "new_reliable": people["reliable"],
        "probability": membership,
    }
    index = pd.MultiIndex.from_product([people["bic"].index, ranking])
    stacked = {name: x[ranking].to_numpy().ravel() for name, x in columns.items()}
    return pd.DataFrame(stacked, index).astype({"new_reliable": "boolean"})
