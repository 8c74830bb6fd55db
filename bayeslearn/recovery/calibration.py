"""Simulation-based calibration (Talts et al. 2018; Modrák et al. 2025 for the log-likelihood).

Values drawn from the prior are a draw from the posterior of the data they generate, so their
ranks among the sampler's draws are uniform if simulator, likelihood and sampler are all right.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.stats import binomtest

from bayeslearn.catalogue.configure import as_model
from bayeslearn.catalogue.model import Model
from bayeslearn.display import Displayed
from bayeslearn.recovery.replicates import Check, Replicate, Replicates
from bayeslearn.recovery.truth import Simulation
from bayeslearn.results import quantities
from bayeslearn.results.posterior import coefficient_draws

INTERVAL, FAMILY_ERROR = 0.9, 0.05
# Half of the effective sample size that convergence demands, so these are as good as independent.
RANKED_DRAWS = 199
_FEW_REPLICATES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Displayed):
    """Whether posteriors on simulated data are as uncertain as they should be, and no more."""

    model: Model
    design: str
    replicates: Replicates

    @property
    def ranks(self) -> pd.DataFrame:
        """A row for each replicate and quantity: `rank` among `draws`, `pit` and `covered`."""
        return self.replicates.rows

    @property
    def threshold(self) -> float:
        """Bonferroni's level for each test, two to a quantity."""
        return FAMILY_ERROR / (2 * self.ranks["quantity"].nunique())

    @cached_property
    def table(self) -> pd.DataFrame:
        """For each quantity, the p-values of uniform ranks and of 90% coverage."""
        rows = []
        for name, part in () if self.ranks.empty else self.ranks.groupby("quantity", sort=False):
            uniform = float(array_stats.uniformity_test(part["pit"].to_numpy())[0])
            covered = binomtest(int(part["covered"].sum()), len(part), INTERVAL)
            coverage = (covered.statistic, *covered.proportion_ci(), covered.pvalue)
            passed = min(uniform, covered.pvalue) > self.threshold
            rows.append((name, part["level"].iloc[0], uniform, *coverage, passed))
        names = ("coverage", "coverage_lower", "coverage_upper", "coverage_p")
        columns = ["quantity", "level", "rank_p", *names, "passed"]
        return pd.DataFrame(rows, columns=columns).set_index("quantity")

    @property
    def passed(self) -> bool:
        """No test rejects, and no replicate is missing because it failed."""
        return bool(self.table["passed"].all()) and not self.replicates.counts["failed"]

    @property
    def verdict(self) -> str:
        table, count = self.table, len(self.replicates.status)
        tests = f"{2 * len(table)} tests of ranks and of {INTERVAL:.0%} coverage"
        rate = f"at a {FAMILY_ERROR:.0%} family-wise error rate"
        if not table["passed"].all():
            wrong = ", ".join(table.index[~table["passed"]])
            return f"Calibration failed for {wrong}, among {tests} {rate}."
        if not self.passed:
            return "Calibration is not established, because replicates failed."
        weak = f" With only {count} replicates, only a gross error would show."
        return f"Calibration passed: none of {tests} rejects {rate}." + weak * (
            count < _FEW_REPLICATES
        )

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield f"Calibration of {self.model.name} on simulated data: {self.design}"
        yield from (str(self.replicates), self.verdict)
        yield self.table[["rank_p", "coverage", "coverage_p", "passed"]].round(4)


def calibrate(
    model: str | Model, design: Any, replicates: int = 200, **options: Any
) -> Calibration:
    """Rank true values from the prior among posterior draws, and test that ranks are uniform.

    The group's parameters, the first participant's and the joint log-likelihood are ranked: a
    sampler that ignored the data would pass on parameters alone. Options are as in `recover`.
    """
    check = Check([(as_model(model), "prior")], design, **options)
    return Calibration(check.models[0], check.design, check.run("calibration", _ranks, replicates))


def _ranks(simulation: Simulation, replicate: Replicate) -> pd.DataFrame:
    fit = replicate.fit(simulation.population.likelihood.model, simulation.trials)
    likelihood, posterior = fit.likelihood, fit.posterior
    # People share a group, so only one of them can count as an independent case.
    true = quantities.distinct(simulation.values.isel(participant=[0]), simulation.population)
    names = quantities.labels(true, likelihood.parameters)
    draws = quantities.flat(posterior.isel(participant=[0])[list(true.data_vars)])
    kept = np.unique(np.linspace(0, len(draws) - 1, RANKED_DRAWS).round().astype(int))

    people = np.concatenate(coefficient_draws(likelihood, posterior))
    joint = np.array([likelihood.totals(x).sum() for x in (simulation.people, *people[kept])])
    values = np.append(quantities.flat(true), joint[0])
    rank = random_rank(values, np.column_stack([draws[kept], joint[1:]]), replicate.rng)
    # A rank spread evenly over its cell is exactly uniform on (0, 1).
    pit = (rank + replicate.rng.random(rank.size)) / (len(kept) + 1)
    lower, upper = quantities.central_interval(draws, INTERVAL)
    # Parameters are judged by the intervals that a fit reports, which use all of its draws.
    covered = (lower <= values[:-1]) & (values[:-1] <= upper)
    return pd.DataFrame(
        {
            "level": [*names["level"], "joint"],
            "quantity": [*names["quantity"], "log_likelihood"],
            "true": values,
            "rank": rank,
            "draws": len(kept),
            "pit": pit,
            "covered": np.append(covered, abs(pit[-1] - 0.5) < INTERVAL / 2),
        }
    ).sort_values("level", kind="stable")


def random_rank(values: np.ndarray, draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How many of the (draw, quantity) draws lie below each value, with ties broken at random."""
    if np.isnan(values).any() or np.isnan(draws).any():
        raise FloatingPointError("A true value or a draw is not a number.")
    return (draws < values).sum(axis=0) + rng.integers((draws == values).sum(axis=0) + 1)
