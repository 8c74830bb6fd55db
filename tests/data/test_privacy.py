"""A saved fit holds only the columns that it uses, or that the user names."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import bayeslearn as bl

FIT = Path(__file__).parents[1] / "inference/saved/format-1.nc"


def saved(trials, path, **effects):
    """A finished fit with these trials in place of its own; and all the text that is saved."""
    fit = bl.load(FIT)
    model = replace(fit.model, effects=effects)
    replace(fit, model=model, trials=trials.coded("timed-choice")).save(path)
    stored = xr.load_dataset(path, group="trials", engine="h5netcdf")
    return bl.load(path).trials, str([stored.attrs, *(stored[name].attrs for name in stored)])


@pytest.fixture
def private(choices):
    email = ["ann@example.org"] * 3 + ["bob@example.org"] * 3
    return choices.assign(email=email, age=[20] * 3 + [30] * 3, dose=[1, 2] * 3, site="north")


def test_only_columns_that_are_used_or_carried(private, tmp_path):
    trials = bl.read_trials(private, carry="Site")
    loaded, text = saved(trials, tmp_path / "fit.nc", boundary="age * C(dose)")
    assert set(private) - set(loaded.table) == {"email"}
    assert "example.org" not in text
    with pytest.raises(bl.InputError, match=r"carry=\['email'\]"):
        loaded.column("email")


@pytest.mark.parametrize("name", [None, "email"])
def test_neither_the_index_nor_a_note_names_anyone(name, private, tmp_path):
    frame = private.set_axis(pd.Index(private["email"]).rename(name))
    frame["outcome"] = [None, *frame["outcome"][1:]]
    trials = bl.read_trials(frame, keep={"email": ["ann@example.org", "cy@example.org"]})
    loaded, text = saved(trials, tmp_path / "fit.nc")
    assert len(loaded.notes) >= 3 and "example.org" not in text
