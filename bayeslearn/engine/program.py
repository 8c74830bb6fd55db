"""The one likelihood: from coefficients, through a model's stages, to values and gradients.

It works one participant at a time, so that every buffer stays in cache.
"""

from typing import NamedTuple

import numpy as np

from bayeslearn.engine.interface import Buffers, call_stage, sequence
from bayeslearn.engine.jit import entry_point, inlined, view
from bayeslearn.engine.vector_math import add_scaled, dot, exp, fill, logistic, total

IDENTITY, LOG, LOGIT = range(3)
# Columns of `Program.stages`.
FIRST_PARAMETER, END_PARAMETER, WIDTH, MEMORY_PER_TRIAL, MEMORY = range(5)
# Columns of `Program.links`. A parameter with no coefficients takes the value CONSTANT.
LINK, CEILING, CONSTANT = range(3)
_LINE = 8  # floats in a cache line. A vector that straddles two lines takes twice the work.


class Program(NamedTuple):
    """A model and an experiment, as arrays."""

    addresses: np.ndarray  # (stage, 2): forward pass and pullback
    stages: np.ndarray
    links: np.ndarray  # a row per parameter, in the order in which the stages take them
    # Parameter k owns coefficients owned[k, 0]:owned[k, 1]. The first is its intercept, and the
    # others multiply rows of `design`, from row owned[k, 2] on.
    owned: np.ndarray
    design: np.ndarray
    # (yielding, other, factor): one parameter stays at or below factor x the other's smallest
    # value, or with a negative factor at or above |factor| x its largest. Empty for no limit.
    limit: np.ndarray
    offsets: np.ndarray
    cues: np.ndarray
    columns: np.ndarray
    settings: np.ndarray
    rounding: np.ndarray


@inlined
def _inverse_link(link: float, ceiling: float, x: float) -> float:
    if link == IDENTITY:
        return x
    return exp(x) if link == LOG else ceiling * logistic(x)


@inlined
def _link_slope(link: float, ceiling: float, value: float) -> float:
    if link == IDENTITY:
        return 1.0
    return value if link == LOG else value * (1 - value / ceiling)


@inlined
def _fill_values(
    program: Program, coefficients: np.ndarray, start: int, values: np.ndarray, has_constants: bool
) -> None:
    """Each parameter's natural value on each of a participant's trials."""
    for k in range(values.shape[0]):
        link, ceiling, row = program.links[k, LINK], program.links[k, CEILING], values[k]
        first, end, design_row = program.owned[k, 0], program.owned[k, 1], program.owned[k, 2]
        if end == first:
            if not has_constants:
                fill(row, program.links[k, CONSTANT])
        elif end == first + 1:
            fill(row, _inverse_link(link, ceiling, coefficients[first]))
        else:
            fill(row, coefficients[first])
            for d in range(first + 1, end):
                add_scaled(row, coefficients[d], program.design[design_row + d - first - 1][start:])
            for i in range(row.size):
                row[i] = _inverse_link(link, ceiling, row[i])


@inlined
def _pull_back_values(
    program: Program, start: int, values: np.ndarray, d_values: np.ndarray, gradient: np.ndarray
) -> None:
    for k in range(values.shape[0]):
        link, ceiling = program.links[k, LINK], program.links[k, CEILING]
        first, end, design_row = program.owned[k, 0], program.owned[k, 1], program.owned[k, 2]
        row, d_row = values[k], d_values[k]
        if end == first + 1:
            gradient[first] = total(d_row) * _link_slope(link, ceiling, row[0])
        elif end > first:
            for i in range(row.size):
                d_row[i] *= _link_slope(link, ceiling, row[i])
            gradient[first] = total(d_row)
            for d in range(first + 1, end):
                gradient[d] = dot(d_row, program.design[design_row + d - first - 1][start:])


@inlined
def _apply_limit(limit: np.ndarray, values: np.ndarray) -> tuple:
    """Enforce `Program.limit`. Returns the bound and the trial that set it, -1 if not reached."""
    if limit.size == 0:
        return 0.0, -1
    yielding, other, factor = values[int(limit[0])], values[int(limit[1])], limit[2]
    tightest = 0
    for i in range(other.size):
        if factor * other[i] < factor * other[tightest]:
            tightest = i
    bound, reached = abs(factor) * other[tightest], 0
    for i in range(yielding.size):
        beyond = factor * yielding[i] > factor * bound
        reached += beyond
        yielding[i] = bound if beyond else yielding[i]
    return bound, tightest if reached else -1


@inlined
def _pull_back_limit(
    limit: np.ndarray, bound: float, tightest: int, values: np.ndarray, d_values: np.ndarray
) -> None:
    yielding, other = int(limit[0]), int(limit[1])
    for i in range(values.shape[1]):
        if values[yielding, i] == bound:
            d_values[other, tightest] += abs(limit[2]) * d_values[yielding, i]
            d_values[yielding, i] = 0.0


