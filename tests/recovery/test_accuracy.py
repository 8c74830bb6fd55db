import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayeslearn.recovery import uncertainty
from bayeslearn.recovery.accuracy import accuracy, trade_offs


def estimates(true, estimate, reach=1.0, quantity="x", level="individual"):
    """From (replicate, person) arrays."""
    replicate, person = np.indices(true.shape).reshape(2, -1)
    true, estimate = true.ravel(), estimate.ravel()
    labels = {"method": "bayes", "level": level, "quantity": quantity, "parameter": quantity}
    values = {"true": true, "estimate": estimate, "link_error": estimate - true}
    ends = {"lower": estimate - reach, "upper": estimate + reach, "contraction": np.nan}
    return pd.DataFrame(labels | {"replicate": replicate, "participant": person} | values | ends)


def test_statistics_match_their_values_under_normal_errors():
    true, noise = np.random.default_rng(0).standard_normal((2, 400, 50))
    row = accuracy(estimates(true, true + 0.3 + 0.4 * noise, reach=0.5), 0.9).iloc[0]
    expected = [0.3, 0.5, 1 / np.sqrt(1.16), stats.norm.cdf(0.5) - stats.norm.cdf(-2)]
    assert row[["bias", "rmse", "correlation", "coverage"]].tolist() == pytest.approx(
        expected, abs=0.01
    )
    assert row["bias_upper"] - row["bias"] == pytest.approx(1.96 * 0.4 / np.sqrt(20_000), rel=0.1)
    assert (row["measured"], row["undercovered"]) == ("well", True)


def test_knowing_only_the_group_measures_nobody():
    rng = np.random.default_rng(1)
    group = 10 * rng.standard_normal((200, 1))
    true, estimate = group + rng.standard_normal((2, 200, 10))
    assert np.corrcoef(true.ravel(), estimate.ravel())[0, 1] > 0.98
    row = accuracy(estimates(true, estimate), 0.9).iloc[0]
    assert row["correlation_lower"] < 0 < row["correlation_upper"]
    assert row["measured"] == "poorly"


def test_a_true_value_that_never_varies_has_no_correlation():
    noise = np.random.default_rng(2).standard_normal((20, 1))
    row = accuracy(estimates(0 * noise, noise, level="group"), 0.9).iloc[0]
    assert np.isnan(row["correlation"]) and row["measured"] == "unclear"


def test_people_who_all_miss_together_count_once():
    hits, replicate = np.repeat([True] * 15 + [False] * 5, 30), np.repeat(np.arange(20), 30)
    found = uncertainty.clustered_proportion(pd.Series(hits), pd.Series(replicate))
    assert found == pytest.approx((0.75, *stats.binomtest(15, 20).proportion_ci(method="wilson")))


def test_opposed_errors_are_a_trade_off():
    true, shared, apart = np.random.default_rng(3).standard_normal((3, 100, 10))
    errors = {"rate": shared, "gain": -shared, "bound": apart}
    table = pd.concat([estimates(true, true + x, quantity=name) for name, x in errors.items()])
    found = trade_offs(table).set_index(["first", "second"])["correlation"].to_dict()
    expected = {("rate", "gain"): -1, ("rate", "bound"): 0, ("gain", "bound"): 0}
    assert found == pytest.approx(expected, abs=0.1)
