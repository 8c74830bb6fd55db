"""Tasks of options, of several categories and of two stages."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeslearn.data.derived import to_frame
from bayeslearn.data.describe import describe
from bayeslearn.data.storage import from_dataset, to_dataset
from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.errors import InputError
from bayeslearn.inference.new_trials import read_like

nan = np.nan
SEQUENCES = json.loads((Path(__file__).parent / "files/tasks.json").read_text())


def coded(cells, columns=None, **options):
    trials = read_trials(pd.DataFrame(cells), columns, **options)
    return trials.coded(trials.kind)


def named(trials, codes):
    return np.array([*trials.labels, ""])[codes].tolist()


@pytest.mark.parametrize("case", SEQUENCES, ids=lambda case: case["model"])
def test_reference_tables(case, assert_same):
    frame = pd.DataFrame(case["trials"])
    trials = read_trials(frame, **case["read_arguments"])
    found = trials.coded(trials.kind)
    given = [str(row["response"] if row["response"] is not None else "") for row in case["trials"]]
    assert named(found, found.choice) == given
    if "reward" in frame:
        assert_array_equal(found.payoff, frame["reward"] - abs(frame.get("loss", 0)))
    assert "12 trials of 1 participant" in describe(trials)
    assert_same(as_coded(to_frame(found), found.kind), found)


def test_options_are_packed_and_payoffs_follow_them():
    cells = {"l": ["x", None, "z"], "m": ["y", "z", None], "r": [None, "x", "y"]}
    cells |= {"pl": [1, nan, 5], "pm": [2, 3, nan], "pr": [nan, 4, nan]}
    columns = {"options": "l,m,r", "reward": "pl,pm,pr"}
    found = coded(
        cells | {"response": ["f", "j", "-1"]}, columns, positions=list("fgj"), missing=-1
    )
    assert named(found, found.offered) == [["x", "y", ""], ["z", "x", ""], ["z", "y", ""]]
    assert named(found, found.choice) == ["x", "x", ""]
    assert_array_equal(found.response, [1, -1, nan])
    assert_array_equal(found.payoffs, [[1, 2, nan], [3, 4, nan], [nan, nan, nan]])
    with pytest.raises(InputError, match="'f' is not one of that row's options.*--positions"):
        coded(cells | {"response": ["f", "j", None]}, columns)
    with pytest.raises(InputError, match="row 0: 'j' is not the position of an option on offer"):
        coded(cells | {"response": "j"}, columns, positions=list("fgj"))


def test_forgone_and_loss():
    cells = {"response": [1, 2, 2, None], "reward": [5, 0, nan, 9], "forgone": [7, nan, nan, 9]}
    assert_array_equal(coded(cells).payoffs, [[7, 5], [0, nan], [nan, nan], [nan, nan]])
    found = coded({"response": [1, 2, 2], "reward": [50, 100, nan], "loss": [-75, nan, 20]})
    assert (found.payoff.tolist(), found.loss.tolist()) == ([-25, 100, -20], [75, 0, 20])
    with pytest.raises(InputError, match="may include it"):
        coded({"response": [1, 2], "reward": [-25, 100], "loss": [75, 0]})


def test_a_cue_offers_its_own_options_if_none_are_shared():
    found = coded({"cue": list("uuvv"), "response": list("abdc"), "reward": [1, 0, 1, 0]})
    assert named(found, found.offered) == [list("ab")] * 2 + [list("cd")] * 2
    assert named(found, found.correct) == list("aadd")
    shared = coded({"cue": list("uuvv"), "response": list("abbc"), "reward": [1, 0, 1, 0]})
    assert named(shared, shared.offered) == [list("abc")] * 4
    with pytest.raises(InputError, match="'c' is the only response to its cue"):
        coded({"cue": list("uuvv"), "response": list("abcc"), "reward": [1, 0, 1, 0]})


def test_three_categories():
    found = coded({"response": [*"abc", None], "outcome": list("bbac")})
    assert (found.task, found.correct.tolist()) == ("categories", [1, 1, 0, 2])
    assert_array_equal(found.payoff, [0, 1, 0, nan])
    few = {"response": list("aba"), "outcome": list("abc")}
    with pytest.raises(InputError, match="'c' does not match.*--labels"):
        coded(few)
    assert coded(few, labels=list("cba")).labels == ("a", "b", "c")


def test_a_payoff_is_never_one_of_several_categories():
    with pytest.raises(InputError, match="--column reward=outcome"):
        as_coded(pd.DataFrame({"response": [0, 1, 2, 1], "outcome": [1, 0, 1, 1]}), "choice")


def test_a_code_for_no_response_is_never_an_option():
    cells = {"response": [1, 2, 3, 0], "reward": [1, 0, 1, -1], "rt": [0.5, 0.6, 0.7, -1]}
    for found in (coded(cells), coded(cells, missing=0), coded(cells, {"rt": None}, missing=0)):
        assert (found.labels, found.status.tolist()) == (("1", "2", "3"), [1, 1, 1, 0])
        assert_array_equal(found.payoff, [1, 0, 1, nan])


@pytest.mark.parametrize(
    ("last", "reward", "rt", "clue"),
    [
        (-1, 0, 2, "looks like a code"),
        (99, 0, 2, "looks like a code"),
        (0, nan, 2, "never has a payoff"),
        (0, 0, nan, "never has a possible time"),
    ],
)
def test_a_doubtful_option_is_queried(last, reward, rt, clue):
    cells = {"response": [1, 2, last], "reward": [1, 0, reward], "rt": [0.5, 0.6, rt]}
    with pytest.raises(InputError, match=f"row 2: '{last}' {clue}.*--missing.*--labels"):
        coded(cells)
    assert len(coded(cells, labels=[1, 2, last]).labels) == 3


def test_a_slip_is_no_third_option():
    with pytest.raises(InputError, match="'lefft' is far rarer"):
        coded({"response": ["left", "right"] * 60 + ["lefft"], "reward": 1})


def test_no_go_needs_no_time():
    cells = {"response": [1, 0, 1, 0], "reward": [1, 0, 0, 1], "rt": [0.5, nan, 0.7, nan]}
    assert coded(cells).choice.tolist() == [0, 1, 0, 1]
    cells["rt"] = [0.5, -1, 0.7, -1]
    with pytest.raises(InputError, match="never has a possible time"):
        coded(cells)
    assert_array_equal(coded(cells, labels=[0, 1]).time, [0.5, nan, 0.7, nan])


def test_two_stages():
    cells = {"response": [1, 2, 1, None], "state": [*"qpq", None], "reward": [1, 0, 1, 1]}
    for second in ([2, 1, None, None], ["d", "a", None, None]):
        extra = {
            "response": 1,
            "state": "q",
            "reward": 0,
            "response_2": 1 if second[1] == 1 else "c",
        }
        found = coded([*pd.DataFrame(cells | {"response_2": second}).to_dict("records"), extra])
        assert found.state.tolist() == [1, 0, 1, -1, 1]
        assert found.choice_2.tolist() == [1, 0, -1, -1, 0]
        assert np.argwhere(~np.isnan(found.payoffs)).tolist() == [[0, 3], [1, 0], [4, 2]]


def test_times_without_feedback():
    found = coded({"response": [1, 0, 1], "rt": [0.5, 0.6, 0.7]})
    assert found.time.tolist() == [0.5, 0.6, 0.7] and np.isnan(found.payoffs).all()
    assert "--column outcome=" in found.no_categories


def test_a_probability_for_each_option_follows_the_labels():
    cells = {"response": [0, 1], "reward": [1, 0], "p0": 0.8, "p1": 0.3}
    assert coded(cells, {"probability": "p0,p1"}).chances.tolist() == [[0.3, 0.8]] * 2
    cells["response"] = ["up", "down"]
    with pytest.raises(InputError, match="which of 'p0', 'p1' belongs"):
        coded(cells, {"probability": "p0,p1"})
    found = coded(cells, {"probability": "p0,p1"}, labels=["up", "down"])
    assert (found.labels, found.chances[0].tolist()) == (("down", "up"), [0.3, 0.8])


@pytest.mark.parametrize(
    ("given", "labels"), [([1, 2], None), ([2, 1], [2, 1]), (["up", "down"], ["up", "down"])]
)
def test_new_trials_pair_payoffs_with_options_as_the_fitted_ones_did(given, labels):
    frame = pd.DataFrame({"response": given, "a": [1, 2], "b": [5, 6]})
    trials = read_trials(frame, {"reward": "a,b"}, labels=labels)
    fitted = from_dataset(to_dataset(trials.coded("choice")))
    for new in (frame, trials):
        assert read_like(fitted, new, {}).coded("choice").payoff.tolist() == [1, 6]


def test_numbered_columns_without_options_are_not_passed_over_in_silence():
    cells = {"response": [0, 1], "reward": [1, 0], "probability_1": 0.8, "probability_2": 0.3}
    assert "probability=probability_1,probability_2" in " ".join(coded(cells).notes)


def test_a_column_that_may_hold_people_or_cues_is_not_passed_over():
    cells = {"response": list("ABAB"), "reward": [1, 0, 1, 1]}
    with pytest.raises(InputError, match="no column for 'participant'.*'who'"):
        coded(cells | {"who": [1, 1, 2, 2]})
    with pytest.raises(InputError, match="no column for 'cue'.*'pair'"):
        coded(cells | {"participant": 1, "pair": [1, 2, 1, 2]})
    assert coded(cells | {"pair": [1, 2] * 2}, {"cue": "", "participant": ""}).cue_labels == (
        "cue",
    )


def test_a_missed_trial_is_kept_and_a_footnote_is_not(write):
    text = "Participant,Option 1,Option 2,choice,reward\n1,a,b,a,1\n1,a,b,,\n1,b,a,a,0\nExported\n"
    assert as_coded(write(text), "choice").choice.tolist() == [0, -1, 0]
    text = "participant,choice,reward\n1,a,1\n1,,\n1,b,0\nExported on Monday\n"
    assert as_coded(write(text), "choice").choice.tolist() == [0, -1, 1]
