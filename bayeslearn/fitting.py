"""Fit a hierarchical model to trials."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import joblib
import numpy as np
import xarray as xr

from bayeslearn.catalogue.hints import hints
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.data.limits import within_limit
from bayeslearn.display import progress_bar
from bayeslearn.engine.threads import sharing_cores
from bayeslearn.errors import check_cores
from bayeslearn.inference.fittable import check_fittable
from bayeslearn.inference.likelihood import Likelihood, bind
from bayeslearn.results import arviz_groups, maps, storage
from bayeslearn.results.cautions import cautions, unexpected_heaps
from bayeslearn.results.diagnostics import ARVIZ_NAMES, Diagnostics, convergence, diagnose
from bayeslearn.results.pooling import pooled
from bayeslearn.results.posterior import SAMPLE, capped, drift_reached, named_draws
from bayeslearn.results.result import Fit
from bayeslearn.results.rivals import with_rivals
from bayeslearn.sampler.adaptation import adapt
from bayeslearn.sampler.approximation import Target
from bayeslearn.sampler.settings import Settings
from bayeslearn.seeds import chosen_seed

MOST_VALUES = 250_000_000  # in a first attempt's draws: 2 GB
_LIBRARIES = ("bayeslearn", "pymc", "pytensor", "nutpie", "arviz", "numba", "numpy")


def fit(
    model: str | Model,
    trials: Any,
    *,
    seed: int | None = None,
    draws: int = Settings.draws,
    tune: int = Settings.tune,
    chains: int = Settings.chains,
    target_accept: float = Settings.target_accept,
    attempts: int = Settings.attempts,
    cores: int | None = None,
    progress: bool = True,
    save: str | Path | None = None,
) -> Fit:
    """Sample the posterior, and go on until it has converged or `attempts` have been made.

    Args:
        model: a model, or its name.
        trials: from `read_trials`, or anything that it reads without options.
        seed: gives the same draws on any number of cores. The fit records it, given or not.
        draws, tune: per chain, in the first attempt.
        cores: how many to use; by default, all. With two or more for each chain, a slow
            likelihood is shared among them.
        save: where to save the fit. It is checked before sampling starts.
    """
    settings, seed = Settings(draws, tune, chains, target_accept, attempts), chosen_seed(seed)
    check_cores(cores)
    if save is not None:
        storage.check_destination(Path(save))
    likelihood = bind(model, trials)
    check_fittable(likelihood)
    kept = chains * draws * len(likelihood.people) * likelihood.size
    what = "values to keep (chains × draws × people × coefficients)"
    within_limit(likelihood.model.name, kept, MOST_VALUES, what, "Ask for fewer draws.")
    # Imported late, so that bad input is refused without waiting for nutpie.
    from bayeslearn.sampler.sampling import sample

    target, coded = target_of(likelihood, cores or joblib.cpu_count()), likelihood.trials
    population, rng = target.population, np.random.default_rng(seed)

    def judge(draws: Any) -> tuple[xr.Dataset, xr.Dataset, Diagnostics]:
        if judged.get("draws") is not draws:
            posterior = named_draws(population, draws.group, draws.people)
            variables = {ARVIZ_NAMES[name]: (SAMPLE, x) for name, x in draws.statistics.items()}
            statistics = xr.Dataset(variables, {dim: posterior[dim] for dim in SAMPLE})
            judged["found"] = posterior, statistics, diagnose(posterior, statistics)
            judged["draws"] = draws
        return judged["found"]

    judged: dict[str, Any] = {}  # the last, which is usually asked for twice
    with _progress_bar(likelihood.model.name, progress, unexpected_heaps(likelihood)) as report:
        modes, faint = adapt(target, rng)
        runs = [
            sample(modes[k:] + modes[:k], settings, rng, lambda x: judge(x)[2].outcome, report)
            for k in range(len(modes))
        ]
        pool = pooled(runs, all(judge(run.draws)[2].ok for run in runs), rng)
    posterior, statistics, diagnostics = judge(pool.draws)
    attempted = tuple(attempt for run in runs for attempt in run.attempts)
    modes = [run.mode for run in runs] + faint
    diagnostics = with_rivals(replace(diagnostics, attempts=attempted), modes, pool)
    derived = drift_reached(likelihood, pool.draws.people)
    posterior = posterior.assign(derived)
    checks = diagnostics.by_parameter | (convergence(posterior[list(derived)]) if derived else {})
    found = (*diagnostics.cautions, *cautions(population, posterior))
    groups = {
        "posterior": capped(population, posterior, pool.draws.people),
        "sample_stats": arviz_groups.sample_stats(statistics),
        "observed_data": arviz_groups.observed_data(coded),
    }
    versions = {"python": python_version()} | {name: version(name) for name in _LIBRARIES}
    result = Fit(
        likelihood.model,
        coded,
        xr.DataTree.from_dict(groups),
        replace(diagnostics, cautions=found, by_parameter=checks),
        seed,
        settings,
        versions,
        maps.to_analyses(modes, pool.shares),
    )
    if save is not None:
        with storage.sparing_the_fit():
            result.save(save, cores)
    return result


def target_of(likelihood: Likelihood, cores: int = 1) -> Target:
    """A model and its trials as the sampler sees them."""
    declared = hints(likelihood)
    function = sharing_cores(likelihood.program, declared.starts[0])
    return Target(Population(likelihood), function, declared, cores)


@contextmanager
def _progress_bar(name: str, shown: bool, notes: list[str]) -> Iterator[Callable[..., None]]:
    """The time left is a lower bound: only the draws can show that more will be needed."""
    for note in notes if shown else ():
        print(f"{name}: {note}", file=sys.stderr)
    first = f"{name}: finding the posterior's modes"
    with progress_bar(shown, "at least", description=first, total=None) as update:
        yield lambda action, made, total: update(
            description=f"{name}: {action}", completed=made, total=total
        )
