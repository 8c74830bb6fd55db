"""Named experiments, as schedules to simulate on."""

from numbers import Integral

import numpy as np
import pandas as pd

from bayeslearn.data.designs import categories, options, ratings
from bayeslearn.data.limits import within_row_limit
from bayeslearn.errors import InputError, unknown

DESIGNS = {x.name: x for x in (*categories.DESIGNS, *options.DESIGNS, *ratings.DESIGNS)}


def schedule(
    name: str,
    seed: int | np.random.SeedSequence | np.random.Generator | None,
    participants: int | None = None,
    trials: int | None = None,
) -> pd.DataFrame:
    """Cues and outcomes in a random order. `trials` per person is rounded to keep cues balanced."""
    if name not in DESIGNS:
        raise unknown("design", name, DESIGNS)
    design = DESIGNS[name]
    for option, count in {"participants": participants, "trials": trials}.items():
        if count is not None and (not isinstance(count, Integral) or count < 1):
            raise InputError(f"{option} must be a whole number of 1 or more, not {count!r}.")
    people, length = participants or design.participants, trials or design.trials
    within_row_limit(f"Design {name}", people * length)
    return design.build(np.random.default_rng(seed), people, length).assign(simulated=True)
