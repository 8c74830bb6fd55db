"""A restart changes something, is on record, and works for every shape of population."""

import pytest

import bayeslearn as bl
from bayeslearn.sampler import chains

BASIC = "delta-diffusion-basic"
QUIET = {"seed": 1, "cores": 1, "progress": False}
KNOWN = {"sensitivity": 2, "drift_range": 4, "non_decision": 0.15, "lapse": 0.01}
FREE = ["learning_rate", "boundary"]


@pytest.mark.parametrize(
    ("people", "options"),
    [
        (3, {"shared": FREE}),
        (13, {"shared": FREE, "effects": {"boundary": "cue"}}),
        (3, {"shared": "boundary"}),
        (1, {}),
        (1, {"shared": FREE}),
    ],
    ids=["all-shared", "all-shared-with-effect", "one-shared", "lone", "lone-shared"],
)
@pytest.mark.usefixtures("always_diverging")
def test_a_restart_works_whatever_is_shared(people, options):
    frame = bl.simulate(BASIC, "sewell2019", seed=1, participants=people, trials=40)
    model = bl.model(BASIC, fixed=KNOWN, **options)
    fit = bl.fit(model, frame, draws=40, tune=30, attempts=2, **QUIET)
    assert fit.diagnostics.attempts[1].changed and fit.posterior["boundary_group"].notnull().all()


def test_every_attempt_records_its_divergences_and_what_changed(
    small_trials, tmp_path, cliff_at_first
):
    fit = bl.fit(BASIC, small_trials, save=tmp_path / "fit.nc", **QUIET)
    first, second, *_ = attempts = bl.load(tmp_path / "fit.nc").diagnostics.attempts
    assert first.divergences > 0 and not first.changed
    assert "smaller steps" in second.changed and second.target_accept == pytest.approx(0.9)
    assert fit.diagnostics.ok and attempts[-1].divergences == 0


@pytest.fixture
def always_diverging(monkeypatch):
    draw = chains.Chains.draw

    def with_a_divergence(*arguments, **options):
        draws, attempt = draw(*arguments, **options)
        draws.statistics["diverging"][0, 0] = True
        return draws, attempt

    monkeypatch.setattr(chains.Chains, "draw", with_a_divergence)


@pytest.mark.usefixtures("always_diverging")
def test_chains_that_always_diverge_are_not_drawn_again_with_the_same_settings():
    frame = bl.simulate(BASIC, "sewell2019", seed=1, participants=1, trials=40)
    found = bl.fit(bl.model(BASIC, fixed=KNOWN), frame, draws=20, tune=20, **QUIET).diagnostics
    targets = [attempt.target_accept for attempt in found.attempts]
    assert targets == pytest.approx([0.8, 0.9, 0.95, 0.975, 0.9875, 0.99])
    assert not found.ok and found.divergences >= 1
