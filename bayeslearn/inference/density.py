"""The log posterior and its gradient as one compiled function of the sampler's coordinates."""

import timeit
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace, rewrite_graph

from bayeslearn.engine.shapes import skewed
from bayeslearn.inference.approximation import Approximation, Regions
from bayeslearn.inference.group import group_map
from bayeslearn.inference.pymc_model import assemble, model_data
from bayeslearn.ops.hierarchy import LogWeights

_MODE_REGIONS = ("mode_centres", "mode_precisions", "mode_heights")
_LEAST_SHARE = 5e-4  # seconds of work that are worth handing to another thread


def _unwhiten_group(position: Any, data: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The means, the log spreads, and the log Jacobian up to a constant; see `group_map`."""
    straightened, slopes, _ = skewed.py_func(position, data["group_skew"])
    offsets, count = (data["group_root"] * straightened).sum(axis=1), data["mean_location"].shape[0]
    widening = 1 + (data["group_funnel"] * pt.expm1(2 * offsets[count:])).sum(axis=1)
    means = data["group_centre"][:count] + offsets[:count] * pt.sqrt(widening)
    means += (data["group_drift"] * pt.expm1(offsets[count:])).sum(axis=1)
    log_jacobian = pt.log(slopes).sum() + pt.log(widening).sum() / 2
    return means, data["group_centre"][count:] + offsets[count:], log_jacobian


def _log_share_of_mode(group: Any, data: dict[str, Any]) -> Any:
    """How far this map serves these values of the group, and the constant of its Jacobian."""
    centres, precisions, heights = (data[name] for name in _MODE_REGIONS)
    points, owner = pt.zeros_like(centres) + group, pt.zeros_like(heights, dtype="int64")
    log_weights, _ = LogWeights().outputs(points, owner, centres, precisions, heights)
    return log_weights[data["mode"][0]] + pt.log(pt.diag(data["group_root"])).sum()


@cache
def _compile(inputs: tuple[tuple[str, str, int], ...]) -> Callable:
    """Compiled once a process for all models and data, where nutpie would recompile for each."""
    data = {
        name: pt.tensor(name, dtype=dtype, shape=(None,) * rank) for name, dtype, rank in inputs
    }
    with pm.Model(check_bounds=False) as model:
        *_, coefficients, shares = assemble(data)
    log_density: Any = model.logp()
    rows = model.replace_rvs_by_values([coefficients, shares])

    position = pt.dvector("position")
    n_group = data["group_centre"].shape[0]
    means, log_spreads, log_jacobian = _unwhiten_group(position[:n_group], data)
    group = pt.concatenate([means, log_spreads])
    z = position[n_group:].reshape((data["offsets"].shape[0] - 1, data["varying"].shape[0]))
    values = dict(zip(model.value_vars, (means, log_spreads, z), strict=True))
    log_density, *rows = graph_replace([log_density, *rows], values)
    if "mode" in data:
        log_jacobian += _log_share_of_mode(group, data)
    log_density = rewrite_graph(
        log_density + log_jacobian, include=("local_remove_check_parameter",)
    )

    gradient: Any = pt.grad(log_density, position)
    function = pytensor.function(
        [position, *data.values()],
        [log_density, gradient, group, *rows],
        mode="NUMBA",
        on_unused_input="ignore",
    )
    # Chains are threads, so the graph must run without the interpreter's lock.
    return numba.njit(function.vm.jit_fn.py_func, nogil=True, cache=True, error_model="numpy")


class Density:
    """The posterior in whitened coordinates, where it is close to a standard normal.

    One evaluation shares its likelihoods among up to `cores` threads, if it is slow enough to gain.
    With `among`, the regions of several modes and this one's index, it is only that mode's part.
    """

    def __init__(
        self, approximation: Approximation, cores: int = 1, among: tuple[Regions, int] | None = None
    ) -> None:
        hierarchy = approximation.hierarchy
        data = model_data(hierarchy, approximation.maps())
        self._owner = data["owner"]
        data |= {name: x.copy(order="C") for name, x in group_map(approximation).items()}
        if among:
            data |= dict(zip(_MODE_REGIONS, among[0], strict=True), mode=np.array([among[1]]))
        self._function = _compile(tuple((k, x.dtype.name, x.ndim) for k, x in data.items()))
        self._data = tuple(data.values())
        self.approximation = approximation
        self.size = len(approximation.group) + len(hierarchy.loading) * len(hierarchy.varying)
        middle = np.zeros(self.size)
        self.evaluate(middle)  # loads the machine code before any thread needs it
        if cores > 1:
            seconds = min(timeit.repeat(lambda: self.evaluate(middle), number=1, repeat=3))
            data["threads"][0] = min(cores, seconds // _LEAST_SHARE)

    @property
    def rows(self) -> int:
        """How many single-person likelihoods one evaluation takes."""
        return len(self._owner)

    def evaluate(self, position: np.ndarray) -> tuple:
        """The log density and its gradient, followed by what `draw` needs."""
        return self._function(position, *self._data)

    def draw(self, evaluated: tuple, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The group's means and log spreads, and the coefficients of one row for each person."""
        _, _, group, coefficients, shares = evaluated
        people = np.arange(self._owner[-1] + 1)
        if self.rows == len(people):
            return group, coefficients
        # Each person's shares sum to 1, so person p's rows cover p to p + 1 of the running total.
        picks = people + rng.uniform(1e-9, 1 - 1e-9, len(people))
        return group, coefficients[np.searchsorted(np.cumsum(shares), picks)]
