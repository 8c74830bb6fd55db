"""From the sampler's coefficients to named variables on the natural scale, and back.

`<name>` is each participant's value, `<name>_group` the population's median and `<name>_spread`
the SD between people on the link scale. A parameter with effects also has `<name>_level`, the
group's median in each condition, and on the link scale `<name>_effect`, `<name>_effect_spread`
and `<name>_own_effect`. Its plain value is then that of the average condition.
A learner's identified products are named likewise; the group's is that of the group's medians.
`correlation` is between people, on the link scales, by `parameter` and `parameter_other`.
In a retest, spreads and correlations are those of each session, and `<name>_reliability` is the
correlation between two sessions: by `session_pair` if there are more.

s_t cannot exceed twice T_er. Its variables hold what the likelihood can use, and
`<variable>_uncapped` what was sampled.
"""

import itertools

import numpy as np
import xarray as xr

from bayeslearn.catalogue.population import Population
from bayeslearn.inference.correlations import correlation_matrix
from bayeslearn.inference.likelihood import Likelihood

SAMPLE, PAIR = ("chain", "draw"), ("parameter", "parameter_other")
_UNCAPPED = "_uncapped"
_LAST_SHARE = 0.2  # of each run, over which the drift reached is averaged


def named_draws(population: Population, values: np.ndarray, people: np.ndarray) -> xr.Dataset:
    """Variables for (chain, draw, ...) values of the group, and people's coefficients."""
    likelihood = population.likelihood
    means, (spreads, correlation) = values[..., population.means], population.stated(values)
    if not population.is_group:
        means = people[:, :, 0]
    variables: dict[str, tuple] = {}
    coords: dict[str, object] = {"participant": list(likelihood.trials.participants)}
    for name, parameter in likelihood.parameters.items():
        columns, effects = likelihood.columns[name], likelihood.effects[name]
        own, group = people[..., columns], means[..., population.mean_slices[name]]
        has_spread = columns.start in population.individual
        natural = parameter.from_link(own[..., 0])
        natural = natural if effects.levels else likelihood.as_used(name, natural, people)
        variables[name] = (*SAMPLE, "participant"), natural
        median = parameter.from_link(group[..., 0]) if population.is_group else natural[..., 0]
        variables[f"{name}_group"] = SAMPLE, median
        if name in population.sessions:
            places, labels = population.sessions[name], [x.label for x in effects.sessions]
            variables[f"{name}_spread"] = (*SAMPLE, "session"), spreads[..., places]
            first, second = np.triu_indices(len(places), 1)
            pairs = correlation[..., places[first], places[second]]
            variables[f"{name}_reliability"] = SAMPLE, pairs[..., 0]
            coords["session"] = labels
            if len(places) > 2:
                variables[f"{name}_reliability"] = (*SAMPLE, "session_pair"), pairs
                coords["session_pair"] = list(map(", ".join, itertools.combinations(labels, 2)))
        elif has_spread:
            variables[f"{name}_spread"] = SAMPLE, spreads[..., columns.start]
        if not effects.levels:
            continue

        condition, term, own_term = (f"{name}_{x}" for x in ("condition", "term", "own_term"))
        weights = np.array([level.group_weights for level in effects.levels])
        coords[condition] = [level.label for level in effects.levels]
        coords[f"{name}_factors"] = condition, [level.term for level in effects.levels]
        variables[f"{name}_level"] = (*SAMPLE, condition), parameter.from_link(group @ weights.T)
        if effects.group_labels[1:]:
            coords[term] = list(effects.group_labels[1:])
            variables[f"{name}_effect"] = (*SAMPLE, term), group[..., 1:]
        if effects.within_labels:
            coords[own_term] = list(effects.within_labels)
            variables[f"{name}_own_effect"] = (*SAMPLE, "participant", own_term), own[..., 1:]
        dim, terms = spread_terms(likelihood, name)
        if has_spread and terms:
            coords[dim], within = terms, spreads[..., columns.stop - len(terms) : columns.stop]
            variables[f"{name}_effect_spread"] = (*SAMPLE, dim), within
    for product, end in itertools.product(likelihood.model.products, ("", "_group")):
        known = likelihood.model.constants | {
            x: variables[x + end][1] for x in likelihood.parameters
        }
        dims = SAMPLE if end else (*SAMPLE, "participant")
        value = product.value(*(known[x] for x in product.factors))
        if np.ndim(value):  # unless every factor is fixed
            variables[product.name + end] = dims, value
    if names := population.correlated_names:
        among = np.ix_(population.correlated, population.correlated)
        variables["correlation"] = (*SAMPLE, *PAIR), correlation[..., *among]
        coords |= dict.fromkeys(PAIR, names)
    coords |= {dim: np.arange(size) for dim, size in zip(SAMPLE, people.shape, strict=False)}
    return xr.Dataset(variables, coords)


def spread_terms(likelihood: Likelihood, name: str) -> tuple[str, list[str]]:
    """The dimension and labels of `<name>_effect_spread`. Sessions have spreads of their own."""
    labels, sessions = likelihood.effects[name].within_labels, likelihood.effects[name].sessions
    if sessions:
        return f"{name}_spread_term", list(labels[len(sessions) - 1 :])
    return f"{name}_own_term", list(labels)


