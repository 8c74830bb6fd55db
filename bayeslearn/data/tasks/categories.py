"""Tasks in which a person names a category, and is then told the correct one."""

from dataclasses import replace

import numpy as np

from bayeslearn.data.cells import NO_ANSWER, Labels, to_numbers
from bayeslearn.data.coded import CodedTrials, to_slot
from bayeslearn.data.doubts import feedback_advice
from bayeslearn.data.table import label_column
from bayeslearn.data.tasks import choices
from bayeslearn.data.tasks.labels import SETTLE, answers, ascending, indices, without_untimed
from bayeslearn.data.tasks.reading import Reading
from bayeslearn.data.wording import listed, mapping
from bayeslearn.errors import InputError


def suits(reading: Reading) -> bool:
    """Whether the feedback is a correct category, or would be drawn from its probability."""
    outcome, reward = reading.header("outcome"), reading.header("reward")
    if not outcome:
        paid = reward or reading.header("scheduled")
        return len(reading.headers("probability")) == 1 and not paid
    if not reward:
        return True
    taught = bool(reading.options.columns.get("outcome")) or _outcome_explains(reading)
    used, other = (outcome, reward) if taught else (reward, outcome)
    reading.notes.append(f"{other!r} is not used, as {used!r} is given.")
    return taught


def _outcome_explains(reading: Reading) -> bool:
    """Of unmapped columns `outcome` and `reward`, whether the first is the correct category."""
    sheet, outcome, response = reading.sheet, reading.header("outcome"), reading.header("response")
    if not response:
        return True
    shown, given = answers(reading, outcome), answers(reading, response)
    if len(_keys(shown) & _keys(given)) < min(2, len(shown.names), len(given.names)):
        return False
    reward = to_numbers(sheet.frame[reading.header("reward")])
    known = (shown.codes >= 0) & (given.codes >= 0) & np.isfinite(reward)
    right = indices(shown, given.names) == given.codes
    if reward[known & right].min(initial=np.inf) > reward[known & ~right].max(initial=-np.inf):
        return True
    if (to_numbers(sheet.frame[outcome]) == reward)[known].all():
        return False
    raise InputError(
        f"{sheet.source}: {reading.header('reward')!r} is not always higher where the response "
        f"equals {outcome!r}, so only one can be the feedback. {feedback_advice('HEADER')}"
    )


def read(trials: CodedTrials, reading: Reading) -> CodedTrials:
    headers = {role: h for role in ("outcome", "response") if (h := reading.header(role))}
    places = None
    if reading.roles.get("options"):
        trials, places = choices.offering_columns(trials, reading)
        given = {role: choices.offered_answers(trials, reading, h) for role, h in headers.items()}
    else:
        given = _columns(reading, headers)
        names = {name.casefold(): name for column in given.values() for name in column.names}
        trials = choices.offering_all(trials, reading, tuple(names.values()))
    picked = {r: choices.picked(trials, reading, h, given[r], places) for r, h in headers.items()}
    trials = replace(trials, task="categories")
    reading.notes.append(choices.offer_note(trials))
    if "response" in picked:
        trials = choices.responding(trials, reading, picked["response"])
    trials = choices.with_chances(trials, reading, places)
    if "outcome" not in picked:
        return replace(trials, payoffs=np.full(trials.offered.shape, np.nan))
    trials = with_correct(trials, picked["outcome"])
    reading.note_untaught("outcome", trials.correct < 0)
    if trials.chances.size:
        choices.refuse_contradiction(
            trials, reading, trials.chances[:, 0], trials.outcome / 2 + 0.5
        )
    return trials


def with_correct(trials: CodedTrials, correct: np.ndarray) -> CodedTrials:
    """With these correct categories. The chosen one pays 1 if it is correct, and 0 if not."""
    choice = trials.choice
    judged = ((choice | correct) >= 0).view(np.int8)
    reward = np.array([np.nan, 0.0, 1.0]).take(judged + judged * (choice == correct))
    return replace(
        trials,
        correct=correct,
        outcome=choices.signs(correct, trials.offered),
        payoffs=to_slot(reward, trials.paid_slot, trials.offered.shape[1]),
        no_categories=None,
    ).with_columns(outcome=label_column(correct, trials.labels))


def _keys(column: Labels) -> set[str]:
    return {name.casefold() for name in column.names}


def _columns(reading: Reading, headers: dict[str, str]) -> dict[str, Labels]:
    """The outcomes and responses, which must name the same categories."""
    given = {role: answers(reading, header) for role, header in headers.items()}
    if reading.options.labels:
        return given
    if "outcome" in given:
        shown = reading.sheet.labels(headers["outcome"])
        words = _keys(shown) & NO_ANSWER - {code.casefold() for code in reading.options.missing}
        if len(set().union(*map(_keys, given.values()))) == 1:  # "shock" or "none"
            given = {role: answers(reading, header, words) for role, header in headers.items()}
        elif words and "response" in given:
            _refuse_worded_category(reading, headers, given, words)
        if "response" in given:
            given["response"] = without_untimed(reading, given["response"], given["outcome"].names)
    keys = [_keys(column) for column in given.values()]
    if len(set().union(*keys)) > 2 and keys[0] != keys[-1]:
        _refuse_mismatch(reading, headers, given)
    return given


def _refuse_worded_category(
    reading: Reading, headers: dict[str, str], given: dict[str, Labels], words: set[str]
) -> None:
    """A word such as "none" that is given and shown apart from each other may be a category."""
    response = answers(reading, headers["response"], words)
    worded = (response.codes >= 0) & (given["response"].codes < 0)
    if ((given["outcome"].codes < 0) & (given["response"].codes >= 0)).any():
        problem = f"is an outcome too, so it could be a category. {SETTLE}"
        reading.sheet.refuse(headers["response"], worded & (given["outcome"].codes >= 0), problem)


def _refuse_mismatch(reading: Reading, headers: dict[str, str], given: dict[str, Labels]) -> None:
    response, outcome = given["response"], given["outcome"]
    wrong, accepted = "outcome", _keys(response)
    if _keys(outcome) <= accepted or (len(accepted) < 2 and not accepted <= _keys(outcome)):
        wrong, accepted = "response", _keys(outcome)
    reading.sheet.refuse(
        headers[wrong],
        given[wrong].lookup([n.casefold() not in accepted for n in given[wrong].names], False),
        f"does not match: the responses in {headers['response']!r} are "
        f"{listed(ascending(response.names))}, but the outcomes in {headers['outcome']!r} are "
        f"{listed(ascending(outcome.names))}. An outcome is the correct category, labelled as "
        f"responses are. For the chosen option's payoff use {mapping('reward', headers['outcome'])}"
        f". {SETTLE}",
    )
