"""Q-learning: each option's value moves towards the payoffs that it is seen to give."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import InputError
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import LOSS_RATE

_SAME = -1.0  # a rate that the model lacks: the learning rate serves instead
_FORGONE_RATE = replace(
    LOSS_RATE, name="forgone_rate", symbol="λ_f", meaning="step for payoffs shown but not chosen"
)


def _rate(p: Any, error: float) -> float:
    return p.loss_rate if p.loss_rate != _SAME and error < 0 else p.learning_rate


def _summed(trial: Any, value: Any, option: int, start: float) -> float:
    """Cues that are shown together add what each has learned."""
    total = start
    for cue in trial.cues:
        total += value[cue, option] - start
    return total


def _check(trials: CodedTrials, included: Collection[str]) -> None:
    if "decay" in included and "counterfactual" in included:
        raise InputError("+decay and +counterfactual both move the unseen options. Choose one.")


@learner(
    parameters=["learning_rate", "loss_rate", _FORGONE_RATE, "decay", "initial_value"],
    optional={"loss_rate": _SAME, "forgone_rate": _SAME, "decay": 0.0, "initial_value": 0.0},
    switches={"counterfactual": "options whose payoff is not shown move towards 2 Q0 − r"},
    reward_unit="span",
    check=_check,
    source="Sutton and Barto (2018). Reinforcement learning: an introduction. MIT Press.",
    equations=[
        "Each option's value $Q$ starts at $Q_0$, and moves towards each payoff $r$ that it is "
        r"shown to give: $$Q \leftarrow Q + \lambda (r - Q).$$",
        r"if loss_rate: Where $r < Q$, the rate is $\lambda_-$.",
        r"if forgone_rate: For an option that was not chosen, the rate is $\lambda_f$.",
        r"if decay: An option whose payoff is not shown has $Q \leftarrow Q + d (Q_0 - Q)$.",
        "if counterfactual: An option whose payoff is not shown moves towards $2 Q_0 - r$, at the "
        "chosen option's rate.",
    ],
)
def q_learning(run: Any) -> None:
    """Each option's value moves towards the payoffs that it is seen to give."""
    start = run.parameters.initial_value / run.reward_unit
    value = run.per_option(start)
    for trial, p in run:
        if len(trial.cues) != 1:
            for option in trial.options:
                value[option] = _summed(trial, value, option, start)
        total = 0.0
        for option in trial.options:
            total += value[option]
        trial.record(mean_value=total / len(trial.options) * run.reward_unit)
        choice = trial.choose(value)
        trial.record(chosen_value=value[choice] * run.reward_unit)
        if not trial.has_feedback:
            continue
        reward = trial.payoff(choice)
        error = reward - value[choice]
        rate = _rate(p, error)
        learned = value[choice] + rate * error
        trial.record(prediction_error=error * run.reward_unit)

        # The chosen option is put right afterwards, which is faster than telling it apart here.
        if trial.shows_forgone or p.counterfactual:
            for option in trial.options:
                missed = trial.payoff(option) - value[option]
                if not math.isnan(missed):
                    own_rate = _rate(p, missed) if p.forgone_rate == _SAME else p.forgone_rate
                    value[option] += own_rate * missed
                elif p.counterfactual and not math.isnan(reward):
                    value[option] += rate * (2 * start - reward - value[option])
                else:
                    value[option] += p.decay * (start - value[option])
        elif p.decay > 0:
            for option in trial.options:
                value[option] += p.decay * (start - value[option])
        if not math.isnan(reward):
            value[choice] = learned

        if len(trial.cues) != 1:
            for option in trial.options:
                change = value[option] - _summed(trial, value, option, start)
                for cue in trial.cues:
                    value[cue, option] += change
