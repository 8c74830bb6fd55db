"""The advantage race, among any number of options, with lapses and censoring.

Each ordered pair of options has an accumulator; see `wald`. An option is done when all of its own
have crossed, with probability C = Π F. A response's density is C′ for the option chosen times
1 - C for each other. Loops run along a batch of trials, one accumulator at a time.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.limits import MAX_SLOTS
from bayeslearn.engine.interface import NONE, Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import Memory, ResponseRule, Stage, path
from bayeslearn.engine.vector_math import add_scaled, copy, exp, fill, log, total
from bayeslearn.errors import InputError
from bayeslearn.responses import timing, wald
from bayeslearn.responses.parameters import LAPSE
from bayeslearn.responses.timing import contaminant, lapse_time, log_shift, mix, one_bound_time
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

# A batch is a flat array of rows with a fixed length, so the compiler can see that they do not
# overlap. These are the rows' starts.
_BATCH = 112
_URGENCY, _DIFFERENCE, _SUM, _BOUND, _TIME = (row * _BATCH for row in range(5))  # the parameters
_DERIVATIVE = 5 * _BATCH  # from each of those to the log-likelihood's derivative by it
# Of the trial: √t, 1 / √t, the slot chosen, the number on offer, the log-likelihood, 1 - Π (1 - C).
_ROOT, _PER_ROOT, _CHOSEN, _OFFERED, _LOG, _ANY_DONE = (row * _BATCH for row in range(10, 16))
# Of one option: the logs held apart from C and from ρ, the largest x1, and the exponential of
# whichever log must be restored; then C, Σ ρ / F and 1 - C, less what is held apart.
_HELD, _SHIFT, _LAST, _FACTOR, _DONE, _HAZARD, _UNDONE = (row * _BATCH for row in range(16, 23))
_NO_BIAS, _SCRATCH = (row * _BATCH for row in range(23, 25))
# Of a race of two: the values' difference and sum, the drifts, and the loser's ρ, 1 - F and G.
_LEAD, _TOTAL, _WINNER, _LOSER, _LOSER_RHO, _SURVIVAL, _LOSER_G = (
    row * _BATCH for row in range(25, 32)
)
_ACCUMULATORS = 32 * _BATCH  # each has these rows
_X1, _RHO, _G, _ACCUMULATOR_SIZE = (row * _BATCH for row in range(4))
_AT_ONCE = 1e-12  # seconds: the decision time of a response that precedes T_er


@inlined
def _drift(urgency: float, difference: float, summed: float, own: float, other: float) -> float:
    return urgency + difference * (own - other) + summed * (own + other)


@inlined
def _accumulator(option: int, other: int) -> int:
    return _ACCUMULATORS + _ACCUMULATOR_SIZE * max(other - (other > option), 0)


@inlined
def _load(trials: Sequence, buffers: Buffers, start: int, count: int) -> int:
    """Returns the number of censored trials."""
    batch, time, status = buffers.memory, trials.time[start:], trials.status[start:]
    response, offered = trials.response[start:], trials.n_offered[start:]
    for k in range(5):
        copy(batch[k * _BATCH :][:count], buffers.parameters[k][start:])
    censored = 0
    for i in range(count):
        t = time[i] - batch[_TIME + i]
        batch[_ROOT + i] = root = math.sqrt(t if t > _AT_ONCE else _AT_ONCE)
        batch[_PER_ROOT + i] = 1 / root
        batch[_CHOSEN + i] = response[i] if status[i] == SCORED else NONE
        batch[_OFFERED + i] = 0 if status[i] == UNSCORED else offered[i]
        censored += status[i] > SCORED
    return censored


@inlined
def _place(buffers: Buffers, start: int, count: int, slots: int, option: int) -> None:
    """Each of an option's x1, and the factors to hold apart from C and from its ρ."""
    batch, source = buffers.memory, buffers.source
    own = source[option][start:]
    bias = source[slots + option][start:] if len(source) > slots else batch[_NO_BIAS:]
    for i in range(count):
        batch[_HELD + i], batch[_SHIFT + i], batch[_LAST + i] = 0.0, -1e300, -1.0
    for other in range(slots):
        if other != option:
            rival, x, needed = (
                source[other][start:],
                batch[_accumulator(option, other) :],
                max(option, other),
            )
            for i in range(count):
                weights = batch[_URGENCY + i], batch[_DIFFERENCE + i], batch[_SUM + i]
                x[_X1 + i] = _drift(*weights, own[i], rival[i]) + bias[i]
            for i in range(count):
                bound, travel = (
                    batch[_BOUND + i] * batch[_PER_ROOT + i],
                    x[_X1 + i] * batch[_ROOT + i],
                )
                # One that is not on offer has long since crossed.
                travel = travel if needed < batch[_OFFERED + i] else 1e12
                x[_X1 + i] = x1 = bound - travel
                held, x[_RHO + i] = wald.exponents(x1, bound + travel)
                batch[_HELD + i] += held
                batch[_SHIFT + i] = max(batch[_SHIFT + i], x[_RHO + i])
                batch[_LAST + i] = max(batch[_LAST + i], x1)
    for i in range(count):
        # Only then is the option's term as small as its largest ρ.
        is_shifted = (batch[_CHOSEN + i] == option) | (batch[_LAST + i] < 0)
        batch[_FACTOR + i] = exp(batch[_SHIFT + i] if is_shifted else batch[_HELD + i])
        batch[_SHIFT + i] = batch[_SHIFT + i] if is_shifted else 0.0
        batch[_DONE + i], batch[_HAZARD + i], batch[_UNDONE + i] = 1.0, 0.0, 0.0


