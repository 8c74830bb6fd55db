import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.values import trial_values

VALUES = {"specificity": 3.0, "attention_rate": 0.2, "learning_rate": 0.3, "sensitivity": 1.5}
FEATURES = ["size", "shade"]


def in_numpy(run):
    """Each trial's log-likelihood, and the attention that it was met with."""
    c, attention_rate, rate, gain = VALUES.values()
    stimuli = run[FEATURES].to_numpy()
    exemplars = np.unique(stimuli, axis=0)
    attention, weights = np.full(2, 0.5), np.zeros((3, len(exemplars)))
    for x, response, outcome in zip(stimuli, run["response"], run["outcome"], strict=True):
        similarity = np.exp(-c * abs(exemplars - x) @ attention)
        output = weights @ similarity
        yield log_softmax(gain * output)["ABC".index(response)], *attention
        if isinstance(outcome, str):
            is_correct = np.array([*"ABC"]) == outcome
            error = np.where(is_correct, np.maximum(1, output), np.minimum(-1, output)) - output
            pull = (error @ weights * similarity) @ abs(exemplars - x)
            attention = np.maximum(0, attention - attention_rate * c * pull)
            weights += rate * np.outer(error, similarity)


def test_three_categories_graded_features_and_two_runs():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice([0, 0.3, 1], (60, 2)), columns=FEATURES)
    frame["run"], frame["response"] = np.repeat([1, 2], [52, 8]), rng.choice([*"ABC"], 60)
    frame["outcome"] = frame["size"].map({0: "A", 0.3: "B", 1: "C"}).where(frame.index % 7 != 3)
    expected = np.array([row for _, run in frame.groupby("run") for row in in_numpy(run)])
    assert (expected[:, 1:] == 0).any()

    trials, model = (
        bl.read_trials(frame, {"features": FEATURES}),
        bl.model("alcove-choice", fixed={"lapse": 0}),
    )
    assert_allclose(bl.log_likelihood(model, trials, VALUES), expected[:, 0], atol=1e-9)
    likelihood = bind(model, trials)
    signals = likelihood.signals(trial_values(likelihood, VALUES))
    assert_allclose([signals[f"attention_{x}"] for x in FEATURES], expected.T[1:], atol=1e-9)


def test_one_relevant_feature_is_easiest_and_no_rule_is_hardest():
    frame = bl.simulate("alcove-diffusion", "shepard", seed=1, participants=300)
    errors = (frame["response"] != frame["outcome"]).groupby(frame["structure"]).mean()
    assert (errors.idxmin(), errors.idxmax()) == (1, 6)


def test_a_rate_above_the_ceiling_can_be_given_but_is_never_clipped():
    options = {"parameters": {"attention_rate": 0.2}, "seed": 1, "participants": 2}
    given = bl.simulate("alcove-choice", "shepard", **options).attrs["parameters"]
    assert list(given["attention_rate"].values()) == pytest.approx([0.2, 0.2])
    options["spreads"] = {"attention_rate": 0.1}
    with pytest.raises(bl.InputError, match="between 0 and 0.01"):
        bl.simulate("alcove-choice", "shepard", **options)
    bl.simulate(bl.model("alcove-choice", ceilings={"attention_rate": 1}), "shepard", **options)
