"""A sheet's rows as the arrays that one kind of model is fitted to."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayeslearn.data import choices, ratings
from bayeslearn.data.cells import TRUTH, to_numbers
from bayeslearn.data.coded import CodedTrials, Kind, Scale
from bayeslearn.data.options import Options
from bayeslearn.data.order import Layout
from bayeslearn.data.roles import Roles, missing_role
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.table import category_column, reasons, set_aside, statuses
from bayeslearn.data.timing import read_times
from bayeslearn.data.wording import counted, mapping
from bayeslearn.errors import InputError
from bayeslearn.status import SCORED

_MEASURES = ("probability", "outcome", "reward", "response", "rt")


@dataclass
class _Measures:
    """What was shown and answered, in the sheet's row order. Absent roles have no entry."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # in coded units
    tidy: dict[str, np.ndarray | pd.Series] = field(default_factory=dict)  # in the user's
    categories: tuple[str, str] | None = None
    scale: Scale | None = None


def code(
    sheet: Sheet,
    roles: Roles,
    layout: Layout,
    options: Options,
    kind: Kind,
    responses: bool,
    notes: list[str],
) -> CodedTrials:
    headers = _needed_headers(sheet, roles, kind, responses)
    if kind == "rating":
        measures = _rating_measures(sheet, headers, options, notes)
    else:
        timed = kind == "timed-choice"
        measures = _choice_measures(sheet, headers, timed, layout.people.codes, options, notes)
    order = layout.order
    if "outcome" in measures.tidy:
        _note_untaught(sheet, measures.arrays["outcome"], notes)

    def ordered(name: str) -> np.ndarray:
        return (
            measures.arrays[name][order] if name in measures.arrays else np.full(len(sheet), np.nan)
        )

    response = ordered("response")
    rt = ordered("rt") if "rt" in measures.arrays else None
    status, time = statuses(response, rt, options.deadline, options.rt_window)
    if "response" not in headers:
        status = np.full(len(sheet), SCORED)
    table, sources = _table(sheet, roles, layout, measures)
    table["reason"] = reasons(status, response, ordered("given") if kind == "rating" else response)
    return CodedTrials(
        kind=kind,
        participants=layout.people.names,
        offsets=np.concatenate([[0], np.cumsum(layout.people.counts())]),
        row=sheet.row[order],
        position=layout.position,
        cue_labels=layout.cues.labels,
        cues=layout.cues.slots.take(layout.cues.patterns.codes[order], axis=0),
        outcome=ordered("outcome"),
        response=response,
        reward=ordered("reward"),
        time=time,
        status=status,
        block=layout.block[order],
        probability=ordered("probability"),
        table=table,
        input_index=sheet.input_index,
        categories=measures.categories,
        scale=measures.scale,
        deadline=options.deadline if kind == "timed-choice" else None,
        rt_window=options.rt_window if kind == "timed-choice" else None,
        source=sheet.source,
        simulated=is_simulated(sheet),
        notes=tuple(notes),
        roles=sources,
        line=None if sheet.line is None else sheet.line[order],
        file_column=sheet.file_column,
    )


def _note_untaught(sheet: Sheet, outcome: np.ndarray, notes: list[str]) -> None:
    if (untaught := np.isnan(outcome)).any():
        notes.append(
            f"There is no outcome, and so no learning, on {counted(int(untaught.sum()), 'trial')} "
            f"(the first is {sheet.place(int(untaught.argmax()))})."
        )


def is_simulated(sheet: Sheet) -> bool:
    headers = [header for header in sheet.headers if header_key(header) == "simulated"]
    marks = [name.casefold() for header in headers for name in sheet.labels(header).names]
    return any(mark == "1" or TRUTH.get(mark) for mark in marks)


def _needed_headers(sheet: Sheet, roles: Roles, kind: Kind, responses: bool) -> dict[str, str]:
    named = {role: roles[role][0] for role in _MEASURES if roles.get(role)}
    headers = {role: header for role, header in named.items() if sheet.has_values(header)}
    teachers = ["outcome"] if kind == "rating" else ["outcome", "reward"]
    if not responses and kind != "rating":
        teachers.append("probability")
    needs = [teachers]
    if responses or ("reward" in headers and not {"outcome", "probability"} & set(headers)):
        needs.insert(0, ["response"])
    if responses and kind == "timed-choice":
        needs.append(["rt"])
    for alternatives in needs:
        if any(role in headers for role in alternatives):
            continue
        if empty := next((role for role in alternatives if role in named), None):
            raise InputError(f"{sheet.source}, column {named[empty]!r}: every {empty} is missing.")
        advice = _outcome_advice(sheet, named, kind) if alternatives is teachers else ""
        raise missing_role(sheet, alternatives[0], advice)
    if "response" not in headers:  # a reward and a time belong to a response
        return {role: headers[role] for role in ("probability", "outcome") if role in headers}
    return headers


def _outcome_advice(sheet: Sheet, named: dict[str, str], kind: Kind) -> str:
    feedback = [header for header in sheet.headers if header_key(header) == "feedback"]
    header = named.get("reward") or (feedback[0] if feedback else "HEADER")
    if kind == "rating":
        return f"Name the values to be predicted with {mapping('outcome', header)}."
    return (
        f"Name the correct category with {mapping('outcome', header)}, or the chosen option's "
        f"payoff with {mapping('reward', header)}."
    )


