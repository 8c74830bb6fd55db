"""A bias towards the option that was last chosen for a cue. It can precede any rule of choice.

The stage works in place, on the rows of the learner's biases.
"""

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import Learner, Stage, path
from bayeslearn.engine.vector_math import fill


@inlined
def _bias(trials: Sequence, buffers: Buffers, adds: bool) -> None:
    stickiness = buffers.parameters[0]
    for slot in range(len(buffers.source)):
        bias = buffers.source[slot]
        for i in range(bias.size):
            bias[i] = stickiness[i] * (trials.previous[i] == slot) + (bias[i] if adds else 0.0)


@stage_kernel
def set_bias(trials: Sequence, buffers: Buffers) -> None:
    _bias(trials, buffers, False)


@stage_kernel
def add_bias(trials: Sequence, buffers: Buffers) -> None:
    _bias(trials, buffers, True)


@stage_kernel
def set_bias_pullback(trials: Sequence, buffers: Buffers) -> None:
    d_stickiness = buffers.d_parameters[0]
    fill(d_stickiness, 0.0)
    for slot in range(len(buffers.source)):
        d_bias = buffers.d_source[slot]
        for i in range(d_bias.size):
            d_stickiness[i] += d_bias[i] * (trials.previous[i] == slot)


add_bias_pullback = set_bias_pullback
# fmt: off
_STICKINESS = Parameter("stickiness", "κ", "bias b of the option last chosen for the cue",
                        "identity", Prior(0, 1.0, 0.5), (-10, 10), (0.4, 0.3))
# fmt: on


def sticky_stage(learner: Learner) -> Stage:
    kernel = add_bias if learner.stage.result == "values and biases" else set_bias
    return Stage(path(kernel), (_STICKINESS,), "biases", optional={"stickiness": 0.0})
