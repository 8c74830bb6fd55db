"""Gains and losses are learned apart, each with its own rate and sensitivity."""

from dataclasses import replace
from typing import Any

from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import DECAY, LEARNING_RATE, LOSS_RATE
from bayeslearn.learners.sensitivities import SENSITIVITIES

_OWN_RATES = -1.0  # in place of a decay


@learner(
    parameters=[
        replace(LEARNING_RATE, meaning="learning rate for gains"),
        replace(LOSS_RATE, meaning="learning rate for losses"),
        *SENSITIVITIES,
        replace(DECAY, meaning="step towards 0 of the options not chosen"),
    ],
    optional={"decay": _OWN_RATES},
    gains=("loss_sensitivity", "reward_sensitivity"),
    rule_parameters={"inverse_temperature": 1.0},
    source="Seymour, Daw, Roiser, Dayan and Dolan (2012). Serotonin selectively modulates reward "
    "value in human decision-making. Journal of Neuroscience.",
    equations=[
        "An option's value is $Q = G + L$, with both parts from 0. The chosen option's gain $g$ "
        r"and the size of its loss $l$ give $$G \leftarrow G + \lambda (\rho_+ g - G), \quad L "
        r"\leftarrow L + \lambda_- (-\rho_- l - L).$$",
        r"unless decay: For the other options, $G \leftarrow (1 - \lambda) G$ and $L \leftarrow (1 "
        r"- \lambda_-) L$.",
        "if decay: For the other options, both are multiplied by $1 - d$.",
    ],
)
def gain_loss(run: Any) -> None:
    """Bandits with gains and losses, which are learned apart (Seymour et al.)."""
    gains, losses, value = run.per_option(0.0), run.per_option(0.0), run.per_option(0.0)
    for trial, p in run:
        choice = trial.choose(value)
        loss = trial.loss
        gain_error = p.reward_sensitivity * (trial.reward + loss) - gains[choice]
        loss_error = -p.loss_sensitivity * loss - losses[choice]
        trial.record(gain_error=gain_error, loss_error=loss_error)
        gained = gains[choice] + p.learning_rate * gain_error
        lost = losses[choice] + p.loss_rate * loss_error
        for option in run.options:
            gains[option] *= 1 - (p.learning_rate if p.decay == _OWN_RATES else p.decay)
            losses[option] *= 1 - (p.loss_rate if p.decay == _OWN_RATES else p.decay)
            value[option] = gains[option] + losses[option]
        gains[choice], losses[choice], value[choice] = gained, lost, gained + lost
