"""Simple Delta's response: a softmax of a normal density around the prediction."""

import math

import numpy as np

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import ResponseRule, Stage, path
from bayeslearn.engine.vector_math import exp, plus
from bayeslearn.responses.node_softmax import NODE_SOFTMAX, node_softmax


@inlined
def standard_nodes(trials: Sequence, buffers: Buffers, trial: int) -> tuple:
    """Node j lies first + j · step SDs from the trial's prediction: (first, step, 1 / SD)."""
    per_sd = 1 / buffers.parameters[0, trial]
    first = (trials.scale[0] - buffers.source[trial, 0]) * per_sd
    return first, (trials.scale[1] - trials.scale[0]) * per_sd, per_sd


@stage_kernel
def normal_density(trials: Sequence, buffers: Buffers) -> None:
    """The normal density around ΣV with SD σ_e at each node, per hundredth of the scale."""
    nodes = buffers.result.shape[1]
    for i in range(trials.position.size):
        first, step, _ = standard_nodes(trials, buffers, i)
        peak, density = step * (nodes - 1) / 100 / math.sqrt(2 * math.pi), buffers.result[i]
        for j in range(nodes):
            exponent = -0.5 * (first + np.int32(j) * step) ** 2
            density[j] = 0.0 if exponent <= -100 else peak * exp(exponent)  # NaN stays NaN


@stage_kernel
def normal_density_pullback(trials: Sequence, buffers: Buffers) -> None:
    for i in range(trials.position.size):
        first, step, per_sd = standard_nodes(trials, buffers, i)
        density, d_density = buffers.result[i], buffers.d_result[i]
        d_mean = d_sd = 0.0
        for j in range(density.size):
            z = first + np.int32(j) * step
            d_mean = plus(d_mean, d_density[j] * density[j] * z)
            d_sd = plus(d_sd, d_density[j] * density[j] * (z * z - 1))
        buffers.d_source[i, 0], buffers.d_parameters[0, i] = d_mean * per_sd, d_sd * per_sd


# fmt: off
PREDICTION_SD = Parameter(
    "prediction_sd", "σ_e", "spread of predictions", "log", Prior(10, 1.0, 0.5), (0.01, 100),
    (12, 0.25), unit="scale", can_be_zero=False, rival_starts=(0.5,),
)
# fmt: on
softmax = ResponseRule(
    "softmax",
    "rating",
    "prediction",
    ("ratings",),
    (Stage(path(normal_density), (PREDICTION_SD,), "nodes"), NODE_SOFTMAX),
    node_softmax.source,
    (
        "Each point $j$ has the strength $W_j$: a normal density, per hundredth of the scale, "
        r"around the prediction $m$ and with SD $\sigma_e$.",
        *node_softmax.equations,
    ),
)
