"""Sample until the diagnostics pass or the budget is spent, treating each symptom as it needs."""

import time
from dataclasses import dataclass, replace

import joblib
import numpy as np
import xarray as xr
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.chains import Chains, dispersed_start, run_chains
from bayeslearn.inference.density import Density
from bayeslearn.inference.diagnostics import SMALLEST_ESS, Attempt, Diagnostics, Problem, diagnose
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.modes import Rival, approximate, reanchor
from bayeslearn.inference.posterior import SAMPLE, named_draws
from bayeslearn.inference.settings import Settings

_PILOT_TUNE, _PILOT_DRAWS = 50, 80
_CLOSE_RIVAL = -5.0  # a mode with more log mass than this, against the dominant one, matters


@dataclass(frozen=True)
class _Plan:
    action: str
    tune: int
    draws: int
    target_accept: float
    continues: bool = False


def sample(
    hierarchy: Hierarchy, settings: Settings, seed: int, cores: int | None, progress: bool
) -> tuple[xr.Dataset, xr.Dataset, np.ndarray, Diagnostics]:
    """(named draws, sampler statistics, people's coefficients, diagnostics)."""
    rng, attempts = np.random.default_rng(seed), []
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=Console(stderr=True), disable=not progress, transient=True)
    name = hierarchy.likelihood.model.name
    task = bar.add_task(f"{name}: finding the posterior's modes", total=None)

    def run(density: Density, plan: _Plan, starts: np.ndarray | None = None) -> Chains:
        began, done = time.perf_counter(), [0] * settings.chains
        bar.reset(task, total=settings.chains * (plan.tune + plan.draws))
        bar.update(task, description=f"{name}: {plan.action}")

        def advance(chain: int, finished: int) -> None:
            done[chain] = finished
            bar.update(task, completed=sum(done))

        if starts is None:
            starts = np.stack([dispersed_start(density, rng) for _ in range(settings.chains)])
        sizes = {"tune": plan.tune, "draws": plan.draws, "target_accept": plan.target_accept}
        chains = run_chains(
            density,
            starts,
            rng,
            cores=cores or joblib.cpu_count(),
            advance=advance if progress else None,
            **sizes,  # type: ignore[arg-type]
        )
        cost = chains.gradients, density.rows / len(hierarchy.loading), time.perf_counter() - began
        attempts.append(Attempt(plan.action, plan.tune, plan.draws, plan.target_accept, *cost))
        return chains

    with bar:
        approximation, rivals = approximate(hierarchy, rng)
        density = Density(approximation)
        if _needs_pilot(approximation):
            pilot = run(density, _Plan("pilot run, to anchor on", _PILOT_TUNE, _PILOT_DRAWS, 0.8))
            density = Density(reanchor(approximation, pilot.group, pilot.people, rng))

        plan = _Plan("sampling", settings.tune, settings.draws, settings.target_accept)
        chains = run(density, plan)
        for remaining in reversed(range(settings.attempts)):
            means, spreads = density.approximation.split(chains.group)
            posterior = named_draws(hierarchy, means, spreads, chains.people)
            statistics = xr.Dataset(
                {key: (SAMPLE, x) for key, x in chains.statistics.items()},
                {dim: posterior[dim] for dim in SAMPLE},
            )
            diagnostics = diagnose(posterior, statistics)
            remedy = _remedy(diagnostics, plan, chains.group.shape[1], settings)
            if remedy is None or not remaining:
                break
            plan = remedy
            if plan.continues:
                chains = chains.extended(run(density, plan, chains.last))
            else:
                density = Density(reanchor(density.approximation, chains.group, chains.people, rng))
                chains = run(density, plan)

    diagnostics = _with_rivals(replace(diagnostics, attempts=tuple(attempts)), rivals)
    return posterior, statistics, chains.people, diagnostics


def _needs_pilot(approximation: Approximation) -> bool:
    """Where many people's anchors fit poorly, so does the group's normal approximation."""
    return bool(np.median(approximation.misfit) > 0.3)


def _remedy(found: Diagnostics, last: _Plan, drawn: int, settings: Settings) -> _Plan | None:
    symptoms = {problem.symptom for problem in found.problems} - {"few chains"}
    if not symptoms:
        return None
    needed = int(1.5 * drawn * SMALLEST_ESS / max(min(found.ess_bulk, found.ess_tail), 1))
    most = settings.most_draws
    if symptoms == {"few draws"} and needed <= max(4 * drawn, 2000) and drawn < most:
        more = min(max(needed - drawn, drawn // 2), most - drawn)
        return _Plan(
            "too few effective draws: drew more", settings.tune, more, last.target_accept, True
        )
    draws = int(np.clip(needed // 2, drawn, min(2 * drawn, most)))
    if "divergences" in symptoms:
        smaller = 1 - (1 - last.target_accept) / 2.5
        return _Plan("divergences: re-anchored, with smaller steps", settings.tune, draws, smaller)
    return _Plan("slow mixing: re-anchored", settings.tune, draws, last.target_accept)


def _with_rivals(diagnostics: Diagnostics, rivals: list[Rival]) -> Diagnostics:
    problems, cautions = list(diagnostics.problems), list(diagnostics.cautions)
    for rival in rivals:
        where = ", ".join(f"{name} ≈ {value:.3g}" for name, value in rival.medians.items())
        finding = (
            f"There is a rival mode at {where}, about {-rival.log_ratio:.0f} log units below the "
            "mode that was sampled."
        )
        if rival.log_ratio > _CLOSE_RIVAL:
            cause = "The data do not choose between the two."
            problems.append(Problem("modes", finding, cause, "Rule one out with a prior."))
        else:
            cautions.append(finding)
    modes = tuple({"medians": x.medians, "log_ratio": float(x.log_ratio)} for x in rivals)
    return replace(
        diagnostics, problems=tuple(problems), cautions=tuple(cautions), rival_modes=modes
    )
