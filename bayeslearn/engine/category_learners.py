"""Learners of two categories. Each gives the activation ω of A; that of B is -ω.

Memory starts with each trial's prediction error, and ends with the weights or their adjoints.
"""

import math
from typing import Any

import numpy as np

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel, view
from bayeslearn.engine.vector_math import exp, fill


@inlined
def summed(weights: np.ndarray, cues: np.ndarray, trial: int) -> float:
    """The sum of the weights of the cues shown on a trial."""
    # The first slot stands apart from the loop, which most designs then never enter.
    result = weights[np.uintp(cues[trial, 0])] if cues[trial, 0] >= 0 else 0.0
    slot = 1
    while slot < cues.shape[1] and cues[trial, slot] >= 0:
        result += weights[cues[trial, slot]]
        slot += 1
    return result


@inlined
def add_to_shown(weights: np.ndarray, cues: np.ndarray, trial: int, change: float) -> None:
    if cues[trial, 0] >= 0:
        weights[np.uintp(cues[trial, 0])] += change
    slot = 1
    while slot < cues.shape[1] and cues[trial, slot] >= 0:
        weights[cues[trial, slot]] += change
        slot += 1


@view
def _learn(trials: Sequence, buffers: Buffers) -> None:
    count, cues = trials.position.size, trials.cues
    errors, steps = buffers.memory[:count], buffers.memory[count : 2 * count]
    weights, activations = buffers.memory[2 * count :], buffers.result.reshape(count)
    rate, discount = buffers.parameters[0], buffers.parameters[1]
    for trial in range(count):
        steps[trial] = rate[trial] / (1 + discount[trial] * trials.position[trial])
    # Weights are cleared outside the loop over a run's trials, which then keeps its registers.
    start = 0
    while start < count:
        fill(weights, 0.0)
        for trial in range(start, count):
            i: Any = np.uintp(trial)  # unsigned, so that indexing needs no sign test
            activation, outcome = summed(weights, cues, i), trials.outcome[i]
            error = 0.0
            if outcome * activation < 1:  # false for NaN; a branch, so the next trial need not wait
                error = outcome - activation
                add_to_shown(weights, cues, i, steps[i] * error)
            activations[i], errors[i], start = activation, error, trial + 1
            if start < count and trials.position[np.uintp(start)] == 1:
                break


@view
def _unlearn(trials: Sequence, buffers: Buffers) -> None:
    count, cues = trials.position.size, trials.cues
    errors, steps = buffers.memory[:count], buffers.memory[count : 2 * count]
    d_weights, d_activations = buffers.memory[2 * count :], buffers.d_result.reshape(count)
    d_rate, d_discount = buffers.d_parameters[0], buffers.d_parameters[1]
    left = count
    while left > 0:
        fill(d_weights, 0.0)
        while left > 0:
            left -= 1
            i: Any = np.uintp(left)
            d_change, step = summed(d_weights, cues, i), steps[i] * (errors[i] != 0)
            add_to_shown(d_weights, cues, i, d_activations[i] - step * d_change)
            d_rate[i] = d_change
            if trials.position[i] == 1:
                break
    for i in range(count):
        d_rate[i] *= errors[i] / (1 + buffers.parameters[1, i] * trials.position[i])
        d_discount[i] = -d_rate[i] * steps[i] * trials.position[i]


@stage_kernel
def humble_delta(trials: Sequence, buffers: Buffers) -> None:
    """Each cue shown gains λ (t - ω) / (1 + ρ n). The teacher t is ±1, or ω where ω is beyond."""
    # Two copies of one loop: the first is compiled knowing that there is a single slot.
    if trials.cues.shape[1] == 1:
        _learn(trials, buffers)
    else:
        _learn(trials, buffers)


@stage_kernel
def humble_delta_pullback(trials: Sequence, buffers: Buffers) -> None:
    if trials.cues.shape[1] == 1:
        _unlearn(trials, buffers)
    else:
        _unlearn(trials, buffers)


@inlined
def _rate_row(parameters: np.ndarray, trial: int, error: float) -> int:
    """Losses use the second rate, unless the model has none (it is then negative)."""
    return 1 if error < 0 and parameters[1, trial] >= 0 else 0


