from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import bayeslearn as bl
from bayeslearn.figures import saving, style

QUICK = {"seed": 1, "draws": 20, "tune": 10, "chains": 2, "attempts": 1, "progress": False}
QUICK |= {"cores": 1}
BASIC = "delta-diffusion-basic"
AWKWARD = r"$\nonsense{$"


@pytest.fixture(scope="module")
def choices():
    return bl.simulate(BASIC, "sewell2019", seed=1, participants=3, trials=200)


@pytest.fixture(scope="module")
def timed_fit(choices):
    return bl.fit(bl.model(BASIC, effects={"boundary": "block"}), choices, **QUICK)


@pytest.fixture(scope="module")
def rating_fits():
    frame = bl.simulate("distributed", "chow-4", seed=1, participants=2, trials=140)
    frame = frame[frame["cue"].isin(["bimodal-35", "narrow-65"])].astype({"participant": str})
    frame = frame.replace({"participant": {"1": AWKWARD}, "cue": {"narrow-65": AWKWARD}})
    return [bl.fit(model, frame, **QUICK) for model in ("simple-delta", "distributed")]


def assert_fit_to_print(plates):
    assert len({plate.name for plate in plates}) == len(plates)
    for plate in plates:
        figure = plate.figure
        saving.lay_out(figure)
        assert figure.get_suptitle() == "Simulated data" and "are simulated" in plate.caption
        assert figure.axes[-1].get_xlabel() and (
            figure.axes[0].get_ylabel() or figure.get_supylabel()
        )
        assert "nan" not in plate.caption
        drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert width <= style.PAGE_WIDTH
        assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.01, plate.name


def names(plates):
    return {plate.name.removesuffix(f"-{plate.model}") for plate in plates}


def test_a_diffusion_experiment(timed_fit):
    plates = bl.figures.for_experiment(bl.predict([timed_fit]), [timed_fit])
    assert names(plates) == {
        *("observed-by-block", "learning-curves", "mean-rt", "error-minus-correct"),
        *("rt-quantiles", "quantile-probability", "worst-fitted", "estimates", "conditions"),
        "traces",
    }
    assert_fit_to_print(plates)


def test_a_rating_experiment_with_awkward_labels(rating_fits):
    comparison = bl.compare(
        rating_fits, new_participant=False, marginal_likelihood=False, sensitivity=False, cores=1
    )
    ml = [bl.fit_ml(fit.model, fit.trials, starts=3, cores=1) for fit in rating_fits]
    plates = bl.figures.for_experiment(bl.predict(rating_fits), rating_fits, comparison, ml=ml)
    assert names(plates) == {
        *("comparison", "participant-differences", "learning-curves", "worst-fitted", "estimates"),
        *("histograms", "histograms-one-person", "terminal-strengths", "bic-differences"),
        *("histograms-ml", "histograms-one-person-ml", "terminal-strengths-ml", "traces"),
    }
    assert_fit_to_print(plates)
    first_panel = {plate.name: plate.figure.axes[0] for plate in plates}
    dots = first_panel["bic-differences"].lines[1].get_xdata()
    np.testing.assert_allclose(dots, ml[0]["bic"] - ml[1]["bic"])
    dots = first_panel["participant-differences"].lines[1].get_ydata()
    assert dots.sum() == pytest.approx(comparison.table["elpd_diff"].iloc[1])


def test_one_person_with_a_handful_of_trials(choices):
    few = choices[:12].drop(columns=["block", "probability"]).assign(cue=["x+y", "x"] * 6)
    estimates = bl.fit_ml(BASIC, few, starts=2, cores=1)
    plates = bl.figures.for_experiment([bl.predict_ml(BASIC, few, estimates)], [])
    assert names(plates) == {"learning-curves", "mean-rt", "error-minus-correct", "rt-quantiles-ml"}
    assert_fit_to_print(plates)


def test_traces_and_ranks_show_a_chain_that_stands_apart(timed_fit):
    trace = timed_fit.trace.copy(deep=True)
    trace["posterior"]["lapse_group"].values[1] += 10
    diagnostics = replace(timed_fit.diagnostics, by_parameter={"lapse_group": [9, 1, 1]})
    left, right = bl.figures.trace_and_ranks(
        replace(timed_fit, trace=trace, diagnostics=diagnostics)
    ).axes
    row = [x.get_text() for x in left.get_yticklabels()].index("lapse_group")
    low, high = (x.get_ydata() for x in left.lines[2 * row : 2 * row + 2])
    assert high.max() < row < low.min()  # the axis runs downwards
    heights = (row + 0.45 - right.lines[3 * row + 2].get_ydata()[:-1]) / 0.45
    np.testing.assert_allclose(heights, [0] * 10 + [2] * 10, atol=1e-9)


def test_a_saved_fit_keeps_its_checks(timed_fit, tmp_path):
    made = bl.predict(timed_fit)
    timed_fit.save(tmp_path / "fit.nc")
    loaded = bl.load(tmp_path / "fit.nc")
    xr.testing.assert_identical(loaded.analyses.pop("prediction"), made.data)
    xr.testing.assert_allclose(bl.predict(loaded).data, made.data)


def test_curves_show_the_tables_numbers_and_tell_namesakes_apart(timed_fit):
    first, second = bl.predict(timed_fit), bl.predict(timed_fit, seed=2, draws=5)
    figure = bl.figures.mean_response_times([first, second])
    rows = second.table("mean_rt").query("cue == 'P(A) = 0.8'")
    observed, _, predicted = figure.axes[3].lines
    np.testing.assert_allclose(observed.get_ydata(), rows["observed"])
    np.testing.assert_allclose(predicted.get_ydata(), rows["predicted"])
    key = [text.get_text() for text in figure.legends[0].texts]
    assert key == ["Observed", BASIC, f"{BASIC} (2)"]


def test_a_quantile_fit_puts_each_numeral_at_its_own_response(choices):
    fit = bl.fit_quantiles(BASIC, choices, individual=False, starts=1, cores=1)
    (plate,) = bl.figures.for_experiment([], [], quantile_fits=[fit])
    cell = "probability == 0.2 and block == 3 and response == 'B'"
    share, times = fit.choices.query(cell)["observed"].item(), fit.quantiles.query(cell)["observed"]
    drawn = [text.get_position() for text in plate.figure.axes[0].texts if text.get_text() == "3"]
    np.testing.assert_allclose(drawn[:5], [(share, time) for time in times])
    assert_fit_to_print([plate])


def test_what_cannot_be_drawn_is_refused(timed_fit, rating_fits):
    timed, rating = bl.predict([timed_fit, rating_fits[0]])
    with pytest.raises(bl.InputError, match="is a rating model"):
        bl.figures.quantile_probability(rating)
    with pytest.raises(bl.InputError, match="different trials"):
        bl.figures.learning_curves([timed, bl.predict(timed_fit, blocks=2, draws=2)])
    with pytest.raises(bl.InputError, match="Unknown participant"):
        bl.figures.response_histograms(rating, "nobody")
    with pytest.raises(bl.InputError, match="what bayeslearn.predict returns"):
        bl.figures.learning_curves(timed_fit)
