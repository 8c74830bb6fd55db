"""`bl.build` is the model that `fit` samples, and PyMC's own tools work on it."""

from dataclasses import replace
from functools import cache, partial

import arviz as az
import cloudpickle
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.distributions.transforms import CholeskyCorrTransform
from scipy import stats
from scipy.differentiate import jacobian

import bayeslearn as bl
from bayeslearn import pymc_model
from bayeslearn.catalogue.population import Population
from bayeslearn.engine import group_map
from bayeslearn.fitting import target_of
from bayeslearn.inference.likelihood import bind
from bayeslearn.results.posterior import coefficient_draws, group_draws, named_draws, with_pairs
from bayeslearn.sampler.adaptation import adapt
from bayeslearn.sampler.density import Density
from bayeslearn.sampler.group import fit_group_map
from bayeslearn.sampler.person_modes import main_rows

BASIC = "delta-diffusion-basic"
QUIET = {"seed": 1, "cores": 1, "progress": False}
INTERPRETED = {"mode": "FAST_COMPILE"}
BY_TRIAL = {"learning_rate": "trial"}
THREE = ["learning_rate", "boundary", "non_decision"]


def simulated(model, participants=3, trials=60):
    """On the first design that suits the model."""
    for design in bl.DESIGNS:
        try:
            frame = bl.simulate(model, design, seed=2, participants=participants, trials=trials)
            return bind(model, frame).trials
        except bl.InputError:
            continue
    raise AssertionError(f"No design suits {model}.")


def pymcs_group(population, group):
    """PyMC's unconstrained values of the group, by variable."""
    point, (spreads, correlation) = {}, population.stated(group)
    for name, own in population.mean_slices.items() if population.is_group else ():
        point[f"{name}_group"], point[f"{name}_effect"] = group[own][0], group[own][1:]
        if name in population.likelihood.model.shared:
            continue
        logs = np.log(spreads[population.likelihood.columns[name]])
        count = len(population.sessions.get(name, [0]))
        point[f"{name}_spread"], point[f"{name}_effect_spread"] = (
            logs[:count].squeeze(),
            logs[count:],
        )
    for name, members, _ in population.blocks:
        factor = np.linalg.cholesky(correlation[np.ix_(members, members)])
        point[f"{name}_factor"] = unconstraining(len(members))(factor)
    return point


@cache
def unconstraining(size):
    factor = pt.matrix(shape=(size, size))
    return pytensor.function([factor], CholeskyCorrTransform(size).forward(factor), **INTERPRETED)


def log_volume(population, group):
    """Of the change from our coordinates to PyMC's, by finite differences."""

    def flat(x):
        return np.hstack(list(pymcs_group(population, x).values()))

    if not population.blocks:
        return 0.0
    found = jacobian(partial(np.apply_along_axis, flat, 0), group, initial_step=0.01, maxiter=1)
    return np.linalg.slogdet(found.df).logabsdet


@pytest.mark.parametrize(
    ("model", "people"),
    [
        *((name, 3) for name in bl.MODELS),
        pytest.param(bl.model(BASIC, correlated=THREE, effects={"boundary": "cue"}), 3, id="LKJ"),
        pytest.param(bl.model("q-choice", retest="day", effects=BY_TRIAL), 3, id="retest"),
        pytest.param(bl.model("q-choice", retest="day", correlated=True), 3, id="retest-LKJ"),
        pytest.param(bl.model(BASIC, shared="boundary"), 3, id="shared"),
        pytest.param(BASIC, 1, id="lone"),
    ],
)
def test_pymcs_density_is_the_samplers(model, people, monkeypatch):
    trials = simulated(model, people)
    target, rng = target_of(bind(model, trials)), np.random.default_rng(0)
    found = adapt(target, rng)[0][0]
    monkeypatch.setattr(pymc_model, "adapt", lambda *_: [[found]])
    built = bl.build(model, trials)
    log_density = built.compile_logp(sum=False, **INTERPRETED)
    main = replace(found.take(main_rows(found)), misfit=np.zeros(people))
    density, of_group = Density(main), fit_group_map(main)
    for position in rng.standard_normal((3, density.size)):
        group, log_jacobian = group_map.forward(of_group, position)
        values = pymcs_group(target.population, group)
        values["coefficients"] = position[len(group) :].reshape(people, -1)
        point = {built.rvs_to_values[x].name: np.array(values[x.name]) for x in built.free_RVs}
        expected = density.evaluate(position)[0] - log_jacobian
        expected -= log_volume(target.population, group)
        assert sum(map(np.sum, log_density(point))) == pytest.approx(expected, rel=0, abs=1e-9)


