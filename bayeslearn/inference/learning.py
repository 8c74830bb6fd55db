"""A learner as a differentiable function, for use in a PyMC model of one's own."""

from dataclasses import replace
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise

from bayeslearn.catalogue import configure
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.stages import LEARNERS, Learner
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.trials import Trials, as_coded, read_trials
from bayeslearn.errors import InputError, unknown
from bayeslearn.inference import packing
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.values import per_trial
from bayeslearn.ops.learners import Learn


def learn(learner: str | Model | Learner, trials: Any, /, **parameters: Any) -> pt.TensorVariable:
    """What a learner predicts before each trial, in the input's row order.

    That is the activation ω of category A, a prediction in the scale's units, a (row, node) matrix
    for "distributed", or a drift for "drift-schedule". Rows that are not trials get NaN.

    Args:
        learner: a learner, a model, or the name of either. Of a model only the learner and its
            fixed values are used.
        parameters: on the natural scale. Each is one number, or has one for each participant (in
            order of first appearance) or for each row. Symbolic values are not checked for range.
    """
    trials = trials if isinstance(trials, Trials | CodedTrials) else read_trials(trials)
    model = _as_model(learner, trials.kind == "rating")
    coded = as_coded(trials, "rating" if model.kind == "rating" else "choice", responses=False)
    likelihood, stage = Likelihood(replace(model, effects={}, needs=()), coded), model.learner.stage
    names = [parameter.name for parameter in stage.parameters]
    for name in parameters:
        if name not in names:
            raise unknown(f"parameter of the learner {model.learner.name}:", name, names)
    if missing := [name for name in names if name not in model.constants | parameters]:
        raise InputError(f"The learner {model.learner.name} also needs {', '.join(missing)}.")

    values = [
        _on_trials(name, parameters[name], likelihood)
        if name in parameters
        else pt.full(len(coded), np.float64(model.constants[name]))
        for name in names
    ]
    columns, settings = packing.pack_columns(coded), packing.pack_settings(coded)
    shape = likelihood.stage_shape(stage)
    data = (coded.cues, columns, settings, likelihood.rounding, np.array(shape))
    signal = Learn(stage).outputs(pt.stack(values), *map(_shared, data))[0]
    rows, width = len(coded.input_index), shape[0]
    if not np.array_equal(coded.row, np.arange(rows)):
        signal = pt.full((rows, width), np.float64(np.nan))[_shared(coded.row)].set(signal)
    signal = pt.specify_shape(signal, (rows, width))
    return signal if stage.per_node else signal[:, 0]


def _as_model(base: str | Model | Learner, is_rating: bool) -> Model:
    if isinstance(base, str) and base in LEARNERS:
        base = LEARNERS[base]
    if is_rating and isinstance(base, Learner) and "prediction" in base.other_signals:
        return configure.model(base, response="normal")
    return configure.as_model(base)


def _shared(array: np.ndarray) -> Any:
    """As a constant, new data would be compiled anew, and large data would not be cached."""
    return pytensor.shared(np.array(array, order="C"))


def _on_trials(name: str, value: Any, likelihood: Likelihood) -> Any:
    trials = likelihood.trials
    if not isinstance(value, pt.TensorVariable):
        return _shared(likelihood.kernel_parameters[name].check(per_trial(name, value, trials)))
    value = value.astype("float64")
    if value.ndim == 0:
        return pt.full(len(trials), value)
    people, rows = len(trials.participants), len(trials.input_index)
    rule = f"{name} needs one value, one per participant ({people}) or one per row ({rows})"
    if value.ndim > 1 or value.type.shape[0] not in (None, people, rows):
        raise InputError(f"{rule}, not the shape {value.type.shape}.")
    # A length that is given by a model's dims is known only when the graph runs.
    by_person = pt.eq(value.shape[0], people)
    index = pt.switch(by_person, _shared(trials.person), _shared(trials.row))
    return value[CheckAndRaise(InputError, f"{rule}.")(index, by_person | pt.eq(value.size, rows))]
