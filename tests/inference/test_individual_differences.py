"""Effects as they are reported, and retests, on made-up draws."""

from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayeslearn as bl
from bayeslearn.catalogue.population import Population
from bayeslearn.cli import arguments, keys
from bayeslearn.data.trials import as_coded
from bayeslearn.inference.likelihood import Likelihood, bind
from bayeslearn.recovery.truth import read_truth
from bayeslearn.results.diagnostics import Diagnostics
from bayeslearn.results.posterior import group_draws, named_draws
from bayeslearn.sampler.settings import Settings
from bayeslearn.study.fitting import _jobs
from bayeslearn.study.plan import make_plan
from bayeslearn.study.reporting import identity_of
from bayeslearn.study.resources import Resources
from bayeslearn.study.source import read_study

RATE, GAIN = "learning_rate", "inverse_temperature"
PEOPLE, LENGTH = 6, 12
VERSIONS = {"bayeslearn": version("bayeslearn")}


def experiment():
    rng, count = np.random.default_rng(0), PEOPLE * LENGTH
    return pd.DataFrame(
        {
            "participant": np.repeat(np.arange(PEOPLE), LENGTH),
            "response": rng.choice([*"AB"], count),
            "reward": rng.integers(2, size=count),
            "day": np.tile(np.repeat([1, 2], LENGTH // 2), PEOPLE),
            "drug": np.tile([*"abc"], count // 3),
            "age": np.repeat([20.0, 25, 31, 40, 44, 60], LENGTH),
            "rt": rng.uniform(0.5, 1, count),
        }
    )


def from_the_prior(model, trials=None):
    """A fit whose draws are the prior's, and people's coefficients in them."""
    population, rng = Population(bind(model, trials or experiment())), np.random.default_rng(1)
    groups = np.array([[population.draw_group(rng) for _ in range(21)]])
    people, likelihood = population.draw_people(rng, groups), population.likelihood
    trace = xr.DataTree.from_dict({"posterior": named_draws(population, groups, people)})
    checks = Diagnostics(1, 1, 400, 400, 0, 0, 3, 1)
    return bl.Fit(
        likelihood.model, likelihood.trials, trace, checks, 1, Settings(), VERSIONS
    ), people[0]


def test_effects_are_the_coefficients_of_a_regression_on_the_files_own_units():
    fit, _ = from_the_prior(bl.model("q-choice", effects={GAIN: "age * drug"}))
    likelihood, frame, population = fit.likelihood, experiment(), Population(fit.likelihood)
    centres = population.given(group_draws(population, fit.posterior)[0]).centres
    row = list(likelihood.kernel_parameters).index(GAIN)
    logs = np.log([likelihood.values(x)[row] for x in centres])
    age = frame["age"] - frame["age"].mean()
    b, c = ((frame["drug"] == level) - 1 / 3 for level in "bc")
    design = np.column_stack([age**0, age, b, c, age * b, age * c])
    expected = np.median(np.linalg.lstsq(design, logs.T)[0], axis=1)[1:]

    table = fit.summary("effects")
    assert table["effect"].tolist()[:4:3] == ["age", "age × drug (b minus a)"]
    assert table["per"].tolist() == ["SD", "", "", "SD", "SD"]
    np.testing.assert_allclose(table["median_per_unit"].fillna(table["median"]), expected)
    assert table["median"][0] == pytest.approx(expected[0] * age.std(ddof=0))


def test_each_persons_value_in_each_condition_is_the_one_that_the_likelihood_uses():
    wide = {"non_decision_range": {"median": 0.6}}
    effects = {"non_decision_range": "drug", "non_decision": "drug + age"}
    model = bl.model("q-diffusion+non_decision_range", effects=effects, priors=wide)
    fit, people = from_the_prior(model)
    used = np.median([fit.likelihood.values(x) for x in people], axis=0)
    table = fit.summary("conditions")
    for name in effects:
        expected = used[list(fit.likelihood.kernel_parameters).index(name)].reshape(PEOPLE, -1)
        own = table[table["parameter"] == name]
        assert own["condition"].tolist() == ["drug=a", "drug=b", "drug=c"] * PEOPLE
        np.testing.assert_allclose(own["median"], expected[:, :3].ravel())


def test_an_effect_can_have_its_own_prior_or_be_fixed_at_zero():
    priors = {f"{GAIN}_effect[age]": {"median": 0.2}, f"{GAIN}_effect": {"sd": 0.1, "spread": 0.05}}
    model = bl.model("q-choice", effects={GAIN: "age * day"}, priors=priors)
    population = Population(bind(model, experiment()))
    own = population.mean_slices[GAIN]
    assert population.mean_location[own][1:].tolist() == [0.2, 0, 0]
    assert population.mean_scale[own][1:].tolist() == [0.1] * 3 and 0.05 in population.spread_mean

    fit, _ = from_the_prior(bl.model(model, fixed={f"{GAIN}_effect[age:day]": 0}))
    assert fit.summary("effects")["term"].tolist() == ["age", "day"]
    levels = np.log(fit.posterior[f"{GAIN}_level"].values[0])
    np.testing.assert_allclose(levels @ [1, -1, -1, 1], 0, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": {f"{GAIN}_effect[age]": 1}}, "only at 0"),
        ({"priors": {f"{RATE}_effect": {"sd": 1}}}, "has no learning_rate_effect"),
        ({"priors": {f"{GAIN}_effect[age:drug]": {"sd": 1}}}, "Unknown effect"),
        ({"priors": {f"{GAIN}_effect[drug]": {"median": 1}}}, "several coefficients"),
        ({"priors": {f"{GAIN}_effect[age]": {"spread": 1}}}, "no spread of its own"),
        ({"retest": "age"}, "nobody has trials in more than one"),
        ({"retest": "drug"}, "an earlier session comes back in row 3"),
        ({"retest": "dya"}, "Did you mean 'day'"),
    ],
)
def test_what_would_not_do_as_it_says_is_refused(options, message):
    with pytest.raises(bl.InputError, match=message):
        bind(bl.model("q-choice", effects={GAIN: "age + drug"}, **options), experiment())


def test_other_trials_are_coded_as_the_fitted_ones_were():
    frame = experiment()
    fitted = bind(bl.model("q-choice", effects={GAIN: "age * drug"}, retest="day"), frame)
    rows = (frame["participant"] == 5) & (frame["day"] == 2) & (frame["drug"] != "a")
    other = Likelihood(fitted.model, as_coded(frame[rows], "choice"), fitted)
    group = Population(fitted).draw_group(np.random.default_rng(0))
    whole, part = (x.values(Population(x).given(group).centres) for x in (fitted, other))
    np.testing.assert_allclose(part, whole[:, rows])
    with pytest.raises(bl.InputError, match="has 'z'. The fit knows only 'a', 'b', 'c'"):
        Likelihood(fitted.model, as_coded(frame.assign(drug="z"), "choice"), fitted)


def test_learning_restarts_with_each_session_and_a_saved_retest_comes_back(tmp_path):
    values, model = {RATE: 0.4, GAIN: 3}, bl.model("q-choice", retest="day")
    as_runs = bl.read_trials(experiment(), {"run": "day"})
    expected = bl.log_likelihood("q-choice", as_runs, values)
    np.testing.assert_allclose(bl.log_likelihood(model, experiment(), values), expected)
    assert not np.allclose(bl.log_likelihood("q-choice", experiment(), values), expected)

    fit, _ = from_the_prior(model)
    fit.checkpoint(tmp_path / "fit.nc")
    saved = bl.load(tmp_path / "fit.nc")
    table = saved.summary("reliability")
    assert (
        table.loc[f"{RATE}_reliability", "median"] == fit.posterior[f"{RATE}_reliability"].median()
    )
    pd.testing.assert_frame_equal(saved.summary("conditions"), fit.summary("conditions"))
    assert f"r = {table['median'].iloc[0]:.2f}".replace("-", "−") in (
        bl.figures.reliability(saved).axes[0].get_title("left")
    )


@pytest.mark.parametrize("correlated", [False, True])
def test_a_true_reliability_can_be_given(correlated):
    model = bl.model("q-choice", retest="day", correlated=correlated)
    population = Population(bind(model, experiment()))
    truth = read_truth({f"{RATE}_reliability": 0.8, f"{RATE}_spread": [0.3, 0.5]}, population)
    group, people = truth.draw(population, np.random.default_rng(0))
    named = named_draws(population, group[None, None], people[None, None]).squeeze()
    assert float(named[f"{RATE}_reliability"]) == pytest.approx(0.8)
    np.testing.assert_allclose(named[f"{RATE}_spread"], [0.3, 0.5])
    with pytest.raises(bl.InputError, match="No group can have those reliabilities"):
        read_truth({f"{RATE}_reliability": 1.2}, population)


def test_new_people_are_correlated_as_in_the_fit():
    fit, _ = from_the_prior(bl.model("q-choice", correlated=True))
    fit.trace["posterior"]["correlation"].values[..., [0, 1], [1, 0]] = -0.8
    frame = bl.simulate(fit, "reversal", seed=1, participants=500, trials=4)
    values = pd.DataFrame(frame.attrs["parameters"])
    expected = 6 / np.pi * np.arcsin(-0.8 / 2)  # a normal's rank correlation
    assert values[RATE].corr(values[GAIN], "spearman") == pytest.approx(expected, abs=0.06)


def test_flags_and_a_study_file_say_the_same(tmp_path):
    frame = experiment()
    frame.drop(columns="age").to_csv(tmp_path / "trials.csv", index=False)
    scores = frame.groupby("participant")["age"].first().rename("age.y")[1:]
    scores.to_csv(tmp_path / "people.csv")
    (tmp_path / "study.toml").write_text(f"""
        models = ["q-choice"]
        retest = "day"
        effects.{RATE} = "age.y"
        priors."{RATE}_effect[age.y]".sd = 0.2
        experiments = [{{ data = "trials.csv", people = "people.csv", require = "age.y" }}]
    """)
    words = [
        "fit",
        tmp_path / "trials.csv",
        "--people",
        tmp_path / "people.csv",
        "--model=q-choice",
    ]
    words += ["--retest=day", "--require=age.y", f"--effect={RATE}=age.y"]
    flags = arguments.parser().parse_args([*map(str, words), f"--prior={RATE}_effect[age.y].sd=.2"])
    for study in (tmp_path / "study.toml", keys.fit_study(flags)):
        (found,) = make_plan(read_study(study)).experiments
        population = Population(bind(found.models[0], found.data))
        assert population.people == PEOPLE - 1 and RATE in population.sessions
        assert population.mean_scale[population.mean_slices[RATE]][-1] == 0.2


def test_a_study_knows_its_saved_fit_of_payoffs_and_sessions_again(tmp_path):
    experiment().to_csv(file := tmp_path / "trials.csv", index=False)
    study = {"models": ["q-choice"], "retest": "day", "experiments": [{"data": str(file)}]}
    plan = make_plan(read_study(study))
    (wanted,) = _jobs(plan, Resources(1, None, False))[0].work.values()
    fit, _ = from_the_prior(plan.experiments[0].models[0], plan.experiments[0].data)
    fit.checkpoint(tmp_path / "fit.nc")
    assert identity_of(bl.load(tmp_path / "fit.nc")) == wanted
