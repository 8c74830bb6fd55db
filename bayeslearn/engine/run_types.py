"""The Numba types of a learner's `run`, `trial`, `p` and tables, and what their names mean.

Each meaning is written once, against an `_Emitter`: while Numba infers types that only works out
the type of the result, and afterwards it emits the call.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from numba import typeof, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, Signature, infer_global
from numba.extending import infer_getattr, lower_builtin, lower_getattr_generic, register_model

from bayeslearn.engine import run
from bayeslearn.engine.dual import PLAIN, Dual, value_in
from bayeslearn.errors import unknown

ADVICE = "\N{REFERENCE MARK}"  # brackets our own words within Numba's long messages


class Form(NamedTuple):
    """What a learner is compiled for. Loops of a known length unroll, and dead branches go."""

    lanes: int
    parameters: tuple[str, ...]
    columns: tuple[str, ...]
    signals: tuple[str, ...]
    covariates: tuple[str, ...]  # the signals that the response rule reads
    has_biases: bool
    skips_missed: bool
    slots: int
    labels: int
    states: int
    second_options: int
    n_features: int
    offers_all_slots: bool
    offers_in_order: bool  # each label is always in the slot of its own number
    shows_one_cue: bool
    has_one_pattern: bool
    records: bool = True
    has_effects: bool = True  # whether tangents differ between trials
    fixed: tuple[str, ...] = ()  # parameters with no tangent
    off: tuple[tuple[str, float], ...] = ()  # and those with a known value

    @property
    def n_covariates(self) -> int:
        return len(self.covariates)


class _Face(types.Type):
    """One of the structures of `run`, as a learner sees it."""

    noun: str
    inner: Any

    def __init__(self, form: Form) -> None:
        self.form = form
        super().__init__(self.noun)

    @property
    def key(self) -> Form:
        return self.form


class RunType(_Face, types.IterableType):
    noun, inner = "run", run.RUN

    @property
    def iterator_type(self) -> _Loop:
        return _Loop(self.form)


class _Loop(_Face, types.IteratorType):
    noun, inner = "loop", types.Tuple([run.RUN, types.EphemeralPointer(types.int64)])

    @property
    def yield_type(self) -> Any:
        return types.Tuple([_Trial(self.form), _Parameters(self.form)])


class _Trial(_Face):
    noun, inner = "trial", run.TRIAL


class _Parameters(_Face):
    noun, inner = "p", run.TRIAL


class _Table(_Face):
    noun, inner = "table", run.TABLE


for _face in (RunType, _Loop, _Trial, _Parameters, _Table):
    register_model(_face)(lambda manager, face: manager.lookup(face.inner))


def _refuse(advice: object) -> TypingError:
    return TypingError(f"{ADVICE}{advice}{ADVICE}")


class _Value(NamedTuple):
    kind: Any
    code: Any = None


class _Emitter(NamedTuple):
    form: Form
    typing_context: Any
    context: Any = None
    builder: Any = None

    def call(self, kernel: Any, *arguments: _Value) -> _Value:
        function = self.typing_context.resolve_value_type(kernel)
        kinds = tuple(getattr(x.kind, "inner", x.kind) for x in arguments)
        called = function.get_call_type(self.typing_context, kinds, {})
        kind, code = called.return_type, None
        if self.builder:
            code = self.context.get_function(function, called)(
                self.builder, [x.code for x in arguments]
            )
        if isinstance(kind, types.UniTuple):  # see `pointers.head`
            return _Value(kind.dtype, self.builder and self.builder.extract_value(code, 0))
        return _Value(_Table(self.form) if kind == run.TABLE else kind, code)

    def constant(self, value: Any) -> _Value:
        kind = typeof(value)
        return _Value(
            kind, self.builder and self.context.get_constant_generic(self.builder, kind, value)
        )

    def _cast(self, value: _Value, kind: Any) -> _Value:
        return _Value(
            kind, self.builder and self.context.cast(self.builder, value.code, value.kind, kind)
        )

    def number(self, value: _Value | None = None) -> _Value:
        """As a dual number; 0 by default."""
        value = value or self.constant(0.0)
        if not isinstance(value.kind, (Dual, *PLAIN)):
            raise _refuse(f"A number is needed here, not {value.kind}.")
        return self._cast(value, Dual(self.form.lanes))

    def plain(self, value: _Value) -> _Value:
        number = self.number(value)
        return _Value(types.float64, self.builder and value_in(self.context, self.builder, *number))

    def whole(self, value: _Value) -> _Value:
        if not isinstance(value.kind, types.Integer | types.Boolean):
            raise _refuse("An index or a size must be a whole number. Use int().")
        return self._cast(value, types.int64)

    def indices(self, value: _Value) -> list[_Value]:
        kinds = getattr(value.kind, "types", None)  # of a tuple
        if kinds is None:
            return [self.whole(value)]
        if len(kinds) != 2:
            raise _refuse("A table takes one index or two.")
        codes = cgutils.unpack_tuple(self.builder, value.code) if self.builder else (None, None)
        return [self.whole(_Value(*x)) for x in zip(kinds, codes, strict=True)]


def _table(value: _Value) -> _Value:
    if not isinstance(value.kind, _Table):
        raise _refuse(f"A table, such as one from run.per_option(), is needed, not {value.kind}.")
    return value


def _attribute(emit: _Emitter, owner: _Value, name: str) -> _Value:
    if isinstance(owner.kind, _Parameters):
        names = emit.form.parameters
        if name not in names:
            raise _refuse(unknown("parameter", name, names))
        row, count = emit.constant(names.index(name)), emit.constant(len(names))
        if name in dict(emit.form.off):
            return emit.constant(dict(emit.form.off)[name])
        if name in emit.form.fixed:
            return emit.call(run.plain_parameter, owner, row)
        return emit.call(run.parameter, owner, row, count, emit.number())
    if isinstance(owner.kind, RunType) and name == "parameters":
        return _Value(_Parameters(emit.form), emit.call(run.first_trial, owner).code)
    if kernel := _ATTRIBUTES.get(type(owner.kind), {}).get(name):
        return emit.call(kernel, owner)
    known = [*_ATTRIBUTES.get(type(owner.kind), ()), *_METHODS.get(type(owner.kind), ())]
    mistake = unknown(f"name in {owner.kind}:", name, sorted(x for x in known if x[0] != "_"))
    is_trial = isinstance(owner.kind, _Trial)
    raise _refuse(f"{mistake} For a column, write trial.column({name!r})." if is_trial else mistake)


def _maker(kernel: Any) -> Callable:
    return lambda emit, owner, start=None: emit.call(kernel, owner, emit.number(start))


def _any_table(emit: _Emitter, owner: _Value, shape: _Value, start: _Value | None = None) -> _Value:
    sizes = emit.indices(shape)
    return emit.call((run.vector, run.matrix)[len(sizes) - 1], owner, *sizes, emit.number(start))


def _choose(emit: _Emitter, trial: _Value, values: _Value, *, bias: _Value | None = None) -> _Value:
    form = emit.form
    how = emit.constant((form.has_biases, bias is not None, form.skips_missed))
    return emit.call(run.choose, trial, _table(values), _table(bias or values), how, emit.number())


def _column(emit: _Emitter, trial: _Value, name: _Value) -> _Value:
    text = getattr(name.kind, "literal_value", None)
    if text not in emit.form.columns:
        raise _refuse("trial.column takes a column's name in quotes.")
    return emit.call(run.column, trial, emit.constant(emit.form.columns[::-1].index(text)))


def _record(emit: _Emitter, trial: _Value, /, **signals: _Value) -> _Value:
    form = emit.form
    for name, signal in signals.items():
        which, is_table = emit.constant(form.signals.index(name)), isinstance(signal.kind, _Table)
        if is_table and not form.n_features:
            raise _refuse("A signal is one number, or a table from run.per_feature().")
        number = emit.number(None if is_table else signal)
        for row in (row for row, covariate in enumerate(form.covariates) if covariate == name):
            emit.call(run.give_covariate, trial, emit.constant(row), emit.number(signal))
        if form.records and is_table:
            emit.call(run.record_features, trial, which, signal, number)
        elif form.records:
            emit.call(run.record, trial, which, emit.constant(0), emit.plain(number))
    return emit.constant(None)


def _read(emit: _Emitter, table: _Value, index: _Value) -> _Value:
    place = emit.indices(index)
    return emit.call((run.read, run.read_cell)[len(place) - 1], table, *place, emit.number())


def _write(emit: _Emitter, table: _Value, index: _Value, value: _Value) -> _Value:
    place = emit.indices(index)
    return emit.call((run.write, run.write_cell)[len(place) - 1], table, *place, emit.number(value))


def _named(*kernels: Any) -> dict[str, Any]:
    return {kernel.__name__: kernel for kernel in kernels}


_ATTRIBUTES: dict[type, dict[str, Any]] = {
    RunType: _named(run.scale, run.reward_unit)
    | {"options": run.all_options, "cues": run.all_cues, "features": run.all_features}
    | {"_ends_trial": run.ends_trial, "_slots": run.slot_count, "_inputs": run.input_count},
    _Trial: _named(run.position, run.cue, run.cues, run.options, run.features, run.state)
    | _named(run.response, run.outcome, run.correct, run.reward, run.loss)
    | _named(run.has_feedback, run.shows_forgone)
    | {"_slot": run.slot_chosen, "_time": run.time_taken},
}
_TABLES = _named(run.per_option, run.per_cue, run.per_feature, run.per_node, run.per_state)
_METHODS: dict[Any, dict[str, Callable]] = {
    RunType: {name: _maker(kernel) for name, kernel in _TABLES.items()} | {"table": _any_table},
    _Trial: {
        "choose": _choose,
        "choose_again": lambda emit, trial, values: emit.call(
            run.choose_again, trial, _table(values), emit.number()
        ),
        "predict": lambda emit, trial, value: emit.call(run.predict, trial, emit.number(value)),
        "predict_nodes": lambda emit, trial, strengths: emit.call(
            run.predict_nodes, trial, _table(strengths), emit.number()
        ),
        "payoff": lambda emit, trial, option: emit.call(run.payoff, trial, emit.whole(option)),
        "column": _column,
        "record": _record,
        # For response rules in plain Python, whose inputs follow their parameters.
        "_input": lambda emit, trial, row: emit.call(
            run.parameter, trial, emit.whole(row), emit.constant(0), emit.number()
        ),
        "_answer": lambda emit, trial, slot, time: emit.call(
            run.answer, trial, emit.whole(slot), emit.plain(time)
        ),
    },
}
_FUNCTIONS: list[tuple[Any, Any, Callable]] = [
    (operator.getitem, _Table, _read),
    (operator.setitem, _Table, _write),
    (len, _Table, lambda emit, table: emit.call(run.table_length, table)),
    (len, RunType, lambda emit, owner: emit.call(run.run_length, owner)),
]


class _Signature(Signature):
    def as_function(self) -> Signature:
        """Numba's own forgets which arguments were keywords."""
        return super().as_function().replace(pysig=self.pysig)


