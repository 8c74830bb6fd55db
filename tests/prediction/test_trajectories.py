import importlib

import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl

BASIC = "delta-diffusion-basic"


def test_values_line_up_with_interleaved_rows(fit_at, diffusion):
    frame = pd.DataFrame(
        {
            "participant": ["b", "a", "b", "b", "a", "b", "b"],
            "cue": "x",
            "outcome": ["A", "B", "A", "B", "B", None, "A"],
            "response": ["A", "B", None, "A", "B", "B", "A"],
            "rt": [0.5, 0.6, None, 0.7, 0.5, 0.6, 0.8],
        },
        index=[9, 9, 4, 7, 0, 2, 30],
    )
    found = bl.trajectories(fit_at(BASIC, frame, **diffusion | {"learning_rate": [0.5, 0.1]}))
    strength = np.array([0, 0, 0.5, 0.75, -0.1, -0.125, -0.125])
    assert found.index.equals(frame.index)
    np.testing.assert_allclose(found["strength"], strength)
    np.testing.assert_allclose(found["prediction_error"], [1, -1, 0.5, -1.75, -0.9, np.nan, 1.125])
    np.testing.assert_allclose(found["drift"], 1.5 * np.tanh(2 * strength), atol=1e-12)


def test_means_and_intervals_are_over_the_draws(fit_at):
    frame = pd.DataFrame(
        {"participant": 1, "cue": "x", "outcome": [*"AAAB"], "response": [*"ABAB"]}
    )
    rates = np.arange(1, 20)[:, None] / 20
    fit = fit_at("delta-choice", frame, draws=19, learning_rate=rates, sensitivity=1, lapse=0.01)
    third = bl.trajectories(fit, interval=0.8).iloc[2]
    assert third["strength"] == pytest.approx((1 - (1 - rates) ** 2).mean())
    assert third[["strength_lower", "strength_upper"]].tolist() == pytest.approx([0.19, 0.99])
    assert "drift" not in third


def test_working_in_pieces_changes_nothing(fit_at, choices, diffusion, monkeypatch):
    rates = np.random.default_rng(0).uniform(0.05, 0.4, (4, 6))
    fit = fit_at(BASIC, choices, **diffusion | {"learning_rate": rates})
    whole = bl.trajectories(fit)
    monkeypatch.setattr(importlib.import_module("bayeslearn.prediction.trajectories"), "_HELD", 600)
    pd.testing.assert_frame_equal(bl.trajectories(fit), whole)


def test_q_learning_gives_half_the_value_difference_and_the_reward_error(fit_at):
    frame = pd.DataFrame(
        {"participant": 1, "cue": "x", "response": [*"ABA"], "reward": [1, 0, 0], "rt": 0.6}
    )
    parameters = {"learning_rate": 0.5, "drift_scale": 3, "boundary": 1, "non_decision": 0.3}
    found = bl.trajectories(fit_at("q-diffusion", frame, **parameters, lapse=0.01))
    np.testing.assert_allclose(found["strength"], [0, 0.125, 0.25])
    np.testing.assert_allclose(found["prediction_error"], [0.5, -0.5, -0.75])
    np.testing.assert_allclose(found["drift"], [0, 0.75, 1.5])


def test_a_model_without_a_learner_has_only_a_drift(fit_at, choices):
    drifts = {"drift_strong": 2, "drift_weak": 0.5, "drift_sd": 0.5, "lapse": 0.01}
    times = {"boundary": 1, "non_decision": 0.3, "non_decision_range": 0.1}
    found = bl.trajectories(fit_at("diffusion-fixed", choices, **drifts, **times))
    assert list(found) == ["drift", "drift_lower", "drift_upper"]
    expected = choices["probability"].map({0.2: -2, 0.4: -0.5, 0.6: 0.5, 0.8: 2})
    np.testing.assert_allclose(found["drift"], expected)


def test_nodes_are_summarised_by_their_mean_and_spread(fit_at):
    frame = pd.DataFrame({"participant": 1, "cue": "x", "outcome": [40, 45], "response": 55})
    fit = fit_at("distributed", frame, cue_rate=0.3, context_rate=0.1, node_width=5, consistency=4)
    found = bl.trajectories(fit)
    np.testing.assert_allclose(found["strength"], [50, 40])
    np.testing.assert_allclose(found["prediction_error"], [-10, 5])
    np.testing.assert_allclose(found["strength_sd"], [np.arange(101).std(), 5])
    density = np.exp(-0.5) / (5 * np.sqrt(2 * np.pi))
    np.testing.assert_allclose(found["strength_at_outcome"], [0, 0.4 * density])


def test_chosen_and_unchosen_values_stand_beside_the_users_columns(fit_at):
    frame = pd.DataFrame(
        {"response": [*"ABC", None, "A"], "reward": [1, 0, 1, None, 0], "strength": [*"vwxyz"]},
        index=[3, 3, 1, 0, 8],
    )
    parameters = {"learning_rate": 0.5, "associability_rate": 0.5, "inverse_temperature": 2}
    found = bl.trajectories(fit_at("pearce-hall", frame, **parameters), columns="strength")
    assert found["strength"].equals(frame["strength"])
    np.testing.assert_allclose(found["chosen_value"], [0.5, 0.5, 0.5, np.nan, 0.75])
    np.testing.assert_allclose(found["unchosen_value"], [0.5, 0.625, 0.5, np.nan, 0.5])
