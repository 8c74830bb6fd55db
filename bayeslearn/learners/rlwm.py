"""Slow reinforcement learning beside a working memory that is fast, small and forgetful."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from bayeslearn.data.coded import CodedTrials
from bayeslearn.engine.parameters import SHARE, Parameter, Prior
from bayeslearn.errors import InputError
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import DECAY, LEARNING_RATE

_GAIN = 25.0  # fixed by the authors, since it trades off against the learning rate
_UNDERFLOW = 1e-300  # keeps a logarithm finite; any lapse rate is far larger
# fmt: off
_PARAMETERS = (
    replace(LEARNING_RATE, prior=Prior(0.04, 1.0, 0.8), typical=(0.04, 0.6), rival_starts=()),
    Parameter("memory_reliance", "ρ", "share of working memory in a choice, within its capacity",
              "logit", Prior(0.85, 1.0, 0.8), SHARE, (0.9, 0.6)),
    Parameter("capacity", "C", "number of cues that working memory holds",
              "log", Prior(3.5, 0.3, 0.25), (1, 10), (3.5, 0.25)),
    replace(DECAY, meaning="step of working memory towards chance after each trial",
            prior=Prior(0.15, 1.0, 0.6), typical=(0.15, 0.5)),
    Parameter("loss_weight", "g", "learning after no reward, as a share of that after a reward",
              "logit", Prior(0.5, 1.0, 0.8), SHARE, (0.5, 0.6)),
    Parameter("stickiness", "κ", "bias b of the run's last response, whatever its cue",
              "identity", Prior(0, 1.0, 0.5), (-10, 10), (0.3, 0.3)),
)
# fmt: on


def _check(trials: CodedTrials, included: Collection[str]) -> None:
    if len(trials.cue_labels) < 2:
        raise InputError(
            f"{trials.source} has only one cue, and rlwm is a model of how many a run has. "
            "Name their column with --column cue=HEADER."
        )


def _softmax_odds(trial: Any, value: Any, last: int, stickiness: float, odds: Any) -> float:
    """Fills `odds`, and returns their sum."""
    best, total = -math.inf, 0.0
    for option in trial.options:
        odds[option] = _GAIN * value[option] + stickiness * (option == last)
        best = max(best, odds[option])
    for option in trial.options:
        odds[option] = math.exp(odds[option] - best)
        total += odds[option]
    return total


@learner(
    parameters=_PARAMETERS,
    rule_parameters={"inverse_temperature": 1.0},
    included=("lapse",),
    check=_check,
    source="Collins and Frank (2012). How much of reinforcement learning is working memory, not "
    "reinforcement learning? European Journal of Neuroscience.",
    equations=[
        "For each cue, the $K$ options have a learned value $R$ and a remembered one $W$, both "
        r"from $1 / K$. In a run of $n$ cues, working memory has the share $w = \rho \min(1, C / "
        "n)$, and "
        r"$$Q = \log\big(w \operatorname{softmax}(25 W + b) + (1 - w) \operatorname{softmax}(25 R "
        r"+ b)\big),$$ where $b$ is $\kappa$ for the last response and otherwise 0.",
        r"After each choice, every $W \leftarrow W + d (1 / K - W)$. Then the chosen option's "
        r"payoff $r$ gives $$R \leftarrow R + \lambda g (r - R), \quad W \leftarrow W + g (r - "
        "W),$$ with 1 in place of $g$ after a reward.",
    ],
)
def rlwm(run: Any) -> None:
    """Runs of few or many cues: slow learning beside working memory (Collins and Frank)."""
    learned, held = run.per_option(0.0), run.per_option(0.0)  # both less 1/K
    count, set_size, last = len(run.options), len(run.per_cue()), -1
    by_learning, by_memory, log_chance = run.table(count), run.table(count), run.table(count)
    for trial, p in run:
        share = p.memory_reliance * min(1.0, p.capacity / set_size)
        memory = share / _softmax_odds(trial, held, last, p.stickiness, by_memory)
        learning = (1 - share) / _softmax_odds(trial, learned, last, p.stickiness, by_learning)
        for option in trial.options:
            chance = memory * by_memory[option] + learning * by_learning[option]
            log_chance[option] = math.log(chance + _UNDERFLOW)
        trial.record(memory_share=share)
        choice = trial.choose(log_chance)
        last = choice
        reward = trial.reward
        for cue in range(set_size):
            for option in run.options:
                held[cue, option] *= 1 - p.decay
        target, weight = reward - 1 / len(trial.options), 1.0 if reward > 0 else p.loss_weight
        trial.record(prediction_error=(target - learned[choice]) * run.reward_unit)
        learned[choice] += p.learning_rate * weight * (target - learned[choice])
        held[choice] += weight * (target - held[choice])
