import numpy as np
import pytest

import bayeslearn as bl


def test_both_methods_see_the_same_people_and_find_their_timing(recovery):
    keys = ["method", "replicate", "quantity", "participant"]
    rows = recovery.estimates.set_index(keys).sort_index()
    assert rows.loc["ml", "true"].equals(rows.loc["bayes", "true"][rows.loc["ml"].index])
    for method in ("bayes", "ml"):
        row = recovery.table.loc[method, "individual", "non_decision"]
        assert row["rmse"] < 0.03 and row["measured"] == "well"
    assert recovery.table.loc["ml", "coverage"].isna().all()


def test_it_says_what_a_short_experiment_cannot_measure(recovery):
    measured = recovery.table.loc["bayes", "measured"]
    assert measured["group", "boundary_group"] == "well"
    assert measured["individual", "lapse"] in ("poorly", "unclear")
    lines = recovery.findings["hierarchical Bayes, the group's values"]
    assert any(line.startswith("Measured poorly") and "lapse_spread" in line for line in lines)


def test_unconverged_replicates_are_counted_and_kept(recovery):
    assert recovery.replicates.counts == {"converged": 0, "unconverged": 5, "failed": 0}
    assert recovery.table["replicates"].eq(5).all()


def test_an_effect_is_recovered_level_by_level(quick):
    model = bl.model("delta-diffusion-basic", effects={"boundary": "run"})
    truth = {"boundary": 1.5, "boundary_effect": 0.6, "boundary_effect_spread": 0}
    options = {"method": "both", "truth": truth | {"boundary_spread": 0}, "participants": 2}
    result = bl.recover(model, "sewell2019", 1, trials=400, **options, **quick)
    levels = result.estimates[result.estimates["quantity"].str.startswith("boundary_level")]
    expected = np.tile(1.5 * np.exp([-0.3, 0.3]), 2)
    assert levels["true"].to_numpy() == pytest.approx(expected)
    assert levels["estimate"].to_numpy() == pytest.approx(expected, rel=0.12)


def test_a_lone_participant_is_judged_across_replicates(quick):
    options = {"method": "both", "participants": 1, "trials": 60}
    result = bl.recover("delta-diffusion-basic", "sewell2019", 4, **options, **quick)
    assert set(result.estimates["level"]) == {"group"}
    assert result.table.loc[("bayes", "group", "non_decision_group"), "correlation"] > 0.7


def test_a_sweep_shows_errors_falling_with_trials(quick, tmp_path):
    options = {"method": "ml", "truth": "typical", "participants": 4, "out": tmp_path}
    result = bl.sweep(
        "delta-diffusion-basic", "sewell2019", 12, trials=[400, 20], **options, **quick
    )
    rmse = result.table.query("quantity == 'boundary'").set_index("trials")["rmse"]
    assert rmse[400] < rmse[20] / 2
    lines = result.findings["maximum likelihood, differences between people"]
    assert any(x.startswith("Measured well with 4 × 400") and "boundary" in x for x in lines)
    bl.write_recovery_report(result, tmp_path / "sweep.html")
    assert (tmp_path / "sweep.html").read_text(encoding="utf-8").count("<img") == 2


def test_q_diffusion_is_recovered(quick):
    # Many runs, since each one's first trials carry what is known about the rate.
    truth = {"learning_rate_spread": 1.0, "drift_scale": 3, "drift_scale_spread": 0.5}
    truth |= {"boundary_spread": 0.25, "non_decision_spread": 0.25}
    result = bl.recover(
        "q-diffusion", "sewell2019", 2, truth=truth, participants=8, trials=600, **quick
    )
    people = result.table.loc["bayes", "individual"].drop("lapse")
    assert (people["correlation"] > 0.5).all()
    assert people["coverage"].mean() > 0.75


@pytest.mark.slow
def test_q_diffusion_passes_a_recovery_check():
    # One run of 200 trials is too little to tell people's learning rates apart.
    result = bl.recover(
        "q-diffusion", "sewell2019", 20, participants=8, trials=600, seed=1, workers=1
    )
    assert result.replicates.counts["failed"] == 0
    assert result.replicates.counts["converged"] >= 19
    people = result.table.loc["bayes", "individual"].drop(["lapse", "drift_reached"])
    assert (people["correlation"] > 0.5).all()
    assert (people["coverage"] > 0.8).all()
