"""Coded trials made from other coded trials, and the way back to a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.data.cells import label_column
from bayeslearn.data.coded import KIND_NAMES, CodedTrials, Kind
from bayeslearn.data.grouping import changes, combined, count_within
from bayeslearn.data.roles import ROLES, STEMS, numbered_headers, stand_ins
from bayeslearn.data.scoring import with_status
from bayeslearn.data.sheet import header_key, set_aside
from bayeslearn.data.tasks.labels import in_order
from bayeslearn.data.tasks.timing import withheld_label
from bayeslearn.data.wording import mapping
from bayeslearn.errors import InputError
from bayeslearn.status import SCORED


def to_frame(coded: CodedTrials) -> pd.DataFrame:
    """One row per trial in the input's order, which `read_trials` reads with no mapping."""
    table, lists = coded.table.drop(columns="reason"), _lists(coded)
    roles = {role for role in coded.roles if role in table and role not in lists}
    stale = {h for role in lists for h in (role, *numbered_headers(role, list(table)))}
    stale &= {h for role in lists if role in coded.roles for h in (role, *coded.roles[role])}
    table = table.drop(columns=list(stale), errors="ignore")
    others, rivals = [header for header in table if header not in roles], []
    for role in (role for role in ROLES if role != "rt" or role in coded.roles):
        if role in roles or role in ("outcome", "reward"):
            rivals += [header for header in others if header_key(header) == header_key(role)]
        elif role not in coded.roles or role in lists:
            rivals += stand_ins(role, others)
    if "run" in coded.roles:  # `session` would be read as part of the run
        for header in (header for header in table if header_key(header) == "session"):
            changed = changes(table[header].factorize()[0])
            if changed[coded.position > 1].any() or table[header].isna().any():
                rivals.append(header)
    table = table.rename(columns=set_aside(table, rivals))
    first: dict[str, Any] = {}
    for role in ROLES:
        first |= {f"{STEMS[role]}_{i}": x for i, x in enumerate(lists.get(role, ()), 1)}
        first |= {role: table[role]} if role in roles else {}
    if coded.initial_value is not None and not stand_ins("initial_value", list(table)):
        first["initial_value"] = np.full(len(coded), coded.initial_value)
    table = pd.DataFrame(first | {h: table[h] for h in table if h not in first})
    if coded.simulated:
        table = table.assign(simulated=True)
    order = np.argsort(coded.row)
    index = coded.input_index[coded.row[order]]
    # Named levels are columns by now, and one name for both would be ambiguous to pandas.
    return table.take(order).set_axis(index.set_names([None] * index.nlevels))


def _lists(coded: CodedTrials) -> dict[str, Any]:
    """The columns of the roles that have one for each slot."""
    lists: dict[str, Any] = {
        role: getattr(coded, role).T for role in ("features", "scheduled", "scheduled_loss")
    }
    if np.isnan(coded.probability).all():
        lists["probability"] = coded.chances.T
    others_shown = np.count_nonzero(~np.isnan(coded.payoffs)) > np.sum(~np.isnan(coded.payoff))
    if others_shown and "forgone" not in coded.roles:
        lists["reward"] = coded.payoffs.T
    lists = {role: columns for role, columns in lists.items() if len(columns)}
    plain = len(coded.labels) == 2 and coded.labels == in_order(coded.labels, None, coded.source)
    if coded.labels and (not plain or "options" in coded.roles or lists.keys() - {"features"}):
        lists["options"] = [label_column(slot, coded.labels) for slot in coded.offered.T]
    return lists


def select(coded: CodedTrials, participant_indices: Sequence[int] | np.ndarray) -> CodedTrials:
    """The trials of some participants, in the order given. Cues keep their numbers."""
    chosen = np.asarray(participant_indices, dtype=np.int64)
    starts, lengths = coded.offsets[:-1][chosen], np.diff(coded.offsets)[chosen]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    trials = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    arrays: dict[str, Any] = {
        name: value[trials]
        for name, value in vars(coded).items()
        if isinstance(value, np.ndarray) and name != "offsets"
    }
    return replace(
        coded,
        participants=tuple(coded.participants[person] for person in chosen),
        offsets=offsets,
        table=coded.table.take(trials).reset_index(drop=True),
        **arrays,
    )


def in_sessions(coded: CodedTrials, header: str | None) -> CodedTrials:
    """With learning restarted wherever the column of sessions, if there is one, changes."""
    if header is None:
        return coded
    session = coded.column(header, "for retest:").factorize()[0]
    where = f"{coded.source}, column {header!r}"
    if (session < 0).any():
        raise InputError(f"{where}: {coded.place(int(session.argmin()))} names no session.")
    starts = changes(session) | (coded.position == 1)
    if (starts == (coded.position == 1)).all():
        return coded
    returns = pd.Index(combined(coded.run, session)).duplicated() & starts
    if returns.any():
        raise InputError(
            f"{where}: an earlier session comes back in {coded.place(int(returns.argmax()))}. If "
            f"the sessions are interleaved, name them as runs too, with {mapping('run', header)}."
        )
    notes = [note for note in coded.notes if not ("carries on" in note and repr(header) in note)]
    notes.append(
        f"Learning restarts with each {header!r} in a model with retest, and otherwise only with "
        "each run."
    )
    return replace(coded, position=count_within(starts), notes=tuple(notes))


def as_kind(coded: CodedTrials, kind: Kind, responses: bool = True) -> CodedTrials:
    """Trials that were coded for one kind of model, for another where that is possible."""
    is_schedule = bool(np.isnan(coded.response).all() and (coded.status == SCORED).any())
    if responses and is_schedule:
        raise InputError(f"{coded.source} is a schedule with no responses. Simulate some first.")
    if kind == coded.kind:
        return coded
    if (coded.kind, kind) == ("choice", "timed-choice") and not responses:
        timed = replace(coded, kind=kind)
        return replace(timed, no_go=withheld_label(timed, timed.choice, None))
    if (coded.kind, kind) != ("timed-choice", "choice"):
        raise InputError(
            f"{coded.source} was read as {KIND_NAMES[coded.kind]}, but the model explains "
            f"{KIND_NAMES.get(kind, kind)}. Pass the file itself, or choose another model."
        )
    untimed = replace(coded, kind=kind, deadline=None, rt_window=None, no_go=-1)
    return untimed if is_schedule else with_status(untimed)
