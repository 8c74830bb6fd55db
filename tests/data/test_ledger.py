import subprocess
import sys

import numpy as np
import pandas as pd

from bayeslearn.data.describe import describe
from bayeslearn.data.designs import schedule
from bayeslearn.data.ledger import ledger, unscored_rows
from bayeslearn.data.trials import as_coded, read_trials


def test_every_trial_is_accounted_for(choices, write):
    trials = read_trials(write("Title\n" + choices.to_csv(index=False)), rt_window=(0.6, 1.3))
    coded = trials.coded("timed-choice")
    account = ledger(coded)
    counts = account[["trials", "scored", "censored_slow", "censored_fast", "unscored"]]
    assert counts.to_numpy().tolist() == [[3, 1, 0, 1, 1], [3, 2, 1, 0, 0]]
    assert account["reasons"][0] == "faster than the limit: 1; no response: 1"
    assert unscored_rows(coded).iloc[0, :4].tolist() == ["trials.csv", 4, "p1", "no response"]
    assert unscored_rows(coded, censored=True)["row"].tolist() == [3, 4, 8]
    text = describe(trials)
    assert "6 trials of 2 participants" in text
    assert "trials.csv, row 4, participant p1: no response" in text


def test_chance_and_one_response_are_flagged():
    outcome = np.tile([1, 0], 20)
    reversal = np.concatenate([outcome[:20], 1 - outcome[20:]])
    people = {
        "learner": (outcome, outcome),
        "guesser": (outcome, np.tile([1, 1, 0, 0], 10)),
        "stuck": (outcome, np.ones(40)),
        "reverser": (reversal, reversal),
    }
    frame = pd.concat(
        pd.DataFrame({"participant": name, "cue": outcome, "outcome": shown, "response": given})
        for name, (shown, given) in people.items()
    )
    account = ledger(as_coded(frame, "choice"))
    assert account["at_chance"].tolist() == [False, True, True, False]
    assert account["one_response"].tolist() == [False, False, True, False]
    ratings = frame.assign(outcome=20 + 50 * frame["outcome"], response=30 + 40 * frame["response"])
    assert ledger(as_coded(ratings, "rating"))["at_chance"].tolist() == [False, True, True, False]


def test_a_schedule_is_described():
    text = describe(read_trials(schedule("chow-1", 1, 2)))
    assert "a schedule of ratings (simulated)" in text and "--column response=HEADER" in text


def test_checking_imports_nothing_heavy():
    script = (
        "import sys, bayeslearn.data.describe, bayeslearn.data.designs;"
        "sys.exit(bool({'numba', 'pymc', 'pytensor', 'arviz', 'xarray'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_chance_among_three_categories():
    outcome = np.tile([0, 1, 2], 20)
    given = [*outcome, *np.repeat([0, 1, 2], 20)]
    cells = {"participant": np.repeat([1, 2], 60), "outcome": [*outcome] * 2, "response": given}
    assert ledger(as_coded(pd.DataFrame(cells), "choice"))["at_chance"].tolist() == [False, True]
