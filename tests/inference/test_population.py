"""The priors on correlations and reliabilities, against their definitions."""

import numpy as np
import pytest
from scipy import stats
from scipy.differentiate import jacobian

import bayeslearn as bl
from bayeslearn.catalogue.population import Population, pull_back
from bayeslearn.data.designs import schedule
from bayeslearn.data.trials import as_coded
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.results.posterior import group_draws, named_draws

RATE, GAIN = "learning_rate", "inverse_temperature"


def population_of(sessions=2, **options):
    frame = schedule("reversal", 1, 4, 12)
    frame["day"] = (frame["trial"] - 1) * sessions // 12
    model = bl.model("q-choice+decay", retest="day", **options)
    return Population(Likelihood(model, as_coded(frame, "choice", False)))


def prior_draws(population, count=1500):
    rng = np.random.default_rng(0)
    groups = np.array([[population.draw_group(rng) for _ in range(count)]])
    people = population.draw_people(rng, groups)
    return groups, people, named_draws(population, groups, people)


def follows(values, distribution):
    return stats.kstest(np.ravel(values), distribution.cdf).pvalue > 0.001


def test_reliability_is_flat_and_is_the_correlation_of_peoples_values():
    population = population_of(priors={RATE: {"spread": 0.6}})
    groups, people, named = prior_draws(population)
    reliability, spreads = named[f"{RATE}_reliability"].values[0], named[f"{RATE}_spread"].values[0]
    assert follows(reliability, stats.uniform(-1, 2))
    assert all(follows(x, stats.gamma(2, scale=0.3)) for x in spreads.T)
    np.testing.assert_allclose(group_draws(population, named), groups, atol=1e-7)

    # Each session's value as the likelihood uses it, on the first trial and on the last.
    likelihood = population.likelihood
    rates = np.array([likelihood.values(x)[0].reshape(4, 12)[:, [0, -1]] for x in people[0]])
    logit = stats.logistic.ppf
    z = (logit(rates) - logit(named[f"{RATE}_level"].values[0])[:, None]) / spreads[:, None]
    r = reliability[:, None]
    assert follows(z[..., 0], stats.norm)
    assert follows((z[..., 1] - r * z[..., 0]) / np.sqrt(1 - r**2), stats.norm)


def test_one_matrix_covers_the_correlated_parameters_in_every_session():
    population = population_of(3, correlated=[RATE, GAIN])
    groups, _, named = prior_draws(population, 600)
    assert named["correlation"].shape[2:] == (6, 6)
    between = named["correlation"].sel(parameter=f"{RATE}[day=0]", parameter_other=f"{RATE}[day=2]")
    np.testing.assert_array_equal(
        named[f"{RATE}_reliability"].sel(session_pair="day=0, day=2"), between
    )
    assert follows(between, stats.beta(4, 4, -1, 2))  # η - 1 + 6 / 2
    assert follows(named["decay_reliability"][..., 2], stats.beta(1.5, 1.5, -1, 2))
    np.testing.assert_allclose(group_draws(population, named), groups, atol=1e-7)


@pytest.mark.parametrize("sessions", [2, 3])
def test_gradients_and_the_stated_prior(sessions):
    population = population_of(sessions, correlated=[RATE, GAIN], effects={GAIN: "trial"})
    rng = np.random.default_rng(1)
    group, other = population.draw_group(rng), population.draw_group(rng)
    normal = population.given(group)
    slopes = tuple(rng.standard_normal(x.shape) for x in normal)

    def both(x):
        fields = zip(population.given(x), slopes, strict=True)
        return [population.log_prior(x)[0], sum((a * b).sum() for a, b in fields)]

    found = jacobian(lambda x: np.apply_along_axis(both, 0, x), group, initial_step=1e-3, maxiter=1)
    np.testing.assert_allclose(population.log_prior(group)[1], found.df[0], atol=1e-6)
    by_group = pull_back(population.arrays, group, normal, slopes)
    np.testing.assert_allclose(by_group, found.df[1], atol=1e-6)

    def stated(x):
        spreads, matrix = population.stated(x)
        means = stats.norm(population.mean_location, population.mean_scale)
        gammas = stats.gamma(2, scale=population.spread_mean / 2)
        lkj = np.linalg.slogdet(matrix[np.ix_(population.correlated, population.correlated)])[1]
        return means.logpdf(x[population.means]).sum() + gammas.logpdf(spreads).sum() + lkj

    change = population.log_stated_prior(group) - population.log_stated_prior(other)
    assert change == pytest.approx(stated(group) - stated(other))
