"""Two-valued responses and outcomes as +1 and -1, and rewards as 0 to 1."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bayeslearn.data.cells import (
    MISSING_MARKS,
    NO_ANSWER,
    PLACEHOLDER,
    TRUTH,
    Labels,
    parse_numbers,
    to_labels,
    to_numbers,
)
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import listed, mapping
from bayeslearn.errors import InputError

# Category A, then B. A label that stands alone takes its partner from the first pair it is in.
PAIRS = (
    ("1", "0"),
    ("1", "-1"),
    ("2", "1"),
    ("A", "B"),
    ("True", "False"),
    ("yes", "no"),
    ("upper", "lower"),
    ("correct", "incorrect"),
    ("correct", "error"),
)
PAYOFF_WORDS = TRUTH | dict.fromkeys(("correct", "win", "reward", "rewarded"), 1.0)
PAYOFF_WORDS |= dict.fromkeys(("incorrect", "wrong", "error", "loss", "lose", "unrewarded"), 0.0)


@dataclass(frozen=True)
class Column:
    header: str
    labels: Labels

    @property
    def keys(self) -> list[str]:
        return [name.casefold() for name in self.labels.names]

    def signs(self, categories: tuple[str, str]) -> np.ndarray:
        upper = categories[0].casefold()
        return self.labels.lookup([1.0 if key == upper else -1.0 for key in self.keys], np.nan)


def choice_columns(
    sheet: Sheet, headers: dict[str, str], rt: str | None, notes: list[str]
) -> dict[str, Column]:
    """The columns of the roles response and outcome, without the marks for a missed response."""
    read = {
        role: to_labels(sheet.frame[header]) if sheet.match_case else sheet.labels(header)
        for role, header in headers.items()
    }
    marks = MISSING_MARKS
    keys = {role: {name.casefold() for name in labels.names} for role, labels in read.items()}
    if len(set().union(*keys.values()) - marks) == 1:  # "shock" or "none": a category after all
        marks -= keys.get("outcome", set()) & NO_ANSWER
    columns = {role: Column(headers[role], read[role].without(marks)) for role in read}
    if rt and "response" in columns and len(columns["response"].keys) == 3:
        columns["response"] = _without_untimed_label(sheet, columns["response"], rt, notes)
    return columns


def _without_untimed_label(sheet: Sheet, column: Column, rt: str, notes: list[str]) -> Column:
    times = to_numbers(sheet.frame[rt])
    timed = ~np.isnan(times) & (times != 0) & (times != PLACEHOLDER)
    untimed = np.setdiff1d(np.arange(3), column.labels.codes[timed])
    if len(untimed) != 1:
        return column
    name = column.labels.names[untimed[0]]
    notes.append(f"The response {name!r} never has a time, and was taken as a missed response.")
    return Column(column.header, column.labels.without({name.casefold()}))


def labels_agree(columns: dict[str, Column]) -> bool:
    return len({key for column in columns.values() for key in column.keys}) <= 2


def find_categories(
    sheet: Sheet, columns: dict[str, Column], upper: str | None, notes: list[str]
) -> tuple[str, str]:
    """The labels of A and B, which do not depend on the order of rows."""
    if not labels_agree(columns):
        _refuse_labels(sheet, columns)
    spelled = {name.casefold(): name for c in columns.values() for name in c.labels.names}
    if upper is not None and len(spelled) < 2:
        spelled.setdefault(upper.casefold(), upper)
    categories = _ordered(spelled)
    if upper is not None and upper.casefold() != categories[0].casefold():
        if upper.casefold() != categories[1].casefold():
            raise InputError(
                f"{sheet.source}: upper is {upper!r}, not one of {listed(categories)}."
            )
        categories = categories[1], categories[0]
    notes.append(category_note(categories))
    return categories


def category_note(categories: tuple[str, str]) -> str:
    return f"Category A, the upper bound, is {categories[0]!r}; B is {categories[1]!r}."


def _ordered(spelled: dict[str, str]) -> tuple[str, str]:
    if not spelled:
        return "A", "B"
    for a, b in PAIRS:
        if set(spelled) <= {a.casefold(), b.casefold()}:
            return spelled.get(a.casefold(), a), spelled.get(b.casefold(), b)
    names = [spelled[key] for key in sorted(spelled)]
    if len(names) == 1:
        return names[0], f"not {names[0]}"
    first, second = parse_numbers(names)
    return (names[1], names[0]) if first < second < np.inf else (names[0], names[1])


def _refuse_labels(sheet: Sheet, columns: dict[str, Column]) -> None:
    counts: Counter[str] = Counter()
    for column in columns.values():
        counts.update(dict(zip(column.keys, column.labels.counts().tolist(), strict=True)))

    def strangers(column: Column, accepted: list[str]) -> np.ndarray:
        return column.labels.lookup([key not in accepted for key in column.keys], False)

    def commonest(column: Column) -> list[str]:
        return sorted(column.keys, key=counts.__getitem__, reverse=True)[:2]

    for role, column in columns.items():
        if len(column.keys) > 2:
            advice = "Mend it, leave it empty, or leave such rows out with keep."
            if role == "outcome":
                advice += f" For the chosen option's payoff use {mapping('reward', column.header)}."
            sheet.refuse(
                column.header,
                strangers(column, commonest(column)),
                f"is a third category, and a choice model takes two. The {role}s are "
                f"{listed(sorted(column.labels.names))}. {advice}",
            )
    response, outcome = columns["response"], columns["outcome"]
    wrong, accepted = (outcome, response) if len(response.keys) == 2 else (response, outcome)
    sheet.refuse(
        wrong.header,
        strangers(wrong, accepted.keys),
        f"does not match: the responses in {response.header!r} are "
        f"{listed(sorted(response.labels.names))}, but the outcomes in {outcome.header!r} are "
        f"{listed(sorted(outcome.labels.names))}. An outcome is the correct category, labelled as "
        f"responses are. For the chosen option's payoff use {mapping('reward', outcome.header)}.",
    )


def read_payoffs(sheet: Sheet, header: str) -> np.ndarray:
    if np.isinf(to_numbers(sheet.frame[header])).any():
        labels = sheet.labels(header).without(NO_ANSWER)
        if all(name.casefold() in PAYOFF_WORDS for name in labels.names):
            return labels.lookup([PAYOFF_WORDS[name.casefold()] for name in labels.names], np.nan)
    remedy = f"A reward is a payoff. For the correct category use {mapping('outcome', header)}."
    payoff = sheet.numbers(header, remedy)
    return np.where(payoff == PLACEHOLDER, np.nan, payoff)


def rescale_payoffs(
    payoff: np.ndarray, header: str, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Payoffs on 0 to 1, and which of them count as rewarded."""
    seen = payoff[~np.isnan(payoff)]
    low, high = (seen.min(), seen.max()) if len(seen) else (0.0, 1.0)
    if low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    elif low == high:
        low, high = min(low, 0.0), max(high, 0.0)
    threshold = 0.0 if low < 0 < high else (low + high) / 2
    rescaled = "" if (low, high) == (0, 1) else f", rescaled from {low:g}..{high:g} to 0..1"
    notes.append(f"{header!r} is the chosen option's reward{rescaled}.")
    notes.append(reward_assumption(threshold))
    return (payoff - low) / (high - low), payoff > threshold


def reward_assumption(threshold: float) -> str:
    return (
        f"The correct category is assumed to be the response when the reward is above "
        f"{threshold:g}, and the other option when not. A missed response teaches nothing."
    )


def implied_outcome(response: np.ndarray, reward: np.ndarray, rewarded: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(reward), np.nan, np.where(rewarded, response, -response))


def implied_reward(response: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    return (response * outcome + 1) / 2


def read_probability(sheet: Sheet, header: str, notes: list[str]) -> np.ndarray:
    remedy = "If this is not P(category A), map the role probability to nothing."
    probability = sheet.numbers(header, remedy)
    percent = (probability > 1).sum() > (probability > 0).sum() / 2
    if percent:
        notes.append(f"{header!r} was read as percentages.")
        probability /= 100
    sheet.refuse(header, (probability < 0) | (probability > 1), f"is no probability. {remedy}")
    return probability
