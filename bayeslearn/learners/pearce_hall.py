"""The hybrid Pearce-Hall learner: an option that has been surprising is learned about faster."""

from dataclasses import replace
from typing import Any

from bayeslearn.engine.parameters import RATE, Parameter, Prior
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import LEARNING_RATE

# fmt: off
_PARAMETERS = (
    replace(LEARNING_RATE, meaning="step at an associability of 1",
            prior=Prior(0.5, 1.2, 0.8), typical=(0.6, 0.6), rival_starts=()),
    Parameter("associability_rate", "η", "step of associability towards the size of the error",
              "logit", Prior(0.3, 1.2, 0.8), RATE, (0.3, 0.6)),
    "initial_value",
)
# fmt: on


@learner(
    parameters=_PARAMETERS,
    optional={"initial_value": 0.0},
    reward_unit="span",
    source="Li, Schiller, Schoenbaum, Phelps and Daw (2011). Differential roles of human striatum "
    "and amygdala in associative learning. Nature Neuroscience.",
    equations=[
        "Each option has a value $Q$, from $Q_0$, and an associability $s$, from 1. The chosen "
        r"option's payoff $r$ gives $$\delta = r - Q, \quad Q \leftarrow Q + \lambda s \delta, "
        r"\quad s \leftarrow s + \eta (|\delta| - s).$$",
    ],
)
def pearce_hall(run: Any) -> None:
    """Reversals: learning speeds up after surprising payoffs (Li et al.)."""
    value = run.per_option(run.parameters.initial_value / run.reward_unit)
    associability = run.per_option(1.0)
    for trial, p in run:
        choice = trial.choose(value)
        trial.record(associability=associability[choice])
        error = trial.reward - value[choice]
        trial.record(prediction_error=error * run.reward_unit)
        value[choice] += p.learning_rate * associability[choice] * error
        associability[choice] += p.associability_rate * (abs(error) - associability[choice])
