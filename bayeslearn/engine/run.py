"""What a learner's `run`, `trial`, `p` and tables do. `run_types` gives these their names.

Every index is checked. `like` is a number of the learner's own type, with its length of tangent.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from bayeslearn.engine import interface as at
from bayeslearn.engine import mistakes
from bayeslearn.engine.dual import lanes_of, store_tangent, value_of, with_tangent
from bayeslearn.engine.interface import NONE, Buffers, Sequence
from bayeslearn.engine.jit import inlined, linked
from bayeslearn.engine.pointers import (
    Reference,
    address_of,
    caller,
    floats_after,
    floats_of,
    head,
    malloc,
    pointer_at,
)


class Run(NamedTuple):
    trials: Sequence
    buffers: Buffers  # source: the parameters' tangents. memory: the result's, or else signals
    start: int
    stop: int
    awaited: int  # the trial whose prediction comes next
    second_awaited: int  # a trial whose second choice is still to be made
    covariates_given: int  # a bit for each, on the awaited trial
    current: int  # the trial that the loop has reached
    pattern: int
    state: int
    paid: int  # the slot of the payoffs that the last choice led to
    ends_trial: int  # whether what was just asked for is missing
    tables: int  # the address of the last table, which starts with that of the one before
    table_bytes: int
    mistake: int
    line: int
    respond: int  # in a simulation, the address of the kernel that draws responses
    simulation: int  # and of what that kernel needs
    original: int  # the address of the caller's copy; the learner's own lives in registers
    # What the learner is compiled for: see `run_types.Form`.
    slots: int
    labels: int
    states: int
    second_options: int
    n_features: int
    n_covariates: int
    offers_all_slots: int
    offers_in_order: int
    shows_one_cue: int
    has_one_pattern: int
    has_effects: int


class Trial(NamedTuple):
    run: Any
    number: int


class Table(NamedTuple):
    run: Any
    values: Any
    tangents: Any
    rows: int
    columns: int
    follows: int  # what gives the row when there is one index


_COUNTS = [types.int64] * (len(Run._fields) - 2)
RUN = Reference(types.NamedTuple([at.SEQUENCE, at.BUFFERS, *_COUNTS], Run))
TRIAL = types.NamedTuple([RUN, types.int64], Trial)
_FLOATS = types.CPointer(types.float64)
TABLE = types.NamedTuple([RUN, _FLOATS, _FLOATS, *[types.int64] * 3], Table)
RESPOND_ARGUMENTS = (RUN, types.int64, types.boolean)
_ONLY_ROW, _CUE, _STATE = range(3)
_LINE = 64  # bytes

words_at = pointer_at(types.CPointer(types.intp))
_run_at = pointer_at(RUN)
_respond = caller(RESPOND_ARGUMENTS)


@inlined
def _require(run: Any, holds: bool, mistake: int) -> None:
    if not holds:
        run.mistake = mistake
        raise RuntimeError


@inlined
def _within(index: int, size: int) -> Any:
    return np.uint64(index) < np.uint64(size)


@inlined
def _new_table(run: Any, rows: int, columns: int, follows: int, start: Any) -> Table:
    wanted = 8.0 * rows * columns * (1 + lanes_of(start)) + 2 * _LINE
    fits = rows >= 0 and columns >= 0 and run.table_bytes + wanted <= mistakes.MOST_TABLE_BYTES
    _require(run, fits, mistakes.TABLE_SIZE)
    block = malloc(int(wanted))
    _require(run, address_of(block) != 0, mistakes.TABLE_SIZE)
    words_at(address_of(block))[0], run.tables = run.tables, address_of(block)
    run.table_bytes += int(wanted)
    skipped = 8 + -(address_of(block) + 8) % _LINE
    tangents = floats_after(block, skipped)
    values = floats_after(block, skipped + 8 * rows * columns * lanes_of(start))
    for cell in range(rows * columns):
        values[cell] = store_tangent(tangents, cell, start)
    return Table(run, values, tangents, rows, columns, follows)


@inlined
def _patterns(run: Any) -> Any:
    return 1 if run.has_one_pattern else np.int64(run.trials.codes[run.start, at.RUN_PATTERNS])


@linked
def per_option(run: Any, start: Any) -> Table:
    return _new_table(run, _patterns(run), run.labels, _CUE, start)


@linked
def per_node(run: Any, start: Any) -> Table:
    return _new_table(run, _patterns(run), run.trials.scale.size, _CUE, start)


@linked
def per_state(run: Any, start: Any) -> Table:
    return _new_table(run, run.states, run.second_options, _STATE, start)


@linked
def per_cue(run: Any, start: Any) -> Table:
    return _new_table(run, np.int64(1), _patterns(run), _ONLY_ROW, start)


@linked
def per_feature(run: Any, start: Any) -> Table:
    return _new_table(run, np.int64(1), run.n_features, _ONLY_ROW, start)


@linked
def vector(run: Any, size: int, start: Any) -> Table:
    return _new_table(run, np.int64(1), size, _ONLY_ROW, start)


@linked
def matrix(run: Any, rows: int, columns: int, start: Any) -> Table:
    return _new_table(run, rows, columns, _ONLY_ROW, start)


@inlined
def _row(table: Table) -> int:
    if table.follows == _ONLY_ROW:
        return 0 if table.rows == 1 else NONE
    if table.follows == _STATE:
        return table.run.state
    return 0 if table.run.has_one_pattern else table.run.pattern


@inlined
def _cell(table: Table, row: int, column: int) -> int:
    inside = _within(row, table.rows) and _within(column, table.columns)
    _require(table.run, inside, mistakes.INDEX)
    return row * table.columns + column


@linked
def read_cell(table: Table, row: int, column: int, like: Any) -> Any:
    cell = _cell(table, row, column)
    return with_tangent(table.values[cell], table.tangents, cell, like)


@linked
def read(table: Table, column: int, like: Any) -> Any:
    return read_cell(table, _row(table), column, like)


@linked
def write_cell(table: Table, row: int, column: int, number: Any) -> None:
    cell = _cell(table, row, column)
    table.values[cell] = store_tangent(table.tangents, cell, number)


@linked
def write(table: Table, column: int, number: Any) -> None:
    write_cell(table, _row(table), column, number)


@linked
def table_length(table: Table) -> int:
    return table.columns


@linked
def run_length(run: Any) -> int:
    return run.stop - run.start


@linked
def all_options(run: Any) -> Any:
    return range(run.labels)


@linked
def all_cues(run: Any) -> Any:
    return range(np.int64(run.trials.codes[run.start, at.RUN_CUES]))


@linked
def all_features(run: Any) -> Any:
    return range(run.n_features)


@linked
def scale(run: Any) -> Any:
    return head(run.trials.scale, 0, run.trials.scale.size)


@linked
def reward_unit(run: Any) -> float:
    return run.trials.sizes[at.REWARD_UNIT]


@linked
def first_trial(run: Any) -> Trial:
    return Trial(run, run.start)


@linked
def reach(run: Any, number: int) -> bool:
    """Whether the run has this trial. A loop back over earlier trials leaves the cue as it is."""
    if number == run.awaited and number < run.stop:
        run.current, run.pattern = number, run.trials.codes[np.uintp(number), at.PATTERN]
    return number < run.stop


@linked
def ends_trial(run: Any) -> bool:
    return run.ends_trial != 0


@linked
def parameter(trial: Trial, row: int, count: int, like: Any) -> Any:
    buffers, i = trial.run.buffers, np.uintp(trial.number)
    tangent = row + (trial.number * count if trial.run.has_effects else 0)
    return with_tangent(buffers.parameters[np.uintp(row), i], buffers.source, tangent, like)


@linked
def plain_parameter(trial: Trial, row: int) -> float:
    return trial.run.buffers.parameters[np.uintp(row), np.uintp(trial.number)]


@linked
def position(trial: Trial) -> int:
    return trial.number - trial.run.start + 1


@linked
def cue(trial: Trial) -> Any:
    return np.int64(trial.run.trials.codes[np.uintp(trial.number), at.PATTERN])


@linked
def cues(trial: Trial) -> Any:
    trials, i = trial.run.trials, np.uintp(trial.number)
    return head(trials.cues, i, 1 if trial.run.shows_one_cue else trials.codes[i, at.N_SHOWN])


@linked
def options(trial: Trial) -> Any:
    trials, i = trial.run.trials, np.uintp(trial.number)
    count = trial.run.slots if trial.run.offers_all_slots else int(trials.n_offered[i])
    return head(trials.offered, i, count)


@linked
def features(trial: Trial) -> Any:
    return head(trial.run.trials.extra, np.uintp(trial.number), trial.run.n_features)


@linked
def column(trial: Trial, which: int) -> float:
    """`which` counts from the last."""
    return trial.run.trials.extra[
        np.uintp(trial.number), np.uintp(trial.run.trials.extra.shape[1] - 1 - which)
    ]


@linked
def slot_count(run: Any) -> int:
    return run.slots


@linked
def input_count(run: Any) -> int:
    return len(run.buffers.parameters)


@linked
def slot_chosen(trial: Trial) -> int:
    return int(trial.run.trials.response[trial.number])


@linked
def time_taken(trial: Trial) -> float:
    return trial.run.trials.time[trial.number]


@linked
def answer(trial: Trial, slot: int, time: float) -> None:
    """What a response rule in plain Python has drawn."""
    trials = trial.run.trials
    _require(trial.run, _within(slot, int(trials.n_offered[trial.number])), mistakes.INDEX)
    trials.response[trial.number], trials.time[trial.number] = slot, time


@linked
def record(trial: Trial, signal: int, feature: int, value: float) -> None:
    """Each signal has a row of memory for each feature, or else one."""
    run, rows = trial.run, max(trial.run.n_features, 1)
    run.buffers.memory[(signal * rows + feature) * run.trials.position.size + trial.number] = value


@linked
def record_features(trial: Trial, signal: int, table: Table, like: Any) -> None:
    for feature in range(trial.run.n_features):
        record(trial, signal, feature, value_of(read(table, feature, like)))


@inlined
def _give(trial: Trial, row: int, number: Any, node: int = 0, nodes: int = 1) -> None:
    """Put a number in a row of the result. A trial's nodes lie together, from that row on."""
    run = trial.run
    cell = row * run.trials.position.size + trial.number * nodes + node
    floats_of(run.buffers.result)[cell] = store_tangent(run.buffers.memory, cell, number)


