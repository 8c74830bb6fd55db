"""What tasks of categories and of options share: the offer, the choice and its time."""

from dataclasses import replace

import numpy as np

from bayeslearn.data.cells import PLACEHOLDER, Labels, to_numbers
from bayeslearn.data.coded import CodedTrials, in_slot, slot_of
from bayeslearn.data.limits import MAX_OPTIONS, MAX_SLOTS, within_limit
from bayeslearn.data.table import label_column, reasons, statuses
from bayeslearn.data.tasks.go_nogo import withheld_label
from bayeslearn.data.tasks.labels import SETTLE, answers, in_order, indices
from bayeslearn.data.tasks.reading import Reading
from bayeslearn.data.timing import read_times
from bayeslearn.data.wording import counted, listed, mapping
from bayeslearn.errors import InputError
from bayeslearn.status import SCORED

ODDS_TO_REFUSE = 10_000  # so right probabilities are refused less than once in this many files


def offering_all(trials: CodedTrials, reading: Reading, names: tuple[str, ...]) -> CodedTrials:
    """Every label on offer on every trial: the user's `labels`, or else `names`."""
    options, source = reading.options, reading.sheet.source
    if options.positions:
        raise InputError(f"{source}: positions needs the options, named with {mapping('options')}.")
    labels = in_order(options.labels or names, options.upper, source)
    remedy = f"If they are ratings, use a rating model. If not, name {mapping('options')}."
    within_limit(source, len(labels), MAX_SLOTS, "different responses", remedy)
    offered = np.tile(np.arange(len(labels)), (len(trials), 1))
    return replace(trials, labels=labels, offered=offered)


def offering_columns(trials: CodedTrials, reading: Reading) -> tuple[CodedTrials, np.ndarray]:
    """The offer in the `options` columns, and which column fills each (trial, slot)."""
    sheet, options, headers = reading.sheet, reading.options, reading.roles["options"]
    columns = [sheet.identifiers(header, reading.notes) for header in headers]
    names = [*options.labels, *(name for column in columns for name in column.names)]
    fold = str if sheet.match_case else str.casefold
    spelled = {fold(name): name for name in reversed(names)}
    within_limit(sheet.source, len(spelled), MAX_OPTIONS, "different options", "Are they labels?")
    labels = in_order(spelled.values(), options.upper, sheet.source)
    offered = np.column_stack([indices(column, labels) for column in columns])
    few = (offered >= 0).sum(axis=1) < 2
    for place, header in enumerate(headers):
        sheet.refuse_null_words(header, few)
        sheet.refuse(
            header,
            (offered[:, :place] == offered[:, [place]]).any(axis=1) & (offered[:, place] >= 0),
            "is on offer twice in one trial. If letter case tells options apart, set match_case.",
        )
    sheet.refuse(headers[-1], (offered < 0).all(axis=1), "and its neighbours offer nothing.")
    if len(headers) < 2 or (options.positions and len(options.positions) != len(headers)):
        raise InputError(
            f"{sheet.source}: options needs two or more columns, and positions a code for each. "
            f"The columns are {listed(headers)}."
        )
    if options.upper is not None and offered[:, 0].any():
        raise InputError(f"{sheet.source}: with options, A is the first column. Leave upper out.")
    places = np.argsort(offered < 0, axis=1, kind="stable")
    packed = np.take_along_axis(offered, places, axis=1)
    return replace(trials, labels=labels, offered=packed), places


def picked(
    trials: CodedTrials, reading: Reading, header: str, given: Labels, places: np.ndarray | None
) -> np.ndarray:
    """The index of the label that each row of a column names, which must be on offer."""
    positions = reading.options.positions
    if places is None:
        label = indices(given, trials.labels)
        problem = f"is not one of {listed(trials.labels)}. {SETTLE}"
        reading.sheet.refuse(header, label == -2, problem)
        return label
    if positions:
        slot = slot_of(indices(given, positions), places)
        problem = f"is not the position of an option on offer. positions is {listed(positions)}."
    else:
        slot = slot_of(indices(given, trials.labels), trials.offered)
        problem = (
            f"is not one of that row's options, in {listed(reading.roles['options'])}. If it "
            "names a place, list the codes of those columns in order, as in --positions "
            "left,right (in Python, positions=('left', 'right'))."
        )
    label = in_slot(trials.offered, slot, -1)
    advice = " If it means no response, set missing to it."
    reading.sheet.refuse(header, (label < 0) & (given.codes >= 0), problem + advice)
    return label


def offered_answers(trials: CodedTrials, reading: Reading, header: str) -> Labels:
    return answers(reading, header, reading.options.positions or trials.labels)


def responding(trials: CodedTrials, reading: Reading, choice: np.ndarray) -> CodedTrials:
    """With the file's choices, and its times if the model explains them."""
    header, rt = reading.header("rt"), None
    if header and trials.kind == "timed-choice":
        rt = _recorded_times(reading, header, choice)
        lower = choice == 1 if trials.labels in (("1", "0"), ("1", "-1")) else None
        rt, omitted = read_times(
            reading.sheet, header, rt, lower, trials.person, reading.options, reading.notes
        )
        trials = replace(trials, no_go=withheld_label(trials, choice, rt))
        if trials.no_go >= 0:
            reading.notes.append(
                f"{trials.labels[trials.no_go]!r} never has a time, so it is the no-go response. "
                "A model of times scores it as no go by the deadline, which it needs."
            )
        if omitted.any():
            choice = np.where(omitted & (choice != trials.no_go), -1, choice)
    return with_answers(trials, choice, rt)


