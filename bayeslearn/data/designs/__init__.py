"""Named experiments, as schedules to simulate on."""

import numpy as np
import pandas as pd

from bayeslearn.data.designs import categories, options, ratings
from bayeslearn.data.designs.design import Design
from bayeslearn.data.limits import within_row_limit
from bayeslearn.errors import check_count, unknown

_DECLARED = (x for module in (categories, options, ratings) for x in vars(module).values())
DESIGNS = {x.name: x for x in _DECLARED if isinstance(x, Design)}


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
    chosen = DESIGNS[name]
    for option, count in {"participants": participants, "trials": trials}.items():
        if count is not None:
            check_count(option, count, 1)
    people, length = participants or chosen.participants, trials or chosen.trials
    within_row_limit(f"Design {name}", people * length * (2 if retest else 1))
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(chosen.build(rng, people, length))
    if retest and retest not in frame:
        later = pd.DataFrame(chosen.build(rng, people, length))
        for header in later.columns.intersection(["trial", "run"]):
            later[header] += frame[header].max()
        both = pd.concat([frame.assign(**{retest: 1}), later.assign(**{retest: 2})])
        frame = both.sort_values("participant", kind="stable", ignore_index=True)
    return frame.assign(simulated=True)