@linked
def give_covariate(trial: Trial, row: int, number: Any) -> None:
    _require(trial.run, trial.number == trial.run.awaited, mistakes.COVARIATE)
    trial.run.covariates_given |= 1 << row
    _give(trial, row, number)


@inlined
def _first_row(run: Any) -> int:
    """The result has rows for covariates, then for a second choice, then for the prediction."""
    return run.n_covariates + run.second_options


@inlined
def _begin(trial: Trial) -> None:
    run = trial.run
    _require(run, trial.number == run.awaited and run.second_awaited == NONE, mistakes.ONCE)
    if run.n_covariates:
        _require(run, run.covariates_given == (1 << run.n_covariates) - 1, mistakes.COVARIATE)
    run.awaited, run.covariates_given = run.awaited + 1, 0


@inlined
def _draw(trial: Trial, is_second: bool, like: Any) -> None:
    if lanes_of(like) == 0 and trial.run.respond:
        _respond(trial.run.respond, (_run_at(trial.run.original), trial.number, is_second))


@linked
def predict(trial: Trial, number: Any) -> None:
    _begin(trial)
    _give(trial, _first_row(trial.run), number)
    _draw(trial, np.bool_(False), number)


@linked
def predict_nodes(trial: Trial, strengths: Table, like: Any) -> None:
    _begin(trial)
    nodes = trial.run.trials.scale.size
    for node in range(nodes):
        _give(trial, _first_row(trial.run), read(strengths, node, like), node, nodes)
    _draw(trial, np.bool_(False), like)


