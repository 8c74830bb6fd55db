"""Tasks in which a first choice leads to a state, where a second choice is paid."""

from dataclasses import replace

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.limits import MAX_SLOTS, within_limit
from bayeslearn.data.roles import missing_role
from bayeslearn.data.table import label_column
from bayeslearn.data.tasks import options
from bayeslearn.data.tasks.labels import answers, ascending, indices, refuse_strays
from bayeslearn.data.tasks.reading import Reading

_ROLES = ("state", "response_2")


def suits(reading: Reading) -> bool:
    return any(reading.roles.get(role) for role in _ROLES)


def read(trials: CodedTrials, reading: Reading) -> CodedTrials:
    sheet = reading.sheet
    for role in _ROLES:
        if not reading.roles.get(role):
            raise missing_role(sheet, role)
    trials, places = options.read_choices(trials, reading)
    headers = [reading.roles[role][0] for role in _ROLES]
    reached, chosen = (answers(reading, header) for header in headers)
    paid = sheet.filled(reading.header("reward") or headers[0])
    for header, column in zip(headers, (reached, chosen), strict=True):
        refuse_strays(reading, header, column, paid)
    states, labels = _at_least_two(reached.names), _at_least_two(chosen.names)
    state = np.where(trials.choice < 0, -1, indices(reached, states))
    choice = np.where(trials.choice < 0, -1, indices(chosen, labels))
    sheet.refuse(headers[0], (state < 0) & (choice >= 0), "names no state for the second choice.")
    owner, owned = np.divmod(np.unique((state * len(labels) + choice)[choice >= 0]), len(labels))
    if len(labels) > 2 and len(set(owned)) == len(owned):
        reading.notes.append("Each state has options of its own, which were numbered from 1.")
        number = np.full(len(labels) + 1, -1)
        number[owned] = np.arange(len(owner)) - np.searchsorted(owner, owner)
        choice, labels = number[choice], tuple(map(str, range(1, max(number.max(), 1) + 2)))
    remedy = "Are these the states and the second choices?"
    within_limit(sheet.source, len(states) * len(labels), MAX_SLOTS, "second options", remedy)
    trials = with_second_stage(replace(trials, state_labels=states, labels_2=labels), state, choice)
    return options.read_payoffs(trials, reading, places)


def with_second_stage(trials: CodedTrials, state: np.ndarray, choice: np.ndarray) -> CodedTrials:
    return replace(trials, state=state, choice_2=choice).with_columns(
        state=label_column(state, trials.state_labels),
        response_2=label_column(choice, trials.labels_2),
    )


def _at_least_two(names: tuple[str, ...]) -> tuple[str, ...]:
    spare = [name for name in ("1", "2") if name not in names]
    return ascending([*names, *spare][: max(2, len(names))])
