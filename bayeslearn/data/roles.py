"""Which column plays which role."""

import re

import numpy as np

from bayeslearn.data.limits import MAX_SLOTS, within_limit
from bayeslearn.data.sheet import Roles, Sheet, header_key
from bayeslearn.data.wording import listed, mapping
from bayeslearn.errors import InputError, unknown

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


def with_key(headers: list[str], *keys: str) -> list[str]:
    # A repeated header was given a number, but is as good a candidate as the first.
    return [h for h in headers if header_key(re.sub(r" \(\d+\)$", "", h)) in keys]


def find_header(sheet: Sheet, name: str, purpose: str) -> str:
    """The column that the user means by `name`, whatever its case and spacing."""
    matches = [header for header in sheet.headers if header_key(header) == header_key(name)]
    if name in matches or len(matches) == 1:
        return name if name in matches else matches[0]
    raise InputError(f"{sheet.source}, {purpose}: {unknown('column', name, sheet.headers)}")


def unused(sheet: Sheet) -> list[str]:
    taken = {header for headers in sheet.roles.values() for header in headers}
    return [header for header in sheet.headers if header not in taken]


def named_roles(sheet: Sheet) -> Roles:
    """Those that the user has mapped."""
    roles = Roles()
    for role, names in sheet.options.columns.items():
        if role not in ROLES:
            raise unknown("column role", role, ROLES)
        if len(names) == 1 and names[0] not in sheet.headers and role in SEVERAL_COLUMNS:
            names = re.split(r"\s*[,+]\s*", names[0])  # as typed on a command line
        if len(names) > 1 and role not in SEVERAL_COLUMNS:
            raise InputError(f"The role {role!r} takes one column, not {listed(names)}.")
        within_limit(f"The role {role!r}", len(names), MAX_SLOTS, "columns", "Name fewer.")
        roles[role] = tuple(dict.fromkeys(find_header(sheet, n, f"role {role!r}") for n in names))
    for role in ("outcome", "reward", "rt"):
        if roles["response"] and roles[role] == roles["response"]:
            raise InputError(f"Column {roles[role][0]!r} cannot be both the response and {role}.")
    return roles


def complete_roles(sheet: Sheet) -> None:
    """Give the sheet the further roles of headers that can mean only one thing."""
    roles, named, free = sheet.roles, set(sheet.roles), unused(sheet)
    if roles["outcome"] or roles["reward"]:  # naming one rules out guessing the other
        roles.update(outcome=roles["outcome"], reward=roles["reward"])
    for role in ROLES:
        if role not in roles and (found := _found(sheet, role, free)):
            roles[role] = found
    for role, companion in COMPANIONS.items():
        if role not in named and not roles[companion]:
            roles.pop(role, None)
    answers, has_feedback = with_key(free, *ANSWER_KEYS), roles.keys() & {"outcome", "reward"}
    if len(answers) == 1 and not has_feedback and not with_key(free, "feedback"):
        roles["outcome"] = (answers[0],)
    if "cue" not in roles and (cues := [h for h in free if re.fullmatch(r"cue\d+", header_key(h))]):
        roles["cue"] = tuple(cues)
    for session in with_key(free, "session")[:1] if "run" not in named else ():
        if "run" in roles:
            roles["run"] = (session, *roles["run"])
        elif len(sheet.labels(session).names) > 1:
            sheet.note(
                f"Learning carries on from one {session!r} to the next. "
                f"If it starts afresh, say so with {mapping('run', session)}."
            )


def _found(sheet: Sheet, role: str, free: list[str]) -> tuple[str, ...]:
    found = _candidates(role, free, "".join(sheet.roles["response"]).rpartition(".")[0])
    if not found and (numbered := numbered_headers(role, free)):
        if role in ("features", "options") or sheet.roles["options"]:
            return numbered
        sheet.note(
            f"Not used, as there are no columns of options for them to follow: {listed(numbered)}. "
            f"To use them, name them with {mapping(role, ','.join(numbered))}."
        )
    if len(found) > 1 and role in SUFFIXES:
        found = _without_other_screens(sheet, found)
    if found and all(_are_alike(sheet, role, found[0], other) for other in found[1:]):
        return (found[0],)
    if found and role not in ("response", "rt"):  # those are asked for when a model needs them
        doubt = f"could be any of {listed(found)}. Choose one with {mapping(role, found[0])}."
        if role not in ("block", "trial"):
            raise sheet.error(f"the column for {role!r} {doubt}")
        sheet.note(f"No {role} column is used, as it {doubt}")
    return ()


def _ranked(role: str, headers: list[str], component: str = "") -> list[list[str]]:
    suffixed = [header for header in headers if header.lower().endswith(SUFFIXES.get(role, ()))]
    return [
        [] if role in ONLY_NUMBERED else with_key(headers, header_key(role)),
        with_key(headers, "splitby") if role == "cue" else [],
        with_key(headers, *SPELLINGS[role].split()),
        [header for header in suffixed if header.rpartition(".")[0] == component],
        suffixed,
    ]


def _candidates(role: str, headers: list[str], component: str = "") -> list[str]:
    """The headers with the best claim to a role. `component` is what recorded the response."""
    return next(filter(None, _ranked(role, headers, component)), [])


def numbered_headers(role: str, headers: list[str]) -> tuple[str, ...]:
    spelled, found = {h.casefold().replace(" ", "_"): h for h in headers}, list[str]()
    while role in STEMS and (header := spelled.get(f"{STEMS[role]}_{len(found) + 1}")):
        found.append(header)
    return tuple(found)


def stand_ins(role: str, headers: list[str]) -> list[str]:
    """Every header that could be taken for a role."""
    ranked = (header for rank in _ranked(role, headers) for header in rank)
    return list(dict.fromkeys([*ranked, *numbered_headers(role, headers)]))


def _without_other_screens(sheet: Sheet, headers: list[str]) -> list[str]:
    """Without the columns of keys that were pressed only to leave an instruction screen."""
    marks = sheet.roles.of("cue", "options", *FEEDBACK)
    filled = {h: sheet.filled(h) & (sheet.filled(*marks) if marks else True) for h in headers}
    main = max(filled.values(), key=np.sum)
    return [
        h for h, x in filled.items() if 3 * x.sum() >= main.sum() or (marks and (x & ~main).any())
    ]


def _are_alike(sheet: Sheet, role: str, first: str, other: str) -> bool:
    if role == "participant":  # two identifiers for the same people
        return np.array_equal(sheet.labels(first).codes, sheet.labels(other).codes)
    return sheet.frame[other].equals(sheet.frame[first])


def missing_role(sheet: Sheet, role: str, advice: str = "") -> InputError:
    found, problem = _candidates(role, sheet.headers), f"no column for {role!r}"
    if len(found) > 1:
        problem = f"the column for {role!r} could be any of {listed(found)}"
    advice = advice or f"Name it with {mapping(role)}."
    return sheet.error(f"{problem}. {advice} The columns are {listed(sheet.headers, 40)}.")


def feedback_advice(header: str = "HEADER") -> str:
    return (
        f"Name the correct category with {mapping('outcome', header)}, or the chosen option's "
        f"payoff with {mapping('reward', header)}."
    )
