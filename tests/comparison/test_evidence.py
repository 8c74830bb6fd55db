"""Marginal likelihoods and their ratios, against quadrature over one parameter's hierarchy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import toeplitz
from scipy.special import logsumexp

import bayeslearn as bl
from bayeslearn.comparison.group_posterior import group_posterior
from bayeslearn.comparison.new_participant import new_participant_terms
from bayeslearn.report.bayes_factors import factor

NAME = "inverse_temperature"
LOGS = np.linspace(-4, 6, 501)  # of its values
MEANS, EFFECTS = np.linspace(-1.5, 4.5, 151), np.linspace(-4, 4, 101)
SPREADS = np.geomspace(0.02, 4, 40)
PRIOR = {"median": 4, "sd": 0.8, "spread": 0.5}


def model(**changes):
    return bl.model("q-choice", fixed={"learning_rate": 0.3}, priors={NAME: PRIOR}, **changes)


def experiment(values):
    given = {"learning_rate": 0.3, NAME: values}
    frame = bl.simulate("q-choice", "reversal", given, seed=1, participants=len(values), trials=80)
    return frame.assign(group=frame["participant"].astype(int) % 2)


def curves(frame):
    """(person, value) log-likelihoods. A softmax's logit is proportional to the parameter."""
    at_one = bl.log_likelihood(model(), frame, {NAME: 1.0}).to_numpy()
    terms = -np.logaddexp(0, np.outer(np.log(np.expm1(-at_one)), np.exp(LOGS)))
    return terms.reshape(frame["participant"].nunique(), -1, len(LOGS)).sum(axis=1)


def over(values, grid, prior):
    return logsumexp(values + prior.logpdf(grid) + np.log(np.gradient(grid)), axis=-1)


def given_effect(own, sides):
    """The log marginal likelihood at each of EFFECTS, of which each person gets their side."""
    total, top = np.zeros((len(EFFECTS), len(SPREADS), len(MEANS))), own.max(axis=1, keepdims=True)
    for i, spread in enumerate(SPREADS):
        normal = toeplitz(stats.norm.pdf(LOGS, LOGS[0], spread)) * (LOGS[1] - LOGS[0])
        for side, curve in zip(sides, np.log(np.exp(own - top) @ normal + 1e-300), strict=True):
            total[:, i] += np.interp(MEANS + side * EFFECTS[:, None], LOGS, curve)
    total = over(total, MEANS, stats.norm(np.log(4), 0.8))
    return top.sum() + over(total, SPREADS, stats.gamma(2, scale=0.25))


@pytest.mark.parametrize("values", [[3, 4, 6, 3, 5, 5], [1.5, 15] * 10], ids=["near", "far"])
def test_an_effect(sampled, values, tmp_path):
    frame = experiment(values)
    sampled(model(effects={NAME: "group"}), frame).save(tmp_path / "fit.nc")
    fit = bl.load(tmp_path / "fit.nc")
    curve = given_effect(curves(frame), [0.5, -0.5] * (len(values) // 2))
    half, whole, double = (over(curve, EFFECTS, stats.norm(0, sd)) for sd in (0.4, 0.8, 1.6))
    value, error = bl.marginal_likelihood(fit, cores=1)
    assert error < 0.03 and value == pytest.approx(whole, abs=0.1)

    row, null = bl.bayes_factors(fit, cores=1).loc[NAME, "group"], curve[len(EFFECTS) // 2]
    found = row[["log_bf10_half_width", "log_bf10", "log_bf10_double_width"]].tolist()
    assert row["reliable"] and row["error"] < 0.1
    assert found == pytest.approx([half - null, whole - null, double - null], abs=0.2)
    draws = fit.posterior[f"{NAME}_effect"]
    assert (abs(draws.mean()) > 10 * draws.std()) == (len(values) == 20)


def test_leaving_out_an_outlier(sampled):
    frame = experiment([8, 9, 10, 9, 8, 0.5])
    own, fit = curves(frame), sampled(model(), frame)
    fit = replace(fit, diagnostics=replace(fit.diagnostics, problems=()))
    expected = given_effect(own, np.zeros(6))[0] - given_effect(own[:5], np.zeros(5))[0]
    found = new_participant_terms(group_posterior(fit, 1)).isel(participant=5)
    assert found["reliable"] and found["mcse"] < 0.15
    assert found["elpd"] == pytest.approx(expected, abs=3 * found["mcse"].item())


@pytest.mark.parametrize("people", [1, 2])
def test_one_value_for_one_person_or_for_all(sampled, people):
    frame = experiment([5, 10])
    own, frame = curves(frame), frame.assign(run=frame["participant"])
    shared = model(effects={NAME: "group"}, shared=[NAME] * (people > 1))
    fit = sampled(shared, frame.assign(participant=1) if people == 1 else frame)
    sides = zip((0.5, -0.5), own, strict=True)
    both = sum(np.interp(MEANS + side * EFFECTS[:, None], LOGS, x) for side, x in sides)
    curve = over(both, MEANS, stats.norm(np.log(4), 0.8))
    whole = over(curve, EFFECTS, stats.norm(0, 0.8))
    assert bl.marginal_likelihood(fit).value == pytest.approx(whole, abs=0.05)
    found = bl.bayes_factors(fit)["log_bf10"].item()
    assert found == pytest.approx(whole - curve[len(EFFECTS) // 2], abs=0.1)


def test_a_comparison_has_the_factor_between_models(comparison):
    first, second = (bl.marginal_likelihood(comparison.fits[x]) for x in comparison.table.index)
    assert comparison.table["log_bf"].tolist() == [0, second.value - first.value]
    with pytest.raises(bl.InputError, match="no effect to test"):
        bl.bayes_factors(comparison.fits["delta-choice"])


def test_factors_are_written_at_any_size():
    logs = [*np.log([0.0123, 0.5, 3.14, 123, 9990, 2e-7]), 2000]
    expected = ["0.012", "0.50", "3.1", "120", "1.0e+4", "2.0e-7", "3.9e+868"]
    assert list(map(factor, logs)) == expected
