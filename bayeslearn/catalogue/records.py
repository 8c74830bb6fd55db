"""Models as plain JSON values, for saved fits. A user's learner is described, without its code."""

from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.stages import LEARNERS, RESPONSE_RULES
from bayeslearn.data.coded import CodedTrials
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import PLAIN_PYTHON, Learner, Stage
from bayeslearn.errors import InputError
from bayeslearn.responses.declare import own_rule


def to_record(model: Model) -> dict[str, Any]:
    """Includes the default priors, so that a fit keeps its own if the defaults change."""
    learner, record = model.learner, _fields(model, "learner", "response", "earlier")
    defaults = {name: asdict(p) for name, p in (_declared(model) | model.earlier).items()}
    record |= {"learner": learner.name, "response": model.response.name, "defaults": defaults}
    if not learner.is_built_in:
        stage = {key: getattr(learner.stage, key) for key in ("result", "optional", "switches")}
        stage["parameters"] = [parameter.name for parameter in learner.parameters]
        described = _fields(learner, "derived", "check", "fast_stage", "products")
        fixed = {k: x for k, x in learner.rule_parameters.items() if not isinstance(x, Parameter)}
        record["own_learner"] = described | {"stage": stage, "rule_parameters": fixed}
    if not (rule := model.response).is_built_in:
        record["own_response"] = {
            key: getattr(rule, key) for key in ("kind", "source", "equations")
        }
        record["own_response"]["parameters"] = [p.name for p in rule.stages[0].parameters]
    # So that results on disk are not reused for a user's function that has since been changed.
    own = [learner.stage] * (not learner.is_built_in) + [*rule.stages] * (not rule.is_built_in)
    return record | {"fingerprint": [stage.code.fingerprint for stage in own if stage.code]}


def from_record(record: dict[str, Any], trials: CodedTrials) -> Model:
    """`trials` are those of the fit, which a record of format 1 needs."""
    values = _with_tuples(record if "reward_unit" in record else _from_format_1(record, trials))
    defaults = {
        name: Parameter(**_with_tuples(x, prior=Prior(**x["prior"])))
        for name, x in values.pop("defaults").items()
    }

    values.pop("fingerprint", None)
    name, rule_name = values.pop("learner"), values.pop("response")
    if own := values.pop("own_learner", None):
        parameters = tuple(defaults[name] for name in own["stage"]["parameters"])
        stage = Stage(PLAIN_PYTHON, **_with_tuples(own["stage"], parameters=parameters))
        learner = Learner(**_with_tuples(own, stage=stage))
    else:
        learner = LEARNERS[name]
    if own := values.pop("own_response", None):
        parameters = tuple(defaults[name] for name in own["parameters"])
        rule = own_rule(rule_name, **_with_tuples(own, parameters=parameters))
    else:
        named = [rule for rule in RESPONSE_RULES if rule.name == rule_name]
        rule = max(named, key=lambda rule: (rule.names <= defaults.keys(), rule.suits(learner)))
        rule = rule.adapted(learner)
    model = Model(learner=learner, response=rule, **values)
    current = _declared(model)
    return replace(
        model, earlier={key: x for key, x in defaults.items() if x != current.get(key, x)}
    )


def _declared(model: Model) -> dict[str, Parameter]:
    return {parameter.name: parameter for stage in model.stages for parameter in stage.parameters}


def _from_format_1(record: dict[str, Any], trials: CodedTrials) -> dict[str, Any]:
    """Payoffs were put on 0 to 1 unless they lay there, and a user's learner was a traced step."""
    record, own = dict(record), record.get("own_learner")
    if record["learner"] == "q-learning" or (own and "reward" in own["needs"]):
        low, high = np.nanmin(trials.payoffs), np.nanmax(trials.payoffs)
        if low >= 0 and high <= 1:
            low, high = 0.0, 1.0
        elif low == high:
            low, high = min(low, 0.0), max(high, 0.0)
        record |= {"reward_unit": float(high - low), "initial_value": float(low + high) / 2}
    if own:
        is_rating, is_paid = trials.task == "ratings", "reward" in own["needs"]
        record["own_learner"] = {
            "name": own["name"],
            "stage": {"parameters": own["stage"]["parameters"]},
            "task": "ratings" if is_rating else "options" if is_paid else "categories",
            "signal": "prediction" if is_rating else "values",
            "needs": own["needs"],
            "ridge": own["ridge"],
            "depends_on_choices": own["sees_responses"] or is_paid,
        }
    return record


def with_code(model: Model, learner: Learner | Model) -> Model:
    """A saved model with a user's functions again. It keeps the priors that it was fitted with."""
    saved, given = model.learner, learner.learner if isinstance(learner, Model) else learner
    if not model.response.is_built_in:
        rule = getattr(learner, "response", model.response)
        if rule.is_built_in or not rule.stages[0].code or rule.names != model.response.names:
            raise InputError(f"{model.name} has a response rule of your own. Give the whole model.")
        stage = replace(rule.stages[0], parameters=model.response.stages[0].parameters)
        model = replace(model, response=replace(rule, stages=(stage,)))
    elif saved.is_built_in:
        raise InputError(
            f"{model.name} has the built-in learner {saved.name}. Leave `learner` out."
        )
    if saved.is_built_in:
        return model
    if not isinstance(given, Learner) or _identity(given) != _identity(saved):
        raise InputError(
            f"That is not the learner {saved.name} that {model.name} was fitted with: its "
            "parameters' names or order differ, or what it predicts."
        )
    stage = replace(given.stage, parameters=saved.parameters)
    return replace(model, learner=replace(given, name=saved.name, stage=stage))


def _identity(learner: Learner) -> tuple:
    return learner.signal, [parameter.name for parameter in learner.parameters]


def _fields(value: Any, *left_out: str) -> dict[str, Any]:
    return {x.name: getattr(value, x.name) for x in fields(value) if x.name not in left_out}


def _with_tuples(record: dict[str, Any], **changes: Any) -> dict[str, Any]:
    return {key: tuple(x) if isinstance(x, list) else x for key, x in record.items()} | changes
