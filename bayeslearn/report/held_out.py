"""How well the fits predict trials that they have not seen."""

import pandas as pd

from bayeslearn.comparison import criteria
from bayeslearn.data.wording import counted
from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.findings import Findings
from bayeslearn.report.numbers import differences, number, numbers

_NOTE = (
    "The log predictive density of each trial, given the trials before it, is averaged over the "
    "posterior and summed. Higher is better. Someone who was not fitted is drawn from the group."
)


def section(found: Findings) -> Section | None:
    held = found.held_out
    if held is None:
        return None
    totals, people = summary(held.scores), held.scores.index.unique("participant")
    strangers = len(held.scores.query("new_participant").index.unique("participant"))
    gap = f"Δ ± SE across {'participants' if len(people) > 1 else 'trials'}"
    shown = {
        "Model": totals["model"],
        "elpd": numbers(totals["elpd"], 1),
        "Per trial": numbers(totals["per_trial"], 3),
        gap: differences(totals["elpd_diff"], totals["dse"]) if len(totals) > 1 else None,
    }
    blocks: list[Block] = [
        Text(
            f"{counted(len(held.scores), 'scored trial')} of {held.source} were not fitted. They "
            f"are those of {counted(len(people), 'participant')}, of whom {strangers or 'none'} "
            f"{'was' if strangers < 2 else 'were'} new."
        ),
        Table("held-out", totals, "Scores", shown, _NOTE),
        Data("held-out-trials", held.scores.stack().rename("score").reset_index()),
        *held.plates,
    ]
    return Section("Held-out trials", blocks, {"trials": "held-out"}, folded=True)


def verdict(found: Findings) -> Text | None:
    if found.held_out is None:
        return None
    totals = summary(found.held_out.scores)
    text = f"{totals['model'][0]} scores {number(totals['per_trial'][0], 3)} a trial."
    if len(totals) > 1:
        gap, error = (number(abs(totals[x][1]), 1) for x in ("elpd_diff", "dse"))
        text += f" It is ahead of {totals['model'][1]} by {gap} in all (SE {error})."
    return Text(text, lead="Held-out trials.")


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, best first."""
    totals = scores.sum().sort_values(ascending=False)
    gaps = criteria.differences(scores, totals.index[0])
    people = criteria.by_person(gaps)
    columns = {"elpd": totals, "per_trial": scores.mean(), "elpd_diff": gaps.sum()}
    columns["dse"] = criteria.standard_error(people if len(people) > 1 else gaps)
    return pd.DataFrame(columns).loc[totals.index].reset_index()
