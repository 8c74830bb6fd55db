import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import bayeslearn as bl
from bayeslearn.classical.bins import Cells, Observed, averaged
from bayeslearn.classical.cell_predictions import gauss_rules
from bayeslearn.classical.nesting import is_nested
from bayeslearn.inference.likelihood import bind

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LEARNING, EXPONENTIAL = "delta-diffusion", "diffusion-exponential"
DEGREES = {
    "diffusion-fixed": 214,
    EXPONENTIAL: 212,
    "diffusion-flexible": 206,
    f"{EXPONENTIAL}-block-non-decision": 208,
    f"{EXPONENTIAL}-block-boundary": 208,
    LEARNING: 213,
    f"{LEARNING}-discount": 212,
}


@pytest.fixture(scope="module")
def frame():
    return bl.simulate(LEARNING, "sewell2019", seed=1)


@pytest.fixture(scope="module")
def small():
    return bl.simulate(LEARNING, "sewell2019", seed=2, participants=2, trials=800)


@pytest.fixture(scope="module")
def fits(frame):
    trials = bl.read_trials(frame)
    return {
        name: bl.fit_quantiles(name, trials, individual=name in (LEARNING, f"{LEARNING}-discount"))
        for name in DEGREES
    }


def test_typical_values_give_the_behaviour_in_the_paper():
    data = bl.simulate(LEARNING, "sewell2019", seed=1, participants=100, trials=1000)
    kept = data[data.rt.between(0.2, 2)]
    modal = (kept.response == "A") == (kept.probability > 0.5)
    shares = modal.groupby([kept.probability.isin([0.2, 0.8]), kept.block]).mean()
    assert 1 - len(kept) / len(data) == pytest.approx(0.023, abs=0.005)
    assert shares[True, 1] == pytest.approx(0.75, abs=0.02)
    assert shares[True, 5] > 0.85 and shares[False, 5] > 0.65
    assert kept.groupby("block").rt.mean()[[1, 5]].values == pytest.approx(
        [0.619, 0.574], abs=0.015
    )
    assert kept.rt[~modal].mean() > kept.rt[modal].mean() + 0.02


def test_degrees_of_freedom_are_those_of_the_paper(fits):
    assert {name: fit.df for name, fit in fits.items()} == DEGREES


def test_only_learning_improves_the_fit(fits):
    table = bl.compare_quantile_fits(fits.values())
    tests = table.dropna().set_index(["model", "simpler"])
    extended = [name for name in DEGREES if "block" in name or "flexible" in name]
    idle = [(name, EXPONENTIAL) for name in extended] + [(f"{LEARNING}-discount", LEARNING)]
    useful = [(name, "diffusion-fixed") for name in (EXPONENTIAL, *extended)]
    assert sorted(tests.index) == sorted(idle + useful) and set(table.model) == set(DEGREES)
    assert (tests.p[idle] > 0.05).all() and (tests.p[useful] < 0.001).all()
    assert (tests.delta_g2 > -1e-3).all()
    gain = fits["diffusion-fixed"].g2 - fits[EXPONENTIAL].g2
    assert tests.p[useful[0]] == pytest.approx(chi2.sf(gain, 2))


def test_people_are_fitted_and_compared_one_by_one(fits, frame):
    table, truth = fits[LEARNING].by_participant, pd.DataFrame(frame.attrs["parameters"])
    for name in ("boundary", "non_decision"):
        np.testing.assert_allclose(table[name], truth[name], rtol=0.12)
    assert (chi2.sf(table.g2, table.df) > 0.001).all()
    pair = [fits[LEARNING], fits[f"{LEARNING}-discount"]]
    tests = bl.compare_quantile_fits(pair, level="individual").dropna()
    assert tests.participant.tolist() == list("12345") and (tests.delta_g2 > -1e-3).all()


