"""What a reader must know before relying on a comparison."""

from collections.abc import Iterator

import pandas as pd

from bayeslearn.comparison import criteria
from bayeslearn.comparison.scores import Scores
from bayeslearn.data.wording import counted, joined, listed

_LARGEST_P_WAIC = 0.4  # of one trial (Vehtari, Gelman and Gabry 2017)
_FEW_PEOPLE = 10


def notes(scores: Scores, table: pd.DataFrame, frequencies: pd.DataFrame | None) -> tuple[str, ...]:
    return (
        *_about_learners(scores),
        *_about_reliability(scores),
        *_about_people(scores, frequencies),
        *_about_references(scores, table),
        *scores.absences,
    )


def _about_learners(scores: Scores) -> Iterator[str]:
    if learners := [x for x, fit in scores.fits.items() if fit.model.depends_on_choices]:
        yield (
            f"In {joined(learners)}, what is learned depends on the choices made. A trial that LOO "
            "or WAIC leaves out is not scored, but its choice and reward still teach the later "
            "trials. They therefore measure one-step-ahead prediction given the real history, "
            "with parameters estimated from earlier and later trials, and not whether the model "
            "could produce a whole sequence. Prediction for a new participant holds out all of "
            "a person's choices."
        )


def _about_reliability(scores: Scores) -> Iterator[str]:
    def counts(flagged: pd.DataFrame) -> str:
        return joined([f"{count:,} in {name}" for name, count in flagged.sum().items() if count])

    trials = counted(len(scores.trials["high_k"]), "trial")
    if scores.trials["high_k"].any(axis=None):
        yield (
            f"Of {trials}, LOO is unreliable (high Pareto k) for "
            f"{counts(scores.trials['high_k'])}. Each such trial has a strong hold on its "
            "person's parameters, and its score is probably too kind."
        )
    if (large := scores.trials["p_waic"] > _LARGEST_P_WAIC).any(axis=None):
        yield (
            f"Of {trials}, WAIC's penalty is above {_LARGEST_P_WAIC} for {counts(large)}. "
            "Where WAIC and LOO differ, trust LOO."
        )
    if (unreliable := scores.people["reliable"] == 0).any(axis=None):
        people = unreliable.index[unreliable.any(axis=1)]
        yield (
            f"Of {len(unreliable):,} people, the new-participant score is unreliable for "
            f"{counts(unreliable)} ({listed(people)}). Such a score is probably too kind, and its "
            "Monte Carlo error too small. Fit more draws."
        )


def _about_people(scores: Scores, frequencies: pd.DataFrame | None) -> Iterator[str]:
    if frequencies is None:
        return
    people, risk = len(scores.people["elpd"]), frequencies["omnibus_risk"].iloc[0]
    if people < _FEW_PEOPLE:
        yield (
            f"With {people} participants, standard errors across participants are themselves "
            "uncertain. The verdict allows for that with a t distribution."
        )
    name = frequencies["frequency"].idxmax()
    row = frequencies.loc[name]
    finding = (
        f"{name} is the commonest model, fitting an estimated {row['frequency']:.0%} of people"
        if row["protected_exceedance"] >= 0.95
        else "No model is clearly the commonest"
    )
    yield (
        f"{finding} (protected exceedance probability of {name}: "
        f"{row['protected_exceedance']:.2f}; probability that all are equally common: {risk:.2f}). "
        f"Each person's evidence is their {row['evidence']} score."
    )


def _about_references(scores: Scores, table: pd.DataFrame) -> Iterator[str]:
    for label, values in {
        "BIC": scores.people["bic"],
        "new-participant score": scores.people["elpd"],
        "marginal likelihood": scores.totals[["value"]].T,
    }.items():
        if (name := criteria.reference(values, table.index)) != table.index[0]:
            yield f"Differences in {label} are taken from {name}, as {table.index[0]} has none."
