"""Tasks in which a person picks one of the options on offer, and may see what it paid."""

from dataclasses import replace
from functools import reduce

import numpy as np

from bayeslearn.data.cells import LARGEST, PLACEHOLDER, TRUTH, Labels
from bayeslearn.data.coded import CodedTrials, in_slot, to_slot
from bayeslearn.data.grouping import combined, unshared
from bayeslearn.data.limits import MAX_SLOTS
from bayeslearn.data.roles import missing_role
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.tasks import choices
from bayeslearn.data.tasks.labels import answers, in_order, indices, refuse_strays, without_untimed
from bayeslearn.data.wording import listed, mapping

PAYOFF_WORDS = TRUTH | dict.fromkeys(("correct", "win", "reward", "rewarded"), 1.0)
PAYOFF_WORDS |= dict.fromkeys(("incorrect", "wrong", "error", "loss", "lose", "unrewarded"), 0.0)
ASSUMPTION = (
    "A category learner takes the correct category to be the response where it gave its cue's "
    "higher payoff, and the other option where not. That is assumed, and a missed response "
    "teaches nothing."
)


def read(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    return read_payoffs(read_choices(trials, sheet), sheet)


def read_choices(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    """With the offer and the choices."""
    given = None
    if sheet.roles["options"]:
        trials = choices.offering_columns(trials, sheet)
    elif header := sheet.header("response"):
        given = answers(sheet, header)
        if not sheet.options.labels:
            given = without_untimed(sheet, given, set())
            refuse_strays(sheet, header, given, sheet.filled(*sheet.given("reward")))
        trials = _cues_own(trials, sheet, given) or choices.offering_all(trials, sheet, given.names)
    else:
        count = len(sheet.given("probability") or sheet.given("scheduled"))
        trials = choices.offering_all(trials, sheet, tuple(map(str, range(1, count + 1))))
    return choices.responding(trials, sheet, given)


def _cues_own(trials: CodedTrials, sheet: Sheet, given: Labels) -> CodedTrials | None:
    """Each cue's own options, if no two cues share one."""
    options = sheet.options
    if len(given.names) <= 2 or len(trials.cue_labels) < 2 or options.positions:
        return None
    labels = in_order(options.labels or given.names, options.upper, sheet.source)
    cue = combined(*trials.cues.T)
    offered = unshared(cue, indices(given, labels))
    if offered is None or not 2 <= offered.shape[1] <= MAX_SLOTS:
        return None
    lone = offered[cue, 1] < 0
    if options.labels and (lone.any() or (offered >= 0).sum() < len(labels)):
        return None
    sheet.refuse(
        sheet.header("response"),
        lone,
        "is the only response to its cue, and no two cues share one, so its rival is unknown. "
        f"Name the columns of options with {mapping('options', 'LEFT,RIGHT')}. If every "
        "response was always possible, list them in labels.",
    )
    sheet.note("No two cues share a response, so each offers only its own.")
    return replace(trials, labels=labels, offered=offered[cue])


def read_payoffs(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    def for_each(role: str) -> np.ndarray:
        values = np.column_stack([_amounts(trials, sheet, header) for header in sheet.given(role)])
        return choices.by_slot(trials, sheet, role, values)

    trials = choices.with_chances(trials, sheet)
    if sheet.header("scheduled"):
        trials = replace(trials, scheduled=for_each("scheduled"))
        if sheet.header("scheduled_loss"):
            trials = replace(trials, scheduled_loss=np.abs(for_each("scheduled_loss")))
    rewards = sheet.given("reward")
    if len(rewards) > 1 and (extra := sheet.header("loss") or sheet.header("forgone")):
        raise sheet.error(f"{extra!r} needs one reward column, not several.")
    if not rewards or not sheet.header("response"):
        if len(rewards) > 1:
            trials = replace(trials, scheduled=for_each("reward"))
        elif rewards and not (trials.chances.size or trials.scheduled.size):
            raise missing_role(sheet, "response")
        return replace(trials, payoffs=np.full((len(trials), trials.paid_slots), np.nan))
    paid = (for_each("reward"), None) if len(rewards) > 1 else _chosen_and_forgone(trials, sheet)
    trials = with_payoffs(_with_start(trials, sheet), *paid)
    whose = "hold each option's payoff" if len(rewards) > 1 else "is the chosen option's reward"
    sheet.notes += [f"{listed(rewards)} {whose}.", *[ASSUMPTION] * (not trials.no_categories)]
    unpaid = (trials.choice >= 0) & reduce(np.logical_and, np.isnan(trials.payoffs).T)
    sheet.note_rows(unpaid, "There is no payoff, and so no learning, on {}")
    if trials.chances.size:
        low, high = two_payoffs(trials)
        won = np.where(np.isnan(trials.payoff + high), np.nan, trials.payoff > low)
        chance = in_slot(trials.chances, trials.paid_slot, np.nan)
        choices.refuse_contradiction(trials, sheet, chance, won)
    return trials


def _amounts(trials: CodedTrials, sheet: Sheet, header: str) -> np.ndarray:
    """A column of payoffs. Whatever stands beside a missed response is ignored."""
    amounts = sheet.loose_numbers(header)
    chose = (trials.choice >= 0) | (not sheet.header("response"))
    if (wordy := (np.abs(amounts) > LARGEST) & chose).any():
        words = sheet.labels(header)
        meanings = np.array([PAYOFF_WORDS.get(name.casefold(), np.inf) for name in words.names])
        amounts = words.lookup(meanings, np.nan)
        # Two words are a better and a worse result. A third, such as "none", needs an amount.
        used = meanings[np.unique(words.codes[chose & (words.codes >= 0)])]
        if sorted(used) not in ([0], [1], [0, 1]):
            advice = f"For the correct category use {mapping('outcome', header)}."
            sheet.refuse(header, wordy, f"is not a number. A payoff is an amount. {advice}")
    return np.where(chose & (amounts != PLACEHOLDER), amounts, np.nan)


def _chosen_and_forgone(trials: CodedTrials, sheet: Sheet) -> tuple[np.ndarray, np.ndarray | None]:
    """(trial, slot) payoffs, and the loss within the chosen one."""
    payoff, loss = _amounts(trials, sheet, sheet.header("reward")), None
    if header := sheet.header("loss"):
        loss = np.abs(sheet.measures(header, "A loss is an amount."))
        sheet.refuse(
            header,
            (loss > 0) & (payoff < 0) & ("loss" not in sheet.options.columns),
            f"stands beside a negative reward, which may include it. If so, switch it off with "
            f"{mapping('loss', '')}; if not, confirm it with {mapping('loss', header)}.",
        )
        loss = np.where(np.isnan(payoff), loss, np.nan_to_num(loss))
        payoff = np.nan_to_num(payoff) - loss
        sheet.note(f"The size of {header!r} is taken off the reward.")
    if (header := sheet.header("forgone")) and trials.paid_slots != 2:
        raise sheet.error(
            "forgone is for a task of two options. Give reward a column for each option instead."
        )
    other = _amounts(trials, sheet, header) if header else np.nan
    return to_slot(payoff, trials.paid_slot, trials.paid_slots, other), loss


def _with_start(trials: CodedTrials, sheet: Sheet) -> CodedTrials:
    if not (header := sheet.header("initial_value")):
        return trials
    start = sheet.measures(header)
    first = float(start[~np.isnan(start)][0])
    sheet.refuse(
        header,
        (start != first) & ~np.isnan(start),
        f"differs from {first:g}, and values take one start. Read each part apart with keep, or "
        f"switch the role off with {mapping('initial_value', '')}.",
    )
    sheet.note(f"Options start at the value {first:g}, from {header!r}.")
    return replace(trials, initial_value=first)


def with_payoffs(trials: CodedTrials, payoffs: np.ndarray, loss: np.ndarray | None) -> CodedTrials:
    """With these payoffs wherever a choice was made, and the categories that they imply."""
    slot = trials.paid_slot
    payoffs[slot < 0] = np.nan
    trials = replace(trials, payoffs=payoffs)
    payoff = in_slot(payoffs, slot, np.nan)
    trials = trials.with_columns(reward=payoff if loss is None else (payoff + loss).round(12))
    if loss is not None:
        loss = np.where(slot < 0, np.nan, loss)
        trials = replace(trials, loss=loss).with_columns(loss=loss)
    if "forgone" in trials.roles:
        trials = trials.with_columns(forgone=in_slot(payoffs, 1 - slot.clip(0), np.nan))
    low, high = two_payoffs(trials)
    problem = _why_no_categories(trials, np.isnan(high) & ~np.isnan(payoff))
    correct = np.full(len(trials), -1)
    if not problem:
        other = trials.offered[:, 0] + trials.offered[:, 1] - trials.choice
        correct = (payoff == high) * (trials.choice + 1) + (payoff == low) * (other + 1) - 1
    outcome = choices.signs(correct, trials.offered)
    return replace(trials, correct=correct, outcome=outcome, no_categories=problem)


def two_payoffs(trials: CodedTrials) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, the lower and higher payoff of its cue; NaN unless it has exactly two."""
    cue = trials.pattern
    low, high = np.full(cue.max() + 1, np.inf), np.full(cue.max() + 1, -np.inf)
    cells = np.flatnonzero(~np.isnan(trials.payoffs))
    paid, of = trials.payoffs.take(cells), cue.take(cells // trials.payoffs.shape[1])
    np.minimum.at(low, of, paid)
    np.maximum.at(high, of, paid)
    unfit = low >= high
    unfit[of[(paid > low.take(of)) & (paid < high.take(of))]] = True
    low[unfit] = high[unfit] = np.nan
    return low.take(cue), high.take(cue)


def _why_no_categories(trials: CodedTrials, unfit: np.ndarray) -> str | None:
    remedy = (
        f"Name the correct category with {mapping('outcome')}, or use a learner of options, such "
        "as q-choice or q-diffusion."
    )
    start = f"{trials.source}: a category learner can learn from rewards only"
    cue, pair = trials.pattern, trials.offered[:, :2]
    fixed = len(trials.labels) == 2 or combined(cue, *np.sort(pair).T).max() == combined(cue).max()
    if trials.state_labels or trials.offered.shape[1] != 2 or (pair < 0).any() or not fixed:
        return f"{start} where each cue has the same two options, in one stage. {remedy}"
    if not unfit.any():
        return None
    first = int(unfit.argmax())
    paid = np.unique(trials.payoffs[cue == cue[first]])
    amounts = listed(f"{amount:g}" for amount in paid[~np.isnan(paid)])
    return (
        f"{start} where each cue has exactly two different payoffs, but the payoffs of "
        f"{trials.table['cue'].iloc[first]!r} are {amounts}. {remedy}"
    )
