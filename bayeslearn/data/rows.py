"""Which rows are trials."""

import re

import numpy as np

from bayeslearn.data.cells import EMPTY, MISSING_MARKS, NO_ANSWER, Labels
from bayeslearn.data.grouping import changes, combined
from bayeslearn.data.roles import FEEDBACK, find_header, with_key
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import counted, listed
from bayeslearn.errors import InputError

# jsPsych and Gorilla write a row for every screen, and say in these columns what it was.
SCREEN_LOG_KEYS = ("timeelapsed", "internalnodeid", "zonetype")
SCREEN_KEYS = frozenset({"trialtype", "task", "zonetype"})
_PROSE = re.compile(r"<(p|div|h\d|br)\b|(\S+ ){3}")
SUMMARY_KEYS = ("total", "totals", "grandtotal", "sum", "mean", "average", "median", "sd")


def kept_rows(sheet: Sheet, keep: dict[str, list[str]]) -> Sheet:
    wanted = np.ones(len(sheet), dtype=bool)
    for name, values in keep.items():
        by_role = name not in sheet.headers and sheet.roles[name]
        header = sheet.roles[name][0] if by_role else find_header(sheet, name, "keep")
        labels = sheet.words(header)
        names, asked = list(map(sheet.fold, labels.names)), set(map(sheet.fold, values))
        absent = [v for v in values if sheet.fold(v) not in names and v.casefold() not in EMPTY]
        if absent:
            if len(absent) == len(values):
                problem = f"keep asks for {listed(absent)}, which no row has."
                raise sheet.error(f"{problem} The values are {listed(labels.names, 20)}.", header)
            sheet.note(f"No row of {header!r} has {len(absent)} of the values that keep asks for.")
        matches = labels.lookup([label in asked for label in names], bool(asked & EMPTY))
        left_out = counted((wanted & ~matches).sum(), "row")
        among = "those kept" if _personal(sheet, labels) else listed(values)
        sheet.note(f"Left out {left_out} whose {header!r} is not among {among}.")
        wanted &= matches
    if not wanted.any():
        raise sheet.error("keep leaves no rows.")
    return sheet.where(wanted)


def _personal(sheet: Sheet, column: Labels) -> bool:
    """Whether no two people share a label. It may then identify them, and notes are saved."""
    if not (header := next(iter(sheet.roles["participant"]), sheet.file_column)):
        return False
    return combined(column.codes, sheet.labels(header).codes).max() == combined(column.codes).max()


def trial_rows(sheet: Sheet, kept_by: list[str]) -> Sheet:
    """Without instructions, pauses and totals: rows that neither teach nor test anything."""
    is_log = bool(with_key(sheet.headers, *SCREEN_LOG_KEYS))
    is_trial = sheet.filled(*sheet.roles.of(*FEEDBACK))
    if not is_trial.all():
        is_trial = _with_untaught_trials(sheet, is_trial, is_log, bool(kept_by))
    for header in sheet.roles["participant"]:
        people = sheet.labels(header)
        if any(summaries := [header_key(name) in SUMMARY_KEYS for name in people.names]):
            is_trial = is_trial & ~people.lookup(summaries & (people.counts() == 1), False)
    if is_log and sheet.roles["response"]:
        _refuse_silent_screens(sheet, is_trial, kept_by)
    others = ~is_trial
    if sheet.file_column and others.any():
        files = sheet.labels(sheet.file_column)
        has_trials = np.bincount(files.codes, is_trial) > 0
        others &= has_trials[files.codes]
        if not has_trials.all():
            sheet.note(
                f"Left out {listed(np.array(files.names)[~has_trials])}, with no trials. To use a "
                "table of people's scores, name it with --people FILE (in Python, people=FILE)."
            )
    sentence = "Left out {} with no trial in them, such as instructions or totals"
    sheet.note_rows(others, sentence, "row")
    return sheet.where(is_trial)


