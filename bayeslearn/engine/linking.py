"""Calling a stage kernel from an Op by the name of its machine code.

A plain call would paste the kernel into every graph, to be optimised again each time. A call by
address, as the engine makes, could not be cached on disk.
"""

from typing import Any

from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bayeslearn.engine.interface import STAGE_ARGUMENTS
from bayeslearn.engine.pointers import address


def symbol(kernel: Any) -> str:
    """It ends in a hash of all the source that the kernel reaches."""
    return f"bayeslearn_{kernel.py_func.__qualname__}"


def publish(kernel: Any) -> None:
    """Needed in each process before code that uses `locator(kernel)` is compiled or loaded."""
    binding.add_symbol(symbol(kernel), address(kernel, STAGE_ARGUMENTS))


def locator(kernel: Any) -> Any:
    """A Numba function of no arguments, whose result is what `call_stage` takes."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = context.call_conv.get_function_type(types.none, STAGE_ARGUMENTS)
        function = cgutils.get_or_insert_function(builder.module, function_type, symbol(kernel))
        return builder.ptrtoint(function, context.get_value_type(types.int64))

    return intrinsic(lambda typing_context: (types.int64(), lower))
