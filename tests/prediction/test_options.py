"""Checks of tasks of options, against counts made row by row."""

import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.data.tasks.simulated import draw_schedule, with_choices
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.simulation import draw_responses
from bayeslearn.prediction.behaviour import _history
from bayeslearn.prediction.better import better_options
from bayeslearn.prediction.layout import Layout

Q = {"learning_rate": 0.4, "inverse_temperature": 5.0}
TWO_STEP = Q | {"learning_rate_2": 0.5, "inverse_temperature_2": 5.0, "eligibility": 1.0}


def covered(prediction):
    table = prediction.table().dropna(subset=["observed", "lower"])
    return table["observed"].between(table["lower"], table["upper"]).mean()


def bandit(chance, people=20):
    """Random choices among the options of a (trial, option) chance of reward."""
    rng, (length, count) = np.random.default_rng(0), chance.shape
    trial, choice = np.tile(np.arange(length), people), rng.integers(count, size=people * length)
    return pd.DataFrame(
        {
            "participant": np.repeat(np.arange(people), length),
            "response": np.array([*"abcd"])[choice],
            "reward": 1 * (rng.random(len(trial)) < chance[trial, choice]),
        }
    )


STEADY = np.tile([0.2, 0.8, 0.4], (60, 1))
REVERSING = np.repeat(0.1 + 0.8 * np.eye(3), 30, axis=0)


def test_the_better_option_is_found_from_steady_payoffs():
    better = better_options(bl.read_trials(bandit(STEADY)).coded("choice"))
    assert better.basis == "run" and (better.label == 1).all()


