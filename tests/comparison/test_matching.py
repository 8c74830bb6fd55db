import pandas as pd
import pytest

import bayeslearn as bl

ONLY_LOO = {
    "bic": False,
    "new_participant": False,
    "marginal_likelihood": False,
    "sensitivity": False,
    "cores": 1,
}


def changed(frame, column, value):
    return frame.assign(**{column: frame[column].mask(frame.index == 3, value)})


def other_response(frame):
    return changed(frame, "response", next(iter(set(frame["response"]) - {frame["response"][3]})))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: bl.read_trials(x, deadline=2), "censoring .* deadline: none against 2 s"),
        (lambda x: bl.read_trials(x, rt_window=(0.2, 2)), "rt_window: none against 0.2 to 2 s"),
        (lambda x: x[x["participant"].astype(str) != "2"], "only the first has '2'"),
        (lambda x: x[1:], "different trials for 1 participant: '1' has 40 against 39"),
        (lambda x: changed(x, "rt", 0.987), "1 trial, first in their response times.* 0.987 s"),
        (other_response, "responses: participant '1', row 3"),
        (lambda x: changed(x, "response", None), "observed against censored as slow"),
    ],
)
def test_different_observations_are_refused(made_up_fit, timed, change, message):
    fits = [made_up_fit("delta-diffusion", trials) for trials in (timed, change(timed))]
    with pytest.raises(bl.InputError, match=message):
        bl.compare(fits)


def test_different_quantities_are_refused(made_up_fit, timed):
    with pytest.raises(bl.InputError, match="quantities: timed choices against choices"):
        bl.compare([made_up_fit(name, timed) for name in ("delta-diffusion", "delta-choice")])


def test_different_grids_are_refused(made_up_fit, ratings):
    finer = bl.read_trials(ratings, scale=(0, 100, 0.5))
    with pytest.raises(bl.InputError, match="grids differ: .* steps of 1 against .* steps of 0.5"):
        bl.compare([made_up_fit("simple-delta", trials) for trials in (ratings, finer)])


def test_the_same_trials_are_paired_however_they_were_arranged(made_up_fit, with_terms):
    frame = bl.simulate("delta-choice", "sewell2019", seed=1, participants=3, trials=400)
    frame = frame.drop(columns="probability").assign(mark=-frame.index / 100)
    upper = bl.read_trials(frame).coded("choice").labels[1]
    arrangements = {
        "plain": frame,
        "runs and people reversed": pd.concat(
            [rows for _, rows in frame.groupby(["participant", "run"])][::-1]
        ),
        "interleaved": frame.sort_values(["run", "trial"], kind="stable"),
        "other upper bound": bl.read_trials(frame, upper=upper),
    }
    fits = {name: made_up_fit("delta-choice", x) for name, x in arrangements.items()}
    marked = {name: with_terms(x, x.trials.table["mark"].to_numpy()) for name, x in fits.items()}
    comparison = bl.compare(marked, **ONLY_LOO)
    assert (comparison.table[["elpd_diff", "dse"]] == 0).all(axis=None)
    totals = frame.groupby(frame["participant"].astype(str))["mark"].sum()
    for (person, _), elpd in comparison.by_participant["elpd_loo"].items():
        assert elpd == pytest.approx(totals[person])


def test_a_learner_of_options_is_compared_with_a_category_learner(made_up_fit):
    frame = bl.simulate("q-choice", "reversal", seed=1, participants=2, trials=40)
    frame = frame[["participant", "response", "reward"]]
    fits = [made_up_fit(name, frame) for name in ("q-choice", "delta-choice")]
    table = bl.compare(fits, **ONLY_LOO).table
    for fit in fits:
        total = fit.trial_terms["elpd_loo"].sum().item()
        assert table.loc[fit.model.name, "elpd_loo"] == pytest.approx(total)


def test_a_third_option_and_a_second_choice_must_match_too(made_up_fit):
    frame = bl.simulate("two-step", "two-step", seed=1, participants=2, trials=40)
    frame = frame[["participant", "response", "state", "response_2", "reward"]].astype(str)
    other = changed(frame, "response_2", "1" if frame["response_2"][3] == "2" else "2")
    fit = made_up_fit("two-step", frame)
    with pytest.raises(bl.InputError, match="1 trial, first in their responses.* and then "):
        bl.compare([fit, made_up_fit("two-step", other)])
    with pytest.raises(bl.InputError, match="choices at two stages against choices"):
        bl.compare([fit, made_up_fit("q-choice", frame.drop(columns=["state", "response_2"]))])
    three = frame[["participant", "reward"]].assign(response=[*"abcb"] * 20)
    with pytest.raises(bl.InputError, match="row 3, is 'b' against 'c'"):
        bl.compare([made_up_fit("q-choice", x) for x in (three, changed(three, "response", "c"))])


def test_g_squared_says_where_it_does_not_apply():
    frame = bl.simulate("q-diffusion", "probabilistic-selection", seed=1, participants=1)
    with pytest.raises(bl.InputError, match="two bounds, and q-choice is not one"):
        bl.fit_quantiles("q-choice", frame)
    with pytest.raises(bl.InputError, match="same two responses on every trial"):
        bl.fit_quantiles("q-diffusion", frame)
