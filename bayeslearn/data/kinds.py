"""Which kind of model a file is meant for."""

import numpy as np

from bayeslearn.data.cells import (
    MISSING_MARKS,
    parse_numbers,
    to_labels,
)
from bayeslearn.data.choices import PAIRS
from bayeslearn.data.coded import Kind
from bayeslearn.data.roles import Roles
from bayeslearn.data.sheet import Sheet

SAMPLE_ROWS = 5_000


def guess_kind(sheet: Sheet, roles: Roles, has_scale: bool) -> tuple[Kind, bool]:
    """The likeliest kind, and whether the responses leave no doubt about it."""
    responses, outcomes = (_values(sheet, roles.get(role, ())) for role in ("response", "outcome"))
    timed = roles.get("rt") and sheet.has_values(roles["rt"][0])
    choice: Kind = "timed-choice" if timed or not responses else "choice"
    values = responses or outcomes
    if not values:
        return choice, False
    if np.isinf(parse_numbers(values[:2])).all():
        return choice, bool(responses)
    if has_scale:
        return "rating", False
    if len(values) <= 4 and len(outcomes) <= 3 and set(values[:2]) in map(set, PAIRS):
        return choice, bool(responses) and (len(values) == 2 or bool(timed) or len(outcomes) == 2)
    if len({*responses, *outcomes}) <= 2 or (len(values) <= 2 and set(values) <= {"0", "1", "2"}):
        return choice, False
    return "rating", len(responses) > 4


def _values(sheet: Sheet, headers: tuple[str, ...]) -> list[str]:
    """The different values in a sample of the column, commonest first."""
    if not headers:
        return []
    column = sheet.frame[headers[0]]
    if len(column) > SAMPLE_ROWS:  # not at even steps, which could keep meeting one cue
        column = column.take(np.random.default_rng(0).integers(len(column), size=SAMPLE_ROWS))
    labels = to_labels(column).without(MISSING_MARKS)
    return [labels.names[i] for i in np.argsort(-labels.counts(), kind="stable")]
