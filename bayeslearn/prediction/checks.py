"""Predictive checks: the experiment is simulated many times, and summarised as the data are."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.designs import DESIGNS
from bayeslearn.data.limits import within_limit
from bayeslearn.data.trials import Trials, read_trials
from bayeslearn.errors import InputError, check_count
from bayeslearn.inference.likelihood import Likelihood, bind
from bayeslearn.inference.new_trials import NewTrials, bind_new
from bayeslearn.prediction import new_data, result, statistics
from bayeslearn.prediction.behaviour import Behaviour, is_one_step_ahead, observed, simulations
from bayeslearn.prediction.grouped import average, central_interval, ratio, variance
from bayeslearn.prediction.layout import Layout
from bayeslearn.prediction.parameters import posterior_draws, table_coefficients
from bayeslearn.prediction.result import Prediction
from bayeslearn.prediction.terminal import terminal_strengths
from bayeslearn.results.result import Fit

_USUAL_DRAWS, _FEWEST_DRAWS, _MOST_DRAWS = 100, 40, 10_000  # a 95% interval needs 39
_TRIAL_BUDGET = 10_000_000  # simulated trials, beyond which there are fewer draws
_TERMINAL_DRAWS = 20
_ANALYSIS = "prediction"


@overload
def predict(
    fits: Fit,
    *,
    trials: Any = ...,
    draws: int | None = ...,
    by: str | Sequence[str] = ...,
    blocks: int | None = ...,
    seed: int | None = ...,
) -> Prediction: ...
@overload
def predict(
    fits: Sequence[Fit],
    *,
    trials: Any = ...,
    draws: int | None = ...,
    by: str | Sequence[str] = ...,
    blocks: int | None = ...,
    seed: int | None = ...,
) -> list[Prediction]: ...
def predict(
    fits: Fit | Sequence[Fit],
    *,
    trials: Any = None,
    draws: int | None = None,
    by: str | Sequence[str] = (),
    blocks: int | None = None,
    seed: int | None = None,
) -> Prediction | list[Prediction]:
    """Posterior predictive checks of a fit, or of each in a list.

    Without options, the result is kept in `fit.analyses` and saved with the fit.

    Args:
        trials: others than were fitted. People who were not fitted are drawn from the group.
        draws: how many simulations; by default 100, and down to 40 where they are slow.
        by: a column, or several, to group trials by in place of the cue.
        blocks: cut each run into this many stretches, in place of the file's blocks.
        seed: by default, the fit's.
    """
    if isinstance(fits, list | tuple):
        return [
            predict(x, trials=trials, draws=draws, by=by, blocks=blocks, seed=seed) for x in fits
        ]
    if not isinstance(fits, Fit):
        raise InputError(f"predict takes a fit or a list of fits, not a {type(fits).__name__}.")
    if trials is not None:
        return Prediction(
            check_new(fits, bind_new(fits.likelihood, trials), draws, by, blocks, seed)
        )
    usual = draws is None and blocks is None and seed is None and not by
    if usual and _ANALYSIS in fits.analyses:
        return Prediction(fits.analyses[_ANALYSIS])
    draws, seed = _draw_count(fits.likelihood, draws), fits.seed if seed is None else seed
    coefficients = posterior_draws(fits, draws)
    data = _check(fits.likelihood, coefficients, result.POSTERIOR, draws, by, blocks, seed)
    if usual:
        fits.analyses[_ANALYSIS] = data
    return Prediction(data)


def check_new(
    fit: Fit,
    new: NewTrials,
    draws: int | None = None,
    by: str | Sequence[str] = (),
    blocks: int | None = None,
    seed: int | None = None,
) -> xr.Dataset:
    draws, seed = _draw_count(new.likelihood, draws), fit.seed if seed is None else seed
    drawn = new_data.coefficients(fit, new, draws, _stream(seed, b"people"))
    return _check(new.likelihood, drawn, result.POSTERIOR, draws, by, blocks, seed)


def predict_prior(
    model: str | Model,
    trials: Any,
    *,
    draws: int | None = None,
    by: str | Sequence[str] = (),
    blocks: int | None = None,
    seed: int = 0,
) -> Prediction:
    """The checks of `predict` before any fit: each simulation draws a group and its people from
    the priors.

    For a design's name or a bare schedule, one simulation at typical values stands in for the data.
    """
    if not isinstance(trials, Trials | CodedTrials) and not (
        isinstance(trials, str) and trials in DESIGNS
    ):
        trials = read_trials(trials)
    if isinstance(trials, str) or (isinstance(trials, Trials) and trials.is_schedule):
        trials = new_data.simulate(model, trials, seed=seed)
    likelihood, rng = bind(model, trials), _stream(seed, b"people")
    population, draws = Population(likelihood), _draw_count(likelihood, draws)
    drawn = np.array(
        [population.draw_people(rng, population.draw_group(rng)) for _ in range(draws)]
    )
    return Prediction(_check(likelihood, drawn, result.PRIOR, draws, by, blocks, seed))


def predict_ml(
    model: str | Model,
    trials: Any,
    estimates: pd.DataFrame,
    *,
    draws: int | None = None,
    by: str | Sequence[str] = (),
    blocks: int | None = None,
    seed: int = 0,
) -> Prediction:
    """The checks of `predict` from each person's point estimates, as `fit_ml` gives them.

    The intervals then hold only the noise of responding.
    """
    likelihood = bind(model, trials)
    point, draws = table_coefficients(likelihood, estimates)[None], _draw_count(likelihood, draws)
    return Prediction(_check(likelihood, point, result.MAXIMUM_LIKELIHOOD, draws, by, blocks, seed))


def _draw_count(likelihood: Likelihood, asked: int | None) -> int:
    if asked is None:
        return int(np.clip(_TRIAL_BUDGET // len(likelihood.trials), _FEWEST_DRAWS, _USUAL_DRAWS))
    check_count("draws", asked, 2)
    within_limit("draws", asked, _MOST_DRAWS, "simulations", "A few hundred are enough.")
    return asked


def _stream(seed: int, purpose: bytes) -> np.random.Generator:
    """Data simulated with the same seed must not share these random numbers."""
    check_count("seed", seed, 0)
    return np.random.default_rng([seed, *purpose])


def _check(
    likelihood: Likelihood,
    coefficients: np.ndarray,
    origin: str,
    draws: int,
    by: str | Sequence[str],
    blocks: int | None,
    seed: int,
) -> xr.Dataset:
    """Simulate from the (draw, person, coefficient) `coefficients` in turn, `draws` times."""
    trials, grid = likelihood.trials, Layout(likelihood.trials, by, blocks)
    summaries = statistics.summaries(grid)
    histograms = next((x for x in summaries if isinstance(x, statistics.Histograms)), None)

    def summarise(behaviour: Behaviour) -> statistics.Named:
        return _merged(summary(behaviour) for summary in summaries)

    rng = _stream(seed, b"predict")
    seen = summarise(observed(trials))
    stacks = {name: np.empty((draws, *np.shape(x))) for name, (_, x) in seen.items()}
    variables, counts = _merged(summary.constants() for summary in summaries), np.zeros(())
    repeated = (coefficients[draw % len(coefficients)] for draw in range(draws))
    for draw, behaviour in enumerate(simulations(likelihood, repeated, rng)):
        for name, (_, values) in summarise(behaviour).items():
            stacks[name][draw] = values
        if histograms:
            counts = counts + histograms.counts(behaviour.response)

    for name, (dims, values) in seen.items():
        variables[name] = ("value", *dims), np.stack([values, *_spread(stacks[name])])
    own = [(x, stacks[name]) for name, (dims, x) in seen.items() if "participant" in dims]
    variables["misfit"] = ("participant",), _misfit(own)
    if histograms:
        variables["own_predicted"] = ("participant", "cue", "bin"), statistics.shares(counts)
        some = coefficients[:: max(1, len(coefficients) // _TERMINAL_DRAWS)]
        terminal = terminal_strengths(likelihood, some, grid.cues).astype(np.float32)
        if terminal.shape[2] > 1:
            variables["terminal"] = ("participant", "cue", "node"), terminal
        else:
            variables["terminal"] = ("participant", "cue"), terminal[..., 0]
    attrs = {
        "model": likelihood.model.name,
        "kind": trials.kind,
        "parameters": origin,
        "draws": draws,
        "simulated": int(trials.simulated),
        "one_step_ahead": int(is_one_step_ahead(likelihood)),
    }
    coords = _merged(summary.coords for summary in summaries) | {"value": list(result.VALUES)}
    return xr.Dataset(variables, coords, attrs | _merged(summary.attrs for summary in summaries))


def _merged[T](parts: Iterable[dict[str, T]]) -> dict[str, T]:
    return {name: value for part in parts for name, value in part.items()}


def _spread(stack: np.ndarray) -> np.ndarray:
    """(mean, lower, upper); NaN for a cell that most simulations leave empty."""
    spread = np.stack([average(stack), *central_interval(stack, result.INTERVAL)])
    return np.where(np.isfinite(stack).mean(axis=0) >= 0.5, spread, np.nan)


def _misfit(pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Each person's root mean square z score, with equal weight for each statistic."""
    parts = []
    for seen, stack in pairs:
        # With the observation among the simulations, a z score stays finite when they all agree.
        together = np.concatenate([seen[None], stack])
        squares = ratio((seen - average(together)) ** 2, variance(together).round(14))
        parts.append(average(squares.reshape(len(seen), -1).T))
    return np.sqrt(average(np.array(parts)))
