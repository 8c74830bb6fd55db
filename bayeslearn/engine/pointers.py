"""Pointers for Numba: to functions, to a named tuple whose fields can change, and to the heap."""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    register_model,
)


def address(kernel: numba.core.dispatcher.Dispatcher, arguments: tuple) -> int:
    """Where a kernel's machine code lies in this process. Compiles or loads it."""
    kernel.compile(arguments)
    compiled: Any = kernel.overloads[arguments]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def caller(kinds: tuple, catch: bool = False) -> Any:
    """A Numba function of (an address, a tuple of arguments), which calls the kernel there.

    An error in the kernel is raised again, or with `catch` makes the result true.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = context.call_conv.get_function_type(types.none, kinds)
        function = builder.inttoptr(arguments[0], ir.PointerType(function_type))
        passed = cgutils.unpack_tuple(builder, arguments[1])
        status, _ = context.call_conv.call_function(builder, function, types.none, kinds, passed)
        if not catch:
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)
        return status.is_error

    signature = types.boolean(types.int64, types.BaseTuple.from_types(kinds))
    return intrinsic(lambda typing_context, where, arguments: (signature, lower))


class Reference(types.Type):
    """A named tuple in a caller's stack frame. It passes as one pointer, however large it is."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"reference({target.instance_class.__name__})")

    def field(self, builder: Any, pointer: Any, name: str) -> Any:
        return cgutils.gep_inbounds(builder, pointer, 0, self.target.fields.index(name))

    def field_type(self, name: str) -> Any:
        kind = self.target[self.target.fields.index(name)]
        return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Any, name: str) -> Any:  # type: ignore[override]
        return reference.field_type(name) if name in reference.target.fields else None


@lower_getattr_generic(Reference)
def _read(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    kind, field = reference.field_type(name), reference.field(builder, pointer, name)
    if isinstance(kind, Reference):
        return field
    return impl_ret_borrowed(context, builder, kind, builder.load(field))


@lower_setattr_generic(Reference)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (reference, given), (pointer, value) = signature.args, arguments
    value = context.cast(builder, value, given, reference.field_type(name))
    builder.store(value, reference.field(builder, pointer, name))


def referrer(reference: Reference) -> Any:
    """A Numba function that gives a reference to a copy of its argument."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return intrinsic(lambda typing_context, value: (reference(reference.target), lower))


def pointer_at(kind: Any) -> Any:
    """A Numba function from an address to a pointer or reference of this type."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    return intrinsic(lambda typing_context, where: (kind(types.intp), lower))


def _address_of(typing_context: Any, pointer: Any) -> Any:
    return types.intp(pointer), lambda _, builder, __, x: builder.ptrtoint(x[0], cgutils.intp_t)


def _contents(typing_context: Any, reference: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return impl_ret_borrowed(context, builder, reference.target, builder.load(arguments[0]))

    return reference.target(reference), lower


def _head(typing_context: Any, matrix: Any, row: Any, count: Any) -> Any:
    """`matrix[row, :count]`, read-only. A function without Numba's runtime can return an array
    only inside a tuple, so that is how it comes."""
    kind = matrix.copy(ndim=1, readonly=True)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(matrix)(context, builder, arguments[0])
        first = builder.mul(arguments[1], builder.extract_value(whole.shape, matrix.ndim - 1))
        part, size = context.make_array(kind)(context, builder), matrix.dtype.bitwidth // 8
        data, shape = builder.gep(whole.data, [first]), [arguments[2]]
        context.populate_array(
            part,
            data=data,
            shape=shape,
            strides=[cgutils.intp_t(size)],
            itemsize=size,
            meminfo=None,
        )
        return cgutils.pack_array(builder, [part._getvalue()])

    return types.UniTuple(kind, 1)(matrix, types.uintp, types.intp), lower


def _floats_after(typing_context: Any, block: Any, skipped: Any) -> Any:
    """Floats from so many bytes into a block. LLVM can still tell which block they are in."""
    kind = types.CPointer(types.float64)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.gep(arguments[0], [arguments[1]])
        return builder.bitcast(start, context.get_value_type(kind))

    return kind(types.voidptr, types.intp), lower


def _floats_of(typing_context: Any, array: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(types.float64)(array), lower


def _block(typing_context: Any, space: Any, start: Any, rows: Any, columns: Any) -> Any:
    """A matrix from `space[start]` on. Unlike `reshape`, it needs no call, and checks nothing."""
    kind, size = space.copy(ndim=2), cgutils.intp_t(space.dtype.bitwidth // 8)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(space)(context, builder, arguments[0])
        part, data = (
            context.make_array(kind)(context, builder),
            builder.gep(whole.data, [arguments[1]]),
        )
        layout = {"shape": arguments[2:], "strides": [builder.mul(arguments[3], size), size]}
        context.populate_array(part, data=data, itemsize=size, meminfo=whole.meminfo, **layout)
        return impl_ret_borrowed(context, builder, kind, part._getvalue())

    return kind(space, *[types.intp] * 3), lower


block: Any = intrinsic(_block)
floats_of: Any = intrinsic(_floats_of)
floats_after: Any = intrinsic(_floats_after)
head: Any = intrinsic(_head)
address_of: Any = intrinsic(_address_of)
contents: Any = intrinsic(_contents)
malloc: Any = types.ExternalFunction("malloc", types.voidptr(types.intp))
free: Any = types.ExternalFunction("free", types.void(types.voidptr))
