"""Diagnostics, the response to each symptom, and interrupts."""

import _thread
import re
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bayeslearn as bl
from bayeslearn.results.diagnostics import diagnose
from bayeslearn.sampler import chains
from bayeslearn.sampler.density import Density
from bayeslearn.sampler.policy import Attempt, Outcome, is_futile, next_plan
from bayeslearn.sampler.settings import Settings

BASIC = "delta-diffusion-basic"
QUIET = {"seed": 1, "cores": 1, "progress": False}


@pytest.fixture
def perfect():
    rng, dims = np.random.default_rng(0), ("chain", "draw")
    posterior = xr.Dataset(
        {
            "x_group": (dims, rng.normal(size=(4, 500))),
            "x": ((*dims, "participant"), rng.normal(size=(4, 500, 2))),
        },
        {"participant": ["ann", "bob"]},
    )
    flags = {
        name: (dims, np.zeros((4, 500), bool)) for name in ("diverging", "reached_max_treedepth")
    }
    others = {
        "energy": (dims, rng.normal(size=(4, 500))),
        "tree_depth": (dims, np.full((4, 500), 3)),
    }
    return posterior, xr.Dataset(flags | others)


def symptoms(posterior, statistics):
    return {problem.symptom: str(problem) for problem in diagnose(posterior, statistics).problems}


def test_independent_draws_pass(perfect):
    found = diagnose(*perfect)
    assert found.ok and found.bfmi == pytest.approx(2, abs=0.2)


def test_a_saturated_tree_alone_fails(perfect):
    perfect[1]["reached_max_treedepth"][0, 0] = True
    assert list(symptoms(*perfect)) == ["tree depth"]


def test_divergences_are_traced_to_a_participant(perfect):
    posterior, statistics = perfect
    statistics["diverging"] = posterior["x"].sel(participant="bob", drop=True) > 2.5
    assert "x[bob] is high" in symptoms(*perfect)["divergences"]


def test_a_participant_whose_chains_disagree_is_named(perfect):
    perfect[0]["x"][0, :, 0] += 3
    assert "x[ann]" in symptoms(*perfect)["disagreement"]


def test_disagreement_is_reported_before_divergences(perfect):
    perfect[0]["x"][0, :, 0] += 3
    perfect[1]["diverging"][0, 0] = True
    assert [x.symptom for x in diagnose(*perfect).problems] == ["disagreement", "divergences"]


def test_short_or_few_chains_fail(perfect):
    assert "few draws" in symptoms(*(x.isel(draw=slice(60)) for x in perfect))
    assert list(symptoms(*(x.isel(chain=[0]) for x in perfect))) == ["few chains"]


def test_short_chains_are_extended_and_keep_their_draws(small_trials):
    short = bl.fit(BASIC, small_trials, draws=60, attempts=1, **QUIET)
    assert not short.diagnostics.ok and "more draws" in repr(short.diagnostics)
    full = bl.fit(BASIC, small_trials, draws=60, **QUIET)
    assert full.diagnostics.ok and full.diagnostics.attempts[1].action == "drew more"
    assert full.posterior.isel(draw=slice(60)).equals(short.posterior)


def after(outcome, draws=500, accept=0.85):
    return next_plan(outcome, [Attempt("sampling", 120, draws, accept, 1, 1, 1)], Settings())


def test_chains_that_disagree_are_extended_only_if_that_could_be_enough(perfect):
    assert after(diagnose(*perfect).outcome) is None
    perfect[0]["x"][0, :, 0] += 1
    assert after(diagnose(*perfect).outcome)[:3] == ("drew more", 120, 750)
    perfect[0]["x"][0, :, 0] += 5
    assert after(diagnose(*perfect).outcome)[:3] == ("restarted, for slow mixing", 150, 400)


