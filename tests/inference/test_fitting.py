"""What a default fit finds, on data with a known answer."""

import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl

BASIC = "delta-diffusion-basic"
QUIET = {"seed": 1, "cores": 1, "progress": False}
TRUTH = {"learning_rate": 0.2, "sensitivity": 2, "drift_range": 3, "boundary": 1.4}


def medians(fit, name):
    return fit.posterior[name].median(("chain", "draw")).to_series()


def test_default_fit_converges_and_covers_the_truth(small_fit, small_trials):
    assert small_fit.diagnostics.ok
    people = small_fit.summary("individual", interval=0.999).set_index("parameter")
    for name in ("learning_rate", "boundary", "non_decision"):
        truth = np.array(list(small_trials.attrs["parameters"][name].values()))
        assert ((people.loc[name, "lower"] < truth) & (truth < people.loc[name, "upper"])).all()


def test_tables_are_on_the_natural_scale_and_call_a_median_a_median(small_fit):
    row = small_fit.summary().loc["learning_rate_group"]
    draws = small_fit.posterior["learning_rate_group"].values
    assert draws.min() > 0 and draws.max() < 1
    assert row["quantity"] == "group median"
    assert (row["median"], row["upper"]) == pytest.approx(np.quantile(draws, [0.5, 0.975]))
    assert "logit scale" in small_fit.summary().loc["learning_rate_spread", "quantity"]


def test_drift_reached_follows_the_equations(small_fit, small_trials):
    draw = small_fit.posterior.isel(chain=1, draw=7).sel(participant="007")
    weights, drifts = {}, []
    for trial in small_trials[small_trials.participant == "007"].itertuples():
        weight = weights.get(trial.cue, 0.0)
        drifts.append(draw.drift_range.item() / 2 * np.tanh(draw.sensitivity.item() * weight))
        teacher = 1 if trial.outcome == "A" else -1
        weights[trial.cue] = weight + draw.learning_rate.item() * (teacher - weight)
    assert draw.drift_reached.item() == pytest.approx(np.abs(drifts[80:]).mean())


def test_one_seed_gives_the_same_draws_on_one_or_two_cores(small_fit, small_trials):
    again = bl.fit(BASIC, small_trials, seed=1, cores=2, progress=False)
    assert again.posterior.equals(small_fit.posterior)
    chains = small_fit.posterior["boundary_group"].values
    assert len(np.unique(chains[:, 0])) == 4
    other = bl.fit(BASIC, small_trials, seed=2, draws=20, attempts=1, progress=False)
    assert not np.isin(other.posterior["boundary_group"], chains).any()


def test_timeouts_are_censored_and_deleting_them_biases_the_estimates():
    truth = TRUTH | {"non_decision": 0.3}
    model = bl.model(BASIC, fixed={"learning_rate": 0.2, "sensitivity": 2})
    size = {"seed": 1, "participants": 1, "trials": 3000}
    deadline = bl.simulate(BASIC, "sewell2019", truth, **size).rt.quantile(0.85)
    frame = bl.simulate(BASIC, "sewell2019", truth, deadline=deadline, **size)
    assert frame.response.isna().mean() == pytest.approx(0.15, abs=0.01)
    censored = bl.fit(model, bl.read_trials(frame, deadline=deadline), **QUIET).summary()
    deleted = bl.fit(model, frame, **QUIET).summary()  # with no deadline they teach, unscored
    for name in ("boundary", "drift_range"):
        row = censored.loc[f"{name}_group"]
        assert abs(row["median"] - truth[name]) < 3 * row["sd"]
    row = deleted.loc["boundary_group"]
    assert truth["boundary"] - row["median"] > 8 * row["sd"]


@pytest.mark.parametrize("times", [(0.55, 0.15), (0.15, 0.55)])
def test_one_persons_fast_responses_do_not_bound_anothers(times):
    values = TRUTH | {"non_decision": times}
    frame = bl.simulate(BASIC, "sewell2019", values, seed=1, participants=2, trials=200)
    np.testing.assert_allclose(
        medians(bl.fit(BASIC, frame, **QUIET), "non_decision"), times, atol=0.03
    )


