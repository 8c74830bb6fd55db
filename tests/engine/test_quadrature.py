"""The diffusion's integrals against slow ones, in a box far wider than real estimates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl
from bayeslearn.responses.first_passage import reached
from tests.engine.probes import NAMES, score, score_omissions_alone, upper_responses
from tests.reference import first_passage as slow

COUNT = 1_000
TOLERANCE = 2e-4  # in the log, for a from 0.5 to 4, |v| to 6, η to 3 and s_t to 1


@pytest.fixture(params=[0, 1], ids=["without range", "with range"])
def box(request):
    """(rt, v, a, T_er, η, s_t), from 5 ms to 5 s after the earliest possible response."""
    rng = np.random.default_rng(0)
    v, a, eta, s_t = rng.uniform([-6, 0.5, -0.7, 0], [6, 4, 3, request.param], (COUNT, 4)).T
    waited = np.exp(rng.uniform(np.log(0.005), np.log(5), COUNT))
    return 6.0, v, a, 6 - waited + s_t / 2, eta.clip(0), s_t


def test_density(box):
    tolerance = TOLERANCE if box[-1].any() else 1e-9
    assert_allclose(score(*box), slow.log_density(*box), rtol=0, atol=tolerance)


def test_too_slow(box):
    expected = slow.log_either(slow.log_later, *box)
    assert_allclose(score(*box, response=None), expected, rtol=0, atol=TOLERANCE)
    assert_allclose(score_omissions_alone(*box), expected, rtol=0, atol=TOLERANCE)


def test_too_fast(box):
    expected = slow.log_either(slow.log_earlier, *box)
    assert_allclose(score(3.0, *box[1:], rt_window=(6, 10)), expected, rtol=0, atol=TOLERANCE)


def test_distribution_of_one_response(box):
    rt, drift, *values = box
    chances = reached(np.full(COUNT, rt), np.ones(COUNT), drift.copy(), np.array(values), None)
    assert_allclose(chances, np.exp(slow.log_earlier(*box)), rtol=0, atol=TOLERANCE)


def test_one_person_with_and_without_a_range():
    """More trials than fill a batch, some of them too slow."""
    rng = np.random.default_rng(1)
    rt, s_t = rng.uniform(0.45, 2, 250), rng.choice([0, 0.2], 250)
    trials = bl.read_trials(upper_responses(rt)[:-2].assign(participant=1), rt_window=(0.1, 1.2))
    others = (1.0, 1.4, 0.35, 0.8, s_t)
    values = dict(zip(NAMES, others, strict=True), drift_weak=0, lapse=0)
    later = slow.log_either(slow.log_later, 1.2, *others)
    expected = np.where(rt > 1.2, later, slow.log_density(rt, *others))
    assert_allclose(bl.log_likelihood("diffusion-fixed", trials, values), expected, atol=1e-6)
