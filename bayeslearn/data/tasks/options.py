"""Tasks in which a person picks one of the options on offer, and may see what it paid."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from bayeslearn.data.cells import LARGEST, PLACEHOLDER, TRUTH, Labels, to_numbers
from bayeslearn.data.coded import CodedTrials, in_slot, to_slot
from bayeslearn.data.grouping import combined
from bayeslearn.data.limits import MAX_SLOTS
from bayeslearn.data.roles import missing_role
from bayeslearn.data.tasks import choices
from bayeslearn.data.tasks.labels import answers, in_order, indices, refuse_strays, without_untimed
from bayeslearn.data.tasks.reading import Reading
from bayeslearn.data.wording import listed, mapping
from bayeslearn.errors import InputError

PAYOFF_WORDS = TRUTH | dict.fromkeys(("correct", "win", "reward", "rewarded"), 1.0)
PAYOFF_WORDS |= dict.fromkeys(("incorrect", "wrong", "error", "loss", "lose", "unrewarded"), 0.0)
ASSUMPTION = (
    "A category learner takes the correct category to be the response where it gave its cue's "
    "higher payoff, and the other option where not. That is assumed, and a missed response "
    "teaches nothing."
)


def read(trials: CodedTrials, reading: Reading) -> CodedTrials:
    trials, places = read_choices(trials, reading)
    return read_payoffs(trials, reading, places)


def read_choices(trials: CodedTrials, reading: Reading) -> tuple[CodedTrials, np.ndarray | None]:
    """With the offer and the choices; and which `options` column fills each slot, if any."""
    header, places = reading.header("response"), None
    if reading.roles.get("options"):
        trials, places = choices.offering_columns(trials, reading)
        given = choices.offered_answers(trials, reading, header) if header else None
    elif header:
        given = answers(reading, header)
        if not reading.options.labels:
            given = without_untimed(reading, given, ())
            paid = [reading.sheet.filled(h) for h in reading.headers("reward")]
            refuse_strays(reading, header, given, np.any([*paid, given.codes < -1], axis=0))
        trials = _cues_own(trials, reading, given) or choices.offering_all(
            trials, reading, given.names
        )
    else:
        given, count = None, len(reading.headers("probability") or reading.headers("scheduled"))
        trials = choices.offering_all(trials, reading, tuple(map(str, range(1, count + 1))))
    reading.notes.append(choices.offer_note(trials))
    if given is not None:
        choice = choices.picked(trials, reading, header, given, places)
        trials = choices.responding(trials, reading, choice)
    return trials, places


def _cues_own(trials: CodedTrials, reading: Reading, given: Labels) -> CodedTrials | None:
    """Each cue's own options, if no two cues share one."""
    options, source = reading.options, reading.sheet.source
    if len(given.names) <= 2 or len(trials.cue_labels) < 2 or options.positions:
        return None
    labels = in_order(options.labels or given.names, options.upper, source)
    cue, label = combined(*trials.cues.T), indices(given, labels)
    pairs = np.sort(pd.unique((cue * len(labels) + label)[label >= 0]))
    owner, owned = np.divmod(pairs, len(labels))
    counts = np.bincount(owner, minlength=cue.max() + 1)
    if len(set(owned)) < len(owned) or not 2 <= counts.max() <= MAX_SLOTS:
        return None
    if counts.min() < 2 or len(owned) < len(labels):
        if options.labels:
            return None
        reading.sheet.refuse(
            reading.header("response"),
            counts[cue] < 2,
            "is the only response to its cue, and no two cues share one, so its rival is unknown. "
            f"Name the columns of options with {mapping('options', 'LEFT,RIGHT')}. If every "
            "response was always possible, list them in labels.",
        )
    offered = np.full((len(counts), counts.max()), -1)
    offered[owner, np.arange(len(owner)) - np.searchsorted(owner, owner)] = owned
    reading.notes.append("No two cues share a response, so each offers only its own.")
    return replace(trials, labels=labels, offered=offered[cue])


