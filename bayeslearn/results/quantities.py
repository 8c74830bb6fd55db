"""A posterior's named variables as a flat list of scalar quantities."""

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.catalogue.population import Population
from bayeslearn.engine.parameters import Parameter
from bayeslearn.results.posterior import with_pairs

# What follows a parameter's name in a variable's name, and whether that is on the natural scale.
_SUFFIXES = {
    "": True,
    "_group": True,
    "_level": True,
    "_spread": False,
    "_effect": False,
    "_own_effect": False,
    "_effect_spread": False,
    "_reliability": False,
}


def distinct(values: xr.Dataset, population: Population) -> xr.Dataset:
    """Without individual values that only repeat the group's."""
    shared = population.likelihood.model.shared
    repeated = [f"{name}{suffix}" for name in shared for suffix in ("", "_own_effect")]
    if not population.is_group:
        return values.drop_dims("participant")
    return values.drop_vars(repeated, errors="ignore")


def labels(values: xr.Dataset, parameters: dict[str, Parameter]) -> pd.DataFrame:
    """A row for each column of `flat(values)`. Only `natural` quantities have a link."""
    owners = {
        name + suffix: (name, natural)
        for suffix, natural in reversed(_SUFFIXES.items())
        for name in parameters
    }
    rows = []
    for name, variable in with_pairs(values).data_vars.items():
        parameter, natural = owners.get(str(name), (name, False))
        axes = {dim: variable[dim].values for dim in variable.dims[2:]}
        for index in np.ndindex(variable.shape[2:]):
            where = {dim: str(axes[dim][i]) for dim, i in zip(axes, index, strict=True)}
            level = "individual" if "participant" in where else "group"
            person = where.pop("participant", "")
            quantity = f"{name}[{', '.join(where.values())}]" if where else name
            rows.append((level, quantity, parameter, person, natural))
    return pd.DataFrame(rows, columns=["level", "quantity", "parameter", "participant", "natural"])


def flat(values: xr.Dataset) -> np.ndarray:
    """(sample, quantity), chain after chain."""
    count, values = values.sizes["chain"] * values.sizes["draw"], with_pairs(values)
    return np.hstack([values.variables[x].values.reshape(count, -1) for x in values.data_vars])


def on_link(draws: np.ndarray, names: pd.DataFrame, parameters: dict[str, Parameter]) -> np.ndarray:
    linked, owner = draws.copy(), np.where(names["natural"], names["parameter"], "")
    for name, parameter in parameters.items():
        linked[..., owner == name] = parameter.to_link(draws[..., owner == name])
    return linked


def central_interval(draws: np.ndarray, probability: float) -> np.ndarray:
    return np.quantile(draws, [(1 - probability) / 2, (1 + probability) / 2], axis=0)
