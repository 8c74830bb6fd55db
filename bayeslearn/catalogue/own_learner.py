"""Learners that users write: parameters, an initial state and one step."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from bayeslearn.catalogue.configure import checked_prior
from bayeslearn.catalogue.parameters import PARAMETERS, Parameter, Prior
from bayeslearn.catalogue.stages import LEARNERS, Learner
from bayeslearn.catalogue.step import Step
from bayeslearn.catalogue.step_stage import StepStage
from bayeslearn.catalogue.tracing import trace
from bayeslearn.engine.stepped import N_FACTS
from bayeslearn.errors import InputError, unknown

# Names that results give to other things, or that the likelihood treats as times.
_TAKEN = (
    *("participant", "chain", "draw", "trial", "drift_reached", "log_likelihood", "bic", "aic"),
    *("n_trials", "n_parameters", "on_bound", "bounded", "g2", "df"),
    *("non_decision", "non_decision_range"),
)
_TAKEN_ENDS = ("_group", "_spread", "_level", "_effect", "_condition", "_factors", "_term")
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
        "For any other, shift the parameter within the step."
    )


def learner(
    name: str,
    *,
    parameters: Iterable[Parameter | str],
    state: Mapping[str, float | Callable],
    step: Callable,
    run_state: Mapping[str, float | Callable] | None = None,
) -> Learner:
    """A learning rule of your own, which `model` joins to a response rule.

    Args:
        parameters: from `parameter`, or the names of built-in ones such as "learning_rate".
        state: what each cue remembers, and its value when a run starts: a number, or a function
            of the parameters such as `lambda p: p.bias`.
        step: `step(state, trial, p)` returns the prediction made before learning, a prediction
            error, and a dict with the state's new values. It is called once, on PyTensor symbols.
            `trial` has `outcome` and `response` (-1 to 1), `responded`, `reward` (0 to 1),
            `position`, and `total(x)`, the sum of x over the cues shown.
        run_state: like `state`, but with one value for the run, such as a context's weight.
    """
    if not isinstance(name, str) or not name.strip() or name in LEARNERS:
        raise InputError(f"A learner needs a name that no built-in one has, not {name!r}.")
    declared, run_state = _declared(parameters), run_state or {}
    names = [x.name for x in declared]
    if not (isinstance(state, Mapping) and isinstance(run_state, Mapping) and callable(step)):
        raise InputError(
            f"{name}: state must map names to starting values, and step be a function."
        )
    for what, keys in (("parameter", names), ("state", [*state, *run_state])):
        for key in keys:
            _check_name(what, key)
            if keys.count(key) > 1:
                raise InputError(f"{name}: the {what} {key} is declared twice.")
    try:
        traced = trace(step, names, state, run_state)
        code = Step.of(traced)
    except (InputError, NotImplementedError) as error:
        raise InputError(f"In the step of {name}: {error}") from error.__cause__
    if not np.isfinite(code.first_predictions([x.prior.median for x in declared])).all():
        raise InputError(
            f"At the priors' medians, the step of {name} predicts NaN or infinity within three "
            "trials. Look for a division by 0, or a log or root of a number that is not positive."
        )

    _, n_run, n_totals, n_own = code.sizes
    memory = (1 + n_run + n_totals, n_own, 0, 0, 3 * (N_FACTS + sum(code.sizes)))
    is_delta_rule = any(x.name == "learning_rate" and x.range == (0, 1) for x in declared)
    return Learner(
        name,
        StepStage(code.fingerprint, declared, memory=memory, memory_per_slot=n_own, step=code),
        "activation",
        traced.needs,
        ridge=("learning_rate",) if is_delta_rule else (),
        other_signals=() if "reward" in traced.needs else ("prediction",),
        sees_responses=traced.sees_responses,
    )


def _declared(parameters: Any) -> tuple[Parameter, ...]:
    listed = [parameters] if isinstance(parameters, str | Parameter) else list(parameters)
    # Steps work in units of their own, so neither times nor widths on a scale carry over.
    built_in = {name: x for name, x in PARAMETERS.items() if not x.unit}
    for x in listed:
        if not isinstance(x, Parameter) and not (isinstance(x, str) and x in built_in):
            raise unknown("built-in parameter (declare others with `parameter`):", x, built_in)
    return tuple(built_in[x] if isinstance(x, str) else x for x in listed)


def _check_name(what: str, name: Any) -> None:
    if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
        raise InputError(f"A {what}'s name must be a letter, then letters, digits or _: {name!r}.")
