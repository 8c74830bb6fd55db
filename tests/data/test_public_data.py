"""The public data sets, unedited. Expected counts are from their documentation."""

import numpy as np
import pandas as pd
import pytest

from bayeslearn.data.describe import describe
from bayeslearn.data.ledger import ledger, unscored_rows
from bayeslearn.data.scales import heaping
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
    assert np.isnan(coded.payoff).sum() == 21
    paid = raw[reward.get("reward", "reward")].to_numpy()[coded.row]
    np.testing.assert_array_equal(coded.payoff[coded.scored], paid[coded.scored])
    assert (coded.no_categories is None) == (reward == {"reward": "outcome"})
    assert len(read_trials(path, columns, keep={"excl": False}).participants) == 55


def test_rouhani_ratings(public_data):
    columns = {"cue": "deck", "response": "estimate", "outcome": "reward"}
    coded = read_trials(public_data / "rouhani2021/exp2_learning.csv", columns).coded("rating")
    unscored = unscored_rows(coded)
    assert (len(coded.participants), len(unscored)) == (685, 136)
    assert unscored["value"].dropna().tolist() == [-3]
    assert heaping(coded) == (10, pytest.approx(0.86, abs=0.005))


MILETIC = "cue=set response=choice"
SETS = {  # roles, options; people, options on offer
    "miletic2021/exp2_speed_accuracy": (f"{MILETIC} probability=p0,p1", {}, 19, 2),
    "miletic2021/exp4_three_options": (f"{MILETIC} probability=p0,p1,p2", {}, 34, 3),
    "fontanesi2019/trials": (
        "run=block_label options=cor_option,inc_option reward=f_cor,f_inc response=accuracy",
        {"positions": (1, 0)},
        *(27, 2),
    ),
    "reversal3-zorowitz2023/trials": ("reward=outcome", {}, 386, 3),
    "twostep-zorowitz2023/trials": ("response=choice1 response_2=choice2", {}, 400, 2),
    "gonogo-zorowitz2023/trials": ("run=session reward=outcome", {}, 110, 2),
    "retest-vrizzi2025/trials": (
        "cue=pair reward=outcome forgone=outcome_unchosen rt=",
        {},
        169,
        2,
    ),
    "igt-steingroever2015/trials": ("reward=gain loss=loss", {}, 617, 4),
    "rlwm-collins2012/trials": ("run=block", {"missing": -1}, 79, 3),
    "lewandowsky2011/trials": ("run=type features=x1,x2,x3 outcome=category", {}, 113, 2),
    "rr98/trials": ("", {"upper": "light", "keep": {"outlier": 0}}, 3, 2),
    "cavanagh2011/trials": ("", {}, 14, 2),
}


@pytest.mark.parametrize("name", SETS)
def test_other_tasks_keep_every_row_in_order(name, public_data):
    roles, options, people, slots = SETS[name]
    path = public_data / f"{name}.csv"
    trials = read_trials(path, dict(role.split("=") for role in roles.split()), **options)
    coded, raw = trials.coded(trials.kind), pd.read_csv(path)
    assert (len(coded.participants), coded.offered.shape[1]) == (people, slots)
    np.testing.assert_array_equal(coded.row, np.flatnonzero(raw.get("outlier", 0 * raw.index) == 0))
    assert f"of {people} participants" in describe(trials)
