"""The coefficients that predictions are made from: posterior draws, or point estimates."""

import numpy as np
import pandas as pd

from bayeslearn.errors import InputError
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.results.result import Fit


def posterior_draws(fit: Fit, count: int) -> np.ndarray:
    """At most `count` (draw, person, coefficient) draws, spread evenly over all chains."""
    draws = np.concatenate(fit.coefficients(count))
    return draws[np.linspace(0, len(draws) - 1, min(count, len(draws))).round().astype(int)]


def table_coefficients(likelihood: Likelihood, estimates: pd.DataFrame) -> np.ndarray:
    """(person, coefficient), from a table laid out as `fit_ml` lays it out."""
    if not isinstance(estimates, pd.DataFrame):
        raise InputError("The estimates must be a table with a row per participant, from fit_ml.")
    trials, table = likelihood.trials, estimates.rename(index=str)
    if absent := [person for person in trials.participants if person not in table.index]:
        raise InputError(f"The estimates have no row for participant {absent[0]!r}.")
    responded = np.logical_or.reduceat(trials.scored, trials.offsets[:-1])
    coefficients = likelihood.start()
    for name, parameter in likelihood.parameters.items():
        if likelihood.effects[name].is_between:
            raise InputError(f"{name} varies between people: predict from the hierarchical fit.")
        labels, weights = likelihood.effects[name].estimated(name)
        if missing := [label for label in labels if label not in table]:
            raise InputError(
                f"The estimates have no column {missing[0]!r}, which {likelihood.model.name} "
                "needs. Are they those of another model?"
            )
        values = table.loc[list(trials.participants), labels].to_numpy(float)
        for person in np.flatnonzero(responded):
            known = ~np.isnan(values[person])  # a level that someone never met has no estimate
            if not known.any():
                raise InputError(f"Participant {trials.participants[person]!r} has no {name}.")
            linked = parameter.linked(values[person, known])
            solution = np.linalg.lstsq(weights[known], linked)[0]
            coefficients[person, likelihood.columns[name]] = solution
    return coefficients
