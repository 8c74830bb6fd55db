"""Which kind of model a file is likeliest to be meant for. A model reads it as its own kind."""

import numpy as np

from bayeslearn.data.cells import EMPTY, MISSING_MARKS, parse_numbers, to_labels
from bayeslearn.data.coded import Kind
from bayeslearn.data.grouping import unshared
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.tasks.labels import PAIRS

SAMPLE_ROWS = 5_000
MOST_NUMBERED = 4  # categories; more numbers than this are likelier to be a scale
MOST_ARMS = 20


def likely_kind(sheet: Sheet) -> tuple[Kind, bool]:
    """The kind, and whether the responses leave no doubt about it."""
    roles, timed = sheet.roles, bool(sheet.header("rt"))
    responses, outcomes = _values(sheet, "response"), _values(sheet, "outcome")
    choice: Kind = "timed-choice" if timed or not responses else "choice"
    values = responses or outcomes
    if roles["options"] or sheet.options.labels or np.isinf(parse_numbers(values[:2])).all():
        return choice, bool(responses)
    if sheet.options.scale is not None:
        return "rating", False
    if not outcomes:
        few = len(values) <= MOST_ARMS or (roles["cue"] and roles["reward"] and _are_own(sheet))
        return (choice, bool(roles["reward"])) if few else ("rating", False)
    if len(values) <= MOST_NUMBERED and len(outcomes) <= 3 and set(values[:2]) in map(set, PAIRS):
        return choice, bool(responses) and (len(values) == 2 or timed or len(outcomes) == 2)
    small = set(values) <= set("012345") and len(values) <= MOST_NUMBERED >= len(outcomes)
    if small or len({*responses, *outcomes}) <= 2:
        return choice, False
    return "rating", len(responses) > MOST_ARMS


def _are_own(sheet: Sheet) -> bool:
    """Whether no two cues share a response."""
    given, cue = (sheet.labels(sheet.roles[role][0]) for role in ("response", "cue"))
    return len(cue.names) > 1 and unshared(cue.codes + 1, given.codes) is not None


def _values(sheet: Sheet, role: str) -> list[str]:
    """The different values in a sample of the column, commonest first."""
    if not sheet.roles[role]:
        return []
    column = sheet.frame[sheet.roles[role][0]]
    if len(column) > SAMPLE_ROWS:  # not at even steps, which could keep meeting one cue
        column = column.take(np.random.default_rng(0).integers(len(column), size=SAMPLE_ROWS))
    labels = to_labels(column).without(EMPTY | MISSING_MARKS)
    return [labels.names[i] for i in np.argsort(-labels.counts(), kind="stable")]
