"""Which labels are the options or categories, and which mean that nobody responded."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bayeslearn.data import cells
from bayeslearn.data.cells import EMPTY, MISSING_MARKS, Labels, natural_order, parse_numbers
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import listed
from bayeslearn.errors import InputError

# Category A, then B. A label that stands alone takes its partner from the first pair it is in.
PAIRS = (
    ("1", "0"),
    ("1", "-1"),
    ("2", "1"),
    ("A", "B"),
    ("True", "False"),
    ("yes", "no"),
    ("upper", "lower"),
    ("correct", "incorrect"),
    ("correct", "error"),
)
RARE = 0.02  # a label given less than this share as often as the others may be a slip
SETTLE = (
    "If it means no response, set missing to it (--missing CODE). If it is a real one, list them "
    "all in labels (--labels A,B,C). Otherwise mend it, or leave such rows out with keep."
)


def answers(sheet: Sheet, header: str, real: Iterable[str] = ()) -> Labels:
    """A column's labels, without marks for a missed response other than the `real` labels."""
    options = sheet.options
    marks = (EMPTY | MISSING_MARKS) - {name.casefold() for name in (*real, *options.labels)}
    words = sheet.words(header)
    if options.match_case and not (sheet.roles["options"] or options.labels):
        words = cells.to_labels(sheet.frame[header])
    return words.without(marks | {code.casefold() for code in options.missing})


def indices(column: Labels, labels: Sequence[str]) -> np.ndarray:
    """Each row's index into `labels`: -1 for an empty cell, and -2 for a label that is not one."""
    index = {name.casefold(): i for i, name in enumerate(labels)}
    index |= {name: i for i, name in enumerate(labels)}
    return column.lookup([index.get(n, index.get(n.casefold(), -2)) for n in column.names], -1)


def ascending(names: Iterable[str]) -> tuple[str, ...]:
    ordered = sorted(names, key=natural_order)
    numbers = parse_numbers(ordered)
    if np.isfinite(numbers).all():
        ordered = [ordered[i] for i in np.argsort(numbers, kind="stable")]
    return tuple(ordered)


def in_order(names: Iterable[str], upper: str | None, source: str) -> tuple[str, ...]:
    """Two or more labels, with A first, in an order that does not depend on that of the rows."""
    labels = ascending(names)
    if upper is not None and len(labels) < 2 and upper.casefold() not in map(str.casefold, labels):
        labels = (*labels, upper)
    if len(labels) <= 2:
        labels = _pair(labels)
    if upper is None:
        return labels
    if upper.casefold() not in map(str.casefold, labels):
        raise InputError(f"{source}: upper is {upper!r}, not one of {listed(labels)}.")
    return tuple(sorted(labels, key=lambda label: label.casefold() != upper.casefold()))


def _pair(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        return "A", "B"
    spelled = {name.casefold(): name for name in names}
    for a, b in PAIRS:
        if len(spelled) == len(names) and set(spelled) <= {a.casefold(), b.casefold()}:
            return spelled.get(a.casefold(), a), spelled.get(b.casefold(), b)
    if len(names) == 1:
        return names[0], f"not {names[0]}"
    if np.isfinite(parse_numbers(list(names))).all():
        return names[::-1]
    return tuple(sorted(names, key=str.casefold))


def without_untimed(sheet: Sheet, given: Labels, known: set[str]) -> Labels:
    """Without a code that never has a possible time, unless it is among the `known` keys."""
    header = sheet.header("rt")
    unknown = [i for i, name in enumerate(given.names) if name.casefold() not in known]
    if not header or not unknown or len(given.names) < 2:
        return given
    rt = sheet.loose_numbers(header)
    timed = np.bincount(given.codes[rt > 0] + 1, minlength=len(given.names) + 1)[1:] > 0
    for code in (code for code in unknown if not timed[code] and timed.any()):
        rows, name = given.codes == code, given.names[code]
        times = pd.unique(rt[rows & ~np.isnan(rt)])
        signed = len(given.names) == 2 and len(times) and name in ("0", "-1") and "1" in given.names
        if len(times) > 1 or (signed and times[0] not in (0, -1, -999)):
            continue  # the sign of the time marks the lower response
        if timed.sum() >= 2 and (len(times) or known):
            sheet.note(
                f"The response {name!r} never has a time, and was taken as a missed response."
            )
            return without_untimed(sheet, given.without({name.casefold()}), known)
        if len(times) or len(given.names) > 2:  # of two, one may be the no-go response
            sheet.refuse(sheet.header("response"), rows, f"never has a possible time. {SETTLE}")
    return given


def refuse_strays(sheet: Sheet, header: str, given: Labels, paid: np.ndarray) -> None:
    """A third label becomes an option only if it does not look like a slip or a code."""
    if len(given.names) <= 2:
        return
    counts, numbers = given.counts(), parse_numbers(list(given.names))
    payoffs = np.bincount(given.codes + 1, paid, len(counts) + 1)[1:]
    apart = np.isin(numbers, (9, 99, 999, 9999)) & ~np.isin(numbers - 1, numbers)
    doubts = {
        "is far rarer than the other responses": counts < RARE * np.median(counts),
        "never has a payoff": (payoffs == 0) & payoffs.any(),
        "looks like a code, and not an option": apart | ((numbers < 0) & ((numbers < 0).sum() < 2)),
    }
    for doubt, labels in doubts.items():
        if labels.any():
            problem = f"{doubt}. The responses are {listed(ascending(given.names))}. {SETTLE}"
            sheet.refuse(header, given.lookup(labels, False), problem)
