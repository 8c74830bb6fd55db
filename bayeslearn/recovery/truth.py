"""Where true values come from, and one simulated experiment with known values."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import InputError, unknown
from bayeslearn.inference.correlations import true_correlations, true_numbers
from bayeslearn.inference.simulation import simulate_trials
from bayeslearn.recovery.experiment import Experiment
from bayeslearn.results.posterior import as_sampled, capped, named_draws, packed, spread_terms
from bayeslearn.results.result import Fit

type TruthSource = str | Path | Mapping[str, Any] | Fit

NAMED = ("prior", "typical")
_MOST_DRAWS = 1000  # of a saved fit, since they travel with every job


@dataclass(frozen=True, eq=False)
class Truth:
    """The group's values: drawn from the prior, or one of `rows`."""

    description: str
    rows: np.ndarray | None = None

    def draw(self, population: Population, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """(the group's values, people's coefficients)."""
        if self.rows is None:
            group = population.draw_group(rng)
        else:
            group = self.rows[rng.integers(len(self.rows))]
            if not population.is_group:  # a lone participant has the values themselves
                return np.empty(0), group[None]
        return group, population.draw_people(rng, group)

    @property
    def identity(self) -> str:
        if self.rows is None:
            return "prior"
        return hashlib.sha256(json.dumps(self.rows.round(9).tolist()).encode()).hexdigest()


PRIOR = Truth("drawn from the prior")


@dataclass(frozen=True, eq=False)
class Simulation:
    population: Population
    trials: CodedTrials
    people: np.ndarray  # (person, coefficient)
    values: xr.Dataset  # named as a fit names them, with one chain and one draw


def simulate_experiment(
    model: Model, experiment: Experiment, truth: Truth, rng: np.random.Generator
) -> Simulation:
    # Separate streams give a replicate the same group values at every size of the design.
    for_schedule, for_truth, for_responses = rng.spawn(3)
    population = experiment.population(model, for_schedule)
    group, people = truth.draw(population, for_truth)
    likelihood = population.likelihood
    trials = simulate_trials(likelihood, likelihood.values(people), for_responses)
    drawn = people[None, None]
    values = named_draws(population, group[None, None], drawn)
    return Simulation(population, trials, people, capped(population, values, drawn)[list(values)])


def read_truth(source: TruthSource, population: Population) -> Truth:
    """From "prior", "typical", a mapping of values, or a fit."""
    if isinstance(source, Mapping):
        return _given(source, population)
    if isinstance(source, Fit):
        return _fitted(source, population)
    if isinstance(source, str) and source in NAMED:
        return PRIOR if source == "prior" else _given({}, population)
    raise InputError(
        f"truth must be 'prior', 'typical', a table of values, a fit or the path of a saved fit. "
        f"{str(source)!r} is none of these."
    )


def _typical(population: Population) -> dict[str, np.ndarray]:
    """A value for each median, effect and spread that the design has. Effects are absent."""
    likelihood, values = population.likelihood, {}
    for name, parameter in likelihood.parameters.items():
        median, spread = parameter.typical
        if median in parameter.range:  # no estimate could reach it
            median, spread = parameter.prior.median, parameter.prior.spread
        effects = likelihood.effects[name]
        values[name] = np.array([median], float)
        values[f"{name}_effect"] = np.zeros(len(effects.target) - 1)
        if likelihood.columns[name].start in population.individual:
            values[f"{name}_spread"] = np.full(len(effects.sessions) or 1, spread, float)
            terms = spread_terms(likelihood, name)[1]
            values[f"{name}_effect_spread"] = np.full(len(terms), spread / 2)
    return {name: value for name, value in values.items() if value.size}


def _variable(name: str, population: Population) -> str:
    """The posterior's name for a true value."""
    return f"{name}_group" if name in population.likelihood.parameters else name


def _given(given: Mapping[str, Any], population: Population) -> Truth:
    likelihood, values = population.likelihood, _typical(population)
    correlations = true_correlations(population, given)
    for name in (name for name in given if name not in correlations):
        if name not in values:
            raise unknown(f"true value for {likelihood.model.name}:", name, values | correlations)
        values[name] = true_numbers(name, given[name], values[name].size)
        if name in likelihood.parameters:
            likelihood.parameters[name].check(values[name], interior=True)
        elif name.endswith("_spread") and (values[name] < 0).any():
            raise InputError(f"The true {name} cannot be negative.")
    values |= correlations
    listed = ", ".join(f"{x} = {' '.join(f'{y:g}' for y in values[x].flat)}" for x in values)
    try:
        rows = packed(population, {_variable(x, population): values[x] for x in values}, (1,))
    except np.linalg.LinAlgError:
        raise InputError("A reliability needs a spread in both sessions.") from None
    return Truth(f"{'given' if given else 'typical'} values ({listed})", rows)


def _fitted(fit: Fit, population: Population) -> Truth:
    posterior, about = as_sampled(fit.posterior), f"{fit.model.name} fitted to {fit.trials.source}"
    if fit.trials.scale != population.likelihood.trials.scale:
        raise InputError(f"The true values, from {about}, are for another scale than the design's.")
    count, variables = fit.n_draws, {}
    for name, typical in (_typical(population) | true_correlations(population, {})).items():
        draws = posterior.get(variable := _variable(name, population))
        if draws is None or draws.size != count * typical.size:
            raise InputError(
                f"{about} has no {name} that suits this model and design. "
                "Use a fit of the same model, or give the true values as a table."
            )
        variables[variable] = draws.values.reshape(count, *typical.shape)
    rows = packed(population, variables, (count,))[:: -(-count // _MOST_DRAWS)]
    caveat = "" if fit.diagnostics.ok else ", which had not converged"
    return Truth(f"posterior draws of {about}{caveat}", rows)
