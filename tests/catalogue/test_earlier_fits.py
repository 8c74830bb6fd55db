"""Simulated fits that release 0.1.0 saved, of models whose declaration has since changed."""

from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import bayeslearn as bl

SAVED = Path(__file__).parent / "saved"


def assert_scored_as_it_was(fit):
    totals = [fit.likelihood.totals(draw).sum() for draw in fit.coefficients()[0]]
    assert_allclose(totals, fit.analyses["draw_terms"]["log_likelihood"][0], rtol=1e-10)


def test_payoffs_of_a_half_keep_their_unit_start_and_priors():
    fit = bl.load(SAVED / "format-1-payoffs.nc")
    assert np.nanmax(fit.trials.payoffs) == 0.5
    assert list(fit.model.parameters()) == ["learning_rate", "sensitivity", "lapse"]
    assert fit.model.parameters()["learning_rate"].prior.median == 0.1
    assert_scored_as_it_was(fit)


def test_a_step_opens_and_takes_the_same_rule_as_a_function(tmp_path):
    @bl.learner(parameters=["learning_rate"])
    def delta(run):
        weight = run.per_option(0)
        for trial, p in run:
            trial.choose(weight)
            correct = trial.correct
            for option in trial.options:
                weight[option] += p.learning_rate * (
                    (1 if option == correct else -1) - weight[option]
                )

    opened = bl.load(SAVED / "format-1-step.nc")
    assert "learning_rate_group" in opened.summary().index
    opened.save(tmp_path / "again.nc")
    for path in (SAVED / "format-1-step.nc", tmp_path / "again.nc"):
        fit = bl.load(path, learner=delta)
        assert fit.model.parameters() == opened.model.parameters()
        assert_scored_as_it_was(fit)
