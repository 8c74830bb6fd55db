"""Whitening changes the sampler's coordinates and must leave the posterior as it is."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import special, stats

import bayeslearn as bl
from bayeslearn.engine import mixture, whitening
from bayeslearn.inference.anchor import Placement
from bayeslearn.inference.chains import dispersed_start
from bayeslearn.inference.density import Density
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.modes import approximate
from bayeslearn.inference.walls import with_walls

QUIET = {"seed": 1, "cores": 1, "progress": False}


def approximation_of(model, trials, seed=0):
    """With walls on every other row, however well a skew would do."""
    found = approximate(Hierarchy(bind(model, trials)), np.random.default_rng(seed))[0]
    walled = np.arange(len(found.misfit)) % 2 == 0
    return replace(found, anchor=found.anchor.replaced(with_walls(found, found.anchor), walled))


@pytest.fixture(scope="module")
def two_readings():
    """One person whose four fast responses are either lapses or a short non-decision time."""
    values = {"learning_rate": 0.2, "sensitivity": 2, "drift_range": 3, "boundary": 1.2}
    model = bl.model("delta-diffusion-basic", fixed=values)
    frame = bl.simulate(
        model, "sewell2019", {"non_decision": 0.5}, seed=3, participants=1, trials=20
    )
    frame.loc[frame.index[:4], "rt"] = [0.2, 0.23, 0.26, 0.3]
    return model, frame


@pytest.mark.parametrize(
    "model",
    [
        "delta-diffusion-discount",
        bl.model("q-diffusion", shared="boundary", effects={"non_decision": "block"}),
        "distributed+rounding",
    ],
    ids=["ridge", "shared-and-effects", "rating"],
)
def test_gradient_of_the_whole_density_matches_finite_differences(model):
    design = "chow-3" if bl.model(model).kind == "rating" else "sewell2019"
    found = approximation_of(model, bl.simulate(model, design, seed=1, participants=3, trials=60))
    density = Density(replace(found, misfit=np.arange(len(found.misfit)) % 2.0))  # mirrors some
    position = np.random.default_rng(1).standard_normal(density.size)
    numeric = [
        (density.evaluate(position + step)[0] - density.evaluate(position - step)[0]) / 2e-5
        for step in 1e-5 * np.eye(density.size)
    ]
    np.testing.assert_allclose(density.evaluate(position)[1], numeric, rtol=1e-4, atol=1e-4)


def test_log_jacobian_is_that_of_the_map(small_trials):
    found = approximation_of("delta-diffusion-discount", small_trials)
    anchor, (centres, spreads) = found.anchor, found.prior
    assert np.abs(anchor.matrices[:, whitening.BEND]).max() > 0.1

    def whiten(z):
        return whitening.whiten(centres, spreads, z, *anchor.arrays)

    z = np.random.default_rng(2).standard_normal(centres.shape)
    columns = [(whiten(z + e)[0] - whiten(z - e)[0]) / 2e-6 for e in 1e-6 * np.eye(len(spreads))]
    numeric = np.linalg.slogdet(np.stack(columns, axis=2)).logabsdet
    np.testing.assert_allclose(whiten(z)[1], numeric, atol=1e-6)


def test_locating_points_undoes_placing_them(small_trials):
    found = approximation_of("delta-diffusion-discount", small_trials)
    assert np.abs(found.anchor.vectors[:, whitening.SKEW]).max() > 0.1
    assert found.anchor.vectors[:, whitening.STIFFNESS].any()
    placement = Placement(found.anchor, *found.prior, 5)
    z = 2 * np.random.default_rng(3).standard_normal((len(found.misfit), 5, 9))
    located, _ = found.anchor.locate(placement.place(z)[0], *found.prior)
    np.testing.assert_allclose(located, z, atol=1e-7)


def test_a_persons_weights_sum_to_one_everywhere():
    rng, owner = np.random.default_rng(0), np.array([0, 1, 1, 1])
    roots = rng.normal(size=(4, 3, 3))
    regions = rng.normal(size=(4, 3)), roots @ roots.mT, rng.normal(size=4)
    for point in 5 * rng.normal(size=(20, 3)):
        log_weights, _ = mixture.log_weights(np.tile(point, (4, 1)), owner, *regions)
        np.testing.assert_allclose(np.bincount(owner, np.exp(log_weights)), 1)


def test_both_modes_of_a_person_get_their_true_mass(two_readings):
    model, frame = two_readings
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


def test_posterior_equals_the_plain_non_centred_one():
    model = bl.model("delta-diffusion-basic", shared="lapse")
    frame = bl.simulate(model, "sewell2019", seed=2, participants=4, trials=20)
    ours = bl.fit(model, frame, draws=1000, **QUIET).posterior
    with bl.build(model, frame, whiten=False):
        plain = pm.sample(
            1000, chains=4, cores=1, random_seed=1, quiet=True, nuts={"target_accept": 0.95}
        )["posterior"].to_dataset()
    names = [name for name in ours.data_vars if name in plain]
    assert len(names) == 17
    logs = [np.log(posterior[names]) for posterior in (ours, plain)]
    for statistic, method in (("mean", "mean"), ("std", "sd")):
        one, other = (getattr(x, statistic)(("chain", "draw")) for x in logs)
        error = np.sqrt(sum(az.mcse(x, method=method) ** 2 for x in logs))
        scores = np.concatenate([x.values.ravel() for x in ((one - other) / error).values()])
        assert np.abs(scores).max() < 4


def test_density_is_the_same_from_any_number_of_threads(small_trials):
    density = Density(approximation_of("delta-diffusion", small_trials))
    positions = np.random.default_rng(0).standard_normal((200, density.size))
    alone = [density.evaluate(x)[:2] for x in positions]
    with ThreadPoolExecutor(4) as pool:
        for expected, found in zip(alone, pool.map(density.evaluate, positions), strict=True):
            assert found[0] == expected[0]
            np.testing.assert_array_equal(found[1], expected[1])


def test_fifty_seeds_start_finite_and_dispersed_with_a_very_fast_response(small_trials):
    frame = small_trials[small_trials.participant.isin(["10", "2"])].groupby("participant").head(40)
    frame = frame.assign(rt=frame.rt.mask(pd.Series(range(80), frame.index) == 5, 0.12))
    model, starts = bl.model("delta-diffusion-basic", fixed={"lapse": 0}), []
    for seed in range(50):
        density = Density(approximation_of(model, frame, seed))
        starts.append(dispersed_start(density, np.random.default_rng(seed)))
        value, gradient, *_ = density.evaluate(starts[-1])
        assert np.isfinite(value) and np.isfinite(gradient).all()
    assert np.std(starts) > 1
