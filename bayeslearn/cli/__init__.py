"""The `bayeslearn` command."""

import sys
from collections.abc import Sequence

from bayeslearn.cli import commands
from bayeslearn.cli.arguments import parser
from bayeslearn.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 done, 2 bad input, 3 finished but not converged, 130 interrupted."""
    given = parser().parse_args(arguments)
    try:
        return getattr(commands, given.command)(given)
    except InputError as error:
        print(f"bayeslearn: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("bayeslearn: interrupted. A rerun reuses whatever was finished.", file=sys.stderr)
        return INTERRUPTED
