"""A learner's signal as a covariate of one of the response rule's parameters.

The stage's parameters run from that one, which it changes in place, to the slope.
"""

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import stage_kernel
from bayeslearn.engine.links import CEILING, LINK, from_link, link_slope, to_link
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import Memory, Stage, path


@stage_kernel
def shift(trials: Sequence, buffers: Buffers) -> None:
    link, ceiling = buffers.links[0, LINK], buffers.links[0, CEILING]
    value, slope, signal = buffers.parameters[0], buffers.parameters[-1], buffers.source[0]
    for i in range(value.size):
        buffers.memory[i] = value[i]
        value[i] = from_link(link, ceiling, to_link(link, ceiling, value[i]) + slope[i] * signal[i])


@stage_kernel
def shift_pullback(trials: Sequence, buffers: Buffers) -> None:
    link, ceiling = buffers.links[0, LINK], buffers.links[0, CEILING]
    value, slope, signal = buffers.parameters[0], buffers.parameters[-1], buffers.source[0]
    d_value, d_slope = buffers.d_parameters[0], buffers.d_parameters[-1]
    for i in range(value.size):
        d_link = d_value[i] * link_slope(link, ceiling, value[i])
        d_slope[i], buffers.d_source[0, i] = d_link * signal[i], d_link * slope[i]
        value[i] = buffers.memory[i]
        before = link_slope(link, ceiling, value[i])
        d_value[i] = d_link / before if before > 0 else 0.0


def slope_stage(parameter: Parameter, signal: str) -> Stage:
    """The slope's prior is for a signal of about 1, until the trials settle its size."""
    meaning = f"slope of {parameter.link} {parameter.name} on {signal}".replace("identity ", "")
    slope = Parameter(
        f"{parameter.name}_per_{signal}",
        f"{parameter.symbol}′",
        meaning,
        "identity",
        Prior(0, 1.0, 0.3),
        (-10, 10),
        (0, 0),
    )
    return Stage(
        path(shift), (slope,), "nothing", Memory(per_trial=1), shifts=(parameter.name, signal)
    )
