"""A softmax over the nodes of a rating scale, which every rating rule ends in."""

import math

import numpy as np

from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.jit import inlined, stage_kernel
from bayeslearn.engine.parameters import SHARE, Parameter, Prior
from bayeslearn.engine.sources import CHOW
from bayeslearn.engine.stages import Memory, ResponseRule, Stage, path
from bayeslearn.engine.vector_math import dot, exp, largest, log, plus
from bayeslearn.responses.choice import pick
from bayeslearn.responses.parameters import LAPSE
from bayeslearn.status import UNSCORED


@inlined
def _exponentiate(strength: np.ndarray, gain: float, shift: float, odds: np.ndarray) -> float:
    mass = 0.0
    for j in range(strength.size):
        odds[j] = exp(gain * (strength[j] - shift))
        mass = plus(mass, odds[j])
    return mass


@inlined
def _node(trials: Sequence, trial: int) -> int:
    return 0 if trials.status[trial] == UNSCORED else int(trials.response[trial])


@stage_kernel
def score(trials: Sequence, buffers: Buffers) -> None:
    """P(r) = softmax(c W)_r with c = 3^k - 1, for consistency k, lapse ε and rounding π.

    With probability π the response drawn is reported as the nearest round number, and with
    probability ε it is replaced by one drawn uniformly from the scale. Work on single numbers is
    kept out of the two passes over the nodes, where it would hold up the vector units.
    """
    count, nodes = buffers.source.shape
    values, partials = buffers.parameters, buffers.d_parameters
    per_trial = buffers.memory[: 7 * count].reshape((7, count))
    gain, mass, rounded_odds, log_odds = per_trial[0], per_trial[1], per_trial[2], per_trial[3]
    exact_share, per_rounded_odds, per_odds = per_trial[4], per_trial[5], per_trial[6]
    for i in range(count):
        gain[i] = exp(math.log(3) * values[0, i]) - 1

    for i in range(count):
        strength, odds, response = buffers.source[i], buffers.d_source[i], _node(trials, i)
        # Odds are taken against the response itself, which saves a search for the largest.
        mass[i] = _exponentiate(strength, gain[i], strength[response], odds)
        log_odds[i] = 0.0
        if mass[i] > 1e100:
            log_odds[i] = gain[i] * (strength[response] - largest(strength))
            mass[i] = _exponentiate(strength, gain[i], largest(strength), odds)
        rounded_odds[i] = dot(trials.rounding[response], odds) if values[2, i] > 0 else 0.0

    for i in range(count):
        scored, lapse, rounding = trials.status[i] != UNSCORED, values[1, i], values[2, i]
        per_mass = 1 / mass[i]
        exact = per_mass * (exp(log_odds[i]) if log_odds[i] < 0 else 1.0)
        rounded = per_mass * rounded_odds[i]
        intended = (1 - rounding) * exact + rounding * rounded
        probability = (1 - lapse) * intended + lapse / nodes
        shift = 0.0
        if probability < 1e-250:  # too unlikely for a float, so the odds stay in logs
            shift, exact = log_odds[i], per_mass
            probability = intended = (1 - rounding) * exact
            rounding = 0.0
        per_probability = 1 / probability if scored and probability > 0 else 0.0
        weight = (1 - lapse) * per_probability
        buffers.result[i, 0] = log(probability) + shift if scored else 0.0
        exact_share[i] = weight * (intended - rounding * rounded)
        per_rounded_odds[i] = weight * rounding * per_mass
        per_odds[i] = weight * intended * per_mass
        partials[1, i] = (1 / nodes - intended) * per_probability
        partials[2, i] = weight * (rounded - exact)

    for i in range(count):
        strength, d_strength, response = buffers.source[i], buffers.d_source[i], _node(trials, i)
        rounds_here = trials.rounding[response]
        d_gain = exact_share[i] * strength[response]
        c, by_rounded, by_any = gain[i], per_rounded_odds[i], per_odds[i]
        for j in range(nodes):
            d_logit = d_strength[j] * (by_rounded * rounds_here[j] - by_any)
            d_strength[j] = c * d_logit
            d_gain = plus(d_gain, d_logit * strength[j])
        d_strength[response] += c * exact_share[i]
        partials[0, i] = d_gain * (c + 1) * math.log(3)


@stage_kernel
def draw(trials: Sequence, buffers: Buffers) -> None:
    values, nodes = buffers.parameters, buffers.source.shape[1]
    for i in range(trials.response.size):
        strength, odds = buffers.source[i], buffers.d_source[i]
        mass = _exponentiate(strength, 3 ** values[0, i] - 1, largest(strength), odds)
        node = pick(odds, mass)
        if np.random.random() < values[2, i]:
            node = pick(trials.rounding[:, node], 1.0)
        trials.response[i] = np.random.randint(nodes) if np.random.random() < values[1, i] else node


# fmt: off
_PARAMETERS = (
    Parameter("consistency", "k", "softmax gain c = 3^k − 1",
              "logit", Prior(4, 1.5, 0.8), (1e-3, 5), (4.4, 0.4), ceiling=5.0),
    LAPSE,
    Parameter("rounding", "π", "share of responses given as the nearest round number",
              "logit", Prior(0.5, 1.5, 1.2), SHARE, (0.6, 0.8)),
)
# fmt: on
ADDITIONS = (
    r"if rounding: With probability $\pi$ it is reported as the nearest round number.",
    r"if lapse: With probability $\varepsilon$ it is uniform over the scale.",
)
NODE_SOFTMAX = Stage(
    path(score),
    _PARAMETERS,
    memory=Memory(per_trial=7),
    optional={"lapse": 0.0, "rounding": 0.0},
    draw=path(draw),
)
node_softmax = ResponseRule(
    "node-softmax",
    "rating",
    "nodes",
    ("ratings",),
    (NODE_SOFTMAX,),
    CHOW,
    (
        r"The response is $j$ with probability $$P(j) \propto \exp\big((3^k - 1) W_j\big).$$",
        *ADDITIONS,
    ),
)
