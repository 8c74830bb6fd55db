"""Fit a hierarchical model to trials."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import xarray as xr

from bayeslearn.atomic import check_writable
from bayeslearn.catalogue.model import Model
from bayeslearn.data.limits import within_limit
from bayeslearn.errors import check_cores
from bayeslearn.inference import arviz_groups
from bayeslearn.inference.cautions import cautions
from bayeslearn.inference.diagnostics import convergence
from bayeslearn.inference.fittable import check_fittable
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.posterior import capped, drift_reached
from bayeslearn.inference.result import Fit
from bayeslearn.inference.settings import MOST_VALUES, Settings, chosen_seed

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
        check_writable(Path(save))
    likelihood = bind(model, trials)
    check_fittable(likelihood)
    kept = chains * draws * len(likelihood.people) * likelihood.size
    what = "values to keep (chains × draws × people × coefficients)"
    within_limit(likelihood.model.name, kept, MOST_VALUES, what, "Ask for fewer draws.")
    # Imported late, so that bad input is refused without waiting for PyMC.
    from bayeslearn.inference.sampling import sample

    hierarchy, coded = Hierarchy(likelihood), likelihood.trials
    posterior, statistics, sampled, diagnostics = sample(hierarchy, settings, seed, cores, progress)
    derived = drift_reached(likelihood, sampled.people)
    posterior = posterior.assign(derived)
    checks = diagnostics.by_parameter | (convergence(posterior[list(derived)]) if derived else {})
    found = (*diagnostics.cautions, *cautions(hierarchy, posterior))
    groups = {
        "posterior": capped(hierarchy, posterior),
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
    )
    if save is not None:
        result.save(save, cores)
    return result
