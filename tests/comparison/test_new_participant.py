from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayeslearn as bl
from bayeslearn.comparison.marginal import Person
from bayeslearn.comparison.new_participant import new_participant_terms
from bayeslearn.comparison.proposal import fit_proposal
from bayeslearn.inference.likelihood import bind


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
    terms = new_participant_terms(fit, cores=1).to_dataframe()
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
    one, two = (new_participant_terms(replace(learner, analyses={}), cores) for cores in (1, 2))
    assert one.identical(two)


def test_with_everything_shared_a_person_is_the_sum_of_their_trials(sampled, choices):
    model = bl.model("delta-choice", shared=["learning_rate", "sensitivity", "lapse"])
    fit = sampled(model, choices, draws=200)
    values = fit.with_log_likelihood()["log_likelihood"]["response"]
    totals = values.groupby("participant").sum().sel(participant=list(fit.trials.participants))
    people = totals.transpose("chain", "draw", ...).values.reshape(800, 8)
    unsmoothed = np.log(800) - logsumexp(-people, axis=0)
    assert new_participant_terms(fit)["elpd"].values == pytest.approx(unsmoothed, abs=0.1)


def test_the_proposal_integrates_two_modes_on_a_bend():
    rng = np.random.default_rng(0)
    x = rng.normal(rng.choice([-3, 2], 1000, p=[0.2, 0.8]), 0.5)
    proposal = fit_proposal(np.column_stack([x, rng.normal(x**2, 0.3)]), np.zeros(2), np.full(2, 5))
    x, y = (points := proposal.draw(20_000, rng)).T
    modes = 0.2 * stats.norm.pdf(x, -3, 0.5) + 0.8 * stats.norm.pdf(x, 2, 0.5)
    weights = modes * stats.norm.pdf(y, x**2, 0.3) / np.exp(proposal.log_density(points))
    assert weights.mean() == pytest.approx(1, abs=0.03)
    assert weights.mean() ** 2 / (weights**2).mean() > 0.5


@pytest.mark.parametrize(
    ("shared", "name", "bound", "tail"),
    [
        ((), "non_decision_range", 0.4, (0, np.inf)),
        ("non_decision_range", "non_decision", 0.2, (-np.inf, 0)),
    ],
)
def test_draws_held_at_a_limit_go_back_beyond_it(timed, shared, name, bound, tail):
    likelihood = bind(bl.model("delta-diffusion", shared=shared), timed)
    k, draws = likelihood.columns[name].start, np.tile(likelihood.start()[0], (1000, 1))
    draws[:, likelihood.columns["non_decision"]] = np.log(0.2)
    draws[:, likelihood.columns["non_decision_range"]] = np.log(0.4)
    centres = draws.copy()
    draws[0, k] += 0.1 if shared else -0.1  # inside the limit
    person = Person(
        likelihood,
        0,
        draws,
        centres,
        np.full(draws.shape, 0.5),
        np.tile(np.eye(likelihood.size), (len(draws), 1, 1)),
    )
    found = person.unlimited_draws(np.random.default_rng(0))[:, k]
    assert found[0] == draws[0, k]
    expected = stats.truncnorm(*tail, np.log(bound), 0.5)
    assert stats.kstest(found[1:], expected.cdf).pvalue > 0.01
