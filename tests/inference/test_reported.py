"""What a fit tells its reader, and ArviZ."""

from dataclasses import replace

import arviz as az
import numpy as np
import pytest

import bayeslearn as bl
from bayeslearn.sampler import constants

BASIC = "delta-diffusion-basic"
QUICK = {"seed": 1, "draws": 40, "tune": 40, "chains": 2, "attempts": 1, "progress": False}


@pytest.fixture(scope="module")
def choices():
    frame = bl.simulate(BASIC, "sewell2019", seed=1, participants=4, trials=40)
    return frame.assign(run=frame.groupby("participant").cumcount() // 20)


def test_a_group_of_one_is_named_beside_its_contrast(choices):
    frame = choices.assign(group=np.where(choices.participant.astype(str) == "3", "ill", "well"))
    fit = bl.fit(bl.model("delta-choice", effects={"learning_rate": "group"}), frame, **QUICK)
    named = "group=ill is one person, participant '3'."
    assert fit.summary("contrasts")["note"].tolist() == [named]
    assert any(named in caution for caution in fit.diagnostics.cautions)


@pytest.mark.parametrize("effects", [{}, {"non_decision_range": "run"}, {"non_decision": "run"}])
def test_the_range_of_non_decision_times_is_reported_within_its_limit(effects):
    values = {"non_decision": 0.15, "non_decision_range": 0.3}
    frame = bl.simulate("delta-diffusion", "sewell2019", values, seed=1, participants=3, trials=40)
    frame["run"] = frame.index % 40 // 20
    wide = {"non_decision_range": {"median": 0.5}}
    fixed = {"learning_rate": 0.13, "sensitivity": 2.7, "drift_range": 4.9, "drift_sd": 0}
    model = bl.model("delta-diffusion", effects=effects, priors=wide, fixed=fixed)
    fit = bl.fit(model, frame, **QUICK)
    posterior = fit.posterior
    limit = 2 * posterior.non_decision_group + 1e-9
    if "non_decision" in effects:
        limit = 2 * posterior.non_decision_level.min("non_decision_condition") + 1e-9
    assert (posterior.non_decision_range_group <= limit).all()
    assert (posterior.get("non_decision_range_level", 0) <= limit).all()
    assert (posterior.non_decision_range <= 2 * posterior.non_decision + 1e-9).all()
    widest = 2 * posterior.non_decision.max("participant").quantile(0.975)
    assert fit.summary().loc["non_decision_range_group", "upper"] <= widest + 1e-9

    sampled = [x for x in posterior if x.endswith("_uncapped")]
    assert (posterior.non_decision_range_group_uncapped > limit).mean() > 0.3
    trace = fit.trace.copy()
    trace["posterior"] = posterior.drop_vars([x[:-9] for x in sampled]).rename(
        {x: x[:-9] for x in sampled}
    )
    np.testing.assert_array_equal(fit.coefficients(), replace(fit, trace=trace).coefficients())


def test_arviz_pairs_the_same_trials_whatever_their_order_in_the_file(choices):
    backwards = choices.sort_values(["participant", "run"], ascending=False, kind="stable")
    fits = {
        name: bl.fit(bl.model(BASIC, fixed={"learning_rate": rate}), frame, **QUICK)
        for name, rate, frame in (("slow", 0.1, choices), ("fast", 0.3, backwards))
    }
    traces = {name: fit.with_log_likelihood() for name, fit in fits.items()}
    one, other = (x["observed_data"].to_dataset() for x in traces.values())
    np.testing.assert_array_equal(one.response, other.response)
    np.testing.assert_array_equal(choices.index[one.row], backwards.index[other.row])
    ours = bl.compare(
        fits, bic=False, new_participant=False, marginal_likelihood=False, sensitivity=False
    ).table
    theirs = az.compare(traces, round_to="none")
    assert theirs["dse"].max() == pytest.approx(ours["dse"].max(), rel=1e-6)


def test_arviz_sees_saturated_trees(choices, monkeypatch):
    monkeypatch.setattr(constants, "MOST_DEPTH", 1)
    fit = bl.fit("delta-choice", choices, **QUICK)
    _, found = az.diagnose(fit.trace, return_diagnostics=True, show_diagnostics=False)
    assert found["treedepth"]["n_max"] == fit.diagnostics.saturated_trees > 0
    assert {"tree_depth", "lp", "depth", "logp"} <= set(fit.trace["sample_stats"])
