"""Tasks in which a person names a category, and is then told the correct one."""

from dataclasses import replace

import numpy as np

from bayeslearn.data.cells import NO_ANSWER, Labels, label_column
from bayeslearn.data.coded import CodedTrials, to_slot
from bayeslearn.data.roles import feedback_advice
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.tasks import choices
from bayeslearn.data.tasks.labels import SETTLE, answers, ascending, indices, without_untimed
from bayeslearn.data.wording import listed, mapping


def suits(sheet: Sheet) -> bool:
    """Whether the feedback is a correct category, or would be drawn from its probability."""
    outcome, reward = sheet.header("outcome"), sheet.header("reward")
    if not outcome:
        return len(sheet.given("probability")) == 1 and not (reward or sheet.header("scheduled"))
    if not reward:
        return True
    taught = bool(sheet.options.columns.get("outcome")) or _outcome_explains(sheet, outcome, reward)
    used, other = (outcome, reward) if taught else (reward, outcome)
    sheet.note(f"{other!r} is not used, as {used!r} is given.")
    return taught


def _outcome_explains(sheet: Sheet, outcome: str, reward: str) -> bool:
    """Of unmapped columns `outcome` and `reward`, whether the first is the correct category."""
    if not (response := sheet.header("response")):
        return True
    shown, given, paid = (
        answers(sheet, outcome),
        answers(sheet, response),
        sheet.loose_numbers(reward),
    )
    if len(shown.keys & given.keys) < min(2, len(shown.names), len(given.names)):
        return False
    known = (shown.codes >= 0) & (given.codes >= 0) & np.isfinite(paid)
    right = indices(shown, given.names) == given.codes
    if paid[known & right].min(initial=np.inf) > paid[known & ~right].max(initial=-np.inf):
        return True
    if (sheet.loose_numbers(outcome) == paid)[known].all():
        return False
    raise sheet.error(
        f"{reward!r} is not always higher where the response equals {outcome!r}, so only one can "
        f"be the feedback. {feedback_advice()}"
    )


def read(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    trials, outcome = replace(trials, task="categories"), sheet.header("outcome")
    if sheet.roles["options"]:
        trials, given = choices.offering_columns(trials, sheet), {}
    else:
        given = _columns(sheet)
        names = {name.casefold(): name for column in given.values() for name in column.names}
        trials = choices.offering_all(trials, sheet, tuple(names.values()))
    correct = choices.picked(trials, sheet, outcome, given.get("outcome")) if outcome else None
    trials = choices.with_chances(choices.responding(trials, sheet, given.get("response")), sheet)
    if correct is None:
        return replace(trials, payoffs=np.full(trials.offered.shape, np.nan))
    trials = with_correct(trials, correct)
    sheet.note_rows(correct < 0, "There is no outcome, and so no learning, on {}")
    if trials.chances.size:
        choices.refuse_contradiction(trials, sheet, trials.chances[:, 0], trials.outcome / 2 + 0.5)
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


def _columns(sheet: Sheet) -> dict[str, Labels]:
    """The outcomes and responses, which must name the same categories."""
    headers = {role: header for role in ("outcome", "response") if (header := sheet.header(role))}
    given = {role: answers(sheet, header) for role, header in headers.items()}
    if sheet.options.labels or "outcome" not in given:
        return given
    codes = set(map(str.casefold, sheet.options.missing))
    words = sheet.labels(headers["outcome"]).keys & NO_ANSWER - codes
    if len({key for column in given.values() for key in column.keys}) == 1:  # "shock" or "none"
        given = {role: answers(sheet, header, words) for role, header in headers.items()}
    elif words and "response" in given:
        # A word such as "none" that is given and shown apart from each other may be a category.
        taught, answered = given["outcome"].codes >= 0, given["response"].codes >= 0
        worded = sheet.words(headers["response"]).among(words) & taught & (answered & ~taught).any()
        sheet.refuse(
            headers["response"], worded, f"is an outcome too, so it could be a category. {SETTLE}"
        )
    if "response" in given:
        given["response"] = without_untimed(sheet, given["response"], given["outcome"].keys)
        _refuse_mismatch(sheet, headers, given)
    return given


def _refuse_mismatch(sheet: Sheet, headers: dict[str, str], given: dict[str, Labels]) -> None:
    responses, outcomes = given["response"].keys, given["outcome"].keys
    if len(responses | outcomes) <= 2 or responses == outcomes:
        return
    wrong, accepted = "outcome", responses
    if outcomes <= responses or (len(responses) < 2 and not responses <= outcomes):
        wrong, accepted = "response", outcomes
    lists = {
        role: f"in {headers[role]!r} are {listed(ascending(given[role].names))}" for role in given
    }
    sheet.refuse(
        headers[wrong],
        given[wrong].among(given[wrong].keys - accepted),
        f"does not match: the responses {lists['response']}, but the outcomes {lists['outcome']}. "
        "An outcome is the correct category, labelled as responses are. For the chosen option's "
        f"payoff use {mapping('reward', headers['outcome'])}. {SETTLE}",
    )
