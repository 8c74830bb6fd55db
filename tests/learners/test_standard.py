"""The field's standard learners, against scored sequences and their authors' own results."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl
from bayeslearn.catalogue.population import Population
from bayeslearn.inference.likelihood import bind
from bayeslearn.results.posterior import named_draws

STANDARD = (
    *("pearce-hall", "kalman", "ewa", "gain-loss", "pvl-delta", "pvl-decay", "vpp", "orl"),
    *("go-nogo", "rlwm"),
)
_SEQUENCES = json.loads((Path(__file__).parents[1] / "reference/tasks.json").read_text())
CASES = {case["model"]: case for case in _SEQUENCES}
COLLINS = Path(__file__).resolve().parents[3] / "shared/data/rlwm-collins2012"


def scored(name, frame=None, added="", values=None, **reading):
    case = CASES[name]
    frame = pd.DataFrame(case["trials"]) if frame is None else frame
    trials = bl.read_trials(frame, **case["read_arguments"] | reading)
    model = bl.model(name + added, **case["model_arguments"])
    return bl.log_likelihood(model, trials, case["parameters"] | (values or {})).to_numpy()


@pytest.mark.parametrize("name", STANDARD)
def test_reference_sequence(name):
    assert_allclose(scored(name), CASES[name]["log_likelihood"], rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", STANDARD)
def test_a_missed_response_changes_nothing(name):
    rows = CASES[name]["trials"]
    missed = {key: x if key == "cue" else None for key, x in rows[4].items()}
    terms = scored(name, pd.DataFrame([*rows[:4], missed, *rows[4:]]))
    assert_allclose(terms, np.insert(CASES[name]["log_likelihood"], 4, np.nan), rtol=0, atol=1e-8)


def test_gain_loss_with_decay_forgets_at_that_rate():
    p, gains, losses, expected = CASES["gain-loss"]["parameters"], np.zeros(4), np.zeros(4), []
    for row in CASES["gain-loss"]["trials"]:
        c, value = row["response"] - 1, gains + losses
        expected.append(value[c] - np.logaddexp.reduce(value))
        gains[c] += p["learning_rate"] * (p["reward_sensitivity"] * row["reward"] / 100 - gains[c])
        losses[c] += p["loss_rate"] * (p["loss_sensitivity"] * row["loss"] / 100 - losses[c])
        gains[np.arange(4) != c] *= 0.9
        losses[np.arange(4) != c] *= 0.9
    assert_allclose(scored("gain-loss", added="+decay", values={"decay": 0.1}), expected)


@pytest.mark.parametrize(("go", "no_go"), [("go", "nogo"), ("space", "hold"), ("yes", "no")])
def test_go_is_never_taken_for_no_go(go, no_go):
    frame = pd.DataFrame(CASES["go-nogo"]["trials"])
    frame["response"] = np.where(frame["response"], go, no_go)
    assert_allclose(scored("go-nogo", frame, upper=go), CASES["go-nogo"]["log_likelihood"])
    with pytest.raises(bl.InputError, match=f"--upper {go}"):
        scored("go-nogo", frame, upper=no_go)


def test_only_the_choice_rule_has_a_consistency():
    assert "inverse_temperature" not in bl.model("pvl-delta").kernel_parameters()
    assert "consistency" not in bl.model("pvl-delta", response="linear-diffusion").parameters()
    assert "consistency" not in bl.model("q-choice").kernel_parameters()


@pytest.mark.skipif(not COLLINS.is_dir(), reason="the public data sets are not in ../shared/data")
def test_rlwm_gives_the_authors_log_likelihoods():
    frame = pd.read_csv(COLLINS / "trials.csv").query("rt > 0.15")
    fits = pd.read_csv(COLLINS / "authors_fits.csv", index_col="subject")
    trials = bl.read_trials(frame, {"run": "block", "cue": "stimulus", "rt": None})
    values = {
        name: fits[name][frame["subject"]].to_numpy() for name in bl.model("rlwm").parameters()
    }
    totals = bl.log_likelihood("rlwm", trials, values).groupby(frame["subject"]).sum()
    assert len(totals) == 79
    assert_allclose(totals, fits["log_likelihood"], rtol=0, atol=1e-6)


def test_vpp_reports_products_that_stay_the_same_along_its_ridge():
    """With twice the weight on value, other values must make up for it."""
    given = CASES["vpp"]["parameters"]
    weight, gain = 2 * given["value_weight"], (3 ** given["consistency"] - 1) / 2
    stretch = 2 * (1 - given["value_weight"]) / (1 - weight)
    moved = given | {"value_weight": weight, "consistency": np.log(gain + 1) / np.log(3)}
    moved |= {name: stretch * given[name] for name in ("gain_perseverance", "loss_perseverance")}
    assert_allclose(scored("vpp", values=moved), CASES["vpp"]["log_likelihood"])

    likelihood = bind("vpp", bl.simulate("vpp", "iowa", seed=1, participants=2, trials=20))
    people = np.array([likelihood.start(given)[0], likelihood.start(moved)[0]])
    population = Population(likelihood)
    posterior = named_draws(population, population.prior_middle[None, None], people[None, None])
    for name in ("value_sensitivity", "gain_stickiness", "loss_stickiness"):
        assert_allclose(*posterior[name].values.ravel())
    assert posterior["value_sensitivity"][0, 0, 0] == pytest.approx(gain * weight)
    assert posterior["value_sensitivity_group"].item() == pytest.approx((3**2.5 - 1) * 0.2)


def test_vpp_is_recovered_by_its_products_unless_its_weight_is_fixed():
    size = {"participants": 3, "trials": 40, "truth": "typical", "seed": 1, "progress": False}
    found = bl.recover("vpp", "iowa", 1, method="ml", workers=1, **size).estimates
    assert set(found["parameter"]) == {
        *("learning_rate", "curvature", "loss_aversion", "perseverance_retention"),
        *("value_sensitivity", "gain_stickiness", "loss_stickiness"),
    }
    assert bl.model("vpp", fixed={"value_weight": 0.5}).unidentified == []
