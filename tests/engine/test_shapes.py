"""Shapes against SciPy's distributions, quadrature and finite differences."""

import numba
import numpy as np
import pytest
from scipy import integrate, special

from bayeslearn.engine import normal, shapes

PIECES = [(0.3, 0.4, 9.0), (-2.0, 1.0, 0.2), (6.0, 0.7, 30.0), (-7.0, 0.9, 1.5), (0.0, 1.0, 1.0)]
PLACES = [-7.0, -2.5, -0.2, 0.9, 3.0, 7.0]


@numba.njit
def there_and_back(z):
    return normal.log_cdf(z), normal.quantile(normal.log_cdf(z))


@numba.njit
def two_piece(z, rise, below, above):
    return shapes.two_piece(z, rise, below, above)


@numba.njit
def from_two_piece(t, rise, below, above):
    return shapes.from_two_piece(t, rise, below, above)


@pytest.mark.parametrize("z", [-300.0, -36.0, -34.0, -5.0, -0.01, 0.0, 1.3, 9.0, 30.0])
def test_normal_tails_match_scipy(z):
    log_probability, back = there_and_back(z)
    assert log_probability == pytest.approx(special.log_ndtr(z), rel=1e-11, abs=0)
    assert back == pytest.approx(z, abs=1e-9)


@pytest.mark.parametrize("pieces", PIECES)
def test_two_pieces_carry_each_quantile_to_its_own(pieces):
    rise, below, above = pieces

    def mass(start, end):
        def density(t):
            return np.exp(rise * t - (t * (below if t < 0 else above)) ** 2 / 2)

        breaks = [x for x in (-1, 0, 1) if start < x < end]
        return integrate.quad(density, start, end, points=breaks, epsabs=0, limit=200)[0]

    for z in PLACES:
        t = two_piece(z, *pieces)[0]
        log_odds = special.log_ndtr(z) - special.log_ndtr(-z)
        assert np.log(mass(-60, t) / mass(t, 60)) == pytest.approx(log_odds, abs=1e-6)
        assert from_two_piece(t, *pieces) == pytest.approx(z, abs=1e-8)


@pytest.mark.parametrize("pieces", PIECES)
def test_the_two_pieces_derivatives_match_finite_differences(pieces):
    def values(x):
        t, slope, *_ = two_piece(x[0], x[1], *np.exp(x[2:]))
        return np.array([t, np.log(slope)])

    for z in PLACES:
        x = np.array([z, pieces[0], *np.log(pieces[1:])])
        numeric = np.array([(values(x + e) - values(x - e)) / 2e-5 for e in 1e-5 * np.eye(4)]).T
        np.testing.assert_allclose(two_piece(z, *pieces)[2:], numeric, rtol=1e-4, atol=1e-4)
