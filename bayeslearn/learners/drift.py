"""No learner: one drift, which takes effects like any parameter."""

from typing import Any

from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.learners.declare import learner

# fmt: off
_DRIFT = Parameter("drift", "v", "drift towards the upper bound",
                   "identity", Prior(0, 2.0, 0.6), (-15, 15), (1.0, 0.3))
# fmt: on


@learner(
    parameters=[_DRIFT],
    task="options",
    signal="drift",
    rule_parameters={"drift_sd": 0.0, "non_decision_range": 0.0},
    equations=[
        "The drift $v$ does not depend on feedback.",
    ],
)
def constant_drift(run: Any) -> None:
    """One drift, with no learning."""
    for trial, p in run:
        trial.predict(p.drift)
