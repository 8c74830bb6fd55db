"""The distributed learner: a weight for each cue and each node of a rating scale.

The teacher is a Gaussian around the outcome with SD σ_n. It sums to 1 over 101 nodes, and in
proportion over any other number, so that ΣV is a density per hundredth of the scale and k means the
same on every scale.
"""

import math
from typing import Any

import numpy as np

from bayeslearn.engine.interface import N_CUES, Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel, view
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.sources import CHOW
from bayeslearn.engine.stages import Memory, path
from bayeslearn.engine.vector_math import add_scaled, dot, exp, fill, plus, total
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import CONTEXT_RATE, CUE_RATE

# The kernel's memory, in rows of one value per node. After the rows comes the height of each
# trial's teacher.
_TABLE, _SQUARES, _COMBINED, _BEFORE, _CONTEXT, _FIRST_CUE = 0, 2, 4, 5, 6, 7
_MEMORY = Memory(per_trial=1, per_node=_FIRST_CUE, per_cue_and_node=1)
# fmt: off
_NODE_WIDTH = Parameter(
    "node_width", "σ_n", "spread of node activation", "log", Prior(10, 1.0, 0.5), (0.01, 100),
    (8, 0.25), unit="scale", can_be_zero=False, rival_starts=(0.3,),
)
# fmt: on


@inlined
def _step(trials: Sequence) -> float:
    return trials.scale[1] - trials.scale[0]


@inlined
def _tabulate(memory: np.ndarray, nodes: int, width: float, offset: float) -> None:
    """A Gaussian at every whole distance from the node nearest an outcome, which gets 1."""
    table, squares = memory[_TABLE * nodes :], memory[_SQUARES * nodes :]
    sharpness = 0.5 / (width * width)
    for j in range(2 * nodes - 1):
        squares[j] = (np.int32(j) - (nodes - 1.0) - offset) ** 2 - offset * offset
        exponent = -sharpness * squares[j]
        # Far tails are cut to 0: as subnormal numbers they would slow every later trial.
        table[j] = exp(exponent) if exponent > -100 else 0.0


@view
def _teacher(trials: Sequence, buffers: Buffers, trial: int, tabulated: tuple) -> tuple:
    """(a window into the table, its squared distances, what the table now holds).

    The table is rebuilt only when the width or the outcome's offset from a node changes.
    """
    nodes = buffers.result.shape[1]
    outcome = trials.outcome[trial]
    place = 0.0 if math.isnan(outcome) else (outcome - trials.scale[0]) / _step(trials)
    nearest = int(min(max(place, 0.0), nodes - 1.0) + 0.5)
    wanted = (buffers.parameters[2, trial] / _step(trials), place - nearest)
    if wanted[0] != tabulated[0] or abs(wanted[1] - tabulated[1]) > 1e-12:
        _tabulate(buffers.memory, nodes, wanted[0], wanted[1])
    window = buffers.memory[nodes - 1 - nearest :]
    return window[_TABLE * nodes :][:nodes], window[_SQUARES * nodes :][:nodes], wanted


@view
def _row(memory: np.ndarray, row: int, nodes: int) -> np.ndarray:
    return memory[row * nodes : (row + 1) * nodes]


@inlined
def _is_single(cues: np.ndarray, trial: int) -> bool:
    return cues[trial, 0] >= 0 and (cues.shape[1] == 1 or cues[trial, 1] < 0)


@inlined
def _shown_row(memory: np.ndarray, cues: np.ndarray, trial: int, nodes: int) -> int:
    """A lone cue's own row, to be updated in place, or else the sum over the cues shown."""
    if _is_single(cues, trial):
        return _FIRST_CUE + cues[trial, 0]
    combined = _row(memory, _COMBINED, nodes)
    fill(combined, 0.0)
    for cue in cues[trial]:
        if cue >= 0:
            add_scaled(combined, 1.0, _row(memory, _FIRST_CUE + cue, nodes))
    fill(_row(memory, _BEFORE, nodes), 0.0)
    add_scaled(_row(memory, _BEFORE, nodes), 1.0, combined)
    return _COMBINED


@inlined
def _share_change(memory: np.ndarray, cues: np.ndarray, trial: int, nodes: int) -> None:
    """Give each of several cues the change that was made to their sum."""
    if not _is_single(cues, trial):
        change = _row(memory, _COMBINED, nodes)
        add_scaled(change, -1.0, _row(memory, _BEFORE, nodes))
        for cue in cues[trial]:
            if cue >= 0:
                add_scaled(_row(memory, _FIRST_CUE + cue, nodes), 1.0, change)


@inlined
def _rates(trials: Sequence, buffers: Buffers, trial: int) -> tuple:
    if math.isnan(trials.outcome[trial]):
        return 0.0, 0.0
    return buffers.parameters[0, trial], buffers.parameters[1, trial]


@stage_kernel
def over_nodes(trials: Sequence, buffers: Buffers) -> None:
    memory, nodes = buffers.memory, buffers.result.shape[1]
    end = (_FIRST_CUE + int(trials.sizes[N_CUES])) * nodes
    weights, heights = memory[_CONTEXT * nodes : end], memory[end:]
    context = weights[:nodes]
    tabulated = (-1.0, 0.0)
    for i in range(trials.position.size):
        if trials.position[i] == 1:
            fill(weights, 0.0)
            add_scaled(weights[: trials.initial.size], 1.0, trials.initial.reshape(-1))
        gaussian, _, tabulated = _teacher(trials, buffers, i, tabulated)
        heights[i] = height = (nodes - 1) / 100 / total(gaussian)
        cue_rate, context_rate = _rates(trials, buffers, i)
        shown = _row(memory, _shown_row(memory, trials.cues, i, nodes), nodes)
        strength = buffers.result[i]
        for j in range(nodes):
            own, background = shown[j], context[j]
            error = height * gaussian[j] - (own + background)
            strength[j] = own + background
            shown[j] = own + cue_rate * error
            context[j] = background + context_rate * error
        _share_change(memory, trials.cues, i, nodes)