@inlined
def _cross(batch: np.ndarray, x: np.ndarray, count: int, option: int) -> None:
    """Take one accumulator's F into C, 1 - C and Σ f / F. It keeps its ρ / F and G / F."""
    for i in range(count):
        x[_RHO + i] = exp(x[_RHO + i] - batch[_SHIFT + i])
    for i in range(count):
        x2 = 2 * batch[_BOUND + i] * batch[_PER_ROOT + i] - x[_X1 + i]
        batch[_SCRATCH + i], x[_G + i] = wald.tails(x[_X1 + i], x2)
    for i in range(count):
        x1, shifted, is_chosen = x[_X1 + i], x[_RHO + i], batch[_CHOSEN + i] == option
        x2 = 2 * batch[_BOUND + i] * batch[_PER_ROOT + i] - x1
        rho = shifted * batch[_FACTOR + i] if is_chosen | (batch[_LAST + i] < 0) else shifted
        crossed = (1.0 if min(x1, x2) < 0 else 0.0) + rho * batch[_SCRATCH + i]
        batch[_UNDONE + i] -= batch[_DONE + i] * shifted * batch[_SCRATCH + i]
        batch[_DONE + i] *= crossed
        per_crossed = 1 / crossed
        x[_RHO + i] = shifted * per_crossed
        x[_G + i] = (
            (1.0 if x2 < 0 else 0.0) + (rho if is_chosen else shifted) * x[_G + i]
        ) * per_crossed
        batch[_HAZARD + i] += x[_RHO + i]


