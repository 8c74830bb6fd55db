"""The hybrid learner of the two-step task, which mixes planning with habit."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.tasks.simulated import draw_schedule
from bayeslearn.engine.parameters import SHARE, Parameter, Prior
from bayeslearn.errors import InputError
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import LEARNING_RATE

_RATE = replace(LEARNING_RATE, prior=Prior(0.45, 1.2, 0.8), typical=(0.5, 0.6), rival_starts=())
# fmt: off
_PARAMETERS = (
    replace(_RATE, meaning="learning rate at the first stage"),
    # Some people's second choices fit a very slow rate with a high gain about as well.
    replace(_RATE, name="learning_rate_2", symbol="λ₂", meaning="the same at the second stage",
            rival_starts=(0.01,)),
    Parameter("eligibility", "e", "share of the second error that reaches the first choice",
              "logit", Prior(0.6, 1.2, 0.8), SHARE, (0.6, 0.6)),
    Parameter("model_based", "w", "weight of planning in the first choice",
              "logit", Prior(0.5, 1.2, 0.8), SHARE, (0.45, 0.8)),
    Parameter("transition", "p", "believed probability of the common transition",
              "logit", Prior(0.7, 0.7, 0.5), SHARE, (0.7, 0.2)),
)
# fmt: on


def _usual_states(trials: CodedTrials) -> dict[str, np.ndarray]:
    """The state that the first option mostly leads to, for each person. The other has the other."""
    option, state = trials.choice, trials.state
    if (state < 0).all():  # a design, whose responses are still to be drawn
        option, state = (
            trials.offered[:, 0],
            draw_schedule(trials, np.random.default_rng(0)).leads_to[:, 0],
        )
    crossed = np.where((option >= 0) & (state >= 0), np.where(option != state, 1, -1), 0)
    return {"usual_state": (np.bincount(trials.person, crossed) > 0)[trials.person]}


def _check(trials: CodedTrials, included: Collection[str]) -> None:
    if (len(trials.labels), len(trials.state_labels)) != (2, 2):
        raise InputError(
            f"two-step needs two first options and two states, but {trials.source} has "
            f"{len(trials.labels)} and {len(trials.state_labels)}."
        )


def _best(values: Any, state: int) -> float:
    best = values[state, 0]
    for option in range(1, len(values)):
        best = max(best, values[state, option])
    return best


@learner(
    parameters=_PARAMETERS,
    optional={"transition": 0.7},
    included=("stickiness",),
    derived=_usual_states,
    check=_check,
    source="Daw, Gershman, Seymour, Dayan and Dolan (2011). Model-based influences on humans' "
    "choices and striatal prediction errors. Neuron.",
    equations=[
        "A first option that usually leads to state $s$, and rarely to $s'$, has the value "
        r"$$Q = w \big(p \max Q_2(s) + (1 - p) \max Q_2(s')\big) + (1 - w) Q_1.$$",
        "unless transition: Here $p = 0.7$.",
        r"The second choice follows $\operatorname{softmax}(\beta_2 Q_2)$. Values start at 0, and "
        "a payoff $r$ changes those of the two options chosen: "
        r"$$\delta = r - Q_2, \quad Q_1 \leftarrow Q_1 + \lambda (Q_2 - Q_1 + e \delta), \quad Q_2 "
        r"\leftarrow Q_2 + \lambda_2 \delta.$$",
    ],
)
def two_step(run: Any) -> None:
    """Model-based and model-free learning in the two-step task (Daw et al.)."""
    habit, second = run.per_option(0.0), run.per_state(0.0)
    mixed = run.table(2)
    for trial, p in run:
        usual = int(trial.column("usual_state"))
        own, other = _best(second, usual), _best(second, 1 - usual)
        lead = p.transition * (own - other)
        mixed[0] = habit[0] + p.model_based * (other + lead - habit[0])
        mixed[1] = habit[1] + p.model_based * (own - lead - habit[1])
        first = trial.choose(mixed)
        choice = trial.choose_again(second)
        reached = second[choice]
        error = trial.reward - reached
        trial.record(
            prediction_error=error * run.reward_unit,
            first_prediction_error=(reached - habit[first]) * run.reward_unit,
        )
        habit[first] += p.learning_rate * (reached - habit[first] + p.eligibility * error)
        second[choice] = reached + p.learning_rate_2 * error
