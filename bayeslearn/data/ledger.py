"""An account of every trial: which were scored, which were not and why, and who guessed."""

import numpy as np
import pandas as pd

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.scoring import NO_TIME, OFF_SCALE, TOO_FAST, TOO_SLOW
from bayeslearn.data.wording import listed
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

COUNTS = {"scored": SCORED, "censored_slow": SLOW, "censored_fast": FAST, "unscored": UNSCORED}
ONE_SIDED_5_PERCENT = 1.645
FEWEST_TO_JUDGE = 10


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
            "at_chance": _at_chance(coded),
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
    causes = coded.table["reason"].take(trials)
    reasons: list[list[str]] = [[] for _ in coded.participants]
    for (person, cause), count in causes.groupby([coded.person[trials], causes]).size().items():
        reasons[person].append(f"{cause}: {count}")
    return list(map("; ".join, reasons))


def _at_chance(coded: CodedTrials) -> np.ndarray:
    if coded.offered.shape[1] > 2:
        return _seldom_correct(coded)
    usable = ~np.isnan(coded.outcome) & ~np.isnan(coded.response)
    count = coded.per_person(usable)
    skipped = np.flatnonzero(~usable)

    def centred(values: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[skipped] = 0
        if coded.scale is not None:  # choices keep their zero: always choosing well is not chance
            means = coded.per_person(values) / np.maximum(count, 1)
            values -= np.repeat(means, np.diff(coded.offsets))
            values[skipped] = 0
        return values

    response, cue_means = centred(coded.response), centred(coded.cue_means)
    variance = coded.per_person(response**2) / np.maximum(count, 1)
    chance = count >= FEWEST_TO_JUDGE
    # Cue means have more power; the outcomes themselves cover tasks whose rule reverses.
    for target in (centred(coded.outcome), cue_means):
        spread = coded.per_person(target**2)
        bound = ONE_SIDED_5_PERCENT * np.sqrt(variance * spread)
        chance &= coded.per_person(response * target) <= bound
    if coded.scale is not None:  # with one cue, a good rating has nothing to vary with
        chance &= spread > 1e-9 * coded.scale.step**2
    return chance


def _seldom_correct(coded: CodedTrials) -> np.ndarray:
    usable = (coded.choice >= 0) & (coded.correct >= 0)
    guess = usable / (coded.offered >= 0).sum(axis=1)
    surplus = coded.per_person((usable & (coded.choice == coded.correct)) - guess)
    bound = ONE_SIDED_5_PERCENT * np.sqrt(coded.per_person(guess * (1 - guess)))
    return (coded.per_person(usable) >= FEWEST_TO_JUDGE) & (surplus <= bound)
