"""Run a user's step once on symbols, check it, and split it into the pieces that kernels call."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph import Constant
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor.elemwise import Elemwise

from bayeslearn.engine.stepped import Pieces
from bayeslearn.errors import InputError, unknown

_FEEDBACK = ("outcome", "response", "reward")
_NUMBER: Any = Real | pt.TensorVariable
_ARITHMETIC = (
    "A step is arithmetic on single symbolic numbers. With `import pytensor.tensor as pt`, write "
    "pt.switch(condition, a, b) for `if`, pt.maximum(a, b) for `max` and pt.exp for math.exp."
)


class _Symbol(pt.TensorVariable):
    """On a plain PyTensor variable, `x == 1` is simply False."""

    def __init__(self, name: str) -> None:
        super().__init__(pt.TensorType("float64", ()), None, name=name)

    def __eq__(self, other: object) -> Any:
        return self is other or (isinstance(other, _NUMBER) and pt.eq(self, other))

    def __ne__(self, other: object) -> Any:
        return self is not other and (not isinstance(other, _NUMBER) or pt.neq(self, other))

    __hash__ = object.__hash__


class _Names:
    """Attributes that explain a misspelling, and cannot be assigned to in vain."""

    def __init__(self, what: str, values: Mapping[str, Any]) -> None:
        self.__dict__.update(values, _what=what)

    def __getattr__(self, name: str) -> Any:
        raise unknown(self._what, name, [key for key in self.__dict__ if key != "_what"])

    def __setattr__(self, name: str, value: Any) -> None:
        raise InputError(f"A step cannot assign to {name}. Return its new value instead.")


class Trace(NamedTuple):
    """Scalar graphs over the frame that `bayeslearn.engine.stepped` describes."""

    frame: list
    pieces: Pieces
    sizes: tuple[int, int, int, int]
    needs: tuple[str, ...]  # what a trial must have in order to teach
    sees_responses: bool


def trace(
    step: Callable, parameters: Iterable[str], state: Mapping, run_state: Mapping[str, Any]
) -> Trace:
    facts = {name: _Symbol(name) for name in ("position", *_FEEDBACK)}
    values, run, own = ({x: _Symbol(x) for x in names} for names in (parameters, run_state, state))
    totals: dict[_Symbol, Any] = {}

    def total(term: Any) -> _Symbol:
        term = _number("A total's term", term)
        if not totals.keys().isdisjoint(ancestors([term])):  # type: ignore[arg-type]
            raise InputError("A total cannot contain another. Multiply or divide outside it.")
        symbol = _Symbol("total")
        totals[symbol] = term
        return symbol

    def reached(outputs: Iterable[Any]) -> set:
        direct = set(ancestors(outputs))
        return direct | set(ancestors([term for x, term in totals.items() if x in direct]))

    p, responded = _Names("parameter", values), ~pt.isnan(facts["response"])
    response = _Symbol("response")  # 0 where it was missed
    seen = facts | {"response": response, "responded": responded, "total": total}
    initial = {name: _initial(name, x, p) for name, x in {**run_state, **state}.items()}
    prediction, error, new = _results(
        _call(step, _Names("state", run | own), _Names("fact of a trial", seen), p), run | own
    )

    once = {"The prediction": prediction, "The error": error} | {x: new[x] for x in run}
    for what, value in once.items():
        if single := [name for name, x in own.items() if x in set(ancestors([value]))]:
            raise InputError(
                f"{what} is one number for the trial, but state.{single[0]} has one for each cue "
                f"shown. Use trial.total(state.{single[0]})."
            )
    if not reached([prediction]).isdisjoint([response, *(facts[x] for x in _FEEDBACK)]):
        raise InputError(
            "The prediction is made before the response and outcome: it cannot use them."
        )
    used = reached([prediction, *new.values(), *initial.values()])
    if idle := [name for name, x in values.items() if x not in used]:
        raise InputError(f"The parameter {idle[0]} changes no prediction or state. Remove it.")
    used |= reached([error])
    needs = tuple(x for x in ("outcome", "reward") if facts[x] in used) or ("outcome",)

    inputs = [*facts.values(), *values.values(), *run.values(), *totals, *own.values()]
    frame = {symbol: ps.float64() for symbol in inputs}
    scalars: dict = dict(frame)
    scalars[response] = ps.switch(_scalar(responded, scalars), frame[facts["response"]], 0.0)
    for name, symbol in run.items():
        first = ps.eq(frame[facts["position"]], 1.0)
        scalars[symbol] = ps.switch(first, _scalar(initial[name], scalars), frame[symbol])
    untaught = pt.isnan(sum(facts[role] for role in needs))
    kept = {name: pt.switch(untaught, x, new[name]) for name, x in (run | own).items()}
    pieces = (
        [initial[name] for name in own],
        totals.values(),
        [kept[name] for name in own],
        [prediction, *(kept[name] for name in run), pt.switch(untaught, 0.0, error)],
    )
    return Trace(
        list(frame.values()),
        Pieces(*([_scalar(x, scalars) for x in piece] for piece in pieces)),
        (len(values), len(run), len(totals), len(own)),
        needs,
        response in used or facts["response"] in used,
    )


def _call(function: Callable, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{type(error).__name__}: {error}\n{_ARITHMETIC}") from error


def _number(what: str, value: Any) -> Any:
    if not isinstance(value, _NUMBER) or pt.as_tensor(value).ndim:
        raise InputError(f"{what} must be one number, not {value!r}.")
    return pt.as_tensor(value).astype("float64")


def _initial(name: str, value: Any, p: _Names) -> Any:
    return _number(f"The start of {name}", _call(value, p) if callable(value) else value)


def _results(returned: Any, state: Mapping[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    if not (
        isinstance(returned, tuple) and len(returned) == 3 and isinstance(returned[2], Mapping)
    ):
        raise InputError("A step must return (prediction, error, {name: new value of the state}).")
    prediction, error, changed = returned
    for name in changed:
        if name not in state:
            raise unknown("state", name, state)
    new = {name: _number(f"The new {name}", changed.get(name, x)) for name, x in state.items()}
    return _number("The prediction", prediction), _number("The error", error), new


def _scalar(tensor: Any, known: dict) -> Any:
    """The same graph on plain scalars. Constants become float64, whatever PyTensor made them."""

    def leaf(variable: Any) -> Any:
        if variable in known:
            return known[variable]
        if not isinstance(variable, Constant) or variable.type.ndim:
            raise InputError(f"{variable} is not a number, a parameter or a state. {_ARITHMETIC}")
        return ps.constant(float(variable.data), dtype="float64")

    for node in toposort([tensor], blockers=list(known)):
        if not isinstance(node.op, Elemwise) or len(node.outputs) > 1:
            raise InputError(f"The operation {node.op} is not supported. {_ARITHMETIC}")
        known[node.out] = node.op.scalar_op(*map(leaf, node.inputs))
    return leaf(tensor)
