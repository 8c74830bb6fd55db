"""A withheld response is a choice: no go by the deadline."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from tests.reference import first_passage as slow

VALUES = {"drift": 0.4, "boundary": 1.6, "non_decision": 0.3, "start_point": 0.6, "lapse": 0.05}
FRAME = pd.DataFrame({"response": [1, 0, 0, 0, 1], "rt": [0.7, None, None, None, 1.25]})


@pytest.mark.parametrize(("upper", "v", "distance"), [(1, 0.4, 0.4), (0, -0.4, 0.6)])
def test_either_bound_can_be_the_go(upper, v, distance):
    go = np.exp(slow.log_density(0.7, v, 1.6, 0.3, 0, 0, distance))
    in_time = np.exp(slow.log_earlier(1.2, v, 1.6, 0.3, 0, 0, distance))
    no_go = 1 - 0.95 * in_time - 0.05 * 0.5 * 1.2 / 2.2
    expected = np.log([0.95 * go + 0.05 * 0.5 / 1.7**2, *[no_go] * 4])
    trials = bl.read_trials(FRAME, deadline=1.2, upper=upper)
    assert_allclose(bl.log_likelihood("ddm+start_point", trials, VALUES), expected, atol=1e-6)


def test_simulated_learning_has_no_slope_at_the_truth():
    """The score has mean zero only if the simulated learner sees a late go as a no-go."""
    people, model = 400, bl.model("q-diffusion+stickiness")
    values = {name: x.typical[0] for name, x in model.parameters().items()} | {"lapse": 0.05}
    frame = bl.simulate(
        model, "go-nogo", values, seed=1, participants=people, trials=40, deadline=0.6
    )
    assert frame["rt"].isna().equals(frame["response"] == "no-go")
    assert frame["rt"].max() <= 0.6
    likelihood = bind(model, bl.read_trials(frame, deadline=0.6))
    truth = np.zeros((people, likelihood.size))
    for name, parameter in likelihood.parameters.items():
        truth[:, likelihood.columns[name].start] = parameter.to_link(values[name])
    slopes = likelihood.with_gradient(truth)[1]
    assert np.abs(slopes.mean(axis=0) / slopes.std(axis=0) * people**0.5).max() < 4


def test_a_race_refuses_it():
    with pytest.raises(bl.InputError, match="needs a time for every response"):
        bl.fit("q-race", bl.read_trials(FRAME.assign(reward=[0, 1, 0, 1, 1]), deadline=1.2))
