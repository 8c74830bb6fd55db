"""An account of every trial: which were scored, which were not and why."""

import numpy as np
import pandas as pd

from bayeslearn.data.cells import combined
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.table import NO_TIME, OFF_SCALE, TOO_FAST, TOO_SLOW
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

ONE_SIDED_5_PERCENT = 1.645
FEWEST_TO_JUDGE = 10
COUNTS = {"scored": SCORED, "censored_slow": SLOW, "censored_fast": FAST, "unscored": UNSCORED}


def ledger(coded: CodedTrials) -> pd.DataFrame:
    """A row per participant. The four counts add up to `trials`.

    `at_chance` marks people whose responses follow neither the outcomes nor each cue's mean
    outcome (one-sided tests at 5%), and `one_response` those who never varied their response.
    """
    person, people = coded.person, len(coded.participants)
    by_status = np.bincount(person * 4 + coded.status, minlength=people * 4).reshape(people, 4)
    starts = coded.offsets[:-1]
    answers = np.bincount(person, ~np.isnan(coded.response), people)
    constant = np.fmin.reduceat(coded.response, starts) == np.fmax.reduceat(coded.response, starts)
    return pd.DataFrame(
        {
            "participant": coded.participants,
            "trials": np.diff(coded.offsets),
            **{name: by_status[:, status] for name, status in COUNTS.items()},
            "reasons": _reasons(coded, person),
            "at_chance": _at_chance(coded, person),
            "one_response": constant & (answers > 1),
        }
    )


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


def _reasons(coded: CodedTrials, person: np.ndarray) -> list[str]:
    trials = np.flatnonzero(coded.status != SCORED)
    codes, names = coded.table["reason"].take(trials).factorize(sort=True)
    counts = np.zeros((len(coded.participants), len(names)), dtype=np.int64)
    np.add.at(counts, (person[trials], codes), 1)
    causes = names.tolist()
    return [
        "; ".join(f"{cause}: {count}" for cause, count in zip(causes, row, strict=True) if count)
        for row in counts.tolist()
    ]


def _at_chance(coded: CodedTrials, person: np.ndarray) -> np.ndarray:
    people = len(coded.participants)
    group = combined(np.cumsum(coded.position == 1), *coded.cues.T)
    taught = ~np.isnan(coded.outcome)
    usable = taught & ~np.isnan(coded.response)
    totals = np.bincount(group, np.where(taught, coded.outcome, 0))
    cue_mean = (totals / np.maximum(np.bincount(group, taught), 1))[group[usable]]
    person, response = person[usable], coded.response[usable]
    count = np.bincount(person, minlength=people)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(person, values, people)

    def centred(values: np.ndarray) -> np.ndarray:
        # Choices keep their zero: always picking the better option is not chance.
        if coded.scale is None:
            return values
        return (values - (total(values) / np.maximum(count, 1))[person]) / coded.scale.step

    response = centred(response)
    spread = total(response**2) / np.maximum(count, 1)
    chance = count >= FEWEST_TO_JUDGE
    # Cue means have more power; the outcomes themselves cover tasks whose rule reverses.
    for target in (centred(cue_mean), centred(coded.outcome[usable])):
        chance &= total(response * target) <= ONE_SIDED_5_PERCENT * np.sqrt(
            spread * total(target**2)
        )
    if coded.scale is not None:  # with one cue, a good rating has nothing to vary with
        chance &= total(centred(cue_mean) ** 2) > 1e-9
    return chance
