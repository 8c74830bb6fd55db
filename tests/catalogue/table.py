"""The table that drives the catalogue-wide tests, and awkward trials for any model in it."""

import numpy as np
import pandas as pd

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from tests.catalogue import own_learners as own
from tests.reference import equations

TABLE = dict(bl.MODELS) | {
    "simple-delta+rounding": bl.model("simple-delta+rounding"),
    "distributed+rounding+lapse": bl.model("distributed+rounding+lapse"),
    "simple-delta-normal+rounding": bl.model("simple-delta-normal+rounding"),
    "q-diffusion+loss_rate": bl.model("q-diffusion+loss_rate"),
    "lifted-ceiling": bl.model("distributed", ceilings={"consistency": 8}),
    "no-lapses": bl.model("delta-diffusion", fixed={"lapse": 0}),
    "timed-effects": bl.model(
        "delta-diffusion-discount",
        effects={
            "learning_rate": "condition",
            "boundary": "condition * block",
            "non_decision": "condition + eeg",
            "non_decision_range": "condition",
        },
    ),
    "rating-effects": bl.model(
        "distributed", effects={"cue_rate": "eeg", "node_width": "condition", "consistency": "eeg"}
    ),
    "own-diffusion": bl.model(own.ATTENTIVE, effects={"bias": "eeg", "memory": "condition"}),
    "own-choice": bl.model(own.ATTENTIVE, response="choice"),
    "own-softmax": bl.model(own.ATTENTIVE_RATER, response="softmax"),
    "own-covariate": bl.model(own.ATTENTIVE_RATER, effects={"consistency": "certainty"}),
    "covariates": bl.model(
        "q-diffusion+stickiness",
        effects={"boundary": "mean_value + condition", "lapse": "mean_value"},
    ),
    "sticky-categories": bl.model("delta-choice+stickiness"),
    "two-step+lapse": bl.model("two-step+lapse+transition", effects={"eligibility": "eeg"}),
}
SLOW_LEARNERS = equations.LEARNERS | {own.ATTENTIVE.name: own.attentive_in_numpy}

RT_WINDOW = (0.3, 1.4)
SCALES = [(0, 100, 1), (-20, 30, 2.5)]
_CUES = {"x": 0.8, "y": 0.4, "z": 0.2, "x+y": 0.8, "x+y+z": 0.6, None: 0.5}


def awkward_frame(model, seed=0, lengths=(36, 24, 29), scale=SCALES[0]):
    """Made-up trials with compound cues, no cue, missed responses and missing outcomes."""
    rng, count = np.random.default_rng(seed), sum(lengths)
    trial = np.concatenate([np.arange(length) for length in lengths])
    cues = rng.choice(list(_CUES), count, p=[0.3, 0.2, 0.1, 0.2, 0.1, 0.1])
    frame = pd.DataFrame(
        {
            "participant": np.repeat([f"p{i}" for i in range(len(lengths))], lengths),
            "run": 1 + (trial >= 20),
            "block": 1 + trial // 4 % 3,
            "condition": np.where(trial % 2, "speed", "accuracy"),
            "eeg": rng.normal(size=count),
            "cue": cues,
        }
    )
    if model.kind == "rating":
        low, high, step = scale
        frame["outcome"] = rng.uniform(low, high, count).round(1)
        frame.loc[::3, "outcome"] = rng.choice([low, high, low + 7 * step], len(frame[::3]))
        frame["response"] = rng.choice(np.arange(low, high + step / 2, step), count).astype(float)
        frame.loc[::2, "response"] = (frame["response"] / 10).round() * 10
    else:
        chance = np.array([_CUES[cue] for cue in cues])
        frame["outcome"] = np.where(rng.random(count) < chance, "A", "B")
        frame["response"] = np.where(rng.random(count) < chance, "A", "B")
        if "probability" in model.learner.needs:
            frame["probability"] = chance
    if model.kind == "timed-choice":
        frame["rt"] = rng.uniform(0.42, 1.3, count)
        frame.loc[2::9, "rt"], frame.loc[4::9, "rt"], frame.loc[5::14, "rt"] = 0.2, 1.9, np.nan
    frame.loc[5::7, "response"] = None  # with and without a recorded time
    frame.loc[3::8, "outcome"] = None
    if {"loss_aversion", "loss_sensitivity"} & model.parameters().keys():
        paid = rng.choice([-2.5, -0.5, 0, 0.5, 2], (count, 2))
        frame[["scheduled_1", "scheduled_2"]] = paid
        frame["reward"] = np.where(frame["response"] == "A", *paid.T)
        frame.loc[frame.pop("outcome").isna() | frame["response"].isna(), "reward"] = None
    if "features" in model.learner.needs:
        frame[["feature_1", "feature_2"]] = rng.integers(3, size=(count, 2)) / 2
    if model.learner.chooses_twice:
        frame["state"] = np.where((frame["response"] == "A") == (trial % 5 > 0), "left", "right")
        del frame["outcome"]
        frame["response_2"], frame["reward"] = rng.integers(2, size=(2, count)).astype(float)
        frame.loc[frame["response"].isna(), ["state", "response_2", "reward"]] = None
        frame.loc[2::11, ["response_2", "reward"]] = None
        frame.loc[3::8, "reward"] = None
    return frame


def reading(model, scale=SCALES[0]):
    """Options for `read_trials`, under which some times are too fast and some too slow."""
    options = {"timed-choice": {"rt_window": RT_WINDOW}, "rating": {"scale": scale}}
    return options.get(model.kind, {})


def awkward_likelihood(model, scale=SCALES[0], **options):
    frame = awkward_frame(model, scale=scale, **options)
    return frame, bind(model, bl.read_trials(frame, **reading(model, scale)))


def plain_values(model, scale=None):
    """Values at which every part of a model matters."""
    values = {name: p.typical[0] for name, p in model.parameters(scale).items()}
    chosen = {"learning_rate": 0.4, "discount": 0.05, "non_decision": 0.22, "lapse": 0.08}
    chosen |= {name: 0.6 for name in values if "_per_" in name}
    return values | {name: x for name, x in chosen.items() if name in values}


def some_coefficients(likelihood, rng, **medians):
    values = plain_values(likelihood.model, likelihood.trials.scale) | medians
    coefficients = rng.normal(0, 0.05, (len(likelihood.people), likelihood.size))
    for name, parameter in likelihood.parameters.items():
        coefficients[:, likelihood.columns[name].start] += parameter.to_link(values[name])
    return coefficients


def finite_differences(likelihood, coefficients, step=1e-5):
    return np.transpose(
        [
            (likelihood.totals(coefficients + move) - likelihood.totals(coefficients - move))
            / (2 * step)
            for move in step * np.eye(likelihood.size)
        ]
    )