def _template(key: Any, face: type[_Face], meaning: Callable) -> type:
    """Give a method or function its meaning for a first argument of this class."""

    def generic(self: Any, kinds: tuple, keywords: dict) -> Any:
        owner = getattr(self, "this", None)
        values = [_Value(kind) for kind in ((owner, *kinds) if owner else kinds)]
        if not isinstance(values[0].kind, face):
            return None
        emit = _Emitter(values[0].kind.form, self.context)
        named = {name: _Value(kind) for name, kind in keywords.items()}
        try:
            inspect.signature(meaning).bind(emit, *values, **named)
        except TypeError as error:
            raise _refuse(f"The call's arguments are wrong: {error}.") from None
        result = meaning(emit, *values, **named).kind
        slots = [
            inspect.Parameter(f"_{i}", inspect.Parameter.POSITIONAL_ONLY) for i in range(len(kinds))
        ]
        slots += [
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in keywords
        ]
        return _Signature(result, (*kinds, *keywords.values()), owner, inspect.Signature(slots))

    @lower_builtin(key, face, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, typed: Any, codes: Any) -> Any:
        values = [_Value(*x) for x in zip(typed.args, codes, strict=True)]
        slots = typed.pysig.parameters.values() if typed.pysig else ()
        names = [slot.name for slot in slots if slot.kind is not slot.POSITIONAL_ONLY]
        first = len(values) - len(names)
        emit = _Emitter(values[0].kind.form, context.typing_context, context, builder)
        return meaning(emit, *values[:first], **dict(zip(names, values[first:], strict=True))).code

    members = {"key": key, "generic": generic, "prefer_literal": meaning is _column}
    return type("Template", (AbstractTemplate,), members)


