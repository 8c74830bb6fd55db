"""Run chains in one mode of the group for as long as the policy asks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayeslearn.sampler.adaptation import readapt
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.chains import Chains, Draws
from bayeslearn.sampler.constants import EARLY_DRAWS, SHORT_TRAJECTORY
from bayeslearn.sampler.density import Density
from bayeslearn.sampler.person_modes import with_tails
from bayeslearn.sampler.policy import Attempt, Outcome, Plan, is_futile, next_plan
from bayeslearn.sampler.settings import Settings


class Sampled(NamedTuple):
    draws: Draws
    attempts: list[Attempt]
    mode: Approximation  # as last refitted
    density: Density


def sample(
    modes: list[Approximation],
    settings: Settings,
    rng: np.random.Generator,
    assess: Callable[[Draws], Outcome],
    report: Callable[[str, int, int], None],
) -> Sampled:
    """Of the first of these modes. `report` gets (action, steps made, steps in all)."""
    mode, cores, attempts = modes[0], modes[0].target.cores, list[Attempt]()
    usual = settings.tune, settings.draws, settings.target_accept
    plan: Plan | None = Plan("sampling", *usual, trajectory=SHORT_TRAJECTORY)
    while plan:
        density = Density(mode, modes, cores // settings.chains)
        with Chains(density, plan, rng.spawn(settings.chains), cores, report) as chains:
            is_long = plan.draws > 2 * EARLY_DRAWS
            first = plan._replace(draws=EARLY_DRAWS, foreseen=plan.draws) if is_long else plan
            draws, made = chains.draw(first)
            if is_long and not is_futile(assess(draws), [*attempts, made], settings):
                draws, made = chains.draw(plan)
            attempts.append(made)
            while (plan := next_plan(assess(draws), attempts, settings)) and not plan.changed:
                draws, made = chains.draw(plan, since=draws)
                attempts.append(made)
        if plan:
            refined = with_tails(mode, np.concatenate(draws.people))
            mode = readapt(refined, np.concatenate(draws.group), draws.people, rng)
    return Sampled(draws, attempts, mode, density)
