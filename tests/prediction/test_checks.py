from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import expit

import bayeslearn as bl
from bayeslearn.engine.stages import Stage

BASIC = "delta-diffusion-basic"
RATES = {"cue_rate": 0.3, "context_rate": 0.1, "consistency": 4.5}
Q = {"learning_rate": 0.3, "drift_scale": 3.0, "boundary": 1.4, "non_decision": 0.3, "lapse": 0.01}


def covered(prediction):
    table = prediction.table().dropna(subset=["observed", "lower"])
    return table["observed"].between(table["lower"], table["upper"]).mean()


def test_the_true_model_covers_the_data_and_a_wrong_one_does_not(fit_at, choices, diffusion):
    assert covered(bl.predict(fit_at(BASIC, choices, **diffusion))) > 0.9
    assert covered(bl.predict(fit_at(BASIC, choices, **diffusion | {"boundary": 2.0}))) < 0.6


def test_predicted_choices_are_the_models_probabilities(fit_at, choices):
    fit = fit_at("delta-choice", choices, learning_rate=0.2, sensitivity=1.5, lapse=0.1)
    weight = pd.Series(np.nan, choices.index)
    for _, cue in choices.groupby(["participant", "run", "cue"]):
        learned = 0.0
        for row, outcome in cue["outcome"].items():
            weight[row], learned = (
                learned,
                learned + 0.2 * ((1 if outcome == "A" else -1) - learned),
            )
    chance = (0.9 * expit(3 * weight) + 0.05).groupby([choices["probability"], choices["block"]])
    table = bl.predict(fit, draws=400).table("chose_a")
    np.testing.assert_allclose(table["predicted"], chance.mean(), atol=0.008)


def test_observed_quantiles_are_pooled_in_small_cells_and_averaged_in_large(
    fit_at, choices, diffusion
):
    fit = fit_at(BASIC, choices, **diffusion)
    correct = choices[(choices["probability"] == 0.8) & (choices["response"] == "A")]
    cell = {"value": "observed", "cue": "P(A) = 0.8", "response": "correct", "quantile": 0.7}
    pooled = bl.predict(fit, draws=2).data["rt_quantile"].loc[cell]
    np.testing.assert_allclose(pooled, correct.groupby("block")["rt"].quantile(0.7))
    averaged = bl.predict(fit, draws=2, blocks=1).data["rt_quantile"].loc[cell]
    np.testing.assert_allclose(averaged, correct.groupby("participant")["rt"].quantile(0.7).mean())


def test_error_minus_correct_by_strength(fit_at, choices, diffusion):
    data = bl.predict(fit_at(BASIC, choices, **diffusion), draws=2).data
    weak = choices[choices["probability"].isin([0.4, 0.6])]
    error = (weak["response"] == "A") != (weak["probability"] > 0.5)
    medians = weak.groupby([error, "block"])["rt"].median()
    found = data["error_minus_correct"].loc["observed", "weak cues", :, 0.5]
    np.testing.assert_allclose(found, medians[True] - medians[False], atol=1e-9)


@pytest.mark.parametrize("limits", [{"deadline": 0.7}, {"rt_window": (0.45, 0.9)}])
def test_simulations_are_censored_as_the_data_are(fit_at, choices, diffusion, limits):
    prediction = bl.predict(fit_at(BASIC, bl.read_trials(choices, **limits), **diffusion))
    left_out = prediction.table("left_out").iloc[0]
    assert left_out["observed"] > 0.25
    assert left_out["predicted"] == pytest.approx(left_out["observed"], abs=0.03)
    means = prediction.table("mean_rt")[["observed", "predicted"]].mean()
    assert means["predicted"] == pytest.approx(means["observed"], abs=0.01)


def test_lapses_cannot_run_away_with_the_mean_rt(fit_at, choices, diffusion):
    trials = choices[choices["rt"] < 2]
    table = bl.predict(fit_at(BASIC, trials, **diffusion | {"lapse": 0.3})).table("mean_rt")
    assert table["upper"].max() < 1


def test_unscored_trials_are_not_simulated(fit_at, choices, diffusion):
    gaps = choices.copy()
    gaps.loc[gaps["block"] == 2, ["response", "rt"]] = np.nan
    table = bl.predict(fit_at(BASIC, gaps, **diffusion), draws=5).table("chose_a")
    assert set(table["block"]) == {"1", "3", "4", "5"}


def test_the_person_whom_the_model_misses_ranks_worst(fit_at, choices, diffusion):
    contrary = choices.copy()
    rows = contrary["participant"].astype(str) == "4"
    contrary.loc[rows, "response"] = contrary.loc[rows, "response"].map({"A": "B", "B": "A"})
    misfit = bl.predict(fit_at(BASIC, contrary, **diffusion)).misfit
    assert misfit.index[0] == "4" and misfit.iloc[0] > 3
    assert misfit.iloc[1:].between(0.5, 1.6).all()


