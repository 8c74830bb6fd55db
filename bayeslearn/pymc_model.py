"""The PyMC model, for people who want to go on in PyMC."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import SPREAD_SHAPE, Population
from bayeslearn.data.coded import CodedTrials
from bayeslearn.engine.parameters import Parameter
from bayeslearn.fitting import target_of
from bayeslearn.inference.fittable import check_fittable
from bayeslearn.inference.likelihood import Likelihood, bind
from bayeslearn.inference.simulation import simulate_trials
from bayeslearn.ops.responses import observe
from bayeslearn.ops.transport import Whitening
from bayeslearn.results.posterior import PAIR, spread_terms
from bayeslearn.sampler.adaptation import adapt
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.person_modes import main_rows
from bayeslearn.seeds import chosen_seed

ABSENT = -999.0  # a response or time that is missing; PyMC would impute a NaN


def build(model: str | Model, trials: Any, *, whiten: bool = True, seed: int = 0) -> pm.Model:
    """The hierarchical model that `fit` samples, with its priors and the observed `responses`.

    Variables are named as in a fit's posterior. People's coefficients are whitened around their
    main modes, or plain non-centred with `whiten=False`.
    """
    likelihood, rng = bind(model, trials), np.random.default_rng(chosen_seed(seed))
    check_fittable(likelihood)
    population, coded = Population(likelihood), likelihood.trials
    found = adapt(target_of(likelihood), rng)[0][0] if whiten else None
    with pm.Model(coords=_coordinates(population)) as built:
        coefficients = _people(population, *_group(population), found)
        for name, parameter in likelihood.parameters.items():
            own = coefficients[:, likelihood.columns[name]]
            natural = pm.Deterministic(name, parameter.from_link(own[:, 0]), dims="participant")
            if likelihood.effects[name].within_labels:
                dims = "participant", f"{name}_own_term"
                pm.Deterministic(f"{name}_own_effect", own[:, 1:], dims=dims)
            if not population.is_group:
                pm.Deterministic(f"{name}_group", natural[0])
        observed, draw = _table(coded, coded.scored), partial(_draw, likelihood)
        observe("responses", coefficients, likelihood, observed, draw)
    return built


def _coordinates(population: Population) -> dict[str, Any]:
    likelihood, trials = population.likelihood, population.likelihood.trials
    labels, coords = [], dict.fromkeys(PAIR, population.correlated_names)
    for name in likelihood.columns:
        effects = likelihood.effects[name]
        labels += [name, *(f"{name}[{term}]" for term in effects.within_labels)]
        coords[f"{name}_term"] = list(effects.group_labels[1:])
        coords[f"{name}_own_term"] = list(effects.within_labels)
        coords |= [spread_terms(likelihood, name)]
        if name in population.sessions:
            coords["session"] = sessions = [level.label for level in effects.sessions]
            coords["session_pair"] = list(map(", ".join, combinations(sessions, 2)))
    return {name: values for name, values in coords.items() if values} | {
        "participant": trials.participants,
        "coefficient": [labels[k] for k in population.varying],
        "trial": trials.row[trials.scored],
        "measure": list(_measures(trials)),
    }


def _group(population: Population) -> tuple[Any, Any]:
    """Declare the group's priors. Returns everyone's centres, and every stated spread."""
    if not population.is_group:
        return pt.constant(population.offset[None]), pt.constant(population.fixed_spread)
    likelihood, means, spreads = population.likelihood, [], []
    rates = dict(zip(population.individual, SPREAD_SHAPE / population.spread_mean, strict=True))
    for name, columns in likelihood.columns.items():
        own = population.mean_slices[name]
        location, scale = population.mean_location[own], population.mean_scale[own]
        means.append(_median(likelihood.parameters[name], location[0], scale[0])[None])
        if len(location) > 1:
            means.append(pm.Normal(f"{name}_effect", location[1:], scale[1:], dims=f"{name}_term"))
        if columns.start not in rates:
            spreads.append(pt.zeros(columns.stop - columns.start))
            continue
        dims = "session" if name in population.sessions else None
        first = pm.Gamma(f"{name}_spread", SPREAD_SHAPE, rates[columns.start], dims=dims)
        spreads.append(pt.atleast_1d(first))
        dims, terms = spread_terms(likelihood, name)
        if others := [rates[k] for k in range(columns.stop - len(terms), columns.stop)]:
            spreads.append(pm.Gamma(f"{name}_effect_spread", SPREAD_SHAPE, others, dims=dims))
    centres = pt.constant(np.concatenate(population.loading)) @ pt.concatenate(means)
    return centres.reshape(population.loading.shape[:2]), pt.concatenate(spreads)


def _median(parameter: Parameter, location: float, scale: float) -> Any:
    """Declare `<name>_group`, which is normal on the link scale, and return it on that scale."""
    name, top = f"{parameter.name}_group", parameter.ceiling
    if parameter.link == "identity":
        return pm.Normal(name, location, scale)
    if parameter.link == "log":
        return pt.log(pm.LogNormal(name, location, scale))
    if top == 1:
        share = pm.LogitNormal(name, location, scale, default_transform=transforms.logodds)
        return pm.math.logit(share)
    within = transforms.Interval(0, top)
    scaled = pm.CustomDist(name, location, scale, top, dist=_scaled, default_transform=within)
    return pm.math.logit(scaled / top)


def _scaled(location: Any, scale: Any, top: Any, size: Any) -> Any:
    return top * pt.sigmoid(pm.Normal.dist(location, scale, size=size))


class _CorrelationTransform(transforms.CholeskyCorrTransform):
    name = "unconstrained"  # PyMC cannot take a name with an underscore apart again


def _correlation_factor(population: Population) -> Any:
    """Declare any correlations, and return their Cholesky factor among all the coefficients."""
    identity = np.eye(population.size)
    whole: Any = pt.constant(identity)
    for name, members, shape in population.blocks:
        size, within = len(members), identity[members]
        free = _CorrelationTransform(size)
        factor = pm.LKJCorr(f"{name}_factor", n=size, eta=shape, default_transform=free)
        whole += within.T @ (factor - np.eye(size)) @ within
    if population.correlated_names:
        rows = whole[population.correlated]
        pm.Deterministic("correlation", rows @ rows.T, dims=PAIR)
    for name, places in population.sessions.items():
        pairs = (whole[places] @ whole[places].T)[np.triu_indices(len(places), 1)]
        value, dims = (pairs, "session_pair") if len(places) > 2 else (pairs[0], None)
        pm.Deterministic(f"{name}_reliability", value, dims=dims)
    return whole


def _people(population: Population, centres: Any, spreads: Any, found: Approximation | None) -> Any:
    """Declare how people vary around their centres, and return all of their coefficients."""
    dims, shape = ("participant", "coefficient"), (population.people, len(population.varying))
    centres = pt.specify_shape(centres, (population.people, population.size))
    if not shape[1]:
        return centres
    own: Any = population.varying if shape[1] < population.size else slice(None)
    factor = _correlation_factor(population)
    if population.sessions:  # from sessions to their average and contrasts
        scales = pt.ones(population.size)[own].set(spreads[own])
        root = np.linalg.inv(population.stating) @ (scales[:, None] * factor)
        scales = pt.sqrt((root**2).sum(axis=1))
        factor = pt.linalg.cholesky(root @ root.T) / scales[:, None]
        spreads = spreads[own].set(scales[own])
    if not found:
        standard = pm.Normal("residuals", dims=dims)
        return centres[:, own].inc(spreads[own] * (standard @ factor[own][:, own].T))

    def draw(centres: Any, spreads: Any, decorrelation: Any, size: Any) -> Any:
        inverse: Any = pt.linalg.inv(decorrelation)
        root = inverse[own][:, own]
        return centres[:, own] + spreads[own] * (pm.Normal.dist(shape=shape) @ root.T)

    def logp(value: Any, centres: Any, spreads: Any, decorrelation: Any) -> Any:
        standard = ((value - centres[:, own]) / spreads[own]) @ decorrelation[own][:, own].T
        log_volume = pt.log(spreads[own] / pt.diag(decorrelation)[own]).sum()
        return pm.logp(pm.Normal.dist(), standard).sum() - shape[0] * log_volume

    # A multivariate normal. PyMC's own could not start at people's modes, nor be given the shared
    # coefficients that the maps depend on.
    main = found.take(main_rows(found))
    coefficients = pm.CustomDist(
        "coefficients",
        *(centres, spreads, pt.linalg.inv(factor)),
        dist=draw,
        logp=logp,
        support_point=lambda *_: pt.constant(main.components.centres[:, own]),
        signature="(p,k),(k),(k,k)->(p,v)",
        class_name="MultivariateNormal",
        default_transform=Whitening(main.maps, own),
        dims=dims,
    )
    return centres[:, own].set(coefficients)


def _measures(trials: CodedTrials) -> dict[str, np.ndarray]:
    """A choice is an index into the trials' labels."""
    found = {
        "response": trials.response
        if trials.scale
        else np.where(trials.choice < 0, np.nan, trials.choice)
    }
    if trials.labels_2:
        found["response_2"] = np.where(trials.choice_2 < 0, np.nan, trials.choice_2)
    return found | ({"rt": trials.time} if trials.kind == "timed-choice" else {})


def _table(trials: CodedTrials, rows: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.column_stack(list(_measures(trials).values()))[rows], nan=ABSENT)


def _draw(likelihood: Likelihood, coefficients: np.ndarray, seed: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(int(seed[0]))
    simulated = simulate_trials(likelihood, likelihood.values(coefficients), rng)
    return _table(simulated, likelihood.trials.scored)