def test_stray_fast_responses_barely_move_the_fit_and_are_named_without_lapses():
    values = TRUTH | {"non_decision": 0.5}
    clean = bl.simulate(BASIC, "sewell2019", values, seed=1, participants=3, trials=200)
    stray = clean.assign(rt=clean.rt.mask(clean.index.isin([10, 210, 410]), 0.21))
    before, after = (bl.fit(BASIC, frame, **QUIET) for frame in (clean, stray))
    assert after.diagnostics.ok
    for name in ("non_decision", "boundary"):
        np.testing.assert_allclose(medians(after, name), medians(before, name), rtol=0.02)
    strict = bl.fit(bl.model(BASIC, fixed={"lapse": 0}), stray, draws=20, attempts=1, **QUIET)
    (caution,) = [x for x in strict.diagnostics.cautions if "unusually fast" in x]
    assert "3 unusually" in caution and all(f"row {row} " in caution for row in (10, 210, 410))


def test_someone_who_always_gave_one_response_is_fitted_with_a_notice(small_trials):
    frame = small_trials.assign(
        response=small_trials.response.mask(small_trials.participant == "7", "A")
    )
    fit = bl.fit(BASIC, frame, **QUIET)
    assert fit.diagnostics.ok
    assert any("one response only" in x and x.endswith(" 7.") for x in fit.diagnostics.cautions)


def test_fixed_shared_and_another_prior_are_respected(small_trials):
    model = bl.model(
        BASIC,
        fixed={"sensitivity": 2},
        shared="boundary",
        priors={"learning_rate": {"median": 0.7, "sd": 0.01, "spread": 0.001}},
    )
    posterior = bl.fit(model, small_trials, draws=100, attempts=1, **QUIET).posterior
    assert "sensitivity" not in posterior and "boundary_spread" not in posterior
    assert (posterior["boundary"] == posterior["boundary_group"]).all()
    assert posterior["learning_rate_group"].median() == pytest.approx(0.7, abs=0.02)


def test_heaped_ratings_go_to_the_dominant_mode_and_the_win_is_qualified():
    frame = bl.simulate("simple-delta", "chow-1", seed=1, participants=6, trials=40)
    frame["outcome"] = frame.outcome.round(-1)
    last = frame.groupby(["participant", "cue"]).outcome.shift().fillna(50)
    frame["response"] = last.where(np.arange(len(frame)) % 4 > 0, frame.response.round(-1))
    fit = bl.fit("distributed", frame, draws=100, attempts=1, **QUIET)
    assert fit.posterior["node_width_group"].median() < 1
    text = " ".join(fit.diagnostics.cautions)
    assert "multiples of 10" in text and "no evidence" in text


def test_a_bound_and_an_uninformed_parameter_are_flagged():
    model = bl.model(
        "simple-delta", ceilings={"consistency": 3}, priors={"consistency": {"median": 2}}
    )
    frame = bl.simulate(
        "simple-delta", "chow-3", {"consistency": 5}, seed=1, participants=6, trials=80
    )
    cautions = bl.fit(model, frame, draws=100, attempts=1, **QUIET).diagnostics.cautions
    assert any("consistency piles against its bound of 3" in x for x in cautions)
    assert any("SD of consistency" in x and "repeats the prior" in x for x in cautions)


def test_impossible_requests_are_refused(small_trials, tmp_path):
    late = bl.model(BASIC, fixed={"lapse": 0, "non_decision": 0.9})
    with pytest.raises(bl.InputError, match="before the fixed non-decision time"):
        bl.fit(late, small_trials)
    with pytest.raises(bl.InputError, match="draws must be"):
        bl.fit(BASIC, small_trials, draws=0)
    with pytest.raises(bl.InputError, match="no probability column"):
        bl.fit("diffusion-fixed", pd.DataFrame(small_trials).drop(columns="probability"))
