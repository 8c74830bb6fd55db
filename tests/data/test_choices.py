"""Categories, rewards, response times, cues and options."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.errors import InputError
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

nan = np.nan


def timed(*args, **options):
    return read_trials(*args, **options).coded("timed-choice")


def relabelled(frame, a, b):
    return frame.assign(**{c: frame[c].map({"A": a, "B": b}) for c in ("response", "outcome")})


@pytest.mark.parametrize(
    "labels", [(1, 0), (1, -1), (2, 1), (True, False), ("left", "right"), ("none", "shock")]
)
def test_every_coding_agrees(labels, choices, write, assert_same):
    frame = relabelled(choices, *labels)
    assert_same(timed(frame), timed(choices))
    assert_same(timed(write(frame.to_csv(index=False))), timed(choices))
    assert timed(frame[::-1]).categories == tuple(map(str, labels))


def test_upper_swaps_the_categories(choices):
    assert_array_equal(timed(choices, upper="b").outcome, [-1, 1, -1, 1, -1, -1])
    with pytest.raises(InputError, match="upper is 'C'"):
        timed(choices, upper="C")


@pytest.mark.parametrize(("label", "sign"), [(0, -1), (1, 1), (-1, -1), ("B", -1), ("sun", 1)])
def test_everyone_gave_one_response(label, sign, choices):
    coded = timed(choices.drop(columns="outcome").assign(response=label, reward=[1, 0] * 3))
    assert coded.outcome.tolist() == [sign, -sign] * 3


def test_labels_that_do_not_match_are_both_listed(choices):
    choices["outcome"] = choices["outcome"].map({"A": "rain", "B": "sun"})
    with pytest.raises(InputError, match="'A', 'B'.*'rain', 'sun'"):
        read_trials(choices)


def test_a_payoff_is_never_read_as_a_category(choices):
    frame = relabelled(choices, 1, 0).assign(outcome=[100, 0, 0, 100, 0, 100])
    with pytest.raises(InputError, match="'0', '1'.*'0', '100'.*--column reward=outcome"):
        read_trials(frame)
    coded = timed(frame, {"reward": "outcome"})
    assert_array_equal(coded.payoff, [100, nan, 0, 100, 0, 100])
    assert_array_equal(coded.outcome, [1, nan, 1, -1, 1, 1])


def test_an_outcome_that_repeats_the_reward_is_not_a_category(choices):
    payoff = [1, 0, 0, 1, 0, 1]
    coded = timed(relabelled(choices, 1, 0).assign(outcome=payoff, reward=payoff))
    assert_array_equal(coded.outcome, [1, nan, 1, -1, 1, 1])


def test_feedback_outside_a_toolbox_file_must_be_explained(choices, assert_same):
    frame = relabelled(choices, 1, 0).rename(columns={"outcome": "feedback"})
    with pytest.raises(InputError, match="outcome=feedback.*reward=feedback"):
        read_trials(frame)
    assert_same(timed(frame, {"outcome": "feedback"}), timed(choices))


def test_censoring(choices):
    coded = timed(choices, deadline=2, rt_window=(0.6, 1.3))
    assert coded.status.tolist() == [FAST, SLOW, SCORED, SCORED, SCORED, SLOW]
    assert coded.time.tolist() == [0.6, 1.3, 1.25, 0.75, 0.625, 1.3]
    choices.loc[1, "rt"] = 2.002
    assert (timed(choices).status[1], timed(choices).time[1]) == (SLOW, 2.002)
    choices.loc[1, "rt"] = -999
    assert (timed(choices).status[1], timed(choices, deadline=2).time[1]) == (UNSCORED, 2)


def test_a_code_for_a_missed_response_is_no_third_category(choices, assert_same):
    frame = relabelled(choices, 2, 1).fillna({"response": 0, "rt": 0})
    assert_same(timed(frame), timed(choices))


def test_units_are_never_guessed(choices):
    with pytest.raises(InputError, match="rt_unit"):
        read_trials(choices.assign(rt=choices["rt"] * 50))
    assert timed(choices.assign(rt=choices["rt"] * 50), rt_unit="s").time[0] == 25
    with pytest.raises(InputError, match="deadline is in seconds"):
        read_trials(choices.assign(rt=choices["rt"] * 1000), deadline=2000)
    other = choices.assign(participant="p3", rt=choices["rt"] * 1000)
    with pytest.raises(InputError, match="seem to be mixed"):
        read_trials(pd.concat([choices, choices, other]))


@pytest.mark.parametrize(
    ("cells", "headers"),
    [
        ({"cue": ["x", "y + x", None, "y", "x+y", "x"]}, "cue"),
        ({"x": [1, 1, 0, 0, 1, 1], "y": [0, 1, 0, 1, 1, 0]}, ["x", "y"]),
        ({"l": ["x", "y", "", "", "x", None], "r": [None, "x", "", "y", "y", "x"]}, "l,r"),
    ],
)
def test_cues_shown_together(cells, headers, choices):
    coded = timed(choices.assign(**cells), {"cue": headers})
    assert coded.cue_labels == ("x", "y")
    assert coded.cues.tolist() == [[0, -1], [0, 1], [-1, -1], [1, -1], [0, 1], [0, -1]]


def test_cue_names_that_only_look_alike(choices):
    assert timed(choices.assign(cue=["CS+", "CS-"] * 3)).cue_labels == ("CS+", "CS-")
    assert timed(choices.assign(cue="a+b"), split_cues=False).cue_labels == ("a+b",)
    assert timed(choices.assign(cue=["t", "T"] * 3), match_case=True).cue_labels == ("T", "t")
    features = timed(choices.assign(hue=[1, 2] * 3, size=2), {"cue": ["hue", "size"]})
    assert features.cue_labels == ("hue=1", "hue=2", "size=2")


def test_keep_counts_what_it_leaves_out(choices):
    choices["excluded"] = [True] * 3 + [False] * 3
    trials = read_trials(choices, keep=("Excluded", [False]), deadline=2)
    coded = trials.coded("timed-choice")
    assert (coded.participants, coded.row.tolist()) == (("p2",), [3, 4, 5])
    assert "Left out 3 rows" in coded.notes[0]
    assert len(read_trials(choices, trials.roles, **json.loads(json.dumps(trials.options)))) == 3
    with pytest.raises(InputError, match="'maybe', which no row has"):
        read_trials(choices, keep={"excluded": "maybe"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"que": "cue"}}, "Did you mean 'cue'"),
        ({"columns": {"rt": "rtt"}}, "Did you mean 'rt'"),
        ({"deadline": -1}, "deadline"),
        ({"rt_window": (2, 1)}, "rt_window"),
        ({"scale": (1, 9, 3)}, "evenly"),
        ({"scale": "wide"}, "scale must be"),
        ({"keep": "x"}, "keep must"),
    ],
)
def test_bad_options(options, message, choices):
    with pytest.raises(InputError, match=message):
        read_trials(choices, **options)


def test_one_kind_as_another(choices, assert_same):
    coded = timed(choices, deadline=1)
    assert_same(as_coded(coded, "choice"), as_coded(choices, "choice"))
    with pytest.raises(InputError, match="read as timed choices"):
        as_coded(coded, "rating")
    with pytest.raises(InputError, match="no column for 'rt'"):
        as_coded(choices.drop(columns="rt"), "timed-choice")