def test_observed_values_are_averages_over_people(fits, frame):
    cell = frame.query("probability == 0.6 and block == 2 and 0.2 <= rt <= 2")
    slower = cell[cell.response == "B"].groupby("participant").rt
    late = slower.apply(np.quantile, 0.9, method="median_unbiased").mean()
    where = "probability == 0.6 and block == 2 and response == 'B' and not modal"
    quantiles, choices = fits[LEARNING].quantiles.query(where), fits[LEARNING].choices.query(where)
    assert quantiles.observed.iloc[-1] == pytest.approx(late)
    share = (cell.response == "B").groupby(cell.participant).mean().mean()
    assert [choices.observed.item(), choices.n.item()] == pytest.approx([share, len(cell) / 5])
    bins = fits[LEARNING].bins
    expected = 2 * (bins.n * bins.observed * np.log(bins.observed / bins.predicted)).sum()
    assert fits[LEARNING].g2 == pytest.approx(expected)


def integrated(times, drifts, found, boundary):
    """P(upper response by each time): the small-time series, summed over a fine grid."""
    t, eta, width = np.linspace(0, 2, 20_001)[1:], found.drift_sd, found.non_decision_range
    images = boundary * (0.5 + 2 * np.arange(-6, 7))[:, None]
    driftless = (images * np.exp(-(images**2) / (2 * t))).sum(axis=0) / np.sqrt(2 * np.pi * t**3)
    v, spread = np.asarray(drifts)[:, None], 1 + eta**2 * t
    tilt = np.exp((eta**2 * boundary**2 / 4 + v * boundary - v**2 * t) / (2 * spread))
    density = driftless * tilt.mean(axis=0) / np.sqrt(spread)
    finished = ((np.asarray(times)[:, None] - t - found.non_decision) / width + 0.5).clip(0, 1)
    return finished @ density * t[0]


def learned_drifts(data, found):
    """Each trial's drift, and the one that its cue has reached when its block ends."""
    weights, before, after = {}, [], []
    for key, outcome in zip(data[["participant", "run", "cue"]].values, data.outcome, strict=True):
        before.append(weights.get(tuple(key), 0.0))
        after.append(
            before[-1] + found.learning_rate * ((1 if outcome == "A" else -1) - before[-1])
        )
        weights[tuple(key)] = after[-1]
    drifts = found.drift_range / 2 * np.tanh(found.sensitivity * np.array([before, after]))
    last = data.assign(v=drifts[1]).groupby(["participant", "run", "block", "cue"]).v
    return drifts[0], last.transform("last").to_numpy()


def expected_bins(fit, probability, block, drifts, boundary):
    cell = fit.bins[(fit.bins.probability == probability) & (fit.bins.block == block)]
    masses = [
        np.diff(integrated([*own.start, 2], sign * drifts, fit.estimates, boundary))
        for sign, (_, own) in zip((1, -1), cell.groupby("response"), strict=True)
    ]
    return cell.predicted, np.concatenate(masses) / np.concatenate(masses).sum()


@pytest.mark.parametrize(("probability", "block"), [(0.8, 1), (0.4, 3), (0.2, 5)])
def test_a_learners_bins_match_numerical_integration(fits, frame, probability, block):
    fit, data = fits[LEARNING].people["2"], frame[frame.participant == "2"]
    inside = (data.probability == probability) & (data.block == block)
    drifts = learned_drifts(data, fit.estimates)[0][inside]
    ours, expected = expected_bins(fit, probability, block, drifts, fit.estimates.boundary)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-6)

    quantiles = fit.quantiles.query("probability == @probability and block == @block")[:5]
    reached = integrated(
        [0.2, *quantiles.predicted, 2], drifts, fit.estimates, fit.estimates.boundary
    )
    shares = (reached[1:-1] - reached[0]) / (reached[-1] - reached[0])
    np.testing.assert_allclose(shares, quantiles["quantile"], atol=1e-4)


def test_block_wise_bins_match_numerical_integration(fits):
    fit = fits[f"{EXPONENTIAL}-block-boundary"]
    found = fit.estimates
    drift = -found.drift_weak * (1 - np.exp(-found.approach_weak * np.array([2])))
    ours, expected = expected_bins(fit, 0.4, 2, drift, found["boundary[block=2]"])
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-6)


