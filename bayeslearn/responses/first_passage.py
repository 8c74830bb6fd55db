"""What all diffusion rules share: a choice and its time, with lapses and censoring.

Parameters: boundary a, non-decision time T_er, drift SD η, non-decision range s_t, lapse ε, start
point w and its range s_w. The source is each trial's drift towards A. `biased` is None where the
start is midway; see `series`.
"""

import math

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import entry_point, inlined, stage_kernel, view
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import Memory, ResponseRule, Signal, Stage, path
from bayeslearn.engine.vector_math import exp, fill, log, logistic, total
from bayeslearn.errors import InputError
from bayeslearn.responses import timing, wiener
from bayeslearn.responses.parameters import LAPSE
from bayeslearn.responses.series import exponentiate, exponents, first_passage
from bayeslearn.responses.timing import contaminant, lapse_time, log_shift, mix, one_bound_time
from bayeslearn.responses.wiener import BATCH, NARROWEST_RANGE
from bayeslearn.status import FAST, NOT_LOWER, NOT_UPPER, SCORED, SLOW, UNSCORED

# Memory holds a batch, then the trial that each of its entries came from, then four
# values for every trial.
_TRIAL_ROWS = wiener.BATCH_SIZE + BATCH
_GENTLE = -1  # beside the statuses: a scored trial that few nodes integrate
_LANES = 4  # batches are padded to whole vectors


@inlined
def _side(trials: Sequence, trial: int, status: int) -> float:
    """+1 for the first slot, which is the upper bound, and -1 for the second."""
    if status == SCORED:
        return 1 - 2 * trials.response[trial]
    return -1.0 if status == NOT_LOWER else 1.0


@inlined
def _distance(values: np.ndarray, trial: int, side: float, biased: bool | None) -> float:
    """From the start to the bound on that side, as a share of a."""
    return 0.5 if biased is None else 0.5 + side * (0.5 - values[5, trial])


@inlined
def _start_range(values: np.ndarray, trial: int) -> float:
    """It gives way where it would reach past a bound."""
    return min(values[6, trial], 1 - abs(1 - 2 * values[5, trial]))


@inlined
def _score_without_range(trials: Sequence, buffers: Buffers, biased: bool | None) -> None:
    """Score every uncensored trial in closed form."""
    values, partials = buffers.parameters, buffers.d_parameters
    count = trials.time.size
    drift, d_drift = buffers.source.reshape(count), buffers.d_source.reshape(count)
    result, rows = buffers.result.reshape(count), buffers.memory[_TRIAL_ROWS:]
    q, factor, times = rows[:count], rows[count : 2 * count], rows[2 * count : 3 * count]
    r = rows[3 * count : 4 * count]
    for i in range(count):
        scored, side = trials.status[i] == SCORED, _side(trials, i, SCORED)
        t, lapse = trials.time[i] - values[1, i], values[4, i]
        reached = scored & (t > 0)
        times[i] = t if reached else 1.0
        d_drift[i] = side * drift[i] if scored else 0.0
        w = _distance(values, i, side * scored, biased)
        q[i], log_r, exponent = exponents(
            times[i], d_drift[i], values[0, i], values[2, i], w, biased
        )
        if biased is not None:
            r[i] = log_r
        shift = log_shift(exponent, lapse)
        result[i], factor[i] = shift if reached else 0.0, exponent - shift if reached else -1e3
    exponentiate(q, r, factor, biased)
    for i in range(count):
        scored, size, side = trials.status[i] == SCORED, factor[i], _side(trials, i, SCORED)
        w = _distance(values, i, side * scored, biased)
        f, d_t, d_v, d_a, d_eta, d_w = first_passage(
            times[i], d_drift[i], values[0, i], values[2, i], w, q[i], r[i], biased
        )
        lapsed = contaminant(SCORED, trials.time[i], 0.5)
        probability, d_value, d_lapse = mix(size * f, lapsed, values[4, i])
        d_value = d_value * size if scored else 0.0
        q[i] = probability if scored else 1.0
        d_drift[i] = d_value * d_v * side if scored else 0.0
        partials[0, i] = d_value * d_a
        partials[1, i] = -d_value * d_t
        partials[2, i] = d_value * d_eta
        partials[4, i] = d_lapse if scored else 0.0
        if biased is not None:
            partials[5, i] = -d_value * d_w * side
    for i in range(count):
        result[i] += log(q[i])
    fill(partials[3], 0.0)
    if biased is not None:
        fill(partials[6], 0.0)


