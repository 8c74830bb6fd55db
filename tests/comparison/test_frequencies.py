import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.special import beta

from bayeslearn.comparison.frequencies import exceedance, model_frequencies


@pytest.mark.parametrize("counts", [(2.5, 7.1), (340.0, 347.0), (1.0, 686.0)])
def test_exceedance_of_two_is_a_beta_tail(counts):
    first = stats.beta.sf(0.5, *counts)
    assert exceedance(np.array(counts)) == pytest.approx([first, 1 - first], abs=1e-7)


def test_exceedance_of_many_matches_dirichlet_draws():
    counts = np.array([1.2, 9.0, 11.5, 7.3])
    largest = np.random.default_rng(0).dirichlet(counts, 400_000).argmax(axis=1)
    assert exceedance(counts) == pytest.approx(np.bincount(largest) / 400_000, abs=0.003)


def test_decisive_evidence_gives_the_beta_binomial_answer():
    evidence = pd.DataFrame({"a": [0.0] * 9 + [-900] * 3, "b": [-900.0] * 9 + [0] * 3})
    table, membership = model_frequencies(evidence - 1e5)
    risk = 0.5**12 / (0.5**12 + beta(10, 4))
    protected = (1 - risk) * stats.beta.sf(0.5, 10, 4) + risk / 2
    columns = ["frequency", "omnibus_risk", "protected_exceedance", "n_best"]
    assert table.loc["a", columns].tolist() == pytest.approx([10 / 14, risk, protected, 9])
    assert membership["a"].tolist() == [1] * 9 + [0] * 3


def test_mixed_evidence_is_close_to_the_exact_posterior():
    factors = np.exp(np.random.default_rng(1).normal(3, 5, 25))

    def likelihood(share):
        return np.prod((share * factors + 1 - share) / ((factors + 1) / 2))

    unequal = quad(likelihood, 0, 1)[0]
    risk = 1 / (1 + unequal)
    exact = (1 - risk) * quad(likelihood, 0.5, 1)[0] / unequal + risk / 2
    table, _ = model_frequencies(pd.DataFrame({"a": np.log(factors), "b": 0.0}))
    assert table.loc["a", "protected_exceedance"] == pytest.approx(exact, abs=0.03)


def test_slight_evidence_is_protected_against():
    table, _ = model_frequencies(pd.DataFrame({"a": [0.05] * 60, "b": 0.0}))
    assert table.loc["a", "exceedance"] > 0.99
    assert table.loc["a", "protected_exceedance"] < 0.85
