"""What every choice would have led to, and trials with simulated behaviour."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslearn.data.coded import CodedTrials, absent_arrays, in_slot, slot_of
from bayeslearn.data.grouping import combined, sorted_rows
from bayeslearn.data.roles import ROLES, stand_ins
from bayeslearn.data.sheet import set_aside
from bayeslearn.data.tasks import categories, choices, options, ratings, two_stage

NEARBY = 3  # a missing payoff is drawn from this many of the same option's on either side
COMMON_TRANSITION = 0.7  # of a two-stage schedule that shows none (Daw et al. 2011)
_BEHAVIOUR = ("outcome", "reward", "forgone", "loss", "response", "state", "response_2", "rt")


class Schedule(NamedTuple):
    payoffs: np.ndarray  # (trial, slot): what each would pay
    loss: np.ndarray  # (trial, slot): the loss within that, or NaN
    shown: np.ndarray  # int64: 0 if no payoff is shown, 1 the chosen one, 2 all
    leads_to: np.ndarray  # int64 (trial, slot of `offered`): the state reached, or -1
    correct: np.ndarray  # int64: the correct category, or -1


def has_schedule(trials: CodedTrials) -> bool:
    """Whether the trials tell what any choice would have paid, or how to draw it."""
    if trials.task != "options":
        return True
    low, _ = _levels(trials)
    chances = trials.chances + low[:, None] if trials.chances.size else np.nan
    unknown = np.isnan(_known(trials)) & np.isnan(chances) & (_paying(trials) >= 0)
    return not (unknown.any(axis=1) & ~np.isnan(trials.payoffs).all(axis=1)).any()


def draw_schedule(trials: CodedTrials, rng: np.random.Generator) -> Schedule:
    """The known payoffs, with the rest drawn from their probabilities or from nearby trials."""
    nowhere, correct = np.full(trials.offered.shape, -1), trials.correct
    if trials.task != "options":
        if trials.chances.size and (correct < 0).all():
            bounds = np.nan_to_num(trials.chances).cumsum(axis=1)
            slot = (rng.random((len(trials), 1)) * bounds[:, -1:] >= bounds).sum(axis=1)
            correct = in_slot(trials.offered, np.where(bounds[:, -1] > 0, slot, -1), -1)
        payoffs = np.where(correct[:, None] < 0, np.nan, trials.offered == correct[:, None])
        return Schedule(
            payoffs, payoffs * np.nan, (correct >= 0).astype(np.int64), nowhere, correct
        )

    payoffs, paying = _known(trials), _paying(trials)
    loss = np.where(np.isnan(trials.payoffs), np.nan, trials.loss[:, None])
    if trials.scheduled_loss.size:
        loss = trials.scheduled_loss
    if trials.chances.size:
        low, high = _levels(trials)
        drawn = np.where(rng.random(payoffs.shape) < trials.chances, high[:, None], low[:, None])
        payoffs = np.where(np.isnan(payoffs) & ~np.isnan(trials.chances), drawn, payoffs)
    shown = _shown(trials, ~np.isnan(payoffs).all(axis=1), rng)
    wanted = (shown > 0)[:, None] & (paying >= 0)
    source = _neighbours(trials, paying, ~np.isnan(payoffs), wanted, NEARBY, rng)
    if trials.state_labels:
        nowhere = _transitions(trials, rng)
    return Schedule(payoffs.take(source), loss.take(source), shown, nowhere, correct)


def _known(trials: CodedTrials) -> np.ndarray:
    if not trials.scheduled.size:
        return trials.payoffs
    lost = np.nan_to_num(trials.scheduled_loss) if trials.scheduled_loss.size else 0
    return np.where(np.isnan(trials.payoffs), trials.scheduled - lost, trials.payoffs)


def _paying(trials: CodedTrials) -> np.ndarray:
    """Which option each slot of the payoffs belongs to."""
    slots = np.broadcast_to(np.arange(trials.payoffs.shape[1]), trials.payoffs.shape)
    return slots if trials.state_labels else trials.offered


def _levels(trials: CodedTrials) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's lower and higher payoff. Payoffs of 0 and 1 need not both have been seen."""
    if np.isin(np.nan_to_num(trials.payoffs), (0, 1)).all():
        return np.zeros(len(trials)), np.ones(len(trials))
    return options.two_payoffs(trials)