def test_slow_mixing_lengthens_trajectories_for_good_and_hopeless_chains_end_early():
    first, hopeless = Attempt("sampling", 60, 100, 0.8, 1, 1, 1), Outcome(50, 0, 0)
    assert after(Outcome(1, 3, 0)).trajectory and not is_futile(
        Outcome(4, 0, 0), [first], Settings()
    )
    attempts = [first]
    while plan := next_plan(hopeless, attempts, Settings()):
        assert plan.trajectory is None
        attempts.append(Attempt(plan.action, plan.tune, 100, 0.8, 1, 1, 1))
    assert is_futile(hopeless, attempts, Settings())
    assert next_plan(Outcome(1, 3, 0), attempts, Settings()).trajectory is None
    assert not is_futile(hopeless, [first], Settings(attempts=1))  # its draws were asked for


def test_saturated_trees_lead_to_a_restart_that_changes_a_setting():
    plan = after(Outcome(0.5, 0, 3))
    assert plan.tune > 120 and "longer warm-up" in plan.changed


def test_no_attempt_starts_once_the_gradients_are_spent(small_trials, monkeypatch):
    monkeypatch.setattr(Settings, "most_gradients", 1000)
    found = bl.fit(BASIC, small_trials, draws=60, **QUIET).diagnostics
    assert not found.ok and len(found.attempts) == 1


def test_divergences_lead_to_new_maps_and_smaller_steps(small_trials, cliff_at_first):
    fit = bl.fit(BASIC, small_trials, **QUIET)
    first, *later = fit.diagnostics.attempts
    assert fit.diagnostics.ok
    assert first.draws == 100  # they were left as soon as they were seen to diverge
    assert "smaller steps" in later[0].changed and later[0].target_accept > first.target_accept


@pytest.fixture
def interruptible():
    """A process started in the background ignores interrupts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_an_interrupt_raises_stops_the_chains_and_saves_nothing(
    small_trials, tmp_path, monkeypatch
):
    calls, record = [], chains._Chain._record

    def counted(chain, position):
        calls.append(threading.get_ident())
        if len(calls) == 300:
            _thread.interrupt_main()
        return record(chain, position)

    monkeypatch.setattr(chains._Chain, "_record", counted)
    with pytest.raises(KeyboardInterrupt):
        bl.fit(BASIC, small_trials, draws=20_000, cores=2, progress=False, save=tmp_path / "fit.nc")
    stopped_at = len(calls)
    time.sleep(0.3)
    assert len(calls) == stopped_at < 20_000
    assert not list(tmp_path.iterdir())


def test_an_error_inside_a_chain_reaches_the_caller_as_it_was_raised(small_trials, monkeypatch):
    evaluate = Density.evaluate

    def failing(density, position):
        if threading.current_thread().name.startswith("Dummy"):  # nutpie's own thread
            raise bl.InputError("line 3 of the learner")
        return evaluate(density, position)

    monkeypatch.setattr(Density, "evaluate", failing)
    with pytest.raises(bl.InputError, match="line 3"):
        bl.fit(BASIC, small_trials, **QUIET)


def test_the_sampler_names_no_parameter():
    models = [bl.model(name) for name in bl.MODELS]
    names = {name for model in models for name in (*model.kernel_parameters(), *model.additions)}
    source = " ".join(path.read_text() for path in Path(chains.__file__).parent.glob("*.py"))
    assert "learning_rate" in names and not names & set(re.findall(r"\w+", source))


def test_a_posterior_that_stays_slow_is_given_up_after_three_restarts():
    attempts = [Attempt("sampling", 120, 300, 0.85, 1, 1, 1)]
    while plan := next_plan(Outcome(50, 0, 0), attempts, Settings()):
        attempts.append(Attempt(*plan[:4], 1, 1, 1))
    assert [attempt.tune for attempt in attempts] == [120, 150, 180, 210]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_posterior_that_is_all_but_normal_converges(seed):
    """Its steps would grow to half an orbit, which only flips every sign."""
    frame = bl.simulate("q-choice", "reversal", seed=1, participants=2, trials=80)
    frame["group"] = frame["participant"].astype(int) % 2
    gain = "inverse_temperature"
    model = bl.model("q-choice", fixed={"learning_rate": 0.3}, effects={gain: "group"}, shared=gain)
    fit = bl.fit(model, frame, seed=seed, cores=1, progress=False)
    assert fit.diagnostics.ok and fit.trace["sample_stats"]["step_size"].max() < 1
