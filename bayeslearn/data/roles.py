"""Which column plays which role."""

import re

import numpy as np

from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.wording import listed, mapping
from bayeslearn.errors import InputError, unknown

Roles = dict[str, tuple[str, ...]]  # an empty tuple: the data has no such column, and needs none

# Spellings, as `header_key` gives them, that stand in for a role's own name.
SPELLINGS = {
    "participant": "participantid subjidx subjid subject subjectid subj sub subid pp ppn pid "
    "subjectnr subjectnumber subjectnum participantnumber participantprivateid participantpublicid",
    "run": "runid runnumber runnum runnr",
    "block": "blockid blocknumber blocknum blocknr",
    "trial": "trialnumber trialnum trialnr trialno trialindex trialidx",
    "cue": "stimulus stim stimulusid stimid cueid cues",
    "probability": "",
    "outcome": "",
    "reward": "",
    "response": "choice resp prediction estimate rating keypress",
    "rt": "reactiontime responsetime rtms rts rtsec rtseconds reactiontimems responsetimems",
}
ROLES = tuple(SPELLINGS)
SEVERAL_COLUMNS = ("run", "cue")
# PsychoPy and E-Prime name a column for the component that recorded it.
SUFFIXES = {"response": (".keys", ".resp"), "rt": (".rt",)}
ANSWER_KEYS = ("corrans", "correctanswer", "correctresponse", "correctcategory", "correctkey")
# HDDM, HSSM and hBayesDM, whose `feedback` is the chosen option's reward.
TOOLBOX_KEYS = frozenset({"subjidx", "splitby", "participantid", "subjid"})
KNOWN_KEYS = frozenset(
    {*ROLES, *" ".join(SPELLINGS.values()).split(), *ANSWER_KEYS, *TOOLBOX_KEYS, "feedback", "cond"}
)


def find_header(sheet: Sheet, name: str, purpose: str) -> str:
    """The column that the user means by `name`, whatever its case and spacing."""
    if name in sheet.headers:
        return name
    matches = [header for header in sheet.headers if header_key(header) == header_key(name)]
    if len(matches) == 1:
        return matches[0]
    raise InputError(f"{sheet.source}, {purpose}: {unknown('column', name, sheet.headers)}")


def assign_roles(sheet: Sheet, columns: dict[str, list[str]], notes: list[str]) -> Roles:
    """The user's mapping, completed from headers that can mean only one thing."""
    roles = _mapped(sheet, columns)
    taken = {header for headers in roles.values() for header in headers}
    free = [header for header in sheet.headers if header not in taken]
    if roles.get("outcome") or roles.get("reward"):  # naming one rules out guessing the other
        roles = {"outcome": (), "reward": ()} | roles
    for role in ROLES:
        if role not in roles:
            found = _candidates(role, free, roles)
            if len(found) > 1 and role in SUFFIXES:
                found = _mostly_filled(sheet, found, roles.get("cue", ()))
            if len(found) == 1 or (found and _interchangeable(sheet, role, found)):
                roles[role] = (found[0],)
            elif found and role in ("block", "trial"):
                notes.append(
                    f"No {role} column is used, as it could be any of {listed(found)}. "
                    f"Choose one with {mapping(role, found[0])}."
                )
            elif found and role in ("run", "outcome", "reward"):
                raise InputError(
                    f"{sheet.source}: {role} could be any of {listed(found)}. "
                    f"Choose one with {mapping(role, found[0])}."
                )
    _add_conventions(sheet, roles, free, notes)
    sessions = _with_key(free, "session")
    if sessions and "run" in roles and "run" not in columns:
        roles["run"] = (sessions[0], *roles["run"])
    elif sessions and "run" not in roles and len(sheet.labels(sessions[0]).names) > 1:
        notes.append(
            f"Learning carries on from one {sessions[0]!r} to the next. "
            f"If it starts afresh, say so with {mapping('run', sessions[0])}."
        )
    return {role: roles[role] for role in ROLES if role in roles}


def missing_role(sheet: Sheet, role: str, advice: str = "") -> InputError:
    found = _candidates(role, sheet.headers, {})
    problem = f"no column for {role!r}"
    if len(found) > 1:
        problem = f"the column for {role!r} could be any of {listed(found)}"
    return InputError(
        f"{sheet.source}: {problem}. {advice or f'Name it with {mapping(role)}.'} "
        f"The columns are {listed(sheet.headers, 40)}."
    )


