"""What every model must satisfy. A model added to the catalogue is tested here unasked."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chisquare

import bayeslearn as bl
from bayeslearn.data.coded import Scale
from bayeslearn.inference.likelihood import bind
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED
from tests.catalogue import table
from tests.catalogue.table import SCALES, TABLE
from tests.engine.probes import gauss_legendre
from tests.reference import equations

SEQUENCES = json.loads((Path(equations.__file__).parent / "tasks.json").read_text("utf-8"))


def has_equations(model):
    """The other learners and rules are held to reference sequences."""
    is_plain = not (model.is_sticky or model.covariates or "start_point" in model.parameters())
    return is_plain and model.learner.name in table.SLOW_LEARNERS and model.response.name != "race"


def repeats_alike(model):
    """Whether trials without feedback are independent, and have one response each."""
    return "stickiness" not in model.parameters() and not model.learner.chooses_twice


def models_and_scales(suits=lambda model: True):
    return pytest.mark.parametrize(
        ("model", "scale"),
        [
            pytest.param(model, scale, id=f"{name}-{scale[1]}")
            for name, model in TABLE.items()
            for scale in SCALES[: 2 if model.kind == "rating" else 1]
            if suits(model)
        ],
    )


every_model = pytest.mark.parametrize("model", TABLE.values(), ids=TABLE)
every_model_and_scale = models_and_scales()
RT_EDGES = np.r_[np.linspace(0, 1.5, 31), 2, 3]


_READ = {}


def read(frame, **options):
    """Most models share their trials with others, and reading takes longer than scoring."""
    content = pd.util.hash_pandas_object(frame).to_numpy().tobytes()
    key = content, *frame.columns, *options.items()
    if key not in _READ:
        _READ[key] = bl.read_trials(frame, **options)
    return _READ[key]


def awkward_likelihood(model, scale=SCALES[0], compounds=True):
    frame = table.awkward_frame(model, scale=scale)
    if not compounds:  # some kernels have a path of their own for this
        frame["cue"] = frame["cue"].str[0]
    return frame, bind(model, read(frame, **table.reading(model, scale)))


def test_the_awkward_trials_are_awkward():
    trials = awkward_likelihood(TABLE["delta-diffusion"])[1].trials
    assert set(trials.status) == {UNSCORED, SCORED, SLOW, FAST}
    assert set((trials.cues >= 0).sum(axis=1)) == {0, 1, 2, 3}
    assert np.isnan(trials.outcome).any()
    assert (trials.position == 1).sum() == 6


def test_every_learner_has_an_independent_reference():
    in_sequences = {x["model"].split("+")[0] for x in SEQUENCES} & set(bl.MODELS)
    checked = {bl.MODELS[name].learner.name for name in in_sequences} | set(equations.LEARNERS)
    learning = {x.learner.name for x in bl.MODELS.values() if x.learner.needs}
    assert learning <= checked


@models_and_scales(has_equations)
def test_values_follow_the_equations(model, scale):
    frame, likelihood = awkward_likelihood(model, scale)
    coefficients = table.some_coefficients(likelihood, np.random.default_rng(1))
    values = model.fixed.copy()
    for name, parameter in likelihood.parameters.items():
        own = coefficients[likelihood.trials.person, likelihood.columns[name]]
        effects = (own[:, 1:] * likelihood.effects[name].within.T).sum(axis=1)
        values[name] = parameter.from_link(own[:, 0] + effects)
    learner, options = table.SLOW_LEARNERS[model.learner.name], table.reading(model, scale)
    expected = equations.log_likelihood(learner, model.response.name, frame, values, **options)

    close = {"rtol": 0, "atol": 1e-5 if model.kind == "timed-choice" else 1e-9}
    assert_allclose(bl.log_likelihood(model, likelihood.trials, values), expected, **close)
    pointwise = likelihood.pointwise(coefficients)
    assert_allclose(pointwise, expected.fillna(0), **close)
    by_person = np.bincount(likelihood.trials.person, pointwise)
    assert_allclose(likelihood.totals(coefficients), by_person, rtol=1e-13)
    assert_allclose(likelihood.with_gradient(coefficients)[0], by_person, rtol=1e-13)


@every_model_and_scale
@pytest.mark.parametrize("compounds", [True, False])
def test_gradient_matches_finite_differences(model, scale, compounds):
    _, likelihood = awkward_likelihood(model, scale, compounds)
    coefficients = table.some_coefficients(likelihood, np.random.default_rng(2))
    gradient = likelihood.with_gradient(coefficients)[1]
    assert (gradient != 0).any(axis=0).all()
    expected = table.finite_differences(likelihood, coefficients)
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "yielding"),
    [
        ({}, "non_decision_range"),
        ({"effects": {"non_decision": "condition + eeg"}}, "non_decision_range"),
        ({"fixed": {"non_decision": 0.22}}, "non_decision_range"),
        ({"shared": "non_decision_range"}, "non_decision"),
        ({"fixed": {"non_decision_range": 0.6}}, "non_decision"),
        (
            {"shared": "non_decision_range", "effects": {"non_decision_range": "eeg"}},
            "non_decision",
        ),
    ],
)
def test_gradient_where_the_non_decision_range_meets_its_limit(options, yielding):
    _, likelihood = awkward_likelihood(bl.model("delta-diffusion", **options))
    rng = np.random.default_rng(3)
    coefficients = table.some_coefficients(likelihood, rng, non_decision_range=0.7)
    values = dict(zip(likelihood.kernel_parameters, likelihood.values(coefficients), strict=True))
    room = pd.Series(2 * values["non_decision"] - values["non_decision_range"])
    assert_allclose(room.groupby(likelihood.trials.person).min(), 0, atol=1e-15)

    gradient = likelihood.with_gradient(coefficients)[1]
    assert not gradient[:, likelihood.columns[yielding]].any()
    expected = table.finite_differences(likelihood, coefficients, step=1e-6)
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)


def history(model, scale):
    """A run that ends on a trial with no outcome, which can be repeated without teaching."""
    frame = table.awkward_frame(model, lengths=(20,), scale=scale)
    frame.loc[19, ["cue", "outcome"]] = "x+y", None
    if "scheduled_1" in frame:  # a missed trial would be simulated with a payoff
        frame.loc[19, "response"] = "A"
    return frame


def repeated(frame, count, **columns):
    return pd.concat([frame, frame.iloc[[-1] * count].assign(**columns)], ignore_index=True)


def chances(model, frame, values, scale):
    """Of each possible answer to the last trial. Timed choices are binned, and then comes none."""
    options, weights = {}, 1.0
    if model.kind == "rating":
        options = {"scale": scale}
        answers = {"response": np.arange(scale[0], scale[1] + scale[2] / 2, scale[2])}
    elif model.kind == "choice":
        answers = {"response": ["A", "B"]}
    else:
        rt, weights = gauss_legendre(RT_EDGES, 24)
        options, weights = {"rt_unit": "s"}, np.r_[weights, weights, 1]
        answers = {"response": [*"A" * rt.size, *"B" * rt.size, None], "rt": [*rt, *rt, 3]}
    trials = read(repeated(frame, len(answers["response"]), **answers), **options)
    mass = weights * np.exp(bl.log_likelihood(model, trials, values).to_numpy()[len(frame) :])
    return np.add.reduceat(mass, np.arange(0, mass.size, 24 if "rt" in answers else 1))


def values_for(model, scale):
    low, high, step = scale
    nodes = Scale(low, high, round((high - low) / step) + 1)
    return table.plain_values(model, nodes if model.kind == "rating" else None)


@models_and_scales(repeats_alike)
def test_density_sums_to_one(model, scale):
    total = chances(model, history(model, scale), values_for(model, scale), scale).sum()
    assert total == pytest.approx(1, abs=1e-6 if model.kind == "timed-choice" else 1e-12)


@models_and_scales(repeats_alike)
def test_simulator_matches_density(model, scale):
    count, values = 30_000, values_for(model, scale)
    options = {"scale": scale} if model.kind == "rating" else {}
    frame = bl.simulate(
        model, read(repeated(history(model, scale), count), **options), values, seed=4
    )
    expected = count * chances(model, frame[:20], values, scale)
    drawn = frame[20:]
    if model.kind == "rating":
        cells = np.rint((drawn["response"] - scale[0]) / scale[2]).astype(int)
    else:
        cells = (drawn["response"] == "B").to_numpy(int)
    if model.kind == "timed-choice":
        bins = len(RT_EDGES) - 1
        timed = cells * bins + np.digitize(drawn["rt"], RT_EDGES) - 1
        cells = np.where(drawn["rt"] > RT_EDGES[-1], 2 * bins, timed)
    observed = np.bincount(cells, minlength=expected.size)
    # Rare answers join the least common of the others.
    groups = np.where(expected < 10, np.where(expected < 10, np.inf, expected).argmin(), -1)
    groups = np.unique(np.where(groups < 0, np.arange(groups.size), groups), return_inverse=True)[1]
    pooled = (np.bincount(groups, x) for x in (observed, expected))
    assert chisquare(*pooled, sum_check=False).pvalue > 1e-4


@every_model
def test_simulated_learning_has_no_slope_at_the_truth(model):
    """The score has mean zero only if simulation and likelihood agree along whole sequences."""
    people, values = 300, table.plain_values(model)
    options = {"deadline": 1.0} if model.kind == "timed-choice" else {}
    schedule = table.awkward_frame(model, lengths=(20,) * people)
    schedule = read(schedule.assign(response=schedule["response"].ffill()), **options)
    frame = bl.simulate(model, schedule, values, seed=5)
    likelihood = bind(model, bl.read_trials(frame, **options))
    truth = np.zeros((people, likelihood.size))
    for name, parameter in likelihood.parameters.items():
        truth[:, likelihood.columns[name].start] = parameter.to_link(values[name])
    slopes = likelihood.with_gradient(truth)[1]
    assert np.abs(slopes.mean(axis=0) / slopes.std(axis=0) * people**0.5).max() < 4.5


@every_model_and_scale
def test_extreme_parameters_give_finite_values_and_gradients(model, scale):
    """Anywhere within the bounds of maximum likelihood, and at their corners."""
    _, likelihood = awkward_likelihood(model, scale)
    rng, count = np.random.default_rng(6), 600
    coefficients = rng.normal(0, 0.3, (count, likelihood.size))
    for name, parameter in likelihood.parameters.items():
        low, high = parameter.to_link(np.array(parameter.bounds))
        if name == "non_decision" and model.fixed.get("lapse") == 0:
            high = np.log(0.25)  # later than that, these trials really are impossible
        share = rng.uniform(-0.5, 1.5, count).clip(0, 1)
        coefficients[:, likelihood.columns[name].start] = low + share * (high - low)
    totals, gradient = likelihood.with_gradient(coefficients, rng.integers(3, size=count))
    assert np.isfinite(totals).all()
    assert np.isfinite(gradient).all()
    assert model.kind == "timed-choice" or (totals <= 0).all()
