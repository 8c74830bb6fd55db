"""Response times, in seconds."""

import numpy as np

from bayeslearn.data.cells import PLACEHOLDER
from bayeslearn.data.options import Options
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted, joined
from bayeslearn.errors import InputError

# A median below the first is in seconds and one above the second in milliseconds.
SURELY_SECONDS, SURELY_MILLISECONDS = 20.0, 100.0
NINES = (999, 9_999, 99_999, 999_999)  # written for a missing time, as -999 is


def read_times(
    sheet: Sheet,
    header: str,
    rt: np.ndarray,
    lower: np.ndarray | None,
    person: np.ndarray,
    options: Options,
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """`rt` in seconds, NaN where there is none; and the trials that it marks as omissions.

    `lower` gives the trials whose times may be negative, all together, to mark their response.
    """
    placeholder, nines = rt == PLACEHOLDER, np.isin(rt, NINES)
    rt = np.where(placeholder | (rt == 0), np.nan, rt)
    if (negative := rt < 0).any():
        if lower is None or not np.array_equal(negative, lower & ~np.isnan(rt) & ~nines):
            sheet.refuse(
                header, negative, "is a negative response time. Mend it or leave it empty."
            )
        notes.append(f"The sign of {header!r} marks the lower response, and was removed.")
        rt = np.abs(rt)
    others = np.where(nines, np.nan, rt) if nines.any() else rt
    if np.isnan(others).all():
        raise InputError(f"{sheet.source}, column {header!r}: there are no response times.")
    unit = options.rt_unit or _evident_unit(sheet, header, others, person)
    if nines.any():  # 999 ms is a real time, and so is 9999 ms beside others nearly as slow
        placeholder |= nines & (rt > (0 if unit == "s" else max(999, 2 * np.nanmax(others))))
    if placeholder.any():
        codes = joined(f"{code:g}" for code in np.unique(np.nan_to_num(rt[placeholder], nan=-999)))
        meaning = "a missed deadline" if options.deadline else "no recorded time"
        notes.append(
            f"In {header!r}, {codes} means {meaning}: {counted(placeholder.sum(), 'trial')}."
        )
        rt[placeholder] = np.nan
    if unit == "ms":
        notes.append(f"{header!r} is in milliseconds, and was converted to seconds.")
        rt /= 1000
    _check_limits(sheet, header, rt, options)
    return rt, placeholder & bool(options.deadline)  # HSSM writes a response beside an omission


def _evident_unit(sheet: Sheet, header: str, rt: np.ndarray, person: np.ndarray) -> str:
    timed = ~np.isnan(rt)
    median = np.median(rt[timed][:: 1 + len(rt) // 100_000] if timed.mean() > 0.1 else rt[timed])
    if SURELY_SECONDS < median < SURELY_MILLISECONDS:
        raise InputError(
            f"{sheet.source}, column {header!r}: a median of {median:g} could be in seconds or "
            "in milliseconds. Set rt_unit to 's' or 'ms'."
        )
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


def _check_limits(sheet: Sheet, header: str, rt: np.ndarray, options: Options) -> None:
    fastest, slowest = options.rt_window or (0.0, np.inf)
    limits = {"deadline": options.deadline or np.inf, "rt_window": slowest}
    for name, limit in limits.items():
        if np.isfinite(limit) and limit >= max(500, 100 * np.nanmedian(rt)):
            raise InputError(f"{name} is in seconds, whatever the file's unit, but is {limit:g}.")
    if not ((rt >= fastest) & (rt <= min(limits.values()))).any() and len(rt) >= 20:
        raise InputError(
            f"{sheet.source}, column {header!r}: no response time lies within deadline and "
            f"rt_window, which are in seconds. Times run from {np.nanmin(rt):g} to "
            f"{np.nanmax(rt):g} s."
        )
