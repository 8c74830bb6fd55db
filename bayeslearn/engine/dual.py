"""Dual numbers for Numba: forward-mode derivatives of plain Python.

A dual number is a value and one vector of derivatives, its tangent. Floats mix freely with dual
numbers, but a dual number never becomes a float by itself, so no derivative is lost unnoticed.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_builtin, lower_cast, register_model, type_callable

from bayeslearn.engine.jit import inlined

_DOUBLE, _INDEX = ir.DoubleType(), ir.IntType(32)
PLAIN = (types.Integer, types.Float, types.Boolean)


class Dual(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes  # the length of the tangent
        super().__init__(f"number{lanes}")

    def unify(self, typing_context: Any, other: Any) -> Any:
        return self if isinstance(other, PLAIN) else None

    def can_convert_from(self, typing_context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, PLAIN) else None


@register_model(Dual)
class _Model(models.PrimitiveModel):
    """In lists it is a plain row of floats, since their memory is not aligned for vectors."""

    def __init__(self, manager: Any, dual: Dual) -> None:
        self.vector = ir.VectorType(_DOUBLE, max(dual.lanes, 1))
        super().__init__(manager, dual, ir.LiteralStructType([_DOUBLE, self.vector]))

    def get_data_type(self) -> Any:
        return ir.ArrayType(_DOUBLE, 1 + self.vector.count)

    def as_data(self, builder: Any, number: Any) -> Any:
        tangent = builder.extract_value(number, 1)
        lanes = [builder.extract_element(tangent, _INDEX(i)) for i in range(self.vector.count)]
        return cgutils.pack_array(builder, [builder.extract_value(number, 0), *lanes])

    def from_data(self, builder: Any, row: Any) -> Any:
        (value, *lanes), tangent = cgutils.unpack_tuple(builder, row), self.vector(None)
        for i, lane in enumerate(lanes):
            tangent = builder.insert_element(tangent, lane, _INDEX(i))
        return cgutils.pack_struct(builder, [value, tangent])

    def get_return_type(self) -> Any:
        return self.be_type


def _vector(dual: Dual) -> Any:
    return ir.VectorType(_DOUBLE, max(dual.lanes, 1))


def _constant(context: Any, builder: Any, kind: Any, dual: Dual, number: Any) -> Any:
    value = context.cast(builder, number, kind, types.float64)
    return cgutils.pack_struct(builder, [value, _vector(dual)(None)])


for _kind in PLAIN:
    lower_cast(_kind, Dual)(_constant)


def value_in(context: Any, builder: Any, kind: Any, number: Any) -> Any:
    """The float in a number of either kind."""
    if isinstance(kind, Dual):
        return builder.extract_value(number, 0)
    return context.cast(builder, number, kind, types.float64)


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where a tangent lies, for arguments that end in (tangents, index, a dual number)."""
    (kind, index_kind, dual), (tangents, index, _) = signature.args[-3:], arguments[-3:]
    if isinstance(kind, types.Array):
        tangents = context.make_array(kind)(context, builder, tangents).data
    first = builder.mul(
        context.cast(builder, index, index_kind, types.intp), cgutils.intp_t(dual.lanes)
    )
    return builder.bitcast(builder.gep(tangents, [first]), _vector(dual).as_pointer())


def _with_tangent(typing_context: Any, value: Any, tangents: Any, index: Any, like: Any) -> Any:
    """A number of the type of `like`, with a tangent from a pointer or a contiguous array."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not like.lanes:
            return _constant(context, builder, value, like, arguments[0])
        tangent = builder.load(_place(context, builder, signature, arguments), align=8)
        return cgutils.pack_struct(builder, [arguments[0], tangent])

    return like(types.float64, tangents, index, like), lower


def _store_tangent(typing_context: Any, tangents: Any, index: Any, number: Any) -> Any:
    """Store a number's tangent, and return its value."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if number.lanes:
            place = _place(context, builder, signature, arguments)
            builder.store(builder.extract_value(arguments[2], 1), place, align=8)
        return builder.extract_value(arguments[2], 0)

    return types.float64(tangents, index, number), lower


def _value_of(typing_context: Any, number: Any) -> Any:
    return types.float64(number), lambda _, builder, __, x: builder.extract_value(x[0], 0)


def _lanes_of(typing_context: Any, number: Any) -> Any:
    return types.intp(number), lambda *_: cgutils.intp_t(number.lanes)


def _zero(typing_context: Any, lanes: Any) -> Any:
    """Zero, with a tangent whose length is a constant."""
    if isinstance(lanes, types.IntegerLiteral):
        dual = Dual(lanes.literal_value)
        return dual(lanes), lambda context, *_: context.get_constant_null(dual)
    return None


with_tangent: Any = intrinsic(_with_tangent)
store_tangent: Any = intrinsic(_store_tangent)
value_of: Any = intrinsic(_value_of)
lanes_of: Any = intrinsic(_lanes_of)
zero: Any = intrinsic(prefer_literal=True)(_zero)


