"""A response rule's last stage alone, on trials that have only a time, a response and a status."""

from pkgutil import resolve_name

import numpy as np

from bayeslearn.engine import simulator
from bayeslearn.engine.interface import Buffers, Sequence


def _call(kernel, stage, source, values, time, slot, status, offered):
    count, none, codes = np.size(time), np.empty((0, 0)), np.empty((0, 0), np.int32)
    time, slot, status, offered, *values = (
        np.broadcast_to(x, count).astype(float) for x in (time, slot, status, offered, *values)
    )
    slots = np.zeros((count, int(offered.max())), np.int32)
    trials = Sequence(
        time, time, slot, time, time, status, offered, time,
        codes, codes, slots, codes, none, none, none, time, time, none, none,
    )  # fmt: skip
    values, source = np.array(values), np.array(source, float, order="C")
    memory = np.full(stage.memory.per_trial * count + stage.memory.other, np.nan)
    result, partials = np.empty((count, 1)), (np.zeros_like(values), np.zeros_like(source))
    resolve_name(kernel)(trials, Buffers(values, source, result, memory, *partials, none, none, 0))
    return trials, result[:, 0], partials


def score(stage, source, values, time, slot, status, offered=2):
    """Log-likelihoods, and their derivatives by the parameters and by the source."""
    _, terms, partials = _call(stage.kernel, stage, source, values, time, slot, status, offered)
    return terms, *partials


def draw(stage, source, values, count, offered=2):
    simulator.seed(1)
    trials = _call(stage.draw, stage, source, values, np.zeros(count), 0, 0, offered)[0]
    return trials.response, trials.time
