import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.values import trial_values
from bayeslearn.ops.learners import Learn, LearnPullback
from bayeslearn.ops.wiener import WienerLogp
from tests.catalogue.table import TABLE, awkward_frame, plain_values

CASES = (
    *("delta-diffusion-discount", "distributed", "own-softmax"),
    *("q-diffusion+loss_rate", "diffusion-exponential", "two-step"),
)
FRAME = awkward_frame(TABLE["delta-diffusion"])


def count(function, op):
    return sum(isinstance(node.op, op) for node in function.maker.fgraph.apply_nodes)


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradient(name):
    model, rng = TABLE[name], np.random.default_rng(0)
    frame = awkward_frame(model).sort_values("run", kind="stable")  # not in learning order
    frame = frame.dropna(subset="cue") if model.learner.chooses_twice else frame
    values = plain_values(model)
    names = [x.name for x in model.learner.parameters if x.name in values]
    inputs = [pt.dvector(name) for name in names]
    signal = bl.learn(model, frame, **dict(zip(names, inputs, strict=True)))
    weights = pytensor.shared(rng.normal(size=signal.type.shape))
    cost = (weights * signal).sum()
    function = pytensor.function(inputs, [signal, cost, *pt.grad(cost, inputs)])
    assert (count(function, Learn), count(function, LearnPullback)) == (1, 1)

    likelihood = bind(model, frame)
    for sizes in ([3, len(frame)], [len(frame), 3]):  # by participant, and by row
        given = [values[x] * rng.uniform(0.8, 1.2, sizes[k % 2]) for k, x in enumerate(names)]
        result, _, *gradient = function(*given)
        by_trial = trial_values(likelihood, values | dict(zip(names, given, strict=True)))
        expected = likelihood.run(likelihood.sequence(), by_trial)[0].result
        if model.learner.signal == "values":
            expected = (expected[0] - expected[1]) / 2
        assert_allclose(result[likelihood.trials.row].reshape(expected.shape), expected, rtol=1e-12)
        for k, derivative in enumerate(gradient):
            move = 1e-6 * rng.normal(size=derivative.size)
            up, down = (
                [x + s * move if j == k else x for j, x in enumerate(given)] for s in (1, -1)
            )
            change = (function(*up)[1] - function(*down)[1]) / 2
            assert derivative @ move == pytest.approx(change, rel=1e-5)
    with pytest.raises(bl.InputError, match="one per participant"):
        function(*[np.full(5, 0.3)] * len(names))


def test_plain_numbers_and_rows_that_are_left_out():
    frame = FRAME[:5].assign(cue="x", outcome=list("ABABA"), participant=[1, 2, 1, 1, 1])
    trials = bl.read_trials(frame, keep={"participant": [1]})
    signal = bl.learn("humble-delta", trials, learning_rate=0.5)
    assert_allclose(signal.eval(), [0, np.nan, 0.5, 0.75, -0.125])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "also needs learning_rate"),
        ({"learning_rate": 0.1, "boundary": 1}, "Unknown parameter of the learner"),
        ({"learning_rate": 2}, "out of range"),
        ({"learning_rate": [0.1, 0.2]}, "one per participant"),
        ({"learning_rate": pt.tensor(shape=(4,))}, "one per participant"),
        ({"learning_rate": pt.dmatrix()}, "one per participant"),
    ],
)
def test_mistakes_are_explained(parameters, message):
    with pytest.raises(bl.InputError, match=message):
        bl.learn("delta-diffusion", FRAME, **parameters)


def test_a_model_made_by_hand_has_the_catalogues_likelihood():
    frame = bl.simulate("delta-diffusion", "sewell2019", seed=1, participants=2, trials=200)
    rows = np.column_stack([frame["rt"], frame["response"] == "A"])
    with pm.Model(coords={"participant": bl.read_trials(frame).participants}) as model:
        rate = pm.Beta("rate", 1, 1, dims="participant")
        activation = bl.learn("humble-delta", frame, learning_rate=rate)
        bl.Wiener("rt", 2 * pt.tanh(1.5 * activation), 1.1, 0.3, 0.7, 0.1, 0.02, observed=rows)
    terms = model.logp(model.observed_RVs, sum=False)[0]
    function = model.compile_fn([terms, model.dlogp()], point_fn=False)
    assert (count(function, Learn), count(function, WienerLogp)) == (1, 1)
    values = {"sensitivity": 1.5, "drift_range": 4, "boundary": 1.1, "non_decision": 0.3}
    values |= {"drift_sd": 0.7, "non_decision_range": 0.1, "lapse": 0.02}
    expected = bl.log_likelihood("delta-diffusion", frame, values | {"learning_rate": [0.1, 0.25]})
    assert_allclose(function(-np.log([9.0, 3.0]))[0], expected, rtol=0, atol=1e-10)
