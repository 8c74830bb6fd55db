"""Prospect valence learning with the delta rule."""

from dataclasses import replace
from typing import Any

from bayeslearn.engine.parameters import Prior
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import LEARNING_RATE
from bayeslearn.learners.prospect import CONSISTENCY, UTILITY, UTILITY_PARAMETERS, utility


@learner(
    parameters=[
        replace(LEARNING_RATE, prior=Prior(0.15, 1.2, 0.8), typical=(0.2, 0.6)),
        *UTILITY_PARAMETERS,
    ],
    rule_parameters={"consistency": CONSISTENCY},
    source="Ahn, Busemeyer, Wagenmakers and Stout (2008). Comparison of decision learning models "
    "using the generalization criterion method. Cognitive Science.",
    equations=[
        UTILITY,
        "Values start at 0, and the chosen option's follows "
        r"$$Q \leftarrow Q + \lambda (u - Q).$$",
    ],
)
def pvl_delta(run: Any) -> None:
    """Iowa gambling: the chosen deck's value moves towards its utility (Ahn et al.)."""
    value = run.per_option(0.0)
    for trial, p in run:
        choice = trial.choose(value)
        worth = utility(p, trial.reward)
        trial.record(utility=worth, utility_error=worth - value[choice])
        value[choice] += p.learning_rate * (worth - value[choice])
