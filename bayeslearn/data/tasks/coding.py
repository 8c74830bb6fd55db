"""A sheet's rows as the arrays that one kind of model is fitted to."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.data.cells import TRUTH
from bayeslearn.data.coded import CodedTrials, Kind
from bayeslearn.data.doubts import feedback_advice
from bayeslearn.data.options import Options
from bayeslearn.data.order import Layout
from bayeslearn.data.roles import ONLY_NUMBERED, ROLES, Roles, missing_role
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.table import reasons, set_aside
from bayeslearn.data.tasks import categories, ratings, two_stage
from bayeslearn.data.tasks import options as option_tasks
from bayeslearn.data.tasks.go_nogo import withheld_label
from bayeslearn.data.tasks.reading import Reading
from bayeslearn.errors import InputError
from bayeslearn.status import SCORED


def code(
    sheet: Sheet,
    roles: Roles,
    layout: Layout,
    options: Options,
    kind: Kind,
    responses: bool,
    notes: list[str],
) -> CodedTrials:
    trials = _unanswered(sheet, roles, layout, options, kind)
    if not isinstance(layout.order, slice):
        sheet = sheet.take(layout.order)
    reading = Reading(sheet, roles, options, notes)
    for role in ["response", "rt"][: responses + (responses and kind == "timed-choice")]:
        if not roles.get(role):
            raise missing_role(sheet, role)
        if not reading.header(role):
            raise InputError(f"{sheet.source}, column {roles[role][0]!r}: every {role} is missing.")
    if headers := reading.headers("features"):
        trials = replace(trials, features=np.column_stack([_feature(sheet, h) for h in headers]))
    if kind == "rating":
        trials = ratings.read(trials, reading)
    elif two_stage.suits(reading):
        trials = two_stage.read(trials, reading)
    else:
        trials = (categories if categories.suits(reading) else option_tasks).read(trials, reading)
    if "reason" not in trials.table:  # a schedule
        trials = replace(trials, no_go=withheld_label(trials, trials.choice, None))
        trials = trials.with_columns(
            reason=reasons(trials.status, trials.response, trials.response)
        )
    absent: dict[str, Any] = {
        name: np.array(value)
        for name, value in vars(trials).items()
        if isinstance(value, np.ndarray)
        and not (value.flags.writeable and value.flags.c_contiguous)
    }
    return replace(_with_input_columns(trials, reading), notes=tuple(notes), **absent)


def absent_arrays(count: int) -> dict[str, Any]:
    """What trials hold for the roles that they lack, as views that take no memory."""
    forms = {
        (-1, (count,)): "choice correct state choice_2",
        (-1, (count, 0)): "offered",
        (np.nan, (count,)): "response outcome time loss probability",
        (np.nan, (count, 0)): "features payoffs chances scheduled scheduled_loss",
    }
    return {name: np.broadcast_to(*form) for form, names in forms.items() for name in names.split()}


def _unanswered(
    sheet: Sheet, roles: Roles, layout: Layout, options: Options, kind: Kind
) -> CodedTrials:
    """Who met which cue when. The table has only tidy columns, until the task has added its own."""
    order, timed = layout.order, kind == "timed-choice"
    tidy: dict[str, np.ndarray | pd.Series] = {"participant": layout.people.text()}
    if roles.get("run"):
        single = sheet.frame[roles["run"][0]]
        unchanged = layout.runs.names == sheet.labels(roles["run"][0]).names
        numeric = unchanged and pd.api.types.is_numeric_dtype(single)
        tidy["run"] = single if numeric else layout.runs.text()
    if roles.get("block"):
        tidy["block"] = _whole_if_possible(layout.block)
    if layout.trial is not None:
        tidy["trial"] = _whole_if_possible(layout.trial)
    tidy["cue"] = layout.cues.patterns.text()
    return CodedTrials(
        kind=kind,
        task="options",
        participants=layout.people.names,
        offsets=np.concatenate([[0], np.cumsum(layout.people.counts())]),
        row=sheet.row[order],
        position=layout.position,
        block=layout.block[order],
        cue_labels=layout.cues.labels,
        cues=layout.cues.slots.take(layout.cues.patterns.codes[order], axis=0),
        status=np.broadcast_to(SCORED, len(sheet)),
        table=pd.DataFrame(tidy, copy=False).iloc[order].reset_index(drop=True),
        input_index=sheet.input_index,
        no_categories=None if kind == "rating" else _no_feedback(sheet, roles),
        deadline=options.deadline if timed else None,
        rt_window=options.rt_window if timed else None,
        source=sheet.source,
        simulated=is_simulated(sheet),
        roles={role: headers for role, headers in roles.items() if headers},
        line=None if sheet.line is None else sheet.line[order],
        file_column=sheet.file_column,
        **absent_arrays(len(sheet)),
    )


def _no_feedback(sheet: Sheet, roles: Roles) -> str:
    for header in (*roles.get("outcome", ()), *roles.get("reward", ())):
        return f"{sheet.source}, column {header!r}: the feedback is missing on every trial."
    return f"{sheet.source}: no column for 'outcome' or 'reward'. {feedback_advice('HEADER')}"


def _feature(sheet: Sheet, header: str) -> np.ndarray:
    values = sheet.measures(header, "A feature needs one on every trial.")
    sheet.refuse(header, np.isnan(values), "is not a number. A feature needs one on every trial.")
    return values


def is_simulated(sheet: Sheet) -> bool:
    headers = [header for header in sheet.headers if header_key(header) == "simulated"]
    marks = [name.casefold() for header in headers for name in sheet.labels(header).names]
    return any(mark == "1" or TRUTH.get(mark) for mark in marks)


def _with_input_columns(trials: CodedTrials, reading: Reading) -> CodedTrials:
    """With the input's columns beside the tidy ones, and what each role was read from."""
    sheet, roles, tidy = reading.sheet, reading.roles, trials.table
    # A column gives way to the tidy one of its name, and is kept if it says anything more.
    displaced = [role for role in tidy if roles.get(role) != (role,)]
    if "reward" in tidy:
        displaced.append("outcome")
    if roles.get("block") == ("block",) and sheet.frame["block"].dtype.kind not in "iuf":
        displaced.append("block")
    renamed = set_aside(sheet.headers, displaced)
    plain = {renamed.get(h, h): h for h in sheet.headers}
    names = dict.fromkeys([*plain, *(role for role in (*ROLES, "reason") if role in tidy)])
    columns = {name: tidy[name] if name in tidy else sheet.plain(plain[name]) for name in names}
    used = {*tidy, *(role for role in ONLY_NUMBERED if trials.scale is None or role == "features")}
    used |= {"probability"} if trials.chances.size else set()
    used |= {"reward"} if trials.scheduled.size and len(roles.get("reward", ())) > 1 else set()
    used |= set() if trials.initial_value is None else {"initial_value"}
    return replace(
        trials,
        table=pd.DataFrame(columns, copy=False),
        roles={
            role: tuple(renamed.get(h, h) for h in roles.get(role, ()))
            for role in ROLES
            if role in tidy or (role in used and reading.header(role))
        },
        carried=tuple(renamed.get(h, h) for h in reading.options.carry),
    )


def _whole_if_possible(values: np.ndarray) -> np.ndarray:
    whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values
