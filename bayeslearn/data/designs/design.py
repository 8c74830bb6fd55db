"""What a named design is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.data.cells import Labels
from bayeslearn.data.coded import Kind

type Columns = dict[str, Any]
type Build = Callable[[np.random.Generator, int, int], Columns]  # for some people and trials each


@dataclass(frozen=True)
class Design:
    name: str
    description: str
    build: Build
    trials: int  # per person
    assumed: tuple[str, ...]  # settings that the paper does not give, and that we chose
    participants: int = 30
    kind: Kind = "choice"


def design(name: str, **settings: Any) -> Callable[[Build], Design]:
    """Makes a design of a function, whose docstring describes it."""
    return lambda build: Design(name, build.__doc__ or name, build, **settings)


def text(codes: np.ndarray, names: Sequence[str]) -> pd.Series:
    return Labels(codes.ravel(), tuple(names)).text()


def shuffled(rng: np.random.Generator, cues: int, repeats: int, stretches: int) -> np.ndarray:
    """Stretches of trials, each with every cue `repeats` times in a random order."""
    return rng.permuted(np.tile(np.arange(cues), (stretches, repeats)), axis=1).ravel()


def numbered_trials(people: int, trials: int) -> dict[str, np.ndarray]:
    person, trial = np.divmod(np.arange(people * trials), trials)
    return {"participant": person + 1, "trial": trial + 1}
