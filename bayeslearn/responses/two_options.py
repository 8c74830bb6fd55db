"""With two options, only the differences between their values and their biases matter."""

import numpy as np

from bayeslearn.engine.jit import inlined


@inlined
def bias_difference(source: np.ndarray, trial: int) -> float:
    return source[2, trial] - source[3, trial] if len(source) > 2 else 0.0


@inlined
def pull_back_differences(d_source: np.ndarray, d_bias: np.ndarray) -> None:
    """Complete the derivatives, from those by the first option's value and by its bias."""
    for i in range(d_bias.size):
        d_source[1, i] = -d_source[0, i]
    if len(d_source) > 2:
        for i in range(d_bias.size):
            d_source[2, i], d_source[3, i] = d_bias[i], -d_bias[i]
