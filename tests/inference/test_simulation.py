"""What `simulate` promises beyond matching the density, which the catalogue's tests check."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from scipy.stats import kstest

import bayeslearn as bl
from tests.catalogue.table import TABLE, awkward_frame, plain_values
from tests.reference import first_passage as slow


def design_for(model):
    if "features" in model.learner.needs:
        return "shepard"
    if model.learner.chooses_twice:
        return "two-step"
    return "chow-1" if model.kind == "rating" else "sewell2019"


def own_values(frame):
    return pd.DataFrame(frame.attrs["parameters"])


@pytest.mark.parametrize(("v", "a"), [(0, 1), (1e-9, 2), (1, 2), (-6, 0.5), (6, 4), (0.3, 0.1)])
def test_decision_times_are_exact(v, a):
    count = 400_000
    times = pm.draw(bl.Wiener.dist(v, a, 0, size=count), random_seed=0)[:, 0]
    mean = a / (2 * v) * np.tanh(v * a / 2) if v else a * a / 4
    assert abs(times.mean() - mean) < 4 * times.std() / count**0.5
    levels = np.array([0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999])
    reached = np.exp(slow.log_either(slow.log_earlier, np.quantile(times, levels), v, a, 0, 0, 0))
    assert (np.abs(reached - levels) < 4 * np.sqrt(levels * (1 - levels) / count)).all()


@pytest.mark.parametrize("model", bl.MODELS.values(), ids=bl.MODELS)
def test_simulated_designs_are_labelled_and_read_back(model):
    frame = bl.simulate(model, design_for(model), seed=1, participants=3)
    trials = bl.read_trials(frame)
    assert trials.simulated
    assert len(trials.participants) == 3
    assert set(own_values(frame)) == set(model.parameters())
    assert np.isfinite(bl.log_likelihood(model, trials, frame.attrs["parameters"])).all()


@pytest.mark.parametrize("name", ["delta-diffusion", "q-diffusion", "distributed"])
def test_a_seed_settles_everything(name):
    design = design_for(TABLE[name])
    first, again, other = (bl.simulate(name, design, seed=x, participants=2) for x in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not first["response"].equals(other["response"])


def test_a_users_schedule_is_kept_and_its_responses_are_not():
    frame = awkward_frame(TABLE["delta-diffusion"]).sample(frac=1, random_state=0)
    frame = frame.sort_values("run", kind="stable")
    before = frame.copy()
    simulated = bl.simulate("delta-diffusion", frame, seed=1)
    pd.testing.assert_frame_equal(frame, before)
    assert simulated.index.equals(frame.index)
    for column in ("participant", "outcome", "condition", "eeg"):
        assert_same = pd.testing.assert_series_equal
        assert_same(simulated[column].astype(frame[column].dtype), frame[column])
    assert not np.isin(simulated["rt"], frame["rt"]).any()


def test_people_vary_as_asked():
    schedule = pd.DataFrame({"participant": np.arange(4_000) // 2, "cue": "x", "probability": 0.7})
    given, spreads = {"learning_rate": 0.3, "boundary": 1.7}, {"learning_rate": 0.9}
    frame = bl.simulate("delta-diffusion", schedule, given, spreads=spreads, seed=1)
    people = own_values(frame)
    assert_allclose(people["boundary"], 1.7)
    assert kstest((logit(people["learning_rate"]) - logit(0.3)) / 0.9, "norm").pvalue > 1e-3
    assert (frame["outcome"] == "A").mean() == pytest.approx(0.7, abs=0.03)


def test_shared_parameters_are_shared_and_the_range_stays_legal():
    model = bl.model("delta-diffusion", shared="boundary")
    spreads = {"non_decision_range": 2.0}
    frame = bl.simulate(model, "sewell2019", spreads=spreads, seed=1, participants=30, trials=200)
    people = own_values(frame)
    assert np.ptp(people["boundary"]) == 0
    assert (people["non_decision_range"] / people["non_decision"]).max() == pytest.approx(2)
    assert frame["rt"].min() > 0


def test_a_deadline_leaves_omissions():
    size = {"seed": 1, "participants": 2, "trials": 400}
    free = bl.simulate("delta-diffusion", "sewell2019", **size)
    cut = bl.simulate("delta-diffusion", "sewell2019", deadline=0.7, **size)
    late = free["rt"] > 0.7
    assert 0.05 < late.mean() < 0.5
    assert cut["response"].isna().equals(late)
    assert cut["rt"].equals(free["rt"].mask(late))


def test_payoffs_follow_the_simulated_choices():
    frame = bl.simulate("q-diffusion", "sewell2019", seed=1, participants=4)
    assert "outcome" not in frame
    chance = frame["probability"].where(frame["response"] == "A", 1 - frame["probability"])
    paid = frame["reward"].groupby(chance.round(1)).agg(["mean", "sem"])
    assert (np.abs(paid["mean"] - paid.index) < 4 * paid["sem"]).all()


def test_a_trial_without_feedback_pays_nothing():
    schedule = awkward_frame(TABLE["diffusion-fixed"])
    frame = bl.simulate("q-diffusion", schedule, seed=1)
    assert frame["reward"].isna().equals(schedule["outcome"].isna())


def test_random_starts_make_first_ratings_uneven():
    values = plain_values(TABLE["distributed"]) | {"consistency": 5}
    schedule = pd.DataFrame({"participant": 1, "run": range(20_000), "cue": "x", "outcome": 50})
    schedule["trial"] = 1
    spread = []
    for random_start in (False, True):
        frame = bl.simulate("distributed", schedule, values, seed=1, random_start=random_start)
        spread.append(frame["response"].value_counts(normalize=True).std() * 101)
    # Two weights uniform in ±0.001 move log odds with an SD of 242 x 0.0008; sampling adds 0.07.
    assert spread == pytest.approx([0.07, 0.21], abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"design": "sewell219"}, "Did you mean 'sewell2019'"),
        ({"design": "chow-1"}, "does not explain the responses"),
        ({"parameters": {"boundry": 1}}, "Did you mean 'boundary'"),
        ({"parameters": {"learning_rate": 2}}, "out of range"),
        ({"parameters": {"non_decision": 0.1, "non_decision_range": 0.3}}, "twice non_decision"),
        ({"spreads": {"boundary": -1}}, "at least 0"),
        ({"spreads": {"discount": 1}}, "Unknown estimated parameter"),
        ({"design": pd.DataFrame({"cue": ["x"]}), "participants": 3}, "named design only"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    with pytest.raises(bl.InputError, match=message):
        bl.simulate("delta-diffusion", **{"design": "sewell2019"} | arguments)


def linked_values(model, parameters=None):
    frame = bl.simulate(model, "reversal", parameters, seed=1, participants=2000, trials=4)
    values = own_values(frame).filter(like="[" if model.retest else "_")
    return values.apply(lambda x: logit(x) if "rate" in x.name else np.log(x))


def test_people_are_correlated_as_stated():
    model = bl.model("q-choice", correlated=True)
    for given, expected in [({"correlation": -0.7}, -0.7), (None, 0.3)]:
        assert linked_values(model, given).corr().iloc[0, 1] == pytest.approx(expected, abs=0.06)
    # Each parameter's two sessions are neighbours in the matrix.
    matrix, order = np.kron([[1, -0.5], [-0.5, 1]], [[1, 0.8], [0.8, 1]]), [0, 2, 1, 3]
    found = linked_values(bl.model(model, retest="day"), {"correlation": matrix})
    assert_allclose(found.iloc[:, order].corr(), matrix, atol=0.06)


def test_sessions_are_as_reliable_as_stated():
    found = linked_values(bl.model("q-choice", retest="day"), {"learning_rate_reliability": 0.2})
    assert found.columns[2] == "learning_rate[day=2]"
    pairs = found.corr().to_numpy()[[0, 1, 0], [2, 3, 1]]
    assert_allclose(pairs, [0.2, 0.6, 0], atol=0.06)


@pytest.mark.parametrize(
    ("correlated", "given", "message"),
    [
        (True, {"correlation": 0.5, "learning_rate": 0.2}, "learning_rate needs a spread"),
        (True, {"correlation": 1.5}, "No group can have"),
        (True, {"correlation": [1, 2]}, "a number or 4 of them"),
        (False, {"correlation": 0.5}, "Unknown parameter"),
    ],
)
def test_a_correlation_that_cannot_hold_is_refused(correlated, given, message):
    with pytest.raises(bl.InputError, match=message):
        bl.simulate(bl.model("q-choice", correlated=correlated), "reversal", given)
