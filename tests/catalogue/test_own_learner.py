"""User-written learners. `test_every_model.py` also runs some through all of its tests."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from tests.catalogue import table
from tests.catalogue.own_learners import ATTENTIVE, forgetful

QUICK = {"draws": 150, "attempts": 1}
BANDIT = pd.DataFrame(
    {
        "participant": 1,
        "response": ["x", "y", None, "z", "x", "y"],
        "reward": [1, 0, None, 1, None, 0],
        "stake size": [1, 2, 1, 3, 2, 1],
        "colour": "red",
    }
)


def repeated(count):
    return pd.concat([BANDIT] * count, ignore_index=True).assign(trial=range(len(BANDIT) * count))


def declare(function, parameters=("learning_rate",), **options):
    return bl.learner(parameters=parameters, **options)(function)


def score(function, frame=BANDIT):
    return bl.log_likelihood(
        declare(function), frame, {"learning_rate": 0.5, "inverse_temperature": 2}
    )


def assert_gradient(likelihood):
    coefficients = table.some_coefficients(likelihood, np.random.default_rng(0))
    gradient = likelihood.with_gradient(coefficients)[1]
    assert gradient.all()
    assert_allclose(
        gradient, table.finite_differences(likelihood, coefficients, 1e-6), rtol=1e-5, atol=1e-7
    )


def test_the_manuals_learner_is_q_learning_with_decay_and_skips_what_is_missing():
    ours, theirs = (bind(x, BANDIT) for x in (bl.model(forgetful), "q-choice+decay"))
    assert ours.columns == theirs.columns
    coefficients = table.some_coefficients(theirs, np.random.default_rng(0))
    for one, other in zip(*(x.with_gradient(coefficients) for x in (ours, theirs)), strict=True):
        assert_allclose(one, other, atol=1e-12)
    errors = ours.signals(ours.values(coefficients))["error"]
    assert np.isnan(errors).tolist() == BANDIT["reward"].isna().tolist()


def test_equality_columns_and_local_state_mean_what_they_say():
    def learner(run):
        value, last, repeats = run.per_option(0), -1, 0
        for trial, p in run:
            choice = trial.choose(value)
            repeats, last = repeats + (choice == last), choice
            if trial.reward * p.learning_rate == 0.5:
                value[choice] += trial.column("stake size") + repeats

    frame = BANDIT.assign(response=["x", "x", None, "x", "x", "y"], reward=[1, 0, None, None, 1, 0])
    leads = 2 * np.array([0, 1, np.nan, 1, 1, -6])  # the last win adds a stake of 2 and 3 repeats
    assert_allclose(score(learner, frame), -np.log1p(np.exp(-leads)))


def test_a_missed_trial_leaves_local_variables_as_they_were():
    def learner(run):
        value, last, paid = run.per_option(0), 0, 0.0
        for trial, _ in run:
            trial.record(last=last, paid=paid)
            last = trial.choose(value)
            paid = trial.reward

    likelihood = bind(bl.model(declare(learner)), BANDIT)
    signals = likelihood.signals(likelihood.values(likelihood.start()))
    assert signals["last"].tolist() == [0, 0, 1, 1, 2, 0]
    assert signals["paid"].tolist() == [0, 1, 0, 0, 1, 1]


def test_functions_lists_biases_and_earlier_trials_have_gradients():
    def squash(x, power):
        return math.erf(x) + abs(x) ** power / 9 + (math.sqrt(x) if x >= 0 else -math.log1p(-x))

    def learner(run):
        value, bias, counts, history = (
            run.per_option(),
            run.per_option(),
            np.zeros(3),
            [run.parameters.power],
        )
        for trial, p in run:
            for past, _ in run:
                if past.position == trial.position:
                    break
                bias[0] = math.tanh(past.reward * p.learning_rate) + np.exp(-history[-1])
            choice = trial.choose(value, bias=bias)
            counts[choice] += 1
            history.append(max(min(value[choice], 0.9), math.cos(p.power)) / counts[choice])
            value[choice] += (
                p.learning_rate * squash(trial.reward - value[choice], p.power) + history[-1] / 7
            )

    learner = declare(learner, ["learning_rate", bl.parameter("power", (0, 3), 0.7)])
    assert_gradient(bind(bl.model(learner, include="stickiness"), repeated(3)))


def test_more_coefficients_than_one_vector_holds():
    frame = repeated(12).assign(phase=np.repeat(list("abcdefghi"), 8))
    assert_gradient(bind(bl.model(forgetful, effects={"learning_rate": "phase"}), frame))


def test_a_learner_keeps_the_constants_that_it_was_defined_with():
    def made(start):
        def learner(run):
            value = run.per_option(start)
            for trial, p in run:
                choice = trial.choose(value)
                value[choice] += p.learning_rate * (trial.reward - value[choice])

        first = declare(learner)
        start += 1
        return first, declare(learner)

    (zero, one), (same, _) = made(0), made(0)
    assert zero == same != one
    assert pickle.loads(pickle.dumps(zero)) == zero
    leads = [bl.learn(x, BANDIT[:2], learning_rate=0.5).eval()[1] for x in (zero, one)]
    assert_allclose(np.abs(leads), [0.25, 0])


def out_of_range(run):
    value = run.per_option()
    for trial, p in run:
        choice = trial.choose(value)
        value[choice + 1] = p.learning_rate  # here


def beyond_an_array(run):
    value, counts = run.per_option(), np.zeros(2)
    for trial, _ in run:
        counts[trial.choose(value)] += 1  # here


def too_early(run):
    value = run.per_option()
    for trial, _ in run:
        value[0] = trial.reward  # here
        trial.choose(value)


def twice(run):
    value = run.per_option()
    for trial, _ in run:
        trial.choose(value)
        trial.choose(value)  # here


def sometimes(run):  # here
    value = run.per_option()
    for trial, _ in run:
        if trial.position < 3:
            trial.choose(value)


def in_an_array(run):
    value, kept = run.per_option(), np.zeros(2)
    for trial, p in run:
        kept[0] = p.learning_rate  # here
        trial.choose(value)


def uncompilable(run):
    value = run.per_option()
    for trial, _ in run:
        value[0] = pd.Series([1.0]).sum()  # here
        trial.choose(value)


def misspelled(run):
    value = run.per_option()
    for trial, p in run:
        value[trial.choose(value)] = p.learning_rat  # here


def a_column_as_a_name(run):
    value = run.per_option()
    for trial, _ in run:
        value[trial.choose(value)] = trial.block  # here


def a_fraction_as_an_index(run):
    value = run.per_option()
    for trial, p in run:
        value[p.learning_rate] = trial.choose(value)  # here


def enormous(run):
    value = run.table((10**6, 10**6))  # here
    for trial, _ in run:
        trial.choose(value)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (out_of_range, "on row 3: an index is out of range"),
        (beyond_an_array, "beyond the end of an array"),
        (too_early, "feedback is read before"),
        (twice, "one choice or prediction"),
        (sometimes, "on row 2: every trial needs one choice"),
        (in_an_array, "not in a NumPy array"),
        (uncompilable, "cannot be compiled"),
        (misspelled, "Did you mean 'learning_rate'"),
        (a_column_as_a_name, r"trial.column\('block'\)"),
        (a_fraction_as_an_index, "must be a whole number"),
        (enormous, "more than 1 GB"),
    ],
    ids=lambda x: getattr(x, "__name__", ""),
)
def test_a_mistake_points_to_its_line(function, message):
    with pytest.raises(bl.InputError, match=message) as caught:
        score(function)
    assert "test_own_learner.py" in str(caught.value)
    assert "# here`" in str(caught.value)


def test_a_mistake_that_only_some_values_reach_is_an_input_error_too():
    def learner(run):
        value = run.per_option()
        for trial, p in run:
            value[int(4 * p.learning_rate)] += trial.choose(value)

    likelihood = bind(bl.model(declare(learner)), BANDIT)
    with pytest.raises(bl.InputError, match=r"line \d+ of the learner, an index is out of range"):
        likelihood.with_gradient(likelihood.start({"learning_rate": 0.9}))


def test_what_cannot_be_a_likelihood_is_refused():
    def undefined(run):
        value = run.per_option()
        for trial, _ in run:
            choice = trial.choose(value)
            value[choice] = trial.payoff(choice) + trial.payoff(2 - choice)

    def random(run):
        for trial, _ in run:
            trial.choose(run.per_option(np.random.random()))

    def wordy(run):
        for trial, _ in run:
            trial.choose(run.per_option(trial.column("colour")))

    refusals = {
        undefined: "NaN or infinity at row 1",
        random: "random numbers",
        wordy: "row 0 .* has 'red'",
    }
    for function, message in refusals.items():
        with pytest.raises(bl.InputError, match=message):
            score(function)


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
        (lambda: declare(twice, ["learning_rte"]), "Did you mean 'learning_rate'"),
        (lambda: declare(twice, ["learning_rate"] * 2), "declared once"),
        (lambda: declare(lambda run: None), "must call one of"),
        (lambda: declare(lambda run, p: None), "one argument"),
        (lambda: bl.learner(twice), r"Write @bl.learner\("),
        (lambda: bl.learner("old", parameters=[], state={}, step=twice), "rewrite a step"),
        (lambda: bl.model(declare(twice, [bl.parameter("lapse")])), "has a lapse too"),
        (lambda: bl.model(forgetful, response="softmax"), "Choose from: choice"),
        (lambda: bl.model(forgetful, effects={"decay": "error"}), "is the learner's"),
        (
            lambda: (
                bind(bl.model(forgetful, effects={"inverse_temperature": "error"}), BANDIT).program
            ),
            "before the response",
        ),
    ],
)
def test_a_bad_declaration_is_explained(make, message):
    with pytest.raises(bl.InputError, match=message):
        make()


@pytest.fixture(scope="module")
def fits():
    truth = {"learning_rate": 0.5, "decay": 0.4, "inverse_temperature": 8}
    frame = bl.simulate(forgetful, "reversal", truth, seed=1, participants=6)
    models = (forgetful, "q-choice")
    return truth, [bl.fit(x, frame, seed=1, cores=1, progress=False, **QUICK) for x in models]


def test_a_learner_is_fitted_and_compared(fits):
    truth, both = fits
    for name, value in truth.items():
        low, high = np.quantile(both[0].posterior[f"{name}_group"], [0.002, 0.998])
        assert low < value < high
    comparison = bl.compare(both, new_participant=False, cores=1).table
    rival = comparison.loc["q-choice"]
    assert rival["elpd_diff"] < -3 * rival["dse"] < 0
    assert comparison["bic"].notna().all()


def test_workers_compile_a_learner_for_themselves():
    options = {"method": "ml", "seed": 1, "progress": False, "participants": 3}
    model = bl.model(forgetful)
    here, there = (bl.recover(model, "reversal", 2, workers=x, **options) for x in (1, 2))
    assert (here.estimates["level"] == "individual").sum() == 2 * 3 * 3
    pd.testing.assert_frame_equal(here.estimates, there.estimates)


def test_a_saved_fit_opens_without_code_and_takes_only_its_own(fits, tmp_path):
    fit, rival = fits[1]
    fit.analyses.clear()
    fit.save(tmp_path / "fit.nc")
    opened = bl.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(opened.summary(), fit.summary())
    comparison = bl.compare([opened, rival], new_participant=False, cores=1)
    loo = comparison.table.loc[fit.model.name, "elpd_loo"]
    assert loo == pytest.approx(float(fit.trial_terms["elpd_loo"].sum()))
    with pytest.raises(bl.InputError, match=r"load\(path, learner="):
        bl.trajectories(opened)

    again = bl.load(tmp_path / "fit.nc", learner=forgetful)
    assert again.model == fit.model
    draw = fit.coefficients()[0, 0]
    assert_allclose(again.likelihood.pointwise(draw), fit.likelihood.pointwise(draw), rtol=0)
    for other in (ATTENTIVE, declare(beyond_an_array, forgetful.parameters)):
        with pytest.raises(bl.InputError, match="That is not the learner"):
            bl.load(tmp_path / "fit.nc", learner=other)