def test_with_drifting_payoffs_the_better_option_rests_on_earlier_trials_only():
    frame = bandit(REVERSING)
    better = better_options(bl.read_trials(frame).coded("choice"))
    late = np.arange(len(frame)) % 30 >= 20
    assert better.basis == "recent"
    assert (better.label == np.arange(len(frame)) % 90 // 30)[late].mean() > 0.9
    changed = frame.assign(reward=frame.reward.mask(frame.index % 90 >= 80, 1 - frame.reward))
    other = better_options(bl.read_trials(changed).coded("choice"))
    unaffected = (frame.index % 90 <= 80) & (frame.index % 90 > 20)
    np.testing.assert_array_equal(other.label[unaffected], better.label[unaffected])


def test_observed_shares_and_staying_match_a_groupby(fit_at):
    frame = bandit(STEADY)
    data = bl.predict(fit_at("q-choice", frame, **Q), draws=2).data.sel(value="observed")
    stretch = frame.index % 60 // 3
    np.testing.assert_allclose(data["chose_option"], pd.crosstab(stretch, frame.response) / 60)
    np.testing.assert_allclose(data["chose_better_overall"], data["chose_option"].sel(option="b"))
    last = frame.groupby("participant").shift()
    stayed = (frame.response == last.response).groupby([last.reward, frame.participant]).mean()
    found = data["stayed"].sel(payoff=["paid 0", "paid 1"], transition="any")
    np.testing.assert_allclose(found, stayed.groupby(level=0).mean())


@pytest.mark.parametrize(
    ("model", "design", "reading"),
    [
        ("q-diffusion", "reversal", {"deadline": 0.8}),
        ("two-step", "two-step", {}),
        ("q-choice", "iowa", {}),
    ],
)
def test_a_simulations_history_is_that_of_the_whole_table(model, design, reading):
    frame = bl.simulate(model, design, seed=1, participants=2, trials=40, **reading)
    likelihood, rng = bind(model, bl.read_trials(frame, **reading)), np.random.default_rng(0)
    schedule = draw_schedule(likelihood.trials, rng)
    drawn = draw_responses(likelihood, likelihood.values(likelihood.start()), rng, schedule)
    whole = with_choices(likelihood.trials, schedule, drawn.response, drawn.rt, drawn.response_2)
    for name in ("choice", "payoff", "state"):
        found = getattr(_history(likelihood.trials, schedule, drawn), name)
        np.testing.assert_array_equal(found, getattr(whole, name))


def test_one_step_ahead_staying_follows_the_real_history(fit_at):
    """With a rate of 1, the last payoff is the value, and a high gain makes the choice certain."""
    frame = bandit(np.full((40, 2), 0.5), people=5)
    fit = fit_at("q-choice", frame, learning_rate=1 - 1e-9, inverse_temperature=200)
    prediction, stay = bl.predict(fit, draws=400), pd.Series(np.nan, frame.index)
    for _, own in frame.groupby("participant"):
        value = {"a": 0.5, "b": 0.5}
        for row in own[:-1].itertuples():
            value[row.response] = row.reward
            stay[row.Index] = 0.5 + np.sign(2 * row.reward - sum(value.values())) / 2
    expected = stay.groupby([frame.reward, frame.participant]).mean().groupby(level=0).mean()
    assert prediction.one_step_ahead
    np.testing.assert_allclose(prediction.table("stayed")["predicted"], expected[::-1], atol=0.01)


@pytest.mark.parametrize("design", ["restless-bandit", "reversal", "probabilistic-selection"])
def test_the_true_model_covers_the_data_with_and_without_the_schedule(fit_at, design):
    frame = bl.simulate("q-choice", design, Q, seed=1, participants=20)
    bare = frame.filter(regex="^(?!probability|scheduled)")
    for trials, ahead in ((frame, False), (bare, True)):
        right = bl.predict(fit_at("q-choice", trials, **Q))
        assert right.one_step_ahead == ahead and covered(right) > 0.85
    assert covered(bl.predict(fit_at("q-choice", frame, **Q | {"inverse_temperature": 1}))) < 0.7


def test_changing_offers_are_counted_when_on_offer(fit_at):
    rng = np.random.default_rng(0)
    left, right, _ = rng.permuted(np.tile([*"xyz"], (300, 1)), axis=1).T
    chosen = np.where(rng.random(300) < 0.8, np.maximum(left.astype(object), right), left)
    frame = pd.DataFrame({"left": left, "right": right, "response": chosen})
    frame["reward"] = frame.response.map({"x": 10, "y": 20, "z": 30}) + rng.normal(0, 2, 300)
    trials = bl.read_trials(frame, columns={"options": ["left", "right"]})
    data = bl.predict(fit_at("q-choice", trials, **Q), draws=2, blocks=1).data.sel(value="observed")
    assert list(data["cue"]) == ["x vs y", "x vs z", "y vs z"]
    pair = frame[(frame.left != "x") & (frame.right != "x")]
    assert data["chose_better"].loc["y vs z"].item() == pytest.approx((pair.response == "z").mean())
    offered = frame[(frame.left == "y") | (frame.right == "y")]
    shares = (offered.response == "y").groupby(offered.index // 10).mean()
    np.testing.assert_allclose(data["chose_option"].sel(option="y"), shares)


def test_model_based_staying_depends_on_the_transition(fit_at):
    values = {x: p.typical[0] for x, p in bl.model("two-step").parameters().items()} | TWO_STEP
    frame = bl.simulate("two-step", "two-step", values | {"model_based": 0.999}, seed=1)
    last = frame.groupby("participant")[["response", "state", "reward"]].shift()
    usual = frame.groupby("response")["state"].agg(lambda x: x.mode()[0])
    common = last.state.astype(str) == last.response.map(usual).astype(str)
    keys = [last.reward, common, frame.participant]
    counted = (frame.response == last.response).groupby(keys).mean().groupby(level=[0, 1]).mean()
    for weight, low, high in ((0.999, 0.2, 1), (0.001, -0.1, 0.1)):
        table = bl.predict(fit_at("two-step", frame, **values | {"model_based": weight}), draws=10)
        table = table.table("stayed")
        np.testing.assert_allclose(table["observed"], counted[::-1])
        assert low < table["predicted"] @ [1, -1, -1, 1] < high


def test_set_sizes_and_response_rates_of_three_categories(fit_at):
    rng = np.random.default_rng(0)
    rows = [
        (person, run, f"c{cue}", "abc"[cue % 3], showing)
        for person in range(4)
        for run, size in enumerate((2, 4))
        for showing in range(6)
        for cue in rng.permutation(size)
    ]
    frame = pd.DataFrame(rows, columns=["participant", "run", "cue", "outcome", "showing"])
    frame["response"] = frame.outcome.where(rng.random(len(frame)) < 0.6, "b")
    prediction = bl.predict(fit_at("q-choice", frame, **Q), draws=5)
    data = prediction.data.sel(value="observed")
    accuracy = (frame.response == frame.outcome).groupby([frame.run, frame.showing]).mean()
    assert list(data["set_size"]) == [2, 4]
    np.testing.assert_allclose(data["by_set_size"], accuracy.unstack())
    rates = pd.crosstab(frame.cue, frame.response, normalize="index")
    np.testing.assert_allclose(data["response_rate"], rates)
    names = {plate.name for plate in bl.figures.for_experiment([prediction], [])}
    assert {"set-sizes", "response-rates", "learning-curves", "choice-shares"} <= names


def test_accuracy_around_reversals(fit_at):
    frame = bl.simulate("q-choice", "reversal", seed=1, participants=3, trials=60)
    prediction = bl.predict(fit_at("q-choice", frame, **Q), draws=5)
    correct = (frame.response == "A") == (frame.probability_1 > 0.5)
    since = (frame.trial + 4) % 20 - 5
    expected = correct[frame.trial.between(16, 50)].groupby(since).mean().loc[-5:9]
    np.testing.assert_allclose(prediction.data["around_reversal"].sel(value="observed"), expected)
    assert "reversals" in {plate.name for plate in bl.figures.for_experiment([prediction], [])}
    steady = bl.simulate("q-choice", "probabilistic-selection", seed=1, participants=2, trials=60)
    assert "around_reversal" not in bl.predict(fit_at("q-choice", steady, **Q), draws=2).data


def test_many_cues_are_pooled_by_their_better_response_and_valence():
    rng, cue = np.random.default_rng(0), np.tile(np.arange(20), 40)
    response = rng.choice(["go", "wait"], len(cue))
    won = (response == np.where(cue % 2, "go", "wait")) == (rng.random(len(cue)) < 0.9)
    frame = pd.DataFrame({"cue": cue, "response": response, "reward": won - 1.0 * (cue < 10)})
    cues = Layout(bl.read_trials(frame).coded("choice")).cues
    names = [f"{x} is better, {y}" for x in ("go", "wait") for y in ("gains", "losses")]
    assert list(cues.labels) == names
    np.testing.assert_array_equal(cues.codes, 2 * (1 - cue % 2) + (cue < 10))


def test_both_good_decks_count_as_correct():
    frame = bandit(np.tile([0.2, 0.25, 0.8, 0.85], (100, 1)))
    table = bl.block_table(frame, blocks=1)
    good = frame.response.isin(["c", "d"]).groupby(frame.participant).mean()
    np.testing.assert_allclose(table["chose_better"], good)
