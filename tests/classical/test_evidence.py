import math

import pandas as pd
import pytest

import bayeslearn as bl

RIVALS = ("simple-delta", "distributed")


def table(bic, n_trials=100):
    return pd.DataFrame({"bic": pd.Series(bic), "n_trials": n_trials})


def test_people_are_matched_by_label_and_the_mean_gives_the_bayes_factor():
    evidence = bl.bic_evidence(table({"7": 20.0, "007": 9.0}), table({"007": 11.0, "7": 10.0}))
    assert evidence.delta_bic.to_dict() == {"7": 10, "007": -2}
    assert evidence.log_bayes_factor == 2 and evidence.bayes_factor_text == "7.39"
    assert evidence.favoured == "second"
    assert evidence.summary()["favour_first"] == evidence.summary()["favour_second"] == 1


@pytest.mark.parametrize(
    ("log10", "text"),
    [(1000.5, "3.16e+1000"), (-1000.5, "3.16e-1001"), (399.9999, "1.00e+400")],
)
def test_a_bayes_factor_beyond_any_float_is_still_written_out(log10, text):
    evidence = bl.bic_evidence(table({"a": 2 * math.log(10) * log10}), table({"a": 0.0}))
    assert evidence.log10_bayes_factor == pytest.approx(log10)
    assert evidence.bayes_factor_text == text and text in repr(evidence)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (table({"b": 1.0}), "only one of the tables"),
        (table({"a": 1.0}, 99), "different trials"),
        ("distributed", "tables from fit_ml"),
    ],
)
def test_tables_of_different_data_are_refused(other, message):
    with pytest.raises(bl.InputError, match=message):
        bl.bic_evidence(table({"a": 1.0}), other)


def test_a_model_of_choices_is_not_compared_with_one_of_timed_choices():
    frame = bl.simulate("delta-diffusion", "sewell2019", seed=1, participants=1, trials=100)
    tables = [bl.fit_ml(name, frame, starts=1) for name in ("delta-diffusion", "delta-choice")]
    with pytest.raises(bl.InputError, match="same responses"):
        bl.bic_evidence(*tables)


@pytest.mark.parametrize(
    ("people", "starts"), [(3, 4), pytest.param(30, 100, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("design", ["chow-1", "chow-2", "chow-3", "chow-4"])
@pytest.mark.parametrize("truth", RIVALS)
def test_the_generating_model_is_favoured(truth, design, people, starts):
    trials = bl.read_trials(bl.simulate(truth, design, seed=1, participants=people))
    evidence = bl.bic_evidence(*(bl.fit_ml(name, trials, starts=starts) for name in RIVALS))
    assert evidence.favoured == truth and abs(evidence.log10_bayes_factor) > 1
