"""Give a person a row for each mode of their own posterior.

A person's fastest responses may be lapses or decisions, for instance, with a different
non-decision time for each reading. A chain would rarely cross from one to the other.
"""

from dataclasses import replace

import numpy as np

from bayeslearn.inference.anchor import apply, flat_anchor
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.climbing import climb

MOST_MODES = 4
_FAINT = 6.0  # modes this many log units below a person's best are left to the tails
_SAME_MODE = 10.0  # squared distance, in SDs


def add_modes(current: Approximation, starts: list[np.ndarray]) -> Approximation:
    """Climb from the group's centre and from (person, coefficient) `starts`. Add any new peaks."""
    likelihood, (row_centres, spreads) = current.hierarchy.likelihood, current.prior
    people, owner, regions = likelihood.people, current.anchor.owner, current.regions
    main = _main_rows(current)
    centres, middles = row_centres[main], regions.centres[main]
    starts = [middles, centres, *starts]
    tiled = np.tile(people, len(starts))
    peaks, precisions, masses = climb(
        likelihood, tiled, np.vstack(starts), centres[tiled], spreads, steps=8
    )

    new = []
    for person in people:
        rows, candidates = np.flatnonzero(owner == person), np.flatnonzero(tiled == person)
        known = [(regions.centres[row], regions.precisions[row]) for row in rows]
        for candidate in sorted(candidates[1:], key=lambda x: -masses[x]):
            if (
                len(known) >= MOST_MODES
                or not masses[candidate] > masses[candidates].max() - _FAINT
            ):
                break
            gaps = [(peaks[candidate] - centre, precision) for centre, precision in known]
            if min(gap @ apply(precision, gap) for gap, precision in gaps) > _SAME_MODE:
                known.append((peaks[candidate], precisions[candidate]))
                new.append(candidate)
    if not new:
        return current

    owners = tiled[new]
    anchor = flat_anchor(likelihood).take(owners)
    anchor = anchor.with_quadratic(precisions[new], peaks[new], centres[owners], spreads)
    lead = np.nan_to_num(masses[new] - masses[owners]).clip(-_FAINT, _FAINT)
    grown = replace(
        current,
        anchor=current.anchor.joined(anchor),
        log_masses=np.concatenate([current.log_masses, current.log_masses[main[owners]] + lead]),
        misfit=np.concatenate([current.misfit, np.ones(len(new))]),
    )
    return _take(grown, np.argsort(grown.anchor.owner, kind="stable"))


def drop_faint_modes(current: Approximation) -> Approximation:
    return _take(current, np.flatnonzero(current.shares > np.exp(-_FAINT)))


def main_modes(current: Approximation) -> Approximation:
    return _take(current, _main_rows(current))


def _main_rows(current: Approximation) -> np.ndarray:
    owner, people = current.anchor.owner, current.hierarchy.likelihood.people
    return np.lexsort((-current.log_masses, owner))[np.searchsorted(owner, people)]


def _take(current: Approximation, rows: np.ndarray) -> Approximation:
    return replace(
        current,
        anchor=current.anchor.take(rows),
        log_masses=current.log_masses[rows],
        misfit=current.misfit[rows],
    )


def likely_starts(current: Approximation, rng: np.random.Generator) -> list[np.ndarray]:
    """Each person's main mode, moved to where another may lie, and a draw from the group."""
    likelihood, main = current.hierarchy.likelihood, _main_rows(current)
    middles = current.regions.centres[main]
    moves: list[dict] = [{x: v} for x, p in likelihood.parameters.items() for v in p.rival_starts]
    if {"non_decision", "lapse"} <= likelihood.parameters.keys():
        moves += [
            {"non_decision": 0.85 * likelihood.rt_quantile(share), "lapse": share + 0.002}
            for share in (0.0, 0.02, 0.08, 0.25)
        ]
    starts = [middles.copy() for _ in moves]
    for start, move in zip(starts, moves, strict=True):
        for name, value in move.items():
            start[:, likelihood.columns[name].start] = likelihood.parameters[name].to_link(value)
    return [*starts, rng.normal(*current.prior)[main]]
