"""Correlations and reliabilities by name, and the matrix that they make."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayeslearn.catalogue.population import Population
from bayeslearn.errors import InputError

_TYPICAL_CORRELATION, _TYPICAL_RELIABILITY = 0.3, 0.6


def correlation_matrix(population: Population, values: Mapping, shape: tuple = ()) -> np.ndarray:
    """(*shape, coefficient, coefficient), from values named as in a posterior. The rest are 0."""
    matrix, among = np.tile(np.eye(population.size), (*shape, 1, 1)), population.correlated
    if "correlation" in values:
        matrix[..., *np.ix_(among, among)] = values["correlation"]
    for name, places in population.sessions.items():
        if (pairs := values.get(f"{name}_reliability")) is not None:
            first, second = places[np.array(np.triu_indices(len(places), 1))]
            matrix[..., first, second] = matrix[..., second, first] = pairs.reshape(*shape, -1)
    return matrix


def true_correlations(population: Population, given: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The model's `correlation` matrix and each `<name>_reliability`: as given, or typical."""
    values, stated = {}, given.get("correlation", _TYPICAL_CORRELATION)
    if size := len(population.correlated):
        whole = true_numbers("correlation", stated, size**2).reshape(size, size)
        values["correlation"] = whole if np.ndim(stated) else np.where(np.eye(size), 1, whole)
    for name, places in population.sessions.items():
        is_in_matrix = np.ndim(stated) and name in population.likelihood.model.correlated
        if (key := f"{name}_reliability") in given or not is_in_matrix:
            pairs = math.comb(len(places), 2)
            values[key] = true_numbers(key, given.get(key, _TYPICAL_RELIABILITY), pairs)
    matrix = correlation_matrix(population, values)
    is_tidy = np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)
    if not (is_tidy and np.linalg.eigvalsh(matrix).min() > 1e-12):
        raise InputError(
            "No group can have those reliabilities and correlations. Each lies strictly between -1 "
            "and 1, and their matrix is symmetric and positive definite, with 1 on its diagonal."
        )
    return values


def true_numbers(name: str, value: Any, count: int) -> np.ndarray:
    """One number stands for all."""
    try:
        numbers = np.broadcast_to(np.ravel(value).astype(float), count)
    except TypeError, ValueError:
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        form = f"a number or {count} of them" if count > 1 else "a number"
        raise InputError(f"The true {name} must be {form}, not {value!r}.")
    return numbers
