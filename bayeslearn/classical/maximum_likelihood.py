"""Maximum likelihood, one person at a time."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import Bounds, minimize

from bayeslearn.catalogue.model import Model
from bayeslearn.classical.ascent import ascend
from bayeslearn.classical.space import Space
from bayeslearn.classical.starts import Starts, check_starts
from bayeslearn.data.coded import KIND_NAMES
from bayeslearn.errors import InputError, check_cores
from bayeslearn.execution import in_threads
from bayeslearn.inference.fittable import check_fittable
from bayeslearn.inference.likelihood import Likelihood, bind
from bayeslearn.seeds import chosen_seed

if TYPE_CHECKING:
    from bayeslearn.results.result import Fit

STARTS = 30
_SEARCHES_AT_ONCE = 1000
_NO_WORSE = 1e-7  # in log-likelihood
_ANALYSIS = "maximum_likelihood"


def fit_ml(
    model: str | Model,
    trials: Any,
    *,
    starts: int = STARTS,
    seed: int | None = 0,
    cores: int | None = None,
) -> pd.DataFrame:
    """Each participant's maximum-likelihood estimates, within `Parameter.bounds`.

    The columns are the parameters on their natural scale, with one such as `boundary[block=2]`
    for each level of an effect; `log_likelihood`; `n_trials` n, those scored; `n_parameters` k;
    `bic` = k ln n - 2 ln L; `aic` = 2k - 2 ln L; `on_bound`; and `bounded`, which names the
    estimates that are on a bound.

    Args:
        starts: searches per person. Chow et al. used 100.
        seed: places the starts. One seed gives the same estimates on any number of cores.
        cores: threads; by default, as many as there are cores.
    """
    check_starts(starts)
    check_cores(cores)
    return _estimate(bind(model, trials), starts, chosen_seed(seed), cores)


def of_fit(fit: Fit, cores: int | None = None) -> pd.DataFrame | None:
    """`fit_ml` for a fit's model and trials, kept with the fit.

    None where `fit_ml` refuses, as when parameters are shared or differ between groups.
    """
    if _ANALYSIS not in fit.analyses:
        try:
            table = _estimate(fit.likelihood, STARTS, 0, cores)
        except InputError:
            return None
        # Labels can hold characters that a variable's name cannot.
        numbers = table.drop(columns=["n_trials", "n_parameters", "on_bound", "bounded"])
        fit.analyses[_ANALYSIS] = xr.Dataset(
            {
                "value": (("participant", "quantity"), numbers.to_numpy()),
                "n_trials": ("participant", table["n_trials"].to_numpy()),
                "n_parameters": ("participant", table["n_parameters"].to_numpy()),
                "bounded": ("participant", table["bounded"].to_numpy(str)),
            },
            {"quantity": numbers.columns.to_numpy(str)},
        )
    kept = fit.analyses[_ANALYSIS]
    table = pd.DataFrame(kept["value"].values, columns=kept["quantity"].values.tolist())
    others = {name: kept[name].values.tolist() for name in ("n_trials", "n_parameters", "bounded")}
    table = table.assign(**others, on_bound=lambda x: x["bounded"] != "")
    return _arranged(table, fit.likelihood)


def _estimate(likelihood: Likelihood, count: int, seed: int, cores: int | None) -> pd.DataFrame:
    check_fittable(likelihood)
    space, people = Space(likelihood), likelihood.people
    starts = Starts(space, count, np.random.default_rng(seed))
    _ = likelihood.program  # compiled once, before the threads need it

    def search(batch: np.ndarray) -> np.ndarray:
        return _search(space, starts.of(batch), batch)

    # Batches do not depend on the cores, so neither does any rounding within them.
    lengths = np.diff(likelihood.trials.offsets)
    size = max(1, int(_SEARCHES_AT_ONCE / count / max(1, lengths.mean() / 300)))
    points = np.vstack(list(in_threads(search, np.split(people, people[size::size]), cores)))

    table = space.estimates(points, people[:, None])
    scored = likelihood.trials.per_person(likelihood.trials.scored)
    table = table.assign(log_likelihood=likelihood.totals(space.coefficients(points)))
    deviance, k = -2 * table["log_likelihood"].where(scored > 0), table["n_parameters"]
    table = table.assign(
        n_trials=scored, bic=deviance + k * np.log(scored.clip(1)), aic=deviance + 2 * k
    )
    return _arranged(table, likelihood)


def _arranged(table: pd.DataFrame, likelihood: Likelihood) -> pd.DataFrame:
    last = ["log_likelihood", "n_trials", "n_parameters", "bic", "aic", "on_bound", "bounded"]
    table = table[[*table.columns.drop(last), *last]]
    table = table.set_axis(pd.Index(likelihood.trials.participants, name="participant"))
    table.attrs = {"model": likelihood.model.name, "kind": KIND_NAMES[likelihood.model.kind]}
    return table


def _search(space: Space, starts: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Climb from every start, and take each person's best on to its peak by L-BFGS-B."""
    box = space.low, space.high
    best, _ = ascend(space.log_likelihood, starts, people, *box)
    inside = space.within_limit(best, people)
    if (inside != best).any():
        best, _ = ascend(space.log_likelihood, np.stack([best, inside], axis=1), people, *box)
    peaks = np.array([_finish(space, *pair) for pair in zip(best, people[:, None], strict=True)])
    return space.onto_bounds(peaks, lambda x: space.log_likelihood(x, people)[0], _NO_WORSE)


def _finish(space: Space, start: np.ndarray, person: np.ndarray) -> np.ndarray:
    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        height, gradient = space.log_likelihood(point[None], person)
        return min(-height[0], 1e300), -gradient[0]

    box, options = Bounds(space.low, space.high), {"gtol": 1e-3}
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=box, options=options).x
