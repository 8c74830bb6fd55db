"""What tasks of categories and of options share: the offer, the choice and its probability."""

from dataclasses import replace

import numpy as np

from bayeslearn.data.cells import Labels, label_column
from bayeslearn.data.coded import CodedTrials, in_slot, slot_of
from bayeslearn.data.limits import MAX_OPTIONS, MAX_SLOTS, within_limit
from bayeslearn.data.scoring import with_status
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.tasks.labels import SETTLE, answers, in_order, indices
from bayeslearn.data.tasks.timing import read_times, withheld_label
from bayeslearn.data.wording import counted, listed, mapping

ODDS_TO_REFUSE = 10_000  # so right probabilities are refused less than once in this many files


def offering_all(trials: CodedTrials, sheet: Sheet, names: tuple[str, ...]) -> CodedTrials:
    """Every label on offer on every trial: the user's `labels`, or else `names`."""
    if sheet.options.positions:
        raise sheet.error(f"positions needs the options, named with {mapping('options')}.")
    labels = in_order(sheet.options.labels or names, sheet.options.upper, sheet.source)
    remedy = f"If they are ratings, use a rating model. If not, name {mapping('options')}."
    within_limit(sheet.source, len(labels), MAX_SLOTS, "different responses", remedy)
    return replace(trials, labels=labels, offered=np.tile(np.arange(len(labels)), (len(trials), 1)))


