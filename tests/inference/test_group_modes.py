"""Modes of the group: finding them, and sampling several in one set of coordinates."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from scipy.interpolate import RegularGridInterpolator

import bayeslearn as bl
from bayeslearn.inference import group_modes
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.mixed_density import MixedDensity
from bayeslearn.inference.modes import approximate, rough_rounds
from bayeslearn.inference.refinement import improve_anchors

KNOWN = {"sensitivity": 2, "drift_range": 4, "non_decision": 0.3, "lapse": 0}


@pytest.fixture(scope="module")
def two_maps():
    """Three people's boundaries, under maps for a narrow and a wide spread, of unlike volumes."""
    model = bl.model("delta-diffusion-basic", fixed=KNOWN | {"learning_rate": 0.2})
    frame = bl.simulate(model, "sewell2019", seed=1, participants=3, trials=20)
    found = approximate(Hierarchy(bind(model, frame)), np.random.default_rng(0))[0]
    shift = np.array([0, 1.0])
    narrow = replace(found, group=found.group - 0.7 * shift)
    wide = replace(found, group=found.group + 0.7 * shift, covariance=found.covariance / 3)
    return [narrow, wide]


def joint_posterior(likelihood):
    """By quadrature: a grid's log spreads, its means, and (mean, log spread) probabilities."""
    own, means = np.linspace(-1, 1.8, 700), np.linspace(-1.5, 2.3, 150)
    log_spreads, prior = np.linspace(-5, 1, 120), likelihood.parameters["boundary"].prior
    spreads = np.exp(log_spreads)
    people = [likelihood.totals(own[:, None], np.full(len(own), p)) for p in range(3)]
    normals = stats.norm.pdf(own, means[:, None, None], spreads[:, None])
    mass = (normals @ special.softmax(people, axis=1).T).prod(axis=2)
    mass *= stats.norm.pdf(means, np.log(prior.median), prior.sd)[:, None]
    mass *= stats.gamma.pdf(spreads, 2, scale=prior.spread / 2) * spreads
    return log_spreads, means, mass / mass.sum()


def test_two_maps_give_the_posterior_that_quadrature_does(two_maps):
    density, rng = MixedDensity(two_maps), np.random.default_rng(1)
    positions = 1.3 * rng.standard_normal((30_000, density.size))
    found = [density.evaluate(x) for x in positions]
    weights = special.softmax([x[0] for x in found] - stats.norm.logpdf(positions, 0, 1.3).sum(1))
    drawn = np.array([density.draw(x, rng)[0][1] for x in found])
    assert 0.2 < weights @ np.array([x[2][0] for x in found]) < 0.8  # both maps take part

    grid, _, joint = joint_posterior(two_maps[0].hierarchy.likelihood)
    mass = joint.sum(axis=0)
    for level in (0.1, 0.5, 0.9):
        quantile = np.interp(level, mass.cumsum() - mass / 2, grid)
        assert weights @ (drawn < quantile) == pytest.approx(level, abs=0.025)


def test_the_gradient_of_two_maps_matches_finite_differences(two_maps):
    density = MixedDensity(two_maps)
    for x in np.random.default_rng(2).standard_normal((5, density.size)):
        steps = 1e-6 * np.eye(density.size)
        expected = [(density.evaluate(x + h)[0] - density.evaluate(x - h)[0]) / 2e-6 for h in steps]
        np.testing.assert_allclose(density.evaluate(x)[1], expected, atol=1e-5)


def test_a_lesser_mode_is_given_its_share_of_the_draws(two_maps):
    narrow, wide = two_maps
    draws = np.array([[narrow.group] * 9 + [wide.group]])
    (lesser,) = group_modes.lesser_modes(two_maps, draws)
    assert lesser.share == pytest.approx(0.1)
    assert lesser.medians["boundary_spread"] == pytest.approx(np.exp(wide.group[1]))


def test_the_depth_of_a_valley_is_that_found_by_quadrature(two_maps):
    narrow, wide = two_maps
    grid, means, mass = joint_posterior(narrow.hierarchy.likelihood)
    height = RegularGridInterpolator((means, grid), np.log(mass + 1e-300))
    middle = narrow.group[0], np.log(np.exp([narrow.group[1], wide.group[1]]).mean())
    expected = height([narrow.group, wide.group]).min() - height(middle)
    assert expected < 0  # these two lie on one hill, so they would never be given a map each
    found = group_modes._valley(narrow, wide, np.random.default_rng(0))
    assert found == pytest.approx(expected, abs=0.1)


def approximation_with_discounts(discounts):
    fixed = KNOWN | {"boundary": 1.5}
    model = bl.model("delta-diffusion-basic", fixed=fixed, include=["discount"])
    values = {"learning_rate": 0.05, "discount": discounts}
    frame = bl.simulate(model, "sewell2019", values, seed=1, participants=30, trials=300)
    return approximate(Hierarchy(bind(model, frame)), np.random.default_rng(0))[0]


def test_a_wide_spread_is_found_from_the_reading_that_has_another():
    rng = np.random.default_rng(0)
    found = approximation_with_discounts(np.exp(-4 + 2.2 * rng.standard_normal(30)))
    assert list(found.hierarchy.likelihood.columns) == ["discount", "learning_rate"]
    # Here it is people's rates that differ, and nobody discounts.
    wrong = replace(found, group=np.array([-8, -4, -1, 0.3]), covariance=np.diag([0.3, 0.1] * 2))
    wrong = improve_anchors(wrong, rng, 50)
    best, *_ = group_modes.find_modes([wrong], rng)
    assert np.exp(best.group[2]) == pytest.approx(2.2, rel=0.35)


def test_people_who_are_alike_keep_one_mode():
    rng = np.random.default_rng(0)
    found = rough_rounds(approximation_with_discounts(0.002), rng, 1)
    assert found.covariance[2, 2] > group_modes.POORLY_MEASURED**2  # so it is searched
    assert group_modes.find_modes([found], rng) == [found]
