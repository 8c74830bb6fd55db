"""A softmax choice among any number of options, without response times.

Loops run along the trials, one slot at a time, so that they vectorise for any number of options.
"""

import math
from dataclasses import replace

import numpy as np

from bayeslearn.engine.interface import NONE, Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel, view
from bayeslearn.engine.parameters import Parameter, Prior
from bayeslearn.engine.pointers import block
from bayeslearn.engine.stages import Memory, ResponseRule, Stage, path
from bayeslearn.engine.vector_math import add_scaled, exp, fill, log, total
from bayeslearn.responses.parameters import LAPSE, SENSITIVITY
from bayeslearn.responses.two_options import bias_difference, pull_back_differences

_LOG_3 = math.log(3)


@view
def _per_trial(buffers: Buffers) -> np.ndarray:
    return block(buffers.memory, 0, 6, buffers.result.size)


@inlined
def _fill_odds(buffers: Buffers, slots: int, inputs: tuple) -> None:
    """Each slot's odds against the best go in `d_source`. Memory gets their sum, and the chosen
    slot's odds in logs."""
    (gain, _, chosen, offered), rows = inputs, _per_trial(buffers)
    mass, log_odds, best = rows[0], rows[1], rows[2]
    fill(mass, 0.0)
    fill(best, -np.inf)
    for slot in range(slots):
        value, logit = buffers.source[slot], buffers.d_source[slot]
        bias = buffers.source[slots + slot] if len(buffers.source) > slots else mass  # still 0
        for i in range(logit.size):
            own, best_yet = gain[i] * value[i] + bias[i], best[i]
            logit[i] = own = own if slot < offered[i] else -np.inf
            best[i] = own if own > best_yet else best_yet
    for i in range(chosen.size):
        log_odds[i] = buffers.d_source[np.uintp(max(int(chosen[i]), 0)), i] - best[i]
    for slot in range(slots):
        odds = buffers.d_source[slot]
        for i in range(odds.size):
            odds[i] = exp(odds[i] - best[i])
            mass[i] += odds[i]


@inlined
def _log_probabilities(buffers: Buffers, inputs: tuple, d_lapse: np.ndarray) -> None:
    """From the odds in memory. That then has the derivative by the chosen slot's logit as
    `weight` less `mass` times its odds, and by another's as minus `mass` times that one's."""
    (_, lapse, chosen, offered), rows = inputs, _per_trial(buffers)
    mass, log_odds, weight, result = rows[0], rows[1], rows[2], buffers.result.reshape(-1)
    if total(lapse) == 0:  # in logs, where nothing underflows
        fill(d_lapse, 0.0)
        for i in range(result.size):
            weight[i] = chosen[i] != NONE
            result[i], mass[i] = weight[i] * (log_odds[i] - log(mass[i])), weight[i] / mass[i]
        return
    for i in range(result.size):
        log_odds[i] = exp(log_odds[i])
    for i in range(result.size):
        scored, per_mass, guess = chosen[i] != NONE, 1 / mass[i], 1 / offered[i]
        intended = log_odds[i] * per_mass
        probability = (1 - lapse[i]) * intended + lapse[i] * guess if scored else 1.0
        per_probability = scored / probability
        result[i], weight[i] = probability, (1 - lapse[i]) * intended * per_probability
        d_lapse[i], mass[i] = (guess - intended) * per_probability, weight[i] * per_mass
    for i in range(result.size):
        result[i] = log(result[i])


@inlined
def _score_any(buffers: Buffers, slots: int, inputs: tuple, partials: tuple) -> None:
    (gain, _, chosen, _), (d_gain, d_lapse) = inputs, partials
    _fill_odds(buffers, slots, inputs)
    _log_probabilities(buffers, inputs, d_lapse)
    mass, unused, weight = _per_trial(buffers)[0], _per_trial(buffers)[1], _per_trial(buffers)[2]
    fill(d_gain, 0.0)
    for slot in range(slots):
        value, d_value = buffers.source[slot], buffers.d_source[slot]
        d_bias = buffers.d_source[slots + slot] if len(buffers.source) > slots else unused
        for i in range(value.size):
            d_logit = weight[i] * (slot == chosen[i]) - mass[i] * d_value[i]
            d_bias[i], d_value[i] = d_logit, gain[i] * d_logit
            d_gain[i] += d_logit * value[i]


@inlined
def _score_two(buffers: Buffers, inputs: tuple, partials: tuple) -> None:
    """One exponential a trial instead of two, since the better option's odds are 1."""
    (gain, _, chosen, offered), (d_gain, d_lapse) = inputs, partials
    source, d_source, rows = buffers.source, buffers.d_source, _per_trial(buffers)
    mass, log_odds, other_odds = rows[0], rows[1], d_source[1]
    for i in range(chosen.size):
        lead = gain[i] * (source[0, i] - source[1, i]) + bias_difference(source, i)
        log_odds[i] = lead * (1 - 2 * chosen[i]) if offered[i] > 1 else 1e3
    for i in range(chosen.size):
        lead = log_odds[i]
        worse = exp(-abs(lead))
        mass[i], log_odds[i], other_odds[i] = 1 + worse, min(lead, 0.0), worse if lead > 0 else 1.0
    _log_probabilities(buffers, inputs, d_lapse)
    for i in range(chosen.size):
        mass[i] *= other_odds[i] * (1 - 2 * chosen[i])
        d_gain[i], d_source[0, i] = mass[i] * (source[0, i] - source[1, i]), mass[i] * gain[i]
    pull_back_differences(d_source, mass)


@inlined
def _score(buffers: Buffers, slots: int, inputs: tuple, partials: tuple) -> None:
    if slots == 2:
        _score_two(buffers, inputs, partials)
    else:
        _score_any(buffers, slots, inputs, partials)


