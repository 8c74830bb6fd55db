import warnings
from dataclasses import replace

import arviz_stats as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.optimize import minimize_scalar

import bayeslearn as bl
from bayeslearn.comparison.criteria import stacking_weights
from bayeslearn.engine.stages import Stage

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Estimated shape")
BEST, SLOW = "delta-choice", "<b>slow</b>"


def test_loo_columns_match_arviz_on_the_full_arrays(comparison):
    trees = {name: fit.with_log_likelihood() for name, fit in comparison.fits.items()}
    for tree in trees.values():  # ArviZ refuses a constant trial, such as a cue's first
        values = tree["log_likelihood"]["response"].values
        values += np.random.default_rng(0).normal(0, 1e-12, values.shape)
    expected = az.compare(trees, round_to="none").rename(columns={"elpd": "elpd_loo", "p": "p_loo"})
    assert list(comparison.table.index) == list(expected.index) == [BEST, SLOW]
    for name in ("elpd_loo", "se", "elpd_diff", "dse", "p_loo"):
        assert comparison.table[name].values == pytest.approx(expected[name].values, abs=1e-8)
    assert comparison.table["weight"].values == pytest.approx(expected["weight"].values, abs=1e-3)


def test_waic_matches_a_direct_calculation(comparison):
    for name, fit in comparison.fits.items():
        values = fit.with_log_likelihood()["log_likelihood"]["response"].values.reshape(-1, 480)
        penalty = values.var(axis=0, ddof=1)
        elpd = np.log(np.exp(values).mean(axis=0)) - penalty
        found = comparison.table.loc[name, ["elpd_waic", "p_waic", "waic_se"]].tolist()
        assert found == pytest.approx(
            [elpd.sum(), penalty.sum(), 480**0.5 * elpd.std(ddof=1)], abs=1e-8
        )


def test_people_add_up_to_the_table(comparison):
    slow = comparison.by_participant.xs(SLOW, level="model")
    best, row = comparison.by_participant.xs(BEST, level="model"), comparison.table.loc[SLOW]
    assert list(slow.index[:2]) == ["<script>", "=1+1"]
    for total, gap, error in [
        ("elpd_loo", "elpd_diff", "dse_participants"),
        ("bic", "bic_diff", "bic_dse"),
        ("elpd_new", "new_diff", "new_dse"),
    ]:
        gaps = slow[total] - best[total]
        assert slow[gap].values == pytest.approx(gaps.values)
        expected = [slow[total].sum(), gaps.sum(), 8 * stats.sem(gaps)]
        assert row[[total, gap, error]].tolist() == pytest.approx(expected)


