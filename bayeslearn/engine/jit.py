"""How kernels are compiled and cached."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from bayeslearn\.([\w.]+) import (\([^)]*\)|.+)", re.MULTILINE)
_COMPILED = (
    "engine",
    "learners",
    "responses",
    "sampler",
    "catalogue.population",
)  # the folders that hold kernels


@cache
def source_hash(path: Path) -> str:
    """A hash of a module's source and of every module of kernels that it reaches."""
    source, reached = path.read_text(encoding="utf-8"), []
    for module, names in _IMPORT.findall(source):
        if module.startswith(_COMPILED):
            place = _PACKAGE.joinpath(*module.split("."))
            reached += [place, *(place / name for name in re.findall(r"\w+", names))]
    files = (place.with_suffix(".py") for place in reached)
    hashes = (source_hash(file) for file in files if file.is_file())
    return hashlib.sha256("".join([source, *hashes]).encode()).hexdigest()[:12]


# Fused multiply-adds are the only liberty taken. The flags are explicit because a kernel would
# otherwise inherit its caller's.
_FUSE = {"contract"}


def _compiler(**options: Any) -> Callable[[Callable], Any]:
    def decorate(function: Callable) -> Any:
        # Numba's cache watches only a function's own file, not those of the functions it calls.
        function.__qualname__ += f"_{source_hash(Path(inspect.getfile(function)))}"
        flags: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True} | options
        return numba.njit(function, **flags)

    return decorate


# Without Numba's runtime a function cannot allocate, and pays nothing for the views it takes.
_INNER = {"_nrt": False, "no_cpython_wrapper": True}

# Every call between kernels is inlined. A call by name can reach a copy that rounds differently,
# according to what was compiled and what was cached, and one seed would then give two results.
entry_point = _compiler(fastmath=_FUSE, forceinline=True, cache=True, nogil=True)
calls_python = _compiler(cache=True)  # it takes the interpreter's lock as it needs it
stage_kernel = _compiler(fastmath=_FUSE, cache=True, nogil=True, _nrt=False)
raising_kernel = _compiler(cache=True, nogil=True)  # an error with details needs the runtime
inlined = _compiler(fastmath=_FUSE, forceinline=True, **_INNER)
# Inlined too, but kept on disk, so that a new learner need not wait for it.
linked = _compiler(fastmath=_FUSE, forceinline=True, cache=True, **_INNER)
reorderable = _compiler(fastmath={"contract", "reassoc", "nsz"}, forceinline=True, **_INNER)
# A function without the runtime cannot return a view, so these are pasted into their callers.
view = _compiler(inline="always")
