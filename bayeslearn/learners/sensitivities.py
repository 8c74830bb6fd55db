"""How much gains and losses weigh, for learners that have these in place of a choice's gain."""

from bayeslearn.engine.parameters import Parameter, Prior

# fmt: off
SENSITIVITIES = (
    Parameter("reward_sensitivity", "ρ₊", "log odds that a gain of one unit is worth",
              "log", Prior(4, 0.8, 0.6), (0.01, 100), (4, 0.5)),
    Parameter("loss_sensitivity", "ρ₋", "log odds that a loss of one unit costs",
              "log", Prior(3, 0.8, 0.6), (0.01, 100), (3, 0.5)),
)
# fmt: on
