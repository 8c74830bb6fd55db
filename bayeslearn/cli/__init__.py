"""The `bayeslearn` command."""

import io
import os
import sys
from collections.abc import Sequence

from bayeslearn.cli import commands
from bayeslearn.cli.arguments import parser
from bayeslearn.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 done, 2 bad input, 3 finished but not converged, 130 interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every console can show λ
        sys.stdout.reconfigure(errors="backslashreplace")
    given = parser().parse_args(arguments)
    try:
        return getattr(commands, given.command)(given)
    except InputError as error:
        print(f"bayeslearn: {error}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:  # as after `| head`; Python would flush again on leaving
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return commands.DONE
    except KeyboardInterrupt:
        print("bayeslearn: interrupted. A rerun reuses whatever was finished.", file=sys.stderr)
        return INTERRUPTED
