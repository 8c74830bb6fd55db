"""The `bayeslearn` command."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from bayeslearn.cli import commands
from bayeslearn.cli.arguments import parser
from bayeslearn.errors import InputError

BAD_INPUT, INTERRUPTED, TERMINATED = 2, 130, 143
_GRACE_SECONDS = 3
_ALLOCATIONS_PER_COLLECTION = 200_000
_RESUMES = "A rerun reuses whatever was finished."


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 done, 2 refused, 3 not converged, 130 interrupted, 143 terminated."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every console can show λ
        sys.stdout.reconfigure(errors="backslashreplace")
    given = parser().parse_args(arguments)
    try:
        with _unwinding_on_sigterm(), _seldom_collecting():
            status = getattr(commands, given.command)(given)
        sys.stdout.flush()
        return status
    except InputError as error:
        return _stopped(str(error), BAD_INPUT)
    except BrokenPipeError:  # as after `| head`
        _discard_output()
        return commands.DONE
    except OSError as error:  # such as a full disk under standard output or the compiler's cache
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        where = f" ({error.filename})" if error.filename else ""
        return _stopped(f"{error.strerror or error}{where}. {_RESUMES}", BAD_INPUT)
    except BrokenExecutor:
        cause = "a worker was killed, perhaps for want of memory: try fewer --cores."
        return _stopped(f"{cause} {_RESUMES}", BAD_INPUT)
    except _Terminated:
        return _stopped(f"terminated. {_RESUMES}", TERMINATED)
    except KeyboardInterrupt:
        return _stopped(f"interrupted. {_RESUMES}", INTERRUPTED)


def _stopped(message: str, status: int) -> int:
    print(f"bayeslearn: {message}", file=sys.stderr)
    return status


def _discard_output() -> None:
    """Python would flush it again on leaving, and fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Imports and figures make many objects and little garbage, so searching for it is wasted."""
    before = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*before)


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Clean up as after Ctrl-C, but end soon even if compiled code ignores the exception."""
    last_resort = threading.Timer(_GRACE_SECONDS, os._exit, [TERMINATED])
    last_resort.daemon = True

    def terminate(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        last_resort.start()
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
