"""Fits whose draws are set by hand, so that what they must predict is known exactly."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from bayeslearn.sampler.settings import Settings


@pytest.fixture(scope="session")
def fit_at():
    """Each parameter is a number, or an array that broadcasts to (draw, participant)."""

    def make(model, trials, draws=4, **parameters):
        likelihood = bind(model, trials)
        people = list(likelihood.trials.participants)
        shape, dims = (1, draws, len(people)), ("chain", "draw", "participant")
        posterior = xr.Dataset(
            {
                name: (dims, np.broadcast_to(x, shape).astype(float))
                for name, x in parameters.items()
            },
            {"participant": people},
        )
        trace = xr.DataTree.from_dict({"posterior": posterior})
        return bl.Fit(likelihood.model, likelihood.trials, trace, None, 1, Settings(), {})

    return make


@pytest.fixture(scope="session")
def diffusion():
    return {
        "learning_rate": 0.15,
        "sensitivity": 2.0,
        "drift_range": 3.0,
        "boundary": 1.4,
        "non_decision": 0.3,
        "lapse": 0.02,
    }


@pytest.fixture(scope="session")
def choices(diffusion) -> pd.DataFrame:
    """Sewell et al.'s design: 6 people x 2 runs."""
    return bl.simulate(
        "delta-diffusion-basic", "sewell2019", diffusion, seed=3, participants=6, trials=400
    )