for _function, _face, _meaning in _FUNCTIONS:
    infer_global(_function)(_template(_function, _face, _meaning))
_TEMPLATES = {
    (face, name): _template(f"{face.__name__}.{name}", face, meaning)
    for face, methods in _METHODS.items()
    for name, meaning in methods.items()
}


@infer_getattr
class _Names(AttributeTemplate):
    key = _Face

    def generic_resolve(self, owner: Any, name: str) -> Any:  # type: ignore[override]
        if template := _TEMPLATES.get((type(owner), name)):
            return types.BoundFunction(template, owner)
        return _attribute(_Emitter(owner.form, self.context), _Value(owner), name).kind


@lower_getattr_generic(_Face)
def _get(context: Any, builder: Any, owner: _Face, code: Any, name: str) -> Any:
    emit = _Emitter(owner.form, context.typing_context, context, builder)
    return _attribute(emit, _Value(owner, code), name).code


@lower_builtin("getiter", RunType)
def _loop(context: Any, builder: Any, typed: Any, codes: Any) -> Any:
    start = builder.load(run.RUN.field(builder, codes[0], "start"))
    return cgutils.pack_struct(builder, [codes[0], cgutils.alloca_once_value(builder, start)])


@lower_builtin("iternext", _Loop)
@iternext_impl(RefType.UNTRACKED)
def _next_trial(context: Any, builder: Any, typed: Any, codes: Any, result: Any) -> None:
    owner, counter = cgutils.unpack_tuple(builder, codes[0], 2)
    number = builder.load(counter)
    builder.store(builder.add(number, number.type(1)), counter)
    emit = _Emitter(typed.args[0].form, context.typing_context, context, builder)
    result.set_valid(emit.call(run.reach, _Value(run.RUN, owner), _Value(types.int64, number)).code)
    result.yield_(cgutils.pack_struct(builder, [cgutils.pack_struct(builder, [owner, number])] * 2))
