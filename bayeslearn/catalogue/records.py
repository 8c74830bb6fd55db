"""Models as plain JSON values, for saved fits."""

from dataclasses import asdict, fields, replace
from typing import Any

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.parameters import Parameter, Prior
from bayeslearn.catalogue.stages import LEARNERS, RESPONSE_RULES, Stage

_PARTS = ("learner", "response")


def to_record(model: Model) -> dict[str, Any]:
    """Includes the default priors, so that a fit keeps its own if the defaults change."""
    record = {x.name: getattr(model, x.name) for x in fields(model) if x.name not in _PARTS}
    defaults = {p.name: asdict(p) for stage in model.stages for p in stage.parameters}
    parts = {"learner": model.learner.name, "response": model.response.name}
    return record | parts | {"defaults": defaults}


def from_record(record: dict[str, Any]) -> Model:
    values = _with_tuples(record)
    defaults = {
        name: Parameter(**_with_tuples(x) | {"prior": Prior(**x["prior"])})
        for name, x in values.pop("defaults").items()
    }

    def as_saved(stage: Stage) -> Stage:
        return replace(stage, parameters=tuple(defaults.get(p.name, p) for p in stage.parameters))

    learner, response = LEARNERS[values.pop("learner")], RESPONSE_RULES[values.pop("response")]
    return Model(
        learner=replace(learner, stage=as_saved(learner.stage)),
        response=replace(response, stages=tuple(map(as_saved, response.stages))),
        **values,
    )


def _with_tuples(record: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(x) if isinstance(x, list) else x for key, x in record.items()}
