"""After each attempt: stop, draw more, or start afresh with something changed."""

from dataclasses import dataclass
from typing import NamedTuple

from bayeslearn.sampler import constants
from bayeslearn.sampler.settings import Settings

_FOR_MIXING = "restarted, for slow mixing"


class Plan(NamedTuple):
    action: str
    tune: int
    draws: int
    target_accept: float
    changed: str = ""  # what a restart does differently, in words; empty for any other attempt
    foreseen: int = 0  # the draws that convergence should take, if they are more than `draws`
    trajectory: float | None = None  # its length, unless it goes on until a U-turn


class Outcome(NamedTuple):
    """What is wrong with the draws so far."""

    shortfall: float  # how many times as many would meet the limits on R-hat and ESS
    divergences: int
    saturated_trees: int


@dataclass(frozen=True)
class Attempt:
    """One run of the chains, and why it was made."""

    action: str
    tune: int
    draws: int
    target_accept: float
    gradients: int
    likelihoods_per_person: float
    seconds: float
    divergences: int | None = None  # among its own new draws; format 1 did not record them
    changed: str = ""


def next_plan(outcome: Outcome, attempts: list[Attempt], settings: Settings) -> Plan | None:
    """Every restart changes a setting, since one with the same settings could only get lucky."""
    last, spent = attempts[-1], sum(attempt.gradients for attempt in attempts)
    if len(attempts) >= settings.attempts or spent >= settings.most_gradients:
        return None
    restarts = sum(attempt.action == _FOR_MIXING for attempt in attempts)
    length = None if restarts else constants.SHORT_TRAJECTORY
    same = Plan("drew more", last.tune, settings.draws, last.target_accept, trajectory=length)
    if outcome.divergences:
        accept = min((1 + last.target_accept) / 2, constants.MOST_ACCEPT)
        changed = f"smaller steps (target acceptance {accept:.3g}) and refitted maps"
        plan = same._replace(
            action="restarted, for divergences", target_accept=accept, changed=changed
        )
        return plan if accept > last.target_accept else None
    if outcome.shortfall <= 1 and not outcome.saturated_trees:
        return None
    # The first refit often mends a misplaced map, and so is tried before very long chains.
    needed = last.draws * max(constants.SAFETY * outcome.shortfall, constants.LEAST_GROWTH)
    if outcome.saturated_trees or needed > settings.most_draws / (1 if restarts else 2):
        if restarts >= constants.MOST_RESTARTS:
            return None
        changed = f"a longer warm-up{'' if restarts else ', longer trajectories'} and refitted maps"
        longer = last.tune + settings.tune // 2
        return Plan(_FOR_MIXING, longer, *same[2:4], changed)
    draws = min(needed, constants.MOST_GROWTH * last.draws)
    return same._replace(draws=int(draws), foreseen=int(needed))


def is_futile(outcome: Outcome, attempts: list[Attempt], settings: Settings) -> bool:
    """Whether new chains should end at their early look: to be restarted, or as beyond hope."""
    if plan := next_plan(outcome, attempts, settings):
        return bool(plan.changed)
    return len(attempts) > 1 and outcome.shortfall * attempts[-1].draws > settings.most_draws
