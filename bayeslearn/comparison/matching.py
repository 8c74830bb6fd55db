"""Whether fits explain the same observations, and which of their trials are the same trial."""

import numpy as np
import pandas as pd

from bayeslearn.data.coded import KIND_NAMES, CodedTrials
from bayeslearn.data.wording import counted, listed
from bayeslearn.errors import InputError
from bayeslearn.status import FAST, SCORED, SLOW

_STATUS_NAMES = {SCORED: "observed", SLOW: "censored as slow", FAST: "censored as fast"}


def match(experiments: dict[str, CodedTrials]) -> dict[str, np.ndarray]:
    """For each fit, the order of its scored trials that lines them up with the first fit's."""
    (first_name, first), *others = experiments.items()
    orders = {first_name: np.arange(first.scored.sum())}
    for name, other in others:
        try:
            _check_settings(first, other)
            _check_people(first, other)
            orders[name] = _line_up(first, other)
        except InputError as difference:
            raise InputError(
                f"{first_name} and {name} cannot be compared, because {difference}. "
                "Fit both models to the same trials, read with the same options."
            ) from None
    return orders


def _settings(trials: CodedTrials) -> dict[str, str]:
    scale, deadline, window = trials.scale, trials.deadline, trials.rt_window
    kind = KIND_NAMES[trials.kind] + " at two stages" * bool(trials.labels_2)
    grid = f"{scale.low:g} to {scale.high:g} in steps of {scale.step:g}" if scale else ""
    limits = f"{window[0]:g} to {window[1]:g} s" if window else "none"
    return {
        "they explain different quantities": kind,
        "their response grids differ": grid,
        "their censoring differs in the deadline": f"{deadline:g} s" if deadline else "none",
        "their censoring differs in rt_window": limits,
    }


def _check_settings(first: CodedTrials, other: CodedTrials) -> None:
    for what, one in _settings(first).items():
        if one != (another := _settings(other)[what]):
            raise InputError(f"{what}: {one} against {another}")


def _check_people(first: CodedTrials, other: CodedTrials) -> None:
    one, another = (pd.Series(x.per_person(x.scored), x.participants) for x in (first, other))
    for which, own, rest in (("first", one, another), ("second", another, one)):
        if len(alone := own.index.difference(rest.index)):
            raise InputError(f"their participants differ: only the {which} has {listed(alone)}")
    if len(unequal := one.index[one != another[one.index]]):
        person = unequal[0]
        raise InputError(
            f"they score different trials for {counted(len(unequal), 'participant')}: "
            f"{person!r} has {one[person]:,} against {another[person]:,}"
        )


def _orders(trials: CodedTrials, people: tuple[str, ...]) -> list[np.ndarray]:
    """Scored trials by person, and then in order of learning, of run labels, and of the input."""
    scored = np.flatnonzero(trials.scored)
    person = pd.Index(people).get_indexer(pd.Index(trials.participants))[trials.person]
    runs = trials.table["run"].astype(str) if "run" in trials.roles else person
    keys = (np.arange(len(trials)), pd.factorize(runs, sort=True)[0], trials.row)
    return [scored[np.lexsort((key[scored], person[scored]))] for key in keys]


def _line_up(first: CodedTrials, other: CodedTrials) -> np.ndarray:
    differences = []
    candidates = (_orders(x, first.participants) for x in (first, other))
    for ours, theirs in zip(*candidates, strict=True):
        difference = _difference(first, ours, other, theirs)
        if difference is None:
            return (np.cumsum(other.scored) - 1)[theirs[ours.argsort()]]
        differences.append(difference)
    raise InputError(min(differences)[1])


def _responses(trials: CodedTrials) -> np.ndarray:
    """Ratings, or the labels chosen: two readings of a file may number the labels differently."""
    if trials.scale:
        return trials.response.round(9)
    second = ["", *(f" and then {label!r}" for label in trials.labels_2)]
    names = np.array([[f"{label!r}{x}" for x in second] for label in trials.labels], object)
    return names[trials.choice, trials.choice_2 + 1]


def _difference(
    first: CodedTrials, ours: np.ndarray, other: CodedTrials, theirs: np.ndarray
) -> tuple[int, str] | None:
    """How many of these pairs of trials differ in what was scored, and how the first does."""
    responses = _responses(first)[ours], _responses(other)[theirs]
    statuses = first.status[ours], other.status[theirs]
    times = first.time[ours], other.time[theirs]
    censoring = statuses[0] != statuses[1]
    response = (statuses[0] == SCORED) & (responses[0] != responses[1])
    unequal = censoring | response | ~np.isclose(*times, rtol=1e-9, equal_nan=True)
    if not unequal.any():
        return None

    i = int(unequal.argmax())
    if censoring[i]:
        what, values = "censoring", [_STATUS_NAMES[x[i]] for x in statuses]
    elif response[i]:
        what, values = "responses", [str(x[i]) for x in responses]
    else:
        what, values = "response times", [f"{x[i]:.9g} s" for x in times]
    person, count = first.participants[first.person[ours[i]]], int(unequal.sum())
    return count, (
        f"they differ on {counted(count, 'trial')}, first in their {what}: participant {person!r}, "
        f"{first.place(ours[i])}, is {values[0]} against {values[1]}"
    )