def offering_columns(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    """The offer in the `options` columns."""
    options, headers = sheet.options, sheet.roles["options"]
    columns = [sheet.identifiers(header) for header in headers]
    names = [*options.labels, *(name for column in columns for name in column.names)]
    spelled = {sheet.fold(name): name for name in reversed(names)}
    within_limit(sheet.source, len(spelled), MAX_OPTIONS, "different options", "Are they labels?")
    labels = in_order(spelled.values(), options.upper, sheet.source)
    offered = np.column_stack([indices(column, labels) for column in columns])
    count = (offered >= 0).sum(axis=1)
    for place, header in enumerate(headers):
        sheet.refuse_null_words(header, count < 2)
        sheet.refuse(
            header,
            (offered[:, :place] == offered[:, [place]]).any(axis=1) & (offered[:, place] >= 0),
            "is on offer twice in one trial. If letter case tells options apart, set match_case.",
        )
    sheet.refuse(headers[-1], count == 0, "and its neighbours offer nothing.")
    if len(headers) < 2 or (options.positions and len(options.positions) != len(headers)):
        problem = "options needs two or more columns, and positions a code for each."
        raise sheet.error(f"{problem} The columns are {listed(headers)}.")
    if options.upper is not None and offered[:, 0].any():
        raise sheet.error("with options, A is the first column. Leave upper out.")
    return replace(trials, labels=labels, offered=np.take_along_axis(offered, _places(sheet), 1))


def _places(sheet: Sheet) -> np.ndarray:
    """Which of the `options` columns fills each (trial, slot), once empty cells are closed up."""
    columns = map(sheet.aside().identifiers, sheet.roles["options"])
    empty = np.column_stack([column.codes < 0 for column in columns])
    if not empty.any():
        return np.broadcast_to(np.arange(empty.shape[1]), empty.shape)
    return np.argsort(empty, axis=1, kind="stable")


def picked(trials: CodedTrials, sheet: Sheet, header: str, given: Labels | None) -> np.ndarray:
    """The index of the label that each row of a column names, which must be on offer.

    `given` are the column's labels, or None if the `options` columns say what they can be.
    """
    if given is not None:
        label = indices(given, trials.labels)
        sheet.refuse(header, label == -2, f"is not one of {listed(trials.labels)}. {SETTLE}")
        return label
    given = answers(sheet, header, sheet.options.positions or trials.labels)
    if positions := sheet.options.positions:
        slot = slot_of(indices(given, positions), _places(sheet))
        problem = f"is not the position of an option on offer. positions is {listed(positions)}."
    else:
        slot = slot_of(indices(given, trials.labels), trials.offered)
        problem = (
            f"is not one of that row's options, in {listed(sheet.roles['options'])}. If it "
            "names a place, list the codes of those columns in order, as in --positions "
            "left,right (in Python, positions=('left', 'right'))."
        )
    label = in_slot(trials.offered, slot, -1)
    advice = " If it means no response, set missing to it."
    sheet.refuse(header, (label < 0) & (given.codes >= 0), problem + advice)
    return label


def responding(trials: CodedTrials, sheet: Sheet, given: Labels | None) -> CodedTrials:
    """With the file's choices, if any, and its times if the model explains them."""
    sheet.note(offer_note(trials))
    if not (header := sheet.header("response")):
        return trials
    choice, rt = picked(trials, sheet, header, given), None
    if sheet.header("rt") and trials.kind == "timed-choice":
        rt, omitted = read_times(trials, sheet, choice)
        trials = replace(trials, no_go=withheld_label(trials, choice, rt))
        if trials.no_go >= 0:
            sheet.note(
                f"{trials.labels[trials.no_go]!r} never has a time, so it is the no-go response. "
                "A model of times scores it as no go by the deadline, which it needs."
            )
        choice[omitted & (choice != trials.no_go)] = -1
    return with_answers(trials, choice, rt)


def with_answers(trials: CodedTrials, choice: np.ndarray, rt: np.ndarray | None) -> CodedTrials:
    trials = replace(trials, choice=choice, response=signs(choice, trials.offered))
    trials = with_status(trials, rt).with_columns(response=label_column(choice, trials.labels))
    return trials if rt is None else trials.with_columns(rt=rt)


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


def by_slot(trials: CodedTrials, sheet: Sheet, role: str, values: np.ndarray) -> np.ndarray:
    """(trial, column) values of a role that has a column for each option, as (trial, slot)."""
    headers = sheet.roles[role]
    if len(headers) != trials.paid_slots:
        options = counted(trials.paid_slots, "option")
        raise sheet.error(f"{role} needs a column for each of {options}, not {listed(headers)}.")
    if trials.state_labels:
        return values
    places = _places(sheet) if sheet.roles["options"] else _places_of_labels(trials, sheet, headers)
    return np.where(trials.offered < 0, np.nan, np.take_along_axis(values, places, axis=1))


def _places_of_labels(trials: CodedTrials, sheet: Sheet, headers: tuple[str, ...]) -> np.ndarray:
    """Without `options`, columns follow the user's `labels`, or else rising numbers."""
    if not sheet.options.labels and not all(x.lstrip("-").isdecimal() for x in trials.labels):
        raise sheet.error(
            f"which of {listed(headers)} belongs to which of {listed(trials.labels)}? List the "
            "options in the order of those columns, in labels."
        )
    order = sheet.options.labels or sorted(trials.labels, key=int)
    sheet.note(f"{listed(headers)} follow the order of the options {listed(order)}.")
    rank = np.array([*map(order.index, trials.labels), len(order)]).take(trials.offered)
    return rank.argsort(axis=1).argsort(axis=1)


def with_chances(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    """With P(category A), or with each option's probability of paying."""
    if not (headers := sheet.given("probability")):
        return trials
    remedy = f"If this is something else, switch the role off with {mapping('probability', '')}."
    given = np.column_stack([sheet.numbers(header, remedy) for header in headers])
    if (given > 1).sum() > (given > 0).sum() / 2:
        sheet.note(f"{listed(headers)} was read as percentages.")
        given /= 100
    for header, column in zip(headers, given.T, strict=True):
        sheet.refuse(header, (column < 0) | (column > 1), f"is no probability. {remedy}")
    if len(headers) > 1 or trials.paid_slots > 2:
        return replace(trials, chances=by_slot(trials, sheet, "probability", given))
    trials = replace(trials, probability=given[:, 0], chances=np.hstack([given, 1 - given]))
    return trials.with_columns(probability=trials.probability)


def refuse_contradiction(
    trials: CodedTrials, sheet: Sheet, chance: np.ndarray, happened: np.ndarray
) -> None:
    """Raise if what `happened` (1, 0 or NaN) fits 1 - `chance` far better than `chance`."""
    chance = chance.clip(0.01, 0.99)
    against = np.nan_to_num((1 - 2 * happened) * np.log(chance / (1 - chance)))
    # Reversing it for one cue or one person alone would cancel out in the total.
    for group in (0 * trials.position, trials.pattern, trials.person):
        evidence = np.bincount(group, against)
        wrong = evidence > np.log(3 * ODDS_TO_REFUSE * len(evidence))
        if wrong.any():
            sheet.refuse(
                sheet.header("probability"),
                wrong[group] & (against > 0),
                "is contradicted by the outcomes, which follow 1 minus it. One column must be the "
                f"probability of A, here {trials.labels[trials.offered[0, 0]]!r}, and a list must "
                "follow the order of the options. Reverse it, set upper to the other label, or "
                f"switch the role off with {mapping('probability', '')}.",
            )