@inlined
def _add_option(batch: np.ndarray, count: int, option: int) -> None:
    """Add log C′ or log (1 - C). `_DONE` then has its derivative by log C, `_HAZARD` the weight of
    each log f per unit of ρ / F, and `_FACTOR` what restores ρ."""
    for i in range(count):
        is_chosen, is_late = batch[_CHOSEN + i] == option, batch[_LAST + i] < 0
        is_offered, hazard = option < batch[_OFFERED + i], batch[_HAZARD + i]
        done = batch[_DONE + i] * (1.0 if is_chosen | is_late else batch[_FACTOR + i])
        undone = batch[_UNDONE + i] if is_late else 1 - done
        density = done * hazard * wald.PEAK * batch[_BOUND + i] * batch[_PER_ROOT + i] ** 3
        batch[_SCRATCH + i] = density if is_chosen else undone if is_offered else 1.0
        held = batch[_SHIFT + i] + (batch[_HELD + i] if is_chosen else 0.0)
        batch[_LOG + i] += held if is_offered else 0.0
        batch[_ANY_DONE + i] += done * (1 - batch[_ANY_DONE + i]) if is_offered else 0.0
        inverse = 1 / (hazard if is_chosen else undone)
        batch[_DONE + i] = 1.0 if is_chosen else -done * inverse if is_offered else 0.0
        batch[_HAZARD + i] = inverse if is_chosen else 0.0
        batch[_FACTOR + i] = batch[_FACTOR + i] if is_chosen else 1.0
    for i in range(count):
        batch[_LOG + i] += log(batch[_SCRATCH + i])


@inlined
def _pull_back(
    buffers: Buffers, start: int, count: int, slots: int, option: int, other: int
) -> None:
    batch, x, needed = (
        buffers.memory,
        buffers.memory[_accumulator(option, other) :],
        max(option, other),
    )
    for i in range(count):
        x1, bound, per_root = x[_X1 + i], batch[_BOUND + i], batch[_PER_ROOT + i]
        x2, by_f = 2 * bound * per_root - x1, batch[_HAZARD + i] * x[_RHO + i]
        by_g = 2 * (batch[_DONE + i] - by_f) * x[_G + i]
        by_rho = (batch[_DONE + i] - by_f) * x[_RHO + i] * batch[_FACTOR + i] * wald.PEAK
        d_bound = (by_g * (x2 - x1) / 2 - 2 * by_rho - by_f * x1) * per_root + by_f / bound
        d_time = (by_rho * bound * per_root + by_f * (x1 * x2 - 3) / 2) * per_root * per_root
        is_offered = needed < batch[_OFFERED + i]
        batch[_DERIVATIVE + _BOUND + i] += d_bound if is_offered else 0.0
        batch[_DERIVATIVE + _TIME + i] -= d_time if is_offered else 0.0
        batch[_SCRATCH + i] = by_g * bound + by_f * x1 * batch[_ROOT + i] if is_offered else 0.0
    own, rival = buffers.source[option][start:], buffers.source[other][start:]
    d_own, d_rival = buffers.d_source[option][start:], buffers.d_source[other][start:]
    for i in range(count):
        d_drift = batch[_SCRATCH + i]
        batch[_DERIVATIVE + _URGENCY + i] += d_drift
        batch[_DERIVATIVE + _DIFFERENCE + i] += d_drift * (own[i] - rival[i])
        batch[_DERIVATIVE + _SUM + i] += d_drift * (own[i] + rival[i])
    for i in range(count):
        d_own[i] += batch[_SCRATCH + i] * (batch[_SUM + i] + batch[_DIFFERENCE + i])
        d_rival[i] += batch[_SCRATCH + i] * (batch[_SUM + i] - batch[_DIFFERENCE + i])
    if len(buffers.source) > slots:
        add_scaled(buffers.d_source[slots + option][start:][:count], 1.0, batch[_SCRATCH:])


@inlined
def _race_of_many(buffers: Buffers, start: int, count: int, slots: int) -> None:
    batch = buffers.memory
    fill(batch[_DERIVATIVE:_ROOT], 0.0)
    for row in (_LOG, _ANY_DONE, _NO_BIAS):
        fill(batch[row:][:count], 0.0)
    for row in range(len(buffers.d_source)):
        fill(buffers.d_source[row][start:][:count], 0.0)
    for option in range(slots):
        _place(buffers, start, count, slots, option)
        for other in range(slots):
            if other != option:
                _cross(batch, batch[_accumulator(option, other) :], count, option)
        _add_option(batch, count, option)
        for other in range(slots):
            if other != option:
                _pull_back(buffers, start, count, slots, option, other)
    fill(batch[_FACTOR:][:count], 1.0)


