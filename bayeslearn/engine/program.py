"""The one likelihood: from coefficients, through a model's stages, to values and gradients.

It works one participant at a time, so that every buffer stays in cache.
"""

from typing import Any, NamedTuple

import numpy as np

from bayeslearn.engine.boxed import Boxed, fetcher
from bayeslearn.engine.interface import Buffers, Experiment, call_stage, sequence
from bayeslearn.engine.jit import entry_point, inlined, view
from bayeslearn.engine.links import CEILING, CONSTANT, LINK, from_link, link_slope
from bayeslearn.engine.pointers import block
from bayeslearn.engine.vector_math import add_scaled, dot, fill, total

# Columns of `Arrays.addresses`, and of `Arrays.stages`, which are those of `layout.Place`.
FORWARD, PULLBACK, FUNCTION, FUNCTION_WITH_TANGENTS = range(4)
FIRST_PARAMETER, END_PARAMETER, SOURCE, FIRST_ROW, END_ROW, READS_BY_ROW = range(6)
WIDTH, OWN_WIDTH, BY_ROW, MEMORY_PER_TRIAL, MEMORY, LANES = range(6, 12)
_LINE = 8  # floats in a cache line. A vector that straddles two lines takes twice the work.


class Arrays(NamedTuple):
    """A model and an experiment, as arrays."""

    addresses: np.ndarray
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
    trials: Experiment


@inlined
def _fill_values(
    program: Arrays, coefficients: np.ndarray, start: int, values: np.ndarray, has_constants: bool
) -> None:
    """Each parameter's natural value on each of a participant's trials."""
    for k in range(values.shape[0]):
        link, ceiling, row = program.links[k, LINK], program.links[k, CEILING], values[k]
        first, end, design_row = program.owned[k, 0], program.owned[k, 1], program.owned[k, 2]
        if end == first:
            if not has_constants:
                fill(row, program.links[k, CONSTANT])
        elif end == first + 1:
            fill(row, from_link(link, ceiling, coefficients[first]))
        else:
            fill(row, coefficients[first])
            for d in range(first + 1, end):
                add_scaled(row, coefficients[d], program.design[design_row + d - first - 1][start:])
            for i in range(row.size):
                row[i] = from_link(link, ceiling, row[i])


@inlined
def _pull_back_values(
    program: Arrays, start: int, values: np.ndarray, d_values: np.ndarray, gradient: np.ndarray
) -> None:
    with_tangents = program.stages[0, END_PARAMETER] if program.stages[0, LANES] else 0
    for k in range(with_tangents, values.shape[0]):
        link, ceiling = program.links[k, LINK], program.links[k, CEILING]
        first, end, design_row = program.owned[k, 0], program.owned[k, 1], program.owned[k, 2]
        row, d_row = values[k], d_values[k]
        if end == first + 1:
            gradient[first] = total(d_row) * link_slope(link, ceiling, row[0])
        elif end > first:
            for i in range(row.size):
                d_row[i] *= link_slope(link, ceiling, row[i])
            gradient[first] = total(d_row)
            for d in range(first + 1, end):
                gradient[d] = dot(d_row, program.design[design_row + d - first - 1][start:])


@inlined
def _tangent_rows(program: Arrays, count: int) -> int:
    """One row serves every trial, unless a parameter of the learner has effects."""
    for k in range(program.stages[0, END_PARAMETER]):
        if program.owned[k, 1] > program.owned[k, 0] + 1:
            return count
    return 1


@inlined
def _fill_tangents(program: Arrays, start: int, values: np.ndarray, tangents: np.ndarray) -> None:
    """The derivatives of a learner's parameters, with a lane for each of their coefficients."""
    lanes, lane = program.stages[0, LANES], 0
    fill(tangents.reshape(-1), 0.0)
    for k in range(program.stages[0, END_PARAMETER]):
        link, ceiling = program.links[k, LINK], program.links[k, CEILING]
        first, end, design_row = program.owned[k, 0], program.owned[k, 1], program.owned[k, 2]
        for term in range(end - first):
            for i in range(len(tangents)):
                weight = program.design[design_row + term - 1, start + i] if term else 1.0
                tangents[i, k * lanes + lane] = weight * link_slope(link, ceiling, values[k, i])
            lane += 1


@inlined
def _read_lanes(program: Arrays, along_lanes: np.ndarray, gradient: np.ndarray) -> None:
    lane = 0
    for k in range(program.stages[0, END_PARAMETER]):
        for coefficient in range(program.owned[k, 0], program.owned[k, 1]):
            gradient[coefficient] = along_lanes[0, lane]
            lane += 1


@inlined
def _apply_limit(limit: np.ndarray, values: np.ndarray) -> tuple:
    """Enforce `Arrays.limit`. Returns the bound and the trial that set it, -1 if not reached."""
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


@inlined
def _whole_lines(size: int) -> int:
    return (size + _LINE - 1) // _LINE * _LINE


@entry_point
def stage_start(stages: np.ndarray, stage: int, count: int) -> int:
    """Each stage owns a stretch of space: its result, that result's derivative, its memory."""
    start = 0
    for earlier in range(stage):
        memory = count * stages[earlier, MEMORY_PER_TRIAL] + stages[earlier, MEMORY]
        start += 2 * _whole_lines(count * stages[earlier, WIDTH]) + _whole_lines(memory)
    return start


@view
def _rows(stages: np.ndarray, stage: int, count: int, space: np.ndarray, rows: tuple) -> tuple:
    """Some of a stage's result and of its derivative. `rows` is (first, end, whether by row)."""
    first, end, by_row = rows
    start = stage_start(stages, stage, count) + first * count
    shape = (end - first, count) if by_row else (count, end - first)
    derivative = start + _whole_lines(count * stages[stage, WIDTH])
    return block(space, start, shape[0], shape[1]), block(space, derivative, shape[0], shape[1])


