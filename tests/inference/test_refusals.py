"""Requests that would give a wrong answer, or none, are refused before sampling."""

import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind

QUICK = {"seed": 1, "draws": 10, "tune": 10, "chains": 1, "attempts": 1, "progress": False}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "participant": np.repeat(["p1", "p2", "p3", "p4", "p5"], 20),
            "cue": ["u", "v"] * 50,
            "response": rng.choice(["A", "B"], 100),
            "outcome": rng.choice(["A", "B"], 100),
            "rt": rng.uniform(0.4, 1.4, 100).round(3),
        }
    )


def with_age(frame, ages, formula="age"):
    model = bl.model("delta-choice", effects={"learning_rate": formula})
    return bind(model, frame.assign(age=pd.Series(ages).repeat(20).to_numpy()))


@pytest.mark.parametrize(
    "ages",
    [
        *([19, 24, code, 31, 22] for code in (-999, 999, -99, 99, 9999, -9, -1, 888, -999.0)),
        *([19, 24, word, 31, 22] for word in ("unknown", "?", "25 years", ">30", "2O", np.nan)),
        [18, 80, -1, 21, 22],
        [19, 24, -999, 999, 22],
        [25, 25, -999, 25, 25],
        [1, 2, 9, 1, 2],
    ],
    ids=str,
)
def test_a_covariate_that_someone_lacks_names_them(frame, ages):
    with pytest.raises(bl.InputError, match=r"participant 'p3'|5 participants: '?p3'?\."):
        with_age(frame, ages)


@pytest.mark.parametrize(
    "ages", [[18, 45, 99, 80, 62], [-1, 0, 1, 0, 1], [1, 3, 9, 3, 1], [190, 240, 990, 310, 220]]
)
def test_real_values_that_resemble_codes_are_used(frame, ages):
    between = with_age(frame, ages).effects["learning_rate"].between
    np.testing.assert_allclose(between[:, 1], (ages - np.mean(ages)) / np.std(ages))


def test_words_and_numbers_can_be_levels_on_request(frame):
    effects = with_age(frame, ["1", "2", "sham", "sham", "1"], "C(age)").effects["learning_rate"]
    assert [level.label for level in effects.levels] == ["age=1", "age=2", "age=sham"]


def rewarded(frame, reward):
    return bl.read_trials(frame.drop(columns="outcome").assign(reward=reward))


DEGENERATE = {
    "new cues": ("delta-diffusion", lambda x: x.assign(cue=[f"img{i}" for i in x.index]), "again"),
    "runs of two": ("delta-choice", lambda x: x.assign(run=x.index // 2), "again|short"),
    "equal times": ("delta-diffusion", lambda x: x.assign(rt=0.8), "same, 0.8 s"),
    "one person's times": (
        "delta-diffusion-basic",
        lambda x: x.assign(rt=x.rt.mask(x.index.isin(range(21, 40)), 2.0)),
        "19 of the 20 response times of participant 'p2'",
    ),
    "one outcome": ("delta-choice", lambda x: x.assign(outcome="A"), "same on every trial"),
    "one payoff": ("q-diffusion", lambda x: rewarded(x, 1), "same on every trial"),
    "no payoff": ("q-diffusion", lambda x: rewarded(x, 0), "same on every trial"),
    "one rated outcome": (
        "simple-delta",
        lambda x: x.assign(outcome=40, response=x.index),
        "same on every trial",
    ),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_trials_that_cannot_inform_the_model_are_refused(frame, case):
    model, change, message = DEGENERATE[case]
    with pytest.raises(bl.InputError, match=message):
        bl.fit(model, change(frame), **QUICK)


@pytest.mark.parametrize("setting", ["draws", "tune", "chains", "attempts"])
def test_a_billion_of_anything_is_over_a_stated_limit(setting):
    with pytest.raises(bl.InputError, match="over the limit"):
        bl.fit("delta-choice", "never-read.csv", **{setting: 10**9})


def test_draws_that_would_not_fit_in_memory_are_refused(frame):
    many = frame.assign(participant=frame.index, cue="u").loc[frame.index.repeat(2)]
    with pytest.raises(bl.InputError, match="values to keep"):
        bl.fit("delta-choice", many, draws=25_000, chains=64)


def test_a_billion_searches_are_refused(frame):
    for fit in (bl.fit_ml, bl.fit_quantiles):
        with pytest.raises(bl.InputError, match="over the limit"):
            fit("delta-diffusion", frame, starts=10**9)


@pytest.mark.parametrize(("ways", "levels"), [(8, 2), (24, 2), (3, 10)])
def test_a_vast_interaction_is_over_a_stated_limit(frame, ways, levels):
    rng = np.random.default_rng(0)
    factors = {f"f{i}": rng.choice(list("abcdefghij")[:levels], 100) for i in range(ways)}
    model = bl.model("delta-choice", effects={"learning_rate": "*".join(factors)})
    with pytest.raises(bl.InputError, match="conditions is over the limit of 200"):
        bind(model, frame.assign(**factors))