@pytest.mark.parametrize("whiten", [True, False])
def test_pymcs_own_tools_work(whiten):
    model = bl.model(BASIC, shared="lapse", correlated=THREE, effects={"boundary": "cue"})
    trials = simulated(model)
    likelihood = bind(model, trials)
    built = cloudpickle.loads(cloudpickle.dumps(bl.build(model, trials, whiten=whiten)))
    free = {rv.name for rv in built.free_RVs}
    assert {"boundary_group", "boundary_spread", "boundary_effect", "lapse_group"} <= free
    assert [rv.name for rv in built.observed_RVs] == ["responses"] and not built.potentials
    assert "boundary_group --> " in pm.model_to_mermaid(built)

    options = {"compile_kwargs": INTERPRETED}
    with built:
        trace = pm.sample_prior_predictive(300, random_seed=1, **options)
        prior = trace["prior"].to_dataset()
        assert (
            stats.kstest(prior["boundary_spread"][0], stats.gamma(2, scale=0.125).cdf).pvalue > 0.01
        )
        assert (
            stats.kstest(
                np.log(prior["boundary_group"][0]), stats.norm(np.log(1.5), 0.5).cdf
            ).pvalue
            > 0.01
        )
        trace["posterior"] = posterior = prior.isel(draw=slice(20))
        pm.compute_log_likelihood(trace, progressbar=False, **options)
        predicted = pm.sample_posterior_predictive(
            trace, random_seed=1, progressbar=False, **options
        )

    expected = likelihood.pointwise(coefficient_draws(likelihood, posterior)[0, 7])
    np.testing.assert_allclose(trace["log_likelihood"]["responses"][0, 7], expected[trials.scored])
    drawn = predicted["posterior_predictive"]["responses"]
    assert set(np.unique(drawn.sel(measure="response"))) == {0, 1}
    times = drawn.sel(measure="rt").values.reshape(20, 3, -1)
    slowest = np.quantile(times, 0.25, axis=2).ravel()
    assert (slowest > posterior["non_decision"].values.ravel()).all() and len(
        np.unique(times)
    ) == times.size


def test_other_responses_than_its_own_are_refused():
    built = bl.build(BASIC, simulated(BASIC), whiten=False)
    other = pm.observe(built, {"responses": built.rvs_to_values[built["responses"]].eval() + 0.1})
    with pytest.raises(AssertionError, match="only the responses that it was built with"):
        other.compile_logp(**INTERPRETED)(built.initial_point())


def test_a_correlated_posterior_is_that_of_the_plain_non_centred_model():
    fixed = {"sensitivity": 2, "drift_range": 4}
    model = bl.model(BASIC, fixed=fixed, shared="lapse", correlated=THREE)
    common = np.linspace(-1, 1, 6)
    values = {"boundary": 1.5 * np.exp(0.4 * common), "non_decision": 0.3 * np.exp(-0.4 * common)}
    frame = bl.simulate(model, "sewell2019", values, seed=2, participants=6, trials=20)
    ours = bl.fit(model, frame, draws=1000, **QUIET)
    with bl.build(model, frame, whiten=False):
        plain = pm.sample(
            1000, chains=4, cores=1, random_seed=1, quiet=True, nuts={"target_accept": 0.95}
        )["posterior"].to_dataset()
    names = [name for name in ours.posterior.data_vars if name in plain]
    assert len(names) == 12 and ours.diagnostics.ok
    pair = [with_pairs(posterior[names]) for posterior in (ours.posterior, plain)]
    logs = [np.log(x.assign(correlation=2 + x["correlation"])) for x in pair]
    for statistic, method in (("mean", "mean"), ("std", "sd")):
        one, other = (getattr(x, statistic)(("chain", "draw")) for x in logs)
        error = np.sqrt(sum(az.mcse(x, method=method) ** 2 for x in logs))
        scores = np.concatenate([x.values.ravel() for x in ((one - other) / error).values()])
        assert np.abs(scores).max() < 4
    table = ours.summary("correlations").set_index(["parameter", "parameter_other"])
    assert (
        table.loc[("boundary", "non_decision"), "median"] < -0.3 and (table["r_hat"] < 1.01).all()
    )


def test_correlations_are_drawn_from_lkj_and_survive_being_named():
    model, rng = bl.model(BASIC, correlated=True), np.random.default_rng(0)
    population = Population(bind(model, simulated(model)))
    groups = np.array([[population.draw_group(rng) for _ in range(2000)]])
    named = named_draws(population, groups, people := population.draw_people(rng, groups))
    for values in with_pairs(named)["correlation"].values[0].T:  # each is Beta(η - 1 + 6 / 2)
        assert stats.kstest((values + 1) / 2, stats.beta(4, 4).cdf).pvalue > 0.001
    np.testing.assert_allclose(group_draws(population, named), groups, atol=1e-8)
    pair = named["correlation"].sel(parameter="boundary", parameter_other="lapse").values[0]
    normal, columns = population.given(groups), population.likelihood.columns
    standard = ((people - normal.centres) / normal.spreads[:, :, None])[0]
    products = standard[..., columns["boundary"]] * standard[..., columns["lapse"]]
    assert np.polyfit(pair, products.mean(axis=(1, 2)), 1)[0] == pytest.approx(1, abs=0.15)
