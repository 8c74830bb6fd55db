from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayeslearn as bl
from bayeslearn.catalogue.population import Normal
from bayeslearn.comparison.group_posterior import beyond_limit, group_posterior
from bayeslearn.comparison.new_participant import new_participant_terms
from bayeslearn.inference.likelihood import bind


def terms_of(fit, cores=1):
    return new_participant_terms(group_posterior(fit, cores))


def predicted_by_refit(refit, trials, people_per_draw):
    """Plain Monte Carlo over new people drawn from the refit's population, and its error."""
    likelihood, posterior, rng = (
        bind(refit.model, trials),
        refit.posterior,
        np.random.default_rng(0),
    )
    shape = (people_per_draw, *posterior["lapse_group"].shape)
    points = np.empty((*shape, likelihood.size))
    for name, parameter in likelihood.parameters.items():
        centre = parameter.to_link(posterior[f"{name}_group"].values)
        spread = posterior.get(f"{name}_spread", 0.0)
        points[..., likelihood.columns[name].start] = rng.normal(centre, spread, shape)
    values = likelihood.totals(points.reshape(-1, likelihood.size), np.zeros(np.prod(shape)))
    batches = np.exp(values - values.max()).reshape(people_per_draw, 20, -1).mean(axis=(0, 2))
    return values.max() + np.log(batches.mean()), stats.sem(batches) / batches.mean()


def check_against_refits(sampled, fit, frame, people, people_per_draw):
    terms = terms_of(fit).to_dataframe()
    for person in people:
        own = frame["participant"].astype(str) == person
        refit = sampled(fit.model, frame[~own])
        expected, error = predicted_by_refit(refit, frame[own], people_per_draw)
        found, mcse = terms.loc[person, ["elpd", "mcse"]]
        print(f"{person}: {found:.3f} ± {mcse:.3f}, refitted {expected:.3f} ± {error:.3f}")
        assert np.hypot(mcse, error) < 0.25
        assert abs(found - expected) < 3.5 * np.hypot(mcse, error)


@pytest.mark.parametrize("shared", [(), "sensitivity"])
def test_matches_refits(sampled, learner, choices, shared):
    fit = sampled(bl.model("delta-choice", shared=shared), choices) if shared else learner
    check_against_refits(sampled, fit, choices, ["<script>", "=1+1"], 20)


@pytest.mark.slow
@pytest.mark.parametrize("shared", [(), "learning_rate"])
def test_matches_refits_of_a_diffusion_model(sampled, shared):
    frame = bl.simulate("delta-diffusion", "sewell2019", seed=1, participants=8, trials=40)
    fit = sampled(bl.model("delta-diffusion", shared=shared), frame)
    check_against_refits(sampled, fit, frame, ["1", "2", "3"], 100)


def test_threads_change_nothing(learner):
    one, two = (terms_of(replace(learner, analyses={}), cores) for cores in (1, 2))
    assert one.identical(two)


def test_a_saved_fit_needs_no_new_maps(learner, monkeypatch, tmp_path):
    maps = {"transport_maps": learner.analyses["transport_maps"]}
    (fit := replace(learner, analyses=maps)).checkpoint(tmp_path / "fit.nc")
    monkeypatch.delattr("bayeslearn.comparison.group_posterior.readapt")
    assert terms_of(bl.load(tmp_path / "fit.nc")).identical(terms_of(fit))


def test_with_everything_shared_a_person_is_the_sum_of_their_trials(sampled, choices):
    model = bl.model("delta-choice", shared=["learning_rate", "sensitivity", "lapse"])
    fit = sampled(model, choices, draws=200)
    values = fit.with_log_likelihood()["log_likelihood"]["response"]
    totals = values.groupby("participant").sum().sel(participant=list(fit.trials.participants))
    people = totals.transpose("chain", "draw", ...).values.reshape(800, 8)
    unsmoothed = np.log(800) - logsumexp(-people, axis=0)
    assert terms_of(fit)["elpd"].values == pytest.approx(unsmoothed, abs=0.1)


def test_draws_held_at_a_limit_go_back_beyond_it(timed):
    for shared, name, bound, tail in [
        ((), "non_decision_range", 0.4, (0, np.inf)),
        ("non_decision_range", "non_decision", 0.2, (-np.inf, 0)),
    ]:
        likelihood = bind(bl.model("delta-diffusion", shared=shared), timed)
        k, people, rng = (
            likelihood.columns[name].start,
            likelihood.start(),
            np.random.default_rng(0),
        )
        people[:, likelihood.columns["non_decision"]] = np.log(0.2)
        people[:, likelihood.columns["non_decision_range"]] = np.log(0.4)
        normal = Normal(people.copy(), np.full(likelihood.size, 0.5), np.eye(likelihood.size))
        people[0, k] += 0.1 if shared else -0.1  # inside the limit
        found = np.array([beyond_limit(likelihood, people, normal, rng)[:, k] for _ in range(500)])
        assert (found[:, 0] == people[0, k]).all()
        expected = stats.truncnorm(*tail, np.log(bound), 0.5)
        assert stats.kstest(found[:, 1:].ravel(), expected.cdf).pvalue > 0.01
