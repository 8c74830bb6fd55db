"""Declaring a response rule in plain Python, as a log density and a draw."""

import inspect
import math
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, NamedTuple

from bayeslearn.data.coded import CodedTrials
from bayeslearn.engine.code import Code
from bayeslearn.engine.parameters import Parameter
from bayeslearn.engine.stages import PLAIN_PYTHON_RULE, ResponseRule, Stage
from bayeslearn.errors import InputError
from bayeslearn.status import FAST, SLOW


class Offer(NamedTuple):
    """What a draw is given. Tables and choices go by place among the options on offer."""

    values: Any
    biases: Any


class Response(NamedTuple):
    values: Any
    biases: Any
    choice: int
    rt: float


def _offer(run: Any, trial: Any, first: int) -> Offer:
    values, biases = run.table(len(trial.options)), run.table(len(trial.options))
    for slot in range(len(values)):
        values[slot] = trial._input(first + slot)
        if run._inputs > first + run._slots:
            biases[slot] = trial._input(first + run._slots + slot)
    return Offer(values, biases)


def _scoring(log_density: Callable, first: int, is_timed: bool) -> Any:
    def score(run: Any) -> None:
        for trial, p in run:
            if trial._slot < 0 or (is_timed and math.isnan(trial._time)):
                trial.predict(0.0)
            else:
                values, biases = _offer(run, trial, first)
                trial.predict(log_density(Response(values, biases, trial._slot, trial._time), p))

    return score


def _drawing(draw: Callable, first: int, is_timed: bool) -> Any:
    def timed(run: Any) -> None:
        for trial, p in run:
            choice, rt = draw(_offer(run, trial, first), p)
            trial._answer(choice, rt)
            trial.predict(0.0)

    def untimed(run: Any) -> None:
        for trial, p in run:
            trial._answer(draw(_offer(run, trial, first), p), math.nan)
            trial.predict(0.0)

    return timed if is_timed else untimed


def _check(model: str, trials: CodedTrials) -> None:
    censored = (trials.status == SLOW) | (trials.status == FAST)
    if censored.any():
        raise InputError(
            f"The response rule of {model} has only a density, so it cannot score a trial that is "
            f"censored by a deadline or window, as {trials.place(int(censored.argmax()))} of "
            f"{trials.source} is. Read the trials without those, and with missed times empty."
        )
    if trials.state_labels:
        raise InputError(f"The response rule of {model} cannot take trials with two stages.")


def own_rule(
    name: str, kind: Any, parameters: tuple[Parameter, ...], *codes: Code, **described: Any
) -> ResponseRule:
    """Without `codes`, it is the rule of a saved fit."""
    code, draw_code = codes or (None, None)
    draw = PLAIN_PYTHON_RULE.replace(":score", ":draw")
    stage = Stage(PLAIN_PYTHON_RULE, parameters, draw=draw, code=code, draw_code=draw_code)
    return ResponseRule(
        name, kind, "values", ("categories", "options"), (stage,), check=_check, **described
    )


def response_rule(
    name: str | None = None,
    *,
    draw: Callable,
    parameters: Iterable[Parameter] = (),
    source: str = "",
    equations: Iterable[str] = (),
) -> Callable[[Any], ResponseRule]:
    """Make a rule of choice from a function `(trial, p)` that gives a response's log density.

    `trial` has `values` and `biases`, `choice`, and `rt`. A rule that reads `rt` explains times.

    Args:
        draw: a function `(trial, p)` that gives a random choice, or a choice and a time. Its
            `trial` has `values` and `biases`, and it can use `np.random`.
        parameters: from `parameter`.
    """
    own = tuple(parameters)
    if not all(isinstance(parameter, Parameter) for parameter in own):
        raise InputError("Declare each parameter of a response rule with bl.parameter.")

    def decorate(log_density: Any) -> ResponseRule:
        for function in (log_density, draw):
            if (
                not isinstance(function, FunctionType)
                or len(inspect.signature(function).parameters) != 2
            ):
                raise InputError("A log density and a draw are functions of (trial, p).")
        is_timed, codes = "rt" in Code.of(log_density).names, []
        for wrap, function in ((_scoring, log_density), (_drawing, draw)):
            wrapped = wrap(function, len(own), is_timed)
            wrapped.__module__ = function.__module__  # it is the user's, and is not kept on disk
            codes.append(Code.of(wrapped))
        kind, title = (
            "timed-choice" if is_timed else "choice",
            name or log_density.__name__.replace("_", "-"),
        )
        return own_rule(title, kind, own, *codes, source=source, equations=tuple(equations))

    return decorate
