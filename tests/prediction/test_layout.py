import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.prediction import layout
from bayeslearn.prediction.better import better_options


def coded(frame):
    return bl.read_trials(frame).coded("choice")


def likelier(frame):
    return 1 - 2 * better_options(coded(frame)).label


def feedback(chance, repeats):
    """Trials without a probability column, for a (person, run, cue) chance of A; and its sign."""
    person, run, _, cue = np.indices((*chance.shape[:2], repeats, chance.shape[2])).reshape(4, -1)
    draws = np.random.default_rng(0).random((2, len(cue)))
    outcome, response = np.where(draws < [chance[person, run, cue], 0.5 + 0 * cue], "A", "B")
    columns = {"participant": person, "run": run, "cue": cue, "outcome": outcome}
    frame = pd.DataFrame(columns | {"response": response})
    return frame, np.sign(chance[person, run, cue] - 0.5)


def test_the_likelier_category_follows_each_person_and_run():
    frame, truth = feedback(np.random.default_rng(1).choice([0.1, 0.9], (8, 3, 4)), 20)
    np.testing.assert_array_equal(likelier(frame), truth)


def test_one_person_with_the_opposite_mapping_is_noticed():
    chance = np.full((40, 1, 2), 0.85)
    chance[7] = 0.15
    frame, truth = feedback(chance, 30)
    np.testing.assert_array_equal(likelier(frame), truth)


def test_a_shared_mapping_is_not_flipped_by_unlucky_feedback():
    frame, truth = feedback(np.tile([0.6, 0.35], (100, 1, 1)), 20)
    majority = (
        frame["outcome"].eq("A").groupby([frame["participant"], frame["cue"]]).transform("mean")
    )
    assert (np.sign(majority - 0.5) == -truth).mean() > 0.05
    assert (likelier(frame) != truth).mean() < 0.01


def test_many_cues_are_pooled_by_validity_but_not_in_the_table():
    frame, _ = feedback(np.tile([0.05, 0.95, 0.75], (30, 1, 12)), 40)
    groups = layout.Layout(coded(frame)).cues
    assert groups.labels == ("70–80% valid", "90–100% valid")
    np.testing.assert_array_equal(groups.codes, frame["cue"] % 3 < 2)
    assert bl.block_table(frame)["cue"].nunique() == 36


def test_compounds_and_blank_trials_are_cues_of_their_own():
    cues = ["y+x", "x", None, "x+y", "x10", "x2"]
    frame = pd.DataFrame({"participant": 1, "cue": cues, "outcome": [*"ABABAB"], "response": "A"})
    groups = layout.Layout(coded(frame)).cues
    assert [groups.labels[i] for i in groups.codes] == ["x+y", "x", "no cue", "x+y", "x10", "x2"]
    assert groups.labels.index("x2") < groups.labels.index("x10")


def test_blocks_that_are_whole_runs_give_way_to_positions():
    frame, _ = feedback(np.full((2, 3, 2), 0.8), 10)
    groups = layout.block_groups(coded(frame.assign(block=frame["run"] + 1)))
    assert groups.labels == ("1–4", "5–8", "9–12", "13–16", "17–20")


def test_many_blocks_are_joined():
    frame, _ = feedback(np.full((1, 1, 2), 0.8), 30)
    trials = coded(frame.assign(block=np.arange(60) // 2 + 1))
    assert layout.block_groups(trials).labels[:2] == ("1–3", "4–6")
    assert len(layout.block_groups(trials, pool=False).labels) == 30


def test_the_block_table_matches_a_groupby(choices):
    table = bl.block_table(bl.read_trials(choices, rt_window=(0.35, 1.2)))
    kept = choices[choices["rt"].between(0.35, 1.2)]
    kept = kept.assign(a=kept["response"] == "A")
    kept = kept.assign(likelier=kept["a"] == (kept["probability"] > 0.5))
    groups = kept.groupby([kept["participant"].astype(int), "block", "probability"])
    expected = groups[["a", "likelier", "rt"]].mean()
    np.testing.assert_allclose(table[["chose_a", "chose_likelier", "mean_rt"]], expected)
    np.testing.assert_array_equal(table["n_used"], groups.size())
    assert (table["n_trials"] == 20).all() and table["simulated"].all()
    assert table.loc[5, ["participant", "block", "cue"]].tolist() == ["1", "2", "P(A) = 0.4"]


def test_grouping_by_a_wrong_column_says_so(choices):
    with pytest.raises(bl.InputError, match="Did you mean 'run'"):
        bl.block_table(choices, by="rnu")
    with pytest.raises(bl.InputError, match="200 groups"):
        layout.Layout(coded(choices), "trial")
