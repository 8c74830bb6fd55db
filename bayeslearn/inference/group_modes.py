"""Give the group a map for each mode in which another parameter carries people's differences.

People who learn little may all have low learning rates, for instance, or all have high discounts.
Each reading has its own wide spread, and chains that were whitened for one seldom reach the other.
"""

from dataclasses import replace

import numpy as np

from bayeslearn.inference.approximation import Approximation, Regions
from bayeslearn.inference.modes import Rival, quietly, reanchor, rough_rounds
from bayeslearn.inference.refinement import anchored_afresh
from bayeslearn.inference.settling import POORLY_MEASURED, with_walked_anchors
from bayeslearn.inference.survey import paired_normals, survey

_FEWEST_PEOPLE = 12  # fewer cannot pin a spread firmly enough to give it two modes
_WIDE = 3.0  # times a spread's prior mean
_HELD_ROUNDS, _FREE_ROUNDS = 6, 4
_APART = 5.0  # SDs of the wider of two log spreads
_FAINT, _ROUGHLY_FAINT = 7.0, 16.0  # log units below the dominant mode
_SHALLOWEST_VALLEY = 2.0  # log units
_HEIGHT_POINTS = 300
_MOST_MODES = 3
_ENOUGH_DRAWS = 200  # to re-anchor on


@quietly
def find_modes(modes: list[Approximation], rng: np.random.Generator) -> list[Approximation]:
    """These modes, and those found by widening each poorly measured spread of the first."""
    first = modes[0]
    if len(first.hierarchy.loading) < _FEWEST_PEOPLE:
        return modes
    for k in np.flatnonzero(_log_spreads(first)[1] > POORLY_MEASURED).tolist():
        found = _from_wide(first, k, rng)
        # It may only be slow to come back.
        if not (_is_new(found, modes) and _is_new(found := rough_rounds(found, rng, 8), modes)):
            continue
        found = with_walked_anchors(found, rng)
        kept = _largest([*modes, found])
        others = (mode for mode in kept if mode is not found)
        if found in kept and all(_valley(x, found, rng) > _SHALLOWEST_VALLEY for x in others):
            modes = kept
    return modes


def _from_wide(current: Approximation, k: int, rng: np.random.Generator) -> Approximation:
    """Hold spread k wide, around its prior's median, until the rest has adapted. Then let go."""
    hierarchy, column = current.hierarchy, current.hierarchy.individual[k]
    means = hierarchy.loading[:, column].any(axis=0)

    def held(moved: Approximation) -> Approximation:
        group = moved.group.copy()
        group[: len(means)][means] = hierarchy.mean_location[means]
        group[len(means) + k] = np.log(_WIDE * hierarchy.spread_mean[k])
        return replace(moved, group=group)

    # The old anchors know nothing of these values, and would pull the group straight back.
    starts, current = current.regions.centres.copy(), held(current)
    starts[:, column] = current.prior[0][:, column]
    current = anchored_afresh(current, np.ones(len(starts), bool), starts)
    for _ in range(_HELD_ROUNDS):
        current = rough_rounds(held(current), rng, 1)
    return rough_rounds(current, rng, _FREE_ROUNDS)


def _log_spreads(mode: Approximation) -> tuple[np.ndarray, np.ndarray]:
    """Their values and their SDs."""
    count = len(mode.hierarchy.mean_location)
    return mode.group[count:], np.sqrt(np.diag(mode.covariance))[count:]


def _gaps(one: Approximation, other: Approximation) -> np.ndarray:
    """How far each of one's log spreads lies above the other's, in its own SDs."""
    values, sds = _log_spreads(one)
    return (values - _log_spreads(other)[0]) / sds


def _is_new(candidate: Approximation, modes: list[Approximation]) -> bool:
    """Only spreads count, since two searches can end far apart on one ridge of the means."""
    is_apart = all(_gaps(candidate, mode).max() > _APART for mode in modes)
    return is_apart and candidate.log_evidence > modes[0].log_evidence - _ROUGHLY_FAINT


def _log_height(mode: Approximation) -> float:
    """As `log_evidence`, but from many points and under exactly these values of the group."""
    z = paired_normals(mode, np.random.default_rng(0), _HEIGHT_POINTS)
    seen = survey(mode, mode.anchor, mode.prior_at(mode.group), z)
    return replace(mode, log_masses=seen.log_masses).log_evidence


