"""A sheet's rows as the arrays that one kind of model is fitted to."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslearn.data.cells import TRUTH
from bayeslearn.data.coded import CodedTrials, Kind, absent_arrays
from bayeslearn.data.cues import read_cues
from bayeslearn.data.grouping import changes, combined, count_within, sorted_rows
from bayeslearn.data.order import by_trial, read_blocks, read_runs, read_trial_numbers
from bayeslearn.data.people import read_participants
from bayeslearn.data.roles import ONLY_NUMBERED, ROLES, feedback_advice, find_header, missing_role
from bayeslearn.data.sheet import Sheet, header_key, set_aside
from bayeslearn.data.tasks import categories, options, ratings, two_stage
from bayeslearn.data.tasks.timing import withheld_label
from bayeslearn.status import SCORED


def in_learning_order(sheet: Sheet) -> tuple[Sheet, CodedTrials]:
    """The sheet in that order, and who met which cue when, which is the same for every model.

    The trials' table has only tidy columns, until a task has added its own.
    """
    carried = tuple(find_header(sheet, name, "carry") for name in sheet.options.carry)
    roles, people, cues = sheet.roles, read_participants(sheet), read_cues(sheet)
    tidy = {"participant": people.text(), "cue": cues.patterns.text()}
    block, trial = np.full(len(sheet), np.nan), None
    for header in roles["block"]:
        tidy["block"] = _whole_if_possible(block := read_blocks(sheet, header, people.codes))
    for header in roles["trial"]:
        tidy["trial"] = _whole_if_possible(trial := read_trial_numbers(sheet, header))
    runs = read_runs(sheet, people.codes, trial)
    for header in roles["run"][:1]:
        is_number = pd.api.types.is_numeric_dtype(sheet.frame[header])
        unchanged = is_number and runs.names == sheet.labels(header).names
        tidy["run"] = sheet.frame[header] if unchanged else runs.text()
    run = combined(people.codes, runs.codes)
    order = sorted_rows(people.codes, run)
    if trial is not None:
        order = by_trial(sheet, order, run, trial, cues.patterns.codes)
    rows = slice(None) if (order[1:] > order[:-1]).all() else order  # a slice saves copying
    sheet = sheet.where(order) if rows is order else sheet
    marks = (sheet.labels(h).keys for h in sheet.headers if header_key(h) == "simulated")
    return sheet, CodedTrials(
        kind="choice",
        task="options",
        participants=people.names,
        offsets=np.concatenate([[0], np.cumsum(people.counts())]),
        row=sheet.row,
        position=count_within(changes(run[rows])),
        block=block[rows],
        cue_labels=cues.labels,
        cues=cues.slots.take(cues.patterns.codes[rows], axis=0),
        status=np.full(len(sheet), SCORED),
        table=pd.DataFrame(tidy, copy=False).iloc[rows].reset_index(drop=True),
        input_index=sheet.input_index,
        source=sheet.source,
        simulated=any(key == "1" or TRUTH.get(key) for keys in marks for key in keys),
        roles={role: headers for role, headers in roles.items() if headers},
        line=sheet.line,
        file_column=sheet.file_column,
        carried=carried,
        listed_labels=tuple(sheet.options.labels),
        **absent_arrays(len(sheet)),
    )


def _whole_if_possible(values: np.ndarray) -> np.ndarray:
    whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values


def code(unanswered: CodedTrials, sheet: Sheet, kind: Kind, responses: bool) -> CodedTrials:
    """What `in_learning_order` gave, with the responses and feedback."""
    trials, needed = replace(unanswered, kind=kind), ["response"]
    if kind == "timed-choice":
        trials = replace(trials, deadline=sheet.options.deadline, rt_window=sheet.options.rt_window)
        needed.append("rt")
    for role in needed if responses else ():
        if not sheet.roles[role]:
            raise missing_role(sheet, role)
        if not sheet.header(role):
            raise sheet.error(f"every {role} is missing.", sheet.roles[role][0])
    if headers := sheet.given("features"):
        trials = replace(trials, features=np.column_stack([_feature(sheet, h) for h in headers]))
    if kind == "rating":
        trials = ratings.read(trials, sheet)
    else:
        task = next((task for task in (two_stage, categories) if task.suits(sheet)), options)
        trials = task.read(replace(trials, no_categories=_no_feedback(sheet)), sheet)
    if "reason" not in trials.table:  # a schedule
        trials = replace(trials, no_go=withheld_label(trials, trials.choice, None))
        trials = trials.with_columns(reason=pd.Series(index=trials.table.index, dtype="str"))
    return _with_input_columns(trials, sheet)


def _no_feedback(sheet: Sheet) -> str:
    for header in sheet.roles.of("outcome", "reward"):
        return str(sheet.error("the feedback is missing on every trial.", header))
    return str(sheet.error(f"no column for 'outcome' or 'reward'. {feedback_advice()}"))


def _feature(sheet: Sheet, header: str) -> np.ndarray:
    values = sheet.measures(header, "A feature needs one on every trial.")
    sheet.refuse(header, np.isnan(values), "is not a number. A feature needs one on every trial.")
    return values


def _with_input_columns(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    """With the input's columns beside the tidy ones, and what each role was read from."""
    roles, tidy = sheet.roles, trials.table
    # A column gives way to the tidy one of its name, and is kept if it says anything more.
    displaced = [role for role in tidy if roles[role] != (role,)]
    if "reward" in tidy:
        displaced.append("outcome")
    if roles["block"] == ("block",) and sheet.frame["block"].dtype.kind not in "iuf":
        displaced.append("block")
    renamed = {h: h for h in sheet.headers} | set_aside(sheet.headers, displaced)
    columns = {name: None if name in tidy else sheet.plain(h) for h, name in renamed.items()}
    columns |= {role: tidy[role] for role in (*ROLES, "reason") if role in tidy}
    # Whether each role that has no tidy column was read.
    was_read = dict.fromkeys(ONLY_NUMBERED, trials.scale is None) | {
        "features": True,
        "probability": trials.chances.size,
        "reward": trials.scheduled.size and len(roles["reward"]) > 1,
        "initial_value": trials.initial_value is not None,
    }
    used = [role for role in ROLES if role in tidy or (was_read.get(role) and sheet.header(role))]
    return replace(
        trials,
        table=pd.DataFrame(columns, copy=False),
        roles={role: tuple(renamed.get(h, h) for h in roles[role]) for role in used},
        carried=tuple(renamed[header] for header in trials.carried),
        notes=tuple(sheet.notes),
    )
