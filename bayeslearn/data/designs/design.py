"""What a named design is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslearn.data.cells import Labels
from bayeslearn.data.coded import Kind


@dataclass(frozen=True)
class Design:
    name: str
    kind: Kind
    description: str
    assumed: tuple[str, ...]  # settings that the paper does not give, and that we chose
    participants: int
    trials: int  # per person
    build: Callable[[np.random.Generator, int, int], pd.DataFrame]


def text(codes: np.ndarray, names: Sequence[str]) -> pd.Series:
    return Labels(codes.ravel(), tuple(names)).text()


def shuffled(rng: np.random.Generator, cues: int, repeats: int, stretches: int) -> np.ndarray:
    """Stretches of trials, each with every cue `repeats` times in a random order."""
    return rng.permuted(np.tile(np.arange(cues), (stretches, repeats)), axis=1).ravel()


def numbered_trials(people: int, trials: int) -> dict[str, np.ndarray]:
    person, trial = np.divmod(np.arange(people * trials), trials)
    return {"participant": person + 1, "trial": trial + 1}