def test_checks_follow_the_seed_and_are_kept(fit_at, choices, diffusion, monkeypatch):
    fit, twin = (fit_at(BASIC, choices[:400], **diffusion) for _ in range(2))
    assert not bl.predict(fit, seed=2).data.equals(bl.predict(twin).data)
    assert not fit.analyses
    xr.testing.assert_identical(bl.predict(fit).data, bl.predict(twin).data)
    monkeypatch.setattr(Stage, "kernels", None)  # as when a saved fit's learner is absent
    assert bl.predict([fit])[0].draws == 100


def test_learning_from_choices_is_generative_only_with_reward_probabilities(fit_at):
    frame = bl.simulate("q-diffusion", "sewell2019", Q, seed=1, participants=8, trials=60)
    # Everyone chose B, which paid half the time: only the probabilities say what A would pay.
    rigged = frame.assign(response="B", reward=np.random.default_rng(0).integers(2, size=480))
    bare = bl.read_trials(
        rigged[["participant", "block", "cue", "response", "reward", "rt"]], labels=["A", "B"]
    )
    bare = bare.coded("timed-choice")
    chances = np.column_stack([frame["probability"], 1 - frame["probability"]])
    whole, stepwise = (
        bl.predict(fit_at("q-diffusion", trials, **Q), by="cue", draws=10)
        for trials in (replace(bare, chances=chances), bare)
    )
    assert not whole.one_step_ahead and whole.label == "q-diffusion"
    assert stepwise.one_step_ahead and "one step ahead" in stepwise.label
    late = [x.data["chose_a"].loc["predicted", :, "3":].mean("block") for x in (whole, stepwise)]
    assert late[0].loc["p80"] - late[0].loc["p20"] > 0.25
    assert abs(late[1].loc["p80"] - late[1].loc["p20"]) < 0.1


@pytest.fixture(scope="module")
def ratings():
    parameters = RATES | {"node_width": 8}
    return bl.simulate("distributed", "chow-4", parameters, seed=1, participants=5, trials=140)


def test_histograms_count_responses_and_cover_the_true_model(fit_at, ratings):
    prediction = bl.predict(fit_at("distributed", ratings, **RATES, node_width=8))
    responses = ratings.loc[ratings["cue"] == "bimodal-35", "response"]
    counts = np.histogram(responses, np.arange(-2.5, 103, 5))[0]
    found = prediction.data["histogram"].loc["observed", "bimodal-35"]
    np.testing.assert_allclose(found, counts / counts.sum())
    assert covered(prediction) > 0.9


def test_terminal_strength_includes_the_last_outcome_and_the_context(fit_at):
    frame = pd.DataFrame(
        {
            "participant": 1,
            "run": [1, 1, 2],
            "cue": [*"xyx"],
            "outcome": [90, 14, 10],
            "response": 50,
        }
    )
    fit = fit_at("simple-delta", frame, **RATES, prediction_sd=10)
    # Run 1: errors 40 and -40, so x = 12, y = -12, context 50. Run 2: x = -12, context 46.
    np.testing.assert_allclose(bl.predict(fit).data["terminal"][0], [(62 + 34) / 2, 38], rtol=1e-6)


def test_terminal_nodes_after_one_trial_are_the_scaled_teacher(fit_at):
    frame = pd.DataFrame({"participant": [1, 2], "cue": "x", "outcome": [30, 80], "response": 55})
    terminal = bl.predict(fit_at("distributed", frame, **RATES, node_width=8)).data["terminal"]
    teacher = np.exp(-0.5 * ((np.arange(101) - 80) / 8) ** 2)
    np.testing.assert_allclose(terminal.loc["2", "x"], 0.4 * teacher / teacher.sum(), atol=1e-8)


def test_point_estimates_are_matched_to_people_by_label(fit_at, ratings):
    widths = np.array([3.0, 6, 9, 12, 15])
    table = pd.DataFrame(RATES | {"node_width": widths}, index=range(1, 6)).iloc[::-1]
    found = bl.predict_ml("distributed", ratings, table, seed=1, draws=5)
    expected = bl.predict(fit_at("distributed", ratings, **RATES, node_width=widths), draws=5)
    xr.testing.assert_allclose(found.data, expected.data)
    assert found.label == "distributed (ML)"
    with pytest.raises(bl.InputError, match="no row for participant '5'"):
        bl.predict_ml("distributed", ratings, table.iloc[1:])
    with pytest.raises(bl.InputError, match="no column 'prediction_sd'"):
        bl.predict_ml("simple-delta", ratings, table)


def test_point_estimates_with_effects_give_each_level_its_value(choices, diffusion):
    levels = {"non_decision[run=1]": 0.2, "non_decision[run=2]": 0.45}
    table = pd.DataFrame(diffusion | levels | {"lapse": 1e-6}, index=range(1, 7))
    model = bl.model(BASIC, effects={"non_decision": "run"})
    means = bl.predict_ml(model, choices, table, by="run", draws=20).table("mean_rt")
    by_run = means.groupby("cue")["predicted"].mean()
    assert by_run["2"] - by_run["1"] == pytest.approx(0.25, abs=0.03)
