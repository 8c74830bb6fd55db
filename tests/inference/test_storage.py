import json
import shutil
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayeslearn as bl
from bayeslearn import execution
from bayeslearn.results import pointwise, storage
from bayeslearn.sampler import sampling

FIXTURES = Path(__file__).parent / "saved"


def test_a_saved_fit_comes_back_whole(small_fit, tmp_path):
    small_fit.save(tmp_path / "fit.nc")
    loaded = bl.load(tmp_path / "fit.nc")
    for name in ("model", "diagnostics", "seed", "settings", "versions"):
        assert getattr(loaded, name) == getattr(small_fit, name)
    assert loaded.trace.equals(small_fit.trace)
    assert loaded.trial_terms.equals(small_fit.trial_terms)
    people = loaded.summary("individual")
    pd.testing.assert_frame_equal(people, small_fit.summary("individual"))
    assert list(people.participant.unique()) == ["10", "2", "1", "007", "7"]
    loaded.save(tmp_path / "fit.nc")  # the file is not held open
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]


def test_arviz_opens_it_as_it_is(small_fit, tmp_path):
    small_fit.save(tmp_path / "fit.nc")
    with az.from_netcdf(tmp_path / "fit.nc") as trace:
        assert "log_likelihood" not in trace
        found = az.summary(trace, var_names="boundary_group", round_to="none")
    assert found["mean"].item() == pytest.approx(small_fit.posterior["boundary_group"].mean())


def test_an_unwritable_path_is_refused_before_sampling(small_trials, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "sample", lambda *_: pytest.fail("sampling began"))
    (tmp_path / "file").touch()
    with pytest.raises(bl.InputError, match="Cannot write"):
        bl.fit("delta-diffusion-basic", small_trials, save=tmp_path / "file" / "fit.nc")


def test_damage_to_any_part_of_a_saved_fit_is_refused(tmp_path):
    path = tmp_path / "fit.nc"
    bl.load(FIXTURES / "format-1.nc").save(path)
    whole = path.read_bytes()
    zeroed = [
        whole[:start] + bytes(len(whole[start : start + 4096])) + whole[start + 4096 :]
        for start in range(0, len(whole), 4096)
    ]
    edited = [whole.replace(b'"divergences": 0', b'"divergences": 9'), whole[:-1], whole[:-200]]
    assert whole not in edited
    for content in {*zeroed, *edited} - {whole}:
        path.write_bytes(content)
        with pytest.raises(bl.InputError, match="is damaged"):
            bl.load(path)


def test_zeroed_draws_are_refused_in_the_format_without_a_checksum(tmp_path):
    whole = (FIXTURES / "format-1.nc").read_bytes()
    draws = bl.load(FIXTURES / "format-1.nc").posterior["boundary_group"].values.tobytes()
    (tmp_path / "fit.nc").write_bytes(whole.replace(draws[:64], bytes(64)))
    with pytest.raises(bl.InputError, match="zeroed"):
        bl.load(tmp_path / "fit.nc")


def test_draws_reach_the_disk_before_anything_is_done_with_them(
    small_trials, tmp_path, monkeypatch
):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(pointwise, "score", exhausted)
    with pytest.raises(MemoryError):
        options = {"draws": 20, "attempts": 1, "progress": False, "save": tmp_path / "fit.nc"}
        bl.fit("delta-diffusion-basic", small_trials, **options)
    assert bl.load(tmp_path / "fit.nc").posterior.sizes["draw"] == 20


def test_saving_keeps_to_the_cores_that_the_fit_was_given(small_trials, tmp_path, monkeypatch):
    pools, pool = [], execution.ThreadPoolExecutor
    monkeypatch.setattr(execution, "ThreadPoolExecutor", lambda n: pools.append(n) or pool(n))
    options = {"draws": 20, "attempts": 1, "progress": False, "save": tmp_path / "fit.nc"}
    bl.fit("delta-diffusion-basic", small_trials, cores=1, **options)
    assert pools == [1]


def test_other_files_are_refused_clearly(tmp_path):
    (tmp_path / "text.nc").write_text("not a fit")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with h5py.File(shutil.copy(FIXTURES / "format-1.nc", tmp_path / "later.nc"), "a") as file:
        file.attrs["bayeslearn_format"] = 99
    messages = {"text": "cannot be opened", "other": "not a fit saved", "later": "upgrade"}
    for name, message in (messages | {"absent": "cannot be opened"}).items():
        with pytest.raises(bl.InputError, match=message):
            bl.load(tmp_path / f"{name}.nc")


@pytest.mark.parametrize("version", range(1, storage.FORMAT_VERSION + 1))
def test_every_format_version_still_opens(version):
    """Each fixture is a tiny fit of simulated data, beside its summary on the day it was saved."""
    fit = bl.load(FIXTURES / f"format-{version}.nc")
    recorded = json.loads((FIXTURES / f"format-{version}.json").read_text())
    assert fit.summary()["median"].to_dict() == pytest.approx(recorded)
    saved = fit.trial_terms["lppd"]
    terms = fit.with_log_likelihood()["log_likelihood"]["response"]
    np.testing.assert_allclose(np.log(np.exp(terms).mean(("chain", "draw"))), saved, atol=1e-5)
    assert fit.model.effects == {"boundary": "block"}
    assert {"tree_depth", "reached_max_treedepth", "lp"} <= set(fit.trace["sample_stats"])
