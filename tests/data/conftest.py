from pathlib import Path

import numpy as np
import pandas as pd
import pytest

CODED_ARRAYS = (
    *("offsets", "position", "cues", "outcome", "response"),
    *("time", "status", "block", "probability"),
    *("offered", "choice", "correct", "payoffs", "loss", "state", "choice_2", "features"),
)


@pytest.fixture
def choices():
    """Two people with three trials each. The second trial was missed."""
    return pd.DataFrame(
        {
            "participant": ["p1", "p1", "p1", "p2", "p2", "p2"],
            "cue": ["x", "y", "x", "y", "y", "x"],
            "outcome": ["A", "B", "A", "B", "A", "A"],
            "response": ["A", None, "B", "B", "B", "A"],
            "rt": [0.5, np.nan, 1.25, 0.75, 0.625, 1.5],
        }
    )


@pytest.fixture
def write(tmp_path):
    def written(text, name="trials.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return written


@pytest.fixture
def assert_same():
    def check(a, b):
        assert (a.participants, a.cue_labels, a.scale) == (b.participants, b.cue_labels, b.scale)
        for name in CODED_ARRAYS:
            np.testing.assert_array_equal(getattr(a, name), getattr(b, name), err_msg=name)

    return check


@pytest.fixture
def public_data():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
