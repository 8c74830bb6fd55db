"""Ways in which similar packages have given wrong likelihoods without an error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.values import trial_values
from tests.catalogue import table
from tests.catalogue.table import TABLE, awkward_frame, plain_values
from tests.engine.probes import gauss_legendre, score
from tests.reference import first_passage as slow

PLAIN = {name: model for name, model in TABLE.items() if not model.effects}
every_model = pytest.mark.parametrize("model", PLAIN.values(), ids=PLAIN)
DIFFUSION = (0.8, 1.3, 0.3, 0.9, 0.2)  # v, a, T_er, η and s_t


def terms(model, frame, **values):
    return bl.log_likelihood(model, frame, plain_values(model) | values)


def at(likelihood, **values):
    """(log-likelihoods, gradient) with everyone at these values."""
    values = plain_values(likelihood.model) | values
    coefficients = np.zeros((len(likelihood.people), likelihood.size))
    for name, parameter in likelihood.parameters.items():
        coefficients[:, likelihood.columns[name].start] = parameter.to_link(values[name])
    return likelihood.with_gradient(coefficients)


@every_model
def test_learning_does_not_leak_between_runs(model):
    run = awkward_frame(model, lengths=(20,)).assign(trial=range(1, 21))
    twice = pd.concat([run, run.assign(run=2)], ignore_index=True)
    assert_allclose(terms(model, twice), np.tile(terms(model, run), 2), rtol=1e-12)
    for doubled, single in zip(at(bind(model, twice)), at(bind(model, run)), strict=True):
        assert_allclose(doubled, 2 * single, rtol=1e-10, atol=1e-10)
    assert_allclose(terms(model, twice.drop(20))[20:], terms(model, run[1:]), rtol=1e-12)


@pytest.mark.parametrize("with_sessions", [True, False])
def test_run_labels_that_recur_start_new_runs(with_sessions):
    model = TABLE["delta-diffusion-discount"]
    run = awkward_frame(model, lengths=(20,))
    runs = [run.assign(session=session, run=label) for session in (1, 2) for label in (1, 2, 3)]
    frame = pd.concat(runs, ignore_index=True).drop(columns=[] if with_sessions else "session")
    assert_allclose(terms(model, frame), np.tile(terms(model, run), 6), rtol=1e-12)


@pytest.mark.parametrize("lapse", [0, 0.05, 0.5])
def test_density_with_lapses_integrates_to_one(lapse):
    share, weights = gauss_legendre(np.linspace(0, 1, 201))  # of the lapses that have ended
    rt, weights = share / (1 - share), weights / (1 - share) ** 2
    densities = (np.exp(score(rt, *DIFFUSION, response=side, lapse=lapse)) for side in "AB")
    assert sum(densities) @ weights == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("placeholder", [np.nan, -999, 0.9])
@pytest.mark.parametrize("lapse", [0, 0.1])
def test_an_omission_scores_no_response_by_the_deadline(placeholder, lapse):
    model = bl.model("delta-diffusion")
    frame = pd.DataFrame({"participant": 1, "cue": "x", "outcome": ["A", "B", "A"]})
    frame = frame.assign(response=[None, "A", "B"], rt=[placeholder, 0.6, 0.7])
    names = ("boundary", "non_decision", "drift_sd", "non_decision_range")
    values = dict(zip(names, DIFFUSION[1:], strict=True), lapse=lapse)
    survival = np.exp(slow.log_either(slow.log_later, 1.5, 0.0, *DIFFUSION[1:]))
    omission = terms(model, bl.read_trials(frame, deadline=1.5), **values)[0]
    assert np.exp(omission) == pytest.approx((1 - lapse) * survival + lapse / 2.5, abs=1e-8)


def test_times_inside_the_non_decision_range_are_not_floored():
    inside, before = score([0.25, 0.19], *DIFFUSION)
    assert inside == pytest.approx(slow.log_density(0.25, *DIFFUSION), abs=1e-5)
    assert before == -np.inf


@pytest.mark.parametrize("name", ["drift_sd", "non_decision_range"])
def test_vanishing_variability_approaches_the_plain_model(name):
    basic = TABLE["delta-diffusion-basic"]
    _, plain = table.awkward_likelihood(basic)
    _, varied = table.awkward_likelihood(bl.model(basic, include=name))
    expected, slopes = at(plain)

    def gap(size):
        value, gradient = at(varied, **{name: size})
        for other, columns in plain.columns.items():
            gradient[:, varied.columns[other]] -= slopes[:, columns]
        return np.abs(np.c_[value - expected, gradient]).max()

    # Both kinds of variability are symmetric, so the gap closes as the square.
    for size in (1e-3, 1e-4, 1e-5, 2e-6, 1e-6, 1e-9):
        assert gap(size) < 1.1 * gap(0.01) * (size / 0.01) ** 2 + 1e-6


def test_the_boundary_is_the_full_separation_and_the_noise_is_one():
    time, weights = gauss_legendre(np.linspace(0, 20, 401))
    upper, lower = (weights * np.exp(score(time + 0.3, 1, 2, 0.3, 0, 0, response=x)) for x in "AB")
    assert upper.sum() == pytest.approx(0.8808, abs=5e-5)
    assert (upper + lower) @ time == pytest.approx(0.7616, abs=5e-5)


def interleaved(model):
    frame = awkward_frame(model, lengths=(31, 22, 27, 25, 36))
    labels = dict(zip(frame["participant"].unique(), ["10", "2", "1", "007", "7"], strict=True))
    frame["participant"] = frame["participant"].map(labels)
    order = np.argsort(frame.groupby("participant").cumcount().to_numpy(), kind="stable")
    return frame.iloc[order].reset_index(drop=True)


@every_model
def test_each_person_gets_their_stand_alone_likelihood(model):
    frame = interleaved(model)
    name, typical = next(iter(plain_values(model).items()))
    own = {person: typical * (1 - i / 10) for i, person in enumerate(["007", "1", "10", "2", "7"])}
    together = terms(model, frame, **{name: own})
    likelihood = bind(model, frame)
    labels = likelihood.trials.participants
    totals = at(likelihood, **{name: [own[person] for person in labels]})[0]
    for person, rows in frame.groupby("participant"):
        value = {name: own[person]}
        assert totals[labels.index(person)] == at(bind(model, rows), **value)[0][0]
        # `log_likelihood` scores people together, and omissions share one choice of quadrature.
        error = (together[rows.index] - terms(model, rows, **value)).abs().fillna(0)
        assert (error <= np.where(rows["response"].isna(), 1e-7, 1e-12)).all()
        assert together[rows.index].sum() == pytest.approx(totals[labels.index(person)], abs=1e-7)


def test_every_way_of_giving_values_agrees():
    model = TABLE["delta-diffusion"]
    frame = interleaved(model)
    own = {"10": 1.0, "2": 1.2, "1": 1.4, "007": 1.6, "7": 1.8}
    frame["a"] = frame["participant"].map(own)
    expected = terms(model, frame, boundary=own)
    by_row = (frame["a"], frame["a"].to_numpy(), frame["a"][::-1], "a")
    for value in (pd.Series(own).sort_index(), list(own.values()), *by_row):
        assert_allclose(terms(model, frame, boundary=value), expected, rtol=0)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("delta-diffusion", {"boundry": 1}, "Did you mean 'boundary'"),
        ("delta-diffusion", {"boundary": 0}, "out of range"),
        ("delta-diffusion", {"boundary": np.nan}, "out of range"),
        ("delta-diffusion", {"boundary": [1, 2]}, r"one per participant \(3\)"),
        ("delta-diffusion", {"boundary": {"p0": 1}}, "no value for participant 'p1'"),
        ("delta-diffusion", {"boundary": "condition"}, "must be a number"),
        ("delta-diffusion", {"non_decision_range": 0.5}, "twice non_decision"),
        ("distributed", {"rounding": 0.5}, "rounding is switched off"),
    ],
)
def test_bad_values_are_refused(name, values, message):
    with pytest.raises(bl.InputError, match=message):
        terms(TABLE[name], awkward_frame(TABLE[name]), **values)


@pytest.mark.parametrize("name", ["delta-diffusion", "distributed"])
@pytest.mark.parametrize("index", [lambda i: 1000 - 3 * i, lambda i: i // 4], ids=["gaps", "twins"])
def test_the_index_changes_nothing_and_is_kept(name, index):
    frame = interleaved(TABLE[name])
    relabelled = frame.set_axis(index(frame.index))
    before = relabelled.copy()
    result = terms(TABLE[name], relabelled)
    assert result.index.equals(relabelled.index)
    assert_allclose(result, terms(TABLE[name], frame), rtol=0)
    pd.testing.assert_frame_equal(relabelled, before)


def test_rows_left_out_are_unscored_in_place():
    model = TABLE["delta-diffusion"]
    frame = interleaved(model)
    result = terms(model, bl.read_trials(frame, keep={"participant": ["2", "7"]}))
    assert_allclose(result, terms(model, frame).where(frame["participant"].isin(["2", "7"])))


SIDED = ("ddm", "go-nogo")  # whose parameters point towards one response


@pytest.mark.parametrize(
    "name", [x for x in bl.MODELS if TABLE[x].kind != "rating" and x not in SIDED]
)
def test_swapping_the_categories_changes_nothing(name):
    model = TABLE[name]
    frame = awkward_frame(model)
    frame.loc[frame["participant"] == "p1", "response"] = "A"
    swapped = frame.replace({"A": "B", "B": "A"})
    if "probability" in frame:
        swapped["probability"] = 1 - frame["probability"]
    both = (at(bind(model, bl.read_trials(x, **table.reading(model)))) for x in (frame, swapped))
    for original, mirrored in zip(*both, strict=True):
        assert np.isfinite(original).all()
        assert_allclose(mirrored, original, rtol=1e-9, atol=1e-9)


def test_a_missed_response_teaches_but_is_not_scored():
    model = TABLE["delta-diffusion"]
    frame = pd.DataFrame({"participant": 1, "cue": "x", "outcome": list("AABA")})
    frame = frame.assign(response=["A", None, "B", "A"], rt=[0.5, None, 0.6, 0.7])
    likelihood = bind(model, frame)
    values = trial_values(likelihood, plain_values(model) | {"learning_rate": 0.5})
    weights = likelihood.run(likelihood.sequence(), values)[0].result[0]
    assert weights.tolist() == [0, 0.5, 0.75, -0.125]
    assert likelihood.trials.scored.tolist() == [True, False, True, True]
    assert terms(model, frame).isna().tolist() == [False, True, False, False]


@pytest.mark.parametrize("name", ["simple-delta", "distributed", "simple-delta-normal"])
@pytest.mark.parametrize("rates", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("outcome", [0, 12.5, 100])
def test_legal_extremes_of_ratings_are_finite(name, rates, outcome):
    model = TABLE[name]
    frame = pd.DataFrame(
        {"participant": 1, "cue": "x", "outcome": outcome, "response": [0, 100] * 3}
    )
    trials = bl.read_trials(frame, scale=(0, 100))
    extremes = {"consistency": 5, "prediction_sd": 0.01, "node_width": 0.01, "lapse": 0}
    values = {key: x for key, x in extremes.items() if key in model.parameters()}
    values |= {"cue_rate": rates[0], "context_rate": rates[1]}
    value, gradient = at(bind(bl.model(model, fixed={"lapse": 0}), trials), **values)
    assert np.isfinite(gradient).all()
    assert np.isfinite(value).all()
    assert terms(model, trials, **values).sum() == pytest.approx(value[0], rel=1e-9)
