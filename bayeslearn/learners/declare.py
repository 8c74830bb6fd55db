"""Declaring a learner and its parameters. Users and the built-in learners do so alike."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from numbers import Real
from types import FunctionType
from typing import Any, Literal

import numpy as np

from bayeslearn.data.coded import Task
from bayeslearn.engine.code import Code
from bayeslearn.engine.parameters import Parameter, Prior, checked_prior
from bayeslearn.engine.stages import PLAIN_PYTHON, Learner, Signal, Stage
from bayeslearn.errors import InputError, unknown
from bayeslearn.learners.parameters import SHARED

# Names that results give to other things, or that the likelihood treats as times.
_TAKEN = (
    *("participant", "chain", "draw", "trial", "drift_reached", "log_likelihood", "bic", "aic"),
    *("n_trials", "n_parameters", "on_bound", "bounded", "g2", "df"),
    *("non_decision", "non_decision_range"),
)
_TAKEN_ENDS = ("_group", "_spread", "_level", "_effect", "_condition", "_factors", "_term")
_PREDICTIONS: dict[str, Signal] = {
    "choose": "values",
    "predict": "prediction",
    "predict_nodes": "nodes",
}
_ROLES = {"reward": "reward", "payoff": "reward", "loss": "loss", "outcome": "outcome"}
_ROLES |= {"correct": "outcome", "features": "features", "choose_again": "response_2"}
_DECLARABLE = (
    "reward_unit",
    "rule_parameters",
    "included",
    "ridge",
    "gains",
    "products",
    "task",
    "signal",
    "needs",
    "derived",
    "check",
    "fast_stage",
)
_SEARCHED = 8  # maximum likelihood looks this many prior SDs either side of the median


def parameter(
    name: str,
    range: tuple[float, float] = (0, 1),
    prior: Prior | Mapping[str, float] | float | None = None,
    *,
    symbol: str | None = None,
    meaning: str = "",
) -> Parameter:
    """A parameter for `learner`.

    Args:
        range: (0, top) has a logit link, (0, inf) a log link, and (-inf, inf) none.
        prior: a `Prior`, a table with any of its fields, or just the median. The default median
            is 0 on the link scale.
        symbol, meaning: what tables and figures show beside the name.
    """
    _check_name("parameter", name)
    if name in _TAKEN or name.endswith(_TAKEN_ENDS):
        raise InputError(f"Results use the name {name} for something else. Choose another.")
    link, ceiling = _link(name, range)
    plain = Parameter(name, symbol or name, meaning, link, Prior(0), (0, 0), (0, 0), "", ceiling)
    given: Any = {"median": prior} if isinstance(prior, Real) else prior or {}
    fields = checked_prior(name, asdict(given) if isinstance(given, Prior) else given)
    chosen = replace(Prior(float(plain.from_link(0.0))), **fields)
    centre = plain.to_link(plain.check(chosen.median, interior=True))
    low, high = plain.from_link(centre + _SEARCHED * max(chosen.sd, 1) * np.array([-1, 1]))
    typical = (chosen.median, chosen.spread / 2)
    return replace(plain, prior=chosen, bounds=(float(low), float(high)), typical=typical)


def _link(name: str, range: Any) -> tuple[Literal["logit", "log", "identity"], float]:
    match range:
        case (0, math.inf):
            return "log", 1.0
        case (0, Real() as top) if 0 < float(top) < math.inf:
            return "logit", float(top)
        case (low, math.inf) if low == -math.inf:
            return "identity", 1.0
    raise InputError(
        f"The range of {name} must be (0, top), (0, inf) or (-inf, inf), not {range!r}. "
        "For any other, shift the parameter within the learner."
    )


def learner(
    name: str | None = None,
    *,
    parameters: Iterable[Parameter | str] = (),
    optional: Mapping[str, float] | None = None,
    switches: Mapping[str, str] | None = None,
    source: str = "",
    equations: Iterable[str] = (),
    **declared: Any,
) -> Callable[[Any], Learner]:
    """Make a learner of a function over one run. `model` joins it to a response rule.

    Args:
        name: what reports call it. By default it is the function's.
        parameters: from `parameter`, or the names of shared ones such as "learning_rate".
        optional: parameters that are estimated only on request, with their values otherwise.
        switches: names, with their meanings, that `p` has as 1 if included and otherwise as 0.
        source: a reference, which starts with its authors and year.
        equations: sentences for the report's methods, with LaTeX between $ or $$. One that starts
            "if decay: " or "unless decay: " is only for models with, or without, that parameter.
        declared: other fields of `Learner`, such as `reward_unit="span"`.
    """
    if {"state", "step", "run_state"} & declared.keys():
        raise InputError(
            "A learner is now one function over a run, under @bl.learner(parameters=[...]). "
            "The changelog shows how to rewrite a step."
        )
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise InputError("Write @bl.learner(parameters=[...]), after a name if you want one.")
    for key in declared.keys() - set(_DECLARABLE):
        raise unknown("argument of a learner:", key, ("optional", "switches", *_DECLARABLE))
    if declared.get("reward_unit", "size") not in ("span", "size"):
        raise InputError('A learner\'s reward_unit is "span" or "size". Give a number to bl.model.')
    switches = dict(switches or {})
    own = (*_listed(parameters), *(parameter(x, meaning=text) for x, text in switches.items()))
    off = dict(optional or {}) | dict.fromkeys(switches, 0.0)
    names = [x.name for x in own]
    for key in (*names, *off):
        if names.count(key) != 1:
            raise InputError(f"The parameter {key} must be declared once.")
    if not all(isinstance(value, Real) for value in off.values()):
        raise InputError("`optional` gives a number for each parameter that it names.")

    def decorate(function: Any) -> Learner:
        if (
            not isinstance(function, FunctionType)
            or len(inspect.signature(function).parameters) != 1
        ):
            raise InputError("A learner is a function of one argument, the run.")
        code = Code.of(function)
        task, signal, needs = _what_it_does(code)
        result: Any = {"prediction": "number"}.get(signal, signal)
        if signal == "values" and "bias" in code.keywords:
            result = "values and biases"
        stage = Stage(PLAIN_PYTHON, own, result, optional=off, switches=tuple(switches), code=code)
        is_delta_rule = any(x.name == "learning_rate" and x.range == (0, 1) for x in own)
        fields = {
            "task": task,
            "signal": signal,
            "needs": needs,
            "columns": () if "derived" in declared else code.columns,
            "ridge": ("learning_rate",) * is_delta_rule,
            **declared,
        }
        if "fast_stage" in fields:
            fields["fast_stage"] = replace(stage, code=None, **fields["fast_stage"])
        reads_choices = code.uses_choice or "response" in code.names or "reward" in needs
        return Learner(
            name or function.__name__.replace("_", "-"),
            stage,
            is_built_in=(function.__module__ or "").startswith("bayeslearn."),
            depends_on_choices=reads_choices,
            description=(function.__doc__ or "").strip().partition("\n")[0].removesuffix("."),
            source=source,
            equations=tuple(equations),
            **fields,
        )

    return decorate


def _what_it_does(code: Code) -> tuple[Task, Signal, tuple[str, ...]]:
    """A learner's task, its signal and the roles that it needs, from the names that it uses."""
    signals = [signal for method, signal in _PREDICTIONS.items() if method in code.names]
    if len(signals) != 1:
        raise InputError(
            f"The learner at {code.place(None)} must call one of trial.choose, trial.predict and "
            "trial.predict_nodes, and only that one."
        )
    task: Task = "categories" if "correct" in code.names else "options"
    task = task if signals == ["values"] else "ratings"
    foreign = {"correct", "reward", "payoff", "loss"} if task == "ratings" else {"outcome"}
    if misplaced := foreign & code.names:
        raise InputError(
            f"The learner at {code.place(None)} reads trial.{min(misplaced)}. Feedback is "
            "trial.outcome after a prediction, and trial.reward or trial.correct after a choice."
        )
    needs = dict.fromkeys(role for name, role in _ROLES.items() if name in code.names)
    return task, signals[0], tuple(needs)


def _listed(parameters: Any) -> tuple[Parameter, ...]:
    listed = [parameters] if isinstance(parameters, str | Parameter) else list(parameters)
    for x in listed:
        if not isinstance(x, Parameter) and not (isinstance(x, str) and x in SHARED):
            raise unknown("shared parameter (declare others with `parameter`):", x, SHARED)
    return tuple(SHARED[x] if isinstance(x, str) else x for x in listed)


def _check_name(what: str, name: Any) -> None:
    if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
        raise InputError(f"A {what}'s name must be a letter, then letters, digits or _: {name!r}.")
