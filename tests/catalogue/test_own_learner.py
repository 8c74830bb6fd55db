"""User-written learners. `test_every_model.py` also runs one through all of its tests."""

import json
import math
import re
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl
from bayeslearn.catalogue.records import to_record
from bayeslearn.inference.likelihood import bind
from tests.catalogue import table
from tests.catalogue.own_learners import ATTENTIVE, DELTA

QUICK = {"draws": 150, "attempts": 1}


def declare(step, parameters=("learning_rate",), state=None, **options):
    state = state or {"w": 0}
    return bl.learner("mine", parameters=parameters, state=state, step=step, **options)


def delta(state, trial, p, share=1.0):
    error = trial.outcome - trial.total(state.w)
    return trial.total(state.w), error, {"w": state.w + share * p.learning_rate * error}


def assert_same(own, built_in, scale=table.SCALES[0]):
    """Values, gradients and prediction errors."""
    ours, theirs = (table.awkward_likelihood(model, scale)[1] for model in (own, built_in))
    assert ours.columns == theirs.columns
    coefficients = table.some_coefficients(theirs, np.random.default_rng(0))
    found = []
    for likelihood in (ours, theirs):
        learner = likelihood.run(likelihood.sequence(), likelihood.values(coefficients))[0]
        errors = learner.memory[: len(likelihood.trials)]
        found.append(
            [likelihood.pointwise(coefficients), *likelihood.with_gradient(coefficients), errors]
        )
    for one, other in zip(*found, strict=True):
        assert_allclose(one, other, rtol=0, atol=1e-9)


@pytest.mark.parametrize("response", ["diffusion", "linear-diffusion", "choice"])
def test_the_delta_rule_equals_the_built_in_one(response):
    options = {"response": response, "effects": {"learning_rate": "condition"}}
    assert_same(bl.model(DELTA, **options), bl.model("delta-diffusion", **options))


def test_a_context_makes_simple_delta_on_any_scale():
    def step(state, trial, p):
        prediction = state.context + trial.total(state.w)
        error = trial.outcome - prediction
        new = {"w": state.w + p.cue_rate * error, "context": state.context + p.context_rate * error}
        return prediction, error, new

    learner = declare(step, ["cue_rate", "context_rate"], run_state={"context": 0})
    for response in ("softmax", "normal"):
        for scale in table.SCALES:
            assert_same(*(bl.model(x, response=response) for x in (learner, "simple-delta")), scale)


def test_rewards_make_q_learning():
    def step(state, trial, p):
        a, b, chose_a = trial.total(state.a), trial.total(state.b), trial.response == 1
        error = trial.reward - 0.5 - pt.switch(chose_a, a, b)
        change = p.learning_rate * error
        return (
            (a - b) / 2,
            error,
            {"a": state.a + chose_a * change, "b": state.b + ~chose_a * change},
        )

    learner = declare(step, state={"a": 0, "b": 0})
    own, built_in = (bl.model(x, response="choice") for x in (learner, "q-diffusion"))
    assert_same(own, built_in)
    simulated = (bl.simulate(x, "sewell2019", seed=1, trials=200) for x in (own, built_in))
    pd.testing.assert_frame_equal(*simulated)
    with pytest.raises(bl.InputError, match="Choose from: diffusion, linear-diffusion, choice"):
        bl.model(learner, response="softmax")


def test_special_functions_and_branches_not_taken_have_gradients():
    def step(state, trial, p):
        w = trial.total(state.w)
        error = trial.outcome - w
        size = pt.switch(error > 0, pt.sqrt(error), -pt.log1p(-error)) + abs(w) ** p.power / 9
        change = pt.erf(size) * pt.sigmoid(pt.clip(w, -0.3, 0.3)) / pt.sqrt(2)
        return np.tanh(w) / trial.total(1), error, {"w": state.w + p.learning_rate * change}

    learner = declare(step, ["learning_rate", bl.parameter("power", (0, 3), 0.7)])
    model = bl.model(learner, response="softmax")
    frame = table.awkward_frame(model)
    likelihood = bind(model, frame.dropna(subset="cue"))
    coefficients = table.some_coefficients(likelihood, np.random.default_rng(0))
    expected = table.finite_differences(likelihood, coefficients, step=1e-6)
    assert_allclose(likelihood.with_gradient(coefficients)[1], expected, rtol=1e-5, atol=1e-6)

    # With no cue this step divides 0 by 0, which must not pass for a guess.
    terms = bl.log_likelihood(model, frame, table.plain_values(model))
    assert np.isneginf(terms).equals(frame["cue"].isna() & frame["response"].notna())
    with pytest.raises(bl.InputError, match="predicts NaN"):
        bl.simulate(model, frame, seed=1)