def _rating_measures(
    sheet: Sheet, headers: dict[str, str], options: Options, notes: list[str]
) -> _Measures:
    outcome = ratings.read_values(sheet, headers["outcome"])
    given = np.full(len(sheet), np.nan)
    if "response" in headers:
        given = ratings.read_values(sheet, headers["response"])
        if options.scale is None:
            ratings.check_default_scale(sheet, headers["response"], given, outcome)
    scale = ratings.find_scale(given, options.scale)
    notes.append(
        f"The scale runs from {scale.low:g} to {scale.high:g} in steps of {scale.step:g}: "
        f"{scale.points} possible responses."
    )
    measures = _Measures({"outcome": outcome, "given": given}, {"outcome": outcome}, scale=scale)
    if "response" in headers:
        response = ratings.code_ratings(sheet, headers["response"], given, scale, notes)
        measures.arrays["response"], measures.tidy["response"] = response, given
    ratings.check_outcomes(sheet, headers["outcome"], outcome, scale, notes)
    return measures


def _choice_measures(
    sheet: Sheet,
    headers: dict[str, str],
    timed: bool,
    person: np.ndarray,
    options: Options,
    notes: list[str],
) -> _Measures:
    labelled: dict[str, str] = {
        role: headers[role] for role in ("response", "outcome") if role in headers
    }
    columns = choices.choice_columns(sheet, labelled, headers.get("rt"), notes)
    if "outcome" in columns and "reward" in headers:
        if not options.columns.get("outcome") and _outcome_is_payoff(sheet, headers, columns):
            notes.append(f"{headers['outcome']!r} is not the correct category, and is not used.")
            del columns["outcome"]
        else:
            notes.append(f"{headers['reward']!r} is not used, as {headers['outcome']!r} is given.")
    categories = choices.find_categories(sheet, columns, options.upper, notes)
    arrays = {role: column.signs(categories) for role, column in columns.items()}
    if timed and "rt" in headers:
        signed = categories in (("1", "0"), ("1", "-1"))
        arrays["rt"], arrays["response"] = read_times(
            sheet, headers["rt"], arrays["response"], signed, person, options, notes
        )
    if "probability" in headers:
        arrays["probability"] = choices.read_probability(sheet, headers["probability"], notes)
    tidy: dict[str, np.ndarray | pd.Series] = dict(arrays)
    tidy |= {role: category_column(arrays[role], categories) for role in columns}
    if "outcome" in columns and "response" in columns:
        arrays["reward"] = choices.implied_reward(arrays["response"], arrays["outcome"])
    elif "reward" in headers:
        tidy["reward"] = payoff = choices.read_payoffs(sheet, headers["reward"])
        earned = np.where(np.isnan(arrays["response"]), np.nan, payoff)
        arrays["reward"], rewarded = choices.rescale_payoffs(earned, headers["reward"], notes)
        arrays["outcome"] = choices.implied_outcome(arrays["response"], earned, rewarded)
    return _Measures(arrays, tidy, categories)


def _outcome_is_payoff(
    sheet: Sheet, headers: dict[str, str], columns: dict[str, choices.Column]
) -> bool:
    """Whether an `outcome` beside a `reward` is one more name for the payoff."""
    outcome, reward = (to_numbers(sheet.frame[headers[role]]) for role in ("outcome", "reward"))
    both = np.isfinite(outcome) & np.isfinite(reward)
    if not both.any():
        return False
    if not choices.labels_agree(columns):
        return len(set(columns["outcome"].keys) & set(columns["response"].keys)) < 2
    lower = (to_numbers(sheet.frame[headers["response"]]) <= 0) & both
    # After the lower response, a category and a reward always disagree.
    return bool(lower.any() and ((outcome > 0) == (reward > 0))[lower].mean() > 0.9)


def _table(
    sheet: Sheet, roles: Roles, layout: Layout, measures: _Measures
) -> tuple[pd.DataFrame, Roles]:
    """The input's columns and the tidy ones in learning order, and what each role was read from."""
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
    tidy |= {role: measures.tidy[role] for role in _MEASURES if role in measures.tidy}
    # A column gives way to the tidy one of its name, and is kept if it says anything more.
    displaced = [role for role in tidy if roles.get(role) != (role,)] + ["reason"]
    if "reward" in tidy:
        displaced.append("outcome")
    if roles.get("block") == ("block",) and sheet.frame["block"].dtype.kind not in "iuf":
        displaced.append("block")
    renamed = set_aside(sheet.headers, displaced)
    plain = {renamed.get(h, h): h for h in sheet.headers}
    columns = {
        name: tidy[name] if name in tidy else sheet.plain(plain[name]) for name in plain | tidy
    }
    table = pd.DataFrame(columns, copy=False).iloc[layout.order].reset_index(drop=True)
    return table, {role: tuple(renamed.get(h, h) for h in roles.get(role, ())) for role in tidy}


def _whole_if_possible(values: np.ndarray) -> np.ndarray:
    whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values
