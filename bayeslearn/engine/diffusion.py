"""The diffusion response rule: a choice and its time, with lapses and censoring.

Parameters: boundary a, non-decision time T_er, drift SD η, non-decision range s_t, lapse ε. The
source is each trial's drift towards A. A lapse is a coin flip at a time with density 1/(1 + t)².
"""

import numpy as np

from bayeslearn.engine import wiener
from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import entry_point, inlined, stage_kernel
from bayeslearn.engine.vector_math import exp, fill, log, total
from bayeslearn.engine.wiener import BATCH, NARROWEST_RANGE, exponents, first_passage
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

# Memory holds a batch, then the trial that each of its entries came from, then three
# values for every trial.
_TRIAL_ROWS = wiener.BATCH_SIZE + BATCH
_GENTLE = -1  # beside the statuses: a scored trial that few nodes integrate
_LANES = 4  # batches are padded to whole vectors


@inlined
def _shift(exponent: float, lapse: float) -> float:
    """A log factor to hold apart, where no lapse keeps the likelihood from underflowing."""
    return min(exponent + 300, 0.0) if lapse == 0 else 0.0


@inlined
def _mix(value: float, contaminant: float, lapse: float) -> tuple:
    """(1 - ε) value + ε contaminant, and its log's derivatives by value and by ε."""
    mixture = (1 - lapse) * value + lapse * contaminant
    per_mixture = 1 / mixture if mixture > 0 else 0.0
    return mixture, (1 - lapse) * per_mixture, (contaminant - value) * per_mixture


@inlined
def _contaminant(status: float, time: float) -> float:
    survival = 1 / (1 + time)
    if status == SCORED:
        return survival * survival / 2
    return survival if status == SLOW else time * survival


@inlined
def _score_without_range(trials: Sequence, buffers: Buffers) -> None:
    """Score every uncensored trial in closed form."""
    values, partials = buffers.parameters, buffers.d_parameters
    count = trials.time.size
    drift, d_drift = buffers.source.reshape(count), buffers.d_source.reshape(count)
    result, scratch = buffers.result.reshape(count), buffers.memory[_TRIAL_ROWS:]
    q, factor, times = scratch[:count], scratch[count : 2 * count], scratch[2 * count :]
    for i in range(count):
        scored = trials.status[i] == SCORED
        t, lapse = trials.time[i] - values[1, i], values[4, i]
        reached = scored & (t > 0)
        times[i] = t if reached else 1.0
        d_drift[i] = trials.response[i] * drift[i] if scored else 0.0
        q[i], exponent = exponents(times[i], d_drift[i], values[0, i], values[2, i])
        shift = _shift(exponent, lapse)
        result[i], factor[i] = shift if reached else 0.0, exponent - shift if reached else -1e3
    for i in range(count):
        q[i], factor[i] = exp(q[i]), exp(factor[i])
    for i in range(count):
        scored, size = trials.status[i] == SCORED, factor[i]
        f, d_t, d_v, d_a, d_eta = first_passage(
            times[i], d_drift[i], values[0, i], values[2, i], q[i]
        )
        contaminant = _contaminant(SCORED, trials.time[i])
        probability, d_value, d_lapse = _mix(size * f, contaminant, values[4, i])
        d_value = d_value * size if scored else 0.0
        q[i] = probability if scored else 1.0
        d_drift[i] = d_value * d_v * trials.response[i] if scored else 0.0
        partials[0, i] = d_value * d_a
        partials[1, i] = -d_value * d_t
        partials[2, i] = d_value * d_eta
        partials[4, i] = d_lapse if scored else 0.0
    for i in range(count):
        result[i] += log(q[i])
    fill(partials[3], 0.0)


@inlined
def _load(batch: np.ndarray, entry: int, time: float, drift: float, values: tuple) -> None:
    boundary, non_decision, drift_sd, non_decision_range = values
    batch[wiener.DRIFT + entry] = drift
    batch[wiener.BOUNDARY + entry] = boundary
    batch[wiener.DRIFT_SD + entry] = drift_sd
    batch[wiener.CENTRE + entry] = time - non_decision
    batch[wiener.WIDTH + entry] = max(non_decision_range, NARROWEST_RANGE)
    batch[wiener.SHIFT + entry] = 0.0


@inlined
def _peak_exponent(batch: np.ndarray, entry: int, status: int) -> float:
    """Roughly the largest exponent of the density over the times that a trial covers."""
    v, a = batch[wiener.DRIFT + entry], batch[wiener.BOUNDARY + entry]
    centre, half = batch[wiener.CENTRE + entry], batch[wiener.WIDTH + entry] / 2
    t = a * a / (12 + 2 * abs(v) * a)
    if status != FAST:
        t = max(t, centre - half)
    if status != SLOW:
        t = min(t, centre + half)
    if t <= 0:
        return 0.0
    return exponents(t, v if status == SCORED else abs(v), a, batch[wiener.DRIFT_SD + entry])[1]


