"""What a model declares about the shape of its posterior, as arrays that name no parameter."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from bayeslearn.inference.likelihood import Likelihood

_LEAST_ASYMPTOTE = 0.05  # even a cue that predicts nothing has weights that wander this far
_USUAL_ASYMPTOTE = 0.25  # half the gap between two options' values, where no category is correct


class Hints(NamedTuple):
    """Starts are (person, coefficient) values. A wrong hint costs time, never correctness."""

    starts: list[np.ndarray]  # for the whole group, each with a finite likelihood; the usual first
    person_starts: list[np.ndarray]  # where one person may have another mode; NaN changes nothing
    # For `bayeslearn.engine.transport.Maps`, with a row for each person.
    ridge: np.ndarray
    ridge_constants: np.ndarray


def hints(likelihood: Likelihood) -> Hints:
    model, parameters = likelihood.model, likelihood.parameters
    rivals = [{name: value} for name, p in parameters.items() for value in p.rival_starts]
    own = model.response.person_starts(likelihood.trials)
    names = (*model.learner.ridge, None, None)[:2] + (model.response.gain,)
    ridge = [likelihood.columns[x].start if x in likelihood.columns else -1 for x in names]
    return Hints(
        [likelihood.start(medians) for medians in ({}, *rivals)],
        [_placed(likelihood, x) for x in (*rivals, *own) if x.keys() <= parameters.keys()],
        np.tile(ridge, (len(likelihood.people), 1)),
        _ridge_constants(likelihood),
    )


def _placed(likelihood: Likelihood, values: dict[str, Any]) -> np.ndarray:
    start = np.full((len(likelihood.people), likelihood.size), np.nan)
    for name, value in values.items():
        start[:, likelihood.columns[name].start] = likelihood.parameters[name].to_link(value)
    return start


def _ridge_constants(likelihood: Likelihood) -> np.ndarray:
    """For each person: half a cue's presentations, a quarter of a run, and log |mean outcome|."""
    trials = likelihood.trials
    run = trials.run
    cell, _ = pd.factorize(run * (len(trials.cue_labels) + 1) + trials.cues[:, 0])
    presentations = np.bincount(cell)
    lean = np.abs(np.bincount(cell, np.nan_to_num(trials.outcome))) / presentations
    if np.isnan(trials.outcome).all():
        lean += _USUAL_ASYMPTOTE
    per_trial = (
        presentations[cell] / 2,
        np.bincount(run)[run] / 4,
        lean[cell].clip(_LEAST_ASYMPTOTE, 1),
    )
    halves, quarters, leans = (
        np.add.reduceat(x, trials.offsets[:-1]) / np.diff(trials.offsets) for x in per_trial
    )
    return np.column_stack([halves, quarters, np.log(leans)])
