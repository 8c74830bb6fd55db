"""Tuples of arrays that stay in Numba's own form between calls from Python.

Converting them at each call would take longer than a small model's gradient.
"""

from numba import types
from numba.experimental import structref


@structref.register
class _BoxedType(types.StructRef):
    pass


class Boxed(structref.StructRefProxy):
    """Compiled code makes one with `Boxed(contents)`, and reads its `contents`."""


structref.define_proxy(Boxed, _BoxedType, ["contents"])