def with_pairs(posterior: xr.Dataset) -> xr.Dataset:
    """With each correlation once, along `pair`, in place of a matrix whose diagonal never moves."""
    if PAIR[0] not in posterior.dims or "correlation" not in posterior:
        return posterior
    names, matrix = posterior[PAIR[0]].values, posterior["correlation"].values
    first, second = np.triu_indices(len(names), 1)
    pairs = {"correlation": ((*SAMPLE, "pair"), matrix[..., first, second])}
    labels = [f"{names[i]}, {names[j]}" for i, j in zip(first, second, strict=True)]
    return posterior.drop_dims(PAIR).assign(pairs).assign_coords(pair=labels)


def capped(population: Population, posterior: xr.Dataset, people: np.ndarray) -> xr.Dataset:
    """Beyond its limit a parameter follows the prior alone, so it is reported at the limit: for
    the group, that of a person at the group's centre, and never beyond everyone's own.
    `people` has the coefficients as they were sampled."""
    likelihood = population.likelihood
    if not (name := likelihood.limited):
        return posterior
    side = np.sign(likelihood.limit[2])  # with this sign, every limit is an upper one

    def limits(coefficients: np.ndarray) -> xr.DataArray:
        return xr.DataArray(side * likelihood.bound(coefficients), dims=posterior[name].dims)

    own = central = limits(people)
    if population.is_group:
        centres = population.given(group_draws(population, posterior)).centres
        central = limits(centres).clip(max=own.max("participant"))
    most = {name: own} if likelihood.effects[name].levels else {}
    most |= {f"{name}_group": central.median("participant")}
    most |= {f"{name}_level": central.max("participant")} if name in most else {}
    sampled = likelihood.parameters[name].from_link(people[..., likelihood.columns[name].start])
    return posterior.assign(
        {x + _UNCAPPED: posterior[x] for x in most}
        | {name + _UNCAPPED: (posterior[name].dims, sampled)}
        | {x: side * np.minimum(side * posterior[x], most[x]) for x in most}
    )


def as_sampled(posterior: xr.Dataset) -> xr.Dataset:
    """Undoes `capped`."""
    names = {str(x): str(x).removesuffix(_UNCAPPED) for x in posterior}
    names = {x: plain for x, plain in names.items() if x != plain and plain in posterior}
    return posterior.drop_vars(list(names.values())).rename(names) if names else posterior


def drift_reached(likelihood: Likelihood, people: np.ndarray) -> dict[str, tuple]:
    """Mean |drift| late in a run, which is well measured even where its causes trade off."""
    model, trials = likelihood.model, likelihood.trials
    if not model.response.has_drift or model.learner.signal != "values":
        return {}
    run = trials.run
    late = trials.position > (1 - _LAST_SHARE) * np.bincount(run)[run]
    weights = late / np.bincount(trials.person, late)[trials.person]
    reached = np.empty(people.shape[:3])
    for members, rows in likelihood.chunks(20_000):
        sequence, starts = likelihood.sequence(rows), trials.offsets[members] - rows.start
        for sample in np.ndindex(people.shape[:2]):
            values = likelihood.values(people[sample][members], members)
            drift = likelihood.run(sequence, values)[-1].source[:, 0]
            reached[sample][members] = np.add.reduceat(np.abs(drift) * weights[rows], starts)
    return {
        "drift_reached": ((*SAMPLE, "participant"), reached),
        "drift_reached_group": (SAMPLE, np.median(reached, axis=2)),
    }


def coefficient_draws(likelihood: Likelihood, posterior: xr.Dataset) -> np.ndarray:
    """(chain, draw, person, coefficient), as the likelihood takes them."""
    posterior = as_sampled(posterior)
    shape = (*(posterior.sizes[dim] for dim in (*SAMPLE, "participant")), likelihood.size)
    coefficients = np.empty(shape)
    for name, columns in likelihood.columns.items():
        to_link = likelihood.parameters[name].to_link
        coefficients[..., columns.start] = to_link(posterior[name].values)
        if columns.stop > columns.start + 1:
            coefficients[..., columns.start + 1 : columns.stop] = posterior[f"{name}_own_effect"]
    return coefficients


def group_draws(population: Population, posterior: xr.Dataset) -> np.ndarray:
    """(chain, draw, ...) values of the group; none for a lone participant."""
    shape = tuple(posterior.sizes[dim] for dim in SAMPLE)
    variables = {str(name): x.values for name, x in as_sampled(posterior).items()}
    return packed(population, variables, shape) if population.is_group else np.empty((*shape, 0))


def packed(population: Population, variables: dict[str, np.ndarray], shape: tuple) -> np.ndarray:
    """(*shape, ...) values of the group, from variables named as in a posterior. For a lone
    participant they are the coefficients."""
    likelihood = population.likelihood
    linked = {x: p.to_link(variables[f"{x}_group"]) for x, p in likelihood.parameters.items()}

    def joined(values: dict[str, np.ndarray], *ends: str) -> np.ndarray:
        parts = (values.get(name + end, np.empty(0)) for name in likelihood.columns for end in ends)
        return np.concatenate([x.reshape(*shape, -1) for x in parts], axis=-1)

    means = joined(variables | linked, "", "_effect")
    if not population.is_group:
        return means
    spreads = joined(variables, "_spread", "_effect_spread")
    return population.pack(means, spreads, correlation_matrix(population, variables, shape))
