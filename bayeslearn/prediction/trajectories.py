"""What the learner held on every trial, for use as regressors."""

import numpy as np
import pandas as pd

from bayeslearn.errors import check_count, check_share
from bayeslearn.prediction.grouped import central_interval
from bayeslearn.prediction.parameters import posterior_draws
from bayeslearn.results.result import Fit

_HELD = 2_000_000  # draws x trials of one quantity that are in memory at once


def trajectories(fit: Fit, *, draws: int = 200, interval: float = 0.95) -> pd.DataFrame:
    """Each trial's signals: those that the learner records, its prediction, and any `drift`.

    A column holds the posterior mean; `<name>_lower` and `<name>_upper` bound an equal-tailed
    interval. Rows and index are the input's, with NaN for rows that are not trials. `strength`
    is the learner's signal before the trial's feedback, and positive values favour category A.
    With more than two options there is a `value_<label>` for each instead. A signal is NaN on
    trials where it was not recorded, as `prediction_error` is without feedback.
    """
    check_count("draws", draws, 2)
    check_share("interval", interval)
    likelihood, coefficients = fit.likelihood, posterior_draws(fit, draws)
    width = max(1, _HELD // len(coefficients))
    columns: dict[str, np.ndarray] = {}
    for people, rows in likelihood.chunks(min(width // 2 * len(likelihood.rounding), 200_000) or 1):
        # A very long record is run again for each stretch of it, so that memory stays bounded.
        for start in range(0, rows.stop - rows.start, width):
            held: dict[str, list[np.ndarray]] = {}
            for draw in coefficients:
                values = likelihood.values(draw[people], people)
                for name, x in likelihood.signals(values, rows).items():
                    held.setdefault(name, []).append(x[start : start + width].copy())
            for name, parts in held.items():
                stack = np.array(parts)
                summaries = (stack.mean(axis=0), *central_interval(stack, interval))
                for suffix, x in zip(("", "_lower", "_upper"), summaries, strict=True):
                    column = columns.setdefault(name + suffix, np.empty(len(fit.trials)))
                    column[rows][start : start + width] = x
    return fit.trials.aligned({name: x for name, x in columns.items() if not np.isnan(x).all()})