def _shown(trials: CodedTrials, payable: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As in the trials. A missed one would have shown what its neighbours did."""
    answered = (trials.paid_slot >= 0)[:, None]
    shown = (~np.isnan(trials.payoffs)).sum(axis=1).clip(max=2)
    if not shown.any():
        return payable * (2 if len(trials.roles.get("reward", ())) > 1 else 1)
    same = np.zeros(answered.shape, dtype=np.int64)
    return shown.take(_neighbours(trials, same, answered, ~answered, 1, rng)[:, 0])


def _transitions(trials: CodedTrials, rng: np.random.Generator) -> np.ndarray:
    """Where each first choice would lead, as often as it did for that person."""
    offered, states = trials.offered, len(trials.state_labels)
    seen = (offered == trials.choice[:, None]) & (trials.state >= 0)[:, None]
    if seen.any():
        source = _neighbours(trials, offered, seen, offered >= 0, len(trials), rng)
        return np.where(offered < 0, -1, trials.state[source // offered.shape[1]])
    rare = rng.random(offered.shape) >= COMMON_TRANSITION
    return (np.arange(offered.shape[1]) + rare * rng.integers(1, states, offered.shape)) % states


def _neighbours(
    trials: CodedTrials,
    option: np.ndarray,
    known: np.ndarray,
    wanted: np.ndarray,
    reach: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each (trial, slot), the flat index of the cell to copy: its own, unless it is `wanted`
    and not `known`. Then it is one of the `reach` known cells of that option before or after it.
    """
    source, lacking = np.arange(known.size), (wanted & ~known).ravel()
    cue, slots = trials.pattern, known.shape[1]
    # An option never chosen in a run borrows from the person, then from everyone.
    for scope in ((trials.run, cue), (trials.person, cue), (cue,), (0 * cue,), None):
        if not lacking.any():
            break
        key = 0 * source
        if scope is not None:
            key = combined(np.repeat(combined(*scope), slots), option.ravel())
        order = sorted_rows(key)
        donors = order[known.ravel()[order]]
        before = np.cumsum(known.ravel()[order])[lacking[order]]
        cells = order[lacking[order]]
        counts = np.bincount(key[donors], minlength=key.max() + 1)
        ends = counts.cumsum()[key[cells]]
        first = np.maximum(before - reach, ends - counts[key[cells]])
        last = np.minimum(before + reach, ends)
        found = first < last
        source[cells[found]] = donors[rng.integers(first[found], last[found])]
        lacking[cells[found]] = False
    return source.reshape(known.shape)


def with_choices(
    trials: CodedTrials,
    schedule: Schedule,
    choice: np.ndarray,
    rt: np.ndarray | None = None,
    choice_2: np.ndarray | None = None,
) -> CodedTrials:
    """The trials with simulated choices, as indices of labels, and the feedback that they get."""
    choice, had = np.array(choice, dtype=np.int64), trials.roles
    if trials.kind != "timed-choice":
        rt = None
    elif rt is None:
        raise ValueError("Timed choices need response times.")
    else:
        late = np.asarray(rt) > (trials.deadline or np.inf)
        choice[late] = trials.no_go
        rt = np.where(choice == trials.no_go, np.nan, rt)
    new = choices.with_answers(_unanswered(trials), choice, rt)
    if trials.state_labels:
        if choice_2 is None:
            raise ValueError("Two-stage trials need second choices.")
        state = in_slot(schedule.leads_to, slot_of(choice, trials.offered), -1)
        new = two_stage.with_second_stage(new, state, np.where(state < 0, -1, choice_2))
    if trials.task == "categories":
        new = categories.with_correct(new, schedule.correct)
    elif schedule.shown.any():
        slot, shown = new.paid_slot, schedule.shown[:, None]
        seen = (shown == 2) | ((shown == 1) & (np.arange(trials.payoffs.shape[1]) == slot[:, None]))
        loss = in_slot(np.where(seen, schedule.loss, np.nan), slot, np.nan)
        new = options.with_payoffs(
            replace(new, roles=had),
            np.where(seen, schedule.payoffs, np.nan),
            None if np.isnan(loss).all() else loss,
        )
    return _simulated(trials, new, choices.offer_note(trials))


def with_responses(trials: CodedTrials, response: np.ndarray) -> CodedTrials:
    """The trials with simulated ratings, in the scale's units."""
    new = ratings.with_ratings(_unanswered(trials), np.array(response, dtype=float))
    new = replace(new, outcome=trials.outcome).with_columns(outcome=trials.outcome)
    return _simulated(trials, new)


def _unanswered(trials: CodedTrials) -> CodedTrials:
    """With no feedback yet, and a table that will gather only the new tidy columns."""
    absent = absent_arrays(len(trials))
    blank = {x: absent[x] for x in ("correct", "outcome", "loss")}
    return replace(trials, table=trials.table[["cue"]], **blank)


def _simulated(old: CodedTrials, new: CodedTrials, *notes: str) -> CodedTrials:
    """Real responses and times must not stand beside simulated ones, under any header."""
    tidy = {role: new.table[role] for role in _BEHAVIOUR if role in new.table}
    roles = {role: headers for role, headers in old.roles.items() if role not in _BEHAVIOUR}
    stale = {h for role in _BEHAVIOUR if role in old.roles for h in (role, *old.roles[role])}
    stale |= set(stand_ins("rt", list(old.table.columns)))
    stale -= {header for headers in roles.values() for header in headers}
    table = old.table.drop(columns=[header for header in old.table if header in stale])
    table = table.rename(columns=set_aside(table, tidy)).assign(**tidy, reason=new.table["reason"])
    roles |= {role: (role,) for role in tidy}
    return replace(
        new,
        table=table,
        roles={role: roles[role] for role in ROLES if role in roles},
        simulated=True,
        notes=("The responses are simulated.", *notes),
    )
