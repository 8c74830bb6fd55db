"""Tuples of arrays that stay in Numba's own form between calls from Python.

Converting them at each call would take longer than a small model's gradient.
"""

from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.experimental import structref
from numba.extending import intrinsic


@structref.register
class _BoxedType(types.StructRef):
    pass


class Boxed(structref.StructRefProxy):
    """Compiled code makes one with `Boxed(contents)`, and reads its `contents`."""

    contents: Any


structref.define_proxy(Boxed, _BoxedType, ["contents"])


def _place_of(typing_context: Any, boxed: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(builder.extract_value(arguments[0], 0), cgutils.intp_t)

    return types.intp(boxed), lower


_place: Any = intrinsic(_place_of)


def fetcher(boxed: Boxed) -> Any:
    """A Numba function of no arguments that gives `boxed`, for as long as the caller keeps it."""
    kind = numba.typeof(boxed)
    place: int = numba.njit(lambda x: _place(x))(boxed)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = cgutils.create_struct_proxy(kind)(context, builder)
        found.meminfo = builder.inttoptr(cgutils.intp_t(place), found.meminfo.type)
        return impl_ret_borrowed(context, builder, kind, found._getvalue())

    return intrinsic(lambda typing_context: (kind(), lower))
