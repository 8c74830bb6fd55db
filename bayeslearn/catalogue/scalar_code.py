"""PyTensor's scalar graphs as straight-line Numba code, and their vector-Jacobian products."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import pytensor.scalar as ps
from pytensor.graph import Constant
from pytensor.graph.traversal import toposort
from pytensor.link.numba.dispatch import numba_funcify

Scalars = Sequence[Any]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _pull_back(outputs: Scalars, cotangents: Scalars, inputs: Scalars) -> dict:
    """The cotangent of each input that has one, from every operation's own pullback.

    `pytensor.grad` would let 0 · NaN and 0 · inf through from a branch that is not taken, as on a
    trial with no outcome. Here such a product is 0.
    """
    nodes, varying = list(toposort(outputs)), set(inputs)
    for node in nodes:
        if node.out.type.dtype.startswith("float") and not varying.isdisjoint(node.inputs):
            varying.add(node.out)
    found: dict = {}

    def add(variable: Any, term: Any) -> None:
        found[variable] = found[variable] + term if variable in found else term

    for output, cotangent in zip(outputs, cotangents, strict=True):
        if output in varying:
            add(output, cotangent)
    for node in reversed(nodes):
        if node.out not in found:
            continue
        terms = node.op.pullback(node.inputs, node.outputs, [found[node.out]])
        for variable, term in zip(node.inputs, terms, strict=True):
            if variable not in varying or str(term.type) == "DisconnectedType":
                continue
            if not isinstance(term.type, ps.ScalarType):
                raise NotImplementedError(f"{node.op} has no derivative")
            add(variable, ps.switch(ps.isnan(term), 0.0, term))
    return found


@cache
def _native(op: ps.ScalarOp, dtypes: tuple[str, ...]) -> Callable:
    function = numba_funcify(op, node=op.make_node(*(ps.get_scalar_type(x)() for x in dtypes)))
    # Some operations compile only with Numba's runtime, though on scalars they never use it.
    function.targetoptions.update(_nrt=True, error_model="numpy", forceinline=True)
    return function


@dataclass(frozen=True)
class Code:
    """A function of flat arrays. Its text holds numbers and generated names, and nothing else."""

    text: str
    operations: tuple[tuple[ps.ScalarOp, tuple[str, ...]], ...]  # op0, op1, ... and their inputs

    @property
    def key(self) -> str:
        return digest(self.text, [(type(op).__name__, str(op)) for op, _ in self.operations])

    def _define(self, operations: list[Callable]) -> Callable:
        names: dict[str, Any] = {f"op{k}": function for k, function in enumerate(operations)}
        names |= {"inf": math.inf, "nan": math.nan, "__name__": __name__}
        exec(self.text, names)
        names["piece"].__qualname__ += f"_{self.key}"  # machine code is linked by name
        return names["piece"]

    def interpreted(self) -> Callable:
        return self._define([op.impl for op, _ in self.operations])

    def compiled(self) -> Callable:
        """For use inside kernels only. It allocates nothing."""
        function = self._define([_native(*operation) for operation in self.operations])
        inner: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
        return numba.njit(function, error_model="numpy", fastmath=False, forceinline=True, **inner)


def _code(arguments: str, reads: dict, writes: dict[str, Any]) -> Code:
    """Reads all that it needs before it writes, so that its arguments may overlap."""
    names: dict[Any, str] = {}
    lines, operations = [], {}  # type: list[str], dict[tuple, int]

    def assign(variable: Any, expression: str) -> None:
        names[variable] = f"x{len(names)}"
        lines.append(f"{names[variable]} = {expression}")

    def name(variable: Any) -> str:
        if isinstance(variable, Constant):
            return repr(
                bool(variable.data) if variable.type.dtype == "bool" else float(variable.data)
            )
        if variable not in names:
            assign(variable, reads[variable])
        return names[variable]

    for node in toposort(list(writes.values())):
        operation = (node.op, tuple(x.type.dtype for x in node.inputs))
        number = operations.setdefault(operation, len(operations))
        assign(node.out, f"op{number}({', '.join(map(name, node.inputs))})")
    stores = [f"{target} {name(variable)}" for target, variable in writes.items()]
    body = "".join(f"\n    {line}" for line in (*lines, *stores, "return"))
    return Code(f"def piece({arguments}):{body}", tuple(operations))


def _entries(array: str, variables: Scalars) -> dict:
    return {variable: f"{array}[{k}]" for k, variable in enumerate(variables)}


def forward_code(frame: Scalars, outputs: Scalars) -> Code:
    """`(frame, out)`."""
    writes = {f"out[{k}] =": output for k, output in enumerate(outputs)}
    return _code("frame, out", _entries("frame", frame), writes)


def pullback_code(frame: Scalars, outputs: Scalars, n_constant: int) -> Code:
    """`(frame, d_out, d_frame)`, which adds to all but the first `n_constant` of `d_frame`."""
    cotangents = [ps.float64() for _ in outputs]
    found = _pull_back(outputs, cotangents, frame[n_constant:])
    writes = {f"d_frame[{k}] +=": found[x] for k, x in enumerate(frame) if x in found}
    reads = _entries("frame", frame) | _entries("d_out", cotangents)
    return _code("frame, d_out, d_frame", reads, writes)
