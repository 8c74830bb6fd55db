"""Coded trials as the arrays that kernels read."""

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.data.cells import PLACEHOLDER, to_numbers
from bayeslearn.data.coded import CodedTrials, Scale, slot_of
from bayeslearn.data.grouping import combined
from bayeslearn.data.tasks.simulated import Schedule
from bayeslearn.engine import interface as at
from bayeslearn.engine.interface import NONE, Experiment, Sequence
from bayeslearn.errors import InputError
from bayeslearn.status import NOT_LOWER, NOT_UPPER, SLOW


def pack(model: Model, trials: CodedTrials) -> Experiment:
    columns, scale = np.empty((8, len(trials))), trials.scale
    columns[at.POSITION], columns[at.TIME] = trials.position, trials.time
    columns[at.STATUS], columns[at.RESPONSE_2] = trials.status, trials.choice_2
    columns[at.N_OFFERED] = (trials.offered != NONE).sum(axis=1)
    columns[at.OUTCOME] = np.where(trials.correct == NONE, np.nan, trials.correct)
    columns[at.RESPONSE] = slot_of(trials.choice, trials.offered)
    columns[at.PREVIOUS] = _previous_slots(trials) if model.is_sticky else NONE
    if trials.no_go >= 0:
        withheld = (trials.status == SLOW) | (trials.scored & (trials.choice == trials.no_go))
        columns[at.STATUS, withheld] = NOT_UPPER if no_go_slot(trials) else NOT_LOWER
        columns[at.TIME, withheld] = trials.deadline
    if scale:
        node = np.rint((trials.response - scale.low) / scale.step)
        columns[at.OUTCOME], columns[at.RESPONSE] = trials.outcome, np.nan_to_num(node, nan=NONE)
    cues, codes = _numbered_in_runs(trials)
    sizes = np.empty(6)
    sizes[at.N_CUES], sizes[at.N_LABELS] = codes[:, at.RUN_CUES].max(), len(trials.labels)
    sizes[at.N_STATES], sizes[at.N_SECOND] = len(trials.state_labels), len(trials.labels_2)
    sizes[at.N_FEATURES], sizes[at.REWARD_UNIT] = trials.features.shape[1], model.reward_unit or 1.0
    nothing = np.empty((len(trials), 0))
    packed = Experiment(
        columns,
        cues,
        codes,
        trials.offered.astype(np.int32, order="C"),
        nothing.astype(np.int32),
        nothing,
        nothing,
        np.column_stack([trials.features, *_read_columns(model, trials)]).astype(float, order="C"),
        sizes,
        scale.values if scale else np.empty(0),
        rounding_matrix(model, scale),
    )
    is_paid = model.reward_unit or trials.state_labels
    return with_schedule(packed, _as_it_happened(trials)) if is_paid else packed


def no_go_slot(trials: CodedTrials) -> int:
    return trials.offered[0].tolist().index(trials.no_go) if trials.no_go >= 0 else NONE


def _as_it_happened(trials: CodedTrials) -> Schedule:
    """A schedule that is right for the choices that were made."""
    others = (~np.isnan(trials.payoffs)).sum(axis=1) > ~np.isnan(trials.payoff)
    shown = np.where(others, at.ALL_PAYOFFS, ~np.isnan(trials.payoff) * at.CHOSEN_PAYOFF)
    loss = np.broadcast_to(trials.loss[:, None], trials.payoffs.shape)
    state = np.broadcast_to(trials.state[:, None], trials.offered.shape)
    return Schedule(trials.payoffs, loss, shown, state, trials.correct)


def with_schedule(packed: Experiment, schedule: Schedule) -> Experiment:
    unit, codes = packed.sizes[at.REWARD_UNIT], packed.codes.copy()
    codes[:, at.PAYOFFS_SHOWN] = schedule.shown
    # Without a column of losses, a negative payoff is one.
    loss = np.where(np.isnan(schedule.loss), np.maximum(-schedule.payoffs, 0), schedule.loss)
    leads_to = schedule.leads_to[:, : None if packed.sizes[at.N_STATES] else 0]
    return packed._replace(
        codes=codes,
        payoffs=np.ascontiguousarray(schedule.payoffs / unit),
        losses=np.ascontiguousarray(loss / unit),
        leads_to=leads_to.astype(np.int32, order="C"),
    )


