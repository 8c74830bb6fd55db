"""Find the posterior's dominant mode from several starts, and name its rivals."""

from dataclasses import dataclass

import numpy as np

from bayeslearn.inference.anchor import flat_anchor
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.climbing import climb
from bayeslearn.inference.group import follow_anchors
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.person_modes import add_modes, drop_faint_modes, likely_starts
from bayeslearn.inference.refinement import from_draws, improve_anchors, remeasured, rescued
from bayeslearn.inference.settling import settled, with_modes_fitted


@dataclass(frozen=True)
class Rival:
    """Another mode: the group's values that set it apart, and its log mass less the dominant's."""

    medians: dict[str, float]
    log_ratio: float
    share: float = 0.0  # of the draws


# Trial points may lie absurdly far out. They overflow, get no weight, and are of no concern.
quietly = np.errstate(over="ignore", invalid="ignore")


@quietly
def approximate(
    hierarchy: Hierarchy, rng: np.random.Generator
) -> tuple[Approximation, list[Rival]]:
    """An approximation around the dominant mode, and the other modes that were found."""
    likelihood = hierarchy.likelihood
    starts: list[dict[str, float]] = [{}]
    starts += [{x: v} for x, p in likelihood.parameters.items() for v in p.rival_starts]
    found = [rough_rounds(_first_guess(hierarchy, start), rng, 4) for start in starts]
    best = max(found, key=lambda x: x.log_evidence)
    # Starts that still disagree may only be slow on a ridge, so they get longer to meet.
    if any(_apart(x, best) for x in found):
        found = [rough_rounds(x, rng, 8) if x is best or _apart(x, best) else x for x in found]
        best = max(found, key=lambda x: x.log_evidence)

    rivals: list[Approximation] = []
    for other in sorted(found, key=lambda x: -x.log_evidence):
        failed = not other.log_evidence > -1e50  # someone had no finite point at all
        if not failed and all(_apart(other, known) for known in (best, *rivals)):
            rivals.append(other)
    final = rough_rounds(best, rng, 2)
    final = add_modes(final, [*(x.regions.centres for x in found), *likely_starts(final, rng)])
    for _ in range(3):
        final = improve_anchors(final, rng, _few_points(hierarchy))
    final = settled(drop_faint_modes(final), rng)
    return final, [Rival(_apart(x, best), x.log_evidence - best.log_evidence) for x in rivals]


def _few_points(hierarchy: Hierarchy) -> int:
    return 6 * hierarchy.likelihood.size + 12


def rough_rounds(current: Approximation, rng: np.random.Generator, rounds: int) -> Approximation:
    """Refit the anchors to a few points, and let the group follow them, this many times."""
    for _ in range(rounds):
        current = follow_anchors(improve_anchors(current, rng, _few_points(current.hierarchy)))
    return rescued(current)


def _first_guess(hierarchy: Hierarchy, medians: dict[str, float]) -> Approximation:
    likelihood = hierarchy.likelihood
    start = likelihood.start(medians)
    means = np.zeros(len(hierarchy.mean_location))
    spreads = hierarchy.spreads(hierarchy.spread_mean)
    for name, columns in likelihood.columns.items():
        spreads[columns] = np.maximum(spreads[columns], likelihood.parameters[name].prior.sd / 2)
        if hierarchy.is_group:
            means[hierarchy.mean_slices[name].start] = start[:, columns.start].mean()
    peaks, precisions, masses = climb(likelihood, likelihood.people, start, start, spreads, steps=8)
    anchor = flat_anchor(likelihood).with_quadratic(precisions, peaks, start, spreads)
    group = np.concatenate([means, np.log(hierarchy.spread_mean)])
    guess = Approximation(
        hierarchy, anchor, group, np.eye(len(group)), masses, np.zeros(len(peaks))
    )
    return follow_anchors(guess, steps=6)


def _apart(one: Approximation, other: Approximation) -> dict[str, float]:
    """One's medians, for the parameters on which it is far from the other."""
    likelihood = one.hierarchy.likelihood
    here, there = (np.median(x.regions.centres, axis=0) for x in (one, other))
    variance = np.zeros(likelihood.size)
    for x in (one, other):
        loading = x.hierarchy.loading.mean(axis=0)
        count = loading.shape[1]
        variance += np.diag(loading @ x.covariance[:count, :count] @ loading.T)
        if not x.hierarchy.is_group:
            variance += np.diag(np.linalg.inv(x.anchor.curvature[0] + np.diag(x.prior[1] ** -2)))
    far = np.abs(here - there) > np.maximum(1.0, 3 * np.sqrt(variance))
    medians = {
        name: likelihood.parameters[name].from_link(np.array([here, there])[:, columns.start])
        for name, columns in likelihood.columns.items()
        if far[columns.start]
    }
    # Beside a ceiling, values far apart on the link scale are all but the same.
    return {name: float(a) for name, (a, b) in medians.items() if abs(a - b) > 0.05 * abs(b)}


@quietly
def reanchor(
    current: Approximation, chains: list[tuple[np.ndarray, np.ndarray]], rng: np.random.Generator
) -> Approximation:
    """Re-anchor on each chain's (group, people) draws, looking for modes where each has been."""
    moved = from_draws(current, *map(np.concatenate, zip(*chains, strict=True)))
    starts = [np.median(people, axis=0) for _, people in chains]
    return remeasured(with_modes_fitted(moved, starts, rng), rng)
