"""Small cases worked out on paper. The catalogue's tests compare longer ones with NumPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import norm

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.values import trial_values
from tests.catalogue.table import plain_values


@pytest.mark.parametrize(
    ("name", "rates", "differences"),
    [
        # Q_A runs 0.75, 0.375, and Q_B 0.25, 0.5. The missed fourth trial teaches nothing.
        ("q-diffusion", {}, [0, 0.25, 0.5, 0.125, 0.125, -0.125]),
        # Q_A runs 0.75, 0.675, and Q_B 0.45, 0.6.
        ("q-diffusion+loss_rate", {"loss_rate": 0.1}, [0, 0.25, 0.3, 0.225, 0.225, 0.075]),
    ],
)
def test_q_learning_from_rescaled_payoffs(name, rates, differences):
    responses, payoffs = ["A", "B", "A", None, "B", "A"], [30, -10, -10, None, 20, 30]
    frame = pd.DataFrame({"participant": 1, "cue": "x", "response": responses, "reward": payoffs})
    likelihood = bind(name, frame.assign(rt=0.6))
    given = plain_values(likelihood.model) | {"learning_rate": 0.5, "drift_scale": 3} | rates
    stages = likelihood.run(likelihood.sequence(), trial_values(likelihood, given))
    assert_allclose(stages[-1].source[:, 0], 3 * np.array(differences), atol=1e-14)


@pytest.mark.parametrize(
    ("round_to", "response", "shares"),
    [
        (None, 50, {45: 0.5, 55: 0.5} | dict.fromkeys(range(46, 55), 1)),
        (None, 0, {5: 0.5} | dict.fromkeys(range(5), 1)),
        (None, 55, {}),
        (5, 55, dict.fromkeys(range(53, 58), 1)),
        (30, 90, {75: 0.5} | dict.fromkeys(range(76, 101), 1)),
    ],
)
def test_rounding_gathers_the_nearest_nodes(round_to, response, shares):
    model = bl.model("simple-delta+rounding+lapse", round_to=round_to)
    frame = pd.DataFrame(
        {"participant": 1, "cue": "x", "outcome": [70, 20], "response": [response, 33]}
    )
    values = plain_values(model) | {"consistency": 4, "prediction_sd": 15, "rounding": 0.7}
    chances = softmax(80 * norm.pdf(np.arange(101), 50, 15))
    rounded = sum(share * chances[node] for node, share in shares.items())
    expected = 0.92 * (0.3 * chances[response] + 0.7 * rounded) + 0.08 / 101
    assert bl.log_likelihood(model, frame, values)[0] == pytest.approx(np.log(expected), abs=1e-11)


def test_rounding_needs_round_numbers():
    frame = pd.DataFrame({"participant": 1, "cue": "x", "outcome": [7, 2], "response": [5, 3]})
    model = bl.model("simple-delta+rounding")
    with pytest.raises(bl.InputError, match="rounding means nothing"):
        bl.log_likelihood(model, bl.read_trials(frame, scale=(1, 9)), plain_values(model))
