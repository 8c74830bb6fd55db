"""The files of HDDM, HSSM and hBayesDM, whose headers have meanings of their own."""

import re

import numpy as np

from bayeslearn.data.cells import PLACEHOLDER
from bayeslearn.data.roles import stand_ins, unused
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import mapping

TOOLBOX_KEYS = frozenset({"subjidx", "splitby", "participantid", "subjid"})


def add_implied_columns(sheet: Sheet) -> None:
    keys, columns = _by_key(sheet.headers), sheet.options.columns
    if "subjidx" in keys and "rt" in keys and not stand_ins("response", sheet.headers):
        _add_signed_responses(sheet, keys["rt"])
    if "subjid" in keys and not keys.keys() & {"option1", "state", "response"}:
        if keys.keys() >= {"level1choice", "level2choice"}:
            _add_second_stage(sheet, keys["level2choice"])
        has_cue = columns.get("cue") or stand_ins("cue", sheet.headers)
        if (
            keys.keys() >= {"type", "choice", "reward"}
            and not has_cue
            and columns.get("options") != []
        ):
            _add_symbols(sheet, keys["type"])


def add_implied_roles(sheet: Sheet) -> None:
    """The user's own mapping comes first."""
    keys, free, roles = _by_key(sheet.headers), unused(sheet), sheet.roles
    meanings, is_toolbox = [], bool(keys.keys() & TOOLBOX_KEYS)
    if "subjid" in keys and "response" not in keys:
        meanings += [("response", "level1choice"), ("response", "keypressed")]
    if not roles.of("outcome", "reward") and "reward" not in keys:
        if "gain" in keys and "loss" in keys:
            meanings.append(("reward", "gain"))
        elif "outcome" not in keys and is_toolbox:
            meanings.append(("reward", "feedback"))
        elif "subjid" in keys and "outcome" in keys and _outcome_is_payoff(sheet, keys):
            meanings.append(("reward", "outcome"))
    paid = "reward" in keys or roles["reward"] or dict(meanings).get("reward") in keys
    if paid and is_toolbox and not stand_ins("cue", sheet.headers):
        meanings.append(("cue", "cond"))
    for role, key in meanings:
        if keys.get(key) in free:
            roles.setdefault(role, (keys[key],))


def _by_key(headers: list[str]) -> dict[str, str]:
    return {header_key(header): header for header in reversed(headers)}


def _outcome_is_payoff(sheet: Sheet, keys: dict[str, str]) -> bool:
    """hBayesDM's bandit and go/no-go tasks call the payoff `outcome`."""
    outcome = keys["outcome"]
    if "keypressed" in keys or "choice" not in keys:
        return "keypressed" in keys
    if np.isinf(sheet.loose_numbers(outcome)).any():
        return False
    if set(sheet.labels(outcome).names) != set(sheet.labels(keys["choice"]).names):
        return True
    if sheet.roles["cue"] or stand_ins("cue", sheet.headers):
        return False
    raise sheet.error(
        f"{outcome!r} has the same values as the choices. If it is the correct category, say so "
        f"with {mapping('outcome', outcome)}; if it is the chosen option's payoff, with "
        f"{mapping('reward', outcome)}."
    )


def _add_signed_responses(sheet: Sheet, header: str) -> None:
    """An HDDM file may give the response only as the sign of its time."""
    rt = sheet.loose_numbers(header)
    response = np.where(np.isnan(rt) | (rt == 0) | (rt == PLACEHOLDER), np.nan, rt > 0)
    if len(np.unique(rt[response == 0])) > 1:
        sheet.frame = sheet.frame.assign(response=response)


def _add_symbols(sheet: Sheet, header: str) -> None:
    """hBayesDM's selection task writes the two symbols on offer as the digits of `type`."""
    pairs = sheet.labels(header).names
    if pairs and all(re.fullmatch(r"[1-9]{2}", pair) for pair in pairs):
        sheet.note(f"Each digit of {header!r} is one option, as in hBayesDM.")
        first, second = np.divmod(sheet.loose_numbers(header), 10)
        sheet.frame = sheet.frame.assign(option_1=first, option_2=second)
        positions = sheet.options.positions or ["1", "0"]
        sheet.options = sheet.options.model_copy(update={"positions": positions})


def _add_second_stage(sheet: Sheet, header: str) -> None:
    """hBayesDM's two-step task numbers the second options through both states."""
    chosen = sheet.measures(header)
    stray = ~np.isin(chosen, (1, 2, 3, 4)) & ~np.isnan(chosen)
    sheet.refuse(header, stray, "is not 1, 2, 3 or 4. Leave a missed choice empty.")
    sheet.note(f"In {header!r}, 1 and 2 belong to the first state, and 3 and 4 to the second.")
    state, choice = np.divmod(chosen - 1, 2)
    sheet.frame = sheet.frame.assign(state=state + 1, response_2=choice + 1)
