"""From the sampler's coefficients to named variables on the natural scale, and back.

`<name>` is each participant's value, `<name>_group` the population's median and `<name>_spread`
the SD between people on the link scale. A parameter with effects also has `<name>_level`, the
group's median in each condition, and on the link scale `<name>_effect`, `<name>_effect_spread`
and `<name>_own_effect`. Its plain value is then that of the average condition.

s_t cannot exceed twice T_er. Its variables hold what the likelihood can use, and
`<variable>_uncapped` what was sampled.
"""

import numpy as np
import xarray as xr

from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.likelihood import Likelihood

SAMPLE = ("chain", "draw")
_UNCAPPED = "_uncapped"
_LAST_SHARE = 0.2  # of each run, over which the drift reached is averaged


def named_draws(
    hierarchy: Hierarchy, means: np.ndarray, spreads: np.ndarray, people: np.ndarray
) -> xr.Dataset:
    """Variables for (chain, draw, ...) group means, estimated spreads and people's coefficients."""
    likelihood = hierarchy.likelihood
    spreads = hierarchy.spreads(spreads)
    if not hierarchy.is_group:
        means = people[:, :, 0]
    limited = _limited_values(likelihood, people)
    variables: dict[str, tuple] = {}
    coords: dict[str, object] = {"participant": list(likelihood.trials.participants)}
    for name, parameter in likelihood.parameters.items():
        columns, effects = likelihood.columns[name], likelihood.effects[name]
        own, group = people[..., columns], means[..., hierarchy.mean_slices[name]]
        has_spread = columns.start in hierarchy.individual
        values = limited.get(name, parameter.from_link(own[..., 0]))
        variables[name] = (*SAMPLE, "participant"), values
        median = parameter.from_link(group[..., 0]) if hierarchy.is_group else values[..., 0]
        variables[f"{name}_group"] = SAMPLE, median
        if has_spread:
            variables[f"{name}_spread"] = SAMPLE, spreads[..., columns.start]
        if not effects.levels:
            continue

        condition, term, own_term = (f"{name}_{x}" for x in ("condition", "term", "own_term"))
        weights = np.array([level.group_weights for level in effects.levels])
        coords[condition] = [level.label for level in effects.levels]
        coords[f"{name}_factors"] = condition, [level.term for level in effects.levels]
        coords[term] = list(effects.group_labels[1:])
        variables[f"{name}_level"] = (*SAMPLE, condition), parameter.from_link(group @ weights.T)
        variables[f"{name}_effect"] = (*SAMPLE, term), group[..., 1:]
        coords[f"{name}_alone"] = condition, [level.alone for level in effects.levels]
        if effects.within_labels:
            coords[own_term] = list(effects.within_labels)
            variables[f"{name}_own_effect"] = (*SAMPLE, "participant", own_term), own[..., 1:]
            if has_spread:
                within = spreads[..., columns][..., 1:]
                variables[f"{name}_effect_spread"] = (*SAMPLE, own_term), within
    coords |= {dim: np.arange(size) for dim, size in zip(SAMPLE, people.shape, strict=False)}
    return xr.Dataset(variables, coords)


def _limited_values(likelihood: Likelihood, people: np.ndarray) -> dict[str, np.ndarray]:
    """The values that the likelihood really used, for the parameter that yields to a limit."""
    if not likelihood.program.limit.size:
        return {}
    row = int(likelihood.program.limit[0])
    name = list(likelihood.kernel_parameters)[row]
    if name not in likelihood.parameters or name in likelihood.model.effects:
        return {}
    owners = np.tile(likelihood.people, people.shape[1])
    chains = (likelihood.values(x.reshape(len(owners), -1), owners, True)[row] for x in people)
    return {name: np.stack([x.copy() for x in chains]).reshape(people.shape[:3])}


def capped(hierarchy: Hierarchy, posterior: xr.Dataset) -> xr.Dataset:
    """Beyond its limit a parameter follows the prior alone, so it is reported at the limit: for
    the group, that of a person at the group's centre, and never beyond everyone's own."""
    likelihood, limit = hierarchy.likelihood, hierarchy.likelihood.program.limit
    name = list(likelihood.kernel_parameters)[int(limit[0])] if limit.size else None
    if name not in likelihood.parameters:
        return posterior
    side = np.sign(limit[2])  # with this sign, every limit is an upper one

    def limits(people: np.ndarray) -> xr.DataArray:
        people[..., likelihood.columns[name]] = 0
        people[..., likelihood.columns[name].start] = 100 * side
        rows, row = np.concatenate(people), int(limit[0])
        found = [likelihood.values(x, first_only=True)[row] for x in rows]
        return xr.DataArray(side * np.reshape(found, people.shape[:3]), dims=posterior[name].dims)

    own = central = limits(coefficient_draws(likelihood, posterior))
    if hierarchy.is_group:
        centres = hierarchy.centres(group_draws(hierarchy, posterior)[0])
        central = np.minimum(limits(centres), own.max("participant"))
    most = {name: own} if name in likelihood.model.effects else {}
    most |= {f"{name}_group": central.median("participant")}
    most |= {f"{name}_level": central.max("participant")} if name in most else {}
    return posterior.assign(
        {x + _UNCAPPED: posterior[x] for x in most}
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
        coefficients[..., columns.start] = likelihood.parameters[name].to_link(
            posterior[name].values
        )
        if columns.stop > columns.start + 1:
            coefficients[..., columns.start + 1 : columns.stop] = posterior[f"{name}_own_effect"]
    return coefficients


def group_draws(hierarchy: Hierarchy, posterior: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """(chain, draw, ...) group means and estimated spreads, as the hierarchy takes them."""
    likelihood, shape = hierarchy.likelihood, tuple(posterior.sizes[dim] for dim in SAMPLE)
    posterior = as_sampled(posterior)
    means, spreads = [np.empty((*shape, 0))], [np.empty((*shape, 0))]
    for name in likelihood.columns if hierarchy.is_group else ():
        median = posterior[f"{name}_group"].values
        means.append(likelihood.parameters[name].to_link(median)[..., None])
        for parts, suffix in ((means, "effect"), (spreads, "spread"), (spreads, "effect_spread")):
            if f"{name}_{suffix}" in posterior:
                parts.append(posterior[f"{name}_{suffix}"].values.reshape(*shape, -1))
    return np.concatenate(means, axis=2), np.concatenate(spreads, axis=2)
