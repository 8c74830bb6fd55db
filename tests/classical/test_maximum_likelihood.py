from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize

import bayeslearn as bl
from bayeslearn.classical import maximum_likelihood
from bayeslearn.classical.space import Space
from bayeslearn.inference.likelihood import bind

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def simulated(model, parameters=None, participants=2, trials=200, seed=1):
    learner = bl.model(model).learner
    design = "chow-3" if learner.task == "ratings" else "sewell2019"
    design = "two-step" if learner.chooses_twice else design
    design = "shepard" if "features" in learner.needs else design
    return bl.simulate(
        model, design, parameters, seed=seed, participants=participants, trials=trials
    )


def totals(model, frame, values):
    return (
        bl.log_likelihood(model, frame, values)
        .groupby(frame.participant, sort=False)
        .sum()
        .to_numpy()
    )


def reported_values(model, frame, table):
    """A value for each row, read from the table's columns."""
    rows = table.loc[frame.participant]
    return {
        name: np.choose(frame.block - 1, rows.filter(like=f"{name}[block=").to_numpy().T)
        if name in model.effects
        else rows[name].to_numpy()
        for name in model.parameters()
    }


@pytest.mark.parametrize("name", [*bl.MODELS, "distributed+rounding"])
def test_every_model_reports_the_values_behind_a_likelihood_that_beats_the_truth(name):
    model, frame = bl.model(name), simulated(name)
    table = bl.fit_ml(model, frame, starts=6, cores=1)
    scored = totals(model, frame, reported_values(model, frame, table))
    np.testing.assert_allclose(table.log_likelihood, scored, atol=1e-4)
    assert (scored > totals(model, frame, frame.attrs["parameters"])).all()

    k, n = len(model.parameters()) + 4 * len(model.effects), len(frame) / 2
    assert (table.n_parameters == k).all() and (table.n_trials == n).all()
    np.testing.assert_allclose(table.bic, k * np.log(n) - 2 * scored, atol=1e-3)
    np.testing.assert_allclose(table.aic, 2 * k - 2 * scored, atol=1e-3)


def test_a_search_without_gradients_does_no_better():
    model = bl.model("delta-choice", fixed={"lapse": 0})
    frame = simulated(model, participants=1)
    cues, signs = frame.cue.tolist(), np.where(frame[["outcome", "response"]] == "A", 1, -1)

    def loss(x):
        weights, total = dict.fromkeys(cues, 0.0), 0.0
        for cue, (outcome, response) in zip(cues, signs.tolist(), strict=True):
            total += np.logaddexp(0, -2 * x[1] * response * weights[cue])
            weights[cue] += x[0] * (outcome - weights[cue])
        return total

    found = minimize(loss, [0.1, 2], method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-9})
    ours = bl.fit_ml(model, frame).iloc[0]
    assert ours.log_likelihood == pytest.approx(-found.fun, abs=1e-6)
    assert [ours.learning_rate, ours.sensitivity] == pytest.approx(found.x, rel=1e-3)
    assert not ours.on_bound


def test_the_gradient_is_that_of_the_coordinates():
    effects = {"learning_rate": "block", "boundary": "block + probability"}
    space = Space(bind(bl.model("delta-diffusion", effects=effects), simulated("delta-diffusion")))
    medians = {name: p.prior.median for name, p in space.likelihood.parameters.items()}
    point = space.point(medians) + np.random.default_rng(0).normal(0, 0.1, len(space.low))
    numeric = approx_fprime(point, lambda x: space.log_likelihood(x[None], [0])[0][0], 1e-7)
    gradient = space.log_likelihood(point[None], [0])[1][0]
    np.testing.assert_allclose(gradient, numeric, rtol=1e-4, atol=1e-3)


