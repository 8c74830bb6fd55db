"""A finished fit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.records import with_code
from bayeslearn.data.coded import CodedTrials
from bayeslearn.display import Displayed
from bayeslearn.engine.stages import Learner
from bayeslearn.errors import InputError
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.results import arviz_groups, pointwise, storage, summary
from bayeslearn.results.diagnostics import Diagnostics
from bayeslearn.results.posterior import SAMPLE, coefficient_draws
from bayeslearn.sampler.settings import Settings

Summary = Literal[
    "group", "individual", "conditions", "effects", "contrasts", "correlations", "reliability"
]


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Displayed):
    """The posterior of one model for one experiment."""

    model: Model
    trials: CodedTrials
    trace: xr.DataTree  # for ArviZ
    diagnostics: Diagnostics
    seed: int
    settings: Settings
    versions: dict[str, str]
    # Results worked out from the draws. They are saved with the fit, and not worked out again.
    analyses: dict[str, xr.Dataset] = field(default_factory=dict)

    @property
    def posterior(self) -> xr.Dataset:
        return self.trace["posterior"].to_dataset()

    @property
    def n_draws(self) -> int:
        return math.prod(self.trace["posterior"].sizes[dim] for dim in SAMPLE)

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.model, self.trials)

    def coefficients(self, count: int | None = None) -> np.ndarray:
        """(chain, draw, person, coefficient) draws for `likelihood`: all, or about `count`."""
        thinned = slice(None, None, max(1, self.n_draws // count) if count else 1)
        return coefficient_draws(self.likelihood, self.posterior.isel(draw=thinned))

    def summary(self, level: Summary = "group", interval: float = 0.95) -> pd.DataFrame:
        """Posterior medians and equal-tailed intervals (`lower`, `upper`), means and SDs.

        "conditions" has each person's value in each condition or session. "effects" are on the
        link scale, and "contrasts" are differences between the group's medians.
        """
        checks = self.diagnostics.by_parameter
        return summary.table(level, self.likelihood, self.posterior, checks, interval)

    @property
    def trial_terms(self) -> xr.Dataset:
        """The LOO and WAIC terms of each scored trial."""
        return arviz_groups.by_trial(self.trials, self.scores("trial_terms"))

    def scores(
        self, name: Literal["trial_terms", "draw_terms"], cores: int | None = None
    ) -> xr.Dataset:
        """One of the results of `pointwise.score`, which is run if it has not been."""
        if name not in self.analyses:
            self.analyses.update(pointwise.score(self.likelihood, self.posterior, cores))
        return self.analyses[name]

    def kept(self, name: str, work: Callable[[], xr.Dataset]) -> xr.Dataset:
        """One of `analyses`, which is worked out if it is not there."""
        if name not in self.analyses:
            self.analyses[name] = work()
        return self.analyses[name]

    def with_log_likelihood(self) -> xr.DataTree:
        """A copy of `trace` with the draws x trials array that `az.loo` reads. It can be large."""
        values = pointwise.log_likelihood_array(self.likelihood, self.posterior)
        coords = {dim: self.posterior[dim] for dim in SAMPLE}
        terms = xr.Dataset({"response": ((*SAMPLE, "trial"), values)}, coords)
        trace = self.trace.copy()
        trace["observed_data"] = arviz_groups.observed_data(self.trials)
        trace["log_likelihood"] = arviz_groups.by_trial(self.trials, terms)
        return trace

    def save(self, path: str | Path, cores: int | None = None) -> None:
        """Write one netCDF file, atomically. `cores` work out any LOO terms that it still lacks."""
        storage.check_destination(Path(path))
        # The draws reach the disk first, so that nothing done with them can lose them.
        if "trial_terms" not in self.analyses:
            self.checkpoint(Path(path))
            self.scores("trial_terms", cores)
        self.checkpoint(Path(path))

    def checkpoint(self, path: Path) -> None:
        """Write the fit as it stands, over whatever is there, and work nothing out."""
        storage.write(path, **{name: getattr(self, name) for name in self.__dataclass_fields__})

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        trials = self.trials
        yield (
            f"{self.model.name} fitted to {len(trials):,} {'simulated ' * trials.simulated}trials "
            f"of {len(trials.participants):,} people ({trials.source})"
        )
        yield repr(self.diagnostics)
        yield self.summary()[["symbol", "median", "lower", "upper", "r_hat"]].round(3)


def load(path: str | Path, *, learner: Learner | Model | None = None) -> Fit:
    """Open a saved fit. Nothing in the file is run as code.

    A fit of a user-written learner needs that `learner` again to work out anything new.
    """
    parts = storage.read(Path(path))
    if learner is None:
        return Fit(**parts)
    parts["model"] = with_code(parts["model"], learner)
    fit = Fit(**parts)
    if "draw_terms" in fit.analyses:
        first = coefficient_draws(fit.likelihood, fit.posterior.isel(chain=[0], draw=[0]))[0, 0]
        saved = fit.analyses["draw_terms"]["log_likelihood"].values[0, 0]
        if not np.isclose(found := fit.likelihood.totals(first).sum(), saved, rtol=1e-6):
            raise InputError(
                f"That is not the learner that {path} was fitted with: it gives another "
                f"log-likelihood for the first draw ({found:.6g}, against {saved:.6g})."
            )
    return fit
