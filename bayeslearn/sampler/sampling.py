"""Adapt, and then run chains for as long as the policy asks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayeslearn.sampler.adaptation import adapt, readapt
from bayeslearn.sampler.approximation import Approximation, Target
from bayeslearn.sampler.chains import Chains, Draws
from bayeslearn.sampler.constants import EARLY_DRAWS
from bayeslearn.sampler.density import Density
from bayeslearn.sampler.person_modes import with_tails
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
        density = Density(modes, target.cores // settings.chains)
        with Chains(density, plan, rng.spawn(settings.chains), target.cores, report) as chains:
            # New chains that diverge early are left there, if the policy would restart them.
            is_long = plan.draws > 2 * EARLY_DRAWS
            first = plan._replace(draws=EARLY_DRAWS, foreseen=plan.draws) if is_long else plan
            draws, made = chains.draw(first)
            early = Outcome(1, made.divergences or 0, 0)
            if is_long and not next_plan(early, [*attempts, made], settings):
                draws, made = chains.draw(plan)
            attempts.append(made)
            while (plan := next_plan(assess(draws), attempts, settings)) and not plan.changed:
                draws, made = chains.draw(plan, since=draws)
                attempts.append(made)
        for k, mode in enumerate(modes if plan else ()):
            group, people = draws.group[draws.mode == k], draws.people[draws.mode == k]
            modes[k] = readapt(with_tails(mode, people), group, draws.people, rng)
    return Sampled(draws, attempts, modes + faint)
