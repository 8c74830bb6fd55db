"""Every fit's scores, lined up by trial and by participant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslearn.classical import maximum_likelihood
from bayeslearn.comparison.bayes_factors import of_effects
from bayeslearn.comparison.group_posterior import GroupPosterior, group_posterior
from bayeslearn.comparison.marginal_likelihood import integrated
from bayeslearn.comparison.matching import match
from bayeslearn.comparison.new_participant import new_participant_terms
from bayeslearn.comparison.sensitivity import prior_sensitivity
from bayeslearn.engine.psis import TERMS
from bayeslearn.errors import InputError
from bayeslearn.results.pointwise import reliable_k
from bayeslearn.results.result import Fit

type Tables = dict[str, pd.DataFrame]

_MARGINAL = ("value", "error", "wide")


@dataclass(frozen=True, eq=False)
class Scores:
    """The tables in `trials` and `people` have a column for each model, which is NaN where a
    criterion is absent. Both are indexed by participant."""

    fits: dict[str, Fit]
    trials: Tables  # `TERMS`, and high_k
    people: Tables  # bic, n_parameters, elpd, mcse, pareto_k, reliable
    totals: pd.DataFrame  # by model: new_mcse, and the marginal likelihood's value, error and wide
    bayes_factors: pd.DataFrame | None
    sensitivity: pd.DataFrame | None
    absences: tuple[str, ...]  # why a criterion that was asked for is missing


def gather(fits: dict[str, Fit], wanted: dict[str, bool], cores: int | None) -> Scores:
    """`wanted` has the switches of `compare`."""
    trials, absences, names = _trial_tables(fits, cores), list[str](), list(fits)
    people = trials["elpd_loo"].index.unique().astype(str)
    posteriors = {name: group_posterior(fit, cores) for name, fit in fits.items()}

    def each[T](key: str, what: str, work: Callable[[GroupPosterior], T | None]) -> dict[str, T]:
        found = {}
        for name in fits if wanted[key] else ():
            try:
                found[name] = work(posteriors[name])
            except InputError as error:  # a saved fit does not hold a user's learner's code
                absences.append(f"{what} is not available for {name}. {error}")
        return {name: x for name, x in found.items() if x is not None}

    def across(tables: Tables, column: str) -> pd.DataFrame:
        return pd.DataFrame({name: x[column] for name, x in tables.items()}, people, names, float)

    if wanted["new_participant"] and len(people) == 1:
        absences.append("With one participant, there is nobody from whom to predict a new one.")
        wanted = wanted | {"new_participant": False}
    left_out = each("new_participant", "Prediction for a new participant", new_participant_terms)
    marginal = each("marginal_likelihood", "The marginal likelihood", integrated)
    effects = each("bayes_factors", "A Bayes factor", of_effects)
    maxima = each("bic", "BIC", lambda x: maximum_likelihood.of_fit(x.fit, cores))
    absences += [_why_no_bic(x, fits[x]) for x in fits if wanted["bic"] and x not in maxima]
    scaled = each("sensitivity", "Prior sensitivity", lambda x: prior_sensitivity(x.fit, cores))

    terms = {name: x.to_dataframe() for name, x in left_out.items()}
    own = {x: across(maxima, x) for x in ("bic", "n_parameters")}
    own |= {x: across(terms, x) for x in ("elpd", "mcse", "pareto_k", "reliable")}
    totals = {x: {name: float(marginal[name][x]) for name in marginal} for x in _MARGINAL}
    totals["new_mcse"] = {name: x.attrs["mcse"] for name, x in left_out.items()}
    tested, sensitivity = (pd.concat(x, names=["model"]) if x else None for x in (effects, scaled))
    by_model = pd.DataFrame(totals, names, dtype=float)
    return Scores(fits, trials, own, by_model, tested, sensitivity, tuple(absences))


def _trial_tables(fits: dict[str, Fit], cores: int | None) -> Tables:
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
    limits = [reliable_k(fit.n_draws) for fit in fits.values()]
    return tables | {"high_k": tables["pareto_k"] > limits}


def _why_no_bic(name: str, fit: Fit) -> str:
    if fit.model.shared or any(x.is_between for x in fit.likelihood.effects.values()):
        return (
            f"BIC is not applicable to {name}: it comes from fitting each person alone, and this "
            "model has parameters that are shared or that differ between groups of people."
        )
    if not fit.model.has_code:
        return f"BIC is not available for {name}: open it with load(path, learner=...)."
    return f"BIC is not available for {name}, because each person could not be fitted alone."
