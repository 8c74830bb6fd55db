"""The public data sets, unedited. Expected counts are from their documentation."""

import numpy as np
import pandas as pd
import pytest

from bayeslearn.data.ledger import ledger, unscored_rows
from bayeslearn.data.ratings import heaping
from bayeslearn.data.trials import read_trials


def test_weather_prediction_timeouts_are_censored(public_data):
    trials = read_trials(public_data / "weather-prediction/trials.csv", {"cue": "pattern"})
    account = ledger(trials.coded("timed-choice"))
    assert len(account) == 53
    assert account[["trials", "censored_slow", "unscored"]].sum().tolist() == [14_050, 618, 0]


def test_hddm_pst_keeps_its_order(public_data):
    path = public_data / "hddm-pst/rlddm_data.csv"
    coded, raw = read_trials(path).coded("timed-choice"), pd.read_csv(path)
    assert (len(coded.participants), len(coded.cue_labels)) == (28, 3)
    np.testing.assert_allclose(coded.time, raw["rt"])
    np.testing.assert_array_equal(coded.outcome > 0, raw["response"] == raw["feedback"])


@pytest.mark.parametrize("reward", [{}, {"reward": "reward"}, {"reward": "outcome"}])
def test_miletic_rewards(reward, public_data):
    path = public_data / "miletic2021/exp1.csv"
    columns = {"cue": "stimulus_set", "response": "choiceIsHighP"} | reward
    coded, raw = read_trials(path, columns).coded("timed-choice"), pd.read_csv(path)
    assert np.diff(coded.offsets).tolist() == [208] * 61
    assert np.isnan(coded.outcome).sum() == 21
    won = raw[reward.get("reward", "reward")].to_numpy()[coded.row] == 100
    np.testing.assert_array_equal(
        (coded.outcome == coded.response)[coded.scored], won[coded.scored]
    )
    assert len(read_trials(path, columns, keep={"excl": False}).participants) == 55


def test_rouhani_ratings(public_data):
    columns = {"cue": "deck", "response": "estimate", "outcome": "reward"}
    coded = read_trials(public_data / "rouhani2021/exp2_learning.csv", columns).coded("rating")
    unscored = unscored_rows(coded)
    assert (len(coded.participants), len(unscored)) == (685, 136)
    assert unscored["value"].dropna().tolist() == [-3]
    assert heaping(coded) == (10, pytest.approx(0.86, abs=0.005))