def _numbered_in_runs(trials: CodedTrials) -> tuple[np.ndarray, np.ndarray]:
    """Cues as each run numbers them, which keeps a learner's tables small, and `Sequence.codes`."""
    run, shown = trials.run, trials.cues != NONE
    codes, cues = np.zeros((len(trials), 5), np.int32), np.full(shown.shape, NONE, np.int32)
    cues[shown], counts = _ranks(
        np.broadcast_to(run[:, None], shown.shape)[shown], trials.cues[shown], run[-1] + 1
    )
    codes[:, at.N_SHOWN], codes[:, at.RUN_CUES] = shown.sum(axis=1), counts[run]
    codes[:, at.PATTERN], is_compound = cues[:, 0], codes[:, at.N_SHOWN] != 1
    if is_compound.any():
        patterns = combined(*np.sort(cues[is_compound]).T)
        ranks, compounds = _ranks(run[is_compound], patterns, len(counts))
        codes[is_compound, at.PATTERN] = counts[run[is_compound]] + ranks
        counts = counts + compounds
    codes[:, at.RUN_PATTERNS] = counts[run]
    return cues, codes


def _ranks(run: np.ndarray, item: np.ndarray, runs: int) -> tuple[np.ndarray, np.ndarray]:
    """Each item's rank among the distinct ones of its run, and how many of those each run has."""
    size = item.max(initial=0) + 1
    number, distinct = pd.factorize(run * size + item, sort=True)
    counts = np.bincount(distinct // size, minlength=runs)
    return number - (np.cumsum(counts) - counts)[run], counts


def _previous_slots(trials: CodedTrials) -> np.ndarray:
    by_cue = pd.Series(trials.choice).where(trials.choice != NONE).groupby(trials.cue_in_run)
    last = by_cue.ffill().groupby(trials.cue_in_run).shift().fillna(NONE)
    return slot_of(last.to_numpy(np.int64), trials.offered)


def _read_columns(model: Model, trials: CodedTrials) -> list[np.ndarray]:
    learner, read = model.learner, []
    derived = learner.derived(trials)
    for name in learner.stage.code.columns if learner.stage.code else ():
        if name in derived:
            read.append(derived[name])
            continue
        column = trials.column(name, f"for {learner.name}")
        numbers = to_numbers(column)
        if np.isinf(numbers).any():
            row = int(np.isinf(numbers).argmax())
            raise InputError(
                f"{learner.name} reads the column {name!r} as numbers, but {trials.place(row)} of "
                f"{trials.source} has {column.iloc[row]!r}."
            )
        numbers[numbers == PLACEHOLDER] = np.nan
        read.append(numbers)
    return read


def with_probes(
    trials: Sequence, source: np.ndarray, is_probe: np.ndarray, position: np.ndarray
) -> Sequence:
    """Trials `source` in that order. A probe has no response or feedback, so it teaches nothing."""
    names = Sequence._fields[: Sequence._fields.index("sizes")]
    taken = trials._replace(**{name: getattr(trials, name)[source] for name in names})
    taken.outcome[is_probe], taken.response[is_probe] = np.nan, NONE
    return taken._replace(position=position.astype(float))


def round_step(model: Model, scale: Scale) -> float:
    """The spacing of round numbers: the power of ten nearest to a tenth of the scale."""
    return model.round_to or 10.0 ** round(np.log10((scale.high - scale.low) / 10))


def rounding_matrix(model: Model, scale: Scale | None) -> np.ndarray:
    """[r, j]: the share of node j that goes to node r when rounded. Ties are split."""
    if scale is None:
        return np.ones((1, 1))
    if model.constants.get("rounding", 0) == 0 and "rounding" not in model.parameters():
        return np.eye(scale.points)
    step = round_step(model, scale)
    multiples = scale.values / step
    is_round = np.isclose(multiples, np.rint(multiples), rtol=0, atol=1e-9)
    if not 2 <= is_round.sum() < scale.points:
        raise InputError(
            f"{model.name}: {is_round.sum()} of the scale's {scale.points} responses are multiples "
            f"of {step:g}, so rounding means nothing. Set round_to, or leave rounding out."
        )
    nodes = np.arange(scale.points)
    distance = np.where(is_round[:, None], np.abs(nodes[:, None] - nodes), np.inf)
    nearest = distance == distance.min(axis=0)
    return nearest / nearest.sum(axis=0)
