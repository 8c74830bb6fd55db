import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.recovery import estimates
from bayeslearn.recovery.specs import Checks, run_spec

SMALL = {"method": "ml", "participants": 3, "trials": 40, "workers": 1, "progress": False}


def recover(model="delta-choice", replicates=2, **options):
    return bl.recover(model, "sewell2019", replicates, **SMALL | options)


def test_a_run_can_be_extended_and_keeps_its_seed(tmp_path):
    first = recover(out=tmp_path)
    longer = recover(replicates=3, out=tmp_path)
    fresh = recover(replicates=3, seed=first.replicates.seed)
    pd.testing.assert_frame_equal(longer.estimates, fresh.estimates, check_exact=True)
    assert longer.replicates.status["seconds"][:2].equals(first.replicates.status["seconds"])
    assert fresh.estimates.groupby(["quantity", "participant"])["true"].nunique().eq(3).all()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 2}, "seed"),
        ({"trials": 60}, "design"),
        ({"truth": "typical"}, "truth"),
        ({"sampler": {"draws": 99}}, "sampler"),
        ({"model": bl.model("delta-choice", priors={"lapse": {"sd": 2}})}, "model"),
    ],
)
def test_a_folder_with_other_settings_is_refused_and_untouched(tmp_path, change, named):
    recover(replicates=1, seed=1, out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.json")}
    with pytest.raises(bl.InputError, match=rf"other settings \({named}\)"):
        recover(**{"seed": 1, "out": tmp_path} | change)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.json")} == before


def test_the_seed_outlasts_the_settings_file(tmp_path):
    first = recover(out=tmp_path)
    (tmp_path / "replicates" / "settings.json").unlink()
    assert recover(out=tmp_path).replicates.seed == first.replicates.seed


def test_files_of_unknown_origin_are_refused(tmp_path):
    (tmp_path / "replicates").mkdir()
    (tmp_path / "replicates" / "settings.json").write_text("{}")
    with pytest.raises(bl.InputError, match="unknown settings"):
        recover(out=tmp_path)


def test_a_full_disk_is_not_a_failure_of_the_model(monkeypatch, tmp_path):
    def fit_ml(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(estimates, "fit_ml", fit_ml)
    with pytest.raises(OSError, match="No space"):
        recover(out=tmp_path)
    assert not list(tmp_path.rglob("1-*.json"))


@pytest.mark.parametrize("broken", [{2}, {1, 2, 3}])
def test_failed_replicates_are_counted_and_shown(monkeypatch, tmp_path, broken):
    numbers = iter(range(1, 4))

    def fit_ml(*arguments, **options):
        if next(numbers) in broken:
            raise FloatingPointError("no <finite> start")
        return bl.fit_ml(*arguments, **options)

    monkeypatch.setattr(estimates, "fit_ml", fit_ml)
    result = recover(replicates=3, out=tmp_path)
    assert "in fit_ml" in (tmp_path / "replicates" / "1-00002.json").read_text()
    status = result.replicates.status
    assert set(status.loc[status["status"] == "failed", "replicate"]) == broken
    assert result.table["replicates"].eq(3 - len(broken)).all()
    assert f"{len(broken)} failed" in repr(result)
    bl.write_recovery_report(result, tmp_path / "report.html")
    assert "no &lt;finite&gt; start" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 0}, "at least 1"),
        ({"replicates": 10**9}, "at most 100,000"),
        ({"workers": 10**6}, "at most 1,024"),
        ({"method": "bays"}, "Did you mean 'bayes'"),
        ({"interval": 90}, "between 0 and 1"),
        ({"sampler": {"draw": 100}}, "Did you mean 'draws'"),
        ({"dedline": 2}, "Did you mean 'deadline'"),
        ({"truth": "priors"}, "none of these"),
        ({"truth": {"learning_rte": 0.1}}, "Did you mean 'learning_rate'"),
        ({"truth": {"learning_rate": 1.5}}, "out of range"),
        ({"truth": {"learning_rate": "high"}}, "must be a number"),
        ({"truth": {"lapse_spread": -1}}, "cannot be negative"),
        ({"model": "distributed"}, "does not explain"),
        ({"model": bl.model("delta-choice", shared="lapse")}, "each person alone"),
        ({"workers": 0}, "at least 1"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(bl.InputError, match=message):
        recover(out=tmp_path, **options)
    assert not list(tmp_path.rglob("*.json"))


def test_a_study_section_runs_each_of_its_models_into_a_folder(tmp_path):
    section = {"replicates": 2, "method": "ml", "participants": 3, "trials": 40, "seed": 4}
    checks = Checks.model_validate({"recovery": section})
    models = [bl.model("delta-choice"), bl.model("delta-choice", name="../twin")]
    done = list(run_spec(checks.recovery, models, "sewell2019", tmp_path, seed=9, workers=1))
    assert [x.model.name for x in done] == [x.name for x in models]
    pd.testing.assert_frame_equal(done[0].estimates, recover(seed=4).estimates)
    assert len(list(tmp_path.glob("*/replicates/1-*.json"))) == 4
