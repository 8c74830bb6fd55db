"""How a file was understood, as text for a person to check."""

import textwrap

import numpy as np
import pandas as pd

from bayeslearn.data.cells import to_numbers
from bayeslearn.data.coded import KIND_NAMES, CodedTrials, Kind
from bayeslearn.data.ledger import COUNTS, flagged_people, ledger, unscored_rows
from bayeslearn.data.roles import ONLY_NUMBERED
from bayeslearn.data.scoring import NO_RESPONSE
from bayeslearn.data.trials import Trials
from bayeslearn.data.wording import counted, listed, mapping

MOST_PEOPLE = 100
MOST_ROWS = 10


def describe(trials: Trials, kind: Kind | None = None) -> str:
    """The columns, the notes and the ledger. Raises what a fit of this kind would raise."""
    coded = trials.coded(kind or trials.kind, responses=not trials.is_schedule)
    form = "a schedule of " if trials.is_schedule else ""
    title = (
        f"{coded.source}: {counted(len(coded), 'trial')} of "
        f"{counted(len(coded.participants), 'participant')}, read as {form}{KIND_NAMES[coded.kind]}"
        + f" among {coded.task}" * bool(coded.labels)
        + (" (simulated)" if coded.simulated else "")
    )
    sections = {
        "Columns": _columns(trials, coded),
        "Notes": _bullets([*coded.notes, *_advice(coded)]),
    }
    if not trials.is_schedule:
        account = ledger(coded)
        sections |= {
            "Ledger": _ledger_lines(account),
            "Unscored trials": _unscored_lines(coded),
            "People to look at": _bullets(flagged_people(account)),
        }
    blocks = ["\n  ".join([name, *lines]) for name, lines in sections.items() if lines]
    return "\n\n".join([title, *blocks])


def _bullets(sentences: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        96, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
    )
    return [line for sentence in sentences for line in wrapper.wrap(sentence)]


def _aligned(rows: list[list[str]], right: range = range(0)) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[i]) if i in right else cell.ljust(widths[i])
            for i, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]


def _columns(trials: Trials, coded: CodedTrials) -> list[str]:
    named = {r: [h] if isinstance(h, str) else h for r, h in trials.roles.items()}
    rows = [[r, ", ".join(named.get(r, ["-"])), _content(coded, r)] for r in coded.roles]
    used = {header for role in coded.roles for header in named.get(role, ())}
    others = [header for header in trials.headers if header not in used]
    lines = _aligned([["role", "column", "understood as"], *rows])
    return lines + (textwrap.wrap(f"Other columns: {listed(others, 30)}", 96) if others else [])


def _content(coded: CodedTrials, role: str) -> str:
    if role == "participant":
        return listed(coded.participants, 5)
    if role == "cue":
        return f"{counted(len(coded.cue_labels), 'cue')}: {listed(coded.cue_labels, 5)}"
    if role == "run":
        return f"{counted(int((coded.position == 1).sum()), 'run')} in all"
    if role == "options":
        return f"{counted(len(coded.labels), 'option')}: {listed(coded.labels, 5)}"
    choices = {
        "response": (coded.choice, coded.labels),
        "outcome": (coded.correct, coded.labels),
        "state": (coded.state, coded.state_labels),
        "response_2": (coded.choice_2, coded.labels_2),
    }
    codes, labels = choices.get(role, (coded.choice, ()))
    if labels:
        empty, *counts = np.bincount(codes + 1, minlength=len(labels) + 1)
        bounds = labels is coded.categories and "options" not in coded.roles
        marks = ("A = ", "B = ") if bounds else ("",) * 5
        parts = zip(marks, labels, counts, strict=False)
        content = ", ".join(f"{mark}{label!r} ({count:,})" for mark, label, count in parts)
        content += f" and {len(labels) - 5:,} more" * (len(labels) > 5)
    else:
        headers = coded.roles[role] if role in ONLY_NUMBERED or role not in coded.table else [role]
        values = np.concatenate([to_numbers(coded.table[header]) for header in headers])
        content = f"{np.fmin.reduce(values):g} to {np.fmax.reduce(values):g}"
        if role == "rt":
            content += f" s, mean {np.mean(values, where=~np.isnan(values)):.3g} s"
        empty = np.isnan(values).sum()
    return content + (f"; {empty:,} empty" if empty else "")


def _advice(coded: CodedTrials) -> list[str]:
    if "response" not in coded.roles:
        return [f"No responses were found to fit. Name their column with {mapping('response')}."]
    if coded.kind != "timed-choice" or coded.deadline is not None:
        return []
    missed = (coded.table["reason"][~coded.scored] == NO_RESPONSE).sum()
    advice = f"Missed with no recorded time: {counted(missed, 'response')}."
    return [f"{advice} Set deadline to score them."] if missed else []


def _ledger_lines(account: pd.DataFrame) -> list[str]:
    counts = ["trials", *COUNTS]
    shown = account
    if len(account) > MOST_PEOPLE:  # those who lose the most trials
        shown = account.loc[(account["trials"] - account["scored"]).nlargest(MOST_PEOPLE).index]
    rows = [["participant", *(name.replace("_", " ") for name in counts), "reasons"]]
    for person in shown.sort_index().to_dict("records"):
        rows.append([person["participant"], *(f"{person[c]:,}" for c in counts), person["reasons"]])
    rows.append(["all", *(f"{account[name].sum():,}" for name in counts), ""])
    lines = _aligned(rows, right=range(1, len(counts) + 1))
    if len(shown) < len(account):
        lines.append(
            f"Shown: the {len(shown)} of {len(account):,} with the most trials not scored."
        )
    return lines


def _unscored_lines(coded: CodedTrials) -> list[str]:
    unscored = unscored_rows(coded)
    # A stray value matters more than one more missed response.
    shown = unscored.loc[unscored["value"].isna().sort_values(kind="stable").index[:MOST_ROWS]]
    lines = [
        f"{row['file']}, row {row['row']}, participant {row['participant']}: {row['reason']}"
        + ("" if np.isnan(row["value"]) else f" ({row['value']:g})")
        for row in shown.to_dict("records")
    ]
    return lines + [f"and {len(unscored) - len(lines):,} more"] * (len(unscored) > len(lines))
