"""Adapt, and then run chains for as long as the policy asks."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayeslearn.sampler.adaptation import adapt, readapt
from bayeslearn.sampler.approximation import Approximation, Target
from bayeslearn.sampler.chains import Chains, Draws
from bayeslearn.sampler.constants import EARLY_DRAWS
from bayeslearn.sampler.density import Density
from bayeslearn.sampler.policy import Attempt, Outcome, Plan, next_plan
from bayeslearn.sampler.settings import Settings


class Sampled(NamedTuple):
    draws: Draws
    attempts: list[Attempt]
    modes: list[Approximation]  # those that `draws.mode` counts, and then any too faint to sample


def sample(
    target: Target,
    settings: Settings,
    rng: np.random.Generator,
    assess: Callable[[Draws], Outcome],
    report: Callable[[str, int, int], None],
) -> Sampled:
    """`assess` judges an attempt's draws. `report` gets (action, steps made, steps in all)."""
    modes, faint = adapt(target, rng)
    attempts: list[Attempt] = []
    plan: Plan | None = Plan("sampling", settings.tune, settings.draws, settings.target_accept)
    while plan:
        density, drawn, spent = Density(modes, target.cores // settings.chains), 0, 0
        rngs, rows = rng.spawn(settings.chains), density.rows / target.population.people
        with Chains(density, plan, rngs, target.cores, report) as chains:
            while plan and not (drawn and plan.changed):
                began = time.perf_counter()
                # New chains that diverge early are left there, if the policy would restart them.
                early = [EARLY_DRAWS] if not drawn and plan.draws > 2 * EARLY_DRAWS else []
                for count in (*early, plan.draws):
                    draws = chains.draw(plan._replace(draws=count))
                    diverging, gradients = (
                        draws.statistics["diverging"],
                        int(draws.gradients[:, -1].sum()),
                    )
                    cost = gradients - spent, rows, time.perf_counter() - began
                    made = Attempt(
                        plan.action,
                        plan.tune,
                        count,
                        plan.target_accept,
                        *cost,
                        int(diverging[:, drawn:].sum()),
                        plan.changed,
                    )
                    if made.divergences and next_plan(
                        Outcome(1, made.divergences, 0), [*attempts, made], settings
                    ):
                        break
                attempts.append(made)
                plan, drawn, spent = next_plan(assess(draws), attempts, settings), count, gradients
        if plan:
            modes = [readapt(mode, draws, draws.mode == k, rng) for k, mode in enumerate(modes)]
    return Sampled(draws, attempts, modes + faint)
