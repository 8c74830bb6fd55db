"""How the data were read, and what became of every trial."""

import pandas as pd

from bayeslearn.data.ledger import COUNTS, flagged_people
from bayeslearn.data.wording import counted, listed
from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.findings import Findings

_COUNT_NAMES = {name: name.replace("_", " as ") for name in COUNTS}
_MOST_LISTED = 10


def account(found: Findings) -> str:
    coded = found.trials
    totals = {words: found.ledger[name].sum() for name, words in _COUNT_NAMES.items()}
    fates = ", ".join(f"{total:,} {words}" for words, total in totals.items() if total)
    return (
        f"{len(coded):,} {'simulated ' * coded.simulated}trials of "
        f"{counted(len(coded.participants), 'participant')}, from {coded.source} "
        f"({'all scored' if totals['scored'] == len(coded) else fates})"
    )


def section(found: Findings) -> Section:
    coded, ledger = found.trials, found.ledger
    columns = "; ".join(
        role if headers == (role,) else f"{role} from {listed(headers)}"
        for role, headers in coded.roles.items()
        if headers
    )
    flagged = flagged_people(ledger)
    headers = _COUNT_NAMES | {"at_chance": "at chance", "one_response": "one response"}
    # A column that says nothing of anybody is left out.
    order = [*ledger.columns.drop("reasons"), "reasons"]
    shown = {
        headers.get(x, x).capitalize(): ledger[x] for x in order if ledger[x].astype(bool).any()
    }
    notes = {
        "A censored trial is scored as being that slow or that fast.": (
            "censored_slow",
            "censored_fast",
        ),
        "An unscored trial is absent from the likelihood, but its feedback teaches.": ("unscored",),
    }
    note = " ".join(text for text, names in notes.items() if ledger[list(names)].any(axis=None))
    blocks: list[Block | None] = [
        Text(" ".join(found.origin)) if found.origin else None,
        Text(f"Columns used: {columns}.", points=coded.notes),
        Text("Nobody was excluded for this.", "warning", "People to look at.", flagged)
        if flagged
        else None,
        *_not_scored(found),
        Table("ledger", ledger, "The ledger of each person's trials", shown, note),
        Data("block-by-cue", found.behaviour),
    ]
    return Section("Data", blocks, folded=True)


def _not_scored(found: Findings) -> list[Block]:
    table = found.unscored
    if table.empty:
        return []
    points = []
    for reason, rows in table.groupby("reason", sort=False, observed=True):
        few = rows.to_dict("records") if len(rows) <= _MOST_LISTED else []
        places = "; ".join(_place(row, bool(found.trials.file_column)) for row in few)
        points.append(f"{str(reason).capitalize()}: {len(rows):,}{places and f' ({places})'}.")
    lead = "Trials censored or unscored."
    return [
        Text("Every one is in tables/trials-not-scored.csv.", lead=lead, points=points),
        Data("trials-not-scored", table),
    ]


def _place(trial: dict, several_files: bool) -> str:
    file = f" of {trial['file']}" if several_files else ""
    value = "" if pd.isna(trial["value"]) else f", value {trial['value']:g}"
    return f"row {trial['row']}{file}, participant {trial['participant']}{value}"
