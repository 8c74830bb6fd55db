"""A learner as a differentiable function, for use in a PyMC model of one's own."""

from dataclasses import replace
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise

from bayeslearn.catalogue import configure
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.stages import LEARNERS, rules_for
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.trials import Trials, as_coded, read_trials
from bayeslearn.engine.stages import Learner
from bayeslearn.errors import InputError, unknown
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.values import per_trial
from bayeslearn.ops.learners import BY_RUN, BY_TRIAL, FIXED, Learn, StageAddresses


def learn(learner: str | Model | Learner, trials: Any, /, **parameters: Any) -> pt.TensorVariable:
    """What a learner predicts before each trial, in the input's row order.

    For two options that is half the first one's lead, (Q_A - Q_B) / 2, and for more a (row, slot)
    matrix of values. Otherwise it is a prediction in the scale's units, a (row, node) matrix for
    "distributed", or a drift for "drift-schedule". Rows that are not trials get NaN.

    Args:
        learner: a learner, a model, or the name of either. Of a model only the learner and its
            fixed values are used.
        parameters: on the natural scale. Each is one number, or has one for each participant (in
            order of first appearance) or for each row. Symbolic values are not checked for range.
    """
    trials = trials if isinstance(trials, Trials | CodedTrials) else read_trials(trials)
    model = _as_model(learner)
    coded = as_coded(trials, "rating" if model.kind == "rating" else "choice", responses=False)
    likelihood = Likelihood(model, coded)
    model, names = likelihood.model, [parameter.name for parameter in model.learner.parameters]
    for name in parameters:
        if name not in names:
            raise unknown(f"parameter of the learner {model.learner.name}:", name, names)
    if missing := [name for name in names if name not in model.constants | parameters]:
        raise InputError(f"The learner {model.learner.name} also needs {', '.join(missing)}.")

    given = {name: _on_trials(name, value, likelihood) for name, value in parameters.items()}
    given |= {
        name: (pt.full(len(coded), np.float64(model.constants[name])), FIXED)
        for name in names
        if name not in given
    }
    values, freedom = (pt.stack(part) for part in zip(*map(given.get, names), strict=True))
    chain = likelihood.chain
    if not model.learner.is_built_in:
        _ = likelihood.program  # which tries the learner out
    place = chain.places[0]
    form = chain.form._replace(lanes=place.lanes, records=False) if place.lanes else None
    addresses = StageAddresses(chain.stages[0], form)()
    data = map(_shared, (np.array(place, np.int64), *chain.trials))
    signal = Learn().outputs(values, freedom.astype("int64"), addresses, *data)[0]
    rows, width = len(coded.input_index), place.own_width
    if place.by_row:
        width = coded.offered.shape[1]
        signal = signal[len(coded.labels_2) :][:width].T
        if width == 2:
            signal, width = (signal[:, :1] - signal[:, 1:]) / 2, 1
        else:
            signal = pt.where(_shared(coded.offered < 0), np.nan, signal)
    if not np.array_equal(coded.row, np.arange(rows)):
        signal = pt.full((rows, width), np.float64(np.nan))[_shared(coded.row)].set(signal)
    signal = pt.specify_shape(signal, (rows, width))
    return signal if width > 1 else signal[:, 0]


def _as_model(base: str | Model | Learner) -> Model:
    """With a rule that takes any number of options, where there is one."""
    model = configure.as_model(LEARNERS.get(base, base) if isinstance(base, str) else base)
    rule = "choice" if "choice" in rules_for(model.learner) else None
    bare = replace(
        model, effects={}, needs=(), shared=(), priors={}, ceilings={}, correlated=(), covariates={}
    )
    own = [parameter.name for parameter in model.learner.parameters]
    return configure.model(
        replace(bare, included=tuple(x for x in model.included if x in own)), response=rule
    )


def _shared(array: np.ndarray) -> Any:
    """As a constant, new data would be compiled anew, and large data would not be cached."""
    return pytensor.shared(np.array(array, order="C"))


def _on_trials(name: str, value: Any, likelihood: Likelihood) -> tuple[Any, Any]:
    """A parameter's value on each trial, and how freely it varies."""
    trials = likelihood.trials
    if not isinstance(value, pt.TensorVariable):
        values = per_trial(name, value, trials)
        return _shared(likelihood.kernel_parameters[name].check(values)), FIXED
    value = value.astype("float64")
    if value.ndim == 0:
        return pt.full(len(trials), value), BY_RUN
    people, rows = len(trials.participants), len(trials.input_index)
    rule = f"{name} needs one value, one per participant ({people}) or one per row ({rows})"
    if value.ndim > 1 or value.type.shape[0] not in (None, people, rows):
        raise InputError(f"{rule}, not the shape {value.type.shape}.")
    # A length that is given by a model's dims is known only when the graph runs.
    by_person = pt.eq(value.shape[0], people)
    index = pt.switch(by_person, _shared(trials.person), _shared(trials.row))
    index = CheckAndRaise(InputError, f"{rule}.")(index, by_person | pt.eq(value.size, rows))
    return value[index], pt.switch(by_person, BY_RUN, BY_TRIAL)
