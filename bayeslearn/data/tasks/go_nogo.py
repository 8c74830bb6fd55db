"""Tasks in which one of two choices is made by not responding, and so has no time."""

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.sheet import header_key
from bayeslearn.errors import InputError

FEWEST_UNTIMED = 3  # fewer could be ordinary responses whose times were lost


def withheld_label(trials: CodedTrials, choice: np.ndarray, rt: np.ndarray | None) -> int:
    """The index of the no-go label, or -1. Without times, it can be known only by its name."""
    if trials.kind != "timed-choice" or len(trials.labels) != 2:
        return -1
    for label, name in enumerate(trials.labels):
        chosen = choice == label
        untimed = rt is None or not (chosen & ~np.isnan(rt)).any()
        evident = rt is not None and chosen.sum() >= FEWEST_UNTIMED
        if untimed and (evident or header_key(name) == "nogo"):
            return label if (trials.offered == trials.offered[0]).all() else -1
    return -1


def check_deadline(trials: CodedTrials) -> None:
    if trials.no_go >= 0 and (trials.deadline is None or trials.rt_window):
        raise InputError(
            f"{trials.source}: {trials.labels[trials.no_go]!r} is the no-go response, which a "
            "model of times scores as no go by the deadline. Set deadline (--deadline SECONDS) "
            "and leave rt_window out, or use a model without times."
        )
