"""Which of the options on offer is the better one, or which category the likelier."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bayeslearn.data.coded import CodedTrials, in_slot
from bayeslearn.data.grouping import combined, first_rows
from bayeslearn.prediction.grouped import ratio

_DRIFTING = 0.1  # a correlation between an option's successive payoffs, around their mean
_AS_GOOD = 0.25  # of the range on offer; the Iowa task, for one, has two good decks
_RECENCY = 0.3  # the weight of the newest payoff


class Better(NamedTuple):
    label: np.ndarray  # for each trial, an index into `labels`; the first on offer where they tie
    as_good: np.ndarray  # (trial, slot): that label, and any others that are nearly as good
    worth: np.ndarray  # its expected payoff or, of a category, its probability
    lead: np.ndarray  # over the next best on offer
    basis: Literal["design", "run", "recent"]


def better_options(trials: CodedTrials) -> Better | None:
    """By the design's probabilities, or else by the feedback. None where neither says."""
    offered = trials.offered
    if not offered.size or trials.state_labels:
        return None
    basis: Literal["design", "run", "recent"] = "design"
    worth = trials.chances
    if not worth.size or np.isnan(worth[offered >= 0]).any():
        feedback = trials.payoffs
        if trials.scheduled.size:
            feedback = trials.scheduled - (
                trials.scheduled_loss if trials.scheduled_loss.size else 0
            )
        elif (trials.correct >= 0).any():
            is_correct = offered == trials.correct[:, None]
            feedback = np.where(trials.correct[:, None] >= 0, is_correct, np.nan)
        if np.isnan(feedback).all():
            return None
        worth, basis = _from_feedback(trials, feedback)
    worst = np.where(offered >= 0, worth, np.inf).min(axis=1)
    worth = np.where(offered >= 0, worth, -np.inf)
    second, best = np.sort(worth, axis=1)[:, -2:].T
    label = in_slot(offered, worth.argmax(axis=1), -1)
    close = worth > (best - _AS_GOOD * (best - worst))[:, None]
    return Better(label, np.where(close, offered, label[:, None]), best, best - second, basis)


def _from_feedback(
    trials: CodedTrials, feedback: np.ndarray
) -> tuple[np.ndarray, Literal["run", "recent"]]:
    """(trial, slot) expected payoffs: each option's mean in its run or, if payoffs drift, its
    recent ones. Those are earlier ones only, or the choice being judged would sway the verdict."""
    trial, slot = np.nonzero(trials.offered >= 0)
    option = combined(combined(*trials.cues.T)[trial], trials.offered[trial, slot])
    unit = combined(option, trials.run[trial])
    payoff, worth = pd.Series(feedback[trial, slot]), np.full(feedback.shape, np.nan)
    by_unit = payoff.groupby(unit)
    mean, count = by_unit.mean().to_numpy(), by_unit.count().to_numpy()

    residual = (payoff - mean[unit]).dropna()
    previous = residual.groupby(unit[residual.index]).shift()
    noise = (residual**2).sum() / max(len(residual) - (count > 0).sum(), 1)
    threshold = max(_DRIFTING, 3 / np.sqrt(previous.count() + 1))
    if (residual * previous).mean() > threshold * noise:
        recent = by_unit.ewm(alpha=_RECENCY, ignore_na=True).mean().droplevel(0).sort_index()
        worth[trial, slot] = recent.groupby(unit).shift().fillna(payoff.mean())
        return worth, "recent"

    # Options may be counterbalanced, but a run's few payoffs may also mislead. So each run's mean
    # is drawn towards that of all runs, as far as their differences could be chance.
    runs = pd.DataFrame({"mean": mean, "error": ratio(noise, count)})
    across = runs.groupby(option[first_rows(unit)])
    centre = across["mean"].transform("mean").fillna(payoff.mean())
    spread = (across["mean"].transform("var") - across["error"].transform("mean")).clip(lower=0)
    weight = (spread / (spread + runs["error"])).fillna(0)
    worth[trial, slot] = (centre + (weight * (mean - centre)).fillna(0)).to_numpy()[unit]
    return worth, "run"