def test_the_published_way_reads_drift_at_the_end_of_each_block(small):
    # With consistent feedback, every order of a block's trials ends at the same weights.
    data = small.assign(outcome=np.where(small.probability > 0.5, "A", "B"))
    fit = bl.fit_quantiles(LEARNING, data, individual=False, as_published=True, starts=1)
    drifts = learned_drifts(data, fit.estimates)[1][(data.probability == 0.8) & (data.block == 1)]
    ours, expected = expected_bins(fit, 0.8, 1, drifts, fit.estimates.boundary)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-6)
    assert (fit.bins.n == 40).all()


def test_the_published_way_biases_the_learning_rate_low(fits, frame):
    truth = np.mean(list(frame.attrs["parameters"]["learning_rate"].values()))
    published = bl.fit_quantiles(LEARNING, frame, individual=False, as_published=True)
    assert fits[LEARNING].estimates.learning_rate == pytest.approx(truth, rel=0.25)
    assert published.estimates.learning_rate < 0.6 * truth and published.df == 213
    with pytest.raises(bl.InputError, match="as_published"):
        bl.compare_quantile_fits([published, fits[EXPONENTIAL]])


def test_gauss_rules_keep_the_moments_even_of_few_distinct_values():
    stretches = [np.random.default_rng(0).normal(size=50), [2.0] * 7, [0.0, 1.0, 1.0], [-3.0]]
    sizes = np.array([len(x) for x in stretches])
    nodes, weights = gauss_rules(np.concatenate(stretches), sizes, 4)
    for power in range(8):
        expected = [np.mean(np.power(x, power)) for x in stretches]
        np.testing.assert_allclose((weights * nodes**power).sum(axis=1), expected, atol=1e-9)
    assert (weights > 1e-14).sum(axis=1).tolist() == [4, 1, 2, 1]


def one_cell(*errors, correct=20):
    """People with this many B responses each, beside A responses."""
    people = [
        pd.DataFrame({"participant": person, "response": ["A"] * correct + ["B"] * count})
        for person, count in enumerate(errors)
    ]
    data = pd.concat(people, ignore_index=True).assign(cue="x", block=1, probability=0.8)
    data = data.assign(outcome=np.resize(["A", "B"], len(data)), rt=np.linspace(0.3, 1, len(data)))
    cells = Cells(bl.model(LEARNING), bl.read_trials(data, upper="A").coded("timed-choice"))
    return [cells.observed(person) for person in range(len(errors))]


@pytest.mark.parametrize(
    ("count", "shares"),
    [(0, [1]), (3, [1]), (4, [0.5, 0.5]), (9, [0.5, 0.5]), (10, [0.1, 0.2, 0.2, 0.2, 0.2, 0.1])],
)
def test_sparse_responses_have_fewer_bins(count, shares):
    observed = one_cell(count, 20)[0]
    _, found, exists = observed.bins()
    assert found[0, 1][exists[0, 1]] == pytest.approx(np.array(shares) * count / (20 + count))
    assert observed.freedom == 6 + len(shares) - 1


@pytest.mark.parametrize(("errors", "bins"), [((12, 5), 6), ((12, 5, 0), 2), ((12, 3, 0), 1)])
def test_the_group_has_the_quantiles_that_half_of_its_people_have(errors, bins):
    people = one_cell(*errors)
    group = averaged(people)
    assert group.bins()[2][0, 1].sum() == bins
    if bins == 6:
        np.testing.assert_array_equal(group.quantiles[0, 1], people[0].quantiles[0, 1])


def test_tied_quantiles_share_a_bin():
    quantiles = np.tile([0.4, 0.4, 0.5, 0.6, 2.0], (1, 2, 1))
    counts, shares = np.array([50]), np.array([[0.5, 0.5]])
    _, found, exists = Observed(counts, counts, shares, quantiles, (0.2, 2.0)).bins()
    assert found[0, 0][exists[0, 0]] == pytest.approx([0.05, 0.2, 0.1, 0.15])


