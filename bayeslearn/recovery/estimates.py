"""One replicate of parameter recovery: true values beside their estimates."""

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.classical.maximum_likelihood import fit_ml
from bayeslearn.classical.space import Space
from bayeslearn.recovery import quantities
from bayeslearn.recovery.experiment import Experiment
from bayeslearn.recovery.replicates import Replicate
from bayeslearn.recovery.truth import Simulation, Truth, simulate_experiment
from bayeslearn.results.posterior import drift_reached, named_draws

COLUMNS = (
    *("method", "level", "quantity", "parameter", "participant"),
    *("true", "estimate", "lower", "upper", "link_error", "contraction"),
)
_PRIOR_DRAWS = 400


def estimate_true_values(
    model: Model,
    experiment: Experiment,
    truth: Truth,
    methods: tuple[str, ...],
    interval: float,
    replicate: Replicate,
) -> pd.DataFrame:
    simulation = simulate_experiment(model, experiment, truth, replicate.rng)
    parts, prior = [], _prior_variances(simulation.population, replicate.rng)
    if "bayes" in methods:
        parts.append(_posterior_medians(simulation, interval, replicate).assign(method="bayes"))
    if "ml" in methods:
        parts.append(_maximum_likelihood(simulation, replicate).assign(method="ml"))
    rows = pd.concat(parts, ignore_index=True)
    rows["contraction"] = 1 - rows["link_variance"] / rows["quantity"].map(prior)
    rows = rows[~rows["parameter"].isin(model.unidentified)]
    return rows.reindex(columns=COLUMNS).sort_values(["method", "level"])


def _posterior_medians(
    simulation: Simulation, interval: float, replicate: Replicate
) -> pd.DataFrame:
    population, parameters = simulation.population, simulation.population.likelihood.parameters
    fit = replicate.fit(population.likelihood.model, simulation.trials)
    derived = drift_reached(fit.likelihood, simulation.people[None, None])
    # A median over these few people is not a property of the population.
    if population.is_group:
        derived.pop("drift_reached_group", None)
    true = quantities.distinct(simulation.values.assign(derived), population)
    names, values = quantities.labels(true, parameters), quantities.flat(true)[0]
    draws = quantities.flat(fit.posterior[list(true.data_vars)])
    lower, upper = quantities.central_interval(draws, interval)
    linked = quantities.on_link(draws, names, parameters)
    return names.assign(
        true=values,
        estimate=np.median(draws, axis=0),
        lower=lower,
        upper=upper,
        link_error=np.median(linked, axis=0) - quantities.on_link(values, names, parameters),
        link_variance=linked.var(axis=0),
    )


def _prior_variances(population: Population, rng: np.random.Generator) -> pd.Series:
    """Of each group quantity, on the link scale."""
    parameters = population.likelihood.parameters
    groups = np.array([[population.draw_group(rng) for _ in range(_PRIOR_DRAWS)]])
    prior = named_draws(population, groups, population.draw_people(rng, groups)).drop_dims(
        "participant"
    )
    names = quantities.labels(prior, parameters)
    variances = quantities.on_link(quantities.flat(prior), names, parameters).var(axis=0)
    return pd.Series(variances, names["quantity"])


def _maximum_likelihood(simulation: Simulation, replicate: Replicate) -> pd.DataFrame:
    """The group's values are the median, and the SD on the link scale, of people's estimates."""
    likelihood, values = simulation.population.likelihood, simulation.values
    with replicate.fitting():
        table = fit_ml(likelihood.model, simulation.trials, cores=1)
    group = values.drop_dims("participant")
    names = quantities.labels(group, likelihood.parameters)
    true_group = dict(zip(names["quantity"], quantities.flat(group)[0], strict=True))
    rows = []
    for label, (parameter, weights) in Space(likelihood).levels.items():
        name, estimates = parameter.name, table[label].dropna()
        condition, linked = label.removeprefix(name), parameter.to_link(estimates.to_numpy())
        quantity = f"{name}_level{condition}" if condition else f"{name}_group"
        true, median = true_group[quantity], estimates.median()
        error = parameter.to_link(median) - parameter.to_link(true)
        rows.append(("group", quantity, name, "", true, median, error))
        if not simulation.population.is_group:
            continue
        if condition:
            own = parameter.from_link(simulation.people @ weights)
        else:
            own, true, spread = (
                values[name].values[0, 0],
                true_group[f"{name}_spread"],
                linked.std(ddof=1),
            )
            rows.append(("group", f"{name}_spread", name, "", true, spread, spread - true))
        own = own[table[label].notna()]
        people = zip(estimates.index, own, estimates, linked - parameter.to_link(own), strict=True)
        rows += [("individual", label, name, *person) for person in people]
    for product in likelihood.model.products:
        known = likelihood.model.constants | dict(table.items())
        if product.name in values and known.keys() >= set(product.factors):
            estimates = product.value(*(known[x] for x in product.factors))
            own = values[product.name].values[0, 0]
            true, median = true_group[quantity := f"{product.name}_group"], estimates.median()
            rows.append(("group", quantity, product.name, "", true, median, median - true))
            people = zip(estimates.index, own, estimates, estimates - own, strict=True)
            if simulation.population.is_group:
                rows += [("individual", product.name, product.name, *x) for x in people]
    found = pd.DataFrame(rows, columns=[*COLUMNS[1:7], "link_error"])
    # With no posterior, the squared error stands in for its variance.
    return found.assign(link_variance=found["link_error"] ** 2)