def _recorded_times(reading: Reading, header: str, choice: np.ndarray) -> np.ndarray:
    """The times, without codes that stand beside no response or beside a no-go response."""
    rt, options = reading.without_missing(header).numbers(header), reading.options
    if options.missing:  # beside a response, a code such as 1 is a real time
        given = to_numbers(reading.sheet.frame[header])
        rt = np.where((choice >= 0) & (given > 0) & (given < np.inf), given, rt)
    if (negative := (rt < 0) & (rt != PLACEHOLDER)).any():
        never_timed = (np.bincount(choice + 1, rt != -1) == 0)[choice + 1]
        rt[negative & ((choice < 0) | never_timed)] = np.nan
    return rt


def with_answers(trials: CodedTrials, choice: np.ndarray, rt: np.ndarray | None) -> CodedTrials:
    response = signs(choice, trials.offered)
    status, time = statuses(response, rt, trials.deadline, trials.rt_window)
    if trials.no_go >= 0:
        status[choice == trials.no_go] = SCORED
    return replace(trials, choice=choice, response=response, status=status, time=time).with_columns(
        response=label_column(choice, trials.labels),
        **({} if rt is None else {"rt": rt}),
        reason=reasons(status, response, response),
    )


def signs(label: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """+1 for the label in the first slot, -1 for another, and NaN for none."""
    return np.array([np.nan, -1.0, 1.0]).take((label >= 0).view(np.int8) + (label == offered[:, 0]))


def offer_note(trials: CodedTrials) -> str:
    if "options" in trials.roles or len(trials.labels) > 2:
        return (
            f"There are {len(trials.labels)} {trials.task}: {listed(trials.labels)}. Each trial "
            f"offers up to {trials.offered.shape[1]}"
            + ("; A, the upper bound, is the first." if trials.offered.shape[1] == 2 else ".")
        )
    return f"Category A, the upper bound, is {trials.labels[0]!r}; B is {trials.labels[1]!r}."


def by_slot(
    trials: CodedTrials, reading: Reading, role: str, values: np.ndarray, places: np.ndarray | None
) -> np.ndarray:
    """(trial, column) values of a role that has a column for each option, as (trial, slot)."""
    headers, source = reading.roles[role], reading.sheet.source
    slots = len(trials.state_labels) * len(trials.labels_2) or trials.offered.shape[1]
    if len(headers) != slots:
        raise InputError(
            f"{source}: {role} needs a column for each of {counted(slots, 'option')}, "
            f"not {listed(headers)}."
        )
    if trials.state_labels:
        return values
    if places is None:
        places = _places_of_labels(trials, reading, role)
    return np.where(trials.offered < 0, np.nan, np.take_along_axis(values, places, axis=1))


def _places_of_labels(trials: CodedTrials, reading: Reading, role: str) -> np.ndarray:
    """Without `options`, columns follow the user's `labels`, or else rising numbers."""
    order, headers = reading.options.labels, reading.roles[role]
    if not order and not all(label.lstrip("-").isdecimal() for label in trials.labels):
        raise InputError(
            f"{reading.sheet.source}: which of {listed(headers)} belongs to which of "
            f"{listed(trials.labels)}? List the options in the order of those columns, in labels."
        )
    order = order or tuple(sorted(trials.labels, key=int))
    reading.notes.append(f"{listed(headers)} follow the order of the options {listed(order)}.")
    rank = np.array([*map(order.index, trials.labels), len(order)]).take(trials.offered)
    return rank.argsort(axis=1).argsort(axis=1)


def with_chances(trials: CodedTrials, reading: Reading, places: np.ndarray | None) -> CodedTrials:
    """With P(category A), or with each option's probability of paying."""
    sheet, headers = reading.sheet, reading.headers("probability")
    if not headers:
        return trials
    remedy = f"If this is something else, switch the role off with {mapping('probability', '')}."
    given = np.column_stack([sheet.numbers(header, remedy) for header in headers])
    if (given > 1).sum() > (given > 0).sum() / 2:
        reading.notes.append(f"{listed(headers)} was read as percentages.")
        given /= 100
    for header, column in zip(headers, given.T, strict=True):
        sheet.refuse(header, (column < 0) | (column > 1), f"is no probability. {remedy}")
    if len(headers) > 1 or trials.offered.shape[1] > 2 or trials.state_labels:
        return replace(trials, chances=by_slot(trials, reading, "probability", given, places))
    trials = replace(trials, probability=given[:, 0], chances=np.hstack([given, 1 - given]))
    return trials.with_columns(probability=trials.probability)


def refuse_contradiction(
    trials: CodedTrials, reading: Reading, chance: np.ndarray, happened: np.ndarray
) -> None:
    """Raise if what `happened` (1, 0 or NaN) fits 1 - `chance` far better than `chance`."""
    chance = chance.clip(0.01, 0.99)
    against = np.nan_to_num((1 - 2 * happened) * np.log(chance / (1 - chance)))
    # Reversing it for one cue or one person alone would cancel out in the total.
    for group in (0 * trials.position, trials.pattern, trials.person):
        evidence = np.bincount(group, against)
        wrong = evidence > np.log(3 * ODDS_TO_REFUSE * len(evidence))
        if wrong.any():
            reading.sheet.refuse(
                reading.header("probability"),
                wrong[group] & (against > 0),
                "is contradicted by the outcomes, which follow 1 minus it. One column must be the "
                f"probability of A, here {trials.labels[trials.offered[0, 0]]!r}, and a list must "
                "follow the order of the options. Reverse it, set upper to the other label, or "
                f"switch the role off with {mapping('probability', '')}.",
            )
