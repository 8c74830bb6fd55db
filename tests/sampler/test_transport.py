"""Transport maps change the sampler's coordinates, and must leave the posterior as it is."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslearn as bl
from bayeslearn.engine import mixture
from bayeslearn.engine.transport import transport
from bayeslearn.fitting import target_of
from bayeslearn.inference.likelihood import bind
from bayeslearn.sampler.adaptation import adapt
from bayeslearn.sampler.chains import dispersed_start
from bayeslearn.sampler.density import Density
from bayeslearn.sampler.person_modes import main_rows, with_tails

BASIC = "delta-diffusion-basic"
QUIET = {"seed": 1, "cores": 1, "progress": False}


def adapted(model, trials, seed=0):
    return adapt(target_of(bind(model, trials)), np.random.default_rng(seed))[0][0]


@pytest.fixture(scope="module")
def ridged(small_trials):
    correlated = ["learning_rate", "boundary", "discount"]
    found = adapted(bl.model("delta-diffusion-discount", correlated=correlated), small_trials)
    found.group[-3:] = 0.8, -0.5, 0.3
    assert np.abs(found.maps.bend).max() > 0.1 and np.abs(found.maps.skew).max() > 0.1
    return replace(found)


@pytest.mark.parametrize(
    "model",
    [
        "delta-diffusion-discount",
        bl.model("q-diffusion", shared="boundary", effects={"non_decision": "block"}),
        bl.model(BASIC, shared="lapse", correlated=["learning_rate", "boundary", "drift_range"]),
        "distributed+rounding",
    ],
    ids=["ridge", "shared-and-effects", "correlated", "rating"],
)
def test_gradient_of_the_whole_density_matches_finite_differences(model):
    design = "chow-3" if bl.model(model).kind == "rating" else "sewell2019"
    found = adapted(model, bl.simulate(model, design, seed=1, participants=3, trials=60))
    found = replace(found, misfit=9.0 * (np.arange(len(found.misfit)) % 2))  # mirrors some
    density = Density(found, [found, replace(found, group=found.group + 0.1)])
    position = np.random.default_rng(1).standard_normal(density.size)
    numeric = [
        (density.evaluate(position + step)[0] - density.evaluate(position - step)[0]) / 2e-5
        for step in 1e-5 * np.eye(density.size)
    ]
    np.testing.assert_allclose(density.evaluate(position)[1], numeric, rtol=1e-4, atol=1e-4)


def test_log_jacobian_and_prior_are_those_of_the_map(ridged):
    maps, prior = ridged.maps, ridged.prior
    z = np.random.default_rng(2).standard_normal((len(maps.owner), 1, 9))
    points, (log_jacobian, log_prior), _ = transport(maps, prior, z, False)
    residuals = (points[:, 0] - prior.centres[maps.owner]) / prior.spreads
    columns = [
        (transport(maps, prior, z + e, False)[0] - transport(maps, prior, z - e, False)[0]) / 2e-6
        for e in 1e-6 * np.eye(9)
    ]
    numeric = np.linalg.slogdet(np.hstack(columns) / prior.spreads).logabsdet
    np.testing.assert_allclose(log_jacobian[:, 0], numeric, atol=1e-6)
    correlation = prior.covariance / np.outer(prior.spreads, prior.spreads)
    expected = stats.multivariate_normal(cov=correlation).logpdf(residuals)
    np.testing.assert_allclose(log_prior[:, 0] - 4.5 * np.log(2 * np.pi), expected)


def test_correlations_do_not_keep_a_shape_alive_as_a_spread_vanishes(ridged):
    maps, prior = ridged.maps, ridged.prior
    assert maps.stiffness[:, np.diag(prior.decorrelation) > 1].any()
    z, narrow = np.ones((len(maps.owner), 1, 9)), prior._replace(spreads=prior.spreads / 3000)
    assert transport(maps, narrow, z, False)[1][1].min() > -9  # -4.5 for a standard normal


def test_locating_points_undoes_placing_them(ridged):
    z = 2 * np.random.default_rng(3).standard_normal((len(ridged.misfit), 5, 9))
    np.testing.assert_allclose(ridged.locate(ridged.sample(z).points), z, atol=1e-7)


def test_a_persons_weights_sum_to_one_everywhere():
    rng, owner = np.random.default_rng(0), np.array([0, 1, 1, 1])
    roots, values = rng.normal(size=(4, 3, 3)), np.zeros((4, 20))
    components = mixture.Components(rng.normal(size=(4, 3)), roots @ roots.mT, rng.normal(size=4))
    points = np.tile(5 * rng.normal(size=(20, 3)), (4, 1, 1))
    mixture.add_log_weights(components, owner, points, values, np.zeros(points.shape))
    np.testing.assert_allclose([np.exp(values[0]), np.exp(values[1:]).sum(axis=0)], 1)


def test_both_modes_of_a_person_get_their_true_mass():
    """Four fast responses are either lapses or a short non-decision time."""
    values = {"learning_rate": 0.2, "sensitivity": 2, "drift_range": 3, "boundary": 1.2}
    model, size = bl.model(BASIC, fixed=values), {"participants": 1, "trials": 20}
    frame = bl.simulate(model, "sewell2019", {"non_decision": 0.5}, seed=3, **size)
    frame.loc[frame.index[:4], "rt"] = [0.2, 0.23, 0.26, 0.3]
    likelihood = bind(model, frame)
    axes = {"lapse": np.linspace(-10, 1, 120), "non_decision": np.linspace(-3, -0.3, 600)}
    grid = dict(zip(axes, (x.ravel() for x in np.meshgrid(*axes.values())), strict=True))
    points = np.column_stack([grid[name] for name in likelihood.columns])
    log_mass = likelihood.totals(points, np.zeros(len(points), int))
    log_mass += stats.norm.logpdf(grid["lapse"], special.logit(0.01), 1.0)
    log_mass += stats.norm.logpdf(grid["non_decision"], np.log(0.35), 0.6)
    expected = special.softmax(log_mass)[np.exp(grid["non_decision"]) > 0.3].sum()
    assert 0.1 < expected < 0.9

    fit = bl.fit(model, frame, draws=1000, **QUIET)
    assert fit.diagnostics.ok
    assert (fit.posterior["non_decision"] > 0.3).mean() == pytest.approx(expected, abs=0.03)
    assert "non_decision_spread" not in fit.posterior


def test_density_is_the_same_from_any_number_of_threads(ridged):
    density = Density(ridged)
    positions = np.random.default_rng(0).standard_normal((200, density.size))
    alone = [density.evaluate(x)[:2] for x in positions]
    with ThreadPoolExecutor(4) as pool:
        for expected, found in zip(alone, pool.map(density.evaluate, positions), strict=True):
            assert found[0] == expected[0]
            np.testing.assert_array_equal(found[1], expected[1])


def test_fifty_seeds_start_finite_and_dispersed_with_a_very_fast_response(small_trials):
    frame = small_trials[small_trials.participant.isin(["10", "2"])].groupby("participant").head(40)
    frame = frame.assign(rt=frame.rt.mask(pd.Series(range(80), frame.index) == 5, 0.12))
    model, starts = bl.model(BASIC, fixed={"lapse": 0}), []
    for seed in range(50):
        density = Density(adapted(model, frame, seed))
        starts.append(dispersed_start(density, np.random.default_rng(seed)))
        value, gradient, *_ = density.evaluate(starts[-1])
        assert np.isfinite(value) and np.isfinite(gradient).all()
    assert np.std(starts) > 1


def test_draws_beyond_a_persons_maps_get_a_map_of_their_own(ridged):
    own, rng = ridged.take(main_rows(ridged)), np.random.default_rng(0)
    centres, precisions, _ = own.components
    roots = np.linalg.cholesky(np.linalg.inv(precisions))
    draws = centres + np.matvec(roots, rng.standard_normal((1000, *centres.shape)))
    assert with_tails(own, draws) is own

    draws[:200, 2] += 9 * roots[2, :, -1]
    grown = with_tails(own, draws)
    assert grown.maps.owner.tolist() == [0, 1, 2, 2, 3, 4]
    assert grown.shares[3] == pytest.approx(0.2 / 1.2, abs=0.01)
    offset = np.linalg.solve(roots[2], grown.components.centres[3] - centres[2])
    assert offset[-1] == pytest.approx(9, abs=0.5)