@inlined
def pick(odds: np.ndarray, mass: float) -> int:
    """A random index, by odds that sum to `mass`."""
    left, last_possible = np.random.random() * mass, 0
    for index in range(odds.size):
        if odds[index] > 0:
            left, last_possible = left - odds[index], index
            if left < 0:
                break
    return last_possible


@inlined
def _draw(buffers: Buffers, slots: int, inputs: tuple) -> None:
    _, lapse, chosen, offered = inputs
    _fill_odds(buffers, slots, inputs)
    for i in range(chosen.size):
        if np.random.random() < lapse[i]:
            chosen[i] = int(np.random.random() * offered[i])
        else:
            chosen[i] = pick(buffers.d_source[:slots, i], buffers.memory[i])


@view
def _first_choice(trials: Sequence, buffers: Buffers) -> tuple:
    return buffers.parameters[0], buffers.parameters[1], trials.response, trials.n_offered


@stage_kernel
def score(trials: Sequence, buffers: Buffers) -> None:
    partials = buffers.d_parameters
    _score(
        buffers, trials.offered.shape[1], _first_choice(trials, buffers), (partials[0], partials[1])
    )


@stage_kernel
def draw(trials: Sequence, buffers: Buffers) -> None:
    _draw(buffers, trials.offered.shape[1], _first_choice(trials, buffers))


@view
def _by_consistency(trials: Sequence, buffers: Buffers) -> tuple:
    gain, consistency = _per_trial(buffers)[3], buffers.parameters[0]
    for i in range(gain.size):
        gain[i] = exp(_LOG_3 * consistency[i]) - 1
    return gain, buffers.parameters[1], trials.response, trials.n_offered


@stage_kernel
def score_by_consistency(trials: Sequence, buffers: Buffers) -> None:
    inputs, d_consistency = _by_consistency(trials, buffers), buffers.d_parameters[0]
    _score(buffers, trials.offered.shape[1], inputs, (d_consistency, buffers.d_parameters[1]))
    for i in range(d_consistency.size):
        d_consistency[i] *= _LOG_3 * (inputs[0][i] + 1)


@stage_kernel
def draw_by_consistency(trials: Sequence, buffers: Buffers) -> None:
    _draw(buffers, trials.offered.shape[1], _by_consistency(trials, buffers))


@view
def _second_choice(trials: Sequence, buffers: Buffers) -> tuple:
    """Its parameters run from the rule's lapse rate to its own gain. Every option is on offer."""
    offered = _per_trial(buffers)[4]
    fill(offered, float(len(buffers.source)))
    return buffers.parameters[-1], buffers.parameters[0], trials.response_2, offered


@stage_kernel
def score_second(trials: Sequence, buffers: Buffers) -> None:
    """It follows the first choice's stage, and adds to that one's derivative by the lapse rate."""
    partials = buffers.d_parameters[-1], _per_trial(buffers)[5]
    _score(buffers, len(buffers.source), _second_choice(trials, buffers), partials)
    add_scaled(buffers.d_parameters[0], 1.0, partials[1])


@stage_kernel
def draw_second(trials: Sequence, buffers: Buffers) -> None:
    _draw(buffers, len(buffers.source), _second_choice(trials, buffers))


# fmt: off
_GAIN = Parameter("inverse_temperature", "β", "how sharply values become a preference",
                  "log", Prior(5, 0.8, 0.5), (0.01, 100), (5, 0.3))
_SECOND_GAIN = Parameter("inverse_temperature_2", "β₂", "inverse temperature of the second choice",
                         "log", Prior(4, 0.8, 0.5), (0.01, 100), (3.5, 0.3))
_CONSISTENCY = Parameter("consistency", "k", "sets the inverse temperature, β = 3^k − 1",
                         "logit", Prior(1, 1.0, 0.5), (1e-3, 5), (1, 0.3), ceiling=5)
# fmt: on
_SOFTMAX_OF = r"Option $j$ is chosen with probability $$P(j) \propto \exp({} Q_j).$$"
_ADDITIONS = (
    "if biases: Each option's bias is added to its exponent.",
    r"if lapse: With probability $\varepsilon$ a choice is uniform over the options on offer.",
)
_MEMORY = Memory(per_trial=6)
_SOFTMAX = Stage(path(score), (SENSITIVITY, LAPSE), memory=_MEMORY, draw=path(draw))
SECOND_CHOICE = Stage(path(score_second), (_SECOND_GAIN,), memory=_MEMORY, draw=path(draw_second))

category_choice = ResponseRule(
    "choice",
    "choice",
    "values",
    ("categories",),
    (_SOFTMAX,),
    equations=(_SOFTMAX_OF.format(r"\varphi"), *_ADDITIONS),
    ridge=("sensitivity",),
)
option_choice = ResponseRule(
    "choice",
    "choice",
    "values",
    ("options",),
    (replace(_SOFTMAX, parameters=(_GAIN, LAPSE), optional={"lapse": 0.0}),),
    equations=(_SOFTMAX_OF.format(r"\beta"), *_ADDITIONS),
    ridge=("inverse_temperature",),
)
# The form that models of the Iowa gambling task use (Yechiam and Ert 2007).
choice_by_consistency = replace(
    option_choice,
    stages=(
        replace(
            option_choice.stages[0],
            kernel=path(score_by_consistency),
            parameters=(_CONSISTENCY, LAPSE),
            draw=path(draw_by_consistency),
        ),
    ),
    equations=(_SOFTMAX_OF.format(r"\beta"), r"Here $\beta = 3^k - 1$.", *_ADDITIONS),
    ridge=("consistency",),
)
