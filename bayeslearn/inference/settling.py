"""Bring the group's values and the people's anchors into agreement, within one mode."""

from dataclasses import replace

import numpy as np

from bayeslearn.inference.anchor_fits import Cloud
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.group import newton_step
from bayeslearn.inference.person_modes import (
    add_modes,
    distinct_rows,
    drop_faint_modes,
    likely_starts,
)
from bayeslearn.inference.refinement import fit_to_draws, improve_anchors, remeasured
from bayeslearn.inference.survey import paired_normals
from bayeslearn.inference.walkers import Walkers

_MOST_STEPS, _CALM_STEPS = 15, 3
_NEWTON_POINTS = 64  # the walkers' latest
_WALK_ABOVE = 0.4  # the misfit that a tenth of the rows exceed
POORLY_MEASURED = 0.4  # the SD of a log spread


def settled(current: Approximation, rng: np.random.Generator) -> Approximation:
    return _with_outliers(_group_settled(current, rng), rng)


def _group_settled(current: Approximation, rng: np.random.Generator) -> Approximation:
    """Importance samples suffice where the anchors fit well. Elsewhere walkers are needed."""
    hierarchy = current.hierarchy
    points = 16 * hierarchy.likelihood.size + 48
    current = improve_anchors(current, rng, points)
    if hierarchy.is_large and (wide := _widened(current, np.inf, 3)):
        # Under a narrow spread nobody strays far enough to show that they differ, so steps that
        # start there stay there. From a wide one they come back unless the data hold them.
        current = add_modes(wide, likely_starts(wide, rng))
    elif np.quantile(current.misfit, 0.9) < _WALK_ABOVE:
        stepped = newton_step(current, paired_normals(current, rng, 32), walked=False)
        if _is_short(current, stepped):
            return improve_anchors(stepped, rng, points)
    current = _widened(current, np.inf, 1) or current  # quadratics alone shrink them too far
    current = _settled_by_walkers(current, Walkers(current, rng))
    # A spread that has widened can give someone a second mode, among the others on a plateau.
    return drop_faint_modes(with_modes_fitted(current, [], rng))


def _widened(current: Approximation, sds: float, top: float) -> Approximation | None:
    """Poorly measured spreads, raised by this many SDs but not beyond `top` prior means."""
    count, group = len(current.hierarchy.mean_location), current.group.copy()
    sd = np.sqrt(np.diag(current.covariance))[count:]
    unsure = sd > POORLY_MEASURED
    raised = np.minimum(group[count:] + sds * sd, np.log(top * current.hierarchy.spread_mean))
    group[count:][unsure] = np.maximum(raised, group[count:])[unsure]
    return replace(current, group=group) if unsure.any() else None


def _with_outliers(current: Approximation, rng: np.random.Generator) -> Approximation:
    """Add the modes that open when a chain tries a wide spread. It would be trapped in them."""
    wide = _widened(current, 2.5, 3) or current
    grown = with_modes_fitted(wide, likely_starts(wide, rng), rng, outliers=True)
    return current if grown is wide else remeasured(replace(grown, group=current.group), rng)


def with_modes_fitted(
    current: Approximation,
    starts: list[np.ndarray],
    rng: np.random.Generator,
    outliers: bool = False,
) -> Approximation:
    """As `add_modes`, with new anchors for everyone who gains a row."""
    fitted = grown = add_modes(current, starts, outliers)
    if grown is current:
        return current
    walkers, owner = Walkers(grown, rng), grown.anchor.owner
    for moves in (4, 10):
        fitted, _ = _walked(fitted, walkers, moves)
    gained = np.bincount(owner) > np.bincount(current.anchor.owner)
    return replace(fitted, anchor=grown.anchor.replaced(fitted.anchor, gained[owner]))


def _settled_by_walkers(current: Approximation, walkers: Walkers) -> Approximation:
    """Refit the anchors and step the group in turn, until its steps are within its own width."""
    calm, last_step = 0, np.zeros(len(current.group))
    for _ in range(_MOST_STEPS):
        before, points = _walked(current, walkers, 5)
        z, _ = before.anchor.locate(points[:, -_NEWTON_POINTS:], *before.prior)
        stepped = newton_step(before, z, walked=True)
        calm = calm + 1 if _is_short(before, stepped) else 0
        step = stepped.group - before.group
        # Short steps are mostly noise, and are averaged. One that turns back follows an overshoot.
        turned = step @ np.linalg.solve(stepped.covariance, last_step) < 0
        last_step = step / max(calm, 2 if turned else 1)
        current = replace(stepped, group=before.group + last_step)
        if calm == _CALM_STEPS:
            break
        distinct = distinct_rows(current)
        current = current.take(distinct)
        walkers.keep(distinct)
    return _long_walked(current, walkers)


def with_walked_anchors(current: Approximation, rng: np.random.Generator) -> Approximation:
    """The best anchors for the group's present values, which stay as they are."""
    walkers = Walkers(current, rng)
    return _long_walked(_walked(current, walkers, 5)[0], walkers)


def _long_walked(current: Approximation, walkers: Walkers) -> Approximation:
    return _walked(current, walkers, 6 + 2 * current.hierarchy.likelihood.size)[0]


def _walked(
    current: Approximation, walkers: Walkers, moves: int
) -> tuple[Approximation, np.ndarray]:
    points, gradients = walkers.walk(current, moves)
    cloud = Cloud(current.anchor, points, gradients, np.ones(points.shape[:2]), current.prior)
    anchor = fit_to_draws(current, cloud)
    return remeasured(replace(current, anchor=anchor), walkers.rng), points


def _is_short(before: Approximation, after: Approximation) -> bool:
    step = after.group - before.group
    return bool(step @ np.linalg.solve(after.covariance, step) <= max(2, len(step) / 4))
