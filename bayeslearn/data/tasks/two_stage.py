"""Tasks in which a first choice leads to a state, where a second choice is paid."""

from dataclasses import replace

import numpy as np

from bayeslearn.data.cells import label_column
from bayeslearn.data.coded import CodedTrials, slot_of
from bayeslearn.data.grouping import unshared
from bayeslearn.data.limits import MAX_SLOTS, within_limit
from bayeslearn.data.roles import missing_role
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.tasks import options
from bayeslearn.data.tasks.labels import answers, ascending, indices, refuse_strays

_ROLES = ("state", "response_2")


def suits(sheet: Sheet) -> bool:
    return bool(sheet.roles.of(*_ROLES))


def read(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    for role in _ROLES:
        if not sheet.roles[role]:
            raise missing_role(sheet, role)
    trials, headers = options.read_choices(trials, sheet), sheet.roles.of(*_ROLES)
    paid = sheet.filled(sheet.header("reward") or headers[0])

    def labelled(header: str) -> tuple[np.ndarray, tuple[str, ...]]:
        """Indices into two or more labels."""
        refuse_strays(sheet, header, given := answers(sheet, header), paid)
        spare = [name for name in ("1", "2") if name not in given.names]
        labels = ascending([*given.names, *spare][: max(2, len(given.names))])
        return np.where(trials.choice < 0, -1, indices(given, labels)), labels

    (state, states), (choice, labels) = map(labelled, headers)
    sheet.refuse(headers[0], (state < 0) & (choice >= 0), "names no state for the second choice.")
    if len(labels) > 2 and (own := unshared(state, choice)) is not None:
        sheet.note("Each state has options of its own, which were numbered from 1.")
        choice = slot_of(choice, own[state])
        labels = tuple(map(str, range(1, max(own.shape[1], 2) + 1)))
    remedy = "Are these the states and the second choices?"
    within_limit(sheet.source, len(states) * len(labels), MAX_SLOTS, "second options", remedy)
    trials = with_second_stage(replace(trials, state_labels=states, labels_2=labels), state, choice)
    return options.read_payoffs(trials, sheet)


def with_second_stage(trials: CodedTrials, state: np.ndarray, choice: np.ndarray) -> CodedTrials:
    return replace(trials, state=state, choice_2=choice).with_columns(
        state=label_column(state, trials.state_labels),
        response_2=label_column(choice, trials.labels_2),
    )
