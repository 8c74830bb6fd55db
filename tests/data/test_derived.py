"""Simulated responses, the way back to a table, and storage."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from bayeslearn.data.derived import select, to_frame
from bayeslearn.data.storage import fingerprint, from_dataset, to_dataset
from bayeslearn.data.tasks.simulated import draw_schedule, with_choices
from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.errors import InputError

nan = np.nan
RT = np.array([0.1, 0.5, 0.6, 2.5, 0.8, 0.9])


def answered(trials):
    schedule = draw_schedule(trials, np.random.default_rng(0))
    return with_choices(trials, schedule, np.array([0, 0, 1, 1, 0, 1]), RT)


def test_simulated_responses_are_censored_and_round_trip(choices, assert_same):
    limits = {"deadline": 2, "rt_window": (0.2, 3)}
    bare = choices.drop(columns=["response", "rt"]).iloc[[0, 3, 1, 4, 2, 5]]
    schedule = read_trials(bare, **limits).coded("timed-choice", responses=False)
    assert schedule.status.tolist() == [1] * 6
    with pytest.raises(InputError, match="no responses"):
        as_coded(schedule, "timed-choice")
    coded = answered(schedule)
    assert coded.status.tolist() == [3, 1, 1, 2, 1, 1]
    assert coded.time.tolist() == [0.2, 0.5, 0.6, 2, 0.8, 0.9]
    frame = to_frame(coded)
    assert frame.index.tolist() == [0, 3, 1, 4, 2, 5]
    assert frame["response"].fillna("").tolist() == ["A", "", "A", "A", "B", "B"]
    again = read_trials(frame, **limits).coded("timed-choice")
    assert again.simulated
    assert_same(again, coded)


def test_real_behaviour_does_not_stay_beside_simulated(choices):
    real = choices.rename(columns={"response": "key", "rt": "latency"})
    coded = read_trials(real, {"response": "key", "rt": "latency"}).coded("timed-choice")
    frame = to_frame(answered(coded))
    assert list(frame) == ["participant", "cue", "outcome", "response", "rt", "simulated"]


def test_misleading_headers_do_not_come_back_as_roles(choices, assert_same):
    frame = choices.assign(points=[5, 0, 0, 5, 5, 0], trial=1, run=1, session=[1, 1, 2] * 2)
    columns = {"reward": "points", "trial": None, "run": "run"}
    coded = read_trials(frame, columns).coded("timed-choice")
    assert_same(as_coded(to_frame(coded), "timed-choice"), coded)


def test_select(choices):
    coded = select(as_coded(choices, "timed-choice"), [1, 0])
    assert (coded.participants, coded.offsets.tolist()) == (("p2", "p1"), [0, 3, 6])
    assert coded.row.tolist() == [3, 4, 5, 0, 1, 2]
    assert_array_equal(coded.table["rt"], [0.75, 0.625, 1.5, 0.5, nan, 1.25])


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 22, 2),
        pd.Index(list("aabc/é"), name="label"),
        pd.MultiIndex.from_product([["u", "v"], [1, 2, 3]], names=["a", None]),
    ],
)
def test_netcdf_loses_nothing(index, choices, tmp_path):
    extras = {
        "a/b": ["007", "7", None, "", "日本", "NaN"],
        "flag": [True, False] * 3,
        "count": pd.array([1, None, 3, 4, 5, 6], dtype="Int64"),
        "dose": pd.Categorical(["high", "low"] * 3, ["low", "mid", "high"], ordered=True),
        "day": pd.date_range("2020-01-01", periods=6),
        "essay": [str(i) * 30_000 for i in range(6)],
    }
    frame = choices.assign(**extras).set_axis(index)
    coded = read_trials(frame, rt_window=(0.2, np.inf)).coded("timed-choice")
    to_dataset(coded).to_netcdf(tmp_path / "trials.nc", engine="h5netcdf")
    loaded = from_dataset(xr.load_dataset(tmp_path / "trials.nc", engine="h5netcdf"))
    pd.testing.assert_frame_equal(loaded.table, coded.table)
    pd.testing.assert_index_equal(loaded.input_index, index)
    for name in {field.name for field in fields(coded)} - {"table", "input_index"}:
        np.testing.assert_equal(getattr(loaded, name), getattr(coded, name), err_msg=name)
    assert fingerprint(loaded) == fingerprint(coded)


def test_fingerprint_follows_the_content_and_not_the_name(choices, write):
    def mark(source, **options):
        return fingerprint(read_trials(source, **options).coded("timed-choice"))

    text = choices.to_csv(index=False)
    assert mark(write(text, "a.csv")) == mark(write("Title\n" + text, "b.csv"))
    marks = [
        mark(choices),
        mark(choices, deadline=2),
        mark(choices.assign(rt=choices["rt"] + 1e-9)),
        mark(choices.assign(group="a")),
        mark(choices.assign(group="b")),
    ]
    assert len(set(marks)) == 5
