"""Modes of the group: finding them, and pooling their draws."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import bayeslearn as bl
from bayeslearn.engine.bridge import Estimate
from bayeslearn.fitting import target_of
from bayeslearn.inference.likelihood import bind
from bayeslearn.results.diagnostics import Diagnostics
from bayeslearn.results.pooling import Pooled, pooled
from bayeslearn.results.rivals import with_rivals
from bayeslearn.sampler import group_modes
from bayeslearn.sampler.adaptation import adapt
from bayeslearn.sampler.policy import Outcome
from bayeslearn.sampler.sampling import sample
from bayeslearn.sampler.settings import Settings

KNOWN = {"sensitivity": 2, "drift_range": 4, "non_decision": 0.3, "lapse": 0}


def modes_of(model, frame):
    return adapt(target_of(bind(model, frame)), np.random.default_rng(0))[0]


@pytest.fixture(scope="module")
def two_maps():
    """Three people's boundaries, under maps for a narrow and a wide spread, of unlike volumes."""
    model = bl.model("delta-diffusion-basic", fixed=KNOWN | {"learning_rate": 0.2})
    (found,) = modes_of(model, bl.simulate(model, "sewell2019", seed=1, participants=3, trials=20))
    shift = np.array([0, 0.7])
    narrow = replace(found, group=found.group - shift)
    return [narrow, replace(found, group=found.group + shift, covariance=found.covariance / 3)]


def by_quadrature(likelihood):
    """A grid's log spreads, their probabilities, and the log marginal likelihood."""
    own, means = np.linspace(-1, 1.8, 700), np.linspace(-1.5, 2.3, 150)
    log_spreads, prior = np.linspace(-5, 1, 120), likelihood.parameters["boundary"].prior
    spreads = np.exp(log_spreads)
    people = [likelihood.totals(own[:, None], np.full(len(own), p)) for p in range(3)]
    normals = stats.norm.pdf(own, means[:, None, None], spreads[:, None])
    mass = (normals @ np.exp(people).T * (own[1] - own[0])).prod(axis=2)
    mass *= stats.norm.pdf(means, np.log(prior.median), prior.sd)[:, None]
    mass *= stats.gamma.pdf(spreads, 2, scale=prior.spread / 2) * spreads
    cell = (means[1] - means[0]) * (log_spreads[1] - log_spreads[0])
    return log_spreads, mass.sum(axis=0) / mass.sum(), np.log(mass.sum() * cell)


def test_two_modes_pool_to_the_posterior_and_marginal_likelihood_of_quadrature(two_maps):
    rng, sound = np.random.default_rng(1), lambda draws: Outcome(1, 0, 0)
    runs = [
        sample(modes, Settings(draws=800, target_accept=0.9), rng, sound, lambda *progress: None)
        for modes in (two_maps, two_maps[::-1])
    ]
    pool = pooled(runs, True, rng)
    assert 0.2 < pool.shares[0] < 0.8  # both take part

    grid, mass, log_marginal = by_quadrature(two_maps[0].target.population.likelihood)
    masses, errors = np.transpose(pool.log_masses)
    assert special.logsumexp(masses) == pytest.approx(log_marginal, abs=0.05)
    assert errors.max() < 0.05
    for level in (0.1, 0.5, 0.9):
        quantile = np.interp(level, mass.cumsum() - mass / 2, grid)
        assert (pool.draws.group[..., 1] < quantile).mean() == pytest.approx(level, abs=0.025)


def verdict(main, log_ratio, error=None):
    """With another mode, whose spread is 20 times as wide. It was sampled if it has an error."""
    other = replace(main, group=main.group + np.array([0, 3]), covariance=main.covariance / 9)
    other = replace(
        other, log_masses=other.log_masses + (main.log_mass + log_ratio - other.log_mass) / 3
    )
    masses = [Estimate(0, 0), *([Estimate(log_ratio, error)] if error else [])]
    pool = Pooled(None, special.softmax([mass.value for mass in masses]), masses)
    return with_rivals(Diagnostics(1, 1, 400, 400, 0, 0, 3, 1), [main, other], pool)


def test_a_close_rival_mode_is_a_problem_and_a_distant_one_a_caution(two_maps):
    assert not verdict(two_maps[0], -2).ok
    found, spread = verdict(two_maps[0], -50), np.exp(two_maps[0].group[1] + 3)
    assert found.ok and f"boundary_spread ≈ {spread:.3g}, about 50 log" in found.cautions[0]


def test_a_close_mode_is_part_of_the_result_if_its_share_is_known(two_maps):
    found = verdict(two_maps[0], -np.log(9), error=0.2)
    assert found.ok and not found.rival_modes
    assert "10% of the draws (Monte Carlo error 2 points)" in found.cautions[0]
    assert "share is uncertain" in verdict(two_maps[0], -2, error=np.inf).problems[0].finding


def modes_with_discounts(discounts):
    model = bl.model("delta-diffusion-basic", fixed=KNOWN | {"boundary": 1.5}, include=["discount"])
    values = {"learning_rate": 0.05, "discount": discounts}
    frame = bl.simulate(model, "sewell2019", values, seed=1, participants=30, trials=300)
    return modes_of(model, frame)


def test_a_wide_spread_is_found_from_the_reading_that_has_another():
    rng = np.random.default_rng(0)
    found = modes_with_discounts(np.exp(-4 + 2.2 * rng.standard_normal(30)))[0]
    assert list(found.target.population.likelihood.columns) == ["discount", "learning_rate"]
    # Here it is people's rates that differ, and nobody discounts.
    wrong = replace(found, group=np.array([-8, -4, -1, 0.3]), covariance=np.diag([0.3, 0.1] * 2))
    assert np.exp(group_modes.from_wide(wrong, 2, rng).group[2]) == pytest.approx(2.2, rel=0.35)


def test_people_who_are_alike_keep_one_mode():
    (found,) = modes_with_discounts(0.002)
    assert 2 in group_modes.poorly_measured(found)  # so it was searched