@view
def stage_buffers(
    stages: np.ndarray, stage: int, given: tuple, space: np.ndarray, function: int
) -> Buffers:
    """`given` has the parameters, their derivatives and links, and the first stage's source and its
    derivative."""
    (values, d_values, links, source, d_source), place = given, stages[stage]
    count = values.shape[1]
    result, d_result = _rows(stages, stage, count, space, (0, place[OWN_WIDTH], place[BY_ROW]))
    if stage:
        rows = place[FIRST_ROW], place[END_ROW], place[READS_BY_ROW]
        source, d_source = _rows(stages, place[SOURCE], count, space, rows)
    start = stage_start(stages, stage, count) + 2 * _whole_lines(count * place[WIDTH])
    memory = space[start : start + count * place[MEMORY_PER_TRIAL] + place[MEMORY]]
    first, end = place[FIRST_PARAMETER], place[END_PARAMETER]
    parameters, d_parameters, own_links = values[first:end], d_values[first:end], links[first:end]
    return Buffers(
        parameters, source, result, memory, d_parameters, d_source, d_result, own_links, function
    )


@inlined
def _evaluate_person(
    program: Arrays,
    person: int,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    pointwise: np.ndarray,
    space: np.ndarray,
    previous_count: int,
) -> float:
    start, stop = program.offsets[person], program.offsets[person + 1]
    count, n_parameters, stages = stop - start, len(program.links), program.stages
    lanes = stages[0, LANES] if gradient.size else 0
    values = block(space, 0, n_parameters, count)
    d_values = block(space, values.size, n_parameters, count)
    along_lanes = block(space, 2 * values.size, 1, lanes)
    rows, width = _tangent_rows(program, count), stages[0, END_PARAMETER] * lanes
    tangents = block(space, 2 * values.size + lanes, rows, width)
    space = space[_whole_lines(2 * values.size + lanes + tangents.size) :]
    trials = sequence(program.trials, start, stop)

    # After a person with as many trials, the fixed parameters' rows are already in place.
    _fill_values(program, coefficients, start, values, count == previous_count)
    bound, tightest = _apply_limit(program.limit, values)
    if lanes:
        _fill_tangents(program, start, values, tangents)
    log_likelihood, last = 0.0, len(stages) - 1
    fill(pointwise[:count], 0.0)
    for step in range(2 * last + 1 if gradient.size else last + 1):
        stage = last - abs(last - step)  # forwards, then back
        addresses = program.addresses[stage]
        scores = addresses[PULLBACK] == 0
        if step > last and scores:
            continue
        function = addresses[FUNCTION_WITH_TANGENTS if lanes else FUNCTION]
        inputs = values, d_values, program.links, tangents, along_lanes
        buffers = stage_buffers(stages, stage, inputs, space, function)
        call_stage(addresses[PULLBACK if step > last else FORWARD], (trials, buffers))
        if scores:
            log_likelihood += total(buffers.result.reshape(count))
            add_scaled(pointwise[:count], 1.0, buffers.result.reshape(count))

    if gradient.size:
        if tightest >= 0:
            _pull_back_limit(program.limit, bound, tightest, values, d_values)
        _pull_back_values(program, start, values, d_values, gradient)
        if lanes:
            _read_lanes(program, along_lanes, gradient)
    return log_likelihood


@entry_point
def _evaluate(
    boxed: Boxed,
    people: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    pointwise: np.ndarray,
) -> np.ndarray:
    program = boxed.contents
    longest, stages = 0, program.stages
    for person in people:
        longest = max(longest, program.offsets[person + 1] - program.offsets[person])
    tangents = (1 + _tangent_rows(program, longest) * stages[0, END_PARAMETER]) * stages[0, LANES]
    size = 2 * len(program.links) * longest + tangents + stage_start(stages, len(stages), longest)
    space, totals, written = np.empty(size + 2 * _LINE), np.empty(people.size), 0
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
def _natural_values(boxed: Boxed, people: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    program, written = boxed.contents, 0
    counts = program.offsets[people + 1] - program.offsets[people]
    result = np.empty((len(program.links), counts.sum()))
    for r in range(people.size):
        values = np.empty((len(program.links), counts[r]))
        _fill_values(program, coefficients[r], program.offsets[people[r]], values, np.bool_(False))
        _apply_limit(program.limit, values)
        for k in range(len(values)):
            for i in range(counts[r]):
                result[k, written + i] = values[k, i]
        written += counts[r]
    return result


@entry_point
def _boxed(arrays: Arrays) -> Boxed:
    return Boxed(arrays)


class Program:
    """A model and an experiment, ready to be evaluated in this process."""

    def __init__(self, arrays: Arrays) -> None:
        self.limit, self._boxed = arrays.limit, _boxed(arrays)

    def evaluate(
        self,
        people: np.ndarray,
        coefficients: np.ndarray,
        gradient: np.ndarray,
        pointwise: np.ndarray,
    ) -> np.ndarray:
        """The log-likelihood of person `people[r]` under `coefficients[r]`, for each row r.

        Fills `gradient` unless it has no columns, and `pointwise`, with the rows' trials end to
        end, unless it is empty.
        """
        return _evaluate(self._boxed, people, coefficients, gradient, pointwise)

    def values(self, people: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """(parameter, trial) values of the rows' trials end to end."""
        return _natural_values(self._boxed, people, coefficients)

    def for_compiled_code(self) -> tuple[Any, Any]:
        """`evaluate` is then `first(second(), ...)`, in this process, while this lives."""
        return _evaluate, fetcher(self._boxed)
