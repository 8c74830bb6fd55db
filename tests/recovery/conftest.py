import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.data.designs import schedule

QUICK = {"draws": 50, "tune": 50, "chains": 2, "attempts": 1}


@pytest.fixture(scope="session")
def quick():
    """Options for short, unconverged fits in this process."""
    return {"seed": 1, "workers": 1, "progress": False, "sampler": QUICK}


@pytest.fixture(scope="session")
def recovery(quick):
    model = bl.model("delta-diffusion-basic", name="<i>basic</i> $1")
    # People differ widely in their timing, and hardly at all in their lapses.
    truth = {"non_decision_spread": 0.3, "boundary_spread": 0.3, "lapse_spread": 0.01}
    options = {"method": "both", "truth": truth, "participants": 6, "trials": 100}
    longer = {"sampler": QUICK | {"draws": 200}}  # fewer cannot measure a posterior's variance
    return bl.recover(model, "sewell2019", 5, **options, **quick | longer)


@pytest.fixture(scope="session")
def nine_point_schedule():
    frame = schedule("chow-4", 1, participants=4, trials=84)[["participant", "cue", "outcome"]]
    return frame.assign(outcome=np.rint(1 + 0.08 * frame["outcome"]))


@pytest.fixture(scope="session")
def model_recovery(nine_point_schedule, quick):
    models, options = ["simple-delta", "distributed"], {"truth": "typical", "scale": (1, 9)}
    return bl.recover_models(models, nine_point_schedule, 2, **options, **quick)


@pytest.fixture
def own_schedule():
    people = np.repeat(["ann", "bo"], [6, 4])
    return pd.DataFrame({"participant": people, "cue": list("xyxyyxyyxx"), "probability": 0.7})
