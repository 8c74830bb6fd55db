import pytest

import bayeslearn as bl


@pytest.fixture(scope="session")
def small_trials():
    frame = bl.simulate("delta-diffusion-basic", "sewell2019", seed=1, participants=5, trials=100)
    labels = dict(zip(frame.participant.unique(), ["10", "2", "1", "007", "7"], strict=True))
    return frame.assign(participant=frame.participant.map(labels))


@pytest.fixture(scope="session")
def small_fit(small_trials):
    return bl.fit("delta-diffusion-basic", small_trials, seed=1, cores=1, progress=False)
