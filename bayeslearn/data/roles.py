"""Which column plays which role."""

import re

import numpy as np

from bayeslearn.data.limits import MAX_SLOTS, within_limit
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import listed, mapping
from bayeslearn.errors import InputError, unknown

Roles = dict[str, tuple[str, ...]]  # an empty tuple: the user has switched the role off

# Spellings, as `header_key` gives them, that stand in for a role's own name.
SPELLINGS = {
    "participant": "participantid subjidx subjid subject subjectid subj sub subid pp ppn pid "
    "subjectnr subjectnumber subjectnum participantnumber participantprivateid participantpublicid",
    "run": "runid runnumber runnum runnr",
    "block": "blockid blocknumber blocknum blocknr",
    "trial": "trialnumber trialnum trialnr trialno trialindex trialidx",
    "cue": "stimulus stim stimulusid stimid cueid cues",
    **dict.fromkeys(["features", "options", "probability", "scheduled", "scheduled_loss"], ""),
    "initial_value": "qinit",
    **dict.fromkeys(["outcome", "reward", "forgone", "loss"], ""),
    "response": "choice resp prediction estimate rating keypress",
    "state": "",
    "response_2": "",
    "rt": "reactiontime responsetime rtms rts rtsec rtseconds reactiontimems responsetimems",
}
ROLES = tuple(SPELLINGS)
# Roles that can take a column for each slot, which are found as option_1, option_2 and so on.
STEMS = {"features": "feature", "options": "option"} | {
    role: role for role in ("probability", "scheduled", "scheduled_loss", "reward")
}
SEVERAL_COLUMNS = ("run", "cue", *STEMS)
ONLY_NUMBERED = ("features", "options", "scheduled", "scheduled_loss")
# These names are common words, and mean their role only beside another.
COMPANIONS = {"forgone": "reward", "loss": "reward", "state": "response_2", "response_2": "state"}
FEEDBACK = ("outcome", "reward", "probability", "scheduled")
# PsychoPy and E-Prime name a column for the component that recorded it.
SUFFIXES = {"response": (".keys", ".resp"), "rt": (".rt",)}
ANSWER_KEYS = ("corrans", "correctanswer", "correctresponse", "correctcategory", "correctkey")
KNOWN_KEYS = frozenset(
    {*map(header_key, ROLES), *" ".join(SPELLINGS.values()).split(), *ANSWER_KEYS}
    | {"splitby", "feedback", "cond"}
)


def find_header(sheet: Sheet, name: str, purpose: str) -> str:
    """The column that the user means by `name`, whatever its case and spacing."""
    if name in sheet.headers:
        return name
    matches = [header for header in sheet.headers if header_key(header) == header_key(name)]
    if len(matches) == 1:
        return matches[0]
    raise InputError(f"{sheet.source}, {purpose}: {unknown('column', name, sheet.headers)}")


def assign_roles(sheet: Sheet, named: Roles, notes: list[str]) -> Roles:
    """The `named` roles, completed from headers that can mean only one thing."""
    roles, free = dict(named), unused(sheet, named)
    if roles.get("outcome") or roles.get("reward"):  # naming one rules out guessing the other
        roles = {"outcome": (), "reward": ()} | roles
    for role in (role for role in ROLES if role not in roles):
        if found := _found(sheet, role, free, roles, notes):
            roles[role] = found
    for role, companion in COMPANIONS.items():
        if role in roles and role not in named and not roles.get(companion):
            del roles[role]
    answers = with_key(free, *ANSWER_KEYS)
    if len(answers) == 1 and not roles.keys() & {"outcome", "reward"}:
        roles |= {} if with_key(free, "feedback") else {"outcome": (answers[0],)}
    if "cue" not in roles and (cues := [h for h in free if re.fullmatch(r"cue\d+", header_key(h))]):
        roles["cue"] = tuple(cues)
    sessions = with_key(free, "session")
    if sessions and "run" in roles and "run" not in named:
        roles["run"] = (sessions[0], *roles["run"])
    elif sessions and "run" not in roles and len(sheet.labels(sessions[0]).names) > 1:
        notes.append(
            f"Learning carries on from one {sessions[0]!r} to the next. "
            f"If it starts afresh, say so with {mapping('run', sessions[0])}."
        )
    return {role: roles[role] for role in ROLES if role in roles}


