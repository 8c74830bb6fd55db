"""Give a person a map for each mode of their own posterior, which a chain would rarely cross."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from bayeslearn.engine.transport import Maps
from bayeslearn.sampler import constants
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.laplace import Peaks, climb, linear_maps


def main_rows(current: Approximation) -> np.ndarray:
    return np.lexsort((-current.log_masses, current.maps.owner))[current.first_rows]


def with_person_modes(
    current: Approximation, starts: list[np.ndarray], rng: np.random.Generator, searches: int = 1
) -> Approximation:
    """Add new peaks above `starts`, the model's hints, the prior's centre and draws of it,
    and draw again for as long as that finds any."""
    target, prior, components = current.target, current.prior, current.components
    main, people = main_rows(current), target.population.people
    middles = components.centres[main]
    drawn = rng.normal(prior.centres, prior.spreads, (constants.RANDOM_STARTS, *middles.shape))
    starts = [prior.centres, *starts, *target.hints.person_starts] if searches == 1 else []
    starts = [middles, *drawn, *(np.where(np.isnan(start), middles, start) for start in starts)]
    peaks = climb(target, prior, np.tile(np.arange(people), len(starts)), np.vstack(starts))

    new, masses = [], peaks.log_masses.reshape(-1, people)
    by_person = np.split(np.arange(len(current.misfit)), current.first_rows[1:])
    for person, rows in enumerate(by_person):
        known = [(components.centres[row], components.precisions[row]) for row in rows]
        for start in np.argsort(-masses[1:, person]) + 1:
            peak = start * people + person
            gaps = [(peaks.places[peak] - centre, precision) for centre, precision in known]
            is_new = min(gap @ precision @ gap for gap, precision in gaps) > constants.SAME_MODE
            matters = masses[start, person] > masses[:, person].max() - constants.FAINT
            if is_new and matters and len(known) < constants.MOST_PERSON_MODES:
                known.append((peaks.places[peak], peaks.precisions[peak]))
                new.append(peak)
    if not new:
        return current

    added = Peaks(*(x[new] for x in peaks))
    lead = (added.log_masses - masses[0, added.owner]).clip(-constants.FAINT, constants.FAINT)
    grown = _with_peaks(current, added, current.log_masses[main[added.owner]] + lead)
    is_last = searches == constants.MOST_SEARCHES
    return grown if is_last else with_person_modes(grown, [], rng, searches + 1)


def with_tails(current: Approximation, draws: np.ndarray) -> Approximation:
    """A map for the (draw, person, coefficient) draws that lie far from all of a person's own,
    where they are many. The mouth of a funnel has no peak that a climb could find."""
    (centres, precisions, _), draws = current.components, draws[:: 1 + len(draws) // 2000]
    gaps, size = draws[:, current.maps.owner] - centres, draws.shape[2]
    distances = np.vecdot(gaps, np.matvec(precisions, gaps))
    nearest = np.minimum.reduceat(distances, current.first_rows, axis=1)
    far = nearest > chdtri(size, constants.TAIL_CHANCE)
    who = np.flatnonzero(far.sum(axis=0) > max(constants.TAIL_SHARE * len(draws), 4 * size))
    if not who.size:
        return current
    tails = [draws[far[:, person], person] for person in who]
    widths = np.array([np.atleast_2d(np.cov(tail.T)) for tail in tails])
    masses = current.log_masses[main_rows(current)[who]] + np.log(far.mean(axis=0)[who])
    places = np.array([tail.mean(axis=0) for tail in tails])
    return _with_peaks(current, Peaks(who, places, np.linalg.pinv(widths), masses), masses)


def _with_peaks(current: Approximation, peaks: Peaks, log_masses: np.ndarray) -> Approximation:
    both = zip(current.maps, linear_maps(current.target, current.prior, peaks), strict=True)
    grown = replace(
        current,
        maps=Maps(*map(np.concatenate, both)),
        log_masses=np.append(current.log_masses, log_masses),
        misfit=np.append(current.misfit, np.ones(len(log_masses))),
    )
    return grown.take(np.argsort(grown.maps.owner, kind="stable"))


def distinct_rows(current: Approximation) -> np.ndarray:
    """The rows that do not climb to the same peak as a larger row of the same person."""
    owner = current.maps.owner
    kept, rows = np.ones(len(owner), bool), np.flatnonzero(np.bincount(owner)[owner] > 1)
    if rows.size:
        rows = rows[np.lexsort((-current.log_masses[rows], owner[rows]))]
        peaks = climb(current.target, current.prior, owner[rows], current.components.centres[rows])
        for back in range(1, constants.MOST_PERSON_MODES):
            gaps = peaks.places[back:] - peaks.places[:-back]
            close = np.vecdot(gaps, np.matvec(peaks.precisions[:-back], gaps)) < constants.SAME_PEAK
            kept[rows[back:][close & (peaks.owner[back:] == peaks.owner[:-back])]] = False
    return np.flatnonzero(kept)
