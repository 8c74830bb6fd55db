import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from pymc.logprob.utils import ParameterValueError

import bayeslearn as bl
from bayeslearn.ops.wiener import WienerLogp
from tests.reference import first_passage as slow

RNG = np.random.default_rng(0)
ROWS = np.column_stack([RNG.uniform(0.45, 2, 120), RNG.choice([-1, 1], 120)])
VALUES = [RNG.normal(size=120), RNG.uniform(1, 2, 120), 0.3, 0.8, 0.2, 0.05]


def expected_terms(v, a, t_er, eta, s_t, lapse):
    density = np.exp(slow.log_density(ROWS[:, 0], ROWS[:, 1] * v, a, t_er, eta, s_t))
    return np.log((1 - lapse) * density + lapse / 2 / (1 + ROWS[:, 0]) ** 2)


@pytest.fixture(scope="module")
def logp():
    """(rows, *parameters) -> (terms, *derivatives of their sum), with v and a by trial."""
    rows, parameters = pt.dmatrix(), [pt.dvector(), pt.dvector(), *pt.dscalars(4)]
    terms = pm.logp(bl.Wiener.dist(*parameters), rows)
    return pytensor.function([rows, *parameters], [terms, *pt.grad(terms.sum(), parameters)])


def test_values_and_gradient_come_from_one_node(logp):
    assert sum(isinstance(x.op, WienerLogp) for x in logp.maker.fgraph.apply_nodes) == 1
    terms, *gradient = logp(ROWS, *VALUES)
    assert_allclose(terms, expected_terms(*VALUES), rtol=0, atol=1e-6)
    for k, derivative in enumerate(gradient):
        up, down = ([x + step * (j == k) for j, x in enumerate(VALUES)] for step in (1e-6, -1e-6))
        slopes = (expected_terms(*up) - expected_terms(*down)) / 2e-6
        assert_allclose(derivative, slopes if k < 2 else slopes.sum(), rtol=1e-5, atol=1e-5)


def test_zero_is_the_lower_response_and_other_values_are_impossible(logp):
    rows = ROWS.clip(0)
    rows[:3] = [-0.5, 1], [0.8, 2], [0.8, np.nan]
    terms = logp(rows, *VALUES)[0]
    assert terms[:3].tolist() == [-np.inf] * 3
    assert_allclose(terms[3:], logp(ROWS, *VALUES)[0][3:], rtol=1e-12)


@pytest.mark.parametrize(("k", "value"), [(1, -VALUES[1]), (2, 0.05), (3, -1), (4, -0.1), (5, 1.1)])
def test_illegal_parameters_are_refused(logp, k, value):
    with pytest.raises(ParameterValueError):
        logp(ROWS, *VALUES[:k], value, *VALUES[k + 1 :])


def test_wrong_shapes_never_reach_the_kernel(logp):
    for rows, drift in ((ROWS, VALUES[0][:3]), (ROWS[:3], VALUES[0]), (ROWS[:, :1], VALUES[0])):
        with pytest.raises((ValueError, AssertionError)):
            logp(rows, drift, *VALUES[1:])
    with pytest.raises(ValueError, match="for each time"):
        WienerLogp(True).kernel()(np.ones((8, 3)), np.ones((3, 9)))


@pytest.mark.parametrize(
    ("observed", "message"),
    [
        ([0.5, 0.6, 0.7], "not shape"),
        ([[0.5, 1], [0.6, 2]], r"row 1 is \(0.6, 2\)"),
        ([[0.5, 0], [0.6, -1]], r"row 0 is \(0.5, 0\)"),
        ([[0.5, 1], [np.nan, np.nan]], "give a deadline"),
        ([[0.5, "A"]], "must be numbers"),
    ],
)
def test_bad_observations_are_explained(observed, message):
    with pm.Model(), pytest.raises(bl.InputError, match=message):
        bl.Wiener("rt", 1, 2, 0.3, observed=observed)


