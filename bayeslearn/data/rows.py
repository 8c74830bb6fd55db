"""Which rows are trials."""

import re

import numpy as np

from bayeslearn.data.cells import EMPTY, MISSING_MARKS, NO_ANSWER, Labels, to_numbers
from bayeslearn.data.grouping import combined
from bayeslearn.data.roles import FEEDBACK, Roles, find_header
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import counted, listed
from bayeslearn.errors import InputError

# jsPsych and Gorilla write a row for every screen, and say in these columns what it was.
SCREEN_LOG_KEYS = frozenset({"timeelapsed", "internalnodeid", "zonetype"})
SCREEN_KEYS = ("trialtype", "task", "zonetype")
_PROSE = re.compile(r"<(p|div|h\d|br)\b|(\S+ ){3}")
SUMMARY_KEYS = frozenset(
    {"total", "totals", "grandtotal", "sum", "mean", "average", "median", "sd"}
)


def kept_rows(sheet: Sheet, roles: Roles, keep: dict[str, list[str]], notes: list[str]) -> Sheet:
    wanted = np.ones(len(sheet), dtype=bool)
    for name, values in keep.items():
        by_role = name not in sheet.headers and roles.get(name)
        header = roles[name][0] if by_role else find_header(sheet, name, "keep")
        labels = sheet.words(header)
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
            notes.append(
                f"No row of {header!r} has {len(absent)} of the values that keep asks for."
            )
        matches = labels.lookup([label in asked for label in names], bool(asked & EMPTY))
        left_out = counted(int((wanted & ~matches).sum()), "row")
        among = "those kept" if _personal(sheet, roles, labels) else listed(values)
        notes.append(f"Left out {left_out} whose {header!r} is not among {among}.")
        wanted &= matches
    if not wanted.any():
        raise InputError(f"{sheet.source}: keep leaves no rows.")
    return sheet if wanted.all() else sheet.take(np.flatnonzero(wanted))


def _personal(sheet: Sheet, roles: Roles, column: Labels) -> bool:
    """Whether no two people share a label. It may then identify them, and notes are saved."""
    header = next(iter(roles.get("participant", ())), sheet.file_column)
    if header is None:
        return False
    people = sheet.labels(header).codes
    return combined(column.codes, people).max() == combined(column.codes).max()


def trial_rows(sheet: Sheet, roles: Roles, kept_by: list[str], notes: list[str]) -> Sheet:
    """Without instructions, pauses and totals: rows that neither teach nor test anything."""

    def filled(*names: str) -> np.ndarray:
        found = np.zeros(len(sheet), dtype=bool)
        for header in (header for name in names for header in roles.get(name, ())):
            found |= sheet.filled(header)
        return found

    screen_log = bool(SCREEN_LOG_KEYS & set(map(header_key, sheet.headers)))
    is_trial = filled(*FEEDBACK)
    if not is_trial.all():
        responses, shows = roles.get("response", ()), roles.get("cue") or roles.get("options")
        given, cued, teaches = _answered(sheet, responses), filled("cue", "options"), is_trial
        _refuse_split_trials(sheet, roles, given, {"feedback": teaches, "cue": cued})
        known = teaches if teaches.any() else given & cued if shows else given
        if not known.any():  # refused later, with a message about the responses
            return sheet
        answered = _like_trials(sheet, responses, known)
        if screen_log:
            is_trial = teaches | _tested(sheet, shows or (), known, answered, bool(kept_by))
        elif shows:
            named = filled("participant") if roles.get("participant") else True
            is_trial = known | cued | (named & (answered | filled("trial")))
        else:
            # With no cue, a missed trial is an empty row of someone who has other trials.
            who = roles.get("participant", ())
            own = _like_trials(sheet, who, known, numbers=False) if who else True
            is_trial = known | answered | (own & (filled("trial") | ~_other_screens(sheet, known)))
    if roles.get("participant"):
        people = sheet.labels(roles["participant"][0])
        if any(summaries := [header_key(name) in SUMMARY_KEYS for name in people.names]):
            alone = people.lookup(np.array(summaries) & (people.counts() == 1), False)
            is_trial = is_trial & ~alone
    if screen_log and roles.get("response"):
        _refuse_silent_screens(sheet, roles["response"][0], is_trial, kept_by)
    if is_trial.all():
        return sheet
    others = ~is_trial
    if sheet.file_column:
        files = sheet.labels(sheet.file_column)
        has_trials = np.bincount(files.codes, is_trial) > 0
        others &= has_trials[files.codes]
        if not has_trials.all():
            notes.append(
                f"Left out {listed(np.array(files.names)[~has_trials])}, with no trials. To use a "
                "table of people's scores, name it with --people FILE (in Python, people=FILE)."
            )
    if others.any():
        notes.append(
            f"Left out {counted(int(others.sum()), 'row')} with no trial in them, such as "
            f"instructions or totals (the first is {sheet.mention(int(others.argmax()))})."
        )
    return sheet.take(np.flatnonzero(is_trial))