def _define(functions: Any, count: int, result: Any, lower: Callable) -> None:
    """Give functions of `count` numbers a meaning when any of those is a dual number."""

    def result_type(*kinds: Any) -> Any:
        duals = [kind for kind in kinds if isinstance(kind, Dual)]
        if duals and all(isinstance(kind, (Dual, *PLAIN)) for kind in kinds):
            return result or duals[0]
        return None

    typer = (lambda x: result_type(x)) if count == 1 else (lambda x, y: result_type(x, y))
    others = [pair for kind in PLAIN for pair in ((Dual, kind), (kind, Dual))]
    for function in functions:
        type_callable(function)(lambda typing_context: typer)
        for kinds in [(Dual,)] if count == 1 else [(Dual, Dual), *others]:
            lower_builtin(function, *kinds)(lower)


def _apply(rule: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Call a function of floats on the values of numbers."""
    values = [value_in(context, builder, *x) for x in zip(signature.args, arguments, strict=True)]
    function = context.typing_context.resolve_value_type(rule)
    on_floats = function.get_call_type(context.typing_context, (types.float64,) * len(values), {})
    return context.get_function(function, on_floats)(builder, values)


def _differentiable(functions: Any, rule: Callable, steep: bool = False) -> None:
    """`rule` gives the value and each partial derivative, which if `steep` can be infinite."""
    rule.__qualname__ = functions[0].__name__  # cached machine code is linked by name
    compiled = inlined(rule)

    def chain_rule(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        results = _apply(compiled, context, builder, signature, arguments)
        value, *partials = cgutils.unpack_tuple(builder, results)
        vector, total = _vector(signature.return_type), None
        for kind, number, partial in zip(signature.args, arguments, partials, strict=True):
            if isinstance(kind, Dual):
                tangent = builder.extract_value(number, 1)
                first = builder.insert_element(vector(None), partial, _INDEX(0))
                every = builder.shuffle_vector(
                    first, first, ir.VectorType(_INDEX, vector.count)(None)
                )
                term = builder.fmul(every, tangent, flags=["contract"])
                if steep:  # what does not move has no effect, even at an infinite slope
                    still = builder.fcmp_ordered("==", tangent, vector(None))
                    term = builder.select(still, tangent, term)
                total = term if total is None else builder.fadd(total, term, flags=["contract"])
        return cgutils.pack_struct(builder, [value, total])

    _define(functions, rule.__code__.co_argcount, None, chain_rule)


def _stepwise(function: Any, count: int, result: Any) -> None:
    """A function that is constant between its jumps."""
    _define([function], count, result, lambda *details: _apply(function, *details))


def _power(x: float, y: float) -> tuple:
    value = x**y
    slope = y * value / x if x != 0 else y * x ** (y - 1) if y != 0 else 0.0
    return value, slope, value * math.log(x) if value != 0 else 0.0


def _exp(x: float) -> tuple:
    value = math.exp(x)
    return value, value


_differentiable([operator.add, operator.iadd], lambda x, y: (x + y, 1.0, 1.0))
_differentiable([operator.sub, operator.isub], lambda x, y: (x - y, 1.0, -1.0))
_differentiable([operator.mul, operator.imul], lambda x, y: (x * y, y, x))
_differentiable([operator.truediv, operator.itruediv], lambda x, y: (x / y, 1 / y, -x / y / y))
_differentiable([operator.pow, operator.ipow, pow, math.pow], _power, steep=True)
_differentiable([operator.neg], lambda x: (-x, -1.0))
_differentiable([operator.pos, float], lambda x: (x, 1.0))
_differentiable([abs, math.fabs, np.abs], lambda x: (abs(x), math.copysign(1.0, x)))
# Slopes of 0 and 1 come from comparisons, since a branch on values is seldom predictable.
_differentiable([max, np.maximum], lambda x, y: (y if y > x else x, 1.0 - (y > x), 1.0 * (y > x)))
_differentiable([min, np.minimum], lambda x, y: (y if y < x else x, 1.0 - (y < x), 1.0 * (y < x)))
_differentiable([math.exp, np.exp], _exp)
_differentiable([math.expm1, np.expm1], lambda x: (math.expm1(x), math.exp(x)))
_differentiable([math.log, np.log], lambda x: (math.log(x), 1 / x), steep=True)
_differentiable([math.log2, np.log2], lambda x: (math.log2(x), 1 / x / math.log(2)), steep=True)
_differentiable([math.log1p, np.log1p], lambda x: (math.log1p(x), 1 / (1 + x)), steep=True)
_differentiable([math.sqrt, np.sqrt], lambda x: (math.sqrt(x), 0.5 / math.sqrt(x)), steep=True)
_differentiable([math.tanh, np.tanh], lambda x: (math.tanh(x), 1 - math.tanh(x) ** 2))
_differentiable([math.sin, np.sin], lambda x: (math.sin(x), math.cos(x)))
_differentiable([math.cos, np.cos], lambda x: (math.cos(x), -math.sin(x)))
_differentiable([math.erf], lambda x: (math.erf(x), 2 / math.sqrt(math.pi) * math.exp(-x * x)))

for _test in (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne):
    _stepwise(_test, 2, types.boolean)
for _check in (bool, operator.not_, math.isnan, math.isfinite, np.isnan):
    _stepwise(_check, 1, types.boolean)
for _whole in (int, round, math.floor, math.ceil):
    _stepwise(_whole, 1, types.intp)
_stepwise(np.sign, 1, types.float64)


@lower_cast(Dual, types.Boolean)
def _truth(context: Any, builder: Any, dual: Dual, kind: Any, number: Any) -> Any:
    return builder.fcmp_unordered("!=", builder.extract_value(number, 0), _DOUBLE(0))
