"""Sample until the diagnostics pass or the budget is spent, treating each symptom as it needs."""

import time
from dataclasses import replace
from typing import NamedTuple

import joblib
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from bayeslearn.inference.chains import Chains, Draws
from bayeslearn.inference.diagnostics import (
    GROUP_R_HAT,
    INDIVIDUAL_R_HAT,
    SMALLEST_ESS,
    Attempt,
    Diagnostics,
    Problem,
    Symptom,
    diagnose,
)
from bayeslearn.inference.group_modes import find_modes, lesser_modes, reanchor_modes
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.mixed_density import density_of
from bayeslearn.inference.modes import Rival, approximate
from bayeslearn.inference.posterior import SAMPLE, named_draws
from bayeslearn.inference.settings import Settings

_CLOSE_RIVAL = -5.0  # a mode with more log mass than this, against the dominant one, matters
_EARLY_DRAWS, _SLOW = 100, 0.1  # when new chains are first looked at; a poor ESS per draw
_MOST_ACCEPT = 0.99
_FOR_MIXING = "restarted, for slow mixing"
_AFFORDABLE_PEOPLE = 150


class Sampled(NamedTuple):
    posterior: xr.Dataset
    statistics: xr.Dataset
    draws: Draws
    diagnostics: Diagnostics


class _Runner:
    """Runs chains under a progress bar, and keeps a record of each attempt."""

    def __init__(
        self, hierarchy: Hierarchy, settings: Settings, cores: int | None, bar: Progress
    ) -> None:
        self.hierarchy, self.cores, self.bar = hierarchy, cores or joblib.cpu_count(), bar
        self.settings, self.name = settings, hierarchy.likelihood.model.name
        self.task = bar.add_task(f"{self.name}: finding the posterior's modes", total=None)
        self.attempts: list[Attempt] = []

    def within(self, attempts: int = 1, gradients: int = 0) -> bool:
        """Whether the budget allows this many more attempts, after this many more gradients."""
        spent = gradients + sum(attempt.gradients for attempt in self.attempts)
        allowed = len(self.attempts) + attempts <= self.settings.attempts
        budget = self.settings.most_gradients
        if sum(attempt.action == _FOR_MIXING for attempt in self.attempts) >= 2:
            # The trouble lies in the posterior itself, and a large group would take hours to fail.
            budget = int(budget * min(_AFFORDABLE_PEOPLE / len(self.hierarchy.loading), 1))
        return allowed and spent < budget

    def draw(self, chains: Chains, count: int, action: str, changed: str) -> Draws:
        """New chains are looked at early, and left there if they had better start afresh."""
        began, before = time.perf_counter(), chains.gradients
        total = self.settings.chains * (chains.tune + count)
        self.bar.reset(self.task, total=total, description=f"{self.name}: {action}")

        def until(length: int) -> Draws:
            return chains.draw(
                length, self.cores, lambda x: self.bar.update(self.task, completed=x)
            )

        early = until(_EARLY_DRAWS) if not before and count > 2 * _EARLY_DRAWS else None
        abandoned = (
            early
            and self.within(2, chains.gradients)
            and self.is_hopeless(early, chains.target_accept)
        )
        draws = early if early and abandoned else until(count)
        rows = chains.density.rows / len(self.hierarchy.loading)
        cost = chains.gradients - before, rows, time.perf_counter() - began
        made = draws.group.shape[1]
        first = self.attempts[-1].draws if before else 0
        diverged = int(draws.statistics["diverging"][:, first:].sum())
        self.attempts.append(
            Attempt(action, chains.tune, made, chains.target_accept, *cost, diverged, changed)
        )
        return draws

    def is_hopeless(self, early: Draws, accept: float) -> bool:
        """Slow mixing counts only at first: a posterior that stays slow needs long chains."""
        ess = array_stats.ess(early.group, chain_axis=0, draw_axis=1).min(initial=np.inf)
        slow = not self.attempts and ess < _SLOW * early.statistics["diverging"].size
        return bool(slow or (accept < _MOST_ACCEPT and early.statistics["diverging"].any()))

    def judge(self, chains: Chains, count: int, action: str, changed: str = "") -> Sampled:
        draws = self.draw(chains, count, action, changed)
        means, spreads = chains.density.approximation.split(draws.group)
        posterior = named_draws(self.hierarchy, means, spreads, draws.people)
        variables = {name: (SAMPLE, x) for name, x in draws.statistics.items()}
        statistics = xr.Dataset(variables, {dim: posterior[dim] for dim in SAMPLE})
        return Sampled(posterior, statistics, draws, diagnose(posterior, statistics))


