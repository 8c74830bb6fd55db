"""The kernels against stored values, and the slow equations that other tests rely on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl
from tests.engine.probes import score
from tests.reference import equations, first_passage

FOLDER = Path(__file__).parents[1] / "reference"
SEQUENCES = json.loads((FOLDER / "sequences.json").read_text())


def columns(name, query="boundary > 0"):
    return pd.read_csv(FOLDER / name).query(query).to_numpy().T


@pytest.mark.parametrize(
    ("file", "query", "tolerance"),
    [
        ("density.csv", "non_decision_range == 0", 1e-9),
        ("density.csv", "non_decision_range > 0", 1e-5),
        ("published.csv", "boundary > 0", 1e-6),
    ],
)
def test_log_densities(file, query, tolerance):
    rt, drift, *others, expected = columns(file, query)
    assert expected.size >= 6
    assert_allclose(score(rt, drift, *others), expected, rtol=0, atol=tolerance)
    assert_allclose(score(rt, -drift, *others, response="B"), expected, rtol=0, atol=tolerance)


def test_survival():
    *arguments, expected = columns("survival.csv")
    for row, survival in zip(np.transpose(arguments), expected, strict=True):
        assert np.exp(score(*row, response=None)) == pytest.approx(survival, abs=1e-6)
        too_fast = score(row[0] / 2, *row[1:], rt_window=(row[0], 10))
        assert np.exp(too_fast) == pytest.approx(1 - survival, abs=1e-6)


@pytest.mark.parametrize("case", SEQUENCES, ids=lambda case: case["model"])
def test_sequences(case):
    frame, values, model = pd.DataFrame(case["trials"]), case["parameters"], bl.model(case["model"])
    expected = frame.pop("log_likelihood")
    tolerance = 1e-5 if values.get("non_decision_range") else 1e-9
    assert_allclose(bl.log_likelihood(model, frame, values), expected, rtol=0, atol=tolerance)
    learner = equations.LEARNERS[model.learner.name]
    slow = equations.log_likelihood(learner, model.response.name, frame, values)
    assert_allclose(slow, expected, rtol=0, atol=1e-10)


def test_the_slow_series_match_the_stored_values():
    *arguments, expected = columns("density.csv")
    assert_allclose(first_passage.log_density(*arguments), expected, rtol=0, atol=1e-9)
    *arguments, survival = columns("survival.csv")
    later = first_passage.log_either(first_passage.log_later, *arguments)
    earlier = first_passage.log_either(first_passage.log_earlier, *arguments)
    assert_allclose(np.exp([later, earlier]), [survival, 1 - survival], rtol=0, atol=1e-10)