def _found(
    sheet: Sheet, role: str, free: list[str], roles: Roles, notes: list[str]
) -> tuple[str, ...]:
    found = _candidates(role, free, roles)
    if not found and (role in ("features", "options") or roles.get("options")):
        return numbered_headers(role, free)
    if len(found) > 1 and role in SUFFIXES:
        found = _without_other_screens(sheet, found, roles)
    if len(found) == 1 or (found and _interchangeable(sheet, role, found)):
        return (found[0],)
    if found and role not in ("response", "rt"):  # those are asked for when a model needs them
        doubt = f"could be any of {listed(found)}. Choose one with {mapping(role, found[0])}."
        if role not in ("block", "trial"):
            raise InputError(f"{sheet.source}: the column for {role!r} {doubt}")
        notes.append(f"No {role} column is used, as it {doubt}")
    return ()


def numbered_headers(role: str, headers: list[str]) -> tuple[str, ...]:
    spelled, found = {h.casefold().replace(" ", "_"): h for h in headers}, list[str]()
    while role in STEMS and (header := spelled.get(f"{STEMS[role]}_{len(found) + 1}")):
        found.append(header)
    return tuple(found)


def unused(sheet: Sheet, roles: Roles) -> list[str]:
    taken = {header for headers in roles.values() for header in headers}
    return [header for header in sheet.headers if header not in taken]


def missing_role(sheet: Sheet, role: str, advice: str = "") -> InputError:
    found = _candidates(role, sheet.headers, {})
    problem = f"no column for {role!r}"
    if len(found) > 1:
        problem = f"the column for {role!r} could be any of {listed(found)}"
    return InputError(
        f"{sheet.source}: {problem}. {advice or f'Name it with {mapping(role)}.'} "
        f"The columns are {listed(sheet.headers, 40)}."
    )


def named_roles(sheet: Sheet, columns: dict[str, list[str]]) -> Roles:
    roles: Roles = {}
    for role, names in columns.items():
        if role not in ROLES:
            raise unknown("column role", role, ROLES)
        if len(names) == 1 and names[0] not in sheet.headers and role in SEVERAL_COLUMNS:
            names = re.split(r"\s*[,+]\s*", names[0])  # as typed on a command line
        if len(names) > 1 and role not in SEVERAL_COLUMNS:
            raise InputError(f"The role {role!r} takes one column, not {listed(names)}.")
        within_limit(f"The role {role!r}", len(names), MAX_SLOTS, "columns", "Name fewer.")
        roles[role] = tuple(dict.fromkeys(find_header(sheet, n, f"role {role!r}") for n in names))
    for role in ("outcome", "reward", "rt"):
        if roles.get("response") and roles.get(role) == roles["response"]:
            raise InputError(f"Column {roles[role][0]!r} cannot be both the response and {role}.")
    return roles


def with_key(headers: list[str], *keys: str) -> list[str]:
    # A repeated header was given a number, but is as good a candidate as the first.
    return [h for h in headers if header_key(re.sub(r" \(\d+\)$", "", h)) in keys]


def _ranked(role: str, headers: list[str], component: str = "") -> list[list[str]]:
    suffixed = [header for header in headers if header.lower().endswith(SUFFIXES.get(role, ()))]
    return [
        [] if role in ONLY_NUMBERED else with_key(headers, header_key(role)),
        with_key(headers, "splitby") if role == "cue" else [],
        with_key(headers, *SPELLINGS[role].split()),
        [header for header in suffixed if header.rpartition(".")[0] == component],
        suffixed,
    ]


def _candidates(role: str, headers: list[str], roles: Roles) -> list[str]:
    """The headers with the best claim to a role."""
    component = "".join(roles.get("response", ())).rpartition(".")[0]
    return next(filter(None, _ranked(role, headers, component)), [])


def stand_ins(role: str, headers: list[str]) -> list[str]:
    """Every header that could be taken for a role."""
    ranked = (header for rank in _ranked(role, headers) for header in rank)
    return list(dict.fromkeys([*ranked, *numbered_headers(role, headers)]))


def _without_other_screens(sheet: Sheet, headers: list[str], roles: Roles) -> list[str]:
    """Without the columns of keys that were pressed only to leave an instruction screen."""
    marks = [sheet.filled(h) for role in ("cue", "options", *FEEDBACK) for h in roles.get(role, ())]
    filled = [
        sheet.filled(header) & (np.any(marks, axis=0) if marks else True) for header in headers
    ]
    main = max(filled, key=np.sum)
    return [
        header
        for header, rows in zip(headers, filled, strict=True)
        if 3 * rows.sum() >= main.sum() or (marks and (rows & ~main).any())
    ]


def _interchangeable(sheet: Sheet, role: str, headers: list[str]) -> bool:
    first, *others = headers
    if role == "participant":  # two identifiers for the same people
        people = sheet.labels(first).codes
        return all(np.array_equal(sheet.labels(header).codes, people) for header in others)
    return all(sheet.frame[header].equals(sheet.frame[first]) for header in others)
