import numpy as np
import pytest

import bayeslearn as bl
from bayeslearn.data.designs import schedule
from bayeslearn.inference.likelihood import bind

BASIC = "delta-diffusion-basic"
QUIET = {"seed": 1, "cores": 1, "progress": False}


def planned(participants=4, trials=100):
    frame = schedule("sewell2019", 1, participants, trials)
    rng = np.random.default_rng(0)
    return frame.assign(
        instruction=rng.choice(["accuracy", "speed"], len(frame)),
        group=np.where(frame.participant.factorize()[0] % 2, "patient", "control"),
        eeg=rng.normal(5, 2, len(frame)),
    )


@pytest.fixture(scope="module")
def frame():
    return bl.simulate(BASIC, planned(), seed=1)


def test_planted_effects_within_and_between_people_are_recovered():
    design = planned(12, 200)
    design["true_boundary"] = np.where(design.instruction == "speed", 0.9, 1.4)
    design["true_rate"] = np.where(design.group == "patient", 0.03, 0.25)
    truth = {"boundary": "true_boundary", "learning_rate": "true_rate", "sensitivity": 2}
    frame = bl.simulate(
        BASIC, design, truth, spreads={"boundary": 0.05, "learning_rate": 0.2}, seed=1
    )
    effects = {"boundary": "instruction", "learning_rate": "group"}
    fit = bl.fit(bl.model(BASIC, effects=effects), frame, **QUIET)
    assert fit.diagnostics.ok
    table = fit.summary(interval=0.99)
    for level, true in {
        "boundary_level[instruction=speed]": 0.9,
        "boundary_level[instruction=accuracy]": 1.4,
        "learning_rate_level[group=patient]": 0.03,
        "learning_rate_level[group=control]": 0.25,
    }.items():
        assert table.loc[level, "lower"] < true < table.loc[level, "upper"]
    contrasts = fit.summary("contrasts").set_index("parameter")
    assert contrasts.loc["boundary", "median"] == pytest.approx(-0.5, abs=0.06)
    assert contrasts.loc["learning_rate", "upper"] < 0
    assert "boundary_effect_spread" in fit.posterior  # a within-person effect varies by person
    assert "learning_rate_own_effect" not in fit.posterior


def test_an_effect_on_non_decision_time_leaves_its_range_unchanged(frame):
    likelihood = bind(bl.model("delta-diffusion", effects={"non_decision": "instruction"}), frame)
    coefficients = likelihood.start({"non_decision_range": 0.1})
    coefficients[:, likelihood.columns["non_decision"]] = np.log(0.3), 0.4
    values = dict(zip(likelihood.kernel_parameters, likelihood.values(coefficients), strict=True))
    speed = likelihood.trials.table.instruction == "speed"
    np.testing.assert_allclose(values["non_decision"], 0.3 * np.exp(np.where(speed, 0.2, -0.2)))
    np.testing.assert_allclose(values["non_decision_range"], 0.1)


def test_an_interaction_has_a_free_value_in_every_cell(frame):
    effects = bind(bl.model(BASIC, effects={"boundary": "block * group"}), frame).effects[
        "boundary"
    ]
    weights = np.array([level.group_weights for level in effects.levels])
    assert weights.shape == (10, 10) and np.linalg.matrix_rank(weights) == 10
    assert len(effects.within) == 4
    np.testing.assert_allclose(weights.mean(axis=0), np.eye(10)[0], atol=1e-12)


def test_a_covariate_is_standardised(frame):
    likelihood = bind(bl.model(BASIC, effects={"boundary": "eeg"}), frame)
    eeg = likelihood.trials.table.eeg.to_numpy(float)
    np.testing.assert_allclose(
        likelihood.effects["boundary"].within[0], (eeg - eeg.mean()) / eeg.std()
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("instructon", "Did you mean 'instruction'"),
        ("__import__('os').mkdir('ran')", "Unknown column"),
        ("group + twin", "cannot be told apart"),
        ("constant", "only one value"),
        ("patchy", "no value in row 3"),
    ],
)
def test_bad_formulas_are_explained_and_never_run(frame, formula, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = frame.assign(twin=frame.group, constant=1, patchy=frame.eeg.mask(frame.index == 3))
    with pytest.raises(bl.InputError, match=message):
        bind(bl.model(BASIC, effects={"boundary": formula}), frame)
    assert not list(tmp_path.iterdir())
