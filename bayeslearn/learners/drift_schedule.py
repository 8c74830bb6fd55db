"""No learner: drift follows each cue's strength, and nears its limit over blocks."""

import math
from typing import Any

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.sources import SEWELL
from bayeslearn.learners.declare import learner

_AT_ONCE = 1e3  # a rate at which drift is at its limit from the first block
# fmt: off
_PARAMETERS = (
    Parameter("drift_strong", "v_strong", "drift of strong cues towards the likelier category",
              "identity", Prior(1.2, 1.2, 0.5), (-15, 15), (1.9, 0.2)),
    Parameter("drift_weak", "v_weak", "drift of weak cues towards the likelier category",
              "identity", Prior(0.5, 1.2, 0.4), (-15, 15), (0.7, 0.1)),
    Parameter("approach_strong", "c_strong", "rate per block at which strong drift nears its limit",
              "log", Prior(1, 0.8, 0.4), (0.01, 20), (0.8, 0.2), can_be_zero=False),
    Parameter("approach_weak", "c_weak", "rate per block at which weak drift nears its limit",
              "log", Prior(1, 0.8, 0.4), (0.01, 20), (0.8, 0.2), can_be_zero=False),
)
# fmt: on


def cue_strength(probability: np.ndarray) -> np.ndarray:
    """±2 for strong cues and ±1 for weak ones, signed towards A; 0 for an even chance.

    A cue is strong if its |P(A) - 0.5| is in the upper half of the range of those in the data.
    """
    lean = np.nan_to_num(probability - 0.5).round(9)
    sizes = np.abs(lean[lean != 0])
    threshold = (sizes.min() + sizes.max()) / 2 if sizes.size else np.inf
    return np.sign(lean) * (1 + (np.abs(lean) >= threshold - 1e-9))


def _columns(trials: CodedTrials) -> dict[str, np.ndarray]:
    return {
        "strength": cue_strength(trials.probability),
        "block": np.nan_to_num(trials.block, nan=1.0),
    }


@learner(
    parameters=_PARAMETERS,
    optional={"approach_strong": _AT_ONCE, "approach_weak": _AT_ONCE},
    task="categories",
    signal="drift",
    needs=("probability",),
    derived=_columns,
    source=SEWELL,
    equations=[
        r"Drift $v$ is towards a cue's likelier category. Its size is $v_\mathrm{strong}$ for "
        r"strong cues and $v_\mathrm{weak}$ for weak ones.",
        "if approach_strong: In block $n$, a strong cue's is multiplied by $1 - "
        r"\exp(-c_\mathrm{strong} n)$.",
        r"if approach_weak: In block $n$, a weak cue's is multiplied by $1 - \exp(-c_\mathrm{weak} "
        "n)$.",
    ],
)
def drift_schedule(run: Any) -> None:
    """One drift for strong cues and one for weak."""
    for trial, p in run:
        strength = trial.column("strength")
        if abs(strength) == 2:
            drift, approach = strength / 2 * p.drift_strong, p.approach_strong
        else:
            drift, approach = strength * p.drift_weak, p.approach_weak
        if approach < _AT_ONCE:
            drift *= 1 - math.exp(-approach * trial.column("block"))
        trial.predict(drift)