@inlined
def _pull_back_nodes(rows: tuple, numbers: tuple) -> tuple:
    """One trial of the pullback. Inside the backward loop itself it would not be vectorised."""
    d_shown, d_context, strength, d_strength, gaussian, squares = rows
    cue_rate, context_rate, height, mean_square = numbers
    d_cue_rate = d_context_rate = d_width = 0.0
    for j in range(strength.size):
        own, background, teacher = d_shown[j], d_context[j], height * gaussian[j]
        error, d_error = teacher - strength[j], cue_rate * own + context_rate * background
        d_cue_rate = plus(d_cue_rate, own * error)
        d_context_rate = plus(d_context_rate, background * error)
        d_width = plus(d_width, d_error * teacher * (squares[j] - mean_square))
        step = d_strength[j] - d_error
        d_shown[j], d_context[j] = own + step, background + step
    return d_cue_rate, d_context_rate, d_width


@stage_kernel
def over_nodes_pullback(trials: Sequence, buffers: Buffers) -> None:
    memory, nodes = buffers.memory, buffers.result.shape[1]
    end = (_FIRST_CUE + int(trials.sizes[N_CUES])) * nodes
    d_weights, heights = memory[_CONTEXT * nodes : end], memory[end:]
    d_context = d_weights[:nodes]
    fill(d_weights, 0.0)
    tabulated = (-1.0, 0.0)
    for i in range(trials.position.size - 1, -1, -1):
        gaussian, squares, tabulated = _teacher(trials, buffers, i, tabulated)
        height = heights[i]
        mean_square = dot(gaussian, squares) * height * (100 / (nodes - 1))
        cue_rate, context_rate = _rates(trials, buffers, i)
        d_shown = _row(memory, _shown_row(memory, trials.cues, i, nodes), nodes)
        d_cue_rate, d_context_rate, d_width = _pull_back_nodes(
            (d_shown, d_context, buffers.result[i], buffers.d_result[i], gaussian, squares),
            (cue_rate, context_rate, height, mean_square),
        )
        _share_change(memory, trials.cues, i, nodes)
        taught = not math.isnan(trials.outcome[i])
        buffers.d_parameters[0, i] = d_cue_rate if taught else 0.0
        buffers.d_parameters[1, i] = d_context_rate if taught else 0.0
        buffers.d_parameters[2, i] = d_width / (tabulated[0] ** 3 * _step(trials))
        if trials.position[i] == 1:
            fill(d_weights, 0.0)


def _mean_and_sd(scale: np.ndarray, strength: Any) -> tuple:
    """Of the scale's values, weighted by their positive strengths, or equally if there are none."""
    mass = first = second = 0.0
    for node, value in enumerate(scale):
        weight = max(strength[node], 1e-200)
        mass, first, second = mass + weight, first + weight * value, second + weight * value**2
    return first / mass, math.sqrt(max(second / mass - (first / mass) ** 2, 0.0))


@learner(
    parameters=[CUE_RATE, CONTEXT_RATE, _NODE_WIDTH],
    source=CHOW,
    equations=[
        r"Each point $j$ of the scale has the strength $W_j = \sum_i V_{ij}$, over the context and "
        "the cues shown. Weights start at 0, and an outcome $o$ changes each by "
        r"$$V_{ij} \leftarrow V_{ij} + \alpha (t_j - W_j), \quad t_j \propto \exp\Big(-\frac{(j - "
        r"o)^2}{2 \sigma_n^2}\Big),$$ with $\alpha_x$ in place of $\alpha$ for the context. The "
        "teacher $t$ is a density per hundredth of the scale.",
    ],
    fast_stage={"kernel": path(over_nodes), "memory": _MEMORY},
)
def distributed(run: Any) -> None:
    """A whole distribution of outcomes for each cue."""
    scale, nodes = run.scale, len(run.scale)
    weight, context = run.per_node(0.0), run.table(nodes)
    strength, teacher = run.table(nodes), run.table(nodes)
    for trial, p in run:
        for node in range(nodes):
            strength[node] = context[node]
            for cue in trial.cues:
                strength[node] += weight[cue, node]
        trial.predict_nodes(strength)
        mean, sd = _mean_and_sd(scale, strength)
        trial.record(strength=mean, strength_sd=sd)
        outcome = trial.outcome
        nearest = min(max(round((outcome - scale[0]) / (scale[1] - scale[0])), 0), nodes - 1)
        trial.record(prediction_error=outcome - mean, strength_at_outcome=strength[nearest])
        mass, sharpness = 0.0, 0.5 / p.node_width**2
        for node in range(nodes):
            further = (scale[node] - outcome) ** 2 - (scale[nearest] - outcome) ** 2
            teacher[node] = math.exp(-sharpness * further) if sharpness * further < 100 else 0.0
            mass += teacher[node]
        height = (nodes - 1) / 100 / mass
        for node in range(nodes):
            error = height * teacher[node] - strength[node]
            context[node] += p.context_rate * error
            for cue in trial.cues:
                weight[cue, node] += p.cue_rate * error