def test_draws_follow_each_trials_parameters_and_the_seed():
    rv = bl.Wiener.dist([1.0, -1.0], 2, [0.3, 0.6], size=(50_000, 2))
    first, second = pm.draw(rv, draws=2, random_seed=1)
    assert_allclose((first[..., 1] == 1).mean(axis=0), [0.8808, 0.1192], atol=0.006)
    assert_allclose(first[..., 0].mean(axis=0), [1.0616, 1.3616], atol=0.012)
    assert not np.isin(first[..., 0], second[..., 0]).any()
    assert np.array_equal(pm.draw(rv, random_seed=1), first)
    with pytest.raises(bl.InputError, match="cannot be drawn"):
        pm.draw(bl.Wiener.dist(1, -2, 0.3), mode="FAST_COMPILE")


@pytest.mark.slow
def test_sampling_scoring_and_predicting():
    observed = pm.draw(bl.Wiener.dist(1.0, 1.5, 0.3, size=600), random_seed=1)
    with pm.Model(coords={"trial": range(600), "column": ["rt", "response"]}):
        drift, boundary = pm.Normal("drift", 0, 2), pm.LogNormal("boundary", 0, 1)
        bl.Wiener("y", drift, boundary, 0.3, observed=observed, dims=("trial", "column"))
        trace = pm.sample(300, chains=2, cores=1, random_seed=1, nuts_sampler="nutpie", quiet=True)
        pm.compute_log_likelihood(trace, progressbar=False)
        predicted = pm.sample_posterior_predictive(trace, random_seed=1, progressbar=False)
        prior = pm.sample_prior_predictive(5, random_seed=1)
    v, a = (trace["posterior"][name].values for name in ("drift", "boundary"))
    assert abs(v.mean() - 1) < 4 * v.std() < 0.4
    assert abs(a.mean() - 1.5) < 4 * a.std() < 0.2
    expected = slow.log_density(observed[:, 0], observed[:, 1] * v[1, 7], a[1, 7], 0.3, 0.0, 0.0)
    assert_allclose(trace["log_likelihood"]["y"][1, 7], expected, rtol=0, atol=1e-9)
    rows = predicted["posterior_predictive"]["y"]
    assert_allclose(rows.mean(("chain", "draw", "trial")), observed.mean(axis=0), atol=0.05)
    assert prior["prior_predictive"]["y"].shape == (1, 5, 600, 2)


def test_a_start_point_and_censoring():
    w, times = pt.dscalar(), ROWS[:, 0]
    rv = bl.Wiener.dist(*VALUES[:5], start_point=w, deadline=1.5, fastest=0.6)
    terms = pm.logp(rv, ROWS)
    logp = pytensor.function([w], [terms, pt.grad(terms.sum(), w)])

    def expected(w):
        v, *others = VALUES[:5]
        late = slow.log_either(slow.log_later, 1.5, v, *others, 1 - w)
        early = slow.log_either(slow.log_earlier, 0.6, v, *others, 1 - w)
        density = slow.log_density(times, ROWS[:, 1] * v, *others, 0.5 + ROWS[:, 1] * (0.5 - w))
        return np.select([times >= 1.5, times <= 0.6], [late, early], density)

    assert_allclose(logp(0.35)[0], expected(0.35), rtol=0, atol=1e-5)
    assert_allclose(logp(0.35)[1], (expected(0.3501) - expected(0.3499)).sum() / 2e-4, rtol=1e-4)
    with pytest.raises(ParameterValueError):
        logp(1.2)


@pytest.mark.filterwarnings("error:.*Cannot cache")
def test_missed_responses_are_drawn_and_read():
    options = {"start_point": 0.3, "start_range": 0.2, "deadline": 1.0}
    rows = pm.draw(bl.Wiener.dist(0.0, 2, 0.3, size=40_000, **options), random_seed=1)
    missed = rows[:, 1] == 0
    assert np.array_equal(missed, rows[:, 0] == 1)
    with pm.Model() as model:
        bl.Wiener("y", 0.0, 2, 0.3, observed=[[np.nan, np.nan]], **options)
    assert missed.mean() == pytest.approx(np.exp(model.compile_logp()({})), abs=0.01)
