"""Experiments in which people pick among options. Each holds what every option would pay."""

import numpy as np

from bayeslearn.data.designs.design import Columns, design, numbered_trials, shuffled, text

_PEOPLE = "30 participants"


def _for_each(**arrays: np.ndarray) -> dict[str, np.ndarray]:
    """(trial, slot) arrays as the columns option_1, option_2 and so on."""
    return {f"{stem}_{i}": x for stem, array in arrays.items() for i, x in enumerate(array.T, 1)}


def _fixed(labels: object, trials: int) -> np.ndarray:
    return np.tile(np.array(labels), (trials, 1))


def _won(rng: np.random.Generator, probability: np.ndarray) -> np.ndarray:
    return (rng.random(probability.shape) < probability).astype(np.int64)


@design(
    "restless-bandit",
    trials=300,
    assumed=(_PEOPLE, "a new drift for each person, from its long-run distribution"),
)
def _restless(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """Daw et al. 2006: four options whose mean payoffs drift around 50 points"""
    from scipy.signal import lfilter

    decay, steps = 0.9836, rng.normal(0, 2.8, (people, trials, 4))
    steps[:, 0] /= np.sqrt(1 - decay**2)
    means = 50 + lfilter([1], [1, -decay], steps, axis=1).reshape(-1, 4)
    points = np.rint(rng.normal(means, 4)).clip(1, 100).astype(np.int64)
    slots = _for_each(option=_fixed([1, 2, 3, 4], len(means)), scheduled=points)
    return numbered_trials(people, trials) | slots


@design(
    "reversal",
    trials=160,
    kind="timed-choice",
    assumed=("every setting, as this follows no one paper",),
)
def _reversal(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """two options that pay 80% and 20% of the time, and swap every 20 trials"""
    columns = numbered_trials(people, trials)
    block = (columns["trial"] - 1) // 20 + 1
    probability = np.array([[0.2, 0.8], [0.8, 0.2]])[block % 2]
    option, won = _fixed(["A", "B"], len(block)), _won(rng, probability)
    slots = _for_each(option=option, probability=probability, scheduled=won)
    return {**columns, "block": block, **slots}


@design(
    "probabilistic-selection",
    trials=240,
    kind="timed-choice",
    assumed=(_PEOPLE, "4 blocks of 60 trials", "each option's payoff drawn independently"),
)
def _selection(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """Frank et al. 2004, training: pairs that pay 80/20, 70/30 and 60/40%"""
    rounds = max(1, round(trials / 3))
    pair, columns = shuffled(rng, 3, 1, people * rounds), numbered_trials(people, 3 * rounds)
    probability = np.array([[0.8, 0.2], [0.7, 0.3], [0.6, 0.4]])[pair]
    option, won = np.array(list("ABCDEF")).reshape(3, 2)[pair], _won(rng, probability)
    slots = _for_each(option=option, probability=probability, scheduled=won)
    block = (columns["trial"] - 1) // 60 + 1
    return {**columns, "block": block, "cue": text(pair, ["AB", "CD", "EF"]), **slots}


@design(
    "two-step", trials=201, assumed=(_PEOPLE, "a new drift for each person, from a uniform start")
)
def _two_step(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """Daw et al. 2011: 70% common transitions, and four drifting chances of reward"""
    walk = rng.random((people, 1, 4)) + rng.normal(0, 0.025, (people, trials, 4)).cumsum(axis=1)
    probability = (0.25 + np.abs(walk % 1 - 0.5)).reshape(-1, 4)  # reflected at .25 and .75
    option, won = _fixed([1, 2], people * trials), _won(rng, probability)
    slots = _for_each(option=option, probability=probability, scheduled=won)
    second = {"state": np.nan, "response_2": np.nan}
    return {**numbered_trials(people, trials), **slots, **second}


@design("iowa", trials=100, assumed=(_PEOPLE, "each card's loss drawn independently"))
def _iowa(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """Bechara et al. 1994: four decks, of which A and B lose money in the long run"""
    count = people * trials
    sizes = _fixed([0, 1250, 0, 250], count)
    sizes[:, 0], sizes[:, 2] = 50 * rng.integers(3, 8, count), 25 * rng.integers(1, 4, count)
    slots = _for_each(
        option=_fixed(list("ABCD"), count),
        scheduled=_fixed([100, 100, 50, 50], count),
        scheduled_loss=sizes * _won(rng, _fixed([0.5, 0.1, 0.5, 0.1], count)),
    )
    return numbered_trials(people, trials) | slots


@design("go-nogo", trials=240, assumed=(_PEOPLE, "each option's payoff drawn independently"))
def _go_nogo(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """Guitart-Masip et al. 2012: go or not, to win or to avoid losing, at 80%"""
    repeats = max(1, round(trials / 4))
    cue = shuffled(rng, 4, repeats, people)
    probability = np.array([[0.8, 0.2], [0.2, 0.8]])[cue // 2]
    payoff = _won(rng, probability) - (cue % 2)[:, None]
    option = _fixed(["go", "no-go"], len(cue))
    names = text(cue, ["go-win", "go-avoid", "no-go-win", "no-go-avoid"])
    slots = _for_each(option=option, probability=probability, scheduled=payoff)
    return {**numbered_trials(people, 4 * repeats), "cue": names, **slots}


@design(
    "set-size",
    trials=720,
    assumed=(_PEOPLE, "3 runs of each size, in turn", "12 trials of each cue"),
)
def _set_size(rng: np.random.Generator, people: int, trials: int) -> Columns:
    """Collins and Frank 2012: three keys, and runs of 2 to 6 cues"""
    sizes = np.tile([2, 3, 4, 5, 6], max(1, round(trials / 240)))
    repeats = max(1, round(trials / sizes.sum()))
    run = np.tile(np.repeat(np.arange(len(sizes)), sizes * repeats), people)
    stretches = [shuffled(rng, size, 1, people * repeats).reshape(people, -1) for size in sizes]
    cue, columns = np.hstack(stretches).ravel(), numbered_trials(people, sizes.sum() * repeats)
    right = rng.integers(1, 4, (people, len(sizes), 6))[columns["participant"] - 1, run, cue]
    option = _fixed([1, 2, 3], len(cue))
    slots = _for_each(option=option, scheduled=(option == right[:, None]).astype(np.int64))
    return {**columns, "run": run + 1, "cue": cue + 1, **slots, "set_size": sizes[run]}
