"""Tables that could be read in two ways. Each gets a message, and never a guess."""

import re

from bayeslearn.data.cells import TRUTH
from bayeslearn.data.roles import feedback_advice, missing_role, unused, with_key
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import listed, mapping

_THING = "(cue|stim|stimulus|option|opt|symbol|image|img|picture|card|shape|item|fractal)"
_SIDE = "(left|right|top|bottom)"
_PLACED = re.compile(rf"{_THING}?{_SIDE}{_THING}?(id)?|{_THING}[1-9abclr]")
_CUE_LIKE = re.compile(rf".*({_THING}|pair|pattern|context|set)(id|type|name)?")


def refuse_doubtful_roles(sheet: Sheet) -> None:
    roles, free = sheet.roles, unused(sheet)
    if "participant" not in roles and not sheet.file_column:
        _refuse_unused(sheet, "participant", free, "is one person's")
    feedback = with_key(free, "feedback")
    if feedback and not roles.keys() & {"outcome", "reward", "scheduled"}:
        raise missing_role(sheet, "outcome", feedback_advice(feedback[0]))
    if "options" not in roles and "cue" not in sheet.options.columns:
        _refuse_unnamed_options(sheet, free)
    if roles.keys() & {"cue", "features"} or roles["options"]:
        return
    if roles["reward"]:
        cues = [header for header in free if _CUE_LIKE.fullmatch(header_key(header))]
        _refuse_unused(sheet, "cue", cues, "has the same options")
        sheet.note(
            "There is no cue column, so every trial offers the same options. "
            f"If there were several sets of them, name their column with {mapping('cue')}."
        )
    elif roles.of("outcome", "probability"):
        _refuse_unused(sheet, "cue", free, "shows the same cue")


def _refuse_unused(sheet: Sheet, role: str, headers: list[str], meaning: str) -> None:
    """Raise if any of these columns could tell people or cues apart."""
    if found := [header for header in headers if 1 < len(sheet.labels(header).names) < len(sheet)]:
        advice = f"Name it with {mapping(role)}; it may be among {listed(found)}. If every trial "
        raise missing_role(sheet, role, f"{advice}{meaning}, say so with {mapping(role, '')}.")


def _refuse_unnamed_options(sheet: Sheet, free: list[str]) -> None:
    """Columns such as cue_left and cue_right could be options, or cues shown together."""
    roles = sheet.roles
    headers = roles["cue"] or [h for h in free if _PLACED.fullmatch(header_key(h))]
    if len(headers) < 2 or not roles.of("reward", "outcome"):
        return
    shown = {key for header in headers for key in sheet.labels(header).keys}
    given = {key for header in roles["response"] for key in sheet.labels(header).keys}
    if shown <= {"0", "1", *TRUTH}:  # one column for each cue, flagged where it is shown
        return
    if roles["cue"] and not roles["reward"] and not given & {"left", "right", *shown}:
        return
    both = ",".join(headers)
    raise sheet.error(
        f"{listed(headers)} could be the options on offer, or cues shown together. "
        f"For options use {mapping('options', both)}, with positions if the responses name a "
        f"place, as in --positions left,right. For cues use {mapping('cue', both)}."
    )
