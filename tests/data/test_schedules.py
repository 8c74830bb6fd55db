"""What simulation is given, and what it hands back."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeslearn.data.coded import in_slot
from bayeslearn.data.derived import to_frame
from bayeslearn.data.designs import DESIGNS, schedule
from bayeslearn.data.tasks.simulated import draw_schedule, has_schedule, with_choices
from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.errors import InputError

nan = np.nan


def at_random(trials, rng):
    drawn = draw_schedule(trials, rng)
    slot = rng.integers((trials.offered >= 0).sum(axis=1))
    choice, second = in_slot(trials.offered, slot, -1), rng.integers(2, size=len(trials))
    return drawn, with_choices(trials, drawn, choice, 0.3 + rng.random(len(trials)), second)


@pytest.mark.parametrize("name", [name for name, x in DESIGNS.items() if x.kind != "rating"])
def test_designs_are_simulated_and_read_back(name, assert_same):
    rng = np.random.default_rng(1)
    trials = read_trials(schedule(name, 1, 2, 80), deadline=2).coded("timed-choice", False)
    drawn, simulated = at_random(trials, rng)
    assert has_schedule(trials) and has_schedule(simulated)
    assert (drawn.shown == 1).all() and not np.isnan(drawn.payoffs).any()
    assert ((~np.isnan(simulated.payoffs)).sum(axis=1) == 1).all()
    assert_array_equal(simulated.payoff, in_slot(drawn.payoffs, simulated.paid_slot, nan))
    again = read_trials(to_frame(simulated), deadline=2).coded("timed-choice")
    assert_same(again, simulated)
    assert_array_equal(draw_schedule(again, rng).payoffs, drawn.payoffs)


def test_two_step_transitions_are_mostly_common():
    rng = np.random.default_rng(2)
    trials = as_coded(schedule("two-step", 1), "choice", responses=False)
    drawn, simulated = at_random(trials, rng)
    for leads_to in (drawn.leads_to, draw_schedule(simulated, rng).leads_to):
        np.testing.assert_allclose(leads_to.mean(axis=0), [0.3, 0.7], atol=0.03)


def test_missing_payoffs_come_from_nearby_trials_of_the_same_person_and_option():
    trial, person = np.tile(np.arange(100), 2), np.repeat([0, 1], 100)
    frame = pd.DataFrame({"participant": person, "response": trial % 2})
    trials = as_coded(frame.assign(reward=1000 * person + trial), "choice")
    drawn = draw_schedule(trials, np.random.default_rng(3))
    assert not has_schedule(trials)
    assert (drawn.payoffs % 2 == [1, 0]).all()
    assert np.abs(drawn.payoffs - trials.payoff[:, None]).max() == 5
    assert_array_equal(in_slot(drawn.payoffs, trials.paid_slot, nan), trials.payoff)


def test_probabilities_supply_the_files_own_payoffs():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"response": 1, "reward": rng.choice([-5, 20], 4000, p=[0.1, 0.9])})
    trials = read_trials(frame.assign(a=0.9, b=0.25), {"probability": "a,b"}, labels=[1, 0])
    trials = trials.coded("choice")
    unchosen = draw_schedule(trials, rng).payoffs[:, 1]
    assert has_schedule(trials) and set(unchosen) == {-5, 20}
    assert (unchosen == 20).mean() == pytest.approx(0.25, abs=0.025)


def test_each_trial_shows_what_the_real_one_did(assert_same):
    cells = {"cue": list("uuvvww"), "response": [1, None, 1, 2, 1, 2]}
    cells |= {"reward": [1, nan, 3, 4, nan, nan], "forgone": [2, nan, nan, nan, nan, nan]}
    drawn, simulated = at_random(as_coded(pd.DataFrame(cells), "choice"), np.random.default_rng(5))
    assert drawn.shown.tolist() == [2, 2, 1, 1, 0, 0]
    assert (~np.isnan(simulated.payoffs)).sum(axis=1).tolist() == [2, 2, 1, 1, 0, 0]
    assert_same(as_coded(to_frame(simulated), "choice"), simulated)


def test_categories_are_drawn_from_their_probability():
    trials = as_coded(pd.DataFrame({"probability": [0.8] * 4000}), "choice", responses=False)
    drawn = draw_schedule(trials, np.random.default_rng(6))
    assert (drawn.correct == 0).mean() == pytest.approx(0.8, abs=0.025)
    assert_array_equal(drawn.payoffs[:, 1], drawn.correct)


def test_no_go_is_scored_paid_and_untimed():
    cells = {"response": [1, 0, 0, 0, None], "reward": [1, 0, 1, 0, nan], "rt": [0.5, *[nan] * 4]}
    with pytest.raises(InputError, match="'0' is the no-go response.*Set deadline"):
        as_coded(pd.DataFrame(cells), "timed-choice")
    trials = as_coded(read_trials(pd.DataFrame(cells), deadline=1), "timed-choice")
    assert (trials.no_go, trials.status.tolist()) == (1, [1, 1, 1, 1, 2])
    assert as_coded(trials, "choice").no_go == -1
    drawn = draw_schedule(trials, np.random.default_rng(7))._replace(
        payoffs=np.tile([5, 7], (5, 1))
    )
    simulated = with_choices(
        trials, drawn, np.array([0, 0, 1, 1, 0]), np.array([0.4, 3, 0.6, 3, 0.7])
    )
    assert (simulated.payoff.tolist(), simulated.status.tolist()) == ([5, 7, 7, 7, 5], [1] * 5)
    assert_array_equal(simulated.time, [0.4, nan, nan, nan, 0.7])
    assert read_trials(schedule("go-nogo", 1, 1)).coded("timed-choice", False).no_go == 1