@inlined
def _race_of_two(buffers: Buffers, start: int, count: int) -> None:
    """With no censoring, a trial needs only the winner's density and the loser's survival."""
    batch, source, d_source = buffers.memory, buffers.source, buffers.d_source
    first, second = source[0][start:], source[1][start:]
    for i in range(count):
        side = 1.0 if batch[_CHOSEN + i] == 0 else -1.0
        batch[_LEAD + i], batch[_TOTAL + i] = side * (first[i] - second[i]), first[i] + second[i]
        common = batch[_URGENCY + i] + batch[_SUM + i] * batch[_TOTAL + i]
        advantage = batch[_DIFFERENCE + i] * batch[_LEAD + i]
        batch[_WINNER + i], batch[_LOSER + i] = common + advantage, common - advantage
    for i in range(count if len(source) > 2 else 0):
        batch[_WINNER + i] += source[3 - (batch[_CHOSEN + i] == 0), start + i]
        batch[_LOSER + i] += source[2 + (batch[_CHOSEN + i] == 0), start + i]
    receding = 0
    for i in range(count):
        bound = batch[_BOUND + i] * batch[_PER_ROOT + i]
        travel = batch[_LOSER + i] * batch[_ROOT + i]
        x, x1 = bound - batch[_WINNER + i] * batch[_ROOT + i], bound - travel
        batch[_LOG + i] = -(x * x + min(x1, 0.0) ** 2) / 2
        batch[_LOSER_RHO + i], batch[_LOSER_G + i] = exp(-(max(x1, 0.0) ** 2) / 2), 0.0
        receding += bound + travel < 0
    for i in range(count if receding else 0):
        bound, drift = batch[_BOUND + i], batch[_LOSER + i]
        is_receding = bound * batch[_PER_ROOT + i] + drift * batch[_ROOT + i] < 0
        batch[_LOSER_G + i] = exp(2 * bound * drift) if is_receding else 0.0
    for i in range(count):
        bound = batch[_BOUND + i] * batch[_PER_ROOT + i]
        travel = batch[_LOSER + i] * batch[_ROOT + i]
        both, mirrored = wald.tails(bound - travel, bound + travel)
        rho, ever = batch[_LOSER_RHO + i], batch[_LOSER_G + i]
        batch[_SURVIVAL + i] = (0.0 if bound < travel else 1 - ever) - rho * both
        batch[_LOSER_G + i] = ever + rho * mirrored
    for i in range(count):
        bound, root, per_root = batch[_BOUND + i], batch[_ROOT + i], batch[_PER_ROOT + i]
        travel, per_t = batch[_WINNER + i] * root, per_root * per_root
        x1, x2 = bound * per_root - travel, bound * per_root + travel
        scaled = bound * batch[_SURVIVAL + i]
        per_scaled = 1 / scaled if scaled > 0 else 0.0
        g = 2 * batch[_LOSER_G + i] * bound * per_scaled
        rho = batch[_LOSER_RHO + i] * wald.PEAK * per_root * bound * per_scaled
        d_winner, d_loser = x1 * root, -bound * g
        batch[_FACTOR + i] = wald.PEAK * scaled * per_root * per_t
        d_bound = (
            batch[_SURVIVAL + i] * per_scaled - x1 * per_root + 2 * rho - g * batch[_LOSER + i]
        )
        batch[_DERIVATIVE + _BOUND + i] = d_bound
        batch[_DERIVATIVE + _TIME + i] = (rho * bound - (x1 * x2 - 3) / 2) * per_t
        batch[_DERIVATIVE + _URGENCY + i] = d_winner + d_loser
        batch[_DERIVATIVE + _DIFFERENCE + i] = (d_winner - d_loser) * batch[_LEAD + i]
        batch[_DERIVATIVE + _SUM + i] = (d_winner + d_loser) * batch[_TOTAL + i]
        batch[_LEAD + i] = d_winner - d_loser if batch[_CHOSEN + i] == 0 else d_loser - d_winner
    for slot in range(len(source)):
        d_own, side = d_source[slot][start:], -1.0 if slot % 2 else 1.0
        for i in range(count):
            by_lead = side * (batch[_DIFFERENCE + i] if slot < 2 else 0.5)
            by_total = batch[_SUM + i] if slot < 2 else 0.5
            d_own[i] = by_lead * batch[_LEAD + i] + by_total * batch[_DERIVATIVE + _URGENCY + i]


