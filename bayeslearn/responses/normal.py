"""A rating drawn from a normal around the prediction, restricted to the possible responses."""

import math
from dataclasses import replace

import numpy as np

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import stage_kernel
from bayeslearn.engine.stages import ResponseRule, Stage, path
from bayeslearn.engine.vector_math import plus
from bayeslearn.responses.node_softmax import ADDITIONS, NODE_SOFTMAX
from bayeslearn.responses.softmax import PREDICTION_SD, standard_nodes


@stage_kernel
def normal_exponent(trials: Sequence, buffers: Buffers) -> None:
    """-z²/2 at each node, whose softmax is a normal restricted to the possible responses."""
    for i in range(trials.position.size):
        first, step, _ = standard_nodes(trials, buffers, i)
        exponent = buffers.result[i]
        for j in range(exponent.size):
            exponent[j] = -0.5 * (first + np.int32(j) * step) ** 2


@stage_kernel
def normal_exponent_pullback(trials: Sequence, buffers: Buffers) -> None:
    for i in range(trials.position.size):
        first, step, per_sd = standard_nodes(trials, buffers, i)
        d_exponent = buffers.d_result[i]
        d_mean = d_sd = 0.0
        for j in range(d_exponent.size):
            z = first + np.int32(j) * step
            d_mean = plus(d_mean, d_exponent[j] * z)
            d_sd = plus(d_sd, d_exponent[j] * z * z)
        buffers.d_source[i, 0], buffers.d_parameters[0, i] = d_mean * per_sd, d_sd * per_sd


_UNIT_GAIN = replace(NODE_SOFTMAX, optional={"consistency": math.log(2, 3), "rounding": 0.0})
normal = ResponseRule(
    "normal",
    "rating",
    "prediction",
    ("ratings",),
    (Stage(path(normal_exponent), (PREDICTION_SD,), "nodes"), _UNIT_GAIN),
    equations=(
        "For a prediction $m$, the response is $j$ with probability "
        r"$$P(j) \propto \exp\Big(-\frac{(j - m)^2}{2 \sigma_e^2}\Big).$$",
        *ADDITIONS,
    ),
)
