"""Every fit's scores, lined up by trial and by participant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslearn.classical import maximum_likelihood
from bayeslearn.comparison.bayes_factors import of_effects
from bayeslearn.comparison.group_posterior import group_posterior
from bayeslearn.comparison.marginal_likelihood import integrated
from bayeslearn.comparison.matching import match
from bayeslearn.comparison.new_participant import new_participant_terms
from bayeslearn.comparison.sensitivity import prior_sensitivity
from bayeslearn.engine.psis import TERMS
from bayeslearn.errors import InputError
from bayeslearn.results.pointwise import reliable_k
from bayeslearn.results.result import Fit

_MARGINAL = ("value", "error", "wide")


@dataclass(frozen=True, eq=False)
class Scores:
    """The tables in `trials` and `people` have a column for each model, which is NaN where a
    criterion is absent. Both are indexed by participant."""

    fits: dict[str, Fit]
    trials: dict[str, pd.DataFrame]  # `TERMS`, and high_k
    people: dict[str, pd.DataFrame]  # bic, n_parameters, elpd, mcse, pareto_k, reliable
    new_mcse: pd.Series
    marginal: pd.DataFrame  # by model: value, error, wide
    bayes_factors: pd.DataFrame | None
    sensitivity: pd.DataFrame | None
    absences: tuple[str, ...]  # why a criterion that was asked for is missing


def gather(fits: dict[str, Fit], wanted: dict[str, bool], cores: int | None) -> Scores:
    """`wanted` has the switches of `compare`."""
    trials, absences = _trial_tables(fits, cores), list[str]()
    participants = trials["elpd_loo"].index.unique().astype(str)
    posteriors = {name: group_posterior(fit, cores) for name, fit in fits.items()}

    def each[T](key: str, what: str, work: Callable[[str], T]) -> dict[str, T]:
        found = {}
        for name in fits if wanted[key] else ():
            try:
                found[name] = work(name)
            except InputError as error:  # a saved fit does not hold a user's learner's code
                absences.append(f"{what} is not available for {name}. {error}")
        return found

    if wanted["new_participant"] and len(participants) == 1:
        absences.append("With one participant, there is nobody from whom to predict a new one.")
        wanted = wanted | {"new_participant": False}
    left_out = each(
        "new_participant",
        "Prediction for a new participant",
        lambda x: new_participant_terms(posteriors[x]),
    )
    marginal = each(
        "marginal_likelihood", "The marginal likelihood", lambda x: integrated(posteriors[x])
    )
    tested = each("bayes_factors", "A Bayes factor", lambda x: of_effects(posteriors[x]))
    effects = {name: table for name, table in tested.items() if table is not None}
    maxima = each("bic", "BIC", lambda x: maximum_likelihood.of_fit(fits[x], cores))
    absences += [_why_no_bic(name, fits[name]) for name, x in maxima.items() if x is None]
    scaled = each("sensitivity", "Prior sensitivity", lambda x: prior_sensitivity(fits[x], cores))

    def across_models(tables: dict[str, pd.DataFrame], column: str) -> pd.DataFrame:
        columns = {name: x[column] for name, x in tables.items() if x is not None}
        return pd.DataFrame(columns, participants, list(fits), dtype=float)

    terms = {name: x.to_dataframe() for name, x in left_out.items()}
    people = {x: across_models(maxima, x) for x in ("bic", "n_parameters")}
    people |= {x: across_models(terms, x) for x in ("elpd", "mcse", "pareto_k", "reliable")}
    return Scores(
        fits,
        trials,
        people,
        pd.Series({name: x.attrs["mcse"] for name, x in left_out.items()}, dtype=float),
        pd.DataFrame(
            {k: {name: float(x[k]) for name, x in marginal.items()} for k in _MARGINAL},
            list(fits),
            dtype=float,
        ),
        pd.concat(effects, names=["model"]) if effects else None,
        pd.concat(scaled, names=["model"]) if scaled else None,
        tuple(absences),
    )


def _trial_tables(fits: dict[str, Fit], cores: int | None) -> dict[str, pd.DataFrame]:
    orders = match({name: fit.trials for name, fit in fits.items()})
    terms = {name: fit.scores("trial_terms", cores) for name, fit in fits.items()}
    for name, fit in fits.items():
        if (impossible := ~np.isfinite(terms[name]["elpd_loo"].values)).any():
            place = fit.trials.place(int(terms[name]["trial"][impossible.argmax()]))
            raise InputError(
                f"{name} has no LOO score: some draws make {place} impossible. Estimate lapses."
            )
    first = next(iter(fits.values())).trials
    owners = pd.Categorical.from_codes(first.person[first.scored], list(first.participants))
    index = pd.CategoricalIndex(owners, name="participant")
    tables = {
        term: pd.DataFrame({name: x[term].values[orders[name]] for name, x in terms.items()}, index)
        for term in TERMS
    }
    limits = [
        reliable_k(x.posterior["chain"].size * x.posterior["draw"].size) for x in fits.values()
    ]
    return tables | {"high_k": tables["pareto_k"] > limits}


def _why_no_bic(name: str, fit: Fit) -> str:
    between = any(y.own_weights is None for x in fit.likelihood.effects.values() for y in x.levels)
    if fit.model.shared or between:
        return (
            f"BIC is not applicable to {name}: it comes from fitting each person alone, and this "
            "model has parameters that are shared or that differ between groups of people."
        )
    if not fit.model.has_code:
        return f"BIC is not available for {name}: open it with load(path, learner=...)."
    return f"BIC is not available for {name}, because each person could not be fitted alone."
