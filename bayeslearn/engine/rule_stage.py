"""The stage that runs a response rule written in plain Python.

It runs as a learner does. The rule's parameters and the rows of its source are that learner's
parameters, with a lane each, and what it predicts is the log-likelihood.
"""

import numpy as np

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import entry_point, raising_kernel, view
from bayeslearn.engine.learner_stage import LANES, learn_each_run
from bayeslearn.engine.vector_math import copy


@entry_point
def lanes_for(count: int) -> int:
    return max(1, -(-count // LANES)) * LANES


@view
def _run(trials: Sequence, buffers: Buffers) -> np.ndarray:
    """Returns each trial's derivative by each input."""
    count, first = trials.position.size, len(buffers.parameters)
    inputs = np.empty((first + len(buffers.source), count))
    copy(inputs.reshape(-1), buffers.parameters.reshape(-1))
    copy(inputs[first:].reshape(-1), buffers.source.reshape(-1))
    lanes = lanes_for(len(inputs))
    tangents, derivatives = np.zeros((1, len(inputs) * lanes)), np.empty((count, lanes))
    for row in range(len(inputs)):
        tangents[0, row * lanes + row] = 1.0
    result, memory, unused = buffers.result, derivatives.reshape(-1), buffers.links
    own = Buffers(
        inputs, tangents, result, memory, unused, unused, unused, unused, buffers.function
    )
    learn_each_run(trials, own, np.int64(0), np.int64(0))
    return derivatives


@raising_kernel
def score(trials: Sequence, buffers: Buffers) -> None:
    derivatives, first = _run(trials, buffers), len(buffers.parameters)
    for i in range(len(derivatives)):
        for row in range(first):
            buffers.d_parameters[row, i] = derivatives[i, row]
        for row in range(len(buffers.source)):
            buffers.d_source[row, i] = derivatives[i, first + row]


@raising_kernel
def draw(trials: Sequence, buffers: Buffers) -> None:
    _run(trials, buffers)
