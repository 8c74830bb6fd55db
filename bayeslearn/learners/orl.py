"""Outcome-representation learning: how much an option pays, how often, and perseverance."""

import math
from dataclasses import replace
from typing import Any

from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import LEARNING_RATE, LOSS_RATE

_LOG_3 = math.log(3)
# fmt: off
_PARAMETERS = (
    # Some people fit about as well as learning from losses alone, with the opposite β_F.
    replace(LEARNING_RATE, meaning="learning rate after a net gain",
            prior=Prior(0.2, 1.0, 0.8), typical=(0.2, 0.6), rival_starts=(0.003,)),
    replace(LOSS_RATE, meaning="learning rate after a net loss",
            prior=Prior(0.08, 1.0, 0.8), typical=(0.06, 0.6)),
    Parameter("perseverance_decay", "k", "perseverance is divided by 3^k after each trial",
              "logit", Prior(0.6, 1.0, 0.6), (1e-3, 5), (0.5, 0.5), ceiling=5),
    Parameter("frequency_weight", "β_F", "weight of how often an option wins",
              "identity", Prior(1, 1.5, 1.2), (-30, 30), (1.5, 1.0)),
    Parameter("perseverance_weight", "β_P", "weight of having chosen an option lately",
              "identity", Prior(0, 2.0, 2.0), (-30, 30), (0.5, 2.0)),
)
# fmt: on


@learner(
    parameters=_PARAMETERS,
    gains=("perseverance_weight", "frequency_weight"),
    rule_parameters={"inverse_temperature": 1.0},
    source="Haines, Vassileva and Ahn (2018). The outcome-representation learning model: a novel "
    "reinforcement learning model of the Iowa gambling task. Cognitive Science.",
    equations=[
        r"An option's value is $Q = E + \beta_F F + \beta_P S$, with all three parts from 0. For "
        r"a net payoff $r \ge 0$ the rates $(\alpha, \alpha')$ are $(\lambda, \lambda_-)$, and "
        r"otherwise $(\lambda_-, \lambda)$. For the chosen option, $$E \leftarrow E + \alpha (r - "
        r"E), \quad F \leftarrow F + \alpha (\operatorname{sgn} r - F), \quad S \leftarrow 1.$$",
        "For the others of the $K$ on offer, "
        r"$$F \leftarrow F + \alpha' \Big(\frac{-\operatorname{sgn} r}{K - 1} - F\Big).$$ Then "
        "every $S$ is divided by $3^k$.",
    ],
)
def orl(run: Any) -> None:
    """Iowa gambling: expected payoff, frequency of wins and perseverance (Haines et al.)."""
    expected, frequency, recency = run.per_option(0.0), run.per_option(0.0), run.per_option(0.0)
    value = run.per_option(0.0)
    for trial, p in run:
        for option in trial.options:
            habit = p.perseverance_weight * recency[option]
            value[option] = expected[option] + p.frequency_weight * frequency[option] + habit
        choice = trial.choose(value)
        reward = trial.reward
        sign, error = (reward > 0) - (reward < 0), reward - expected[choice]
        trial.record(prediction_error=error * run.reward_unit)
        rate = p.learning_rate if reward >= 0 else p.loss_rate
        other_rate = p.loss_rate if reward >= 0 else p.learning_rate
        expected[choice] += rate * error
        learned = frequency[choice] + rate * (sign - frequency[choice])
        share = -sign / max(len(trial.options) - 1, 1)
        for option in trial.options:
            frequency[option] += other_rate * (share - frequency[option])
        frequency[choice], recency[choice] = learned, 1.0
        kept = math.exp(-_LOG_3 * p.perseverance_decay)
        for option in run.options:
            recency[option] *= kept
