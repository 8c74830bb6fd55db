"""The race against the textbook formulas, in logs."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_ndtr, logsumexp
from scipy.stats import chisquare

import bayeslearn as bl
from bayeslearn.responses.race import RACE
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED
from tests.engine.probes import gauss_legendre
from tests.responses import probes

COUNT = 300


def one_bound(t, bound, v):
    """log f, log F and log (1 - F)."""
    x1, x2 = (bound - v * t) / t**0.5, (bound + v * t) / t**0.5
    mirrored = 2 * bound * v + log_ndtr(-x2)
    return (
        np.log(bound / (2 * np.pi * t**3) ** 0.5) - x1**2 / 2,
        np.logaddexp(log_ndtr(-x1), mirrored),
        log_ndtr(x1) + np.log1p(-np.exp(mirrored - log_ndtr(x1))),
    )


def expected(source, values, time, slot, status, offered):
    """One trial."""
    (q, b), (v0, w_d, w_s, bound, t_er, lapse) = np.split(source, 2), values
    pairs = permutations(range(offered), 2)
    drifts = [v0 + w_d * (q[i] - q[j]) + w_s * (q[i] + q[j]) + b[i] for i, j in pairs]
    f, crossed, not_yet = one_bound(time - t_er, bound, np.reshape(drifts, (offered, -1)))
    done = crossed.sum(axis=1)
    undone = logsumexp(not_yet + crossed.cumsum(axis=1) - crossed, axis=1)
    value, lapsed = {
        SCORED: (
            done[slot] + logsumexp(f[slot] - crossed[slot]) + undone.sum() - undone[slot],
            1 / (1 + time) ** 2 / offered,
        ),
        SLOW: (undone.sum(), 1 / (1 + time)),
        FAST: (logsumexp(done + undone.cumsum() - undone), time / (1 + time)),
    }[status]
    return logsumexp([value, 0], b=[1 - lapse, lapse * lapsed])


def box(slots, lapse, status, gain=6):
    rng = np.random.default_rng(slots)
    limits = [0, 0, -1.5, 0.4, 0.05, lapse], [5, gain, 1.5, 3, 0.3, lapse]
    values, offered = rng.uniform(*limits, (COUNT, 6)).T, rng.integers(2, slots + 1, COUNT)
    time = values[4] + np.exp(rng.uniform(np.log(0.05), np.log(20), COUNT))
    source = rng.uniform(-1, 1, (2 * slots, COUNT))
    return source, values, time, rng.integers(offered), np.full(COUNT, status), offered


def test_one_accumulator_matches_the_reference_values():
    cases = pd.read_csv(Path(__file__).parents[1] / "reference/wald.csv")
    t, bound, v = cases[["time", "threshold", "drift"]].to_numpy().T
    # Its rival has a drift so negative that it never crosses.
    source, values = [0 * v, 0 * v, v, 0 * v - 1e3], (0, 0, 0, bound, 0, 0)
    for status, column in ((SCORED, "log_density"), (SLOW, "log_survival")):
        terms = probes.score(RACE, source, values, t, 0, status)[0]
        assert_allclose(terms, cases[column], rtol=1e-8)


@pytest.mark.parametrize("status", [SCORED, SLOW, FAST])
@pytest.mark.parametrize("slots", [2, 4])
@pytest.mark.parametrize("lapse", [0, 0.03])
def test_values_and_gradient(slots, lapse, status):
    source, values, *others = box(slots, lapse, status, gain=6 if status == FAST else 20)
    terms, partials, d_source = probes.score(RACE, source, values, *others)
    exact = [expected(*trial) for trial in zip(source.T, values.T, *others, strict=True)]
    assert_allclose(terms, exact, rtol=1e-9, atol=1e-8)
    for k, derivative in enumerate([*partials, *d_source]):
        if k != 5 or lapse:
            step = 1e-6 * (np.arange(6 + 2 * slots) == k)[:, None]
            up, down = (
                probes.score(RACE, source + x[6:], values + x[:6], *others)[0]
                for x in (step, -step)
            )
            assert_allclose(derivative, (up - down) / 2e-6, rtol=1e-4, atol=1e-4)


def test_an_uncensored_race_of_two_agrees_with_the_general_one():
    source, values, time, slot, status, _ = box(2, 0.0, SCORED)
    status[1::9], time[2::9], values[5, ::2] = UNSCORED, 0.01, 0.02
    short = probes.score(RACE, source, values, time, slot, status)
    status[::9] = SLOW
    general = probes.score(RACE, source, values, time, slot, status)
    short[1][5, 1::2] = general[1][5, 1::2] = 0  # a lapse rate of 0 is never estimated
    for x, y in zip(short, general, strict=True):
        assert_allclose(x[..., status != SLOW], y[..., status != SLOW], rtol=1e-8, atol=1e-9)


def test_before_the_non_decision_time_there_are_only_lapses():
    statuses, source = [SCORED, SLOW, FAST, UNSCORED], np.ones((2, 4))
    for lapse, chances in ((0.1, [0.1 / 2 / 1.25**2, 0.98, 0.02, 1]), (0, [0, 1, 0, 1])):
        values, time = (2, 2, 0, 1.5, 0.3, lapse), [0.25, 0.25, 0.25, np.nan]
        terms, partials, d_source = probes.score(RACE, source, values, time, 0, statuses)
        assert_allclose(np.exp(terms), chances)
        uncensored = probes.score(RACE, source[:, :2], values, time[::3], 0, statuses[::3])
        assert_allclose(uncensored[0], terms[::3])
        assert not uncensored[1][:5].any()
        assert not partials[:5].any() and not d_source.any()


@pytest.mark.parametrize("source", [[0.7, 0.2], [0.9, 0.1, 0.5, 0, 0.4, 0], [0.5, 0.4, -2, -1.5]])
def test_the_density_integrates_to_one_and_draws_follow_it(source):
    """In the last case both drifts are negative, so some races never end."""
    values, offered = (1.2, 2.5, 0.1, 1.1, 0.2, 0.04), max(2, len(source) // 2)
    edges, count = np.r_[0, 0.2, np.linspace(0.3, 1, 15), 1.5, 2, 4], 100_000
    times, weights = gauss_legendre(edges, 24)

    def chance(time, slot, status):
        tiled = np.tile(source, (len(time), 1)).T
        return np.exp(probes.score(RACE, tiled, values, time, slot, status, offered)[0])

    bins = [
        (weights * chance(times, x, SCORED)).reshape(-1, 24).sum(axis=1) for x in range(offered)
    ]
    predicted = np.r_[*bins, chance([4.0], 0, SLOW)]
    assert predicted.sum() == pytest.approx(1, abs=1e-9)
    slot, time = probes.draw(RACE, np.tile(source, (count, 1)).T, values, count, offered)
    observed = np.r_[*(np.histogram(time[slot == x], edges)[0] for x in range(offered)), 0]
    observed[-1] = count - observed.sum()
    assert np.array_equal(slot < 0, np.isnan(time))
    assert chisquare(observed, count * predicted).pvalue > 1e-3


def test_a_diffusion_refuses_three_options_and_names_the_race():
    frame = pd.DataFrame({"response": [1, 2, 3], "reward": [0, 1, 1], "rt": 0.6})
    with pytest.raises(bl.InputError, match="offers 3.*q-race"):
        bl.fit("q-diffusion", frame)