def test_results_do_not_depend_on_the_cores_and_thin_people_are_named(small):
    data = pd.concat([small, small[:12].assign(participant="3")])
    one, two = (bl.fit_quantiles("diffusion-fixed", data, starts=1, cores=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.by_participant, two.by_participant, check_exact=True)
    assert list(one.people) == ["1", "2"] and one.notes[-1].endswith("their own: 3.")
    assert "too few distinct responses" in one.people["1"].notes[0]


def test_the_trials_own_window_is_used(small):
    trials = bl.read_trials(small, rt_window=(0.25, 3), deadline=3)
    fit = bl.fit_quantiles("diffusion-fixed", trials, individual=False, starts=1)
    assert (fit.bins.start.min(), fit.bins.end.max()) == fit.window == (0.25, 3)
    assert fit.notes[0].startswith(f"{(~small.rt.between(0.25, 3)).sum()} of 1,600")
    other = bl.fit_quantiles(LEARNING, small, individual=False, starts=1)
    with pytest.raises(bl.InputError, match="different data"):
        bl.compare_quantile_fits([fit, other])
    with pytest.raises(bl.InputError, match="individual=True"):
        bl.compare_quantile_fits([fit], level="individual")


def renamed(base, **options):
    return bl.model(base, name="anonymous", **options)


@pytest.mark.parametrize(
    ("simpler", "fuller", "nested"),
    [
        (renamed(LEARNING, fixed={"boundary": 1}), LEARNING, True),
        (f"{LEARNING}-basic", LEARNING, True),
        (LEARNING, renamed(LEARNING, effects={"learning_rate": "run"}), True),
        ("q-diffusion", "q-diffusion+loss_rate", True),
        (EXPONENTIAL, renamed("diffusion-flexible"), True),
        (f"{LEARNING}-linear", LEARNING, False),
        (LEARNING, EXPONENTIAL, False),
        (LEARNING, "diffusion-flexible", False),
        (f"{EXPONENTIAL}-block-boundary", "diffusion-flexible", False),
        (EXPONENTIAL, renamed("diffusion-fixed", effects={"drift_strong": "block"}), False),
        (f"{LEARNING}-discount", renamed(LEARNING, effects={"boundary": "block"}), False),
        (
            renamed(LEARNING, fixed={"drift_sd": 1, "boundary": 1}),
            renamed(LEARNING, fixed={"drift_sd": 0}),
            False,
        ),
        (
            renamed(LEARNING, effects={"boundary": "probability"}),
            renamed(LEARNING, effects={"boundary": "block"}),
            False,
        ),
    ],
)
def test_nesting_follows_from_what_the_models_declare(small, simpler, fuller, nested):
    trials = bl.read_trials(small)
    assert is_nested(bind(simpler, trials), bind(fuller, trials)) == nested


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        ("delta-choice", lambda x: x, "needs a diffusion model"),
        (LEARNING, lambda x: x.drop(columns="block"), "no block column"),
        (LEARNING, lambda x: x.drop(columns="probability"), "no probability column"),
        (LEARNING, lambda x: x[:8], "too few for the 7 parameters"),
        (renamed(LEARNING, shared="boundary"), lambda x: x, "shares boundary"),
    ],
)
def test_what_cannot_be_fitted_is_explained(small, model, change, message):
    with pytest.raises(bl.InputError, match=message):
        bl.fit_quantiles(model, change(small))


def test_a_learner_of_ones_own_fits_as_the_built_in_one_does(small):
    @bl.learner(parameters=[bl.parameter("rate", (0, np.inf), {"median": 0.1, "sd": 3})])
    def delta(run):
        weight = run.per_option(0.0)
        for trial, p in run:
            trial.choose(weight)
            for option in trial.options:
                teacher = 1.0 if option == trial.correct else -1.0
                weight[option] += p.rate * (teacher - weight[option])

    own = bl.model(delta, response="diffusion")
    options = {"individual": False, "as_published": True, "starts": 1}
    ours, built_in = (bl.fit_quantiles(model, small, **options) for model in (own, LEARNING))
    assert ours.g2 == pytest.approx(built_in.g2, abs=1e-3)
    ours, built_in = (bl.fit_ml(model, small, starts=6) for model in (own, LEARNING))
    np.testing.assert_allclose(ours.rate, built_in.learning_rate, rtol=1e-3)
