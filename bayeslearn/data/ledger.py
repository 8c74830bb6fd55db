"""An account of every trial: which were scored, which were not and why."""

import numpy as np
import pandas as pd

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.table import NO_TIME, OFF_SCALE, TOO_FAST, TOO_SLOW
from bayeslearn.data.tasks.chance import at_chance
from bayeslearn.data.wording import listed
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

COUNTS = {"scored": SCORED, "censored_slow": SLOW, "censored_fast": FAST, "unscored": UNSCORED}


def ledger(coded: CodedTrials) -> pd.DataFrame:
    """A row per participant. The four counts add up to `trials`.

    `at_chance` marks people whose responses follow neither the outcomes nor each cue's mean
    outcome (one-sided tests at 5%), and `one_response` those who never varied their response.
    """
    starts, trials = coded.offsets[:-1], np.diff(coded.offsets)
    counts = {name: coded.per_person(coded.status == status) for name, status in COUNTS.items()}
    answers = coded.per_person(~np.isnan(coded.response))
    given = 0 * coded.response + coded.choice if coded.labels else coded.response
    constant = np.fmin.reduceat(given, starts) == np.fmax.reduceat(given, starts)
    return pd.DataFrame(
        {
            "participant": coded.participants,
            "trials": trials,
            **counts,
            "reasons": _reasons(coded),
            "at_chance": at_chance(coded),
            "one_response": constant & (answers > 1),
        }
    )


def flagged_people(account: pd.DataFrame) -> list[str]:
    """A sentence for each kind of person in a `ledger` who deserves a look."""
    flags = {
        "Not clearly better than chance": account["at_chance"],
        "Gave one response only": account["one_response"],
        "No trial scored": account["unscored"] == account["trials"],
    }
    return [
        f"{flag} ({who.sum()}): {listed(account['participant'][who], 20)}."
        for flag, who in flags.items()
        if who.any()
    ]


def unscored_rows(coded: CodedTrials, censored: bool = False) -> pd.DataFrame:
    """The trials that are not scored, in input order; with `censored`, the censored ones too.

    `row` is the row number in the file, or the index label in a DataFrame.
    """
    trials = np.flatnonzero(coded.status != SCORED if censored else ~coded.scored)
    trials = trials[np.argsort(coded.row[trials])]
    table = coded.table.take(trials).reset_index(drop=True)
    value = pd.Series(np.nan, index=table.index)
    for role, causes in {"response": [OFF_SCALE], "rt": [NO_TIME, TOO_SLOW, TOO_FAST]}.items():
        if (caused := table["reason"].isin(causes)).any():
            value = value.mask(caused, table[role])
    row = coded.input_index[coded.row[trials]] if coded.line is None else coded.line[trials]
    return pd.DataFrame(
        {
            "file": table[coded.file_column] if coded.file_column else coded.source,
            "row": row.tolist(),
            "participant": table["participant"],
            "reason": table["reason"],
            "value": value,
        }
    )


def _reasons(coded: CodedTrials) -> list[str]:
    trials = np.flatnonzero(coded.status != SCORED)
    codes, names = coded.table["reason"].take(trials).factorize(sort=True)
    counts = np.zeros((len(coded.participants), len(names)), dtype=np.int64)
    np.add.at(counts, (np.searchsorted(coded.offsets, trials, side="right") - 1, codes), 1)
    causes = names.tolist()
    return [
        "; ".join(f"{cause}: {count}" for cause, count in zip(causes, row, strict=True) if count)
        for row in counts.tolist()
    ]