@inlined
def _option(trial: Trial, slot: int) -> Any:
    if trial.run.offers_in_order or slot == NONE:
        return slot
    return np.int64(trial.run.trials.offered[np.uintp(trial.number), np.uintp(slot)])


@inlined
def _give_slots(trial: Trial, first_row: int, table: Table, has_table: bool, like: Any) -> None:
    for slot in range(trial.run.slots):
        option = _option(trial, slot)
        is_given = has_table and (trial.run.offers_all_slots or option != NONE)
        number = read(table, option, like) if is_given else like
        _give(trial, _first_row(trial.run) + first_row + slot, number)


@linked
def choose(trial: Trial, values: Table, biases: Table, form: tuple, like: Any) -> int:
    has_biases, is_biased, skips_missed = form
    run, trials, i = trial.run, trial.run.trials, np.uintp(trial.number)
    _begin(trial)
    _give_slots(trial, np.int64(0), values, np.bool_(True), like)
    if has_biases:
        _give_slots(trial, run.slots, biases, is_biased, like)
    _draw(trial, np.bool_(False), like)
    slot = int(trials.response[i])
    run.ends_trial = skips_missed and slot == NONE
    if run.second_options:
        run.state = NONE if slot == NONE else trials.leads_to[i, np.uintp(slot)]
        if run.state != NONE and (trials.response_2[i] != NONE or run.respond != 0):
            run.second_awaited = trial.number
        else:
            for option in range(run.second_options):
                _give(trial, run.n_covariates + option, like)
    run.paid = NONE if run.second_options else _paid_slot(trial)
    return _option(trial, slot)


