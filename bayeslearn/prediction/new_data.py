"""What a fit says of trials and people that it has not seen."""

from __future__ import annotations  # `help` would otherwise evaluate `Fit`, which loads late

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeIs

import numpy as np
import pandas as pd

from bayeslearn.catalogue.configure import as_model
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.data.designs import DESIGNS
from bayeslearn.errors import InputError
from bayeslearn.inference import simulation, values
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.new_trials import NewTrials, beside, bind_new, read_like, taken
from bayeslearn.results.posterior import coefficient_draws, group_draws
from bayeslearn.seeds import chosen_seed

if TYPE_CHECKING:
    from bayeslearn.results.result import Fit

_MOST_DRAWS = 2000
_HAS_VALUES = "A fit has its own parameters. To set them yourself, pass fit.model."


def _is_fit(given: object) -> TypeIs[Fit]:
    """Importing `Fit` loads ArviZ, which would double the time of simulating from a model."""
    return hasattr(given, "analyses")


def score(fit: Fit, trials: Any) -> pd.Series:
    """The log predictive density of each row, in the input's order; NaN where it is unscored.

    It is the row's likelihood, given the trials before it, averaged over the posterior. Someone
    who was not fitted is drawn from the group. The new trials do not update the parameters.
    """
    if not _is_fit(fit):
        raise InputError(f"score takes a fit, not a {type(fit).__name__}.")
    new = bind_new(fit.likelihood, trials)
    return _by_row(new, "score", log_densities(fit, new))


def log_densities(fit: Fit, new: NewTrials) -> np.ndarray:
    """Of each given trial."""
    draws = coefficients(fit, new, _MOST_DRAWS, np.random.default_rng([fit.seed, *b"score"]))
    total = np.full(len(new.places), -np.inf)
    for draw in draws:
        np.logaddexp(total, new.likelihood.pointwise(draw)[new.places], out=total)
    return total - np.log(len(draws))


def _by_row(new: NewTrials, name: str, terms: np.ndarray) -> pd.Series:
    return new.given.aligned({name: np.where(new.given.scored, terms, np.nan)})[name]


def coefficients(
    fit: Fit, new: NewTrials, count: int, rng: np.random.Generator, vary: bool = True
) -> np.ndarray:
    """At most `count` (draw, person, coefficient) draws. People who were not fitted are drawn
    from the group if they `vary`, and otherwise stand at its centre."""
    posterior, is_known = fit.posterior, new.fitted_as >= 0
    picked = rng.choice(fit.n_draws, min(count, fit.n_draws), replace=False)
    found = np.empty((len(picked), len(is_known), new.likelihood.size))
    if not is_known.all():
        population = Population(new.likelihood)
        groups = np.concatenate(group_draws(Population(fit.likelihood), posterior))[picked]
        found = population.draw_people(rng, groups) if vary else population.given(groups).centres
    if is_known.any():
        own = coefficient_draws(fit.likelihood, posterior.isel(participant=new.fitted_as[is_known]))
        found[:, is_known] = np.concatenate(own)[picked]
    return found


def simulate(
    model: str | Model | Fit,
    design: Any,
    parameters: Mapping[str, Any] | None = None,
    *,
    spreads: Mapping[str, float] | None = None,
    seed: int | None = None,
    participants: int | None = None,
    trials: int | None = None,
    random_start: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """Simulated trials that `read_trials` accepts. `attrs["parameters"]` has each person's values.

    Args:
        model: a model, its name, or a fit. A fit gives one posterior draw: people who were fitted
            have their own values, and others, as in a named design, are drawn from the group.
        design: a design's name, or trials whose schedule of cues and outcomes is used.
        parameters: values, in any form that `log_likelihood` takes. Parameters left out vary
            between people around typical values. A correlated model also takes `correlation`, a
            number or a matrix, and a retest `<name>_reliability`; typically 0.3 and 0.6.
        spreads: SDs between people, on the link scale, around the values given or typical.
        participants, trials: the size of a named design; `trials` is per person.
        random_start: start a distributed learner's weights uniform in ±0.001, not at 0.
        reading: options of `read_trials`, such as `deadline` and `scale`.
    """
    given, rng = values.as_mapping(parameters), np.random.default_rng(chosen_seed(seed))
    if not _is_fit(model):
        model = as_model(model)
        schedule = simulation.coded_schedule(model, design, rng, participants, trials, reading)
        likelihood = Likelihood(model, schedule)
        drawn = simulation.varied_values(likelihood, given, values.as_mapping(spreads), rng)
        simulated = simulation.simulate_trials(likelihood, drawn, rng, random_start)
        return simulation.with_truth(likelihood, simulated, drawn)
    if given or spreads:
        raise InputError(_HAS_VALUES)
    fit, is_named = model, isinstance(design, str) and design in DESIGNS
    if is_named:
        limits = {"deadline": fit.trials.deadline, "rt_window": fit.trials.rt_window}
        reading = limits | reading
    elif not simulation.is_unknown_design(design):
        design, reading = read_like(fit.trials, design, reading), {}
    schedule = simulation.coded_schedule(fit.model, design, rng, participants, trials, reading)
    new = beside(fit.likelihood, schedule, is_named)
    drawn = new.likelihood.values(coefficients(fit, new, 1, rng)[0])
    simulated = simulation.simulate_trials(new.likelihood, drawn, rng, random_start)
    return simulation.with_truth(new.likelihood, taken(simulated, new.places), drawn[:, new.places])


def log_likelihood(
    model: str | Model | Fit, trials: Any, parameters: Mapping[str, Any] | None = None
) -> pd.Series:
    """Each trial's log-likelihood, in the input's row order; NaN where it is unscored.

    A parameter's value is a number, a column's name, a mapping from participants to numbers, or
    an array with an entry for each participant or for each row. A fit gives its posterior medians:
    a person's own, or the group's for someone who was not fitted.
    """
    if not _is_fit(model):
        return values.log_likelihood(model, trials, values.as_mapping(parameters))
    if parameters is not None:
        raise InputError(_HAS_VALUES)
    new = bind_new(model.likelihood, trials)
    draws = coefficients(model, new, _MOST_DRAWS, np.random.default_rng(model.seed), vary=False)
    terms = new.likelihood.pointwise(np.median(draws, axis=0))
    return _by_row(new, "log_likelihood", terms[new.places])
