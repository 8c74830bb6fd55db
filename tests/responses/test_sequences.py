"""Whole scored sequences, worked out from the equations."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeslearn as bl

_ALL = json.loads((Path(__file__).parents[1] / "reference/tasks.json").read_text())
CASES = {x["model"]: x for x in _ALL if any(y in x["model"] for y in ("start", "race", "alcove"))}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_scored_sequence(case):
    trials = bl.read_trials(pd.DataFrame(case["trials"]), **case["read_arguments"])
    model = bl.model(case["model"], **case["model_arguments"])
    terms = bl.log_likelihood(model, trials, case["parameters"])
    assert_allclose(terms, np.array(case["log_likelihood"], float), rtol=0, atol=1e-8)
