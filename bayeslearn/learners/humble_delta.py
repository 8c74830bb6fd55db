"""The delta rule with humble teachers, which learns each cue's category."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel, view
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.sources import SEWELL
from bayeslearn.engine.stages import Memory, path
from bayeslearn.engine.vector_math import fill
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import LEARNING_RATE

_SLOW_RATE = replace(LEARNING_RATE, prior=Prior(0.1, 1.2, 0.8), typical=(0.13, 0.3))
_DISCOUNT = Parameter(
    "discount",
    "ρ",
    "slowing of learning over a run",
    "log",
    Prior(0.01, 1.5, 0.6),
    (0, 10),
    (0.01, 0.3),
)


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
    weights, activations = buffers.memory[2 * count :], buffers.result[0]
    rate, discount = buffers.parameters[0], buffers.parameters[1]
    for trial in range(count):
        steps[trial] = rate[trial] / (1 + discount[trial] * trials.position[trial])
    # Weights are cleared outside the loop over a run's trials, which then keeps its registers.
    start = 0
    while start < count:
        fill(weights, 0.0)
        for trial in range(start, count):
            i: Any = np.uintp(trial)  # unsigned, so that indexing needs no sign test
            activation, outcome = summed(weights, cues, i), 1 - 2 * trials.outcome[i]
            error = 0.0
            if outcome * activation < 1:  # false for NaN; a branch, so the next trial need not wait
                error = outcome - activation
                add_to_shown(weights, cues, i, steps[i] * error)
            activations[i], errors[i], start = activation, error, trial + 1
            if start < count and trials.position[np.uintp(start)] == 1:
                break
    for i in range(count):
        buffers.result[1, i] = -activations[i]


@view
def _unlearn(trials: Sequence, buffers: Buffers) -> None:
    count, cues = trials.position.size, trials.cues
    errors, steps = buffers.memory[:count], buffers.memory[count : 2 * count]
    d_weights, d_first, d_second = (
        buffers.memory[2 * count :],
        buffers.d_result[0],
        buffers.d_result[1],
    )
    d_rate, d_discount = buffers.d_parameters[0], buffers.d_parameters[1]
    left = count
    while left > 0:
        fill(d_weights, 0.0)
        while left > 0:
            left -= 1
            i: Any = np.uintp(left)
            d_change, step = summed(d_weights, cues, i), steps[i] * (errors[i] != 0)
            add_to_shown(d_weights, cues, i, d_first[i] - d_second[i] - step * d_change)
            d_rate[i] = d_change
            if trials.position[i] == 1:
                break
    for i in range(count):
        d_rate[i] *= errors[i] / (1 + buffers.parameters[1, i] * trials.position[i])
        d_discount[i] = -d_rate[i] * steps[i] * trials.position[i]


@stage_kernel
def two_categories(trials: Sequence, buffers: Buffers) -> None:
    """The second activation is minus the first. Memory holds errors, steps and weights."""
    # Two copies of one loop: the first is compiled knowing that there is a single slot.
    if trials.cues.shape[1] == 1:
        _learn(trials, buffers)
    else:
        _learn(trials, buffers)


@stage_kernel
def two_categories_pullback(trials: Sequence, buffers: Buffers) -> None:
    if trials.cues.shape[1] == 1:
        _unlearn(trials, buffers)
    else:
        _unlearn(trials, buffers)


@learner(
    parameters=[_SLOW_RATE, _DISCOUNT],
    optional={"discount": 0.0},
    ridge=("learning_rate", "discount"),
    source=SEWELL,
    equations=[
        r"The activation of category $k$ is $Q_k = \sum_i W_{ik}$, over the cues $i$ shown.",
        r"The teacher is $t_k = \max(1, Q_k)$ for the correct category, and $t_k = \min(-1, Q_k)$ "
        "for the others.",
        "unless discount: Weights start at 0, and follow "
        r"$$W_{ik} \leftarrow W_{ik} + \lambda (t_k - Q_k).$$",
        "if discount: Weights start at 0, and on trial $n$ of a run follow "
        r"$$W_{ik} \leftarrow W_{ik} + \frac{\lambda}{1 + \rho n} (t_k - Q_k).$$",
    ],
    fast_stage={"kernel": path(two_categories), "memory": Memory(per_trial=2, per_cue=1)},
)
def humble_delta(run: Any) -> None:
    """Each cue shown moves towards a teacher that never corrects it for being too sure."""
    weight, activation = run.per_option(0.0), run.table(len(run.options))
    for trial, p in run:
        for option in trial.options:
            activation[option] = 0.0
            for cue in trial.cues:
                activation[option] += weight[cue, option]
        trial.choose(activation)
        correct, step = trial.correct, p.learning_rate / (1 + p.discount * trial.position)
        for option in trial.options:
            teacher = 1.0 if option == correct else -1.0
            error = teacher - activation[option] if teacher * activation[option] < 1 else 0.0
            for cue in trial.cues:
                weight[cue, option] += step * error
            # Signed towards A if there are two categories, and otherwise the correct one's.
            if option == (trial.options[0] if len(trial.options) == 2 else correct):
                trial.record(prediction_error=error)
