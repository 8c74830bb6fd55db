"""Learners of options, against reference sequences and against their equations written out."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from tests.catalogue import table

TESTS = Path(__file__).parents[1]
SEQUENCES = json.loads((TESTS / "reference" / "tasks.json").read_text("utf-8"))
OFFERS = {"columns": {"options": ["a", "b", "c"], "reward": ["pay_a", "pay_b", "pay_c"]}}


@pytest.mark.parametrize(
    "case",
    [x for x in SEQUENCES if x["model"].startswith(("q-choice", "two-step"))],
    ids=lambda case: case["model"],
)
def test_reference_sequences(case):
    model = bl.model(case["model"], **case["model_arguments"])
    trials = bl.read_trials(pd.DataFrame(case["trials"]), **case["read_arguments"])
    found = bl.log_likelihood(model, trials, case["parameters"])
    assert_allclose(found, np.array(case["log_likelihood"], float), rtol=0, atol=1e-8)


def changing_offers(people=3, count=60, seed=0):
    """Two or three of five symbols, with missed trials, and none, one or all payoffs shown."""
    rng, rows = np.random.default_rng(seed), []
    for person, trial in np.ndindex(people, count):
        offer = [*rng.choice(list("vwxyz"), rng.integers(2, 4), replace=False), None][:3]
        slot = rng.integers(3 - (offer[2] is None))
        shown = rng.choice(["none", "chosen", "all"], p=[0.1, 0.5, 0.4])
        pay = [
            float(rng.integers(-20, 61))
            if x and shown in ("all", "chosen" * int(k == slot))
            else None
            for k, x in enumerate(offer)
        ]
        response = offer[slot] if rng.random() > 0.1 else None
        rows.append([person, 1 + trial // 35, *offer, *(pay if response else [None] * 3), response])
    columns = ["participant", "run", "a", "b", "c", "pay_a", "pay_b", "pay_c", "response"]
    return pd.DataFrame(rows, columns=columns)


def q_choice(frame, p, counterfactual):
    paid = frame[["pay_a", "pay_b", "pay_c"]].to_numpy(float)
    unit, middle = np.nanmax(paid) - np.nanmin(paid), (np.nanmax(paid) + np.nanmin(paid)) / 2
    start, terms = p.get("initial_value", middle) / unit, np.full(len(frame), np.nan)
    for _, run in frame.groupby(["participant", "run"]):
        value, last = defaultdict(lambda: start), None
        for i, row in run[run["response"].notna()].iterrows():
            offer = {
                x: r / unit
                for x, r in zip(row[["a", "b", "c"]], paid[i], strict=True)
                if pd.notna(x)
            }
            logits = [
                p["inverse_temperature"] * value[x] + p.get("stickiness", 0) * (x == last)
                for x in offer
            ]
            chances = np.exp(log_softmax(logits)) * (1 - p.get("lapse", 0)) + p.get(
                "lapse", 0
            ) / len(offer)
            last = row["response"]
            terms[i] = np.log(chances[list(offer).index(last)])
            if np.isnan(offer[last]):
                continue
            rates = {
                x: p.get("loss_rate", p["learning_rate"]) if r < value[x] else p["learning_rate"]
                for x, r in offer.items()
            }
            for x, r in offer.items():
                if not np.isnan(r):
                    value[x] += (rates[x] if x == last else p.get("forgone_rate", rates[x])) * (
                        r - value[x]
                    )
                elif counterfactual:
                    value[x] += rates[last] * (2 * start - offer[last] - value[x])
                else:
                    value[x] += p.get("decay", 0) * (start - value[x])
    return terms


@pytest.mark.parametrize(
    "additions",
    [
        "",
        "+loss_rate+decay+stickiness",
        "+forgone_rate+counterfactual+initial_value+loss_rate+lapse",
    ],
)
def test_q_learning_with_changing_offers(additions):
    frame = changing_offers()
    likelihood = bind(f"q-choice{additions}", bl.read_trials(frame, **OFFERS))
    given = {"learning_rate": 0.4, "loss_rate": 0.2, "forgone_rate": 0.1, "decay": 0.3}
    given |= {"stickiness": 0.7, "initial_value": 8.0, "lapse": 0.1, "inverse_temperature": 4.0}
    given = {name: given[name] for name in likelihood.parameters}
    expected = q_choice(frame, given, "counterfactual" in additions)
    assert_allclose(
        bl.log_likelihood(likelihood.model, likelihood.trials, given), expected, atol=1e-11
    )

    coefficients = likelihood.start(given)
    assert_allclose(likelihood.pointwise(coefficients), np.nan_to_num(expected), atol=1e-11)
    differences = table.finite_differences(likelihood, coefficients, step=1e-6)
    assert_allclose(likelihood.with_gradient(coefficients)[1], differences, rtol=1e-5, atol=1e-6)


def test_simulation_with_changing_offers_has_no_slope_at_the_truth():
    model, people = (
        bl.model("q-choice+decay+stickiness+lapse", reward_unit=80, fixed={"initial_value": 20}),
        150,
    )
    truth = table.plain_values(model)
    frame = bl.simulate(model, changing_offers(people), truth, seed=1, **OFFERS)
    likelihood = bind(model, frame)
    slopes = likelihood.with_gradient(likelihood.start(truth))[1]
    assert np.abs(slopes.mean(axis=0) / slopes.std(axis=0) * people**0.5).max() < 4


def test_three_categories_follow_the_humble_delta_rule():
    frame = pd.DataFrame(
        {"cue": ["x", "x", "x+y", "y"], "outcome": list("ABCA"), "response": list("BACC")}
    )
    activations = np.array(
        [[0, 0, 0], [0.5, -0.5, -0.5], [-0.25, 0.25, -0.75], [-0.375, -0.625, 0.875]]
    )
    found = bl.log_likelihood(
        "delta-choice", frame, {"learning_rate": 0.5, "sensitivity": 2, "lapse": 0}
    )
    assert_allclose(found, log_softmax(2 * activations, axis=1)[range(4), [1, 0, 2, 2]], atol=1e-12)


def case(name, **reading):
    return bl.read_trials(TESTS / "data" / "files" / "cases" / name, **reading)


def test_options_named_by_side_keep_their_own_values():
    reading = {"columns": {"options": ["cue_left", "cue_right"]}, "positions": ("left", "right")}
    half_lead = bl.learn("q-learning", case("left-right-options.csv", **reading), learning_rate=0.5)
    assert_allclose(2 * half_lead.eval()[:4], [0, -0.25, 0.5, -0.625])


@pytest.mark.parametrize("name", ["half-rewards.csv", "avoided-loss.csv"])
def test_a_category_learner_takes_the_higher_payoff_as_correct(name):
    activation = bl.learn("humble-delta", case(name), learning_rate=0.5).eval()
    assert_allclose(activation[:4], [0, 0.5, 0.75, 0.875])


def test_each_symbol_of_a_selection_file_has_its_own_value():
    half_lead = bl.learn("q-learning", case("pairs-by-type.txt"), learning_rate=0.5).eval()
    assert_allclose(2 * half_lead, [0, 0, 0.25, -0.25, 0.375, -0.375])


def test_values_start_where_the_file_says():
    # From 0 the upper option reaches 0.5 and 0.75, and the lower one's 0 then teaches nothing.
    half_lead = bl.learn("q-learning", case("starting-value.csv"), learning_rate=0.5).eval()
    assert_allclose(2 * half_lead, [0, 0.5, 0.75, 0.75])


def test_four_arms_are_a_bandit():
    values = bl.learn("q-learning", case("four-arms.txt"), learning_rate=0.5).eval()
    assert_allclose(values[:2] * (75 - 18), [[46.5] * 4, [43.75, 46.5, 46.5, 46.5]])


def bandit(rewards, **model):
    frame = pd.DataFrame({"response": np.resize(["x", "y", "y"], len(rewards)), "reward": rewards})
    return bind(bl.model(model.pop("name", "q-choice"), **model), frame).model


def test_the_default_unit_is_the_span_and_values_start_in_its_middle():
    model = bandit([0, 0.5, 0.5, 0])
    assert (model.reward_unit, model.constants["initial_value"]) == (0.5, 0.25)
    on_other_trials = bind(
        model, pd.DataFrame({"response": list("xyx"), "reward": [3, 9, 1]})
    ).model
    assert (on_other_trials.reward_unit, on_other_trials.initial_value) == (0.5, 0.25)
    assert bandit([0, 50, 100], fixed={"initial_value": 0}).constants["initial_value"] == 0


def test_stray_payoffs_are_refused_but_a_long_tail_is_not():
    with_stray = [*[0, 1] * 60, 5]
    for partly in ({}, {"reward_unit": 1}, {"fixed": {"initial_value": 0.5}}):
        with pytest.raises(bl.InputError, match="reward_unit=1 and"):
            bandit(with_stray, **partly)
    assert bandit(with_stray, reward_unit=1, fixed={"initial_value": 0.5}).reward_unit == 1
    normal = np.random.default_rng(0).normal(50, 10, 20_000)
    assert bandit(normal).reward_unit == pytest.approx(np.ptp(normal))


def test_a_signal_shifts_a_parameter_by_its_slope_in_the_files_units():
    frame = bl.simulate("q-diffusion", "probabilistic-selection", seed=1, participants=1)
    frame = frame.drop(columns=[x for x in frame if x.startswith(("scheduled", "probability"))])
    frame["reward"] *= 40
    given = {
        "learning_rate": 0.3,
        "drift_scale": 2,
        "boundary": 1.5,
        "non_decision": 0.1,
        "lapse": 0.02,
    }
    value, mean = defaultdict(lambda: 20.0), []
    for row in frame.itertuples():
        mean.append((value[row.option_1] + value[row.option_2]) / 2)
        value[row.response] += 0.3 * np.nan_to_num(row.reward - value[row.response])
    by_row = given | {"boundary": 1.5 * np.exp(-0.01 * np.array(mean))}
    model = bl.model("q-diffusion", effects={"boundary": "mean_value"})
    found = bl.log_likelihood(model, frame, given | {"boundary_per_mean_value": -0.01})
    assert_allclose(found, bl.log_likelihood("q-diffusion", frame, by_row), atol=1e-10)
    prior = bind(model, frame).parameters["boundary_per_mean_value"].prior
    assert 1 / 40 < prior.sd < 1 / 10


@pytest.mark.parametrize(
    ("model", "design", "message"),
    [
        ("q-choice", "two-step", "has two choices"),
        ("two-step", "reversal", "no response_2 column"),
        ("q-diffusion", "restless-bandit", "offers 4"),
        ("q-choice+decay+counterfactual", "reversal", "Choose one"),
    ],
)
def test_a_model_that_does_not_suit_is_refused(model, design, message):
    with pytest.raises(bl.InputError, match=message):
        bl.simulate(model, design, seed=1, participants=1)


def test_parameters_can_be_a_table():
    frame = bl.simulate("q-choice", "reversal", seed=1, participants=3)
    truth = frame.attrs["parameters"]
    expected = bl.simulate("q-choice", frame, truth, seed=2)
    for given in (
        pd.DataFrame(truth)[::-1],
        pd.DataFrame(truth).rename_axis("participant").reset_index(),
    ):
        pd.testing.assert_frame_equal(bl.simulate("q-choice", frame, given, seed=2), expected)


def test_single_precision_in_pytensor_changes_nothing():
    script = """
import bayeslearn as bl, pytensor
frame = bl.simulate("delta-choice", "sewell2019", seed=1, participants=2, trials=100)
fit = bl.fit("delta-choice", frame, seed=1, draws=50, attempts=1, cores=1, progress=False)
signal = bl.learn("humble-delta", frame, learning_rate=0.5).eval()
built = bl.build("delta-choice", frame)
is_finite = abs(built.compile_logp()(built.initial_point())) < 1e9
print(pytensor.config.floatX, signal.dtype, len(fit.summary()), is_finite)
"""
    environment = os.environ | {"PYTENSOR_FLAGS": "floatX=float32"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["float32", "float64", "6", "True"]
