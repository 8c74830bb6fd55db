"""Trials and people that were not fitted, and checks before any fit."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp

import bayeslearn as bl

COLUMNS = {"participant": "who", "response": "pick", "reward": "points"}
BETA = "inverse_temperature"


@pytest.fixture(scope="module")
def frame():
    """Simulated. Later payoffs have another span, so that a unit taken from them would differ."""
    drawn = bl.simulate("q-choice", "reversal", seed=1, participants=6, trials=40)
    who = drawn["participant"].astype(int)
    points = drawn["reward"] * np.where(drawn["trial"] > 30, 4, 10)
    pick = pd.factorize(drawn["response"], sort=True)[0]
    columns = {"trial": drawn["trial"], "pick": np.array(["x", "y"])[pick], "points": points}
    return pd.DataFrame({"who": who, "age": 20.0 + 3 * who, **columns})


@pytest.fixture(scope="module")
def fit(frame, tmp_path_factory):
    trials = bl.read_trials(frame.query("who < 6 and trial <= 30"), COLUMNS, upper="y")
    model, path = bl.model("q-choice", effects={BETA: "age"}), tmp_path_factory.mktemp("fit")
    bl.fit(
        model, trials, seed=1, draws=150, attempts=1, cores=1, progress=False, save=path / "a.nc"
    )
    return bl.load(path / "a.nc")


def by_hand(rows, rate, beta):
    """Each row's log mean likelihood over draws, with the fit's unit of 10 and start of 5."""
    values, terms = {x: np.full(rate.size, 0.5) for x in "xy"}, []
    for pick, points in zip(rows["pick"], rows["points"], strict=True):
        lead = values[pick] - values["x" if pick == "y" else "y"]
        terms.append(logsumexp(np.log(expit(beta.ravel() * lead))) - np.log(rate.size))
        values[pick] += rate.ravel() * (points / 10 - values[pick])
    return pd.Series(terms, rows.index)


def own(fit, person):
    return (fit.posterior[x].sel(participant=str(person)).values for x in ("learning_rate", BETA))


def test_later_trials_carry_on_from_the_fitted_ones(fit, frame):
    later = frame.query("who in (4, 2) and trial > 30")[::-1]
    scores = bl.score(fit, later)
    assert scores.index.equals(later.index)
    for person in (2, 4):
        expected = by_hand(frame.query("who == @person"), *own(fit, person))[30:]
        assert scores[expected.index].values == pytest.approx(expected.values)
    assert bl.score(fit, frame)[later.index].values == pytest.approx(scores.values)
    assert bl.score(fit, bl.read_trials(later, COLUMNS)).equals(scores)


def test_a_run_that_counts_from_1_again_starts_afresh(fit, frame):
    again = frame.query("who == 3 and trial > 30").assign(trial=range(1, 11), pick="x")
    assert bl.score(fit, again).values == pytest.approx(by_hand(again, *own(fit, 3)).values)
    with pytest.raises(bl.InputError, match="not clear whether learning carries on"):
        bl.score(fit, again.drop(columns="trial"))
    with pytest.raises(bl.InputError, match="'z'"):
        bl.score(fit, again.assign(pick=["x", "z"] * 5))


def test_a_new_person_comes_from_the_group_with_the_fitted_coding(fit, frame):
    rows, rng = frame.query("who == 6").assign(age=60.0), np.random.default_rng(0)
    draws = {name: np.repeat(x.values.ravel(), 50) for name, x in fit.posterior.items()}
    age = (60 - 29) / np.std([23, 26, 29, 32, 35])
    centre = np.log(draws[f"{BETA}_group"]) + age * draws[f"{BETA}_effect"]
    beta = rng.lognormal(centre, draws[f"{BETA}_spread"]).clip(max=300)
    rate = draws["learning_rate_group"]
    rate = expit(rng.normal(np.log(rate / (1 - rate)), draws["learning_rate_spread"]))
    assert np.exp(bl.score(fit, rows).values) == pytest.approx(
        np.exp(by_hand(rows, rate, beta).values), abs=0.04
    )
    medians = {
        "learning_rate": np.median(draws["learning_rate_group"]),
        BETA: np.exp(np.median(centre)),
    }
    expected = by_hand(rows, *map(np.atleast_1d, medians.values()))
    assert bl.log_likelihood(fit, rows).values == pytest.approx(expected.values, abs=1e-4)


def test_checks_count_only_the_new_trials(fit, frame):
    later = frame.query("trial > 30")
    table = bl.predict(fit, trials=later, blocks=4, draws=10).table("chose_a").dropna()
    last = table[table["block"] == "31–40"]
    assert last["observed"].item() == pytest.approx((later["pick"] == "y")[:50].mean())
    assert "prediction" not in fit.analyses


def test_a_simulation_takes_one_posterior_draw(fit, frame):
    later = frame.query("trial > 30")
    simulated = bl.simulate(fit, later, seed=1)
    assert simulated.index.equals(later.index) and set(simulated["response"]) == {"x", "y"}
    values = simulated.attrs["parameters"]["learning_rate"]
    known = fit.posterior["learning_rate"]
    assert np.isclose(known, [values[x] for x in known["participant"].values]).all(axis=2).any()
    assert not np.isclose(known, values["6"], rtol=1e-9).any()
    with pytest.raises(bl.InputError, match="its own parameters"):
        bl.simulate(fit, later, {BETA: 1})


def test_held_out_trials_reach_the_report_without_those_that_were_fitted(fit, frame, tmp_path):
    bl.write_report(fit, tmp_path, held_out=frame, cores=1)
    table = pd.read_csv(tmp_path / "tables/held-out-trials.csv")
    expected = bl.score(fit, frame)[(frame["who"] == 6) | (frame["trial"] > 30)]
    assert table["score"].values == pytest.approx(expected.values)
    (found,) = json.loads((tmp_path / "results.json").read_text())["experiments"].values()
    assert found["held_out"][0]["elpd"] == pytest.approx(expected.sum())
    assert found["bayes_factors"][0]["term"] == "age"


def test_a_narrow_prior_predicts_what_its_median_does():
    values = {"learning_rate": 0.4, BETA: 6.0}
    priors = {name: {"median": x, "sd": 1e-3, "spread": 1e-3} for name, x in values.items()}
    trials = bl.simulate("q-choice", "reversal", values, seed=1, participants=10, trials=40)
    people = pd.DataFrame(values, trials["participant"].unique())
    point = bl.predict_ml("q-choice", trials, people).table("stayed")
    narrow = bl.predict_prior(bl.model("q-choice", priors=priors), trials).table("stayed")
    assert narrow["predicted"].values == pytest.approx(point["predicted"].values, abs=0.03)
    usual = bl.predict_prior("q-choice", trials)
    widths = [(x["upper"] - x["lower"]).mean() for x in (narrow, usual.table("stayed"))]
    assert widths[1] > 2 * widths[0] and usual.label == "q-choice (prior)"


def test_a_study_of_priors_fits_nothing(tmp_path):
    simulated = {"design": "reversal", "model": "q-choice", "participants": 2, "trials": 20}
    study = {"models": ["q-choice"], "experiments": [{"simulate": simulated}], "prior_only": True}
    results = bl.run(study, tmp_path)
    assert "a draw from the prior" in results.report.read_text()
    assert not list(tmp_path.glob("*.nc"))