@inlined
def _add_lapses(trials: Sequence, buffers: Buffers, start: int, count: int) -> None:
    """The race's own likelihood is `_FACTOR` · exp(`_LOG`), and the derivatives are of its log.
    `_SCRATCH` then has their weight."""
    batch, result = buffers.memory, buffers.result.reshape(-1)[start:]
    time, status = trials.time[start:], trials.status[start:]
    lapse, d_lapse = buffers.parameters[5][start:], buffers.d_parameters[5][start:]
    for i in range(count):
        is_small = (status[i] == SCORED) | (status[i] == SLOW)
        batch[_SHIFT + i] = log_shift(batch[_LOG + i], lapse[i] if is_small else 1.0)
        batch[_LOG + i] = batch[_FACTOR + i] * exp(batch[_LOG + i] - batch[_SHIFT + i])
    for i in range(count):
        is_fast, value = status[i] == FAST, batch[_LOG + i]
        is_possible = (status[i] != SCORED) | (time[i] > batch[_TIME + i])
        lapsed = contaminant(status[i], time[i], 1 / batch[_OFFERED + i])
        mixed = mix(batch[_ANY_DONE + i] if is_fast else value * is_possible, lapsed, lapse[i])
        is_scored = status[i] != UNSCORED
        batch[_LOG + i] = mixed[0] if is_scored else 1.0
        batch[_SCRATCH + i] = (
            mixed[1] * (-value if is_fast else value) if is_scored & is_possible else 0.0
        )
        d_lapse[i] = mixed[2] if is_scored else 0.0
    for i in range(count):
        result[i] = batch[_SHIFT + i] + log(batch[_LOG + i])


@inlined
def _without_lapses(buffers: Buffers, start: int, count: int) -> None:
    """The same with no lapses and no censoring, which can stay in logs."""
    batch, result = buffers.memory, buffers.result.reshape(-1)[start:]
    for i in range(count):
        batch[_SCRATCH + i] = (batch[_OFFERED + i] > 0) & (batch[_ROOT + i] > 2 * _AT_ONCE**0.5)
        value = batch[_LOG + i] + log(batch[_FACTOR + i] * batch[_SCRATCH + i])
        result[i] = value if batch[_OFFERED + i] > 0 else 0.0
    fill(buffers.d_parameters[5][start:][:count], 0.0)


@inlined
def _weigh_derivatives(buffers: Buffers, start: int, count: int) -> None:
    batch = buffers.memory
    for k in range(5):
        partial, own = buffers.d_parameters[k][start:], batch[_DERIVATIVE + k * _BATCH :]
        for i in range(count):
            partial[i] = batch[_SCRATCH + i] * own[i]
    for row in range(len(buffers.d_source)):
        partial = buffers.d_source[row][start:]
        for i in range(count):
            partial[i] *= batch[_SCRATCH + i]


@stage_kernel
def score(trials: Sequence, buffers: Buffers) -> None:
    slots = trials.offered.shape[1]
    for start in range(0, trials.time.size, _BATCH):
        count = min(_BATCH, trials.time.size - start)
        is_uncensored = _load(trials, buffers, start, count) == 0
        if is_uncensored and slots == 2:
            _race_of_two(buffers, start, count)
        else:
            _race_of_many(buffers, start, count, slots)
        if is_uncensored and total(buffers.parameters[5][start:][:count]) == 0:
            _without_lapses(buffers, start, count)
        else:
            _add_lapses(trials, buffers, start, count)
        _weigh_derivatives(buffers, start, count)


