"""ALCOVE: categories learned by similarity to exemplars, with attention to features learned too."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.learners.declare import learner
from bayeslearn.learners.parameters import LEARNING_RATE

# fmt: off
_PARAMETERS = (
    Parameter("specificity", "c", "how steeply similarity falls with distance",
              "log", Prior(5, 0.6, 0.3), (0.1, 30), (6, 0.2), can_be_zero=False),
    # From about 0.03 on, attention jumps chaotically, and the likelihood is too jagged to fit.
    Parameter("attention_rate", "λ_a", "step of attention to each feature",
              "logit", Prior(0.0033, 1.5, 1.0), (1e-5, 0.01), (0.005, 0.5),
              ceiling=0.01, largest=1.0),
    replace(LEARNING_RATE, prior=Prior(0.1, 1.2, 0.8), typical=(0.08, 0.3)),
)
# fmt: on


def _distinct_stimuli(run: Any) -> np.ndarray:
    stimuli, count = np.empty((len(run), len(run.features))), 0
    for trial, _ in run:
        for feature in run.features:
            stimuli[count, feature] = trial.features[feature]
        is_new = True
        for earlier in range(count):
            differences = 0
            for feature in run.features:
                differences += stimuli[earlier, feature] != stimuli[count, feature]
            is_new &= differences > 0
        count += is_new
    return stimuli[:count]


@learner(
    parameters=_PARAMETERS,
    source="Kruschke (1992). ALCOVE: an exemplar-based connectionist model of category learning. "
    "Psychological Review.",
    equations=[
        "Each distinct stimulus $e_j$ of a run is an exemplar. A stimulus $x$, with features $d$, "
        "activates it and each category $k$ by "
        r"$$h_j = \exp\Big(-c \sum_d a_d |e_{jd} - x_d|\Big), \quad Q_k = \sum_j W_{kj} h_j.$$",
        r"The teacher is $t_k = \max(1, Q_k)$ for the correct category, and $t_k = \min(-1, Q_k)$ "
        "for the others.",
        r"Weights start at 0, and attention $a_d$ at equal shares of 1. With $\delta_k = t_k - "
        r"Q_k$, $$a_d \leftarrow \max\Big(0, a_d - \lambda_a c \sum_j \sum_k \delta_k W_{kj} h_j "
        r"|e_{jd} - x_d|\Big), \quad W_{kj} \leftarrow W_{kj} + \lambda \delta_k h_j.$$",
    ],
)
def alcove(run: Any) -> None:
    """Categories are learned by similarity to exemplars, and attention shifts between features."""
    exemplars = _distinct_stimuli(run)
    count, categories = len(exemplars), len(run.options)
    attention, weight = run.per_feature(1 / len(run.features)), run.table((categories, count), 0.0)
    similarity, activation, error = run.table(count), run.table(categories), run.table(categories)
    for trial, p in run:
        stimulus = trial.features
        for j in range(count):
            distance = 0.0
            for d in run.features:
                distance += attention[d] * abs(exemplars[j, d] - stimulus[d])
            similarity[j] = math.exp(-p.specificity * distance)
        for k in trial.options:
            summed = 0.0
            for j in range(count):
                summed += weight[k, j] * similarity[j]
            activation[k] = summed
        trial.record(attention=attention)
        trial.choose(activation)

        correct, step = trial.correct, p.attention_rate * p.specificity
        for k in trial.options:
            teacher = 1.0 if k == correct else -1.0
            error[k] = teacher - activation[k] if teacher * activation[k] < 1 else 0.0
        for j in range(count):
            blame = 0.0
            for k in trial.options:
                share = error[k] * similarity[j]
                blame += share * weight[k, j]
                weight[k, j] += p.learning_rate * share
            blame *= step
            for d in run.features:
                attention[d] -= blame * abs(exemplars[j, d] - stimulus[d])
        for d in run.features:
            attention[d] = max(attention[d], 0.0)
