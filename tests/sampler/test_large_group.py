"""A large group against quadrature, where each likelihood is a plateau beside a cliff."""

from dataclasses import replace
from threading import get_ident

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslearn as bl
from bayeslearn.engine import threads
from bayeslearn.fitting import target_of
from bayeslearn.inference.likelihood import bind
from bayeslearn.sampler import chains, density, group
from bayeslearn.sampler.adaptation import adapt
from bayeslearn.sampler.chains import Chains
from bayeslearn.sampler.constants import SHORT_TRAJECTORY
from bayeslearn.sampler.density import Density, Point
from bayeslearn.sampler.person_modes import distinct_rows
from bayeslearn.sampler.policy import Plan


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
    return adapt(target_of(likelihood), np.random.default_rng(0))[0][0]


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
    score = group.score_function(found, found.normals(np.random.default_rng(1), 64), False)(place)
    assert expected[1] < -20
    np.testing.assert_allclose(score, expected, atol=2)


def test_two_pieces_fit_a_plateau_under_other_priors_than_their_own(found):
    assert (found.maps.stiffness < 0).mean() > 0.8
    wider = replace(found, group=found.group + 0.7)
    skewed = replace(wider, maps=found.maps._replace(stiffness=0 * found.maps.stiffness))
    with_pieces, without = (
        x.measured(np.random.default_rng(2), 100).misfit for x in (wider, skewed)
    )
    assert np.median(with_pieces) < np.median(without) / 2.5  # 2.9 to 3.1, by the seed


def test_rows_of_one_peak_are_merged(found):
    doubled = found.take(np.repeat(np.arange(len(found.misfit)), 2))
    assert len(distinct_rows(doubled)) == len(distinct_rows(found)) < 130


def run_chain(target, draws, trajectory=SHORT_TRAJECTORY):
    plan = Plan("sampling", 120, draws, 0.85, trajectory=trajectory)
    with Chains(target, plan, [np.random.default_rng(3)], 1, lambda *progress: None) as running:
        return running.draw(plan)[0]


def test_the_groups_draws_are_right(found, moments):
    draws, (expected, sd) = run_chain(Density(found), 500).group[0], moments
    assert (np.abs(draws.mean(axis=0) - expected) < 0.25 * sd).all()
    np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.2)


def test_a_standard_normal_is_followed_exactly_however_many_people_there_are(found):
    normal = Density(found)
    normal.size, normal.is_nearly_normal = 5000, True
    normal.group_size = 4880  # the rest are the 120 people
    normal.evaluate = lambda x: Point(
        -x @ x / 2, -x, 0, np.zeros(120), None, x[:2].copy(), x.copy()
    )
    normal.draw = lambda point, rng: point.candidates
    draws = run_chain(normal, 100, None)
    assert draws.statistics["mean_tree_accept"].min() > 0.999
    assert draws.statistics["n_steps"].max() == 7  # at the longest step; leapfrog would take 31
    assert draws.people[0, -1].std() == pytest.approx(1, abs=0.05)


def test_a_start_where_the_density_is_level_does_not_stall_the_chain(found, monkeypatch):
    start, middle, normal = np.ones(122), np.r_[1 + 1e-9, np.zeros(121)], Density(found)

    def evaluate(x):
        gap = x - middle
        return Point(-(gap**4).sum() / 4, -(gap**3), 0, None, None, gap[:2], gap)

    normal.evaluate = evaluate
    normal.draw, normal.is_nearly_normal = lambda point, rng: point.candidates, False
    monkeypatch.setattr(chains, "dispersed_start", lambda *_: start)
    draws = run_chain(normal, 100)
    assert not draws.statistics["diverging"].any()
    assert draws.group[0].std(axis=0) == pytest.approx(0.82, abs=0.25)  # √(2 Γ(¾) / Γ(¼))


def test_a_vanishing_spread_is_not_a_false_mode(found, monkeypatch):
    """People then all lie at the mean, and the density falls as the prior's does, with σ²."""
    plain = {"root": np.eye(2), "skew": np.zeros(2), "slopes": np.zeros((1, 1))}
    monkeypatch.setattr(
        density, "fit_group_map", lambda x: group.fit_group_map(x)._replace(**plain)
    )
    evaluate, z = Density(found).evaluate, np.random.default_rng(5).standard_normal(120)
    heights = [evaluate(np.r_[0, x, z])[0] - 2 * x for x in range(-15, -60, -3)]
    np.testing.assert_allclose(heights, heights[0], rtol=0, atol=0.01)


def test_spare_cores_change_no_density_or_gradient(found, monkeypatch):
    monkeypatch.setattr(threads, "_LEAST_SHARE", 1e-9)
    alone, shared, used = Density(found), Density(found, cores=3), set()
    evaluate = threads.engine.Program.evaluate
    monkeypatch.setattr(
        threads.engine.Program, "evaluate", lambda *x: (used.add(get_ident()), evaluate(*x))[1]
    )
    for position in np.random.default_rng(6).standard_normal((20, alone.size)):
        one, other = alone.evaluate(position), shared.evaluate(position)
        assert one[0] == other[0] and (one[1] == other[1]).all()
    assert len(used) > 1