def test_estimates_depend_on_neither_the_cores_nor_the_other_people():
    frame = simulated("simple-delta", participants=40, trials=30)
    one, two = (bl.fit_ml("simple-delta", frame, cores=cores) for cores in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    alone = bl.fit_ml("simple-delta", frame[frame.participant == "38"])
    assert alone.log_likelihood["38"] == pytest.approx(one.log_likelihood["38"], abs=1e-6)


def test_bounds_are_reached_and_named():
    # Answers run ahead of the last outcome, which calls for a rate above 1, and none is a guess.
    rng = np.random.default_rng(0)
    outcome = np.rint(50 + 30 * np.sin(np.arange(80) / 3))
    response = np.r_[50, outcome[:-1]] + rng.integers(-2, 3, 80)
    frame = pd.DataFrame({"participant": 1, "cue": "x", "outcome": outcome, "response": response})
    frame["response"] = np.rint((frame.response + frame.outcome) / 2)
    found = bl.fit_ml(bl.model("simple-delta-normal", fixed={"context_rate": 0}), frame).iloc[0]
    assert (found.cue_rate, found.lapse) == (1.0, 1e-6)
    assert found.on_bound and found.bounded == "cue_rate; lapse"


def test_the_narrow_mode_is_found_where_everything_is_a_round_number():
    frame = simulated("distributed", {"node_width": 0.2, "consistency": 2}, trials=100)
    assert (bl.fit_ml("distributed", frame, starts=3).node_width < 1).all()


def test_the_range_of_non_decision_times_is_reported_as_it_was_used():
    frame = simulated("delta-diffusion", {"non_decision": 0.2, "non_decision_range": 0.4}, 6, 400)
    table = bl.fit_ml(bl.model("delta-diffusion", fixed={"lapse": 0}), frame, starts=6)
    limited = np.isclose(table.non_decision_range, 2 * table.non_decision)
    assert limited.any() and (table.non_decision_range <= 2 * table.non_decision).all()
    assert (table.bounded.str.contains("non_decision_range") == limited).all()


def test_a_planted_effect_is_recovered_and_an_absent_level_is_not_invented():
    frame = simulated("delta-diffusion-basic", trials=1200)
    frame["instruction"] = np.where(
        (frame.run % 2 == 0) & (frame.participant == "1"), "speed", "care"
    )
    frame["a"] = np.where(frame.instruction == "speed", 1.0, 2.0)
    frame = bl.simulate("delta-diffusion-basic", frame, {"boundary": "a"}, seed=2)
    model = bl.model("delta-diffusion-basic", effects={"boundary": "instruction"})
    table = bl.fit_ml(model, frame, starts=4)
    levels = table[["boundary[instruction=care]", "boundary[instruction=speed]"]]
    np.testing.assert_allclose(levels, [[2, 1], [2, np.nan]], rtol=0.07)
    assert table.n_parameters.tolist() == [7, 6]


def test_missed_trials_do_not_count_and_a_silent_person_has_no_estimates():
    frame = simulated("simple-delta", trials=60)
    frame.loc[(frame.participant == "2") | (frame.trial <= 5), "response"] = np.nan
    table = bl.fit_ml("simple-delta", frame, starts=3)
    assert table.n_trials.tolist() == [len(frame) / 2 - 5, 0]
    assert table.loc["2", ["cue_rate", "consistency", "bic", "aic"]].isna().all()
    assert not table.on_bound["2"] and table.loc["1"].notna().all()


@pytest.mark.parametrize("fixed", [{}, {"non_decision": 0.3}, {"non_decision_range": 0.1}])
def test_a_very_fast_response_without_lapses_still_has_a_finite_fit(fixed):
    frame = simulated("delta-diffusion")
    frame.loc[3, "rt"] = 0.04
    table = bl.fit_ml(bl.model("delta-diffusion", fixed=fixed | {"lapse": 0}), frame, starts=4)
    assert np.isfinite(table.log_likelihood).all()


def test_a_response_that_nothing_explains_is_an_error():
    frame = simulated("delta-diffusion-basic")
    frame.loc[203, "rt"] = 0.004
    with pytest.raises(bl.InputError, match="participant '2'.*lapse"):
        bl.fit_ml(bl.model("delta-diffusion-basic", fixed={"lapse": 0}), frame)


@pytest.mark.parametrize("options", [{"starts": 0}, {"cores": 0}, {"seed": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(bl.InputError, match=next(iter(options))):
        bl.fit_ml("simple-delta", simulated("simple-delta", trials=30), **options)


@pytest.fixture(scope="module")
def small_fit():
    frame = simulated("simple-delta", participants=4, trials=40)
    frame["group"] = np.where(frame.participant > "2", "old", "young")
    options = {"draws": 20, "tune": 20, "chains": 2, "attempts": 1, "progress": False, "cores": 1}
    return frame, bl.fit("simple-delta", frame, seed=1, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shared": "cue_rate"}, "shares cue_rate"),
        ({"effects": {"cue_rate": "group"}}, "cue_rate varies between people"),
    ],
)
def test_parameters_that_tie_people_together_are_refused(small_fit, options, message):
    frame, fit = small_fit
    model = bl.model("simple-delta", **options)
    with pytest.raises(bl.InputError, match=message):
        bl.fit_ml(model, frame)
    assert maximum_likelihood.of_fit(replace(fit, model=model, analyses={})) is None


def test_a_fit_keeps_its_estimates_when_saved(small_fit, tmp_path, monkeypatch):
    frame, fit = small_fit
    expected = bl.fit_ml("simple-delta", frame)
    pd.testing.assert_frame_equal(maximum_likelihood.of_fit(fit), expected)
    fit.save(tmp_path / "fit.nc")
    monkeypatch.delattr(maximum_likelihood, "ascend")
    reloaded = maximum_likelihood.of_fit(bl.load(tmp_path / "fit.nc"))
    pd.testing.assert_frame_equal(reloaded, expected)
    assert reloaded.attrs == expected.attrs
