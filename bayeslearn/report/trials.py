"""How the data were read, and what became of every trial."""

from bayeslearn.data.ledger import COUNTS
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
        f"{role} from {listed(headers)}" for role, headers in coded.roles.items() if headers
    )
    flags = {
        "Not clearly better than chance": ledger["at_chance"],
        "Gave one response only": ledger["one_response"],
        "No trial scored": ledger["unscored"] == ledger["trials"],
    }
    flagged = [
        f"{flag} ({who.sum()}): {listed(ledger['participant'][who], 20)}."
        for flag, who in flags.items()
        if who.any()
    ]
    headers = _COUNT_NAMES | {"at_chance": "at chance", "one_response": "one response"}
    shown = ledger.rename(columns=headers).rename(columns=str.capitalize)
    shown = shown[[*shown.columns.drop("Reasons"), "Reasons"]]
    note = (
        "A censored trial is scored as being that slow or that fast. An unscored trial is absent "
        "from the likelihood, but its outcome still teaches."
    )
    blocks: list[Block | None] = [
        Text(f"{coded.source}: {len(coded):,} trials, {account(found)}.", points=coded.notes),
        Text(f"Columns: {columns}.", "aside"),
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
        places = [
            f"row {x.row}"
            + f" of {x.file}" * bool(found.trials.file_column)
            + f" (participant {x.participant}"
            + (f", value {x.value:g})" if x.value == x.value else ")")
            for x in rows.head(_MOST_LISTED).itertuples()
        ]
        listing = f" In {', '.join(places)}." if len(rows) <= _MOST_LISTED else ""
        points.append(f"{str(reason).capitalize()}: {len(rows):,}.{listing}")
    lead = "Trials censored or unscored."
    return [
        Text("Every one is in tables/trials-not-scored.csv.", lead=lead, points=points),
        Data("trials-not-scored", table),
    ]