def _mapped(sheet: Sheet, columns: dict[str, list[str]]) -> Roles:
    roles: Roles = {}
    for role, names in columns.items():
        if role not in ROLES:
            raise unknown("column role", role, ROLES)
        if len(names) == 1 and names[0] not in sheet.headers and role in SEVERAL_COLUMNS:
            names = re.split(r"\s*[,+]\s*", names[0])  # as typed on a command line
        if len(names) > 1 and role not in SEVERAL_COLUMNS:
            raise InputError(f"The role {role!r} takes one column, not {listed(names)}.")
        roles[role] = tuple(dict.fromkeys(find_header(sheet, n, f"role {role!r}") for n in names))
    for role in ("outcome", "reward", "rt"):
        if roles.get("response") and roles.get(role) == roles["response"]:
            raise InputError(f"Column {roles[role][0]!r} cannot be both the response and {role}.")
    return roles


def _with_key(headers: list[str], *keys: str) -> list[str]:
    # A repeated header was given a number, but is as good a candidate as the first.
    return [h for h in headers if header_key(re.sub(r" \(\d+\)$", "", h)) in keys]


def _ranked(role: str, headers: list[str], component: str = "") -> list[list[str]]:
    suffixed = [header for header in headers if header.lower().endswith(SUFFIXES.get(role, ()))]
    return [
        _with_key(headers, role),
        _with_key(headers, "splitby") if role == "cue" else [],
        _with_key(headers, *SPELLINGS[role].split()),
        [header for header in suffixed if header.rpartition(".")[0] == component],
        suffixed,
    ]


def _candidates(role: str, headers: list[str], roles: Roles) -> list[str]:
    """The headers with the best claim to a role."""
    component = "".join(roles.get("response", ())).rpartition(".")[0]
    return next(filter(None, _ranked(role, headers, component)), [])


def stand_ins(role: str, headers: list[str]) -> list[str]:
    """Every header that could be taken for a role."""
    return list(dict.fromkeys(header for rank in _ranked(role, headers) for header in rank))


def _mostly_filled(sheet: Sheet, headers: list[str], cues: tuple[str, ...]) -> list[str]:
    """Without the columns of keys that were pressed only to leave an instruction screen."""
    cued = sheet.filled(cues[0]) if cues else True
    counts = [int((sheet.filled(header) & cued).sum()) for header in headers]
    return [h for h, count in zip(headers, counts, strict=True) if 3 * count >= max(counts)]


def _interchangeable(sheet: Sheet, role: str, headers: list[str]) -> bool:
    first, *others = headers
    if role == "participant":  # two identifiers for the same people
        people = sheet.labels(first).codes
        return all(np.array_equal(sheet.labels(header).codes, people) for header in others)
    return all(sheet.frame[header].equals(sheet.frame[first]) for header in others)


def _add_conventions(sheet: Sheet, roles: Roles, free: list[str], notes: list[str]) -> None:
    keys = {header_key(header) for header in sheet.headers}
    toolbox = bool(keys & TOOLBOX_KEYS)
    feedback = _with_key(free, "feedback")
    numbered = tuple(h for h in free if re.fullmatch(r"cue(\d+|left|right)", header_key(h)))
    if "cue" not in roles and numbered:
        roles["cue"] = numbered
    if "subjid" in keys and "choice" in keys and "cue" not in roles and "reward" not in roles:
        feedback += _with_key(free, "outcome")  # hBayesDM's bandit tasks call the payoff this
        if feedback and roles.get("outcome") == (feedback[0],):
            del roles["outcome"]
    if not roles.get("outcome") and "reward" not in roles:
        answers = _with_key(free, *ANSWER_KEYS)
        if feedback and toolbox:
            roles["reward"] = (feedback[0],)
        elif len(answers) == 1 and not feedback and "outcome" not in roles:
            roles["outcome"] = (answers[0],)
    if toolbox and roles.get("reward") and "cue" not in roles:
        if conditions := _with_key(free, "cond"):
            roles["cue"] = (conditions[0],)
        elif not _candidates("cue", free, roles):
            roles["cue"] = ()
            notes.append(
                "There is no cue column, so every trial shows the same pair of options. "
                f"If there were several, name their column with {mapping('cue')}."
            )
