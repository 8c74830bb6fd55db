"""Experiments in which people learn categories."""

import numpy as np

from bayeslearn.data.designs.design import Columns, design, numbered_trials, shuffled, text

# Which of the stimuli 000 to 111 belong to A, in types I to VI.
_STRUCTURES = ("0123", "0167", "0125", "0124", "0127", "0356")


@design(
    "sewell2019",
    trials=3600,
    participants=5,
    kind="timed-choice",
    assumed=("each trial's outcome drawn independently",),
)
def _sewell(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """Sewell et al. 2019: 18 runs of 5 blocks; 4 cues, P(A) = .2, .4, .6, .8"""
    probabilities, blocks = np.array([0.2, 0.4, 0.6, 0.8]), 5
    runs = max(1, round(trials / 200))
    presentations = max(1, round(trials / (runs * blocks * 4)))
    per_block = 4 * presentations
    per_run = blocks * per_block
    cue = shuffled(rng, 4, presentations, people * runs * blocks)
    step = np.arange(len(cue))
    return {
        "participant": step // (runs * per_run) + 1,
        "run": step // per_run % runs + 1,
        "block": step // per_block % blocks + 1,
        "trial": step % per_run + 1,
        "cue": text(cue, [f"p{100 * p:.0f}" for p in probabilities]),
        "probability": probabilities[cue],
        "outcome": text((rng.random(len(cue)) >= probabilities[cue]).astype(int), ["A", "B"]),
    }


@design(
    "shepard",
    trials=128,
    participants=36,
    assumed=("36 participants, each with one structure", "16 blocks of the 8 stimuli"),
)
def _shepard(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """Shepard et al. 1961: six ways to sort 8 stimuli with 3 binary features"""
    blocks = max(1, round(trials / 8))
    stimulus, columns = shuffled(rng, 8, 1, people * blocks), numbered_trials(people, 8 * blocks)
    structure = (columns["participant"] - 1) % 6
    in_b = np.array([[str(x) not in members for x in range(8)] for members in _STRUCTURES])
    features = {f"feature_{bit + 1}": stimulus >> (2 - bit) & 1 for bit in range(3)}
    outcome = text(in_b[structure, stimulus].astype(int), "AB")
    return {**columns, **features, "outcome": outcome, "structure": structure + 1}
