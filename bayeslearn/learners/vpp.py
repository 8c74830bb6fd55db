"""Value plus perseverance: a delta rule on utility, mixed with a fading urge to stay or leave."""

from dataclasses import replace
from typing import Any

from bayeslearn.engine.parameters import SHARE, Parameter, Prior
from bayeslearn.engine.stages import Product
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import LEARNING_RATE
from bayeslearn.learners.prospect import CONSISTENCY, UTILITY, UTILITY_PARAMETERS, utility

# fmt: off
_PARAMETERS = (
    replace(LEARNING_RATE, prior=Prior(0.1, 1.2, 0.8), typical=(0.15, 0.6)),
    *UTILITY_PARAMETERS,
    Parameter("perseverance_retention", "A", "share of perseverance that is kept after a trial",
              "logit", Prior(0.5, 1.0, 0.8), SHARE, (0.5, 0.6)),
    Parameter("gain_perseverance", "ε₊", "perseverance added by a net gain",
              "identity", Prior(0, 0.1, 0.1), (-10, 10), (0.05, 0.08)),
    Parameter("loss_perseverance", "ε₋", "perseverance added by a net loss",
              "identity", Prior(0, 0.1, 0.1), (-10, 10), (-0.05, 0.08)),
    Parameter("value_weight", "w", "weight of expected utility against perseverance",
              "logit", Prior(0.2, 1.0, 0.7), SHARE, (0.2, 0.5)),
)
# One of four parameters is redundant. Holding β near 15 leaves each product to one of the others.
_CONSISTENCY = replace(CONSISTENCY, prior=Prior(2.5, 0.05, 0.04), typical=(2.5, 0.04))
# fmt: on


def _value_sensitivity(consistency: Any, value_weight: Any) -> Any:
    return (3**consistency - 1) * value_weight


def _gain_stickiness(consistency: Any, value_weight: Any, gain_perseverance: Any) -> Any:
    return (3**consistency - 1) * (1 - value_weight) * gain_perseverance


def _loss_stickiness(consistency: Any, value_weight: Any, loss_perseverance: Any) -> Any:
    return (3**consistency - 1) * (1 - value_weight) * loss_perseverance


_PRODUCTS = (
    Product("value_sensitivity", "β w", _value_sensitivity),
    Product("gain_stickiness", "β (1 − w) ε₊", _gain_stickiness),
    Product("loss_stickiness", "β (1 − w) ε₋", _loss_stickiness),
)


@learner(
    parameters=_PARAMETERS,
    gains=("value_weight", "loss_perseverance", "gain_perseverance"),
    products=_PRODUCTS,
    rule_parameters={"consistency": _CONSISTENCY},
    source="Worthy, Pang and Byrne (2013). Decomposing the roles of perseveration and expected "
    "value representation in models of the Iowa gambling task. Frontiers in Psychology.",
    equations=[
        UTILITY,
        "An option's value is $Q = w E + (1 - w) S$, with both parts from 0. The chosen option "
        r"has $$E \leftarrow E + \lambda (u - E).$$",
        r"Every option has $S \leftarrow A S$. Then the chosen one's $S$ gains $\varepsilon_+$ if "
        r"$r \ge 0$, and otherwise $\varepsilon_-$.",
    ],
)
def vpp(run: Any) -> None:
    """Iowa gambling: expected utility, plus fading perseverance (Worthy et al.)."""
    expected, perseverance, value = run.per_option(0.0), run.per_option(0.0), run.per_option(0.0)
    for trial, p in run:
        for option in trial.options:
            lead = expected[option] - perseverance[option]
            value[option] = perseverance[option] + p.value_weight * lead
        choice = trial.choose(value)
        reward = trial.reward
        worth = utility(p, reward)
        trial.record(utility=worth, utility_error=worth - expected[choice])
        expected[choice] += p.learning_rate * (worth - expected[choice])
        for option in run.options:
            perseverance[option] *= p.perseverance_retention
        perseverance[choice] += p.gain_perseverance if reward >= 0 else p.loss_perseverance
