import pandas as pd
import xarray as xr

import bayeslearn as bl

RATING = {"consistency": 4.5, "prediction_sd": 10}


@bl.learner(parameters=["learning_rate"])
def own(run):
    expected = run.per_cue(50.0)
    for trial, p in run:
        trial.predict(expected[trial.cue])
        error = trial.outcome - expected[trial.cue]
        trial.record(prediction_error=error)
        expected[trial.cue] += p.learning_rate * error


def test_a_written_delta_rule_has_the_built_in_ones_checks_and_trajectories(fit_at):
    trials = bl.simulate("simple-delta", "chow-4", seed=1, participants=2, trials=70)
    written = fit_at(bl.model(own, response="softmax"), trials, learning_rate=0.3, **RATING)
    without_context = bl.model("simple-delta", fixed={"context_rate": 0})
    built_in = fit_at(without_context, trials, cue_rate=0.3, **RATING)
    pd.testing.assert_frame_equal(bl.trajectories(written), bl.trajectories(built_in))
    xr.testing.assert_allclose(*(x.data for x in bl.predict([written, built_in], draws=3)))
