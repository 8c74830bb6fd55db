"""Anchors and the group's place, where each likelihood is a plateau beside a cliff."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslearn as bl
from bayeslearn.inference import chains, group
from bayeslearn.inference.density import Density
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.modes import approximate
from bayeslearn.inference.person_modes import distinct_rows
from bayeslearn.inference.survey import paired_normals, survey
from bayeslearn.kernels.whitening import STIFFNESS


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
    np.testing.assert_allclose(slopes[0] / ([1.2] * 2 + [1] * 120), 1)
    expected, sd = moments
    assert (np.abs(draws.mean(axis=0) - expected) < 0.25 * sd).all()
    np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.2)


def test_threads_change_no_value_or_gradient(likelihood, monkeypatch):
    people = np.repeat(likelihood.people, 125)
    points = np.random.default_rng(4).normal(3, 1, (len(people), 1))
    alone = likelihood.with_gradient(points, people)
    monkeypatch.setattr(likelihood, "threads", 3)
    for one, shared in zip(alone, likelihood.with_gradient(points, people), strict=True):
        np.testing.assert_array_equal(one, shared)
