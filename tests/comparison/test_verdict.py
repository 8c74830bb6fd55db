import numpy as np
import pytest
import xarray as xr

import bayeslearn as bl

ONLY_LOO = {
    "bic": False,
    "new_participant": False,
    "marginal_likelihood": False,
    "sensitivity": False,
}
NOISE = np.random.default_rng(0).normal(0, 0.05, 480)


@pytest.fixture
def scored(made_up_fit, with_terms, choices):
    """A fit of 8 people x 60 trials that is this much better than a baseline on each trial."""

    def make(gain, converged=True, pareto_k=0.0):
        fit = made_up_fit("delta-choice", choices, draws=250, converged=converged)
        return with_terms(fit, np.zeros(480) + gain - 1, pareto_k)

    return make


def test_a_clear_lead_wins(scored):
    result = bl.compare({"b": scored(0), "a": scored(0.1 + NOISE)}, **ONLY_LOO)
    assert result.winner == "a"
    assert result.verdict.startswith("a predicts best.") and "8 of 8 people" in result.verdict


@pytest.mark.parametrize(
    "gain",
    [
        pytest.param(0.005, id="consistent but tiny"),
        pytest.param(0.02 + 40 * (NOISE - NOISE.mean()), id="noisy"),
        pytest.param(np.repeat([2.0] + [0] * 7, 60), id="one person"),
    ],
)
def test_other_leads_cannot_be_told_apart(scored, gain):
    result = bl.compare({"a": scored(gain), "b": scored(0)}, **ONLY_LOO)
    assert result.winner is None
    assert result.verdict.startswith("These models cannot be told apart.")


def test_a_winner_must_beat_every_rival(scored):
    result = bl.compare({"a": scored(0.101), "b": scored(0.1), "c": scored(0)}, **ONLY_LOO)
    assert result.winner is None
    assert "a and b cannot be told apart" in result.verdict
    assert "clearly better than c" in result.verdict


@pytest.mark.parametrize("unconverged", ["a", "b"])
def test_no_win_by_or_only_over_an_unconverged_fit(scored, unconverged):
    fits = {name: scored(gain, name != unconverged) for name, gain in {"a": 0.1, "b": 0}.items()}
    result = bl.compare(fits, **ONLY_LOO)
    assert result.winner is None and f"{unconverged} did not converge" in result.verdict
    assert f"{unconverged} (not converged)" in repr(result)


@pytest.mark.parametrize(("elsewhere", "winner"), [(0, None), (0.1, "a")])
def test_a_lead_must_survive_without_unreliable_trials(scored, elsewhere, winner):
    high = np.arange(480) % 30 == 0
    fits = {"a": scored(np.where(high, 3, elsewhere), pareto_k=high), "b": scored(0)}
    result = bl.compare(fits, **ONLY_LOO)
    assert result.winner == winner and result.table.loc["a", "n_high_k"] == 16
    assert ("Pareto k" in result.verdict) == (winner is None)


def test_a_clear_conflict_with_new_participants_leaves_no_winner(scored):
    fits = {"a": scored(0.1), "b": scored(0)}
    for fit, elpd in zip(fits.values(), (-70, -65), strict=True):
        columns = {"elpd": elpd, "mcse": 0.1, "pareto_k": 0.1, "reliable": True}
        fit.analyses["new_participant"] = xr.Dataset(
            {name: ("participant", np.full(8, x)) for name, x in columns.items()},
            {"participant": list(fit.trials.participants)},
            {"mcse": 0.3},
        )
    result = bl.compare(fits, bic=False, sensitivity=False)
    assert result.winner is None and "The criteria conflict" in result.verdict
    assert result.frequencies["frequency"].idxmax() == "b"


@pytest.mark.parametrize(("width", "winner"), [(0.3, None), (10, "distributed")])
def test_fitting_the_rounding_is_no_win(made_up_fit, with_terms, ratings, width, winner):
    heaped = ratings.assign(response=np.resize(np.arange(10, 100, 10), len(ratings)))
    fits = [
        with_terms(
            made_up_fit(name, heaped, medians={"node_width": width}), np.full(len(heaped), x)
        )
        for name, x in {"distributed": -2.0, "simple-delta": -4.0}.items()
    ]
    result = bl.compare(fits, **ONLY_LOO)
    assert result.winner == winner
    assert ("no evidence about what they learn" in result.verdict) == (winner is None)