@linked
def choose_again(trial: Trial, values: Table, like: Any) -> int:
    run, count = trial.run, trial.run.second_options
    _require(run, trial.number == run.awaited - 1, mistakes.ONCE)
    if run.second_awaited == trial.number:
        run.second_awaited = NONE
        for option in range(count):
            _give(trial, run.n_covariates + option, read(values, option, like))
        _draw(trial, np.bool_(True), like)
    else:
        is_missed = run.state == NONE or run.trials.response_2[trial.number] == NONE
        _require(run, is_missed, mistakes.ONCE)
    choice = NONE if run.state == NONE else int(run.trials.response_2[np.uintp(trial.number)])
    run.ends_trial, run.paid = choice == NONE, _paid_slot(trial)
    return choice


@inlined
def _after_choosing(trial: Trial) -> Any:
    run = trial.run
    is_chosen = trial.number < run.awaited and trial.number != run.second_awaited
    _require(run, is_chosen, mistakes.EARLY)
    return np.uintp(trial.number)


@inlined
def _or_end(trial: Trial, value: float) -> float:
    trial.run.ends_trial = math.isnan(value)
    return value


@linked
def state(trial: Trial) -> Any:
    run, trials = trial.run, trial.run.trials
    _require(run, trial.number < run.awaited, mistakes.EARLY)
    slot = int(trials.response[np.uintp(trial.number)]) if run.second_options else NONE
    reached = (
        NONE if slot == NONE else np.int64(trials.leads_to[np.uintp(trial.number), np.uintp(slot)])
    )
    run.ends_trial = reached == NONE
    return reached


@linked
def response(trial: Trial) -> float:
    trials = trial.run.trials
    given = int(trials.response[_after_choosing(trial)])
    if given == NONE:
        return math.nan
    return trials.scale[given] if trials.scale.size else trials.offered[trial.number, given]


@linked
def outcome(trial: Trial) -> float:
    return _or_end(trial, trial.run.trials.outcome[_after_choosing(trial)])


@linked
def correct(trial: Trial) -> int:
    category = outcome(trial)
    return NONE if math.isnan(category) else int(category)


@inlined
def _paid_slot(trial: Trial) -> int:
    """Where the payoff of what was chosen lies, if any payoff was shown."""
    trials, i = trial.run.trials, np.uintp(trial.number)
    slot = int(trials.response[i])
    if slot == NONE or trials.codes[i, at.PAYOFFS_SHOWN] == at.NO_PAYOFF:
        return NONE
    if not trial.run.second_options:
        return slot
    reached, second = trials.leads_to[i, np.uintp(slot)], int(trials.response_2[i])
    return NONE if min(reached, second) == NONE else reached * trial.run.second_options + second


@inlined
def _paid_at(trial: Trial) -> int:
    _after_choosing(trial)
    return trial.run.paid if trial.number == trial.run.awaited - 1 else _paid_slot(trial)


@inlined
def _paid(trial: Trial, amounts: np.ndarray) -> float:
    slot = _paid_at(trial)
    return math.nan if slot == NONE else amounts[np.uintp(trial.number), np.uintp(slot)]


@linked
def reward(trial: Trial) -> float:
    return _or_end(trial, _paid(trial, trial.run.trials.payoffs))


@linked
def loss(trial: Trial) -> float:
    return _or_end(trial, _paid(trial, trial.run.trials.losses))


@linked
def has_feedback(trial: Trial) -> bool:
    is_paid = _paid_at(trial) != NONE
    return is_paid or not math.isnan(trial.run.trials.outcome[np.uintp(trial.number)])


@linked
def shows_forgone(trial: Trial) -> bool:
    return trial.run.trials.codes[_after_choosing(trial), at.PAYOFFS_SHOWN] == at.ALL_PAYOFFS


@linked
def payoff(trial: Trial, option: int) -> float:
    trials, i = trial.run.trials, _after_choosing(trial)
    _require(trial.run, _within(option, trial.run.labels), mistakes.INDEX)
    chosen = int(trials.response[i])
    if chosen == NONE or _option(trial, chosen) == option:
        return _paid(trial, trials.payoffs)
    if shows_forgone(trial) and not trial.run.second_options:
        for slot in range(trial.run.slots):
            if _option(trial, slot) == option:
                return trials.payoffs[i, slot]
    return math.nan