def _with_untaught_trials(
    sheet: Sheet, teaches: np.ndarray, is_log: bool, chosen: bool
) -> np.ndarray:
    """The rows with feedback, and those that look like trials although they have none."""
    roles, given = sheet.roles, np.zeros(len(sheet), dtype=bool)
    shows, who = roles["cue"] or roles["options"], roles["participant"]
    for header in roles["response"]:
        given = sheet.filled(header)
        if sheet.frame[header].dtype.kind not in "iuf":
            given &= ~sheet.words(header).among(MISSING_MARKS)
    cued, numbered = sheet.filled(*roles.of("cue", "options")), sheet.filled(*roles["trial"])
    _refuse_split_trials(sheet, given, {"feedback": teaches, "cue": cued})
    known = teaches if teaches.any() else given & cued if shows else given
    if not known.any():  # refused later, with a message about the responses
        return ~known
    answered = _like_trials(sheet, roles["response"], known, numbers=True)
    if is_log:
        return teaches | (answered if chosen else _tested(sheet, shows, known, answered))
    if shows:
        return known | cued | ((sheet.filled(*who) if who else True) & (answered | numbered))
    # With no cue, a missed trial is an empty row of someone who has other trials.
    other_screens = sheet.filled(*(h for h in sheet.headers if not sheet.filled(h)[known].any()))
    own = _like_trials(sheet, who, known) if who else True
    return known | answered | (own & (numbered | ~other_screens))


def _refuse_split_trials(sheet: Sheet, answered: np.ndarray, parts: dict[str, np.ndarray]) -> None:
    """Some programs write a row for each screen of a trial, each with only its own cells."""
    for part, rows in parts.items():
        alone, lacking = rows & ~answered, answered & ~rows
        count = alone.sum()
        if count <= 4 * (rows & answered).sum() or not 0.7 < lacking.sum() / count < 1.4:
            continue
        if (
            changes(alone[alone | lacking])[1:].sum() > 0.7 * (alone | lacking).sum()
        ):  # they take turns
            sheet.refuse(
                sheet.roles["response"][0],
                lacking,
                f"has its {part} in another row, so each trial seems to span two rows or more. "
                "Join them, so that one row holds a trial's cue, response and feedback.",
            )


def _tested(
    sheet: Sheet, cues: tuple[str, ...], known: np.ndarray, answered: np.ndarray
) -> np.ndarray:
    """Of a log's `answered` screens, those that are trials without feedback, not instructions."""
    familiar = _like_trials(sheet, cues, known) if cues else known
    kinds = [sheet.labels(h).codes for h in with_key(sheet.headers, "trialtype", "zonetype")]
    same_screen = np.all([np.isin(kind, kind[known]) for kind in kinds] or [answered], axis=0)
    cue = sheet.labels(cues[0]) if cues else Labels(np.full(len(sheet), -1), ())
    prose = cue.lookup([bool(_PROSE.search(name)) for name in cue.names], False)
    unnamed = (cue.codes < 0) | prose
    instructions = unnamed & (~same_screen | (prose & ~prose[known].any()))
    novel = answered & ~familiar & ~known
    if (doubtful := novel & unnamed & ~instructions).any():
        raise InputError(
            f"{sheet.place(int(doubtful.argmax()))} has a response and no feedback, and could be a "
            "test trial or an instruction. Set keep to a column and the values that mark trials."
        )
    return answered & ~(novel & instructions)


def _like_trials(
    sheet: Sheet, headers: tuple[str, ...], trials: np.ndarray, numbers: bool = False
) -> np.ndarray:
    """Which rows hold, in any of `headers`, the sort of value that known trials hold."""
    alike = np.zeros(len(sheet), dtype=bool)
    for header in headers:
        codes = sheet.labels(header).without(NO_ANSWER).codes
        seen = np.unique(codes[trials & (codes >= 0)])
        alike |= np.isin(codes, seen)
        if numbers and len(seen) > 2:  # a rating need not have been given before
            alike |= np.isfinite(sheet.loose_numbers(header))
    return alike


def _refuse_silent_screens(sheet: Sheet, is_trial: np.ndarray, kept_by: list[str]) -> None:
    """A feedback screen repeats its trial's cue and outcome, and would teach them twice."""
    answered = is_trial & sheet.filled(*sheet.roles["response"])
    for header in with_key(sheet.headers, *SCREEN_KEYS - set(map(header_key, kept_by))):
        screens = sheet.labels(header)
        asking = np.unique(screens.codes[answered])
        sheet.refuse(
            header,
            is_trial & ~np.isin(screens.codes, asking) & answered.any(),
            "is a screen on which nobody ever responded, so it may not be a trial. Set keep "
            f"to the values of {header!r} that are trials, such as "
            f"{listed(screens.names[code] for code in asking if code >= 0)}.",
        )
