"""How each trial enters the likelihood, and why."""

from dataclasses import replace

import numpy as np

from bayeslearn.data.cells import Labels
from bayeslearn.data.coded import CodedTrials
from bayeslearn.status import FAST, SCORED, SLOW, UNSCORED

NO_RESPONSE = "no response"
OFF_SCALE = "response off the scale"
NO_TIME = "no response time"
TOO_SLOW = "slower than the limit"
TOO_FAST = "faster than the limit"


def with_status(
    trials: CodedTrials, rt: np.ndarray | None = None, given: np.ndarray | None = None
) -> CodedTrials:
    """With each response's status, the time at which it is scored, and the column `reason`.

    `rt` is None where times are not modelled. `given` are ratings as they stand in the file.
    """
    missed = np.isnan(trials.response)
    if rt is None:
        status, time = np.where(missed, UNSCORED, SCORED), np.full(len(trials), np.nan)
    else:
        fastest, slowest = trials.rt_window or (0.0, np.inf)
        slowest = min(slowest, trials.deadline or np.inf)
        waited = np.minimum(trials.deadline or np.where(rt > 0, rt, np.nan), slowest)
        time = np.where(missed, waited, np.clip(rt, fastest, slowest))
        cases = [np.isnan(time), missed | (rt > slowest), rt < fastest]
        status = np.select(cases, [UNSCORED, SLOW, FAST], SCORED)
    if trials.no_go >= 0:
        status[trials.choice == trials.no_go] = SCORED
    odd = np.flatnonzero(status != SCORED)
    causes = {
        NO_RESPONSE: missed[odd] if given is None else np.isnan(given[odd]),
        OFF_SCALE: missed[odd],
        TOO_SLOW: status[odd] == SLOW,
        TOO_FAST: status[odd] == FAST,
        NO_TIME: status[odd] == UNSCORED,
    }
    codes = np.full(len(status), -1, dtype=np.int8)
    codes[odd] = np.argmax(list(causes.values()), axis=0)
    reason = Labels(codes, tuple(causes)).text()
    return replace(trials, status=status, time=time).with_columns(reason=reason)
