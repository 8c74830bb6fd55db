"""What all diffusion rules share: a choice and its time, with lapses and censoring.

Parameters: boundary a, non-decision time T_er, drift SD η, non-decision range s_t, lapse ε. The
source is each trial's drift towards A. A lapse is a coin flip at a time with density 1/(1 + t)².
"""

import math
from typing import Any

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import entry_point, inlined, stage_kernel
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import Memory, ResponseRule, Signal, Stage, path
from bayeslearn.engine.vector_math import exp, fill, log, logistic, total
from bayeslearn.responses import wiener
from bayeslearn.responses.parameters import LAPSE
from bayeslearn.responses.wiener import BATCH, NARROWEST_RANGE, exponents, first_passage
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

# Memory holds a batch, then the trial that each of its entries came from, then three
# values for every trial.
_TRIAL_ROWS = wiener.BATCH_SIZE + BATCH
_GENTLE = -1  # beside the statuses: a scored trial that few nodes integrate
_LANES = 4  # batches are padded to whole vectors


@inlined
def _side(trials: Sequence, trial: int) -> float:
    """+1 for the first slot, which is the upper bound, and -1 for the second."""
    return 1 - 2 * trials.response[trial]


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
        d_drift[i] = _side(trials, i) * drift[i] if scored else 0.0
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
        d_drift[i] = d_value * d_v * _side(trials, i) if scored else 0.0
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
        side = _side(trials, i) if status == SCORED else 1.0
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
        side = _side(trials, i) if status == SCORED else 1.0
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


@inlined
def _one_bound_time(speed: float, gap: float) -> float:
    """An inverse Gaussian time to cover `gap`, in a form that holds down to zero speed."""
    half_square, pull = np.random.standard_normal() ** 2 / 2, speed * gap
    time = gap**2 / (pull + half_square + math.sqrt(half_square * (2 * pull + half_square)))
    is_mirrored = np.random.random() * (gap + speed * time) > gap
    return (gap / speed) ** 2 / time if is_mirrored else time


@inlined
def _decision_time(drift: float, boundary: float) -> float:
    """An exact first-passage time from midway, which does not depend on the bound reached.

    A time to the nearer-drifting bound alone is kept with the probability that the path had not
    touched the other bound before. At least half are kept.
    """
    while True:
        time = _one_bound_time(abs(drift), boundary / 2)
        u = min(time / boundary**2, 1e3)
        is_early = u < 1 / (2 * math.pi)
        x = 1 / u if is_early else 4 * math.pi**2 * u
        q = exp(-x)
        # The two-bound density over the one-bound density, which is the early series' first term.
        lead = 1.0 if is_early else math.pi * math.sqrt(8 * math.pi * u**3) * exp((1 / u - x) / 8)
        if not np.random.random() >= lead * (1 - 3 * q + 5 * q**3):  # NaN ends the loop too
            return time


@stage_kernel
def draw(trials: Sequence, buffers: Buffers) -> None:
    values = buffers.parameters
    for i in range(trials.time.size):
        if np.random.random() < values[4, i]:
            chance_of_upper, time = 0.5, 1 / (1 - np.random.random()) - 1
        else:
            drift = buffers.source[i, 0] + values[2, i] * np.random.standard_normal()
            non_decision = values[1, i] + values[3, i] * (np.random.random() - 0.5)
            chance_of_upper = logistic(drift * values[0, i])
            time = non_decision + _decision_time(drift, values[0, i])
        trials.response[i], trials.time[i] = np.random.random() >= chance_of_upper, time


# fmt: off
_PARAMETERS = (
    Parameter("boundary", "a", "full separation of the bounds",
              "log", Prior(1.5, 0.5, 0.25), (0.1, 10), (1.47, 0.08), can_be_zero=False),
    Parameter("non_decision", "T_er", "mean non-decision time",
              "log", Prior(0.35, 0.6, 0.25), (0.01, 5), (0.21, 0.08), unit="s"),
    Parameter("drift_sd", "η", "SD of drift across trials",
              "log", Prior(0.7, 0.7, 0.4), (1e-3, 8), (0.9, 0.15)),
    Parameter("non_decision_range", "s_t", "full width of non-decision times",
              "log", Prior(0.15, 0.8, 0.4), (1e-3, 3), (0.25, 0.15), unit="s"),
    LAPSE,
)
# fmt: on
DIFFUSION = Stage(
    path(score), _PARAMETERS, memory=Memory(per_trial=3, other=_TRIAL_ROWS), draw=path(draw)
)


def _rt_quantile(trials: CodedTrials, quantile: float) -> np.ndarray:
    """For each person; half a second for one who never responded."""
    timed = np.where(np.isin(trials.status, (SCORED, FAST)), trials.time, np.nan)
    people = (times[~np.isnan(times)] for times in np.split(timed, trials.offsets[1:-1]))
    return np.array([np.quantile(times, quantile) if times.size else 0.5 for times in people])


def _readings_of_fast_responses(trials: CodedTrials) -> list[dict[str, Any]]:
    """A person's fastest responses may be decisions or lapses."""
    return [
        {"non_decision": 0.85 * _rt_quantile(trials, share), "lapse": share + 0.002}
        for share in (0.0, 0.02, 0.08, 0.25)
    ]


def _possible_non_decision(trials: CodedTrials, constants: dict[str, float]) -> dict[str, Any]:
    return {"non_decision": 0.6 * _rt_quantile(trials, 0.0 if constants.get("lapse") == 0 else 0.1)}


_CONVENTIONS = (
    "the response is the first passage, from midway, of a Wiener process with noise s = 1",
    "a is the full separation of the bounds, and A, or the first option, is the upper one",
    "drift is normal across trials with SD η; non-decision time is uniform over T_er ± s_t / 2",
    "with probability ε a response is a coin flip at a time with density 1 / (1 + t)²",
)


def diffusion_rule(
    name: str, signal: Signal, *link: Stage, drift: str, source: str, gain: str | None = None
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
        person_starts=_readings_of_fast_responses,
        first_guess=_possible_non_decision,
    )
