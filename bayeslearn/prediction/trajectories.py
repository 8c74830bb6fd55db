"""What the learner held on every trial, for use as regressors."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import check_count, check_share
from bayeslearn.prediction.grouped import central_interval
from bayeslearn.prediction.parameters import posterior_draws
from bayeslearn.results.result import Fit

_HELD = 2_000_000  # draws x trials of one quantity that are in memory at once


def trajectories(
    fit: Fit, *, draws: int = 200, interval: float = 0.95, columns: str | Iterable[str] = ()
) -> pd.DataFrame:
    """Each trial's signals: those that the learner records, its prediction, and any `drift`.

    A column holds the posterior mean; `<name>_lower` and `<name>_upper` bound an equal-tailed
    interval. Rows and index are the input's, with NaN for rows that are not trials. `strength`
    is the learner's signal before the trial's feedback, and positive values favour category A.
    With more than two options there is a `value_<label>` for each instead. A signal is NaN on
    trials where it was not recorded, as `prediction_error` is without feedback. A learner of
    options also has `chosen_value` and `unchosen_value`, the mean of the others on offer.
    `columns` of the input, such as onsets, are put before the signals.
    """
    check_count("draws", draws, 2)
    check_share("interval", interval)
    own = input_columns(fit.trials, [columns] if isinstance(columns, str) else columns)
    likelihood, coefficients = fit.likelihood, posterior_draws(fit, draws)
    width = max(1, _HELD // len(coefficients))
    signals: dict[str, np.ndarray] = {}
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
                    column = signals.setdefault(name + suffix, np.empty(len(fit.trials)))
                    column[rows][start : start + width] = x
    recorded = {name: x for name, x in signals.items() if not np.isnan(x).all()}
    return beside(own, fit.trials.aligned(recorded))


def input_columns(trials: CodedTrials, names: Iterable[str]) -> pd.DataFrame:
    """In the input's row order."""
    return trials.aligned({x: trials.column(x, "to put beside signals:").to_numpy() for x in names})


def beside(own: pd.DataFrame, signals: pd.DataFrame) -> pd.DataFrame:
    """Row by row. The user's columns keep their names."""
    renamed = signals.rename(columns={name: f"{name}_recorded" for name in own})
    return pd.concat([own, renamed.set_axis(own.index)], axis="columns")
