from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import bayeslearn as bl
from bayeslearn.catalogue.population import Population
from bayeslearn.inference.likelihood import bind
from bayeslearn.results.diagnostics import Diagnostics, Problem
from bayeslearn.results.posterior import named_draws
from bayeslearn.sampler.settings import Settings

UNCONVERGED = (Problem("few draws", "Too few draws.", "Short chains.", "Draw more."),)


def _made_up_fit(model, trials, chains=4, draws=100, medians=None, converged=True):
    """A fit with strongly autocorrelated chains that were never sampled."""
    likelihood, rng = bind(model, trials), np.random.default_rng(0)
    population, start = Population(likelihood), likelihood.start(medians)
    walk = rng.normal(0, 0.05, (chains, draws, *start.shape))
    for i in range(1, draws):
        walk[:, i] += 0.8 * walk[:, i - 1]
    means = rng.normal(population.mean_location, 0.1, (chains, draws, len(population.mean_scale)))
    spreads = rng.gamma(20, 0.02, (chains, draws, len(population.individual)))
    scored = np.flatnonzero(likelihood.trials.scored)
    groups = {
        "posterior": named_draws(population, population.pack(means, spreads), start + walk),
        "observed_data": xr.Dataset(coords={"trial": scored}),
    }
    diagnostics = Diagnostics(1, 1, 400, 400, 0, 0, 3, 1, () if converged else UNCONVERGED)
    trace = xr.DataTree.from_dict(groups)
    return bl.Fit(likelihood.model, likelihood.trials, trace, diagnostics, 1, Settings(), {})


@pytest.fixture(scope="session")
def made_up_fit():
    return _made_up_fit


@pytest.fixture(scope="session")
def choices():
    """Simulated, with participants whose names are markup and a formula."""
    frame = bl.simulate("delta-choice", "sewell2019", seed=1, participants=8, trials=60)
    names = {"1": "<script>", "2": "=1+1"}
    return frame.assign(participant=frame["participant"].astype(str).replace(names))


@pytest.fixture(scope="session")
def timed():
    return bl.simulate("delta-diffusion", "sewell2019", seed=2, participants=3, trials=40)


@pytest.fixture(scope="session")
def ratings():
    return bl.simulate("distributed", "chow-3", seed=3, participants=2, trials=28)


@pytest.fixture(scope="session")
def sampled():
    def sample(model, trials, **options):
        return bl.fit(model, trials, seed=1, attempts=1, progress=False, cores=1, **options)

    return sample


@pytest.fixture(scope="session")
def learner(sampled, choices):
    return sampled("delta-choice", choices)


@pytest.fixture(scope="session")
def comparison(learner, sampled, choices):
    slow = bl.model("delta-choice", fixed={"learning_rate": 0.002}, name="<b>slow</b>")
    return bl.compare([sampled(slow, choices, draws=150), learner], cores=1)


@pytest.fixture
def with_terms():
    def given(fit, elpd, pareto_k=0.0):
        zeros = np.zeros(len(elpd))
        values = {"elpd_loo": elpd, "lppd": elpd, "p_waic": zeros, "pareto_k": zeros + pareto_k}
        terms = xr.Dataset({name: ("trial", x) for name, x in values.items()})
        return replace(fit, analyses={"trial_terms": terms})

    return given
