"""Parameter values that a user supplies, as the values that kernels take on each trial."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.catalogue.configure import check_non_decision
from bayeslearn.catalogue.model import Model
from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import InputError, unknown
from bayeslearn.inference.likelihood import Likelihood, bind


def as_mapping(given: Any) -> Mapping[str, Any]:
    """A table has a column for each parameter, and is by participant if it has such a column."""
    if isinstance(given, pd.DataFrame) and "participant" in given:
        given = given.set_index("participant")
    if given is not None and not hasattr(given, "items"):
        raise InputError(f"Parameters must be a dict or a table with their names, not {given!r}.")
    return {} if given is None else dict(given.items())


def trial_values(likelihood: Likelihood, given: Mapping[str, Any]) -> np.ndarray:
    """(kernel parameter, trial) values. Fixed parameters keep their values unless given."""
    parameters, model = likelihood.kernel_parameters, likelihood.model
    for name in given:
        if name not in parameters:
            raise unknown(f"parameter of {model.name}:", name, likelihood.parameters)
    if missing := [name for name in likelihood.parameters if name not in given]:
        raise InputError(f"{model.name} also needs a value for {', '.join(missing)}.")
    values = {name: np.full(len(likelihood.trials), x) for name, x in model.constants.items()}
    for name, value in given.items():
        values[name] = parameters[name].check(per_trial(name, value, likelihood.trials))
    unread = ["rounding"] * (model.constants.get("rounding") == 0)
    for stage in model.stages:
        unread += stage.shortcut[1] if stage.shortcut and stage.kernel in stage.shortcut else ()
    for name in unread:
        if (values[name] != model.constants[name]).any():
            raise InputError(f"{name} is switched off in {model.name}. Name it under `include`.")
    check_non_decision(values)
    return np.stack([values[name] for name in parameters])


def per_trial(name: str, value: Any, trials: CodedTrials) -> np.ndarray:
    """From a number, a column's name, values by participant, or one per participant or row."""
    if isinstance(value, str):
        return trials.column(value, f"for {name}").to_numpy()
    if isinstance(value, pd.Series) and _reorders(value.index, trials):
        value = value.reindex(trials.input_index)
    by_row = isinstance(value, pd.Series) and value.index.equals(trials.input_index)
    if isinstance(value, Mapping | pd.Series) and not by_row:
        labelled = {str(person): x for person, x in value.items()}
        if absent := [person for person in trials.participants if person not in labelled]:
            raise InputError(f"{name} has no value for participant {absent[0]!r}.")
        value = [labelled[person] for person in trials.participants]
    values = np.asarray(value)
    if values.ndim == 0:
        return np.full(len(trials), value)
    if values.shape == (len(trials.participants),) and not by_row:
        return values[trials.person]
    if values.shape == (len(trials.input_index),):
        return values[trials.row]
    raise InputError(
        f"{name} needs one value, one per participant ({len(trials.participants)}) or one per row "
        f"({len(trials.input_index)}), not {values.size}."
    )


def _reorders(index: pd.Index, trials: CodedTrials) -> bool:
    """Whether these are the rows' labels, which might otherwise pass for participants'."""
    rows = trials.input_index
    same_size = len(index) == len(rows) > len(trials.participants)
    return same_size and index.is_unique and bool(index.isin(rows).all())


def log_likelihood(model: str | Model, trials: Any, parameters: Mapping[str, Any]) -> pd.Series:
    """`bayeslearn.log_likelihood`, for a model."""
    likelihood = bind(model, trials)
    values, terms = trial_values(likelihood, parameters), np.empty(len(likelihood.trials))
    if not likelihood.model.learner.is_built_in:
        likelihood.chain.try_out(values)
    for _, rows in likelihood.chunks():
        terms[rows] = likelihood.chain.score(likelihood.sequence(rows), values[:, rows])
    terms[~likelihood.trials.scored] = np.nan
    return likelihood.trials.aligned({"log_likelihood": terms})["log_likelihood"]
