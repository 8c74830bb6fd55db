"""What the learner held on every trial, for use as regressors."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import check_count, check_share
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
    count = len(coefficients)
    signals = defaultdict[str, np.ndarray](lambda: np.full(len(fit.trials), np.nan))
    # As in `central_interval`. Only the draws at each end are held, however long a record is.
    rank, weight = divmod(max((1 - interval) / 2 * (count + 1) - 1, 0), 1)
    kept = int(rank) + 2
    floats = min(max(1, _HELD // count) * len(likelihood.rounding), 200_000)
    for people, rows in likelihood.chunks(floats):
        step = max(2 * kept, _HELD // (rows.stop - rows.start))
        totals, ends = dict[str, np.ndarray](), dict[str, np.ndarray]()
        for some in np.split(coefficients[:, people], range(step, count, step)):
            held: dict[str, list[np.ndarray]] = {}
            for draw in some:
                for name, x in likelihood.signals(likelihood.values(draw, people), rows).items():
                    held.setdefault(name, []).append(x.copy())
            for name, parts in held.items():
                totals[name] = sum(parts, totals.get(name, np.zeros(1)))
                ordered = np.sort(np.vstack([*parts, *ends.get(name, ())]), axis=0)
                ends[name] = np.delete(ordered, slice(kept, -kept), axis=0)
        for name, x in ends.items():
            lower, upper = ([1 - weight, weight] @ y[kept - 2 : kept] for y in (x, x[::-1]))
            for end, y in {"": totals[name] / count, "_lower": lower, "_upper": upper}.items():
                signals[name + end][rows] = y
    recorded = {name: x for name, x in signals.items() if not np.isnan(x).all()}
    return beside(own, fit.trials.aligned(recorded))


def input_columns(trials: CodedTrials, names: Iterable[str]) -> pd.DataFrame:
    """In the input's row order."""
    return trials.aligned({x: trials.column(x, "to put beside signals:").to_numpy() for x in names})


def beside(own: pd.DataFrame, signals: pd.DataFrame) -> pd.DataFrame:
    """Row by row. The user's columns keep their names."""
    renamed = signals.rename(columns={name: f"{name}_recorded" for name in own})
    return pd.concat([own, renamed.set_axis(own.index)], axis="columns")