@inlined
def _score_batch(trials: Sequence, buffers: Buffers, status: int, gentle: bool, count: int) -> None:
    values, partials = buffers.parameters, buffers.d_parameters
    batch, members = buffers.memory[: wiener.BATCH_SIZE], buffers.memory[wiener.BATCH_SIZE :]
    padded = -(-count // _LANES) * _LANES
    for entry in range(padded):
        i = np.uintp(members[min(entry, count - 1)])
        side = trials.response[i] if status == SCORED else 1.0
        own = (values[0, i], values[1, i], values[2, i], values[3, i])
        _load(batch, entry, trials.time[i], side * buffers.source[i, 0], own)
        if values[4, i] == 0:
            batch[wiener.SHIFT + entry] = _shift(_peak_exponent(batch, entry, status), 0.0)

    if status == SCORED:
        wiener.density(batch, padded, gentle)
    else:
        wiener.clear_outputs(batch, padded)
        for _ in range(2):
            wiener.add_tail(batch, padded, status == SLOW)
            wiener.switch_response(batch, padded)

    for entry in range(count):
        i = np.uintp(members[entry])
        side = trials.response[i] if status == SCORED else 1.0
        probability, d_value, partials[4, i] = _mix(
            batch[wiener.VALUE + entry], _contaminant(status, trials.time[i]), values[4, i]
        )
        batch[wiener.VALUE + entry] = probability
        buffers.d_source[i, 0] = d_value * batch[wiener.D_DRIFT + entry] * side
        partials[0, i] = d_value * batch[wiener.D_BOUNDARY + entry]
        partials[1, i] = -d_value * batch[wiener.D_CENTRE + entry]
        partials[2, i] = d_value * batch[wiener.D_DRIFT_SD + entry]
        has_range = values[3, i] > NARROWEST_RANGE
        partials[3, i] = d_value * batch[wiener.D_WIDTH + entry] if has_range else 0.0
    for entry in range(count):
        batch[wiener.SHIFT + entry] += log(batch[wiener.VALUE + entry])
    for entry in range(count):
        buffers.result[np.uintp(members[entry]), 0] = batch[wiener.SHIFT + entry]


@inlined
def _score_by_quadrature(trials: Sequence, buffers: Buffers, kinds: np.ndarray, kind: int) -> None:
    """Score the trials of this kind, a batch at a time."""
    members, i = buffers.memory[wiener.BATCH_SIZE :], 0
    while i < kinds.size:
        count = 0
        while i < kinds.size and count < BATCH:
            members[count] = i  # kept only if it is of this kind: a branch here is unpredictable
            count += kinds[i] == kind
            i += 1
        if count:
            _score_batch(
                trials, buffers, SCORED if kind == _GENTLE else kind, kind == _GENTLE, count
            )


@stage_kernel
def score(trials: Sequence, buffers: Buffers) -> None:
    count, values, kinds = trials.time.size, buffers.parameters, trials.status
    slow = fast = 0
    for i in range(count):
        slow += trials.status[i] == SLOW
        fast += trials.status[i] == FAST
    ranged = total(values[3]) > count * NARROWEST_RANGE
    if ranged:
        kinds, drift = buffers.memory[_TRIAL_ROWS:][:count], buffers.source.reshape(count)
        for i in range(count):
            centre, status = trials.time[i] - values[1, i], trials.status[i]
            gentle = wiener.is_gentle(centre, values[3, i], drift[i], values[0, i])
            kinds[i] = _GENTLE if gentle & (status == SCORED) else status
        for i in range(count):
            if trials.status[i] == UNSCORED:
                buffers.result[i, 0] = buffers.d_source[i, 0] = 0.0
                for parameter in range(5):
                    buffers.d_parameters[parameter, i] = 0.0
    else:
        _score_without_range(trials, buffers)
    for kind, present in ((_GENTLE, ranged), (SCORED, ranged), (SLOW, slow > 0), (FAST, fast > 0)):
        if present:
            _score_by_quadrature(trials, buffers, kinds, kind)


@entry_point
def upper_distribution(time: np.ndarray, drift: np.ndarray, values: np.ndarray) -> np.ndarray:
    """P(upper response by `time`), without lapses. Negate the drift for the lower response.

    `values` has the rows a, T_er, η and s_t, and a column for each time. Time may be infinite.
    """
    result, batch = np.empty(time.size), np.empty(wiener.BATCH_SIZE)
    for start in range(0, time.size, BATCH):
        count = min(BATCH, time.size - start)
        for entry in range(count):
            i = start + entry
            own = (values[0, i], values[1, i], values[2, i], values[3, i])
            _load(batch, entry, min(time[i], 1e6), drift[i], own)
        wiener.clear_outputs(batch, count)
        wiener.add_tail(batch, count, np.bool_(False))
        for entry in range(count):
            result[start + entry] = batch[wiener.VALUE + entry]
    return result