@view
def _block(space: np.ndarray, start: int, rows: int, columns: int) -> np.ndarray:
    return space[start : start + rows * columns].reshape((rows, columns))


@inlined
def _whole_lines(size: int) -> int:
    return (size + _LINE - 1) // _LINE * _LINE


@inlined
def _stage_size(stages: np.ndarray, stage: int, count: int) -> int:
    per_trial = 2 * stages[stage, WIDTH] + stages[stage, MEMORY_PER_TRIAL]
    return _whole_lines(count * per_trial + stages[stage, MEMORY])


@view
def _buffers(
    stages: np.ndarray, stage: int, values: np.ndarray, d_values: np.ndarray, space: np.ndarray
) -> Buffers:
    """Each stage owns a stretch of `space`: its result, that result's derivative, its memory."""
    count = values.shape[1]
    start = source_start = source_width = 0
    for earlier in range(stage):
        source_start, source_width = start, stages[earlier, WIDTH]
        start += _stage_size(stages, earlier, count)
    width = stages[stage, WIDTH]
    first, end = stages[stage, FIRST_PARAMETER], stages[stage, END_PARAMETER]
    return Buffers(
        values[first:end],
        _block(space, source_start, count, source_width),
        _block(space, start, count, width),
        space[start + 2 * count * width : start + _stage_size(stages, stage, count)],
        d_values[first:end],
        _block(space, source_start + count * source_width, count, source_width),
        _block(space, start + count * width, count, width),
    )


@inlined
def _evaluate_person(
    program: Program,
    person: int,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    pointwise: np.ndarray,
    space: np.ndarray,
    previous_count: int,
) -> float:
    start, stop = program.offsets[person], program.offsets[person + 1]
    count, n_parameters, last = stop - start, len(program.links), len(program.stages) - 1
    values = _block(space, 0, n_parameters, count)
    d_values = _block(space, values.size, n_parameters, count)
    space = space[2 * values.size :]
    no_weights = program.rounding[:0]
    trials = sequence(
        program.cues, program.columns, program.settings, program.rounding, no_weights, start, stop
    )

    # After a person with as many trials, the fixed parameters' rows are already in place.
    _fill_values(program, coefficients, start, values, count == previous_count)
    bound, tightest = _apply_limit(program.limit, values)
    log_likelihood = 0.0
    for step in range(2 * last + 1 if gradient.size else last + 1):
        stage = last - abs(last - step)  # forwards, then back
        buffers = _buffers(program.stages, stage, values, d_values, space)
        call_stage(program.addresses[stage, int(step > last)], trials, buffers)
        if stage == last:
            log_likelihood = total(buffers.result.reshape(count))
            for i in range(min(count, pointwise.size)):
                pointwise[i] = buffers.result[i, 0]

    if gradient.size:
        if tightest >= 0:
            _pull_back_limit(program.limit, bound, tightest, values, d_values)
        _pull_back_values(program, start, values, d_values, gradient)
    return log_likelihood


@entry_point
def evaluate(
    program: Program,
    people: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    pointwise: np.ndarray,
) -> np.ndarray:
    """The log-likelihood of participant `people[r]` under `coefficients[r]`, for each row r.

    Fills `gradient` unless it has no columns, and `pointwise`, with the rows' trials end to end,
    unless it is empty.
    """
    longest = 0
    for person in people:
        longest = max(longest, program.offsets[person + 1] - program.offsets[person])
    size = 2 * len(program.links) * longest
    for stage in range(len(program.stages)):
        size += _stage_size(program.stages, stage, longest)
    space, totals, written = np.empty(size + _LINE), np.empty(people.size), 0
    space = space[-np.int64(space.ctypes.data // space.itemsize) % _LINE :]
    count = 0
    for r in range(people.size):
        person = people[r]
        totals[r] = _evaluate_person(
            program, person, coefficients[r], gradient[r], pointwise[written:], space, count
        )
        count = program.offsets[person + 1] - program.offsets[person]
        written += count
    return totals


@entry_point
def natural_values(
    program: Program, people: np.ndarray, coefficients: np.ndarray, first_only: bool
) -> np.ndarray:
    """(parameter, trial) values of the rows' trials end to end, or of each row's first trial."""
    size = 0
    for person in people:
        size += 1 if first_only else program.offsets[person + 1] - program.offsets[person]
    result, written = np.empty((len(program.links), size)), 0
    varies = len(program.design) > 0
    for r in range(people.size):
        start, stop = program.offsets[people[r]], program.offsets[people[r] + 1]
        values = np.empty((len(program.links), stop - start if varies or not first_only else 1))
        _fill_values(program, coefficients[r], start, values, np.bool_(False))
        _apply_limit(program.limit, values)
        count = 1 if first_only else stop - start
        for k in range(len(values)):
            for i in range(count):
                result[k, written + i] = values[k, i]
        written += count
    return result
