"""The PyMC model, for people who want to go on in PyMC."""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayeslearn.catalogue.model import Model
from bayeslearn.inference.fitting import check_fittable
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.modes import approximate
from bayeslearn.inference.person_modes import main_modes
from bayeslearn.inference.pymc_model import assemble, model_data


def build(model: str | Model, trials: Any, *, whiten: bool = True, seed: int = 0) -> pm.Model:
    """The hierarchical model that `fit` samples, with the likelihood as a potential.

    It has `<name>`, `<name>_group` and `<name>_spread` for each parameter. People's coordinates
    are whitened around their main modes, or plain non-centred with `whiten=False`.
    """
    likelihood = bind(model, trials)
    check_fittable(likelihood)
    hierarchy, maps = Hierarchy(likelihood), None
    if whiten:
        approximation = main_modes(approximate(hierarchy, np.random.default_rng(seed))[0])
        maps = replace(approximation, misfit=np.zeros(len(likelihood.people))).maps()

    with pm.Model(coords={"participant": likelihood.trials.participants}) as built:
        arrays = model_data(hierarchy, maps)
        data: dict[str, Any] = {name: pt.constant(array) for name, array in arrays.items()}
        means, spreads, coefficients, _ = assemble(data)
        if whiten:
            for name, start in zip(
                ("means", "spreads"), approximation.split(approximation.group), strict=True
            ):
                built.set_initval(built[name], start)
        if not hierarchy.is_group:
            means = coefficients[0]
        for name, parameter in likelihood.parameters.items():
            column, mean = likelihood.columns[name].start, hierarchy.mean_slices[name].start
            pm.Deterministic(name, parameter.from_link(coefficients[:, column]), dims="participant")
            pm.Deterministic(f"{name}_group", parameter.from_link(means[mean]))
            if column in hierarchy.individual:
                pm.Deterministic(f"{name}_spread", spreads[column])
    return built
