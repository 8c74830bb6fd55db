"""Who does no better than guessing."""

import numpy as np

from bayeslearn.data.coded import CodedTrials

ONE_SIDED_5_PERCENT = 1.645
FEWEST_TO_JUDGE = 10


def at_chance(coded: CodedTrials) -> np.ndarray:
    if coded.offered.shape[1] > 2:
        return _seldom_correct(coded)
    usable = ~np.isnan(coded.outcome) & ~np.isnan(coded.response)
    count = coded.per_person(usable)

    skipped = np.flatnonzero(~usable)

    def centred(values: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[skipped] = 0
        if coded.scale is not None:  # choices keep their zero: always choosing well is not chance
            means = coded.per_person(values) / np.maximum(count, 1)
            values -= np.repeat(means, np.diff(coded.offsets))
            values[skipped] = 0
        return values

    response, cue_means = centred(coded.response), centred(coded.cue_means)
    variance = coded.per_person(response**2) / np.maximum(count, 1)
    chance = count >= FEWEST_TO_JUDGE
    # Cue means have more power; the outcomes themselves cover tasks whose rule reverses.
    for target in (centred(coded.outcome), cue_means):
        spread = coded.per_person(target**2)
        chance &= coded.per_person(response * target) <= ONE_SIDED_5_PERCENT * np.sqrt(
            variance * spread
        )
    if coded.scale is not None:  # with one cue, a good rating has nothing to vary with
        chance &= spread > 1e-9 * coded.scale.step**2
    return chance


def _seldom_correct(coded: CodedTrials) -> np.ndarray:
    usable = (coded.choice >= 0) & (coded.correct >= 0)
    guess = usable / (coded.offered >= 0).sum(axis=1)
    surplus = coded.per_person((usable & (coded.choice == coded.correct)) - guess)
    bound = ONE_SIDED_5_PERCENT * np.sqrt(coded.per_person(guess * (1 - guess)))
    return (coded.per_person(usable) >= FEWEST_TO_JUDGE) & (surplus <= bound)
