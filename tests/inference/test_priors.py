"""The default priors, simulated, give behaviour that people could show, and plenty of variety."""

import numpy as np

import bayeslearn as bl
from bayeslearn.catalogue.population import Population
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.simulation import coded_schedule, simulate_trials


def prior_studies(name, design, count=300):
    model, rng = bl.model(name), np.random.default_rng(0)
    likelihood = Likelihood(model, coded_schedule(model, design, rng, 4, 200))
    population = Population(likelihood)
    for _ in range(count):
        people = population.draw_people(rng, population.draw_group(rng))
        yield simulate_trials(likelihood, likelihood.values(people), rng)


def test_choices_and_times_are_plausible():
    studies = [
        (np.median(x.time), np.mean(x.response == np.sign(x.probability - 0.5)))
        for x in prior_studies("delta-diffusion", "sewell2019")
    ]
    (fast, low), (slow, high) = np.quantile(studies, [0.05, 0.95], axis=0)
    assert 0.2 < fast < 0.45 and 1.2 < slow < 3
    assert 0.5 < low < 0.6 and 0.75 < high < 0.95


def test_ratings_range_from_guessing_to_accurate():
    for name in ("simple-delta", "distributed"):
        errors = [np.abs(x.response - x.outcome).mean() for x in prior_studies(name, "chow-3", 100)]
        accurate, guessing = np.quantile(errors, [0.05, 0.95])
        assert 5 < accurate < 20 and 30 < guessing < 40