@inlined
def _load(
    batch: np.ndarray,
    entry: int,
    trial: tuple,
    values: np.ndarray,
    biased: bool | None,
) -> None:
    i, time, drift, side = trial
    batch[wiener.DRIFT + entry] = side * drift
    batch[wiener.BOUNDARY + entry] = values[0, i]
    batch[wiener.DRIFT_SD + entry] = values[2, i]
    batch[wiener.CENTRE + entry] = time - values[1, i]
    batch[wiener.WIDTH + entry] = max(values[3, i], NARROWEST_RANGE)
    batch[wiener.SHIFT + entry] = 0.0
    if biased is not None:
        batch[wiener.START + entry] = _distance(values, i, side, biased)
        batch[wiener.START_RANGE + entry] = _start_range(values, i)


@inlined
def _peak_exponent(batch: np.ndarray, entry: int, status: int, biased: bool | None) -> float:
    """Roughly the largest exponent of the density over all that a trial covers."""
    v, a = batch[wiener.DRIFT + entry], batch[wiener.BOUNDARY + entry]
    centre, half = batch[wiener.CENTRE + entry], batch[wiener.WIDTH + entry] / 2
    peak = -np.inf
    for other in range(1 if status == SCORED else 2):
        w = 0.5
        if biased is not None:
            w = abs(other - batch[wiener.START + entry]) - batch[wiener.START_RANGE + entry] / 2
            w = max(w, 1e-6)
        t = (a * w) ** 2 / (3 + abs(v) * a * w)
        if status in (SCORED, SLOW) or (status != FAST and not other):
            t = max(t, centre - half)
        if status in (SCORED, FAST):
            t = min(t, centre + half)
        own = exponents(t, -v if other else v, a, batch[wiener.DRIFT_SD + entry], w, biased)[2]
        peak = max(peak, own if t > 0 else 0.0)
    return peak