def test_stacking_reaches_its_optimum_with_a_million_trials():
    gaps = np.random.default_rng(0).normal(-4, 3, 1_000_000)
    elpd = pd.DataFrame({"a": 0.0, "b": gaps}, np.arange(len(gaps)) // 100) - 800
    best = minimize_scalar(lambda w: -np.log(w + (1 - w) * np.exp(gaps)).mean(), bounds=(0, 1))
    assert stacking_weights(elpd)["a"] == pytest.approx(best.x, abs=0.002)


def test_labels_stay_text_in_a_notebook(comparison):
    page = replace(comparison, notes=("<script>",))._repr_html_()
    assert "<b>" not in page and "<script>" not in page
    assert "&lt;b&gt;slow" in page and "&lt;script&gt;" in page


def test_sensitivity_matches_arviz_on_the_full_array(learner):
    tree, posterior, priors = learner.with_log_likelihood(), learner.posterior, {}
    for name, parameter in learner.model.parameters().items():
        prior, link = parameter.prior, parameter.to_link
        means = stats.norm.logpdf(link(posterior[f"{name}_group"]), link(prior.median), prior.sd)
        spreads = stats.gamma.logpdf(posterior[f"{name}_spread"], 2, scale=prior.spread / 2)
        priors[name] = ("chain", "draw"), means + spreads
    tree["log_prior"] = xr.Dataset(priors)
    found = bl.prior_sensitivity(learner)
    assert len(found) == 6
    for group in ("prior", "likelihood"):
        expected = az.psense(tree, group=group, var_names=list(found.index))
        assert found[group].tolist() == pytest.approx([expected[x].item() for x in found.index])


def test_sensitivity_finds_a_prior_at_odds_with_the_data(sampled, choices):
    model = bl.model("delta-choice", priors={"sensitivity": {"median": 1.0, "sd": 0.2}})
    row = bl.prior_sensitivity(sampled(model, choices, draws=200)).loc["sensitivity_group"]
    assert row["sensitive"] and "prior" in row["reading"]


def test_uneven_weights_are_marked_and_not_warned_of(learner):
    totals = learner.scores("draw_terms")
    wild = totals + 200 * np.random.default_rng(0).exponential(1, totals["log_likelihood"].shape)
    converged = replace(learner.diagnostics, problems=())
    with warnings.catch_warnings(action="error"):
        for terms, dependable in [(totals, True), (wild, False)]:
            fit = replace(learner, diagnostics=converged, analyses={"draw_terms": terms})
            assert (bl.prior_sensitivity(fit)["dependable"] == dependable).all()


def test_a_repeated_model_gets_a_name_of_its_own(learner):
    result = bl.compare([learner, learner], cores=1)
    assert list(result.fits) == [BEST, f"{BEST} (2)"]
    assert result.winner is None and "cannot be told apart" in result.verdict
    assert result.frequencies["protected_exceedance"].tolist() == pytest.approx([0.5, 0.5])


def test_one_fit_gets_scores_and_no_win(learner):
    result = bl.compare(learner, marginal_likelihood=True, cores=1)
    assert result.winner is None and result.frequencies is None
    assert "nothing to compare" in result.verdict and result.table.notna().all(axis=None)


def test_one_participant_is_compared_across_trials(made_up_fit, with_terms, choices):
    alone = made_up_fit(BEST, choices[:60])
    assert len(bl.prior_sensitivity(alone)) == 3
    fits = {name: with_terms(alone, np.full(60, x)) for name, x in {"a": -0.5, "b": -0.7}.items()}
    result = bl.compare(fits, bic=False, sensitivity=False)
    assert result.winner == "a" and "this one participant" in result.verdict
    assert result.table[["dse_participants", "elpd_new"]].isna().all(axis=None)


@pytest.mark.parametrize("options", [{"shared": "lapse"}, {"effects": {"sensitivity": "group"}}])
def test_bic_does_not_apply_across_people(sampled, learner, choices, options):
    grouped = choices.assign(group=np.repeat(["x", "y"], 240))
    other = sampled(bl.model(BEST, name="other", **options), grouped, draws=100)
    result = bl.compare([learner, other], cores=1)
    assert result.table["bic"].isna().to_dict() == {BEST: False, "other": True}
    assert result.table["elpd_new"].notna().all()
    assert any("BIC is not applicable to other" in note for note in result.notes)


def test_loo_is_explained_for_a_learner_that_depends_on_choices(made_up_fit, comparison):
    trials = bl.simulate("q-diffusion", "sewell2019", seed=1, participants=2, trials=40)
    result = bl.compare(
        made_up_fit("q-diffusion", trials),
        bic=False,
        new_participant=False,
        marginal_likelihood=False,
    )
    assert any("one-step-ahead" in note for note in result.notes)
    assert not any("one-step-ahead" in note for note in comparison.notes)


def test_saved_fits_are_compared_without_their_learners_code(comparison, tmp_path, monkeypatch):
    def absent(_):
        raise bl.InputError("The learner's code is not in the file.")

    for i, fit in enumerate(comparison.fits.values()):
        fit.save(tmp_path / f"{i}.nc")
    fits = [bl.load(tmp_path / f"{i}.nc") for i in range(2)]
    monkeypatch.setattr(Stage, "kernels", absent)
    again = bl.compare(fits)
    for name in ("table", "by_participant", "frequencies", "sensitivity"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(comparison, name))

    bare = {name: fits[0].analyses[name] for name in ("trial_terms", "draw_terms")}
    partial = bl.compare([replace(fits[0], analyses=bare), fits[1]])
    assert partial.table.loc[SLOW, ["bic", "elpd_new"]].isna().all()
    assert sum("not available" in note for note in partial.notes) == 3
    assert (partial.frequencies["evidence"] == "summed LOO").all()


@pytest.mark.parametrize("fits", [[], "fit.nc", [1], None])
def test_anything_but_fits_is_refused(fits):
    with pytest.raises(bl.InputError, match="list of fits"):
        bl.compare(fits)
