"""A strong drift makes decision times a spike, which quadrature must neither miss nor magnify."""

import numpy as np
import pytest
from scipy import integrate

from bayeslearn.responses.first_passage import DIFFUSION
from bayeslearn.status import SCORED
from tests.responses.probes import score

NON_DECISION, RANGE = 0.7, 0.5


def by_adaptive_quadrature(time, v, a, eta):
    """With such drifts, the far bound takes no paths."""

    def density(t):
        variance = t * (1 + eta**2 * t)
        return (
            a
            / 2
            / t
            * np.exp(-((a / 2 - v * t) ** 2) / (2 * variance))
            / np.sqrt(2 * np.pi * variance)
        )

    low, high = max(time - NON_DECISION - RANGE / 2, 0), time - NON_DECISION + RANGE / 2
    points = (a / 2 / v * np.geomspace(0.5, 2, 200)).clip(low, high)
    return integrate.quad(density, low, high, points=points, limit=1000)[0] / RANGE


@pytest.mark.parametrize("shortcut", [False, True])
@pytest.mark.parametrize("eta", [0, 1.5])
@pytest.mark.parametrize(("v", "a"), [(16, 4), (60, 8), (400, 20), (15_000, 48)])
def test_the_density_is_right_however_strong_the_drift(v, a, eta, shortcut):
    times = NON_DECISION + a / 2 / v + np.array([-0.2501, -0.2, 0, 0.1, 0.2501])
    stage = DIFFUSION.given(()) if shortcut else DIFFUSION
    values = a, NON_DECISION, eta, RANGE, 0, 0.5, 0
    terms = score(stage, np.full((5, 1), v), values, times, 0, SCORED)[0]
    expected = [by_adaptive_quadrature(time, v, a, eta) for time in times]
    np.testing.assert_allclose(np.exp(terms), expected, rtol=0.01)
