"""The diffusion from any start, against slow integrals in a box wider than real estimates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import chisquare

import bayeslearn as bl
from bayeslearn.responses.first_passage import DIFFUSION, reached
from bayeslearn.status import FAST, NOT_LOWER, NOT_UPPER, SCORED, SLOW
from tests.engine.probes import gauss_legendre
from tests.reference import first_passage as slow
from tests.responses import probes

COUNT = 150
MIDWAY = DIFFUSION.given(())
STATUSES = pytest.mark.parametrize("status", [SCORED, SLOW, FAST, NOT_UPPER, NOT_LOWER])
RANGES = pytest.mark.parametrize(("s_t", "s_w"), [(0, 0), (0.8, 0), (0, 1), (0.8, 1)])


def box(s_t, s_w, lapse=0.0):
    """v, the parameters, and slots. The time is 6 s: 10 ms to 5 s after the earliest possible."""
    rng = np.random.default_rng(0)
    limits = [-5, 0.6, -0.7, 0, 0.15, 0], [5, 3.5, 2.5, s_t, 0.85, 0.9 * s_w]
    v, a, eta, s_t, w, share = rng.uniform(*limits, (COUNT, 6)).T
    t_er = 6 - np.exp(rng.uniform(np.log(0.01), np.log(5), COUNT)) + s_t / 2
    s_w = share * 2 * np.minimum(w, 1 - w)
    return (
        v,
        np.array([a, t_er, eta.clip(0), s_t, 0 * a + lapse, w, s_w]),
        rng.integers(2, size=COUNT),
    )


def score(v, values, slot, status, stage=DIFFUSION, time=6.0):
    v, time = np.broadcast_arrays(v, time)
    return probes.score(stage, v[:, None], values, time, slot, status)


def expected(v, values, slot, status):
    a, t_er, eta, s_t, _, w, s_w = values
    side = {SCORED: 1 - 2 * slot, NOT_LOWER: -1}.get(status, 1)
    nodes, weights = gauss_legendre(np.array([0, 0.03, 0.2, 1]), 10) if s_w.any() else ([0], [1])

    def over_starts(function, rt, side):
        nearest = 0.5 + side * (0.5 - w) - s_w / 2
        terms = [function(rt, side * v, a, t_er, eta, s_t, nearest + x * s_w) for x in nodes]
        return logsumexp(terms, axis=0, b=np.array(weights)[:, None])

    if status == SCORED:
        return over_starts(slow.log_density, 6.0, side)
    tail, other_time = slow.log_earlier if status == FAST else slow.log_later, 6.0
    if status in (NOT_UPPER, NOT_LOWER):
        other_time = t_er - s_t / 2 - 1e-9
    return np.logaddexp(over_starts(tail, 6.0, side), over_starts(tail, other_time, -side))


def test_published_values_through_the_ddm():
    cases = pd.read_csv(Path(__file__).parents[1] / "reference/start-point.csv")
    values = cases.drop(columns=["rt", "log_density"])
    frame = pd.DataFrame({"participant": cases.index, "rt": cases["rt"], "response": 1})
    trials = bl.read_trials(frame, labels=(1, 0), rt_unit="s")
    model = bl.model("ddm", include=values.columns[3:], fixed={"lapse": 0})
    error = abs(bl.log_likelihood(model, trials, values) - cases["log_density"])
    has_range = (cases["start_range"] > 0) | (cases["non_decision_range"] > 0)
    assert error[~has_range].max() < 1e-6
    assert error[has_range].max() < 1e-4


@STATUSES
@RANGES
def test_values(status, s_t, s_w):
    cases = box(s_t, s_w)
    tolerance = 1e-9 if (status, s_t, s_w) == (SCORED, 0, 0) else 2e-4
    assert_allclose(score(*cases, status)[0], expected(*cases, status), rtol=0, atol=tolerance)


@STATUSES
@RANGES
def test_gradient(status, s_t, s_w):
    v, values, slot = box(s_t, s_w, lapse=0.02)
    values[6, ::5] += 0.8 * s_w  # past a bound
    _, partials, d_drift = score(v, values, slot, status)
    for k, derivative in enumerate([*partials, d_drift[:, 0]]):
        step = 1e-5 * (np.arange(8) == k)[:, None]
        up, down = (score(v + x[7], values + x[:7], slot, status)[0] for x in (step, -step))
        is_inside = values[k] > 1e-4 if k < 7 else slice(None)
        assert_allclose(
            derivative[is_inside], ((up - down) / 2e-5)[is_inside], rtol=1e-3, atol=1e-3
        )


@STATUSES
def test_the_shorter_series_agrees_from_midway(status):
    v, values, slot = box(0.5, 0, lapse=0.02)
    values[5] = 0.5
    general, short = (score(v, values, slot, status, stage) for stage in (DIFFUSION, MIDWAY))
    assert_allclose(short[0], general[0], atol=2e-4)
    assert_allclose(short[1][:5], general[1][:5], rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(
    "values", [(1.3, 0.3, 0, 0, 0, 0.27, 0), (1.6, 0.3, 0.9, 0.2, 0.05, 0.62, 0.5)]
)
def test_the_density_integrates_to_one_and_draws_follow_it(values):
    edges, count, v = np.r_[0, 0.1, np.linspace(0.2, 0.4, 21), 0.5, 0.7, 1, 1.5, 2], 200_000, 0.8
    times, weights = gauss_legendre(edges, 24)
    densities = [np.exp(score(v, values, slot, SCORED, time=times)[0]) for slot in (0, 1)]
    bins = (weights * densities).reshape(2, -1, 24).sum(axis=2)
    late, not_upper, not_lower = (
        np.exp(score([v], values, 0, x, time=2.0)[0][0]) for x in (SLOW, NOT_UPPER, NOT_LOWER)
    )
    totals = [bins.sum() + late, bins[0].sum() + not_upper, bins[1].sum() + not_lower]
    assert_allclose(totals, 1, atol=1e-5)

    slot, time = probes.draw(DIFFUSION, np.full((count, 1), v), values, count)
    observed = np.r_[*(np.histogram(time[slot == x], edges)[0] for x in (0, 1)), (time > 2).sum()]
    predicted = count * np.r_[bins.ravel(), late]
    assert observed[predicted == 0].sum() == 0
    assert chisquare(observed[predicted > 5], predicted[predicted > 5], sum_check=False)[1] > 1e-3


def test_the_distribution_function_of_each_response():
    v, values, slot = box(0.5, 0)
    side, (a, t_er, eta, s_t, _, w, _) = 1.0 - 2 * slot, values
    exact = slow.log_earlier(6.0, side * v, a, t_er, eta, s_t, 0.5 + side * (0.5 - w))
    chances = reached(np.full(COUNT, 6.0), side, v.copy(), values, True)
    assert_allclose(chances, np.exp(exact), rtol=0, atol=1e-5)


def test_only_a_model_with_a_start_point_pays_for_one():
    assert bl.model("ddm").stages[-1].kernel == MIDWAY.kernel != DIFFUSION.kernel
    assert bl.model("ddm", fixed={"start_point": 0.4}).stages[-1].kernel == DIFFUSION.kernel
    frame = pd.DataFrame({"rt": [0.5, 0.6], "response": [0, 1]})
    values = {"drift": 1, "boundary": 1, "non_decision": 0.2, "lapse": 0, "start_point": 0.4}
    with pytest.raises(bl.InputError, match="start_point is switched off"):
        bl.log_likelihood("ddm", frame, values)


def test_g_squared_finds_a_start_point():
    model = bl.model("diffusion-fixed+start_point", fixed={"drift_sd": 0, "non_decision_range": 0})
    values = {"drift_strong": 1.5, "drift_weak": 0.6, "boundary": 1.3, "non_decision": 0.25}
    values |= {"start_point": 0.62, "lapse": 0}
    trials = bl.simulate(model, "sewell2019", values, seed=1, participants=1, trials=12_000)
    fit = bl.fit_quantiles(model, trials, individual=False, starts=1)
    assert fit.estimates["start_point"] == pytest.approx(0.62, abs=0.015)
    assert fit.g2 < 1.3 * fit.df
