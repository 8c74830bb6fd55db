"""The sampler's transport maps, kept with a fit so that its analyses need not find them again."""

import json
import math

import numpy as np
import xarray as xr

from bayeslearn.engine.transport import Maps
from bayeslearn.sampler.approximation import Approximation, Target

_ANALYSIS = "transport_maps"
_OTHERS = ("group", "covariance", "log_masses", "misfit")


def to_analyses(modes: list[Approximation], shares: np.ndarray) -> dict[str, xr.Dataset]:
    """Nothing if the draws are from several modes. It is one array, since each is slow to write."""
    if shares.max() < 1:
        return {}
    mode = modes[shares.argmax()]
    arrays = mode.maps._asdict() | {name: getattr(mode, name) for name in _OTHERS}
    layout = json.dumps({name: (x.shape, x.dtype.name) for name, x in arrays.items()})
    values = np.concatenate([x.ravel() for x in arrays.values()])
    return {_ANALYSIS: xr.Dataset({"value": ("place", values)}, attrs={"layout": layout})}


def from_analyses(analyses: dict[str, xr.Dataset], target: Target) -> Approximation | None:
    """None if there are none, or if a release with other maps made them."""
    layout = json.loads(analyses[_ANALYSIS].layout) if _ANALYSIS in analyses else {}
    if tuple(layout) != Maps._fields + _OTHERS:
        return None
    rest, arrays = analyses[_ANALYSIS]["value"].values, {}
    for name, (shape, kind) in layout.items():
        own, rest = np.split(rest, [math.prod(shape)])
        arrays[name] = own.reshape(shape).astype(kind)
    return Approximation(target, maps=Maps(*map(arrays.pop, Maps._fields)), **arrays)
