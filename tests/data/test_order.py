"""Participants, runs and the order of trials."""

import numpy as np
import pandas as pd
import pytest

from bayeslearn.data.trials import read_trials
from bayeslearn.errors import InputError


def coded_with(columns=None, **cells):
    base = {"participant": 1, "cue": "x", "outcome": "A", "response": "B"}
    return read_trials(pd.DataFrame(base | cells), columns).coded("choice")


def test_identifiers_stay_text_and_keep_their_own_trials(write):
    people = ["10", "2", "007", "10", "7", "1", "007", "10"]
    frame = pd.DataFrame({"participant": people, "cue": "x", "outcome": 1, "response": 1})
    for source in (frame, write(frame.to_csv(index=False))):
        coded = read_trials(source).coded("choice")
        assert coded.participants == ("10", "2", "007", "7", "1")
        assert coded.offsets.tolist() == [0, 3, 4, 6, 7, 8]
        assert coded.row.tolist() == [0, 3, 7, 1, 2, 6, 4, 5]
        assert coded.table["participant"].tolist() == [people[row] for row in coded.row]
    assert coded_with(participant=[42.0, 7.0]).participants == ("42", "7")
    versions = write("participant,cue,outcome,response\n1.1,x,A,A\n1.10,x,A,A\n")
    assert read_trials(versions).participants == ("1.1", "1.10")


def test_the_index_changes_nothing_and_the_input_is_untouched(choices, assert_same):
    odd = choices.iloc[[3, 0, 4, 1, 5, 2]].set_axis([9, 9, 2, 40, 2, 0])
    before = odd.copy(deep=True)
    coded = read_trials(odd).coded("timed-choice")
    assert_same(coded, read_trials(odd.reset_index(drop=True)).coded("timed-choice"))
    pd.testing.assert_series_equal(coded.aligned({"rt": coded.time})["rt"], odd["rt"])
    pd.testing.assert_frame_equal(odd, before)


def test_arrays_suit_the_kernels(choices, write):
    coded = read_trials(write(choices.to_csv(index=False))).coded("timed-choice")
    for name, array in vars(coded).items():
        if isinstance(array, np.ndarray):
            whole = name in ("offsets", "row", "position", "cues", "status", "line")
            whole |= name in ("offered", "choice", "correct", "state", "choice_2")
            assert array.dtype == (np.int64 if whole else np.float64), name
            assert array.flags.c_contiguous and array.flags.writeable, name


def test_trial_orders_rows_and_gaps_are_noted():
    coded = coded_with(run=[2, 1, 2, 1, 1], trial=[3, 10, 2, 0, 9])
    assert coded.row.tolist() == [2, 0, 3, 4, 1]
    assert coded.position.tolist() == [1, 2, 1, 2, 3]
    assert "1 gap" in " ".join(coded.notes)


@pytest.mark.parametrize(
    "cells",
    [
        {"trial": [1, 2, 2, 4], "cue": list("xxyy")},
        {"trial": [1, 2, 1, 2, 2], "run": [1, 1, 2, 2, 1]},
    ],
)
def test_a_duplicated_trial_is_an_error(cells):
    with pytest.raises(InputError, match="'2' is a duplicate of the trial number in row 1"):
        coded_with(**cells)


def test_a_count_within_cues_keeps_file_order():
    coded = coded_with(cue=list("xxxyyxy"), trial=[1, 2, 3, 1, 2, 4, 3])
    assert coded.row.tolist() == list(range(7))


def test_a_count_within_blocks_orders_within_them():
    coded = coded_with(block=[1, 0, 0, 1], trial=[2, 2, 1, 1])
    assert coded.row.tolist() == [2, 1, 3, 0]
    assert coded.position.tolist() == [1, 2, 3, 4]
    assert coded.block.tolist() == [1, 1, 2, 2]


def test_named_blocks_are_numbered_per_person():
    coded = coded_with(participant=[1, 1, 2, 2], block=["slow", "fast", "fast", "slow"])
    assert coded.block.tolist() == [1, 2, 1, 2]
    assert coded.table["block_input"].tolist() == ["slow", "fast", "fast", "slow"]


@pytest.mark.parametrize(
    "cells",
    [
        {"session": np.repeat([1, 2], 18)},
        {"trial": np.tile(np.arange(6), 6)},
        {"trial": np.arange(36)},
        {},
    ],
)
def test_recurring_run_labels_are_new_runs(cells):
    coded = coded_with(run=np.repeat([1, 2, 3, 1, 2, 3], 6), **cells)
    assert coded.position.tolist() == [1, 2, 3, 4, 5, 6] * 6
    assert coded.table["run"].nunique() == 6


def test_a_run_whose_first_row_is_absent_is_still_new():
    coded = coded_with(run=[1, 1, 1, 2, 2, 1, 1], trial=[1, 2, 3, 2, 3, 2, 3])
    assert coded.position.tolist() == [1, 2, 3, 1, 2, 1, 2]


def test_runs_that_carry_on_are_followed():
    assert coded_with(run=[1, 2] * 3).row.tolist() == [0, 2, 4, 1, 3, 5]
    resumed = coded_with(run=np.repeat([1, 2, 1], 6), trial=[*range(6), *range(6), *range(6, 12)])
    assert resumed.position.tolist() == [*range(1, 13), *range(1, 7)]


def test_several_columns_make_a_run():
    coded = coded_with({"run": ["day", "game"]}, day=[1, 1, 1, 2], game=[1, 1, 2, 2])
    assert coded.position.tolist() == [1, 2, 1, 1]
