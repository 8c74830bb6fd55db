"""Behaviour by participant, block and cue, in the long form that an ANOVA takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.data.trials import Trials, read_trials
from bayeslearn.errors import check_count
from bayeslearn.inference.result import Fit
from bayeslearn.prediction import layout
from bayeslearn.prediction.behaviour import observed
from bayeslearn.prediction.grouped import Cells


def block_table(
    trials: Any, *, by: str | Sequence[str] = (), blocks: int | None = None
) -> pd.DataFrame:
    """A row for each participant, block and cue that occurs, from trials or from a fit's.

    `n_used` of the cell's `n_trials` have a response within the deadline and window, and enter
    its means. Cues and blocks are those of `predict`, but are never pooled.
    """
    coded = _coded(trials)
    if blocks is not None:
        check_count("blocks", blocks, 1)
    cues = layout.cue_groups(coded, by, pool=False)
    stretches = layout.block_groups(coded, blocks, pool=False)
    keys = (coded.person, stretches.codes, cues.codes)
    codes = combined(*keys)
    first = first_rows(codes)
    cells, (response, rt) = Cells.of(codes, len(first)), observed(coded)
    columns = {
        "participant": np.array(coded.participants)[keys[0][first]],
        "block": np.array(stretches.labels)[keys[1][first]],
        "cue": np.array(cues.labels)[keys[2][first]],
        "n_trials": np.bincount(codes),
        "n_used": cells.count(~np.isnan(response)).astype(int),
    }
    if coded.kind == "rating":
        means = {"mean_response": response, "mean_outcome": coded.outcome}
    else:
        agrees = response * layout.feedback_lean(coded)[0]
        means = {"chose_a": (1 + response) / 2, "chose_likelier": (1 + agrees) / 2}
        means |= {"mean_rt": rt} if coded.kind == "timed-choice" else {}
    table = pd.DataFrame(columns | {name: cells.mean(x) for name, x in means.items()})
    table = table.take(np.lexsort([key[first] for key in reversed(keys)])).reset_index(drop=True)
    return table.assign(simulated=True) if coded.simulated else table


def _coded(source: Any) -> CodedTrials:
    if isinstance(source, Fit):
        return source.trials
    if isinstance(source, CodedTrials):
        return source
    trials = source if isinstance(source, Trials) else read_trials(source)
    return trials.coded(trials.kind)
