"""The schedule of adaptation. Every step takes approximations and returns better ones."""

from dataclasses import replace

import numpy as np

from bayeslearn.sampler import constants
from bayeslearn.sampler.approximation import Approximation, Target
from bayeslearn.sampler.group import newton_step
from bayeslearn.sampler.group_modes import (
    distinct,
    from_start,
    from_wide,
    is_new,
    poorly_measured,
    refined,
)
from bayeslearn.sampler.person_modes import distinct_rows, with_person_modes
from bayeslearn.sampler.pilot import Pilot, run_pilot, start_pilot

# Trial points may lie absurdly far out. They overflow, get no weight, and are of no concern.
_quietly = np.errstate(over="ignore", invalid="ignore")


@_quietly
def adapt(target: Target, rng: np.random.Generator) -> tuple[list[Approximation], ...]:
    """The modes of the group that deserve maps, the largest first; and those too faint to."""
    found = distinct([from_start(target, start) for start in target.hints.starts])
    if len(found) > 1:
        found = distinct([refined(mode, rng) for mode in found])
    starts = [mode.components.centres for mode in found] + target.hints.starts
    modes, faint = [_settled(found[0], starts, rng)], []
    is_few = target.population.people < constants.FEWEST_PEOPLE
    unsure = () if is_few else poorly_measured(modes[0])
    for other in (*found[1:], *(from_wide(modes[0], k, rng) for k in unsure)):
        if other.log_mass < modes[0].log_mass - constants.ROUGHLY_FAINT:
            faint += [other] if other in found else []
        elif is_new(other, modes) and is_new(other := refined(other, rng), modes):
            modes = distinct([*modes, _settled(other, starts, rng)])
    count = sum(mode.log_mass > modes[0].log_mass - constants.FAINT for mode in modes)
    count = min(count, constants.MOST_GROUP_MODES)
    return modes[:count], modes[count:] + faint


def _settled(current: Approximation, starts: list, rng: np.random.Generator) -> Approximation:
    """Refit the maps and step the group in turn, until its steps are within its own width."""
    current = with_person_modes(_widened(current, 1), starts, rng)  # quadratics shrink spreads
    pilot, calm, last_step = start_pilot(current, rng), 0, np.zeros(len(current.group))
    for _ in range(constants.MOST_ROUNDS):
        before, pilot = run_pilot(current, pilot, constants.SHORT_PILOT, rng)
        stepped = newton_step(before.measured(rng), pilot.points)
        step = stepped.group - before.group
        force = np.linalg.solve(stepped.covariance, step)
        calm = calm + 1 if force @ step <= max(2, constants.CALM_STEP * len(step)) else 0
        # Short steps are mostly noise, and are averaged. One that turns back follows an overshoot.
        last_step = step / max(calm, 2 if force @ last_step < 0 else 1)
        current = replace(stepped, group=before.group + last_step)
        rows = distinct_rows(current)
        current, pilot = current.take(rows), Pilot(*(x[rows] for x in pilot))
        if calm == constants.CALM_ROUNDS:
            break
    current = current.take(np.flatnonzero(current.shares > np.exp(-constants.FAINT)))
    return _finished(current, [], rng)


def _widened(current: Approximation, sds: float) -> Approximation:
    """With poorly measured spreads this many SDs higher, unless that is wider than wide."""
    group, unsure = current.group.copy(), poorly_measured(current)
    widest = np.maximum(current.target.population.prior_middle + np.log(constants.WIDE), group)
    group[unsure] = np.minimum(group + sds * current.sd, widest)[unsure]
    return replace(current, group=group)


def _finished(current: Approximation, starts: list, rng: np.random.Generator) -> Approximation:
    """Add the modes that open when a chain tries a wide spread, and fit all maps with care."""
    grown = with_person_modes(_widened(current, constants.WIDE_SDS), starts, rng)
    current = replace(grown, group=current.group)
    pilot = start_pilot(current, rng)
    for moves in (constants.SHORT_PILOT, constants.LONG_PILOT):
        current, pilot = run_pilot(current, pilot, moves, rng)
        current = current.measured(rng, constants.PILOT_CHAINS * moves // 4)
    # A map may follow a ridge that is open under the widened prior, and shut under the group's own.
    narrow = current.measured(rng, prior=current.target.population.given(current.group))
    return replace(current, misfit=np.maximum(current.misfit, narrow.misfit))


@_quietly
def readapt(
    current: Approximation, group: np.ndarray, people: np.ndarray, rng: np.random.Generator
) -> Approximation:
    """Weigh in this mode's draws of the group, and seek modes wherever each chain took people."""
    trust = len(group) / (len(group) + constants.DRAWS_PER_DIMENSION * group.shape[1] + 1)
    middle = current.group + trust * (group - current.group).sum(axis=0) / max(len(group), 1)
    scatter = (group - middle).T @ (group - middle) / max(len(group), 1)
    moved = replace(
        current, group=middle, covariance=trust * scatter + (1 - trust) * current.covariance
    )
    scores = (people - people.mean(axis=(0, 1))) / people.std(axis=(0, 1))
    farthest = np.nansum(scores**2, axis=3, keepdims=True).argmax(axis=1, keepdims=True)
    outermost = np.take_along_axis(people, farthest, axis=1)[:, 0]
    return _finished(moved, [*np.median(people, axis=1), *outermost], rng)
