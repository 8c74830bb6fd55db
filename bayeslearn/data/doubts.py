"""Tables that could be read in two ways. Each gets a message, and never a guess."""

import re

from bayeslearn.data.cells import TRUTH
from bayeslearn.data.roles import Roles, missing_role, unused, with_key
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import listed, mapping
from bayeslearn.errors import InputError

_THING = "(cue|stim|stimulus|option|opt|symbol|image|img|picture|card|shape|item|fractal)"
_SIDE = "(left|right|top|bottom)"
_PLACED = re.compile(rf"{_THING}?{_SIDE}{_THING}?(id)?|{_THING}[1-9abclr]")
_CUE_LIKE = re.compile(rf".*({_THING}|pair|pattern|context|set)(id|type|name)?")


def refuse_doubtful_roles(sheet: Sheet, roles: Roles, named: Roles, notes: list[str]) -> None:
    free = unused(sheet, roles)
    if "participant" not in roles and not sheet.file_column:
        _refuse_if_any(sheet, "participant", _could_identify(sheet, free), "is one person's")
    feedback = with_key(free, "feedback")
    if feedback and not roles.keys() & {"outcome", "reward", "scheduled"}:
        raise missing_role(sheet, "outcome", feedback_advice(feedback[0]))
    if not roles.keys() & {"options"} and "cue" not in named:
        _refuse_unnamed_options(sheet, roles, free)
    if roles.keys() & {"cue", "features"} or roles.get("options"):
        return
    if roles.get("reward"):
        cues = [header for header in free if _CUE_LIKE.fullmatch(header_key(header))]
        _refuse_if_any(sheet, "cue", _could_identify(sheet, cues), "has the same options")
        notes.append(
            "There is no cue column, so every trial offers the same options. "
            f"If there were several sets of them, name their column with {mapping('cue')}."
        )
    elif roles.get("outcome") or roles.get("probability"):
        _refuse_if_any(sheet, "cue", _could_identify(sheet, free), "shows the same cue")


def feedback_advice(header: str) -> str:
    return (
        f"Name the correct category with {mapping('outcome', header)}, or the chosen option's "
        f"payoff with {mapping('reward', header)}."
    )


def _could_identify(sheet: Sheet, headers: list[str]) -> list[str]:
    return [header for header in headers if 1 < len(sheet.labels(header).names) < len(sheet)]


def _refuse_if_any(sheet: Sheet, role: str, candidates: list[str], meaning: str) -> None:
    if candidates:
        raise missing_role(
            sheet,
            role,
            f"Name it with {mapping(role)}; it may be among {listed(candidates)}. If every trial "
            f"{meaning}, say so with {mapping(role, '')}.",
        )


def _refuse_unnamed_options(sheet: Sheet, roles: Roles, free: list[str]) -> None:
    """Columns such as cue_left and cue_right could be options, or cues shown together."""
    headers = roles.get("cue") or [h for h in free if _PLACED.fullmatch(header_key(h))]
    if len(headers) < 2 or not (roles.get("reward") or roles.get("outcome")):
        return
    shown = {name.casefold() for header in headers for name in sheet.labels(header).names}
    given = {n.casefold() for h in roles.get("response", ()) for n in sheet.labels(h).names}
    if shown <= {"0", "1", *TRUTH}:  # one column for each cue, flagged where it is shown
        return
    if roles.get("cue") and not roles.get("reward") and not given & {"left", "right", *shown}:
        return
    both = ",".join(headers)
    raise InputError(
        f"{sheet.source}: {listed(headers)} could be the options on offer, or cues shown together. "
        f"For options use {mapping('options', both)}, with positions if the responses name a "
        f"place, as in --positions left,right. For cues use {mapping('cue', both)}."
    )
