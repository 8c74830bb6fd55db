import numpy as np
import pandas as pd
import pytest

from bayeslearn.prediction.grouped import Cells, central_interval, standard_error


def test_cells_agree_with_pandas():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(5, size=200), "b": rng.integers(6, size=200)})
    frame["x"] = np.where(rng.random(200) < 0.2, np.nan, rng.standard_cauchy(200))
    cells = Cells.of(frame["a"].values, 5).by(frame["b"].values, 7)
    quantiles, means = (
        cells.quantiles(frame["x"].values, (0.1, 0.5), 5),
        cells.mean(frame["x"].values),
    )
    groups = frame.dropna().groupby(["a", "b"])["x"]
    assert groups.size().min() < 5 <= groups.size().max()
    for cell, values in groups:
        expected = values.quantile([0.1, 0.5]) if len(values) >= 5 else np.nan
        np.testing.assert_allclose(quantiles[cell], expected, atol=1e-9)
        assert means[cell] == pytest.approx(values.mean())
    assert np.isnan(means[:, 6]).all()


def test_intervals_and_errors_skip_missing_values():
    rng = np.random.default_rng(1)
    draws = np.where(rng.random((60, 8)) < np.linspace(0, 0.9, 8), np.nan, rng.normal(size=(60, 8)))
    expected = np.nanquantile(draws, [0.05, 0.95], axis=0, method="weibull")
    np.testing.assert_allclose(central_interval(draws, 0.9), expected)
    np.testing.assert_allclose(standard_error(draws), pd.DataFrame(draws).sem())
    assert np.isnan(central_interval(np.full((5, 1), np.nan), 0.9)).all()


def test_an_interval_from_forty_draws_has_its_coverage():
    draws = np.random.default_rng(2).normal(size=(41, 20_000))
    lower, upper = central_interval(draws[1:], 0.95)
    assert ((lower < draws[0]) & (draws[0] < upper)).mean() == pytest.approx(0.95, abs=0.006)
