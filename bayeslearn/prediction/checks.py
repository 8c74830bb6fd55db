"""Predictive checks: the experiment is simulated many times, and summarised as the data are."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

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
from bayeslearn.prediction.behaviour import is_one_step_ahead, observed, simulations
from bayeslearn.prediction.grouped import average, central_interval, ratio, variance
from bayeslearn.prediction.layout import Layout
from bayeslearn.prediction.parameters import posterior_draws, table_coefficients
from bayeslearn.prediction.result import Prediction
from bayeslearn.prediction.terminal import terminal_strengths
from bayeslearn.results.result import Fit

_USUAL_DRAWS, _FEWEST_DRAWS, _MOST_DRAWS = 100, 40, 10_000  # a 95% interval needs 39
_TRIAL_BUDGET = 10_000_000  # simulated trials, beyond which there are fewer draws
_TERMINAL_DRAWS = 20


def predict(
    fits: Fit | Sequence[Fit],
    *,
    trials: Any = None,
    draws: int | None = None,
    by: str | Sequence[str] = (),
    blocks: int | None = None,
    seed: int | None = None,
) -> Any:
    """Posterior predictive checks: a `Prediction` for a fit, or a list of them for a list.

    Without options, the result is kept in `fit.analyses` and saved with the fit.

    Args:
        trials: others than were fitted. People who were not fitted are drawn from the group.
        draws: how many simulations; by default 100, and down to 40 where they are slow.
        by: a column, or several, to group trials by in place of the cue.
        blocks: cut each run into this many stretches, in place of the file's blocks.
        seed: by default, the fit's.
    """
    options: dict[str, Any] = {"draws": draws, "by": by, "blocks": blocks}
    if isinstance(fits, list | tuple):
        return [predict(fit, trials=trials, seed=seed, **options) for fit in fits]
    if not isinstance(fits, Fit):
        raise InputError(f"predict takes a fit or a list of fits, not a {type(fits).__name__}.")
    if trials is not None:
        return Prediction(check_new(fits, bind_new(fits.likelihood, trials), seed, **options))

    def drawn(count: int, _: np.random.Generator) -> np.ndarray:
        return posterior_draws(fits, count)

    own_seed = fits.seed if seed is None else seed
    check = partial(_check, fits.likelihood, drawn, result.POSTERIOR, own_seed, **options)
    is_usual = draws is None and blocks is None and seed is None and not by
    return Prediction(fits.kept("prediction", check) if is_usual else check())


def check_new(fit: Fit, new: NewTrials, seed: int | None = None, **options: Any) -> xr.Dataset:
    drawn, seed = partial(new_data.coefficients, fit, new), fit.seed if seed is None else seed
    return _check(new.likelihood, drawn, result.POSTERIOR, seed, **options)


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
    is_named = isinstance(trials, str) and trials in DESIGNS
    trials = trials if is_named or isinstance(trials, Trials | CodedTrials) else read_trials(trials)
    if is_named or (isinstance(trials, Trials) and trials.is_schedule):
        trials = new_data.simulate(model, trials, seed=seed)
    prior = Population(bind(model, trials))

    def drawn(count: int, rng: np.random.Generator) -> np.ndarray:
        return np.array([prior.draw_people(rng, prior.draw_group(rng)) for _ in range(count)])

    return Prediction(_check(prior.likelihood, drawn, result.PRIOR, seed, draws, by, blocks))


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
    point, origin = table_coefficients(likelihood, estimates)[None], result.MAXIMUM_LIKELIHOOD
    return Prediction(_check(likelihood, lambda *_: point, origin, seed, draws, by, blocks))


def _check(
    likelihood: Likelihood,
    drawn: Callable[[int, np.random.Generator], np.ndarray],
    origin: str,
    seed: int,
    draws: int | None = None,
    by: str | Sequence[str] = (),
    blocks: int | None = None,
) -> xr.Dataset:
    """Simulate `draws` times, from each in turn of the (draw, person, coefficient) `drawn`."""
    if draws is None:
        draws = int(np.clip(_TRIAL_BUDGET // len(likelihood.trials), _FEWEST_DRAWS, _USUAL_DRAWS))
    check_count("draws", draws, 2)
    within_limit("draws", draws, _MOST_DRAWS, "simulations", "A few hundred are enough.")
    check_count("seed", seed, 0)
    # Data simulated with the same seed must not share these random numbers.
    for_people, rng = (np.random.default_rng([seed, *x]) for x in (b"people", b"predict"))
    coefficients = drawn(draws, for_people)
    trials, grid = likelihood.trials, Layout(likelihood.trials, by, blocks)
    summarise, counts = statistics.Statistics(grid), np.zeros(())
    seen, variables = summarise(observed(trials)), summarise.constants
    stacks = {name: np.empty((draws, *np.shape(x))) for name, (_, x) in seen.items()}
    repeated = (coefficients[draw % len(coefficients)] for draw in range(draws))
    for draw, behaviour in enumerate(simulations(likelihood, repeated, rng)):
        for name, (_, values) in summarise(behaviour).items():
            stacks[name][draw] = values
        if trials.scale:
            counts = counts + statistics.binned(grid, trials.scale, behaviour.response)

    for name, (dims, values) in seen.items():
        variables[name] = ("value", *dims), np.stack([values, *_spread(stacks[name])])
    own = [(x, stacks[name]) for name, (dims, x) in seen.items() if "participant" in dims]
    variables["misfit"] = ("participant",), _misfit(own)
    if trials.scale:
        variables["own_predicted"] = statistics.OWN_BINS, statistics.shares(counts)
        some = coefficients[:: max(1, len(coefficients) // _TERMINAL_DRAWS)]
        terminal = terminal_strengths(likelihood, some, grid.cues).astype(np.float32)
        terminal = terminal if terminal.shape[2] > 1 else terminal[..., 0]
        variables["terminal"] = ("participant", "cue", "node")[: terminal.ndim], terminal
    attrs = {
        "model": likelihood.model.name,
        "kind": trials.kind,
        "parameters": origin,
        "draws": draws,
        "simulated": int(trials.simulated),
        "one_step_ahead": int(is_one_step_ahead(likelihood)),
    }
    coords = summarise.coords | {"value": list(result.VALUES)}
    return xr.Dataset(variables, coords, attrs | summarise.attrs)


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
