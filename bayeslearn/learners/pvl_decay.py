"""Prospect valence learning with the decay rule."""

from dataclasses import replace
from typing import Any

from bayeslearn.engine.parameters import SHARE, Parameter, Prior
from bayeslearn.learners.declare import learner
from bayeslearn.learners.prospect import CONSISTENCY, UTILITY, UTILITY_PARAMETERS, utility

# fmt: off
_RETENTION = Parameter("retention", "A", "share of every value that is kept after a trial",
                       "logit", Prior(0.7, 1.2, 0.8), SHARE, (0.75, 0.6))
# fmt: on
# Values are sums of utilities, not means, so a smaller gain gives the same choices.
_CONSISTENCY = replace(CONSISTENCY, prior=Prior(0.5, 0.8, 0.5), typical=(0.5, 0.3))


@learner(
    parameters=[_RETENTION, *UTILITY_PARAMETERS],
    rule_parameters={"consistency": _CONSISTENCY},
    source="Ahn, Busemeyer, Wagenmakers and Stout (2008). Comparison of decision learning models "
    "using the generalization criterion method. Cognitive Science.",
    equations=[
        UTILITY,
        r"Values start at 0. After each trial every option has $Q \leftarrow A Q$, and then the "
        r"chosen one has $Q \leftarrow Q + u$.",
    ],
)
def pvl_decay(run: Any) -> None:
    """Iowa gambling: utilities add up, and every deck's value fades (Ahn et al.)."""
    value = run.per_option(0.0)
    for trial, p in run:
        choice = trial.choose(value)
        worth = utility(p, trial.reward)
        trial.record(utility=worth)
        for option in run.options:
            value[option] *= p.retention
        value[choice] += worth
