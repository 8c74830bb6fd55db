"""Which kind of model a file is likeliest to be meant for. A model reads it as its own kind."""

import numpy as np

from bayeslearn.data.cells import EMPTY, MISSING_MARKS, parse_numbers, to_labels
from bayeslearn.data.coded import Kind
from bayeslearn.data.options import Options
from bayeslearn.data.roles import Roles
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.tasks.labels import PAIRS

SAMPLE_ROWS = 5_000
MOST_NUMBERED = 4  # categories; more numbers than this are likelier to be a scale
MOST_ARMS = 20


def likely_kind(sheet: Sheet, roles: Roles, options: Options) -> tuple[Kind, bool]:
    """The kind, and whether the responses leave no doubt about it."""
    responses, outcomes = (_values(sheet, roles.get(role, ())) for role in ("response", "outcome"))
    timed = roles.get("rt") and sheet.has_values(roles["rt"][0])
    choice: Kind = "timed-choice" if timed or not responses else "choice"
    values = responses or outcomes
    if (
        not values
        or roles.get("options")
        or options.labels
        or np.isinf(parse_numbers(values[:2])).all()
    ):
        return choice, bool(responses)
    if options.scale is not None:
        return "rating", False
    if not outcomes:
        few = len(values) <= MOST_ARMS or (
            roles.get("cue") and roles.get("reward") and _own(sheet, roles)
        )
        return (choice, bool(roles.get("reward"))) if few else ("rating", False)
    if len(values) <= MOST_NUMBERED and len(outcomes) <= 3 and set(values[:2]) in map(set, PAIRS):
        return choice, bool(responses) and (len(values) == 2 or bool(timed) or len(outcomes) == 2)
    small = set(values) <= set("012345") and len(values) <= MOST_NUMBERED >= len(outcomes)
    if small or len({*responses, *outcomes}) <= 2:
        return choice, False
    return "rating", len(responses) > MOST_ARMS


def _own(sheet: Sheet, roles: Roles) -> bool:
    """Whether no two cues share a response."""
    given, cue = (sheet.labels(roles[role][0]) for role in ("response", "cue"))
    pairs = np.unique((given.codes * (len(cue.names) + 1) + cue.codes + 1)[given.codes >= 0])
    return len(cue.names) > 1 and len(pairs) == len(given.names)


def _values(sheet: Sheet, headers: tuple[str, ...]) -> list[str]:
    """The different values in a sample of the column, commonest first."""
    if not headers:
        return []
    column = sheet.frame[headers[0]]
    if len(column) > SAMPLE_ROWS:  # not at even steps, which could keep meeting one cue
        column = column.take(np.random.default_rng(0).integers(len(column), size=SAMPLE_ROWS))
    labels = to_labels(column).without(EMPTY | MISSING_MARKS)
    return [labels.names[i] for i in np.argsort(-labels.counts(), kind="stable")]
