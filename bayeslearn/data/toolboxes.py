"""The files of HDDM, HSSM and hBayesDM, whose headers have meanings of their own."""

import re
from dataclasses import replace

import numpy as np

from bayeslearn.data.cells import PLACEHOLDER, to_numbers
from bayeslearn.data.options import Options
from bayeslearn.data.roles import Roles, named_roles, stand_ins
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import mapping
from bayeslearn.errors import InputError

TOOLBOX_KEYS = frozenset({"subjidx", "splitby", "participantid", "subjid"})


def translated(sheet: Sheet, options: Options, notes: list[str]) -> tuple[Sheet, Roles, Options]:
    """The sheet with the columns that its form implies, and the roles known so far.

    The user's own mapping comes first.
    """
    keys = {header_key(header): header for header in reversed(sheet.headers)}
    implied = _signed_responses(sheet, keys) if "subjidx" in keys else {}
    if "subjid" in keys and not keys.keys() & {"option1", "state", "response"}:
        implied = _second_stage(sheet, keys, notes)
        if not options.columns.get("cue") and options.columns.get("options") != []:
            implied |= _symbols(sheet, keys, notes)
        if "option_1" in implied:
            options = replace(options, positions=options.positions or ("1", "0"))
    if implied:
        sheet = replace(sheet, frame=sheet.frame.assign(**implied))
    named = named_roles(sheet, options.columns)
    taken = {header for headers in named.values() for header in headers}
    free = {key: header for key, header in keys.items() if header not in taken}
    found = {role: (free[key],) for role, key in _meanings(sheet, keys, named) if key in free}
    return sheet, found | named, options


def _meanings(sheet: Sheet, keys: dict[str, str], named: Roles) -> list[tuple[str, str]]:
    """Roles, each with the key of its header."""
    meanings, bayes = [], "subjid" in keys
    if bayes and "response" not in keys:
        meanings += [("response", "keypressed"), ("response", "level1choice")]
    if not named.get("outcome") and not named.get("reward") and "reward" not in keys:
        if "gain" in keys and "loss" in keys:
            meanings.append(("reward", "gain"))
        elif "outcome" not in keys and keys.keys() & TOOLBOX_KEYS:
            meanings.append(("reward", "feedback"))
        elif bayes and "outcome" in keys and _outcome_is_payoff(sheet, keys, named):
            meanings.append(("reward", "outcome"))
    paid = "reward" in keys or named.get("reward") or dict(meanings).get("reward") in keys
    if paid and keys.keys() & TOOLBOX_KEYS and not stand_ins("cue", sheet.headers):
        meanings.append(("cue", "cond"))
    return meanings


def _outcome_is_payoff(sheet: Sheet, keys: dict[str, str], named: Roles) -> bool:
    """hBayesDM's bandit and go/no-go tasks call the payoff `outcome`."""
    outcome = keys["outcome"]
    if "keypressed" in keys or "choice" not in keys:
        return "keypressed" in keys
    if np.isinf(to_numbers(sheet.frame[outcome])).any():
        return False
    if set(sheet.labels(outcome).names) != set(sheet.labels(keys["choice"]).names):
        return True
    if named.get("cue") or stand_ins("cue", sheet.headers):
        return False
    raise InputError(
        f"{sheet.source}: {outcome!r} has the same values as the choices. If it is the correct "
        f"category, say so with {mapping('outcome', outcome)}; if it is the chosen option's "
        f"payoff, with {mapping('reward', outcome)}."
    )


def _signed_responses(sheet: Sheet, keys: dict[str, str]) -> dict[str, np.ndarray]:
    """An HDDM file may give the response only as the sign of its time."""
    if "rt" not in keys or stand_ins("response", sheet.headers):
        return {}
    rt = to_numbers(sheet.frame[keys["rt"]])
    response = np.where(np.isnan(rt) | (rt == 0) | (rt == PLACEHOLDER), np.nan, rt > 0)
    return {"response": response} if len(np.unique(rt[response == 0])) > 1 else {}


def _symbols(sheet: Sheet, keys: dict[str, str], notes: list[str]) -> dict[str, np.ndarray]:
    """hBayesDM's selection task writes the two symbols on offer as the digits of `type`."""
    if not keys.keys() >= {"type", "choice", "reward"} or stand_ins("cue", sheet.headers):
        return {}
    pairs = sheet.labels(keys["type"]).names
    if not pairs or not all(re.fullmatch(r"[1-9]{2}", pair) for pair in pairs):
        return {}
    notes.append(f"Each digit of {keys['type']!r} is one option, as in hBayesDM.")
    first, second = np.divmod(to_numbers(sheet.frame[keys["type"]]), 10)
    return {"option_1": first, "option_2": second}


def _second_stage(sheet: Sheet, keys: dict[str, str], notes: list[str]) -> dict[str, np.ndarray]:
    """hBayesDM's two-step task numbers the second options through both states."""
    if not keys.keys() >= {"level1choice", "level2choice"}:
        return {}
    header = keys["level2choice"]
    chosen = sheet.measures(header)
    stray = ~np.isin(chosen, (1, 2, 3, 4)) & ~np.isnan(chosen)
    sheet.refuse(header, stray, "is not 1, 2, 3 or 4. Leave a missed choice empty.")
    notes.append(f"In {header!r}, 1 and 2 belong to the first state, and 3 and 4 to the second.")
    state, choice = np.divmod(chosen - 1, 2)
    return {"state": state + 1, "response_2": choice + 1}
