"""The one error that users' input can cause."""

import difflib
from collections.abc import Iterable
from numbers import Integral, Real

MOST_CORES = 1024


class InputError(ValueError):
    """A mistake in a data file, a study file or an argument. The message says how to mend it."""


def unknown(what: str, name: object, valid: Iterable[object]) -> InputError:
    """The error for a name that is not one of `valid`, with the nearest one that is."""
    choices = [str(choice) for choice in valid]
    nearest = difflib.get_close_matches(str(name), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
    return InputError(f"Unknown {what} {name!r}.{hint} Choose from: {listed or 'nothing'}.")


def check_count(name: str, value: object, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} can be at most {most:,}, not {int(value):,}.")


def check_cores(cores: int | None) -> None:
    """None stands for all of them."""
    if cores is not None:
        check_count("cores", cores, 1, MOST_CORES)


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")