def test_a_model_is_its_arithmetic_and_not_its_name():
    first, same, other = (declare(lambda *x, s=s: delta(*x, s)) for s in (0.5, 0.5, 0.25))
    started = declare(lambda *x: delta(*x, 0.5), state={"w": 0.1})
    models = [bl.model(x) for x in (first, same, other, started)]
    assert [model == models[0] for model in models] == [True, True, False, False]
    assert len({json.dumps(to_record(model)) for model in models}) == 3
    assert first.stage.kernels() is same.stage.kernels()
    assert first.stage.kernels()[0].__qualname__ != other.stage.kernels()[0].__qualname__


def test_a_pickled_copy_shares_the_compiled_kernels():
    copy = cloudpickle.loads(cloudpickle.dumps(ATTENTIVE))
    assert copy == ATTENTIVE
    assert copy.stage.kernels() is ATTENTIVE.stage.kernels()


def _assigning(state, trial, p):
    state.w += p.learning_rate


def _changing(new):
    return lambda s, t, p: (t.total(s.w), 0, {"w": s.w + p.learning_rate * new(s, t)})


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, t: 0, "positional argument"),
        (lambda s, t, p: t.total(s.w), r"must return \(prediction, error"),
        (lambda s, t, p: (0, 0, {"ww": 1}), "Did you mean 'w'"),
        (lambda s, t, p: (0, None, {}), "The error must be one number"),
        (lambda s, t, p: (pt.stack([s.w, s.w]), 0, {}), "The prediction must be one number"),
        (lambda s, t, p: (p.learning_rat, 0, {}), "Did you mean 'learning_rate'"),
        (lambda s, t, p: (t.outcomes, 0, {}), "Did you mean 'outcome'"),
        (lambda s, t, p: (s.w * p.learning_rate, 0, {}), r"Use trial.total\(state.w\)"),
        (lambda s, t, p: (t.outcome * p.learning_rate, 0, {}), "before the response and outcome"),
        (lambda s, t, p: (t.total(t.responded * p.learning_rate), 0, {}), "before the response"),
        (lambda s, t, p: (t.total(s.w), p.learning_rate, {}), "learning_rate changes no"),
        (_assigning, "Return its new value"),
        (_changing(lambda s, t: 1 if t.outcome > 0 else 0), "pt.switch"),
        (_changing(lambda s, t: 1 if t.outcome == 1 else 0), "pt.switch"),
        (_changing(lambda s, t: 1 if t.outcome != t.response else 0), "pt.switch"),
        (_changing(lambda s, t: math.exp(s.w)), "pt.exp"),
        (_changing(lambda s, t: pt.max(pt.stack([s.w, t.outcome]))), "not supported"),
        (_changing(lambda s, t: pytensor.shared(1.0)), "not a number, a parameter or a state"),
        (_changing(lambda s, t: t.total(s.w / t.total(s.w))), "cannot contain another"),
        (_changing(lambda s, t: pt.log(s.w)), "predicts NaN or infinity"),
        (_changing(lambda s, t: t.outcome / s.w), "predicts NaN or infinity"),
    ],
)
def test_a_bad_step_is_explained(step, message):
    with pytest.raises(bl.InputError, match=message) as caught:
        declare(step)
    assert "step of mine" in str(caught.value)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bl.parameter("x", (-1, 1)), "shift the parameter"),
        (lambda: bl.parameter("x", 1), "The range of x"),
        (lambda: bl.parameter("x", prior=2), "out of range"),
        (lambda: bl.parameter("x", prior=0), "out of range"),
        (lambda: bl.parameter("x", prior={"sd": -1}), "positive number"),
        (lambda: bl.parameter("a/b"), "letters, digits"),
        (lambda: bl.parameter("rate_group"), "Choose another"),
        (lambda: declare(delta, ["learning_rte"]), "Did you mean 'learning_rate'"),
        (lambda: declare(delta, ["learning_rate"] * 2), "declared twice"),
        (lambda: declare(delta, run_state={"w": 0}), "declared twice"),
        (lambda: declare(delta, state=["w"]), "state must map"),
        (lambda: declare(delta, state={"w": "zero"}), "The start of w"),
        (lambda: bl.learner("distributed", parameters=[], state={}, step=delta), "no built-in"),
        (lambda: bl.model(declare(lambda s, t, p: (p.lapse, 0, {}), ["lapse"])), "has a lapse too"),
    ],
)
def test_a_bad_declaration_is_explained(make, message):
    with pytest.raises(bl.InputError, match=message):
        make()


