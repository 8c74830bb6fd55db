"""Stages between a learner and a response: from one number a trial to a drift, or to nodes."""

import math

import numpy as np

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel
from bayeslearn.engine.vector_math import exp, logistic, plus


@stage_kernel
def bounded_drift(trials: Sequence, buffers: Buffers) -> None:
    """v = v_r (softmax(φ ω)_A - 0.5), for sensitivity φ and drift range v_r."""
    activation, drift = buffers.source.reshape(-1), buffers.result.reshape(-1)
    sensitivity, drift_range = buffers.parameters[0], buffers.parameters[1]
    preference = buffers.memory
    for i in range(drift.size):
        preference[i] = logistic(2 * sensitivity[i] * activation[i])
        drift[i] = drift_range[i] * (preference[i] - 0.5)


@stage_kernel
def bounded_drift_pullback(trials: Sequence, buffers: Buffers) -> None:
    activation, d_activation = buffers.source.reshape(-1), buffers.d_source.reshape(-1)
    sensitivity, drift_range = buffers.parameters[0], buffers.parameters[1]
    preference, d_drift = buffers.memory, buffers.d_result.reshape(-1)
    for i in range(d_drift.size):
        d_product = 2 * d_drift[i] * drift_range[i] * preference[i] * (1 - preference[i])
        d_activation[i] = d_product * sensitivity[i]
        buffers.d_parameters[0, i] = d_product * activation[i]
        buffers.d_parameters[1, i] = d_drift[i] * (preference[i] - 0.5)


@stage_kernel
def scaled_difference(trials: Sequence, buffers: Buffers) -> None:
    """A scale times (ω_A - ω_B): a drift, or the log odds of a choice."""
    activation, result = buffers.source.reshape(-1), buffers.result.reshape(-1)
    for i in range(result.size):
        result[i] = 2 * buffers.parameters[0, i] * activation[i]


@stage_kernel
def scaled_difference_pullback(trials: Sequence, buffers: Buffers) -> None:
    activation, d_activation = buffers.source.reshape(-1), buffers.d_source.reshape(-1)
    d_result = buffers.d_result.reshape(-1)
    for i in range(d_result.size):
        d_activation[i] = 2 * buffers.parameters[0, i] * d_result[i]
        buffers.d_parameters[0, i] = 2 * activation[i] * d_result[i]


@inlined
def _standard_nodes(trials: Sequence, buffers: Buffers, trial: int) -> tuple:
    """Node j lies first + j · step SDs from the trial's prediction: (first, step, 1 / SD)."""
    per_sd = 1 / buffers.parameters[0, trial]
    first = (trials.scale_low - buffers.source[trial, 0]) * per_sd
    return first, trials.scale_step * per_sd, per_sd


@stage_kernel
def normal_density(trials: Sequence, buffers: Buffers) -> None:
    """The normal density around ΣV with SD σ_e at each node, per hundredth of the scale."""
    nodes = buffers.result.shape[1]
    for i in range(trials.position.size):
        first, step, _ = _standard_nodes(trials, buffers, i)
        peak, density = step * (nodes - 1) / 100 / math.sqrt(2 * math.pi), buffers.result[i]
        for j in range(nodes):
            exponent = -0.5 * (first + np.int32(j) * step) ** 2
            density[j] = 0.0 if exponent <= -100 else peak * exp(exponent)  # NaN stays NaN


@stage_kernel
def normal_density_pullback(trials: Sequence, buffers: Buffers) -> None:
    for i in range(trials.position.size):
        first, step, per_sd = _standard_nodes(trials, buffers, i)
        density, d_density = buffers.result[i], buffers.d_result[i]
        d_mean = d_sd = 0.0
        for j in range(density.size):
            z = first + np.int32(j) * step
            d_mean = plus(d_mean, d_density[j] * density[j] * z)
            d_sd = plus(d_sd, d_density[j] * density[j] * (z * z - 1))
        buffers.d_source[i, 0], buffers.d_parameters[0, i] = d_mean * per_sd, d_sd * per_sd


@stage_kernel
def normal_exponent(trials: Sequence, buffers: Buffers) -> None:
    """-z²/2 at each node, whose softmax is a normal restricted to the possible responses."""
    for i in range(trials.position.size):
        first, step, _ = _standard_nodes(trials, buffers, i)
        exponent = buffers.result[i]
        for j in range(exponent.size):
            exponent[j] = -0.5 * (first + np.int32(j) * step) ** 2


@stage_kernel
def normal_exponent_pullback(trials: Sequence, buffers: Buffers) -> None:
    for i in range(trials.position.size):
        first, step, per_sd = _standard_nodes(trials, buffers, i)
        d_exponent = buffers.d_result[i]
        d_mean = d_sd = 0.0
        for j in range(d_exponent.size):
            z = first + np.int32(j) * step
            d_mean = plus(d_mean, d_exponent[j] * z)
            d_sd = plus(d_sd, d_exponent[j] * z * z)
        buffers.d_source[i, 0], buffers.d_parameters[0, i] = d_mean * per_sd, d_sd * per_sd