def read_payoffs(trials: CodedTrials, reading: Reading, places: np.ndarray | None) -> CodedTrials:
    def for_each(role: str) -> np.ndarray:
        values = np.column_stack([_amounts(trials, reading, h) for h in reading.headers(role)])
        return choices.by_slot(trials, reading, role, values, places)

    trials = choices.with_chances(trials, reading, places)
    if reading.header("scheduled"):
        trials = replace(trials, scheduled=for_each("scheduled"))
        if reading.header("scheduled_loss"):
            trials = replace(trials, scheduled_loss=np.abs(for_each("scheduled_loss")))
    rewards, responded = reading.headers("reward"), bool(reading.header("response"))
    slots = len(trials.state_labels) * len(trials.labels_2) or trials.offered.shape[1]
    payoffs, loss = np.full((len(trials), slots), np.nan), None
    if len(rewards) > 1:
        if extra := reading.header("loss") or reading.header("forgone"):
            raise InputError(f"{trials.source}: {extra!r} needs one reward column, not several.")
        payoffs = for_each("reward")
        trials = trials if responded else replace(trials, scheduled=payoffs)
    elif rewards and responded:
        payoffs, loss = _chosen_and_forgone(trials, reading, slots)
    elif rewards and not (trials.chances.size or trials.scheduled.size):
        raise missing_role(reading.sheet, "response")
    if not rewards or not responded:
        return replace(trials, payoffs=np.full(payoffs.shape, np.nan))
    trials = with_payoffs(_with_start(trials, reading), payoffs, loss)
    whose = "hold each option's payoff" if len(rewards) > 1 else "is the chosen option's reward"
    reading.notes.extend(
        [f"{listed(rewards)} {whose}.", *[ASSUMPTION] * (not trials.no_categories)]
    )
    reading.note_untaught(
        "payoff", (trials.choice >= 0) & reduce(np.logical_and, np.isnan(trials.payoffs).T)
    )
    if trials.chances.size:
        low, high = two_payoffs(trials)
        won = np.where(np.isnan(trials.payoff + high), np.nan, trials.payoff > low)
        chance = in_slot(trials.chances, trials.paid_slot, np.nan)
        choices.refuse_contradiction(trials, reading, chance, won)
    return trials


def _amounts(trials: CodedTrials, reading: Reading, header: str) -> np.ndarray:
    """A column of payoffs. Whatever stands beside a missed response is ignored."""
    sheet, amounts = reading.sheet, to_numbers(reading.sheet.frame[header])
    chose = (trials.choice >= 0) | (not reading.header("response"))
    amounts[np.abs(amounts) > LARGEST] = np.inf
    if (wordy := np.isinf(amounts) & chose).any():
        words = sheet.labels(header)
        meanings = np.array([PAYOFF_WORDS.get(name.casefold(), np.inf) for name in words.names])
        amounts = np.where(chose, words.lookup(meanings, np.nan), np.nan)
        # Two words are a better and a worse result. A third, such as "none", needs an amount.
        used = meanings[np.unique(words.codes[chose & (words.codes >= 0)])]
        if sorted(used) not in ([0], [1], [0, 1]):
            sheet.refuse(
                header,
                wordy,
                "is not a number. A payoff is an amount. For the correct category use "
                f"{mapping('outcome', header)}.",
            )
    return np.where(chose & (amounts != PLACEHOLDER), amounts, np.nan)


def _chosen_and_forgone(
    trials: CodedTrials, reading: Reading, slots: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """(trial, slot) payoffs, and the loss within the chosen one."""
    payoff, loss = _amounts(trials, reading, reading.header("reward")), None
    other: np.ndarray | float = np.nan
    if header := reading.header("loss"):
        loss = np.abs(reading.sheet.measures(header, "A loss is an amount."))
        reading.sheet.refuse(
            header,
            (loss > 0)
            & (payoff < 0)
            & (trials.choice >= 0)
            & ("loss" not in reading.options.columns),
            f"stands beside a negative reward, which may include it. If so, switch it off with "
            f"{mapping('loss', '')}; if not, confirm it with {mapping('loss', header)}.",
        )
        shown = np.where(np.isnan(payoff) & np.isnan(loss), np.nan, 0)
        loss = np.nan_to_num(loss) + shown
        payoff = np.nan_to_num(payoff) - loss
        reading.notes.append(f"The size of {header!r} is taken off the reward.")
    if header := reading.header("forgone"):
        if slots != 2:
            raise InputError(
                f"{trials.source}: forgone is for a task of two options. Give reward a column for "
                "each option instead."
            )
        other = _amounts(trials, reading, header)
    return to_slot(payoff, trials.paid_slot, slots, other), loss


def _with_start(trials: CodedTrials, reading: Reading) -> CodedTrials:
    if not (header := reading.header("initial_value")):
        return trials
    start = reading.sheet.measures(header)
    first = float(start[~np.isnan(start)][0])
    reading.sheet.refuse(
        header,
        (start != first) & ~np.isnan(start),
        f"differs from {first:g}, and values take one start. Read each part apart with keep, or "
        f"switch the role off with {mapping('initial_value', '')}.",
    )
    reading.notes.append(f"Options start at the value {first:g}, from {header!r}.")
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
