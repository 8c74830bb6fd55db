"""One replicate of parameter recovery: true values beside their estimates."""

import numpy as np
import pandas as pd

from bayeslearn.catalogue.population import Population
from bayeslearn.classical.maximum_likelihood import fit_ml
from bayeslearn.classical.space import Space
from bayeslearn.recovery.replicates import Replicate
from bayeslearn.recovery.truth import Simulation
from bayeslearn.results import quantities
from bayeslearn.results.posterior import drift_reached, named_draws

COLUMNS = (
    *("method", "level", "quantity", "parameter", "participant"),
    *("true", "estimate", "lower", "upper", "link_error", "contraction"),
)
_PRIOR_DRAWS = 1000


def estimate_true_values(
    method: str, interval: float, prior: pd.Series, simulation: Simulation, replicate: Replicate
) -> pd.DataFrame:
    """`prior` is from `prior_variances`."""
    parts = []
    if method != "ml":
        parts.append(_posterior_medians(simulation, interval, replicate).assign(method="bayes"))
    if method != "bayes":
        parts.append(_maximum_likelihood(simulation, replicate).assign(method="ml"))
    rows = pd.concat(parts, ignore_index=True)
    rows["contraction"] = 1 - rows["link_variance"] / rows["quantity"].map(prior)
    rows = rows[~rows["parameter"].isin(simulation.population.likelihood.model.unidentified)]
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


def prior_variances(population: Population) -> pd.Series:
    """Of each group quantity, on the link scale."""
    parameters, rng = population.likelihood.parameters, np.random.default_rng(0)
    groups = np.array([[population.draw_group(rng) for _ in range(_PRIOR_DRAWS)]])
    people = population.draw_people(rng, groups)
    prior = named_draws(population, groups, people).drop_dims("participant")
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
    own = {name: x.values[0, 0] for name, x in values.items()}
    # By the table's column: whose it is, its link, and people's true values.
    measured: dict[str, tuple] = {
        label: (x.name, x.to_link, own.get(label, x.from_link(simulation.people @ weights)))
        for label, (x, weights) in Space(likelihood).levels.items()
    }
    known, rows = likelihood.model.constants | dict(table.items()), []
    for product in likelihood.model.products:
        if product.name in own and known.keys() >= set(product.factors):
            table[product.name] = product.value(*(known[x] for x in product.factors))
            measured[product.name] = product.name, np.asarray, own[product.name]
    for label, (name, link, truths) in measured.items():
        estimates, truths = table[label].dropna(), truths[table[label].notna()]
        quantity = f"{name}_group" if label == name else f"{name}_level{label.removeprefix(name)}"
        true, median, linked = true_group[quantity], estimates.median(), link(estimates.to_numpy())
        rows.append(("group", quantity, name, "", true, median, link(median) - link(true)))
        if (quantity := f"{label}_spread") in true_group:
            true, spread = true_group[quantity], linked.std(ddof=1)
            rows.append(("group", quantity, name, "", true, spread, spread - true))
        if simulation.population.is_group:
            people = zip(estimates.index, truths, estimates, linked - link(truths), strict=True)
            rows += [("individual", label, name, *person) for person in people]
    found = pd.DataFrame(rows, columns=[*COLUMNS[1:7], "link_error"])
    # With no posterior, the squared error stands in for its variance.
    return found.assign(link_variance=found["link_error"] ** 2)