@pytest.fixture(scope="module")
def manual():
    """What the manual's example defines."""
    page = (Path(__file__).parents[2] / "docs" / "own-learner.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names


@pytest.fixture(scope="module")
def fits(manual):
    """Of simulated people who meet surprises early and after a calm, where the rules differ."""
    person, run, trial = np.indices((6, 30, 18)).reshape(3, -1)
    schedule = pd.DataFrame({"participant": person, "run": run, "cue": "x"})
    schedule["outcome"] = np.where(np.isin(trial, (1, 2, 5, 14, 15)) == (run % 2 == 0), "A", "B")
    truth = {"learning_rate": 0.85, "decay": 0.85, "sensitivity": 2, "lapse": 0.01}
    frame = bl.simulate(manual["model"], schedule, truth, seed=1)
    models = (manual["model"], "delta-choice")
    return truth, [bl.fit(x, frame, seed=1, cores=1, progress=False, **QUICK) for x in models]


def test_the_manuals_example_is_fitted_and_compared(fits):
    truth, both = fits
    for name in ("learning_rate", "sensitivity"):
        low, high = np.quantile(both[0].posterior[f"{name}_group"], [0.002, 0.998])
        assert low < truth[name] < high
    comparison = bl.compare(both, new_participant=False, cores=1).table
    rival = comparison.loc["delta-choice"]
    assert rival["elpd_diff"] < -3 * rival["dse"] < 0
    assert comparison["bic"].notna().all()


def test_the_manuals_example_is_recovered(manual):
    truth = {"learning_rate": 0.2, "learning_rate_spread": 1.2, "sensitivity": 2}
    options = {"sampler": QUICK, "workers": 1, "progress": False, "participants": 8, "trials": 600}
    recovery = bl.recover(manual["model"], "sewell2019", 2, seed=1, truth=truth, **options)
    people = recovery.table.loc["bayes", "individual"]
    assert set(people.index) == set(manual["model"].parameters())
    assert people.loc["learning_rate", "correlation"] > 0.7
    assert people["coverage"].mean() > 0.7


@pytest.mark.slow
def test_workers_compile_the_step_for_themselves(manual):
    options = {"method": "ml", "seed": 1, "progress": False, "participants": 3, "trials": 200}
    here, there = (
        bl.recover(manual["model"], "sewell2019", 2, workers=x, **options) for x in (1, 2)
    )
    assert (here.estimates["level"] == "individual").sum() == 2 * 3 * 4
    pd.testing.assert_frame_equal(here.estimates, there.estimates)


def test_a_saved_fit_opens_without_code_and_takes_only_its_own(manual, fits, tmp_path):
    fit, rival = fits[1]
    fit.analyses.clear()
    fit.save(tmp_path / "fit.nc")
    opened = bl.load(tmp_path / "fit.nc")
    assert opened.model == fit.model
    pd.testing.assert_frame_equal(opened.summary(), fit.summary())
    comparison = bl.compare([opened, rival], new_participant=False, cores=1)
    loo = comparison.table.loc[fit.model.name, "elpd_loo"]
    assert loo == pytest.approx(float(fit.trial_terms["elpd_loo"].sum()))
    with pytest.raises(bl.InputError, match=r"load\(path, learner="):
        bl.trajectories(opened)

    again = bl.load(tmp_path / "fit.nc", learner=manual["pearce_hall"])
    draw = fit.coefficients()[0, 0]
    assert_allclose(again.likelihood.pointwise(draw), fit.likelihood.pointwise(draw), rtol=0)
    with pytest.raises(bl.InputError, match="not the learner pearce-hall"):
        bl.load(tmp_path / "fit.nc", learner=DELTA)
