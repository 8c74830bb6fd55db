"""A bias towards the option that was last chosen for a cue. It can precede any rule of choice."""

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import stage_kernel
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import Stage, path
from bayeslearn.engine.vector_math import copy, fill


@stage_kernel
def repeat(trials: Sequence, buffers: Buffers) -> None:
    slots, stickiness = len(buffers.result) // 2, buffers.parameters[0]
    copy(buffers.result.reshape(-1), buffers.source.reshape(-1))
    fill(buffers.result.reshape(-1)[buffers.source.size :], 0.0)
    for slot in range(slots):
        bias = buffers.result[slots + slot]
        for i in range(bias.size):
            bias[i] += stickiness[i] * (trials.previous[i] == slot)


@stage_kernel
def repeat_pullback(trials: Sequence, buffers: Buffers) -> None:
    slots, d_stickiness = len(buffers.result) // 2, buffers.d_parameters[0]
    copy(buffers.d_source.reshape(-1), buffers.d_result.reshape(-1))
    fill(d_stickiness, 0.0)
    for slot in range(slots):
        d_bias = buffers.d_result[slots + slot]
        for i in range(d_bias.size):
            d_stickiness[i] += d_bias[i] * (trials.previous[i] == slot)


# fmt: off
_STICKINESS = Parameter("stickiness", "κ", "bias b of the option last chosen for the cue",
                        "identity", Prior(0, 1.0, 0.5), (-10, 10), (0.4, 0.3))
# fmt: on
STICKINESS = Stage(path(repeat), (_STICKINESS,), "values and biases", optional={"stickiness": 0.0})
