"""Anchors and the group's place, where each likelihood is a plateau beside a cliff."""

from dataclasses import replace
from threading import get_ident

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslearn as bl
from bayeslearn.engine import threads
from bayeslearn.engine.whitening import STIFFNESS
from bayeslearn.inference import chains, density, group
from bayeslearn.inference.density import Density
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.modes import approximate
from bayeslearn.inference.person_modes import distinct_rows
from bayeslearn.inference.survey import paired_normals, survey


@pytest.fixture(scope="module")
def likelihood():
    """Most people's k is at its bound, and nothing else is estimated."""
    values = {"cue_rate": 0.3, "context_rate": 0.05, "prediction_sd": 15}
    model = bl.model("simple-delta", fixed=values)
    parts = [
        bl.simulate(model, "chow-4", {"consistency": k}, seed=n, participants=n, trials=14)
        for k, n in ((4.99, 110), (2.0, 10))
    ]
    frame = pd.concat(x.assign(participant=f"{len(x)}-" + x.participant.astype(str)) for x in parts)
    return bind(model, frame)


@pytest.fixture(scope="module")
def found(likelihood):
    return approximate(Hierarchy(likelihood), np.random.default_rng(0))[0]


@pytest.fixture(scope="module")
def log_posterior(likelihood):
    """Of the mean and the log spread, with people integrated out on a grid."""
    grid = np.linspace(-15, 45, 800)
    people = np.repeat(likelihood.people, len(grid))
    logs = likelihood.totals(np.tile(grid, 120)[:, None], people).reshape(120, -1)

    def log_density(means, log_spreads):
        populations = stats.norm.pdf(grid[:, None], means, np.exp(log_spreads))
        log_mass = np.log(special.softmax(logs, axis=1) @ populations).sum(axis=0)
        log_mass += stats.norm.logpdf(means, special.logit(0.8), 1.5)
        return log_mass + stats.gamma.logpdf(np.exp(log_spreads), 2, scale=0.4) + log_spreads

    return log_density


@pytest.fixture(scope="module")
def moments(log_posterior):
    axes = np.meshgrid(np.arange(1, 10, 0.1), np.log(np.geomspace(0.1, 6, 90)))
    nodes = np.array([x.ravel() for x in axes])
    mass = special.softmax(log_posterior(*nodes))
    return nodes @ mass, np.sqrt(np.diag(np.cov(nodes, aweights=mass)))


def test_the_group_is_found_when_most_people_are_at_a_bound(found, moments):
    expected, sd = moments
    assert (np.abs(found.group - expected) < 1.5 * sd).all()
    np.testing.assert_allclose(np.sqrt(np.diag(found.covariance)), sd, rtol=0.5)


def test_the_groups_score_holds_under_a_much_wider_spread(found, log_posterior):
    place, steps = found.group + np.array([0, 1]), 1e-4 * np.eye(2)
    expected = (log_posterior(*(place + steps).T) - log_posterior(*(place - steps).T)) / 2e-4
    score = group._scorer(found, paired_normals(found, np.random.default_rng(1), 64))(place)
    assert expected[1] < -20
    np.testing.assert_allclose(score, expected, atol=2)


def test_walls_fit_a_plateau_under_other_priors_than_their_own(found):
    assert (found.anchor.vectors[:, STIFFNESS] < 0).mean() > 0.8
    z = paired_normals(found, np.random.default_rng(2), 100)
    vectors = found.anchor.vectors.copy()
    vectors[:, STIFFNESS] = 0
    walled, normal = (
        np.median(survey(found, anchor, found.prior_at(found.group + 0.7), z).misfit)
        for anchor in (found.anchor, replace(found.anchor, vectors=vectors))
    )
    assert walled < normal / 3


def test_rows_of_one_peak_are_merged(found):
    doubled = found.take(np.repeat(np.arange(len(found.misfit)), 2))
    assert len(distinct_rows(doubled)) == len(distinct_rows(found)) < 130


def test_a_large_group_is_sampled_on_fixed_scales_and_is_right(found, moments):
    with chains.Chains(Density(found), np.random.default_rng(3), 1, 120, 0.85) as running:
        (chain,) = running._chains
        chain.options |= {"store_gradient": True, "store_transformed": True}
        draws = running.draw(500, 1, lambda made: None).group[0]
        trace = chain.sampler.inspect()["sample_stats"]
    slopes = trace["transformed_gradient"].values / trace["gradient"].values
    scales = np.array([1.2] * 2 + [1] * 120)
    np.testing.assert_allclose(slopes[0] * chain.unit / scales, 1)
    expected, sd = moments
    assert (np.abs(draws.mean(axis=0) - expected) < 0.25 * sd).all()
    np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.2)


def test_a_standard_normal_is_followed_exactly_however_many_people_there_are(found):
    normal = Density(found)
    normal.size = 5000
    normal.evaluate = lambda x: (-x @ x / 2, -x, x[:2], x[:, None], None)
    normal.draw = lambda evaluated, rng: evaluated[2:4]
    with chains.Chains(normal, np.random.default_rng(3), 1, 120, 0.85) as running:
        draws = running.draw(100, 1, lambda made: None)
    assert draws.statistics["n_steps"].mean() < 7  # leapfrog steps would take 31
    assert draws.people[0, -1].std() == pytest.approx(1, abs=0.05)


def test_a_vanishing_spread_is_not_a_false_mode(found, monkeypatch):
    """People then all lie at the mean, and the density falls as the prior's does, with σ²."""
    plain = {"group_root": np.eye(2), "group_skew": np.zeros(2), "group_drift": np.zeros((1, 1))}
    monkeypatch.setattr(density, "group_map", lambda x: group.group_map(x) | plain)
    evaluate, z = Density(found).evaluate, np.random.default_rng(5).standard_normal(120)
    heights = [evaluate(np.r_[0, x, z])[0] - 2 * x for x in range(-15, -60, -3)]
    np.testing.assert_allclose(heights, heights[0], rtol=0, atol=0.01)


def test_spare_cores_change_no_density_or_gradient(found, monkeypatch):
    monkeypatch.setattr(density, "_LEAST_SHARE", 1e-9)
    alone, shared, used = Density(found), Density(found, cores=3), set()
    evaluate = threads.engine.evaluate
    monkeypatch.setattr(
        threads.engine, "evaluate", lambda *x: (used.add(get_ident()), evaluate(*x))[1]
    )
    for position in np.random.default_rng(6).standard_normal((20, alone.size)):
        for one, other in zip(alone.evaluate(position), shared.evaluate(position), strict=True):
            np.testing.assert_array_equal(one, other)
    assert len(used) > 1


def test_threads_change_no_value_or_gradient(likelihood, monkeypatch):
    people = np.repeat(likelihood.people, 125)
    points = np.random.default_rng(4).normal(3, 1, (len(people), 1))
    alone = likelihood.with_gradient(points, people)
    monkeypatch.setattr(likelihood, "threads", 3)
    for one, shared in zip(alone, likelihood.with_gradient(points, people), strict=True):
        np.testing.assert_array_equal(one, shared)
