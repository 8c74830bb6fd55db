"""The prospect utility that the learners of the Iowa gambling task share."""

import math
from typing import Any

from bayeslearn.engine.parameters import Parameter, Prior

# fmt: off
UTILITY_PARAMETERS = (
    Parameter("curvature", "γ", "exponent of a payoff's size in its utility",
              "logit", Prior(0.5, 1.0, 0.6), (1e-3, 2), (0.5, 0.5), ceiling=2),
    Parameter("loss_aversion", "ℓ", "weight of a loss against a gain of the same size",
              "log", Prior(1, 1.0, 0.6), (0.01, 20), (1.2, 0.5)),
)
CONSISTENCY = Parameter("consistency", "k", "sets the inverse temperature, β = 3^k − 1",
                        "logit", Prior(1, 0.8, 0.5), (1e-3, 5), (1.2, 0.3), ceiling=5)
# fmt: on
UTILITY = (
    r"A net payoff $r$ has the utility $u = r^\gamma$ if $r \ge 0$, and otherwise $u = -\ell "
    r"|r|^\gamma$."
)


def utility(p: Any, payoff: float) -> float:
    size = math.exp(p.curvature * math.log(abs(payoff))) if payoff else 0.0  # faster than **
    return size if payoff >= 0 else -p.loss_aversion * size
