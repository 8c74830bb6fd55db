"""Response rules that users write."""

import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import lognorm

import bayeslearn as bl
from bayeslearn.catalogue.records import from_record, to_record, with_code
from bayeslearn.inference.likelihood import bind
from tests.catalogue import table
from tests.learners.test_options import OFFERS, changing_offers

GAIN = bl.parameter("inverse_temperature", (0, math.inf), 5)


def log_chance(trial, choice, p):
    mass = 0.0
    for option in range(len(trial.values)):
        mass += math.exp(p.inverse_temperature * trial.values[option] + trial.biases[option])
    return p.inverse_temperature * trial.values[choice] + trial.biases[choice] - math.log(mass)


def pick(trial, p):
    left = np.random.random()
    for option in range(len(trial.values) - 1):
        left -= math.exp(log_chance(trial, option, p))
        if left < 0:
            return option
    return len(trial.values) - 1


@bl.response_rule(parameters=[GAIN], draw=pick)
def softmax(trial, p):
    return log_chance(trial, trial.choice, p)


def pick_and_wait(trial, p):
    choice = pick(trial, p)
    return choice, math.exp(np.random.standard_normal() * p.width - trial.values[choice])


@bl.response_rule(parameters=[GAIN, bl.parameter("width", (0, math.inf), 0.4)], draw=pick_and_wait)
def lognormal(trial, p):
    z = (math.log(trial.rt) + trial.values[trial.choice]) / p.width
    scale = trial.rt * p.width * math.sqrt(2 * math.pi)
    return log_chance(trial, trial.choice, p) - z**2 / 2 - math.log(scale)


def test_a_written_softmax_equals_the_built_in_one():
    trials = bl.read_trials(changing_offers(), **OFFERS)
    ours, theirs = (
        bind(bl.model("q-choice+stickiness", response=x), trials) for x in (softmax, None)
    )
    values = table.plain_values(theirs.model)
    (total, gradient), (expected, slopes) = (
        x.with_gradient(x.start(values)) for x in (ours, theirs)
    )
    assert_allclose(total, expected, atol=1e-10)
    for name in values:
        assert_allclose(
            gradient[:, ours.columns[name]], slopes[:, theirs.columns[name]], atol=1e-10
        )


@pytest.mark.parametrize(
    ("base", "design"), [("q-choice", "restless-bandit"), ("delta-choice", "sewell2019")]
)
def test_simulated_times_follow_the_density(base, design):
    model, people = bl.model(base, response=lognormal), 60
    truth = table.plain_values(model)
    frame = bl.simulate(model, design, truth, seed=1, participants=people, trials=200)
    likelihood = bind(model, frame)
    slopes = likelihood.with_gradient(likelihood.start(truth))[1]
    assert np.abs(slopes.mean(axis=0) / slopes.std(axis=0) * people**0.5).max() < 4
    if base == "delta-choice":  # every value starts at 0
        first = lognorm.logpdf(frame["rt"][0], truth["width"]) + np.log(0.5)
        assert bl.log_likelihood(model, frame, truth)[0] == pytest.approx(first)


def test_censored_trials_are_refused():
    model = bl.model("q-choice", response=lognormal)
    frame = bl.simulate(model, "reversal", seed=1, participants=1)
    with pytest.raises(bl.InputError, match="censored"):
        bind(model, bl.read_trials(frame, rt_window=(0.3, 0.7)))


def test_a_saved_model_needs_its_rule_again():
    model = bl.model("q-choice", response=softmax, reward_unit=1)
    opened = from_record(json.loads(json.dumps(to_record(model))), None)
    assert (opened.has_code, opened.parameters()) == (False, model.parameters())
    assert with_code(opened, model) == model
    with pytest.raises(bl.InputError, match="Give the whole model"):
        with_code(opened, model.learner)


def test_a_mistake_in_a_rule_points_to_its_line():
    @bl.response_rule(draw=pick)
    def misspelled(trial, p):
        return p.gain * trial.values[trial.choice]  # here

    with pytest.raises(bl.InputError, match="# here`.*Unknown parameter 'gain'"):
        bl.log_likelihood(
            bl.model("q-choice", response=misspelled),
            bl.read_trials(changing_offers(), **OFFERS),
            {"learning_rate": 0.1},
        )
