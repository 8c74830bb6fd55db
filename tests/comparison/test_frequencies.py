import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.special import beta, gammaln

from bayeslearn.comparison.frequencies import model_frequencies


def decisive(counts):
    return pd.DataFrame(900.0 * np.eye(len(counts)).repeat(counts, axis=0) - 1e5)


@pytest.mark.parametrize("counts", [(9, 3), (339, 346), (0, 685)])
def test_decisive_evidence_gives_the_beta_binomial_answer(counts):
    table, membership = model_frequencies(decisive(counts))
    share = stats.beta(counts[0] + 1, counts[1] + 1)
    risk = 1 / (1 + beta(counts[0] + 1, counts[1] + 1) * 2.0 ** sum(counts))
    exact = [share.mean(), *share.ppf([0.025, 0.975]), share.sf(0.5)]
    exact += [(1 - risk) * share.sf(0.5) + risk / 2, risk, counts[0]]
    assert table.loc[0].tolist() == pytest.approx(exact, abs=1e-4)
    assert membership[0].tolist() == pytest.approx([1] * counts[0] + [0] * counts[1])


@pytest.mark.parametrize("counts", [(0, 8, 11, 6), (0, 0, 1, 2, 0, 14, 12, 5, 0, 3)])
def test_many_models_match_dirichlet_draws(counts):
    draws = np.random.default_rng(0).dirichlet(np.add(counts, 1), 400_000)
    table, _ = model_frequencies(decisive(counts))
    largest = np.bincount(draws.argmax(axis=1), minlength=len(counts)) / len(draws)
    assert table["exceedance"].tolist() == pytest.approx(largest, abs=0.005)
    assert table["upper"].tolist() == pytest.approx(np.quantile(draws, 0.975, axis=0), abs=0.005)


def test_slight_evidence_from_many_people_stays_uncertain():
    table, _ = model_frequencies(pd.DataFrame({"a": [0.02] * 100, "b": 0.0}))

    def mass(below):
        return quad(lambda share: (share * np.exp(0.02) + 1 - share) ** 100, 0, below)[0]

    found = table.loc["a"]
    assert found["exceedance"] == pytest.approx(1 - mass(0.5) / mass(1), abs=1e-4)
    assert found[["exceedance", "lower", "upper"]].round(2).tolist() == [0.73, 0.07, 0.99]
    tails = [mass(found[end]) / mass(1) for end in ("lower", "upper")]
    assert tails == pytest.approx([0.025, 0.975], abs=1e-4)


def test_mixed_evidence_matches_a_sum_over_everyones_model():
    logs = np.random.default_rng(1).normal([0.5, 0, 0], 1, (7, 3))
    choices = np.array(list(itertools.product(range(3), repeat=7)))
    follows = choices[:, :, None] == np.arange(3)
    counts = follows.sum(axis=1)
    prior = gammaln(counts + 1).sum(axis=1) + gammaln(3) - gammaln(10)
    mass = np.exp((follows * logs).sum(axis=(1, 2)) + prior)
    equal = np.exp(logs).mean(axis=1).prod()
    table, membership = model_frequencies(pd.DataFrame(logs))
    np.testing.assert_allclose(table["frequency"], mass @ (counts + 1) / 10 / mass.sum(), atol=1e-3)
    np.testing.assert_allclose(table["omnibus_risk"], equal / (equal + mass.sum()), atol=1e-3)
    np.testing.assert_allclose(membership, np.average(follows, 0, mass), atol=1e-3)