@inlined
def _score_batch(
    trials: Sequence, buffers: Buffers, kind: int, count: int, biased: bool | None
) -> None:
    values, partials = buffers.parameters, buffers.d_parameters
    batch, members = buffers.memory[: wiener.BATCH_SIZE], buffers.memory[wiener.BATCH_SIZE :]
    padded, status = -(-count // _LANES) * _LANES, SCORED if kind == _GENTLE else kind
    for entry in range(padded):
        i = np.uintp(members[min(entry, count - 1)])
        trial = i, trials.time[i], buffers.source[i, 0], _side(trials, i, status)
        _load(batch, entry, trial, values, biased)
        if values[4, i] == 0:
            peak = _peak_exponent(batch, entry, status, biased)
            batch[wiener.SHIFT + entry] = log_shift(peak, 0.0)

    if status == SCORED:
        wiener.density(batch, padded, kind == _GENTLE, biased)
    else:
        wiener.clear_outputs(batch, padded)
        for _ in range(2):
            wiener.add_tail(batch, padded, status != FAST, biased)
            wiener.switch_response(batch, padded)
            if status in (NOT_UPPER, NOT_LOWER):  # the other bound counts at any time
                fill(batch[wiener.CENTRE :][:padded], -1e3)

    for entry in range(count):
        i = np.uintp(members[entry])
        side = _side(trials, i, status)
        probability, d_value, partials[4, i] = mix(
            batch[wiener.VALUE + entry], contaminant(status, trials.time[i], 0.5), values[4, i]
        )
        batch[wiener.VALUE + entry] = probability
        buffers.d_source[i, 0] = d_value * batch[wiener.D_DRIFT + entry] * side
        partials[0, i] = d_value * batch[wiener.D_BOUNDARY + entry]
        partials[1, i] = -d_value * batch[wiener.D_CENTRE + entry]
        partials[2, i] = d_value * batch[wiener.D_DRIFT_SD + entry]
        has_range = values[3, i] > NARROWEST_RANGE
        partials[3, i] = d_value * batch[wiener.D_WIDTH + entry] if has_range else 0.0
        if biased is not None:
            d_range = d_value * batch[wiener.D_START_RANGE + entry]
            partials[5, i], partials[6, i] = (
                -d_value * batch[wiener.D_START + entry] * side,
                d_range,
            )
            if _start_range(values, i) < values[6, i]:
                partials[5, i] += d_range * (2 if values[5, i] < 0.5 else -2)
                partials[6, i] = 0.0
    for entry in range(count):
        batch[wiener.SHIFT + entry] += log(batch[wiener.VALUE + entry])
    for entry in range(count):
        buffers.result[np.uintp(members[entry]), 0] = batch[wiener.SHIFT + entry]


@view
def _score_by_quadrature(
    trials: Sequence, buffers: Buffers, kinds: np.ndarray, kind: int, biased: bool | None
) -> None:
    """Score the trials of this kind, a batch at a time."""
    members, i = buffers.memory[wiener.BATCH_SIZE :], 0
    while i < kinds.size:
        count = 0
        while i < kinds.size and count < BATCH:
            members[count] = i  # kept only if it is of this kind: a branch here is unpredictable
            count += kinds[i] == kind
            i += 1
        if count:
            _score_batch(trials, buffers, kind, count, biased)


@view
def _score(trials: Sequence, buffers: Buffers, biased: bool | None) -> None:
    count, values, kinds = trials.time.size, buffers.parameters, trials.status
    present = 0  # a bit for each status
    for i in range(count):
        present |= 1 << int(np.int32(trials.status[i]))
    ranged = total(values[3]) > count * NARROWEST_RANGE
    if biased is not None:
        ranged |= total(values[6]) > 0
    if ranged:
        kinds, drift = buffers.memory[_TRIAL_ROWS:][:count], buffers.source.reshape(count)
        for i in range(count):
            centre, status, w = trials.time[i] - values[1, i], trials.status[i], 0.5
            if biased is not None:
                w += abs(values[5, i] - 0.5) + values[6, i] / 2
            gentle = wiener.is_gentle(centre, values[3, i], drift[i], values[0, i], w)
            kinds[i] = _GENTLE if gentle & (status == SCORED) else status
        for i in range(count):
            if trials.status[i] == UNSCORED:
                buffers.result[i, 0] = buffers.d_source[i, 0] = 0.0
                for parameter in range(len(values)):
                    buffers.d_parameters[parameter, i] = 0.0
    else:
        _score_without_range(trials, buffers, biased)
    for kind in (_GENTLE, SCORED, SLOW, FAST, NOT_UPPER, NOT_LOWER):
        if ranged if kind <= SCORED else present >> kind & 1 == 1:
            _score_by_quadrature(trials, buffers, kinds, kind, biased)


@stage_kernel
def score(trials: Sequence, buffers: Buffers) -> None:
    _score(trials, buffers, np.bool_(True))


@stage_kernel
def score_from_midway(trials: Sequence, buffers: Buffers) -> None:
    _score(trials, buffers, None)


@entry_point
def reached(
    time: np.ndarray, side: np.ndarray, drift: np.ndarray, values: np.ndarray, biased: bool | None
) -> np.ndarray:
    """P(the response on `side`, which is +1 or -1, by `time`), without lapses.

    `values` has a row for each parameter, and a column for each time. Time may be infinite.
    """
    result, batch = np.empty(time.size), np.zeros(wiener.BATCH_SIZE)
    for start in range(0, time.size, BATCH):
        count = min(BATCH, time.size - start)
        for entry in range(count):
            i = np.uintp(start + entry)
            _load(batch, entry, (i, min(time[i], 1e6), drift[i], side[i]), values, biased)
        wiener.clear_outputs(batch, count)
        wiener.add_tail(batch, count, np.bool_(False), biased)
        for entry in range(count):
            result[start + entry] = batch[wiener.VALUE + entry]
    return result


@inlined
def _decision_time(drift: float, boundary: float) -> float:
    """An exact first-passage time from midway, which does not depend on the bound reached.

    A time to the nearer-drifting bound alone is kept with the probability that the path had not
    touched the other bound before. At least half are kept.
    """
    while True:
        time = one_bound_time(abs(drift), boundary / 2)
        u = min(time / boundary**2, 1e3)
        is_early = u < 1 / (2 * math.pi)
        x = 1 / u if is_early else 4 * math.pi**2 * u
        q = exp(-x)
        # The two-bound density over the one-bound density, which is the early series' first term.
        lead = 1.0 if is_early else math.pi * math.sqrt(8 * math.pi * u**3) * exp((1 / u - x) / 8)
        if not np.random.random() >= lead * (1 - 3 * q + 5 * q**3):  # NaN ends the loop too
            return time


@inlined
def _passage(drift: float, boundary: float, w: float) -> tuple:
    """An exact (whether the lower bound is reached, time), from any start.

    The path leaves the widest interval that is centred on it, again and again, until it does so
    at a bound. Two steps are needed on average.
    """
    time = 0.0
    while True:
        width = 2 * min(w, 1 - w)
        if not width > 0:
            return w < 0.5, time
        time += _decision_time(drift, width * boundary)
        if np.random.random() >= logistic(drift * width * boundary):
            w = max(2 * w - 1, 0.0)
        else:
            w = min(2 * w, 1.0)


@stage_kernel
def draw(trials: Sequence, buffers: Buffers) -> None:
    values = buffers.parameters
    for i in range(trials.time.size):
        if np.random.random() < values[4, i]:
            trials.time[i], trials.response[i] = lapse_time(), np.random.random() >= 0.5
            continue
        drift = buffers.source[i, 0] + values[2, i] * np.random.standard_normal()
        non_decision, w = values[1, i] + values[3, i] * (np.random.random() - 0.5), values[5, i]
        if values[6, i] > 0:
            w += _start_range(values, i) * (np.random.random() - 0.5)
        trials.response[i], time = _passage(drift, values[0, i], w)
        trials.time[i] = non_decision + time


# fmt: off
_PARAMETERS = (
    Parameter("boundary", "a", "full separation of the bounds",
              "log", Prior(1.5, 0.5, 0.25), (0.1, 10), (1.47, 0.08), can_be_zero=False),
    timing.NON_DECISION,
    Parameter("drift_sd", "η", "SD of drift across trials",
              "log", Prior(0.7, 0.7, 0.4), (1e-3, 8), (0.9, 0.15)),
    Parameter("non_decision_range", "s_t", "full width of non-decision times",
              "log", Prior(0.15, 0.8, 0.4), (1e-3, 3), (0.25, 0.15), unit="s"),
    LAPSE,
    Parameter("start_point", "w", "start, as a share of a from the lower bound",
              "logit", Prior(0.5, 0.5, 0.25), (0.02, 0.98), (0.55, 0.15), can_be_zero=False),
    Parameter("start_range", "s_w", "full width of starts, as a share of a",
              "logit", Prior(0.2, 1.0, 0.5), (1e-3, 0.98), (0.2, 0.2)),
)
# fmt: on
MIDWAY = {"start_point": 0.5, "start_range": 0.0}
DIFFUSION = Stage(
    path(score),
    _PARAMETERS,
    memory=Memory(per_trial=4, other=_TRIAL_ROWS),
    optional=MIDWAY,
    draw=path(draw),
    shortcut=(path(score_from_midway), tuple(MIDWAY)),
)


def _check(model: str, trials: CodedTrials) -> None:
    counts = (trials.offered >= 0).sum(axis=1)
    if (other := (counts > 2) | ((counts < 2) & trials.scored)).any():
        row = int(other.argmax())
        remedy = 'a race, such as q-race or response="race"' if counts[row] > 2 else "no times"
        raise InputError(
            f"{model} is a diffusion between two options, but {trials.place(row)} of "
            f"{trials.source} offers {counts[row]}. Choose a model with {remedy}."
        )


_CONVENTIONS = (
    "if biases: The difference of the options' biases is added to $v$.",
    "A response is the first passage of a Wiener process, with drift $v$ and noise $s = 1$, "
    "through one of two bounds $a$ apart. Option A has the upper bound.",
    "unless start_point: The process starts midway.",
    "if start_point: The process starts $w a$ above the lower bound.",
    "if start_range: Starts are uniform across trials, over a width of $s_w a$.",
    "The response time adds a non-decision time $T_{er}$.",
    r"if non_decision_range: This is uniform across trials, over $T_{er} \pm s_t / 2$.",
    r"if drift_sd: Drift is normal across trials, with SD $\eta$.",
    timing.LAPSES,
)


def diffusion_rule(
    name: str, signal: Signal, *link: Stage, source: str, drift: str = "", gain: str | None = None
) -> ResponseRule:
    """A rule whose `link` turns the learner's signal into the drift that `drift` describes."""
    of_drift = (parameter.name for stage in link for parameter in stage.parameters)
    return ResponseRule(
        name,
        "timed-choice",
        signal,
        ("categories", "options"),
        (*link, DIFFUSION),
        source,
        (drift, *_CONVENTIONS),
        has_drift=True,
        ridge=(*of_drift, "boundary", "non_decision"),
        gain=gain,
        person_starts=timing.readings_of_fast_responses,
        first_guess=timing.possible_non_decision,
        check=_check,
    )