@inlined
def _was_paid(trials: Sequence, trial: int) -> bool:
    return not (math.isnan(trials.reward[trial]) or math.isnan(trials.response[trial]))


@stage_kernel
def q_learning(trials: Sequence, buffers: Buffers) -> None:
    """The chosen option's value Q gains rate · (reward - Q), from 0.5. ω = (Q_A - Q_B) / 2."""
    count = trials.position.size
    errors, state = buffers.memory[:count], buffers.memory[count:]
    upper, lower = state[: trials.n_cues], state[trials.n_cues :]  # each holds Q - 0.5
    for i in range(count):
        if trials.position[i] == 1:
            fill(state, 0.0)
        value_a, value_b = summed(upper, trials.cues, i), summed(lower, trials.cues, i)
        buffers.result[i, 0] = (value_a - value_b) / 2
        errors[i] = 0.0
        if _was_paid(trials, i):
            chose_a = trials.response[i] > 0
            errors[i] = trials.reward[i] - 0.5 - (value_a if chose_a else value_b)
            rate = buffers.parameters[_rate_row(buffers.parameters, i, errors[i]), i]
            add_to_shown(upper if chose_a else lower, trials.cues, i, rate * errors[i])


@stage_kernel
def q_learning_pullback(trials: Sequence, buffers: Buffers) -> None:
    count = trials.position.size
    errors, d_state = buffers.memory[:count], buffers.memory[count:]
    d_upper, d_lower = d_state[: trials.n_cues], d_state[trials.n_cues :]
    fill(d_state, 0.0)
    for i in range(count - 1, -1, -1):
        buffers.d_parameters[0, i] = buffers.d_parameters[1, i] = 0.0
        if _was_paid(trials, i):
            d_chosen = d_upper if trials.response[i] > 0 else d_lower
            d_change = summed(d_chosen, trials.cues, i)
            row = _rate_row(buffers.parameters, i, errors[i])
            buffers.d_parameters[row, i] = d_change * errors[i]
            add_to_shown(d_chosen, trials.cues, i, -buffers.parameters[row, i] * d_change)
        add_to_shown(d_upper, trials.cues, i, buffers.d_result[i, 0] / 2)
        add_to_shown(d_lower, trials.cues, i, -buffers.d_result[i, 0] / 2)
        if trials.position[i] == 1:
            fill(d_state, 0.0)


@inlined
def _scheduled(trials: Sequence, parameters: np.ndarray, trial: int) -> tuple:
    """(is the cue strong, its sign, its asymptote, the share of the asymptote still to come)."""
    strong = abs(trials.strength[trial]) == 2
    sign = trials.strength[trial] / 2 if strong else trials.strength[trial]
    asymptote = parameters[0, trial] if strong else parameters[1, trial]
    approach = parameters[2, trial] if strong else parameters[3, trial]
    return strong, sign, asymptote, exp(-approach * trials.block[trial])


@stage_kernel
def drift_schedule(trials: Sequence, buffers: Buffers) -> None:
    """No learner: drift is ±v_max (1 - exp(-c · block)), with a pair for each cue strength."""
    for i in range(trials.position.size):
        _, sign, asymptote, remaining = _scheduled(trials, buffers.parameters, i)
        buffers.result[i, 0] = sign * asymptote * (1 - remaining)


@stage_kernel
def drift_schedule_pullback(trials: Sequence, buffers: Buffers) -> None:
    for i in range(trials.position.size):
        strong, sign, asymptote, remaining = _scheduled(trials, buffers.parameters, i)
        d_asymptote = buffers.d_result[i, 0] * sign * (1 - remaining)
        d_approach = buffers.d_result[i, 0] * sign * asymptote * remaining * trials.block[i]
        buffers.d_parameters[0, i] = d_asymptote if strong else 0.0
        buffers.d_parameters[1, i] = 0.0 if strong else d_asymptote
        buffers.d_parameters[2, i] = d_approach if strong else 0.0
        buffers.d_parameters[3, i] = 0.0 if strong else d_approach
