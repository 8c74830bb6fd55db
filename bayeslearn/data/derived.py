"""Coded trials made from other coded trials, and the way back to a table."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.data.choices import (
    category_note,
    implied_outcome,
    implied_reward,
    reward_assumption,
)
from bayeslearn.data.coded import KIND_NAMES, CodedTrials, Kind
from bayeslearn.data.ratings import nearest_node
from bayeslearn.data.roles import ROLES, stand_ins
from bayeslearn.data.sheet import header_key
from bayeslearn.data.table import category_column, reasons, set_aside, statuses
from bayeslearn.errors import InputError
from bayeslearn.status import SCORED


def with_responses(
    coded: CodedTrials,
    response: np.ndarray,
    rt: np.ndarray | None = None,
    reward: np.ndarray | None = None,
    outcome: np.ndarray | None = None,
) -> CodedTrials:
    """The same schedule with simulated behaviour, given in coded units and in learning order.

    `reward` (0 to 1) makes the trials ones that show only the chosen option's payoff.
    `outcome` replaces the schedule's, for one that has only probabilities.
    """
    given = response = np.array(response, dtype=float)
    tidy: dict[str, np.ndarray | pd.Series] = {}
    if coded.kind != "timed-choice":
        rt = None
    elif rt is None:
        raise ValueError("Timed choices need response times.")
    else:
        late = np.asarray(rt) > (coded.deadline or np.inf)
        response[late] = np.nan
        tidy["rt"] = rt = np.where(late, np.nan, rt)
    from_rewards = reward is not None or (coded.from_rewards and outcome is None)
    outcome = coded.outcome if outcome is None else np.asarray(outcome, dtype=float)
    notes = ["The responses are simulated."]
    if coded.scale is not None:
        response, reward = nearest_node(given, coded.scale), coded.reward
        tidy |= {"outcome": outcome, "response": given}
    else:
        categories = coded.categories or ("A", "B")
        notes.append(category_note(categories))
        tidy["response"] = category_column(response, categories)
        reward = implied_reward(response, outcome) if reward is None else reward
        if from_rewards:
            tidy["reward"] = reward = np.where(np.isnan(response), np.nan, reward)
            outcome = implied_outcome(response, reward, reward > 0.5)
            notes.append(reward_assumption(0.5))
        else:
            tidy["outcome"] = category_column(outcome, categories)
    status, time = statuses(response, rt, coded.deadline, coded.rt_window)
    table, roles = _without_behaviour(coded, list(tidy))
    tidy = {role: tidy[role] for role in ROLES if role in tidy}
    return replace(
        coded,
        outcome=outcome,
        response=response,
        reward=reward,
        time=time,
        status=status,
        table=table.assign(**tidy, reason=reasons(status, response, given)),
        roles=roles | {role: (role,) for role in tidy},
        simulated=True,
        notes=tuple(notes),
    )


def _without_behaviour(
    coded: CodedTrials, incoming: list[str]
) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
    """Real responses and times must not stand beside simulated ones, under any header."""
    replaced = ("outcome", "reward", "response", "rt")
    roles = {role: headers for role, headers in coded.roles.items() if role not in replaced}
    stale = {h for role in replaced if role in coded.roles for h in (role, *coded.roles[role])}
    stale |= set(stand_ins("rt", list(coded.table.columns)))
    stale -= {header for headers in roles.values() for header in headers}
    table = coded.table.drop(columns=[header for header in coded.table if header in stale])
    return table.rename(columns=set_aside(table, incoming)), roles


def to_frame(coded: CodedTrials) -> pd.DataFrame:
    """One row per trial in the input's order, which `read_trials` reads with no mapping."""
    table = coded.table.drop(columns="reason")
    rivals = []
    for role in (role for role in ROLES if role != "rt" or role in coded.roles):
        others = [header for header in table if header not in coded.roles]
        if role in coded.roles or role in ("outcome", "reward"):
            rivals += [header for header in others if header_key(header) == role]
        else:
            rivals += stand_ins(role, others)
    if "run" in coded.roles:  # `session` would be read as part of the run
        for header in (header for header in table if header_key(header) == "session"):
            changes = np.diff(table[header].factorize()[0], prepend=-1) != 0
            if changes[coded.position > 1].any() or table[header].isna().any():
                rivals.append(header)
    table = table.rename(columns=set_aside(table, rivals))
    first = [role for role in ROLES if role in coded.roles]
    table = table[first + [header for header in table if header not in first]]
    if coded.simulated:
        table = table.assign(simulated=True)
    order = np.argsort(coded.row)
    return table.take(order).set_axis(_index(coded.input_index[coded.row[order]]))


def _index(index: pd.Index) -> pd.Index:
    # Named levels are columns by now, and one name for both would be ambiguous to pandas.
    return index.set_names([None] * index.nlevels)


def select(coded: CodedTrials, participant_indices: Sequence[int] | np.ndarray) -> CodedTrials:
    """The trials of some participants, in the order given. Cues keep their numbers."""
    chosen = np.asarray(participant_indices, dtype=np.int64)
    starts, lengths = coded.offsets[:-1][chosen], np.diff(coded.offsets)[chosen]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    trials = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    values = {field.name: getattr(coded, field.name) for field in fields(coded)}
    arrays: dict[str, Any] = {
        name: value[trials]
        for name, value in values.items()
        if isinstance(value, np.ndarray) and name != "offsets"
    }
    return replace(
        coded,
        participants=tuple(coded.participants[person] for person in chosen),
        offsets=offsets,
        table=coded.table.take(trials).reset_index(drop=True),
        **arrays,
    )


def as_kind(coded: CodedTrials, kind: Kind, responses: bool = True) -> CodedTrials:
    """Trials that were coded for one kind of model, for another where that is possible."""
    is_schedule = bool(np.isnan(coded.response).all() and (coded.status == SCORED).any())
    if responses and is_schedule:
        raise InputError(f"{coded.source} is a schedule with no responses. Simulate some first.")
    if kind == coded.kind:
        return coded
    if (coded.kind, kind) == ("choice", "timed-choice") and not responses:
        return replace(coded, kind=kind)
    if (coded.kind, kind) != ("timed-choice", "choice"):
        raise InputError(
            f"{coded.source} was read as {KIND_NAMES[coded.kind]}, but the model explains "
            f"{KIND_NAMES.get(kind, kind)}. Pass the file itself, or choose another model."
        )
    status, time = statuses(coded.response, None, None, None)
    status = coded.status if is_schedule else status
    table = coded.table.assign(reason=reasons(status, coded.response, coded.response))
    return replace(
        coded, kind=kind, status=status, time=time, table=table, deadline=None, rt_window=None
    )
