"""Compiling a learner's function with Numba, which gains two passes for it."""

import hashlib
import re
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite.ir import IntType, Ret
from numba.core import cgutils, errors, ir, lowering
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NativeLowering
from numba.core.untyped_passes import InlineClosureLikes

from bayeslearn.engine.code import Code, copied
from bayeslearn.engine.jit import source_hash
from bayeslearn.engine.pointers import address
from bayeslearn.engine.run import RUN, Run
from bayeslearn.engine.run_types import ADVICE, Form, RunType
from bayeslearn.errors import InputError

_FEEDBACK = ("reward", "loss", "outcome", "correct", "state")
_CHOICES = ("choose", "choose_again")
_KNOWN = [name for name in Run._fields if hasattr(Form, name)]
_RETURNED = ("awaited", "second_awaited", "current", "tables", "mistake")
_OUR_FILE = re.compile(r"bayeslearn.(engine|responses)")
_INTEGER = IntType(64)
_OPTIONS: dict[str, Any] = {
    "boundscheck": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


def _asked_of(statement: Any, definitions: dict) -> str | None:
    """The variable of the trial that a statement asks for something that may be missing."""
    value, names = getattr(statement, "value", None), _FEEDBACK
    if isinstance(value, ir.Expr) and value.op == "call":
        value, names = definitions[value.func.name][0], _CHOICES  # type: ignore[assignment]
    is_asked = isinstance(value, ir.Expr) and value.op == "getattr" and value.attr in names
    return value.value.name if is_asked else None  # type: ignore[union-attr]


@register_pass(mutates_CFG=True, analysis_only=False)
class _SkipWhatIsMissing(FunctionPass):
    """After each request for a choice or feedback, add `if it is missing: continue`."""

    _name = "skip_what_is_missing"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks, definitions = state.func_ir.blocks, build_definitions(state.func_ir.blocks)
        graph = compute_cfg_from_blocks(blocks)
        dominators, entry = graph.dominators(), blocks[min(blocks)]
        assigned = {
            header: {x.target.name for y in loop.body for x in blocks[y].find_insts(ir.Assign)}
            for header, loop in graph.loops().items()
        }
        run = entry.scope.redefine("$run", entry.loc)
        entry.body.insert(1, ir.Assign(entry.body[0].target, run, entry.loc))
        for label, block in list(blocks.items()):
            statements, block.body = block.body, []
            for statement in statements:
                trial, place = _asked_of(statement, definitions), statement.loc
                loops = [x for x in dominators.get(label, ()) if trial in assigned.get(x, ())]
                if loops:  # the variable is not assigned either, as a `continue` would leave it
                    answer = block.scope.redefine("$answer", place)
                    block.append(ir.Assign(statement.value, answer, place))
                    statement = ir.Assign(answer, statement.target, place)
                    innermost = max(loops, key=lambda header: len(dominators[header]))
                    ends, rest = block.scope.redefine("$ends", place), max(blocks) + 1
                    block.append(ir.Assign(ir.Expr.getattr(run, "_ends_trial", place), ends, place))
                    block.append(ir.Branch(ends, innermost, rest, place))
                    block = blocks[rest] = ir.Block(block.scope, place)
                block.append(statement)
        state.func_ir._definitions = build_definitions(blocks)
        return True


class _Lower(lowering.Lower):
    """The learner works on its own copy of the run, whose fields can then stay in registers.

    Each way out writes back what the caller needs, and a way out by an error its line too.
    """

    def extract_function_arguments(self) -> Any:
        builder, (self.original,) = self.builder, super().extract_function_arguments()
        self.fnargs = [cgutils.alloca_once_value(builder, builder.load(self.original))]
        known = {x: int(getattr(self.fndesc.argtypes[0].form, x)) for x in _KNOWN}
        for name, value in known.items():
            builder.store(_INTEGER(value), RUN.field(builder, self.fnargs[0], name))
        return self.fnargs

    def lower_inst(self, statement: Any) -> None:
        builder, first, known = self.builder, self.builder.block, len(self.function.blocks)
        super().lower_inst(statement)
        for block in (first, *self.function.blocks[known:]):
            if isinstance(block.terminator, Ret):
                with builder.goto_block(block):
                    for name in _RETURNED:
                        value = builder.load(RUN.field(builder, self.fnargs[0], name))
                        builder.store(value, RUN.field(builder, self.original, name))
                    line = 0 if isinstance(statement, ir.Return) else statement.loc.line
                    builder.store(_INTEGER(line), RUN.field(builder, self.original, "line"))


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "lowering_with_lines"
    lowering_class = _Lower


class _Compiler(CompilerBase):
    def define_pipelines(self) -> list:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.add_pass_after(_SkipWhatIsMissing, InlineClosureLikes)
        manager.passes = [(_Lowering if x is NativeLowering else x, y) for x, y in manager.passes]
        manager.finalize()
        return [manager]


@cache
def _compiled(code: Code, form: Form) -> Any:
    """Built-in learners are kept on disk. A user's is compiled once in each process."""

    identity = f"{code.fingerprint}{source_hash(Path(__file__))}{form}"

    def named(function: Any) -> Any:
        function.__qualname__ += f"_{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
        return function

    function = copied(code.function, lambda x: numba.njit(named(x), forceinline=True, **_OPTIONS))
    is_built_in = function.__module__.startswith("bayeslearn.")
    return numba.njit(named(function), pipeline_class=_Compiler, cache=is_built_in, **_OPTIONS)


def function_address(code: Code, form: Form) -> int:
    """Where a learner's machine code lies in this process. Compiles or loads it."""
    try:
        with warnings.catch_warnings(action="ignore", category=errors.NumbaWarning):
            kernel, arguments = _compiled(code, form), (RunType(form),)
            where = address(kernel, arguments)
    except (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError) as error:
        raise InputError(_explained(code, error)) from None
    if kernel.overloads[arguments].signature.return_type != numba.types.none:
        raise InputError(f"The learner at {code.place(None)} must not return or yield anything.")
    return where


def _explained(code: Code, error: Exception) -> str:
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    line, file = getattr(getattr(error, "loc", None), "line", None), None
    places = re.findall(r'File "(.*)", line (\d+)', text)  # the innermost comes first
    if own := [x for x in places if "numba" not in x[0] and not _OUR_FILE.search(x[0])]:
        file, line = own[0][0], int(own[0][1])
    elif not line and (found := re.search(r"line (\d+)", text)):
        line = int(found[1])
    place = code.place(line, file)
    if ADVICE in text:
        return f"At {place}: {text.split(ADVICE)[1]}"
    said = [x.strip() for x in text.splitlines() if x.strip() and not x.startswith("Failed in")]
    return (
        f"At {place}: this cannot be compiled. A learner can use arithmetic, `math`, "
        "branches, loops and functions that are defined before it. What depends on a parameter "
        f"belongs in a variable or a table of `run`, not in a NumPy array. "
        f"Numba says: {' '.join(said[:2])}"
    )
