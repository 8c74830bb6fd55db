"""A diffusion whose drift saturates as one option's lead grows."""

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import stage_kernel
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.sources import SEWELL
from bayeslearn.engine.stages import Memory, Stage, path
from bayeslearn.engine.vector_math import logistic
from bayeslearn.responses.first_passage import diffusion_rule
from bayeslearn.responses.parameters import SENSITIVITY
from bayeslearn.responses.two_options import bias_difference, pull_back_differences


@stage_kernel
def bounded_drift(trials: Sequence, buffers: Buffers) -> None:
    values, drift, preference = buffers.source, buffers.result.reshape(-1), buffers.memory
    sensitivity, drift_range = buffers.parameters[0], buffers.parameters[1]
    for i in range(drift.size):
        preference[i] = logistic(sensitivity[i] * (values[0, i] - values[1, i]))
        drift[i] = drift_range[i] * (preference[i] - 0.5) + bias_difference(values, i)


@stage_kernel
def bounded_drift_pullback(trials: Sequence, buffers: Buffers) -> None:
    values, d_drift, preference = buffers.source, buffers.d_result.reshape(-1), buffers.memory
    sensitivity, drift_range = buffers.parameters[0], buffers.parameters[1]
    for i in range(d_drift.size):
        d_product = d_drift[i] * drift_range[i] * preference[i] * (1 - preference[i])
        buffers.d_source[0, i] = d_product * sensitivity[i]
        buffers.d_parameters[0, i] = d_product * (values[0, i] - values[1, i])
        buffers.d_parameters[1, i] = d_drift[i] * (preference[i] - 0.5)
    pull_back_differences(buffers.d_source, d_drift)


# fmt: off
_DRIFT_RANGE = Parameter("drift_range", "v_r", "drift lies within ±v_r/2",
                         "log", Prior(4, 0.7, 0.4), (0.01, 40), (4.9, 0.15), can_be_zero=False)
# fmt: on
diffusion = diffusion_rule(
    "diffusion",
    "values",
    Stage(path(bounded_drift), (SENSITIVITY, _DRIFT_RANGE), memory=Memory(per_trial=1)),
    drift="The options' values give the drift "
    r"$$v = \frac{v_r}{2} \tanh\frac{\varphi (Q_A - Q_B)}{2}.$$",
    source=SEWELL,
    gain="sensitivity",
)
