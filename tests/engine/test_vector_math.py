import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from bayeslearn.engine import vector_math

RNG = np.random.default_rng(0)


@numba.njit
def _elementwise(x):
    result = np.empty((3, x.size))
    for i in range(x.size):
        result[0, i] = vector_math.exp(x[i])
        result[1, i] = vector_math.log(x[i])
        result[2, i] = vector_math.logistic(x[i])
    return result


@numba.njit
def _reductions(x, y):
    shifted = x.copy()
    vector_math.add_scaled(shifted, 0.5, y)
    return vector_math.total(x), vector_math.dot(x, y), vector_math.largest(x), shifted


def test_exp_and_logistic():
    x = np.r_[RNG.uniform(-700, 700, 100_000), RNG.normal(size=100_000), -700, 700]
    exp, _, logistic = _elementwise(x)
    assert_allclose(exp, np.exp(x), rtol=2e-13)
    assert_allclose(logistic, expit(x), rtol=2e-13)


def test_log():
    x = np.r_[np.exp(RNG.uniform(-700, 700, 100_000)), 1 + RNG.normal(size=100_000) * 1e-6]
    x = np.r_[x, RNG.uniform(0.5, 2, 100_000), 2.0 ** np.arange(-1000, 1000), np.sqrt([0.5, 2])]
    assert_allclose(_elementwise(x)[1], np.log(x), rtol=1e-14, atol=0)


def test_edges():
    exp, log, logistic = _elementwise(np.array([0, -701, -1e300, -np.inf, 701, 1e300]))
    assert exp[:4].tolist() == [1, 0, 0, 0]
    assert_allclose(exp[4:], np.exp(700), rtol=2e-13)
    assert log[:4].tolist() == [-np.inf] * 4
    assert_allclose(logistic, [0.5, 0, 0, 0, 1, 1], rtol=0, atol=1e-300)
    assert np.isnan(_elementwise(np.array([np.nan]))[0])


@pytest.mark.parametrize("size", [1, 3, 4, 17, 101])
def test_reductions(size):
    x, y = RNG.normal(size=(2, size))
    *numbers, shifted = _reductions(x, y)
    assert_allclose(numbers, [x.sum(), x @ y, x.max()], rtol=0, atol=1e-13)
    assert_allclose(shifted, x + 0.5 * y, rtol=0, atol=1e-15)
