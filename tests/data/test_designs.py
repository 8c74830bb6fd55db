import numpy as np
import pytest

from bayeslearn.data.designs import DESIGNS, schedule
from bayeslearn.data.trials import as_coded
from bayeslearn.errors import InputError


@pytest.mark.parametrize("name", DESIGNS)
def test_schedules_are_seeded_sized_and_readable(name):
    frame = schedule(name, 1, participants=3, trials=400)
    assert frame.equals(schedule(name, 1, 3, 400))
    assert not frame.equals(schedule(name, 2, 3, 400))
    coded = as_coded(frame, DESIGNS[name].kind, responses=False)
    assert coded.simulated and coded.scored.all()
    np.testing.assert_allclose(np.diff(coded.offsets), [400] * 3, rtol=0.05)


def test_sewell():
    frame = schedule("sewell2019", 1)
    cells = frame.groupby(["participant", "run", "block", "cue"]).size()
    assert cells.tolist() == [10] * (5 * 18 * 5 * 4)
    share = (frame["outcome"] == "A").groupby(frame["probability"]).mean()
    np.testing.assert_allclose(share, [0.2, 0.4, 0.6, 0.8], atol=0.025)


@pytest.mark.parametrize(
    ("name", "counts"),
    [("chow-1", [21] * 11), ("chow-3", [20] * 2 + [40] * 6), ("chow-4", [20] * 2 + [40] * 6)],
)
def test_chow_trials_and_means(name, counts):
    frame = schedule(name, 1, participants=100)
    assert sorted(frame["cue"].value_counts() / 100) == counts
    means = frame.groupby("cue")[["outcome", "mean"]].mean()
    np.testing.assert_allclose(means["outcome"], means["mean"], atol=1)


def test_chow_base_rates_and_skew():
    frame = schedule("chow-2", 1)
    assert frame["cue"].nunique() == 13
    np.testing.assert_allclose(frame.groupby("base_rate")["outcome"].mean(), [30, 50, 70], atol=0.5)
    skew = schedule("chow-3", 1).groupby("cue")["outcome"].skew()
    assert skew["positive-skew-35"] > 1 and skew["negative-skew-65"] < -1


def test_unknown_design():
    with pytest.raises(InputError, match="Did you mean 'sewell2019'"):
        schedule("sewell", 1)
