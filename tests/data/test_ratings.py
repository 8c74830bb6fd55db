import numpy as np
import pandas as pd
import pytest

from bayeslearn.data.coded import Scale
from bayeslearn.data.ledger import unscored_rows
from bayeslearn.data.scales import heaping
from bayeslearn.data.trials import read_trials
from bayeslearn.errors import InputError


def rated(responses, outcome=1.0, **options):
    cells = {"participant": 1, "cue": "x", "outcome": outcome, "response": responses, "RT": -5}
    return read_trials(pd.DataFrame(cells), **options).coded("rating")


@pytest.mark.parametrize(
    ("responses", "scale", "points"),
    [
        ([1, 5, 9], (1, 9), 9),
        ([0, 90, 180], (0, 180), 181),
        ([10, 20, 50], None, 101),
        ([10, 20, 50], (0, 100, 10), 11),
        ([1, 2.5, 4, 8.5], (1, 9), 17),
        ([0.1, 0.3, 0.8], (0, 1), 11),
        ([0.11, 0.37, 0.8], (0, 1), 101),
        ([-3, 0, 2], (-3, 3), 7),
    ],
)
def test_nodes_are_the_possible_responses(responses, scale, points):
    coded = rated(responses, scale=scale)
    assert coded.scale == Scale(*(scale or (0, 100))[:2], points)
    np.testing.assert_allclose(coded.response, responses)
    assert np.isin(coded.response, coded.scale.values).all()


def test_continuous_ratings_go_to_the_nearest_node_and_outcomes_stay_exact():
    coded = rated([12.3456, 50.7182, 99.9123], outcome=12.5)
    assert coded.response.tolist() == [12, 51, 100]
    assert coded.outcome.tolist() == [12.5] * 3
    assert "nearest" in " ".join(coded.notes)


def test_one_slip_does_not_double_the_nodes():
    assert rated([*range(1, 10)] * 10 + [4.5], scale=(1, 9)).scale.points == 9


def test_a_stray_response_is_listed_and_many_are_an_error():
    coded = rated([50, -3, None, 60, 70])
    assert coded.status.tolist() == [1, 0, 0, 1, 1]
    listed = unscored_rows(coded)
    assert listed["reason"].tolist() == ["response off the scale", "no response"]
    assert (listed["row"][0], listed["value"][0]) == (1, -3)
    with pytest.raises(InputError, match="row 11: '110' is off the scale of 0 to 100.*Set scale"):
        rated(range(0, 181, 10))


@pytest.mark.parametrize(
    ("responses", "hint"), [([0.2, 0.5, 0.9], r"\(0, 1\)"), ([1, 4, 9] * 9, r"\(1, 9\)")]
)
def test_a_short_scale_is_not_spread_over_the_default(responses, hint):
    with pytest.raises(InputError, match=f"scale={hint}"):
        rated(responses)
    assert rated(responses, scale=(0, 100)).scale.high == 100


def test_outcomes_in_another_unit_are_refused():
    with pytest.raises(InputError, match="column 'outcome', row 0: '70' is off the scale"):
        rated([1, 5, 9], outcome=70, scale=(1, 9))


def test_heaping():
    even = list(range(101))
    assert heaping(rated(even)) is None
    assert heaping(rated(even + [0, 100] * 100)) is None
    assert heaping(rated(even + list(range(10, 100, 10)) * 11)) == (10, 110 / 200)
    assert heaping(rated(list(range(5, 100, 5)) * 5)) == (5, 1)
    assert heaping(rated([5] * 50 + [4, 6] * 10, scale=(1, 9))) is None
