"""The unit by which a model divides payoffs, and the value at which options start."""

from dataclasses import replace

import numpy as np

from bayeslearn.catalogue.model import Model
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.tasks.simulated import draw_schedule
from bayeslearn.errors import InputError

_FEW = 0.02  # the share of payoffs below which they can be strays
_GAP = 0.25  # of the others' span, that sets strays apart from a long tail


def settled(model: Model, trials: CodedTrials) -> Model:
    """The model with the defaults that these trials give it. It keeps them on other trials."""
    if "reward" not in model.learner.needs or model.initial_value is not None:
        return model
    payoffs = trials.payoffs
    if trials.task == "categories":
        payoffs = np.array([0.0, 1.0])
    elif np.isnan(payoffs).all():  # a design, whose responses are still to be drawn
        payoffs = draw_schedule(trials, np.random.default_rng(0)).payoffs
    payoffs = np.sort(payoffs[~np.isnan(payoffs)])
    size = np.abs(payoffs[payoffs != 0]).mean() if payoffs.any() else 1.0
    unit, start = 10.0 ** round(np.log10(size)), 0.0
    if model.learner.reward_unit == "span":
        low, high = _without_strays(payoffs)
        if np.ptp(payoffs) > 1.5 * (high - low) > 0:
            _require_both(model, trials, payoffs, low, high)
        else:
            low, high = payoffs[0], payoffs[-1]
        unit, start = high - low or unit, (low + high) / 2
    start = start if trials.initial_value is None else trials.initial_value
    return replace(model, reward_unit=model.reward_unit or float(unit), initial_value=float(start))


def _without_strays(payoffs: np.ndarray) -> tuple[float, float]:
    """The range of sorted payoffs, less the few that lie beyond a wide gap at either end."""
    few = int(np.ceil(_FEW * len(payoffs))) - 1
    last = len(payoffs) - 1
    gaps = np.flatnonzero(np.diff(payoffs) > _GAP * (payoffs[last - few] - payoffs[few]))
    below, above = gaps[gaps < few], gaps[gaps >= last - few]
    return payoffs[below[-1] + 1 if below.size else 0], payoffs[above[0] if above.size else last]


def _require_both(
    model: Model, trials: CodedTrials, payoffs: np.ndarray, low: float, high: float
) -> None:
    has_start = trials.initial_value is not None or "initial_value" not in model.constants
    if model.reward_unit is None or not (has_start or "initial_value" in model.fixed):
        strays = payoffs[(payoffs < low) | (payoffs > high)]
        raise InputError(
            f"{trials.source}: most payoffs lie between {low:g} and {high:g}, but {len(strays)} do "
            f"not, such as {strays[0]:g}, so {model.name} cannot take its units from their span. "
            f"If they are real, give both values: reward_unit={high - low:g} and "
            f'fixed={{"initial_value": {(low + high) / 2:g}}} (--reward-unit {high - low:g} '
            f"--fix initial_value={(low + high) / 2:g})."
        )