@stage_kernel
def draw(trials: Sequence, buffers: Buffers) -> None:
    """A negative drift crosses with probability exp(2 B v), and then as its mirror image does."""
    values, source, slots = buffers.parameters, buffers.source, trials.offered.shape[1]
    for i in range(trials.time.size):
        offered, bound = int(trials.n_offered[i]), values[3, i]
        if np.random.random() < values[5, i]:
            trials.response[i], trials.time[i] = int(np.random.random() * offered), lapse_time()
            continue
        first, trials.response[i] = np.inf, NONE
        for option in range(offered):
            done, bias = 0.0, source[slots + option, i] if len(source) > slots else 0.0
            for other in range(offered):
                if other != option:
                    weights = values[0, i], values[1, i], values[2, i]
                    drift = _drift(*weights, source[option, i], source[other, i]) + bias
                    crosses = drift >= 0 or np.random.random() < exp(2 * bound * drift)
                    done = max(done, one_bound_time(abs(drift), bound) if crosses else np.inf)
            if done < first:
                first, trials.response[i] = done, option
        trials.time[i] = values[4, i] + first if first < np.inf else np.nan


def _check(model: str, trials: CodedTrials) -> None:
    if trials.no_go >= 0:
        raise InputError(
            f"{model} is a race, which needs a time for every response, but in {trials.source} "
            f"{trials.labels[trials.no_go]!r} has none. Choose a diffusion, or no times."
        )
    if (alone := ((trials.offered >= 0).sum(axis=1) < 2) & trials.scored).any():
        raise InputError(
            f"{model} is a race, but {trials.place(int(alone.argmax()))} of {trials.source} offers "
            "one option. Choose a model with no times."
        )


# fmt: off
_PARAMETERS = (
    Parameter("urgency", "V0", "drift of every accumulator when all values are 0",
              "log", Prior(2, 0.6, 0.3), (0.01, 30), (2.0, 0.2)),
    Parameter("difference_weight", "w_d", "drift per unit of an option's advantage over another",
              "log", Prior(2, 0.8, 0.4), (0.01, 50), (2.2, 0.3)),
    Parameter("sum_weight", "w_s", "drift per unit of the two options' summed values",
              "identity", Prior(0, 1.0, 0.4), (-15, 15), (0.4, 0.2)),
    Parameter("threshold", "B", "distance from the start to each accumulator's bound",
              "log", Prior(1.8, 0.5, 0.25), (0.1, 15), (1.8, 0.15), can_be_zero=False),
    replace(timing.NON_DECISION, prior=Prior(0.2, 0.7, 0.4), bounds=(1e-3, 5), typical=(0.15, 0.2)),
    LAPSE,
)
# fmt: on
_MEMORY = Memory(other=_ACCUMULATORS + MAX_SLOTS * _ACCUMULATOR_SIZE)
RACE = Stage(path(score), _PARAMETERS, memory=_MEMORY, draw=path(draw))
race = ResponseRule(
    "race",
    "timed-choice",
    "values",
    ("categories", "options"),
    (RACE,),
    "Miletić, Boag, Trutti, Stevenson, Forstmann and Heathcote (2021). A new model of decision "
    "processing in instrumental learning tasks. eLife.",
    (
        "Each ordered pair of options has a Wiener process, with noise 1, bound $B$ and drift "
        "$$v_{ij} = V_0 + w_d (Q_i - Q_j) + w_s (Q_i + Q_j).$$",
        "if biases: The bias of option $i$ is added to $v_{ij}$.",
        "The response is the first option $i$ whose processes have all crossed, and comes "
        "$T_{er}$ later.",
        timing.LAPSES,
    ),
    ridge=("difference_weight", "sum_weight", "urgency", "threshold", "non_decision"),
    person_starts=partial(timing.readings_of_fast_responses, part=0.5),
    first_guess=partial(timing.possible_non_decision, part=0.4),
    check=_check,
)
