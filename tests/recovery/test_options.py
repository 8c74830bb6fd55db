"""Recovery on tasks of options."""

import pytest

import bayeslearn as bl

HERE = {"seed": 1, "workers": 1, "progress": False}
SHORT = {"draws": 20, "tune": 10, "chains": 1, "attempts": 1}


@pytest.fixture(scope="module")
def chosen_payoffs():
    frame = bl.simulate("q-choice", "restless-bandit", seed=1, participants=12, trials=150)
    return frame[["participant", "response", "reward"]]


def test_missing_payoffs_are_drawn_and_the_report_says_so(chosen_payoffs, tmp_path):
    truth = {"learning_rate_spread": 1.0, "inverse_temperature_spread": 0.6}
    result = bl.recover("q-choice", chosen_payoffs, 3, method="ml", truth=truth, **HERE)
    people = result.estimates.query("level == 'individual' and parameter == 'inverse_temperature'")
    assert people["true"].corr(people["estimate"], "spearman") > 0.7
    bl.write_recovery_report(result, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    span = chosen_payoffs["reward"].max() - chosen_payoffs["reward"].min()
    assert "on nearby trials" in text and f"reward unit of {span:g}." in text


def test_true_values_from_a_fit_keep_its_units(chosen_payoffs):
    model = bl.model("q-choice", reward_unit=7)
    fit = bl.fit(model, chosen_payoffs[:300], seed=1, progress=False, **SHORT)
    size = {"participants": 2, "trials": 20}
    result = bl.recover("q-choice", "restless-bandit", 1, method="ml", truth=fit, **size, **HERE)
    assert (result.model.reward_unit, result.model.initial_value) == (7, fit.model.initial_value)


@pytest.mark.parametrize(
    ("models", "design"),
    [(["q-choice", "delta-choice"], "reversal"), (["two-step", "two-step+lapse"], "two-step")],
)
def test_each_rival_scores_what_the_other_simulated(models, design):
    size = {"participants": 2, "trials": 40, "truth": "typical", "sampler": SHORT}
    scores = bl.recover_models(models, design, 1, **size, **HERE).scores
    assert len(scores) == 4 and scores[["loo", "bic"]].notna().all(axis=None)
