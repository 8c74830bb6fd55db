"""How the data were read, and what became of every trial."""

import pandas as pd

from bayeslearn.data.ledger import COUNTS, flagged_people
from bayeslearn.data.wording import listed
from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.findings import Findings

_COUNT_NAMES = {name: name.replace("_", " as ") for name in COUNTS}
_MOST_LISTED = 10


def account(found: Findings) -> str:
    totals = {words: found.ledger[name].sum() for name, words in _COUNT_NAMES.items()}
    if totals["scored"] == len(found.trials):
        return "all scored"
    return ", ".join(f"{total:,} {words}" for words, total in totals.items() if total)


def simulation_notice(found: Findings) -> Text | None:
    if not found.trials.simulated:
        return None
    return Text(" ".join(found.origin), "warning", "Simulated data.")


def section(found: Findings) -> Section:
    coded, ledger = found.trials, found.ledger
    columns = "; ".join(
        role if headers == (role,) else f"{role} from {listed(headers)}"
        for role, headers in coded.roles.items()
        if headers
    )
    flagged = flagged_people(ledger)
    headers = _COUNT_NAMES | {"at_chance": "at chance", "one_response": "one response"}
    shown = ledger.rename(columns=headers).rename(columns=str.capitalize)
    shown = shown[[*shown.columns.drop("Reasons"), "Reasons"]]
    note = (
        "A censored trial is scored as being that slow or that fast. An unscored trial is absent "
        "from the likelihood, but any feedback that it gave still teaches."
    )
    blocks: list[Block | None] = [
        Text(f"{len(coded):,} trials from {coded.source}: {account(found)}.", points=coded.notes),
        Text(f"Columns used: {columns}.", "aside"),
        Text("Nobody was excluded for this.", "warning", "People to look at.", flagged)
        if flagged
        else None,
        *_not_scored(found),
        Table("ledger", ledger, "The ledger of each person's trials", shown, note),
        Data("block-by-cue", found.behaviour),
    ]
    return Section("Data", blocks)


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
