"""Experience-weighted attraction: the more often an option was chosen, the less it changes."""

from typing import Any

from bayeslearn.engine.parameters import SHARE, Parameter, Prior
from bayeslearn.learners.declare import learner

# fmt: off
_PARAMETERS = (
    Parameter("retention", "φ", "share of past payoffs that is kept",
              "logit", Prior(0.5, 1.2, 0.8), SHARE, (0.6, 0.6)),
    Parameter("experience_retention", "ρ", "share of past experience that is kept",
              "logit", Prior(0.5, 1.2, 0.8), SHARE, (0.4, 0.6)),
)
_GAIN = Parameter("inverse_temperature", "β", "how sharply values become a preference",
                  "log", Prior(3, 0.8, 0.5), (0.01, 100), (2.5, 0.3))
# fmt: on


@learner(
    parameters=_PARAMETERS,
    rule_parameters={"inverse_temperature": _GAIN},
    source="den Ouden and others (2013). Dissociable effects of dopamine and serotonin on reversal "
    "learning. Neuron.",
    equations=[
        "Each option has a value $Q$ and experience $n$, both from 0. The chosen option's payoff "
        "$r$ gives "
        r"$$Q \leftarrow \frac{\varphi n Q + r}{\rho n + 1}, \quad n \leftarrow \rho n + 1.$$",
    ],
)
def ewa(run: Any) -> None:
    """Reversals: experience-weighted attraction, which is slow to reverse (den Ouden et al.)."""
    value, experience = run.per_option(0.0), run.per_option(0.0)
    for trial, p in run:
        choice = trial.choose(value)
        reward, before = trial.reward, experience[choice]
        trial.record(prediction_error=(reward - value[choice]) * run.reward_unit, experience=before)
        experience[choice] = p.experience_retention * before + 1
        value[choice] = (p.retention * before * value[choice] + reward) / experience[choice]
