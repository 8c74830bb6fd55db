"""The hierarchical model in PyMC.

Everything that tells one model or experiment from another enters as data, so a single compiled
graph serves them all.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayeslearn.engine.interface import Experiment
from bayeslearn.engine.program import Program
from bayeslearn.inference.approximation import Maps
from bayeslearn.inference.hierarchy import SPREAD_SHAPE, Hierarchy, centres
from bayeslearn.ops.hierarchy import LogLikelihood, LogWeights, SumByOwner, Whiten

_HIERARCHY = (
    *("loading", "offset", "mean_location", "mean_scale"),
    *("spread_mean", "spread_placement", "fixed_spread", "varying"),
)
_ANCHOR = ("matrices", "vectors", "ridge", "constants")
_REGIONS = ("region_centres", "region_precisions", "region_heights")


def model_data(hierarchy: Hierarchy, maps: Maps | None) -> dict[str, np.ndarray]:
    arrays = hierarchy.likelihood.program._asdict()
    arrays |= arrays.pop("trials")._asdict()
    arrays |= {name: getattr(hierarchy, name) for name in _HIERARCHY}
    arrays["owner"] = maps.anchor.owner if maps else hierarchy.likelihood.people
    arrays["threads"] = np.array([1])
    if maps:
        arrays |= {name: getattr(maps.anchor, name) for name in _ANCHOR}
        arrays |= dict(zip(_REGIONS, maps.regions, strict=True), signs=maps.signs)
    arrays["loading"] = hierarchy.loading[arrays["owner"]]
    return {name: np.require(array, requirements=["C", "W"]) for name, array in arrays.items()}


def assemble(data: dict[str, Any]) -> tuple[Any, Any, Any, Any]:
    """Add priors and likelihood to the current model, from tensors for `model_data`'s arrays.

    Returns the means, all spreads, each row's coefficients, and each row's share of its person.
    Without whitening maps, people are non-centred and have a row each.
    """
    means = pm.Normal("means", data["mean_location"], data["mean_scale"])
    estimated = pm.Gamma("spreads", alpha=SPREAD_SHAPE, beta=SPREAD_SHAPE / data["spread_mean"])
    spreads = data["fixed_spread"] + (data["spread_placement"] * estimated).sum(axis=1)
    centre, owner = centres(data["offset"], data["loading"], means), data["owner"]

    shape = (data["offsets"].shape[0] - 1, data["varying"].shape[0])
    whitened = "signs" in data
    z = pm.Flat("whitened", shape=shape) if whitened else pm.Normal("residuals", shape=shape)
    residuals, terms = pt.zeros_like(centre)[:, data["varying"]].set(z[owner]), 0.0
    if whitened:
        residuals, log_jacobian, *_ = Whiten().outputs(
            centre, spreads, residuals * data["signs"][:, None], *(data[x] for x in _ANCHOR)
        )
        terms = pm.logp(pm.Normal.dist(), residuals).sum(axis=1) + log_jacobian

    coefficients = centre + spreads * residuals
    program = (data[x] for x in (*Program._fields[:-1], *Experiment._fields))
    terms += LogLikelihood().outputs(coefficients, owner, data["threads"], *program)[0]
    if whitened:
        terms += LogWeights().outputs(coefficients, owner, *(data[x] for x in _REGIONS))[0]
    people, shares = SumByOwner().outputs(terms, owner)
    pm.Potential("people", people.sum())
    return means, spreads, coefficients, shares
