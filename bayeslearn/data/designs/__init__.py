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
    retest: str | None = None,
) -> pd.DataFrame:
    """Cues and outcomes in a random order. `trials` per person is rounded to keep cues balanced.

    With `retest`, everyone does all of it twice, and a column of that name numbers the sessions.
    """
    if name not in DESIGNS:
        raise unknown("design", name, DESIGNS)
    design = DESIGNS[name]
    for option, count in {"participants": participants, "trials": trials}.items():
        if count is not None and (not isinstance(count, Integral) or count < 1):
            raise InputError(f"{option} must be a whole number of 1 or more, not {count!r}.")
    people, length = participants or design.participants, trials or design.trials
    within_row_limit(f"Design {name}", people * length * (2 if retest else 1))
    rng = np.random.default_rng(seed)
    frame = design.build(rng, people, length)
    if retest and retest not in frame:
        later = design.build(rng, people, length)
        for header in later.columns.intersection(["trial", "run"]):
            later[header] += frame[header].max()
        both = pd.concat([frame.assign(**{retest: 1}), later.assign(**{retest: 2})])
        frame = both.sort_values("participant", kind="stable", ignore_index=True)
    return frame.assign(simulated=True)
