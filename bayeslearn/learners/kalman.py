"""A Kalman filter for each option. Variances are in units of the payoff noise's."""

from dataclasses import replace
from typing import Any

from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import DECAY

# fmt: off
_PARAMETERS = (
    Parameter("initial_uncertainty", "σ0", "SD of a value at the start, over the payoff noise's",
              "log", Prior(1, 0.8, 0.5), (0.01, 100), (1.5, 0.4)),
    Parameter("volatility", "σ_d", "SD of a value's drift on one trial, over the payoff noise's",
              "log", Prior(0.5, 1.0, 0.6), (0.001, 100), (0.7, 0.5)),
    replace(DECAY, meaning="step of every value towards Q0"),
    "initial_value",
)
# fmt: on


@learner(
    parameters=_PARAMETERS,
    optional={"initial_value": 0.0},
    reward_unit="span",
    source="Daw, O'Doherty, Dayan, Seymour and Dolan (2006). Cortical substrates for exploratory "
    "decisions in humans. Nature.",
    equations=[
        r"Each option has a value $Q$, from $Q_0$, and a variance $P$, from $\sigma_0^2$. The "
        "chosen option's payoff $r$ gives "
        r"$$K = \frac{P}{P + 1}, \quad Q \leftarrow Q + K (r - Q), \quad P \leftarrow (1 - K) P.$$",
        "Then, for every option, "
        r"$$Q \leftarrow Q + d (Q_0 - Q), \quad P \leftarrow (1 - d)^2 P + \sigma_d^2.$$",
    ],
)
def kalman(run: Any) -> None:
    """Drifting bandits: uncertain options are learned about faster (Daw et al.)."""
    first = run.parameters
    start = first.initial_value / run.reward_unit
    value = run.per_option(start)
    variance = run.per_option(first.initial_uncertainty * first.initial_uncertainty)
    for trial, p in run:
        choice = trial.choose(value)
        gain = variance[choice] / (variance[choice] + 1)
        error = trial.reward - value[choice]
        trial.record(prediction_error=error * run.reward_unit, kalman_gain=gain)
        value[choice] += gain * error
        variance[choice] = gain  # which equals (1 − k) P
        kept, drift = (1 - p.decay) * (1 - p.decay), p.volatility * p.volatility
        for option in run.options:
            value[option] += p.decay * (start - value[option])
            variance[option] = kept * variance[option] + drift
