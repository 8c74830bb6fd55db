"""Parameters that several learners share. A user's learner can take them by name."""

from bayeslearn.engine.parameters import RATE, Parameter, Prior

# fmt: off
LEARNING_RATE = Parameter("learning_rate", "λ", "step of the delta rule",
                          "logit", Prior(0.25, 1.2, 0.8), RATE, (0.3, 0.5), rival_starts=(0.6,))
LOSS_RATE = Parameter("loss_rate", "λ₋", "step after a payoff below expectation",
                      "logit", Prior(0.25, 1.2, 0.8), RATE, (0.15, 0.5))
DECAY = Parameter("decay", "d", "step towards Q0 of options whose payoff is not shown",
                  "logit", Prior(0.1, 1.2, 0.8), RATE, (0.1, 0.5))
INITIAL_VALUE = Parameter("initial_value", "Q0", "every option's value when a run starts",
                          "identity", Prior(0, 0.5, 0.2), (-3, 3), (0, 0.1), unit="payoff")
CUE_RATE = Parameter("cue_rate", "α", "learning rate of a cue",
                     "logit", Prior(0.25, 1.2, 0.8), RATE, (0.2, 0.4), rival_starts=(0.8,))
CONTEXT_RATE = Parameter("context_rate", "α_x", "learning rate of the context",
                         "logit", Prior(0.08, 1.5, 0.8), RATE, (0.05, 0.4), rival_starts=(0.8,))
# fmt: on
SHARED = {
    x.name: x for x in (LEARNING_RATE, LOSS_RATE, DECAY, INITIAL_VALUE, CUE_RATE, CONTEXT_RATE)
}
