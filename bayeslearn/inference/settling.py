"""Bring the group's values and the people's anchors into agreement, within one mode."""

from dataclasses import replace

import numpy as np

from bayeslearn.inference.anchor import Placement
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.group import newton_step
from bayeslearn.inference.person_modes import add_modes, drop_faint_modes, likely_starts
from bayeslearn.inference.refinement import fit_to_draws, improve_anchors, remeasured
from bayeslearn.inference.survey import paired_normals
from bayeslearn.inference.walkers import Walkers

_MOST_STEPS, _CALM_STEPS = 15, 3
_WALK_ABOVE = 0.4  # the misfit that a tenth of the rows exceed
_LARGE_GROUP = 40  # in a smaller one, chains cross between narrow and wide spreads unaided
_POORLY_MEASURED = 0.4  # the SD of a log spread


def settled(current: Approximation, rng: np.random.Generator) -> Approximation:
    """Importance samples suffice where the anchors fit well. Elsewhere walkers are needed."""
    hierarchy, count = current.hierarchy, len(current.hierarchy.mean_location)
    points = 16 * hierarchy.likelihood.size + 48
    current = improve_anchors(current, rng, points)
    unsure = np.diag(current.covariance)[count:] > _POORLY_MEASURED**2
    if len(hierarchy.loading) >= _LARGE_GROUP and unsure.any():
        # Under a narrow spread nobody strays far enough to show that they differ, so steps that
        # start there stay there. From a wide one they come back unless the data hold them.
        group = current.group.copy()
        group[count:][unsure] = np.log(3 * hierarchy.spread_mean[unsure])
        current = replace(current, group=group)
        current = add_modes(current, likely_starts(current, rng))
    elif np.quantile(current.misfit, 0.9) < _WALK_ABOVE:
        stepped = newton_step(current, paired_normals(current, rng, 32), walked=False)
        if _is_short(current, stepped):
            return improve_anchors(stepped, rng, points)
    return drop_faint_modes(_settled_by_walkers(current, Walkers(current, rng)))


def _settled_by_walkers(current: Approximation, walkers: Walkers) -> Approximation:
    """Refit the anchors and step the group in turn, until its steps are within its own width."""
    calm = 0
    for _ in range(_MOST_STEPS):
        before, points = _walked(current, walkers, 6)
        z = Placement(before.anchor, *before.prior, 64).locate(points[:, -64:])
        stepped = newton_step(before, z, walked=True)
        calm = calm + 1 if _is_short(before, stepped) else 0
        # Short steps are mostly noise, and are averaged.
        current = replace(
            stepped, group=before.group + (stepped.group - before.group) / max(calm, 1)
        )
        if calm == _CALM_STEPS:
            break
    # A spread that has widened can give someone a second mode, among the others on a plateau.
    if (grown := add_modes(current, [])) is not current:
        walkers = Walkers(grown, walkers.rng)
        current = _walked(_walked(grown, walkers, 4)[0], walkers, 6)[0]
    return _walked(current, walkers, 6 + 2 * current.hierarchy.likelihood.size)[0]


def _walked(
    current: Approximation, walkers: Walkers, moves: int
) -> tuple[Approximation, np.ndarray]:
    points, gradients = walkers.walk(current, moves)
    anchor = fit_to_draws(current, points, gradients, np.ones(points.shape[:2]))
    return remeasured(replace(current, anchor=anchor), walkers.rng), points


def _is_short(before: Approximation, after: Approximation) -> bool:
    step = after.group - before.group
    return bool(step @ np.linalg.solve(after.covariance, step) <= max(2, len(step) / 4))
