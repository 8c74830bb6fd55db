import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import sem

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from bayeslearn.recovery.experiment import read_experiment
from bayeslearn.recovery.truth import read_truth, simulate_experiment


def simulated(model, truth, participants=3, seed=0, design="sewell2019", trials=20):
    model = bl.model(model)
    experiment = read_experiment(model, design, participants, trials, {})
    truth = read_truth(truth, experiment.example(model))
    return simulate_experiment(model, experiment, truth, np.random.default_rng(seed))


def test_people_vary_around_given_values():
    values = simulated(
        "delta-choice", {"learning_rate": 0.3, "learning_rate_spread": 0.6}, 2000
    ).values
    assert values["learning_rate_group"].item() == pytest.approx(0.3)
    linked = logit(values["learning_rate"].values)
    assert (linked.mean(), linked.std()) == pytest.approx((logit(0.3), 0.6), abs=0.05)
    assert values["lapse_group"].item() == pytest.approx(0.01)


def test_a_given_effect_is_the_difference_between_two_levels():
    model = bl.model("delta-diffusion-basic", effects={"boundary": "run"})
    levels = simulated(model, {"boundary": 2, "boundary_effect": 0.4}, trials=400).values
    assert levels["boundary_level"].values.ravel() == pytest.approx(2 * np.exp([-0.2, 0.2]))


def test_a_lone_participant_has_the_given_values():
    values = simulated("delta-choice", {"learning_rate": 0.3, "sensitivity": 4}, 1).values
    assert (values["learning_rate"].item(), values["sensitivity"].item()) == pytest.approx((0.3, 4))


def test_a_saved_fit_gives_whole_draws_of_its_group(tmp_path):
    trials = bl.simulate("delta-choice", "sewell2019", participants=3, trials=40, seed=1)
    path = tmp_path / "fit.nc"
    fit = bl.fit("delta-choice", trials, draws=20, attempts=1, cores=1, progress=False, save=path)
    names = [name for name in fit.posterior if name.endswith(("_group", "_spread"))]
    draws = fit.posterior[names].to_dataframe().to_numpy()
    picked, saved = set(), bl.load(path)
    for seed in range(4):
        true = simulated("delta-choice", saved, 5, seed).values[names].to_dataframe().to_numpy()
        picked.add(np.flatnonzero(np.isclose(draws, true).all(axis=1))[0])
    assert len(picked) > 1
    with pytest.raises(bl.InputError, match="has no drift_range"):
        simulated("delta-diffusion", fit)


def test_group_values_do_not_depend_on_the_size():
    small, large = (simulated("delta-choice", "prior", n).values for n in (2, 9))
    assert small.drop_dims("participant").equals(large.drop_dims("participant"))


def test_an_own_schedule_is_cut_and_reused(own_schedule):
    first, second = (
        simulated("delta-choice", "prior", 30, seed, own_schedule, 5).trials for seed in (1, 2)
    )
    assert "".join(first.table["cue"]) == ("xyxyy" + "yyxx") * 15
    assert np.diff(first.offsets).tolist() == [5, 4] * 15
    assert len(set(first.participants)) == 30
    assert (first.outcome != second.outcome).any()  # drawn afresh from the probabilities
    with pytest.raises(bl.InputError, match="at most 6 trials"):
        simulated("delta-choice", "prior", 3, 1, own_schedule, 7)


def test_each_session_of_a_retest_is_cut(own_schedule):
    model, days = bl.model("delta-choice", retest="day"), [1, 1, 1, 2, 2, 2, 1, 1, 1, 2]
    trials = simulated(model, "typical", 2, 1, own_schedule.assign(day=days), 2).trials
    assert trials.table["day"].tolist() == [1, 1, 2, 2, 1, 1, 2]
    assert "".join(trials.table["cue"]) == "xy" + "yy" + "yy" + "x"


def test_choices_that_teach_are_simulated_as_they_are_scored():
    # At the true values a right likelihood's gradient has mean zero over people.
    truth = {"learning_rate": 0.15, "drift_scale": 3}
    simulation = simulated("q-diffusion", truth, participants=600, trials=60)
    likelihood = bind("q-diffusion", simulation.trials)

    def z_scores(people):
        gradients = likelihood.with_gradient(people)[1]
        return gradients.mean(axis=0) / sem(gradients)

    assert np.abs(z_scores(simulation.people)).max() < 3.5
    shift = 0.3 * np.eye(likelihood.size)[likelihood.columns["learning_rate"].start]
    assert np.abs(z_scores(simulation.people + shift)).max() > 3.5
