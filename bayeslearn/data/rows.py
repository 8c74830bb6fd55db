"""Which rows are trials."""

import numpy as np

from bayeslearn.data.cells import EMPTY, NO_ANSWER, to_numbers
from bayeslearn.data.roles import Roles, find_header
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import counted, listed
from bayeslearn.errors import InputError

# jsPsych and Gorilla write a row for every screen, and say in these columns what it was.
SCREEN_LOG_KEYS = frozenset({"timeelapsed", "internalnodeid", "zonetype"})
SCREEN_KEYS = ("trialtype", "task", "zonetype")
SUMMARY_KEYS = frozenset(
    {"total", "totals", "grandtotal", "sum", "mean", "average", "median", "sd"}
)


def kept_rows(sheet: Sheet, roles: Roles, keep: dict[str, list[str]], notes: list[str]) -> Sheet:
    wanted = np.ones(len(sheet), dtype=bool)
    for name, values in keep.items():
        by_role = name not in sheet.headers and roles.get(name)
        header = roles[name][0] if by_role else find_header(sheet, name, "keep")
        labels = sheet.labels(header)
        fold = str if sheet.match_case else str.casefold
        names, asked = [fold(label) for label in labels.names], set(map(fold, values))
        absent = [v for v in values if fold(v) not in names and v.casefold() not in EMPTY]
        if absent:
            problem = (
                f"{sheet.source}, column {header!r}: keep asks for {listed(absent)}, which no row "
                f"has. The values are {listed(labels.names, 20)}."
            )
            if len(absent) == len(values):
                raise InputError(problem)
            notes.append(problem)
        matches = labels.lookup([label in asked for label in names], bool(asked & EMPTY))
        left_out = counted(int((wanted & ~matches).sum()), "row")
        notes.append(f"Left out {left_out} whose {header!r} is not among {listed(values)}.")
        wanted &= matches
    if not wanted.any():
        raise InputError(f"{sheet.source}: keep leaves no rows.")
    return sheet if wanted.all() else sheet.take(np.flatnonzero(wanted))


def trial_rows(sheet: Sheet, roles: Roles, kept_by: list[str], notes: list[str]) -> Sheet:
    """Without instructions, pauses and totals: rows that neither teach nor test anything."""

    def filled(*names: str) -> np.ndarray:
        found = np.zeros(len(sheet), dtype=bool)
        for header in (header for name in names for header in roles.get(name, ())):
            found |= sheet.filled(header)
        return found

    teaches = filled("outcome", "reward", "probability")
    screen_log = bool(SCREEN_LOG_KEYS & set(map(header_key, sheet.headers)))
    is_trial = teaches
    if not teaches.any():  # refused later, with a message about the outcome
        return sheet
    if not teaches.all():
        answered = _like_trials(sheet, roles.get("response", ()), teaches)
        if screen_log:
            is_trial = teaches | (answered & _like_trials(sheet, roles.get("cue", ()), teaches))
        else:
            is_trial = (
                teaches | filled("cue") | (filled("participant") & (answered | filled("trial")))
            )
    if roles.get("participant"):
        people = sheet.labels(roles["participant"][0])
        if any(summaries := [header_key(name) in SUMMARY_KEYS for name in people.names]):
            alone = people.lookup(np.array(summaries) & (people.counts() == 1), False)
            is_trial = is_trial & ~alone
    if screen_log and roles.get("response"):
        _refuse_silent_screens(sheet, roles["response"][0], is_trial, kept_by)
    if is_trial.all():
        return sheet
    notes.append(
        f"Left out {counted(int((~is_trial).sum()), 'row')} with no trial in them, such as "
        f"instructions or totals (the first is {sheet.place(int(is_trial.argmin()))})."
    )
    return sheet.take(np.flatnonzero(is_trial))


def _like_trials(sheet: Sheet, headers: tuple[str, ...], trials: np.ndarray) -> np.ndarray:
    """Which rows hold, in any of `headers`, the sort of value that known trials hold."""
    alike = np.zeros(len(sheet), dtype=bool)
    for header in headers:
        labels = sheet.labels(header).without(NO_ANSWER)
        seen = np.unique(labels.codes[trials])
        seen = seen[seen >= 0]
        alike |= np.isin(labels.codes, seen)
        if len(seen) > 2:  # a rating need not have been given before
            alike |= np.isfinite(to_numbers(sheet.frame[header]))
    return alike


def _refuse_silent_screens(
    sheet: Sheet, response: str, is_trial: np.ndarray, kept_by: list[str]
) -> None:
    """A feedback screen repeats its trial's cue and outcome, and would teach them twice."""
    answered = is_trial & sheet.filled(response)
    for header in sheet.headers:
        if header_key(header) in SCREEN_KEYS and header_key(header) not in map(header_key, kept_by):
            screens = sheet.labels(header)
            asking = np.unique(screens.codes[answered])
            sheet.refuse(
                header,
                is_trial & ~np.isin(screens.codes, asking) & answered.any(),
                "is a screen on which nobody ever responded, so it may not be a trial. Set keep "
                f"to the values of {header!r} that are trials, such as "
                f"{listed(screens.names[code] for code in asking if code >= 0)}.",
            )
