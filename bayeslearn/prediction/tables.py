"""Behaviour by participant, block and cue, in the long form that an ANOVA takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.data.trials import Trials, read_trials
from bayeslearn.prediction.behaviour import observed
from bayeslearn.prediction.grouped import Cells
from bayeslearn.prediction.layout import Layout
from bayeslearn.prediction.statistics import trial_values
from bayeslearn.results.result import Fit


def block_table(
    trials: Any, *, by: str | Sequence[str] = (), blocks: int | None = None
) -> pd.DataFrame:
    """A row for each participant, block and cue that occurs, from trials or from a fit's.

    `n_used` of the cell's `n_trials` have a response within the deadline and window, and enter
    its means. Cues and blocks are those of `predict`, but are never pooled.
    """
    coded = trials.trials if isinstance(trials, Fit) else trials
    if not isinstance(coded, CodedTrials):
        read = trials if isinstance(trials, Trials) else read_trials(trials)
        coded = read.coded(read.kind)
    grid = Layout(coded, by, blocks, pool=False)
    cues, stretches = grid.cues, grid.blocks
    keys = (coded.person, stretches.codes, cues.codes)
    codes = combined(*keys)
    first = first_rows(codes)
    cells, behaviour = Cells.of(codes, len(first)), observed(coded)
    columns = {
        "participant": np.array(coded.participants)[keys[0][first]],
        "block": np.array(stretches.labels)[keys[1][first]],
        "cue": np.array(cues.labels)[keys[2][first]],
        "n_trials": np.bincount(codes),
        "n_used": cells.count(~np.isnan(behaviour.response)).astype(int),
    }
    means = trial_values(grid, behaviour) | ({"mean_outcome": coded.outcome} if coded.scale else {})
    table = pd.DataFrame(columns | {name: cells.mean(x) for name, x in means.items()})
    table = table.take(np.lexsort([key[first] for key in reversed(keys)])).reset_index(drop=True)
    return table.assign(simulated=True) if coded.simulated else table