def sample(
    hierarchy: Hierarchy, settings: Settings, seed: int, cores: int | None, progress: bool
) -> Sampled:
    rng = np.random.default_rng(seed)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=Console(stderr=True), disable=not progress, transient=True
    ) as bar:
        runner = _Runner(hierarchy, settings, cores, bar)
        hierarchy.likelihood.threads = runner.cores
        approximation, rivals = approximate(hierarchy, rng)
        modes = find_modes([approximation], rng)
        action, changed, tune, accept = "sampling", "", settings.tune, settings.target_accept
        while True:
            density = density_of(modes, runner.cores // settings.chains)
            with Chains(density, rng, settings.chains, tune, accept) as chains:
                result = runner.judge(chains, settings.draws, action, changed)
                while runner.within() and (longer := _longer(result, settings)):
                    result = runner.judge(chains, longer, "drew more")
            symptoms = _symptoms(result.diagnostics)
            if not symptoms or not runner.within():
                break
            if "divergences" not in symptoms:
                action, changed, tune = _FOR_MIXING, "a longer warm-up", tune + settings.tune // 2
            elif accept < _MOST_ACCEPT:
                accept = min((1 + accept) / 2, _MOST_ACCEPT)
                action = "restarted, for divergences"
                changed = f"smaller steps (target acceptance {accept:.3g})"
            else:  # another try could only get lucky
                break
            changed += ", and a parameterisation refitted to the discarded draws"
            modes = reanchor_modes(modes, result.draws.group, result.draws.people, rng)

    if len(modes) > 1:
        rivals += lesser_modes(modes, result.draws.group)
    diagnostics = replace(result.diagnostics, attempts=tuple(runner.attempts))
    return result._replace(diagnostics=_with_rivals(diagnostics, rivals))


def _symptoms(diagnostics: Diagnostics) -> set[Symptom]:
    return {problem.symptom for problem in diagnostics.problems} - {"few chains"}


def _longer(result: Sampled, settings: Settings) -> int | None:
    """How many draws to go on to, if more of the same is all that is needed."""
    found, drawn = result.diagnostics, result.draws.group.shape[1]
    symptoms = _symptoms(found)
    if not symptoms or symptoms - {"few draws", "disagreement"} or drawn >= settings.most_draws:
        return None
    if drawn < settings.draws:  # they were abandoned
        return None
    # R-hat's excess over 1 falls in proportion to the number of draws, as 1 / ESS does.
    shortfall = max(
        SMALLEST_ESS / max(min(found.ess_bulk, found.ess_tail), 1),
        (found.group_r_hat - 1) / (GROUP_R_HAT - 1),
        (found.individual_r_hat - 1) / (INDIVIDUAL_R_HAT - 1),
    )
    needed = drawn * max(1.2 * shortfall, 1.4)
    return int(min(needed, 2 * drawn)) if needed <= settings.most_draws else None


def _with_rivals(diagnostics: Diagnostics, rivals: list[Rival]) -> Diagnostics:
    problems, cautions = list(diagnostics.problems), list(diagnostics.cautions)
    for rival in rivals:
        where = ", ".join(f"{name} ≈ {value:.3g}" for name, value in rival.medians.items())
        finding = (
            f"There is a rival mode at {where}, about {-rival.log_ratio:.0f} log units below the "
            "mode that was sampled."
        )
        if rival.share:
            cautions.append(
                f"The posterior has a lesser mode at {where}. The estimates include it: it holds "
                f"{100 * rival.share:.2g}% of the draws."
            )
        elif rival.log_ratio > _CLOSE_RIVAL:
            cause = "The data do not choose between the two."
            problems.append(Problem("modes", finding, cause, "Rule one out with a prior."))
        else:
            cautions.append(finding)
    modes = tuple(
        {"medians": x.medians, "log_ratio": float(x.log_ratio)} for x in rivals if not x.share
    )
    return replace(
        diagnostics, problems=tuple(problems), cautions=tuple(cautions), rival_modes=modes
    )
