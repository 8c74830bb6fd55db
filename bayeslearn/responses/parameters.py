"""Parameters that several response rules share."""

from bayeslearn.engine.parameters import Parameter, Prior

# fmt: off
LAPSE = Parameter("lapse", "ε", "share of contaminant trials",
                  "logit", Prior(0.01, 1.0, 0.8), (1e-6, 0.5), (0.0, 0.0))
SENSITIVITY = Parameter("sensitivity", "φ", "how sharply activations become a preference",
                        "log", Prior(2, 0.8, 0.5), (0.01, 50), (2.7, 0.2), can_be_zero=False)
# fmt: on
