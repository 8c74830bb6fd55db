"""Give a person a row for each mode of their own posterior.

A person's fastest responses may be lapses or decisions, for instance, with a different
non-decision time for each reading. A chain would rarely cross from one to the other.
"""

from dataclasses import replace

import numpy as np

from bayeslearn.inference.anchor import apply, flat_anchor
from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.climbing import climb
from bayeslearn.inference.likelihood import LAPSE_SHARES

MOST_MODES = 4
_FAINT = 6.0  # modes this many log units below a person's best are left to the tails
_SAME_MODE, _SAME_PEAK = 10.0, 0.5  # squared distances, in SDs


def add_modes(
    current: Approximation, starts: list[np.ndarray], outliers: bool = False
) -> Approximation:
    """Climb from the group's centre and from (person, coefficient) `starts`. Add any new peaks.

    With `outliers`, a peak is judged as if the spreads could adapt to it.
    """
    likelihood, (row_centres, spreads) = current.hierarchy.likelihood, current.prior
    people, owner, regions = likelihood.people, current.anchor.owner, current.regions
    main = _main_rows(current)
    centres, middles = row_centres[main], regions.centres[main]
    starts = [middles, centres, *starts]
    tiled = np.tile(people, len(starts))
    peaks, precisions, masses = climb(
        likelihood, tiled, np.vstack(starts), centres[tiled], spreads, steps=8
    )

    faint = _FAINT
    if outliers:
        faint, masses = _FAINT / 2, masses + _spreads_adapting(current, peaks - centres[tiled])

    new = []
    for person in people:
        rows, candidates = np.flatnonzero(owner == person), np.flatnonzero(tiled == person)
        known = [(regions.centres[row], regions.precisions[row]) for row in rows]
        for candidate in sorted(candidates[1:], key=lambda x: -masses[x]):
            if len(known) >= MOST_MODES or not masses[candidate] > masses[candidates].max() - faint:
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
    return grown.take(np.argsort(grown.anchor.owner, kind="stable"))


def _spreads_adapting(current: Approximation, offsets: np.ndarray) -> np.ndarray:
    """The gain in log mass from replacing the group's normal by the t that the others predict.

    Offsets from the centre come a start at a time, and the first start is the main mode.
    """
    hierarchy, people = current.hierarchy, len(current.hierarchy.loading)
    squares = (offsets / current.prior[1])[:, hierarchy.individual] ** 2
    freedom = (0.5 / np.diag(current.covariance)[len(hierarchy.mean_location) :]).clip(4)
    others = np.maximum(freedom + 1 - squares[:people], freedom / 4)
    others = np.tile(others, (len(offsets) // people, 1))
    return (squares - (freedom + 1) * np.log1p(squares / others)).sum(axis=1) / 2


def distinct_rows(current: Approximation) -> np.ndarray:
    """The rows that do not climb to the same peak as a larger row of the same person."""
    owner, (centres, spreads) = current.anchor.owner, current.prior
    kept, rows = np.ones(len(owner), bool), np.flatnonzero(np.bincount(owner)[owner] > 1)
    if rows.size:
        rows = rows[np.lexsort((-current.log_masses[rows], owner[rows]))]
        likelihood, starts = current.hierarchy.likelihood, current.regions.centres[rows]
        peaks, precisions, _ = climb(likelihood, owner[rows], starts, centres[rows], spreads, 8)
        for back in range(1, MOST_MODES):
            gaps = peaks[back:] - peaks[:-back]
            close = (gaps * apply(precisions[:-back], gaps)).sum(axis=1) < _SAME_PEAK
            kept[rows[back:][close & (owner[rows[back:]] == owner[rows[:-back]])]] = False
    return np.flatnonzero(kept)


def drop_faint_modes(current: Approximation) -> Approximation:
    return current.take(np.flatnonzero(current.shares > np.exp(-_FAINT)))


def main_modes(current: Approximation) -> Approximation:
    return current.take(_main_rows(current))


def _main_rows(current: Approximation) -> np.ndarray:
    owner, people = current.anchor.owner, current.hierarchy.likelihood.people
    return np.lexsort((-current.log_masses, owner))[np.searchsorted(owner, people)]


def likely_starts(current: Approximation, rng: np.random.Generator) -> list[np.ndarray]:
    """Each person's main mode, moved to where another may lie, and a draw from the group."""
    likelihood, main = current.hierarchy.likelihood, _main_rows(current)
    middles = current.regions.centres[main]
    moves: list[dict] = [{x: v} for x, p in likelihood.parameters.items() for v in p.rival_starts]
    if {"non_decision", "lapse"} <= likelihood.parameters.keys():
        moves += [
            {"non_decision": 0.85 * likelihood.rt_quantile(share), "lapse": share + 0.002}
            for share in LAPSE_SHARES
        ]
    starts = [middles.copy() for _ in moves]
    for start, move in zip(starts, moves, strict=True):
        for name, value in move.items():
            start[:, likelihood.columns[name].start] = likelihood.parameters[name].to_link(value)
    return [*starts, rng.normal(*current.prior)[main]]