def _answered(sheet: Sheet, responses: tuple[str, ...]) -> np.ndarray:
    if not responses:
        return np.zeros(len(sheet), dtype=bool)
    if sheet.frame[responses[0]].dtype.kind in "iuf":
        return sheet.filled(responses[0])
    return sheet.labels(responses[0]).without(MISSING_MARKS).codes >= 0


def _refuse_split_trials(
    sheet: Sheet, roles: Roles, answered: np.ndarray, parts: dict[str, np.ndarray]
) -> None:
    """Some programs write a row for each screen of a trial, each with only its own cells."""
    for part, rows in parts.items():
        alone, lacking = rows & ~answered, answered & ~rows
        if (
            4 * (rows & answered).sum() >= alone.sum()
            or not 0.7 < lacking.sum() / alone.sum() < 1.4
        ):
            continue
        mine = alone[alone | lacking]
        if np.count_nonzero(mine[1:] != mine[:-1]) > 0.7 * len(mine):
            sheet.refuse(
                roles["response"][0],
                lacking,
                f"has its {part} in another row, so each trial seems to span two rows or more. "
                "Join them, so that one row holds a trial's cue, response and feedback.",
            )


def _tested(
    sheet: Sheet, cues: tuple[str, ...], known: np.ndarray, answered: np.ndarray, chosen: bool
) -> np.ndarray:
    """Of a log's `answered` screens, those that are trials without feedback, not instructions."""
    familiar = _like_trials(sheet, cues, known, numbers=False) if cues else known
    novel = answered & ~familiar & ~known
    if chosen or not novel.any():
        return answered
    kinds = [sheet.labels(h) for h in sheet.headers if header_key(h) in ("trialtype", "zonetype")]
    same_screen = np.all([np.isin(k.codes, k.codes[known]) for k in kinds] or [answered], axis=0)
    cue = sheet.labels(cues[0]) if cues else Labels(np.full(len(sheet), -1), ())
    prose = cue.lookup([bool(_PROSE.search(name)) for name in cue.names], False)
    named = (cue.codes >= 0) & ~prose
    instructions = ~named & (~same_screen | (prose & ~prose[known].any()))
    if (doubtful := novel & ~named & ~instructions).any():
        raise InputError(
            f"{sheet.place(int(doubtful.argmax()))} has a response and no feedback, and could be a "
            "test trial or an instruction. Set keep to a column and the values that mark trials."
        )
    return answered & (familiar | ~instructions)


def _other_screens(sheet: Sheet, trials: np.ndarray) -> np.ndarray:
    """The rows that fill a column which `trials` never do."""
    columns = (sheet.filled(header) for header in sheet.headers)
    return np.any([~trials & trials, *(x for x in columns if not (x & trials).any())], axis=0)


def _like_trials(
    sheet: Sheet, headers: tuple[str, ...], trials: np.ndarray, numbers: bool = True
) -> np.ndarray:
    """Which rows hold, in any of `headers`, the sort of value that known trials hold."""
    alike = np.zeros(len(sheet), dtype=bool)
    for header in headers:
        labels = sheet.labels(header).without(NO_ANSWER)
        seen = np.unique(labels.codes[trials])
        seen = seen[seen >= 0]
        alike |= np.isin(labels.codes, seen)
        if numbers and len(seen) > 2:  # a rating need not have been given before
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
