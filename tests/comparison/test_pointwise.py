import tracemalloc

import arviz_stats as az
import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import logsumexp

import bayeslearn as bl
from bayeslearn.results import pointwise

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Estimated shape")


def terms_of(values, batch=10_000):
    tail = pointwise.tail_length(len(values), 1.0)
    accumulator = pointwise.LooAccumulator(values.shape[1], tail, batch)
    accumulator.add(values)
    return accumulator.finish()


@pytest.mark.parametrize("draws", [40, 4000])
@pytest.mark.parametrize("batch", [7, 10_000])
def test_kernel_matches_arviz_from_light_tails_to_hopeless_ones(draws, batch):
    rng = np.random.default_rng(0)
    sizes = np.geomspace(1e-4, 30, 25)
    shapes = (rng.normal, rng.exponential, rng.uniform)
    values = np.hstack([-800 - sizes * shape(size=(draws, 25)) for shape in shapes])
    log_weights, pareto_k = array_stats.psislw(values, axis=0)
    found = terms_of(values, batch)
    assert pareto_k.min() < 0.2 and pareto_k.max() > 5
    assert found[0] == pytest.approx(logsumexp(log_weights + values.T, axis=1), abs=1e-8)
    assert found[1] == pytest.approx(pareto_k, abs=1e-8)


@pytest.mark.parametrize("chains", [1, 4])
def test_loo_matches_arviz_on_autocorrelated_chains(made_up_fit, timed, chains):
    fit = made_up_fit("delta-diffusion", timed, chains=chains, draws=800)
    expected, terms = az.loo(fit.with_log_likelihood()), fit.trial_terms
    assert chains == 1 or terms.attrs["relative_efficiency"] < 0.8
    assert terms["elpd_loo"].values == pytest.approx(expected.elpd_i.values, abs=1e-8)
    assert terms["pareto_k"].values == pytest.approx(expected.pareto_k.values, abs=1e-8)


def test_constant_trials_count_exactly(made_up_fit, ratings):
    fit = made_up_fit("distributed", ratings)
    first = fit.trial_terms.sel(trial=fit.trials.offsets[:-1])
    for name, value in {"elpd_loo": -np.log(101), "lppd": -np.log(101), "p_waic": 0}.items():
        assert first[name].values == pytest.approx(value, abs=1e-13)
    assert (first["pareto_k"] == 0).all()
    assert terms_of(np.full((1000, 1), -0.1))[:, 0].tolist() == [-0.1, 0, -0.1, 0]


def test_weights_without_a_tail_are_used_unsmoothed():
    rng = np.random.default_rng(0)
    floored = np.maximum(rng.normal(size=1000), 0)
    dominated = np.r_[-2000, rng.normal(size=999)]
    values = np.column_stack([floored, dominated])
    elpd, pareto_k, *_ = terms_of(values)
    assert elpd == pytest.approx(np.log(1000) - logsumexp(-values, axis=0))
    assert pareto_k.tolist() == [0, np.inf]


def test_an_impossible_trial_is_not_floored():
    values = np.r_[np.linspace(-2, -1, 99), -np.inf][:, None]
    assert terms_of(values)[:2, 0].tolist() == [-np.inf, np.inf]


def test_batches_windows_and_threads_change_nothing(made_up_fit, timed, monkeypatch):
    fit = made_up_fit("delta-diffusion", timed)
    whole = pointwise.score(fit.likelihood, fit.posterior, cores=1)
    for name, size in {"CALL_SIZE": 1, "BATCH_SIZE": 1, "LARGEST_BATCH": 2000}.items():
        monkeypatch.setattr(pointwise, name, size)
    for name, chunked in pointwise.score(fit.likelihood, fit.posterior, cores=2).items():
        xr.testing.assert_allclose(chunked, whole[name], rtol=0, atol=1e-10)


def test_one_long_participant_is_never_held_whole(made_up_fit):
    trials = bl.simulate("delta-choice", "sewell2019", seed=1, participants=1, trials=6000)
    fit = made_up_fit("delta-choice", trials, draws=1000)
    _ = made_up_fit("delta-choice", trials[:20]).trial_terms  # loads the machine code
    tracemalloc.start()
    _ = fit.trial_terms
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 4000 * 8 / 3


def test_draws_reach_the_disk_before_they_are_scored(made_up_fit, timed, tmp_path, monkeypatch):
    def out_of_memory(*_):
        raise MemoryError

    fit = made_up_fit("delta-diffusion", timed)
    monkeypatch.setattr(pointwise, "score", out_of_memory)
    with pytest.raises(MemoryError):
        fit.save(tmp_path / "fit.nc")
    xr.testing.assert_equal(bl.load(tmp_path / "fit.nc").posterior, fit.posterior)


@pytest.mark.parametrize(
    ("options", "reading"),
    [
        ({}, {}),
        ({}, {"deadline": 0.7, "rt_window": (0.35, 0.65)}),
        ({"fixed": {"lapse": 0.2}, "shared": "boundary"}, {}),
        ({"effects": {"boundary": "block"}}, {}),
        ({"priors": {"non_decision_range": {"median": 2.0}}}, {}),
    ],
)
def test_pointwise_values_sum_to_the_samplers_likelihood(made_up_fit, timed, options, reading):
    missed = timed.assign(**{x: timed[x].mask(timed.index == 5) for x in ("response", "rt")})
    model = bl.model("delta-diffusion", **options)
    fit = made_up_fit(model, bl.read_trials(missed, **reading), draws=10)
    values = fit.with_log_likelihood()["log_likelihood"]["response"]
    assert values.sizes["trial"] == fit.trial_terms.sizes["trial"] == len(timed) - (not reading)
    # The sampler's Op is this call.
    expected = [[fit.likelihood.with_gradient(x)[0].sum() for x in c] for c in fit.coefficients()]
    assert np.allclose(values.sum("trial"), expected, rtol=0, atol=1e-8)
    assert np.allclose(fit.scores("draw_terms")["log_likelihood"], expected, rtol=0, atol=1e-8)
