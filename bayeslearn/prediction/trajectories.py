"""What the learner held on every trial, for use as regressors."""

import numpy as np
import pandas as pd

from bayeslearn.data.coded import Scale
from bayeslearn.engine.interface import Sequence
from bayeslearn.errors import check_count, check_share
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.result import Fit
from bayeslearn.prediction.grouped import central_interval
from bayeslearn.prediction.parameters import posterior_draws

_HELD = 2_000_000  # draws x trials of one quantity that are in memory at once


def trajectories(fit: Fit, *, draws: int = 200, interval: float = 0.95) -> pd.DataFrame:
    """Each trial's `strength`, `prediction_error` and `drift`, as far as the model has them.

    A column holds the posterior mean; `<name>_lower` and `<name>_upper` bound an equal-tailed
    interval. Rows and index are the input's, with NaN for rows that are not trials. `strength`
    is the learner's signal before the trial's feedback, and positive values favour category A.
    `prediction_error` is NaN on trials without feedback.
    """
    check_count("draws", draws, 2)
    check_share("interval", interval)
    likelihood, coefficients = fit.likelihood, posterior_draws(fit, draws)
    width = max(1, _HELD // len(coefficients))
    columns: dict[str, np.ndarray] = {}
    for people, rows in likelihood.chunks(min(width // 2 * len(likelihood.rounding), 200_000) or 1):
        sequence = likelihood.sequence(rows)
        # A very long record is run again for each stretch of it, so that memory stays bounded.
        for start in range(0, rows.stop - rows.start, width):
            held: dict[str, list[np.ndarray]] = {}
            for draw in coefficients:
                values = likelihood.values(draw[people], people)
                for name, x in _signals(likelihood, sequence, values).items():
                    held.setdefault(name, []).append(x[start : start + width].copy())
            for name, parts in held.items():
                stack = np.array(parts)
                summaries = (stack.mean(axis=0), *central_interval(stack, interval))
                for suffix, x in zip(("", "_lower", "_upper"), summaries, strict=True):
                    column = columns.setdefault(name + suffix, np.empty(len(fit.trials)))
                    column[rows][start : start + width] = x
    return fit.trials.aligned(columns)


def _signals(likelihood: Likelihood, trials: Sequence, values: np.ndarray) -> dict[str, np.ndarray]:
    model, stages = likelihood.model, likelihood.run(trials, values)
    learner, signals = stages[0], {}
    if model.learner.signal == "nodes":
        signals = _node_summaries(
            learner.result, trials.outcome, likelihood.trials.scale or Scale()
        )
    elif model.learner.signal != "drift":
        paid = trials.reward + trials.response
        untaught = np.isnan(paid if "reward" in model.learner.needs else trials.outcome)
        errors = np.where(untaught, np.nan, learner.memory[: len(untaught)])
        signals = {"strength": learner.result[:, 0], "prediction_error": errors}
    if model.kind == "timed-choice":
        signals["drift"] = stages[-1].source[:, 0]
    return signals


def _node_summaries(
    strengths: np.ndarray, outcome: np.ndarray, scale: Scale
) -> dict[str, np.ndarray]:
    """The mean and SD of the scale's values, weighted by the positive part of each node's ΣV (or
    equally, before anything is learned), and ΣV at the node nearest to the outcome."""
    weights = np.maximum(strengths, 0)
    weights[~weights.any(axis=1)] = 1
    total, first, second = (weights @ np.vander(scale.values, 3, increasing=True)).T
    mean = first / total
    node = np.rint(np.nan_to_num(outcome - scale.low) / scale.step).clip(0, scale.points - 1)
    at_outcome = strengths[np.arange(len(node)), node.astype(int)]
    return {
        "strength": mean,
        "strength_sd": np.sqrt(np.maximum(second / total - mean**2, 0)),
        "prediction_error": outcome - mean,
        "strength_at_outcome": np.where(np.isnan(outcome), np.nan, at_outcome),
    }
