"""Models as plain JSON values, for saved fits. A user's step is recorded by its fingerprint."""

from dataclasses import asdict, fields, replace
from typing import Any

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.parameters import Parameter, Prior
from bayeslearn.catalogue.stages import LEARNERS, RESPONSE_RULES, Learner, Stage
from bayeslearn.catalogue.step_stage import StepStage
from bayeslearn.errors import InputError


def to_record(model: Model) -> dict[str, Any]:
    """Includes the default priors, so that a fit keeps its own if the defaults change."""
    record = _fields(model, "learner", "response")
    defaults = {p.name: asdict(p) for stage in model.stages for p in stage.parameters}
    record |= {"learner": model.learner.name, "response": model.response.name, "defaults": defaults}
    if isinstance(stage := model.learner.stage, StepStage):
        described = _fields(stage, "step") | {"parameters": [p.name for p in stage.parameters]}
        record["own_learner"] = _fields(model.learner) | {"stage": described}
    return record


def from_record(record: dict[str, Any]) -> Model:
    values = _with_tuples(record)
    defaults = {
        name: Parameter(**_with_tuples(x, prior=Prior(**x["prior"])))
        for name, x in values.pop("defaults").items()
    }

    def as_saved(stage: Stage) -> Stage:
        return replace(stage, parameters=tuple(defaults.get(p.name, p) for p in stage.parameters))

    name, response = values.pop("learner"), RESPONSE_RULES[values.pop("response")]
    if own := values.pop("own_learner", None):
        parameters = tuple(defaults[name] for name in own["stage"]["parameters"])
        stage = StepStage(**_with_tuples(own["stage"], parameters=parameters, step=None))
        learner = Learner(**_with_tuples(own, stage=stage))
    else:
        learner = replace(LEARNERS[name], stage=as_saved(LEARNERS[name].stage))
    return Model(
        learner=learner,
        response=replace(response, stages=tuple(map(as_saved, response.stages))),
        **values,
    )


def with_code(model: Model, learner: Learner | Model) -> Model:
    """A saved model with its user-written step again. It keeps the priors it was fitted with."""
    saved, name = model.learner.stage, model.learner.name
    given = getattr(learner.learner if isinstance(learner, Model) else learner, "stage", None)
    if not isinstance(saved, StepStage):
        raise InputError(f"{model.name} has the built-in learner {name}. Leave `learner` out.")
    if not isinstance(given, StepStage) or _identity(given) != _identity(saved):
        raise InputError(
            f"That is not the learner {name} that {model.name} was fitted with: its step, its "
            "starting state, or its parameters' names or order differ."
        )
    stage = replace(given, parameters=saved.parameters)
    return replace(model, learner=replace(model.learner, stage=stage))


def _identity(stage: Stage) -> tuple:
    return stage.kernel, [parameter.name for parameter in stage.parameters]


def _fields(value: Any, *left_out: str) -> dict[str, Any]:
    return {x.name: getattr(value, x.name) for x in fields(value) if x.name not in left_out}


def _with_tuples(record: dict[str, Any], **changes: Any) -> dict[str, Any]:
    return {key: tuple(x) if isinstance(x, list) else x for key, x in record.items()} | changes
