"""Response times in seconds, and the no-go response, which has none."""

import numpy as np

from bayeslearn.data.cells import PLACEHOLDER
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import counted, joined
from bayeslearn.errors import InputError

# A median below the first is in seconds and one above the second in milliseconds.
SURELY_SECONDS, SURELY_MILLISECONDS = 20.0, 100.0
NINES = (999, 9_999, 99_999, 999_999)  # written for a missing time, as -999 is
FEWEST_UNTIMED = 3  # of a no-go response. Fewer could be ordinary ones whose times were lost.


def read_times(
    trials: CodedTrials, sheet: Sheet, choice: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In seconds, NaN where there is none; and the trials that they mark as omissions."""
    header, deadline, notes = sheet.header("rt"), sheet.options.deadline, sheet.notes
    rt = _recorded(sheet, header, choice)
    placeholder, nines = rt == PLACEHOLDER, np.isin(rt, NINES)
    rt = np.where(placeholder | (rt == 0), np.nan, rt)
    if (negative := rt < 0).any():
        lower = (choice == 1) & ~np.isnan(rt) & ~nines
        if trials.labels not in (("1", "0"), ("1", "-1")) or not np.array_equal(negative, lower):
            sheet.refuse(
                header, negative, "is a negative response time. Mend it or leave it empty."
            )
        notes.append(f"The sign of {header!r} marks the lower response, and was removed.")
        rt = np.abs(rt)
    others = np.where(nines, np.nan, rt) if nines.any() else rt
    if np.isnan(others).all():
        raise sheet.error("there are no response times.", header)
    unit = sheet.options.rt_unit or _evident_unit(sheet, header, others, trials.person)
    if nines.any():  # 999 ms is a real time, and so is 9999 ms beside others nearly as slow
        placeholder |= nines & (rt > (0 if unit == "s" else max(999, 2 * np.nanmax(others))))
    if placeholder.any():
        codes = joined(f"{code:g}" for code in np.unique(np.nan_to_num(rt[placeholder], nan=-999)))
        meaning = "a missed deadline" if deadline else "no recorded time"
        notes.append(
            f"In {header!r}, {codes} means {meaning}: {counted(placeholder.sum(), 'trial')}."
        )
        rt[placeholder] = np.nan
    if unit == "ms":
        notes.append(f"{header!r} is in milliseconds, and was converted to seconds.")
        rt /= 1000
    _check_limits(sheet, header, rt)
    return rt, placeholder & bool(deadline)  # HSSM writes a response beside an omission


def _recorded(sheet: Sheet, header: str, choice: np.ndarray) -> np.ndarray:
    """The times, without codes that stand beside no response or beside a no-go response."""
    rt = sheet.numbers(header, missing=sheet.options.missing)
    if sheet.options.missing:  # beside a response, a code such as 1 is a real time
        given = sheet.loose_numbers(header)
        rt = np.where((choice >= 0) & (given > 0) & (given < np.inf), given, rt)
    if (negative := (rt < 0) & (rt != PLACEHOLDER)).any():
        never_timed = (np.bincount(choice + 1, rt != -1) == 0)[choice + 1]
        rt[negative & ((choice < 0) | never_timed)] = np.nan
    return rt


def _evident_unit(sheet: Sheet, header: str, rt: np.ndarray, person: np.ndarray) -> str:
    timed = ~np.isnan(rt)
    median = np.median(rt[timed][:: 1 + timed.sum() // 100_000])
    if SURELY_SECONDS < median < SURELY_MILLISECONDS:
        doubt = f"a median of {median:g} could be in seconds or in milliseconds."
        raise sheet.error(f"{doubt} Set rt_unit to 's' or 'ms'.", header)
    in_seconds = median <= SURELY_SECONDS
    odd = rt > SURELY_MILLISECONDS if in_seconds else rt < SURELY_SECONDS
    if odd.any():
        # A pause or a held key is odd too, but does not fill a person's record.
        odd_counts = np.bincount(person, odd)
        mixed = odd & ((odd_counts >= 3) & (odd_counts > np.bincount(person, timed) / 2))[person]
        if not mixed.any():  # 1.234 beside 850 is a point that groups thousands
            grouped = odd if in_seconds else odd & (rt % 1 > 0) & (rt >= 1)
            mixed = grouped & (grouped.sum() > max(2, 0.02 * timed.sum()))
        sheet.refuse(
            header,
            mixed,
            f"does not fit a median of {median:g}: seconds and milliseconds seem to be mixed, or a "
            "point groups thousands. Mend the column, or set rt_unit if it is right as it is.",
        )
    return "s" if in_seconds else "ms"


def _check_limits(sheet: Sheet, header: str, rt: np.ndarray) -> None:
    fastest, slowest = sheet.options.rt_window or (0.0, np.inf)
    limits = {"deadline": sheet.options.deadline or np.inf, "rt_window": slowest}
    for name, limit in limits.items():
        if np.isfinite(limit) and limit >= max(500, 100 * np.nanmedian(rt)):
            raise InputError(f"{name} is in seconds, whatever the file's unit, but is {limit:g}.")
    if not ((rt >= fastest) & (rt <= min(limits.values()))).any() and len(rt) >= 20:
        raise sheet.error(
            "no response time lies within deadline and rt_window, which are in seconds. Times run "
            f"from {np.nanmin(rt):g} to {np.nanmax(rt):g} s.",
            header,
        )


def withheld_label(trials: CodedTrials, choice: np.ndarray, rt: np.ndarray | None) -> int:
    """The index of the no-go label, or -1. Without times, it can be known only by its name."""
    if trials.kind != "timed-choice" or len(trials.labels) != 2:
        return -1
    for label, name in enumerate(trials.labels):
        chosen = choice == label
        untimed = rt is None or not (chosen & ~np.isnan(rt)).any()
        evident = rt is not None and chosen.sum() >= FEWEST_UNTIMED
        if untimed and (evident or header_key(name) == "nogo"):
            return label if (trials.offered == trials.offered[0]).all() else -1
    return -1


def check_deadline(trials: CodedTrials) -> None:
    if trials.no_go >= 0 and (trials.deadline is None or trials.rt_window):
        raise InputError(
            f"{trials.source}: {trials.labels[trials.no_go]!r} is the no-go response, which a "
            "model of times scores as no go by the deadline. Set deadline (--deadline SECONDS) "
            "and leave rt_window out, or use a model without times."
        )
