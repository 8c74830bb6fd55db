"""Tasks in which a person predicts a value on a scale."""

from dataclasses import replace

import numpy as np

from bayeslearn.data.coded import CodedTrials, Scale
from bayeslearn.data.roles import missing_role, with_key
from bayeslearn.data.scales import find_scale, heap_of, nearest_node, off_scale
from bayeslearn.data.scoring import with_status
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted, mapping

STRAY = 0.02  # the share of responses that may lie off the scale
_SET_SCALE = "Set scale to the lowest and highest possible response"


def read(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    options = sheet.options
    if not (taught := sheet.header("outcome")):
        rivals = [*sheet.roles["reward"], *with_key(sheet.headers, "feedback"), "HEADER"]
        advice = f"Name the values to be predicted with {mapping('outcome', rivals[0])}."
        if sheet.header("reward"):
            advice = (
                f"If people chose among options, use a model such as q-choice. If not: {advice}"
            )
        raise missing_role(sheet, "outcome", advice)
    remedy = "A rating model needs numbers on a scale."
    outcome, given = sheet.measures(taught, remedy), np.full(len(sheet), np.nan)
    if rated := sheet.header("response"):
        given = sheet.measures(rated, remedy, options.missing)
        if options.scale is None:
            _check_default_scale(sheet, rated, taught, given, outcome)
    scale = find_scale(given, options.scale)
    sheet.note(
        f"The scale runs from {scale.low:g} to {scale.high:g} in steps of {scale.step:g}: "
        f"{scale.points} possible responses."
    )
    trials = replace(trials, task="ratings", scale=scale, outcome=outcome)
    trials = trials.with_columns(outcome=outcome)
    if rated:
        _check_ratings(sheet, rated, given, scale)
        trials = with_ratings(trials, given)
    _check_outcomes(sheet, taught, outcome, scale)
    sheet.note_rows(np.isnan(outcome), "There is no outcome, and so no learning, on {}")
    return trials


def with_ratings(trials: CodedTrials, given: np.ndarray) -> CodedTrials:
    trials = replace(trials, response=nearest_node(given, trials.scale or Scale()))
    return with_status(trials, given=given).with_columns(response=given)


def _check_default_scale(
    sheet: Sheet, header: str, taught: str, ratings: np.ndarray, outcome: np.ndarray
) -> None:
    """A short scale spread over 101 nodes favours the model that can learn which are unused."""
    given = ratings[~np.isnan(ratings)]
    if len(given) < 3 or given.min() < 0 or given.min() == given.max():
        return
    numbered = given.max() <= 10 and (given % 1 == 0).all()
    beyond = ((outcome > 10) | (outcome < 0)).any()
    if given.max() <= 1 or (numbered and beyond) or (len(given) >= 20 and given.max() <= 10):
        ends = (0, 1) if given.max() <= 1 else (int(given.min()), int(np.ceil(given.max())))
        problem = f"every response lies within {ends[0]} to {ends[1]}, but the default scale"
        problem += " of ratings is 0 to 100."
        if numbered:
            problem += (
                f" If they are options and {taught!r} is their payoff, use "
                f"{mapping('reward', taught)} and a model such as q-choice."
            )
        when = " only if they are ratings" if beyond else f", such as scale={ends}"
        raise sheet.error(f"{problem} {_SET_SCALE}{when}.", header)


def _check_ratings(sheet: Sheet, header: str, ratings: np.ndarray, scale: Scale) -> None:
    off = off_scale(ratings, scale)
    strays, given = int(off.sum()), int((~np.isnan(ratings)).sum())
    if strays > max(3, STRAY * given) or strays > max(1, given / 3):
        sheet.refuse(header, off, _off_scale_problem(ratings, scale))
    if strays:
        first = int(off.argmax())
        sheet.note(
            f"Off the scale, and not scored: {counted(strays, 'response')} "
            f"(the first is {ratings[first]:g} in {sheet.mention(first)})."
        )
    response = nearest_node(ratings, scale)
    if moved := int((np.abs(response - ratings) > 0.005 * scale.step).sum()):
        sheet.note(
            f"Taken to the nearest point of the scale: {counted(moved, 'response')}. "
            "To choose the points, give scale a step."
        )
    if heap := heap_of(response, scale):
        sheet.note(
            f"Responses are heaped on round numbers: {heap[1]:.0%} are multiples of {heap[0]:g}."
            + (" If no others were possible, give scale that step." if heap[1] == 1 else "")
        )


def _check_outcomes(sheet: Sheet, header: str, outcome: np.ndarray, scale: Scale) -> None:
    """Noise can carry an outcome a little past the scale. More than that is another unit."""
    off, span = off_scale(outcome, scale), scale.high - scale.low
    far = (outcome < scale.low - span / 4) | (outcome > scale.high + span / 4)
    many = off.sum() > max(1, 0.1 * len(outcome))
    sheet.refuse(header, off if many else far, _off_scale_problem(outcome, scale))
    if off.any():
        sheet.note(f"Just off the scale, and learned as given: {counted(off.sum(), 'outcome')}.")
    if len(outcome) >= 20 and span >= 10 and np.nanmin(outcome) >= 0 and np.nanmax(outcome) == 1:
        sheet.note(
            f"Outcomes lie within 0 to 1, but the scale runs to {scale.high:g}. "
            "Outcomes must be in the units of the responses."
        )


def _off_scale_problem(values: np.ndarray, scale: Scale) -> str:
    seen = values[~np.isnan(values)]
    return (
        f"is off the scale of {scale.low:g} to {scale.high:g}, and the column runs from "
        f"{seen.min():g} to {seen.max():g}. {_SET_SCALE}, or mend the cells."
    )
