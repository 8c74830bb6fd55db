"""A learner's function, frozen as it was defined, and what its bytecode shows that it uses."""

import dis
import hashlib
import itertools
import linecache
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from bayeslearn.errors import InputError

_DEEPEST = 20  # of calls between helper functions


def _is_helper(value: Any) -> bool:
    """NumPy's own Python functions are known to Numba by their identity."""
    return isinstance(value, FunctionType) and not (value.__module__ or "").startswith("numpy")


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _instructions(function: FunctionType) -> list[dis.Instruction]:
    every = (x for block in _blocks(function.__code__) for x in dis.get_instructions(block))
    return [x for x in every if x.opname != "EXTENDED_ARG"]


def _outer_values(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosing variables that a function reads."""
    names = {x.argval for x in _instructions(function) if x.opname == "LOAD_GLOBAL"}
    values = {
        name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:
            raise InputError(f"{function.__name__} uses {name}: define that before it.") from None
    return values


def copied(function: FunctionType, convert: Callable = lambda x: x, depth: int = 0) -> Any:
    """A function with its own copy of the values that it reads, and its helpers converted."""
    if depth > _DEEPEST:
        raise InputError(f"{function.__name__} calls itself, which a learner's code cannot do.")
    values = {name: getattr(x, "py_func", x) for name, x in _outer_values(function).items()}
    for name, value in values.items():
        if _is_helper(value):
            values[name] = convert(copied(value, convert, depth + 1))
        elif isinstance(value, np.ndarray):
            values[name] = value.copy()
    cells = tuple(CellType(values.pop(name)) for name in function.__code__.co_freevars)
    values["__name__"] = function.__module__ or "__main__"
    return FunctionType(function.__code__, values, function.__name__, function.__defaults__, cells)


def _reached(function: FunctionType) -> Iterator[FunctionType]:
    yield function
    for helper in filter(_is_helper, _outer_values(function).values()):
        yield from _reached(helper)


def _identity(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, CodeType):
        constants = [_identity(constant) for constant in value.co_consts]
        return value.co_code, constants, value.co_names, value.co_firstlineno, value.co_linetable
    return value.__name__ if isinstance(value, ModuleType | FunctionType | type) else value


@dataclass(frozen=True)
class Code:
    function: FunctionType = field(compare=False, repr=False)
    fingerprint: str
    names: frozenset[str]  # of every attribute that it reads
    keywords: tuple[str, ...]  # of every call; its recorded signals are among them
    columns: tuple[str, ...]
    uses_choice: bool

    @classmethod
    def of(cls, function: FunctionType) -> Code:
        function = copied(function)
        names, keywords, columns, uses_choice, identity = set(), [], [], False, []
        for part in _reached(function):
            steps, outer = _instructions(part), _outer_values(part)
            identity += [part.__code__, part.__defaults__, *outer.values()]
            is_choosing = False
            for step, following in itertools.pairwise(steps):
                if step.opname == "LOAD_ATTR":
                    names.add(step.argval)
                    is_choosing |= step.argval == "choose"
                    if step.argval == "column":
                        is_named = following.opname != "LOAD_CONST"
                        columns.append(
                            outer.get(following.argval) if is_named else following.argval
                        )
                elif following.opname == "CALL_KW":
                    keywords += step.argval
                elif step.opname in ("CALL", "CALL_KW") and is_choosing:
                    uses_choice, is_choosing = uses_choice or following.opname != "POP_TOP", False
        fingerprint = hashlib.sha256(repr([_identity(x) for x in identity]).encode()).hexdigest()
        named = tuple(dict.fromkeys(x for x in columns if isinstance(x, str)))
        keywords = list(dict.fromkeys(keywords))
        return cls(
            function, fingerprint[:16], frozenset(names), tuple(keywords), named, uses_choice
        )

    def __reduce__(self) -> tuple:
        """Plain pickle would look for the function under its name, and find the learner."""
        return _unpickled, (cloudpickle.dumps(self.function),)

    def place(self, line: int | None, file: str | None = None) -> str:
        """For a message: the line's number and file, and its text where that is known."""
        code = self.function.__code__
        line, file = line or code.co_firstlineno, file or code.co_filename
        text = linecache.getline(file, line).strip()
        return f"line {line} of {file}" + (f" (`{text}`)" if text else "")


def _unpickled(function: bytes) -> Code:
    return Code.of(cloudpickle.loads(function))
