"""Where true values come from, and one simulated experiment with known values."""

import hashlib
import json
import math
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
from bayeslearn.inference.simulation import simulate_trials
from bayeslearn.recovery.experiment import Experiment
from bayeslearn.results.posterior import (
    PAIR,
    SAMPLE,
    as_sampled,
    capped,
    group_draws,
    named_draws,
    spread_terms,
)
from bayeslearn.results.result import Fit, load

type TruthSource = str | Path | Mapping[str, Any] | Fit

_TYPICAL_RELIABILITY = 0.6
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
    values = named_draws(population, group[None, None], people[None, None])
    return Simulation(
        population, trials, people, capped(population, values, people[None, None])[list(values)]
    )


def read_truth(source: TruthSource, population: Population) -> Truth:
    """From "prior", "typical", a mapping of values, a fit or a saved fit's path."""
    if isinstance(source, Mapping):
        return _given(source, population)
    if isinstance(source, Fit):
        return _fitted(source, population)
    if isinstance(source, str) and source in ("prior", "typical"):
        return PRIOR if source == "prior" else _given({}, population)
    if isinstance(source, str | Path) and Path(source).is_file():
        return _fitted(load(source), population)
    raise InputError(
        f"truth must be 'prior', 'typical', a table of values, a fit or the path of a saved fit. "
        f"{str(source)!r} is none of these."
    )


def _typical(population: Population) -> dict[str, np.ndarray]:
    """A value for each group quantity that the design has. Effects are absent."""
    likelihood, values = population.likelihood, {}
    for name, parameter in likelihood.parameters.items():
        median, spread = parameter.typical
        if median in parameter.range:  # no estimate could reach it
            median, spread = parameter.prior.median, parameter.prior.spread
        effects, varies = likelihood.effects[name], likelihood.columns[name].start
        values[name] = np.array([median], float)
        values[f"{name}_effect"] = np.zeros(len(effects.target) - 1)
        if varies in population.individual:
            sessions, terms = len(effects.sessions), spread_terms(likelihood, name)[1]
            values[f"{name}_spread"] = np.full(sessions or 1, spread, float)
            values[f"{name}_effect_spread"] = np.full(len(terms), spread / 2)
            values[f"{name}_reliability"] = np.full(math.comb(sessions, 2), _TYPICAL_RELIABILITY)
    values["correlation"] = np.eye(len(population.correlated)).ravel()
    return {name: value for name, value in values.items() if value.size}


def _given(given: Mapping[str, Any], population: Population) -> Truth:
    values = _typical(population)
    for name, value in given.items():
        if name not in values:
            raise unknown(f"true value for {population.likelihood.model.name}:", name, values)
        try:
            values[name] = np.broadcast_to(np.ravel(value).astype(float), values[name].shape)
        except TypeError, ValueError:
            count = values[name].size
            form = f"a number or {count} of them" if count > 1 else "a number"
            raise InputError(f"The true {name} must be {form}, not {value!r}.") from None
    if "correlation" in given:  # which holds their reliabilities too
        within = {f"{name}_reliability" for name in population.likelihood.model.correlated}
        values = {name: x for name, x in values.items() if name in given or name not in within}
    elif population.sessions:
        values.pop("correlation", None)
    listed = ", ".join(f"{name} = {' '.join(f'{x:g}' for x in values[name])}" for name in values)
    rows = {name: value[None] for name, value in values.items()}
    return Truth(f"{'given' if given else 'typical'} values ({listed})", _rows(rows, population))


def _fitted(fit: Fit, population: Population) -> Truth:
    likelihood, posterior = population.likelihood, as_sampled(fit.posterior)
    about = f"{fit.model.name} fitted to {fit.trials.source}"
    if fit.trials.scale != likelihood.trials.scale:
        raise InputError(f"The true values, from {about}, are for another scale than the design's.")
    count, rows = posterior.sizes["chain"] * posterior.sizes["draw"], {}
    for name, typical in _typical(population).items():
        draws = posterior.get(f"{name}_group" if name in likelihood.parameters else name)
        if draws is None or draws.size != count * typical.size:
            raise InputError(
                f"{about} has no {name} that suits this model and design. "
                "Use a fit of the same model, or give the true values as a table."
            )
        rows[name] = draws.values.reshape(count, -1)[:: -(-count // _MOST_DRAWS)]
    caveat = "" if fit.diagnostics.ok else ", which had not converged"
    return Truth(f"posterior draws of {about}{caveat}", _rows(rows, population))


def _rows(values: dict[str, np.ndarray], population: Population) -> np.ndarray:
    """(row, ...) values of the group, as the population takes them, from (row, element) values."""
    likelihood, variables = population.likelihood, {}
    for name, value in values.items():
        if name in likelihood.parameters:
            likelihood.parameters[name].check(value, interior=True)
            variables[f"{name}_group"] = SAMPLE, value.T
        elif name == "correlation":
            variables[name] = (*SAMPLE, *PAIR), _correlation_matrices(value)[None]  # type: ignore[assignment]
        elif not np.isfinite(value).all() or (name.endswith("_spread") and (value < 0).any()):
            raise InputError(f"The true {name} must be finite, and a spread cannot be negative.")
        else:
            variables[name] = (*SAMPLE, f"{name}_element"), value[None]  # type: ignore[assignment]
    if population.is_group:
        try:
            return group_draws(population, xr.Dataset(variables))[0]
        except np.linalg.LinAlgError:
            raise InputError(
                "No group can have those reliabilities. Each lies between -1 and 1, must suit the "
                "other correlations, and needs a spread in both sessions."
            ) from None
    parts = []
    for name in likelihood.columns:
        parts.append(likelihood.parameters[name].to_link(values[name]))
        parts.append(values.get(f"{name}_effect", parts[-1][:, :0]))
    return np.hstack(parts)


def _correlation_matrices(rows: np.ndarray) -> np.ndarray:
    size = math.isqrt(rows.shape[1])
    matrices = rows.reshape(-1, size, size)
    is_tidy = np.allclose(matrices, matrices.mT) and np.allclose(np.linalg.diagonal(matrices), 1)
    if not (is_tidy and np.linalg.eigvalsh(matrices).min() > 0):
        raise InputError(
            f"The true correlation must be a {size} × {size} correlation matrix: symmetric and "
            "positive definite, with 1 on its diagonal."
        )
    return matrices