def _valley(one: Approximation, other: Approximation, rng: np.random.Generator) -> float:
    """How far below the lower of the two the posterior lies midway. A mere shoulder has none."""
    (means, spreads), ends = one.split(np.array([one.group, other.group])), (one, other)
    middle = np.concatenate([means.mean(axis=0), np.log(spreads.mean(axis=0))])
    between = with_walked_anchors(replace(one, group=middle), rng)
    return min(map(_log_height, ends)) - _log_height(between)


def _log_ratios(modes: list[Approximation]) -> np.ndarray:
    """Each mode's log mass, less the largest."""
    masses = np.array([_log_height(mode) for mode in modes])
    masses += np.linalg.slogdet([mode.covariance for mode in modes]).logabsdet / 2
    return masses - masses.max()


def _largest(modes: list[Approximation]) -> list[Approximation]:
    shortfalls = -_log_ratios(modes)
    return [modes[k] for k in shortfalls.argsort()[:_MOST_MODES] if shortfalls[k] < _FAINT]


def regions(modes: list[Approximation]) -> Regions:
    """A Gaussian bump for each mode, over the log spreads that set the modes apart.

    A mode pins its own wide spreads. How narrow it leaves the others is hardly measured.
    """
    gaps = np.array([np.max([_gaps(one, other) for other in modes], axis=0) for one in modes])
    sds = np.where(gaps > _APART / 2, [_log_spreads(mode)[1] for mode in modes], 1.0)
    weights = np.zeros((len(modes), len(modes[0].group)))
    weights[:, len(modes[0].hierarchy.mean_location) :] = (gaps > _APART / 2).any(axis=0) / sds**2
    precisions = weights[:, None] * np.eye(weights.shape[1])
    return Regions(np.array([mode.group for mode in modes]), precisions, -np.log(sds).sum(axis=1))


def _nearest(modes: list[Approximation], group: np.ndarray) -> np.ndarray:
    """The mode that each draw belongs to."""
    centres, precisions, heights = regions(modes)
    offsets = group[..., None, :] - centres
    squares = np.einsum("...mi,mij,...mj->...m", offsets, precisions, offsets)
    return (heights - squares / 2).argmax(axis=-1)


def reanchor_modes(
    modes: list[Approximation], group: np.ndarray, people: np.ndarray, rng: np.random.Generator
) -> list[Approximation]:
    """Re-anchor each mode on its own part of (chain, draw, ...) draws, and look for more."""
    nearest, moved = _nearest(modes, group), []
    for k, mode in enumerate(modes):
        own = nearest == k
        enough = own.sum() >= min(_ENOUGH_DRAWS, own.size)
        chains = [(g[x], p[x]) for g, p, x in zip(group, people, own, strict=True) if x.any()]
        moved.append(reanchor(mode, chains, rng) if enough else mode)
    return find_modes(moved, rng)


def lesser_modes(modes: list[Approximation], group: np.ndarray) -> list[Rival]:
    """Every mode but the one with the most draws."""
    shares = np.bincount(_nearest(modes, group).ravel(), minlength=len(modes)) / group[..., 0].size
    main, ratios = shares.argmax(), _log_ratios(modes)
    return [
        Rival(_set_apart(mode, modes[main]), ratios[k] - ratios[main], shares[k])
        for k, mode in enumerate(modes)
        if k != main
    ]


def _set_apart(mode: Approximation, main: Approximation) -> dict[str, float]:
    """The mode's values of the three medians or spreads that differ most from the main one's."""
    hierarchy, (means, spreads) = mode.hierarchy, mode.split(mode.group)
    gaps = (mode.group - main.group) ** 2 / np.diag(mode.covariance + main.covariance)
    found = {}
    for name, parameter in hierarchy.likelihood.parameters.items():
        k = hierarchy.mean_slices[name].start
        found[name] = gaps[k], parameter.from_link(means[k])
        for k in np.flatnonzero(hierarchy.individual == hierarchy.likelihood.columns[name].start):
            found[f"{name}_spread"] = gaps[len(means) + k], spreads[k]
    return {name: float(found[name][1]) for name in sorted(found, key=lambda x: -found[x][0])[:3]}
