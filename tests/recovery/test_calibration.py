from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslearn as bl
from bayeslearn.catalogue.population import Population
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.recovery.calibration import random_rank
from bayeslearn.recovery.replicates import Replicate, Replicates
from bayeslearn.results.posterior import named_draws
from bayeslearn.sampler.settings import Settings

SIZE = {"participants": 2, "trials": 40}


def from_pits(pits, failed=0):
    """A calibration with these (replicate, quantity) results."""
    ranks = pd.DataFrame(pits).melt(var_name="quantity", value_name="pit").assign(level="group")
    ranks["covered"] = ranks["pit"].between(0.05, 0.95)
    status = pd.DataFrame({"status": ["converged"] * len(pits) + ["failed"] * failed})
    return bl.Calibration(bl.model("distributed"), "", Replicates(1, Settings(), status, ranks))


def test_tied_ranks_are_spread_evenly():
    draws = np.tile([[0.0], [1.0], [1.0], [1.0], [2.0]], 4000)
    counts = np.bincount(random_rank(np.ones(4000), draws, np.random.default_rng(0)))
    assert counts / 4000 == pytest.approx([0, 0.25, 0.25, 0.25, 0.25], abs=0.03)


def test_right_posteriors_are_rejected_no_more_often_than_stated():
    rng = np.random.default_rng(0)
    rejected = sum(not from_pits(rng.random((200, 3))).passed for _ in range(100))
    assert rejected <= stats.binom.ppf(0.99, 100, 0.05)


@pytest.mark.parametrize(("shift", "width"), [(0.4, 1), (0, 0.7), (0, 1.5)])
def test_shifted_narrow_and_wide_posteriors_are_rejected(shift, width):
    errors = np.random.default_rng(1).standard_normal((200, 10))
    errors[:, 3] = (errors[:, 3] - shift) / width
    table = from_pits(stats.norm.cdf(errors)).table
    assert table.index[~table["passed"]].tolist() == [3]


def test_failed_replicates_prevent_a_pass():
    pits = np.random.default_rng(2).random((200, 2))
    assert from_pits(pits).passed and not from_pits(pits, failed=1).passed


def test_a_sampler_that_ignores_the_data_fails_on_the_log_likelihood_alone(monkeypatch, quick):
    def prior_only(replicate, model, trials):
        population, rng = Population(Likelihood(model, trials)), replicate.rng
        groups = [population.draw_group(rng) for _ in range(99)]
        draws = [(group, population.draw_people(rng, group)) for group in groups]
        posterior = named_draws(population, *(np.stack(x)[None] for x in zip(*draws, strict=True)))
        return SimpleNamespace(likelihood=population.likelihood, posterior=posterior)

    monkeypatch.setattr(Replicate, "fit", prior_only)
    result = bl.calibrate("delta-diffusion-basic", "sewell2019", 40, **SIZE, **quick)
    assert result.table.index[~result.table["passed"]].tolist() == ["log_likelihood"]


def test_the_right_likelihood_passes(quick, tmp_path):
    result = bl.calibrate("delta-diffusion-basic", "sewell2019", 12, **SIZE, **quick)
    assert result.passed, result
    assert "only a gross error" in result.verdict
    bl.write_recovery_report(result, tmp_path / "report.html")
    assert result.verdict in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_wrong_likelihood_fails_the_same_check(monkeypatch, quick):
    # Fitted with a range of non-decision times that the simulated people do not have.
    wrong, fit = bl.model("delta-diffusion-basic", fixed={"non_decision_range": 0.3}), Replicate.fit
    monkeypatch.setattr(Replicate, "fit", lambda self, _, trials: fit(self, wrong, trials))
    alone = SIZE | {"participants": 1}  # no group, which halves the time
    result = bl.calibrate("delta-diffusion-basic", "sewell2019", 24, **alone, **quick)
    assert result.replicates.counts["failed"] == 0
    assert not result.passed and "non_decision" in result.verdict
