"""A diffusion whose drift is proportional to one option's lead."""

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import stage_kernel
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.stages import Stage, path
from bayeslearn.responses.first_passage import diffusion_rule
from bayeslearn.responses.two_options import bias_difference, pull_back_differences


@stage_kernel
def linear_drift(trials: Sequence, buffers: Buffers) -> None:
    values, drift, scale = buffers.source, buffers.result.reshape(-1), buffers.parameters[0]
    for i in range(drift.size):
        drift[i] = scale[i] * (values[0, i] - values[1, i]) + bias_difference(values, i)


@stage_kernel
def linear_drift_pullback(trials: Sequence, buffers: Buffers) -> None:
    values, d_drift, scale = buffers.source, buffers.d_result.reshape(-1), buffers.parameters[0]
    for i in range(d_drift.size):
        buffers.d_source[0, i] = scale[i] * d_drift[i]
        buffers.d_parameters[0, i] = (values[0, i] - values[1, i]) * d_drift[i]
    pull_back_differences(buffers.d_source, d_drift)


# fmt: off
_DRIFT_SCALE = Parameter("drift_scale", "m", "drift per unit of difference between the options",
                         "log", Prior(2, 0.8, 0.5), (0.01, 50), (1.5, 0.2), can_be_zero=False)
# fmt: on
linear_diffusion = diffusion_rule(
    "linear-diffusion",
    "values",
    Stage(path(linear_drift), (_DRIFT_SCALE,)),
    drift="The options' values give the drift $$v = m (Q_A - Q_B).$$",
    source="Pedersen, Frank and Biele (2017). The drift diffusion model as the choice rule in "
    "reinforcement learning. Psychonomic Bulletin & Review.",
)
