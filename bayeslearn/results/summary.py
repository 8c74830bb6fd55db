"""Tables of estimates. Each level yields labels and (chain, draw, ...) draws for some rows."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.errors import InputError, check_share, unknown
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.results.posterior import PAIR, coefficient_draws, with_pairs

type Rows = Iterator[tuple[dict[str, Any], np.ndarray]]

_ENDS = ["median", "lower", "upper"]
_ESTIMATES, _CHECKS = [*_ENDS, "mean", "sd"], ["r_hat", "ess_bulk", "ess_tail"]
_PER_UNIT, _POSITIVE = [f"{x}_per_unit" for x in _ENDS], "probability_positive"


def table(
    level: str, likelihood: Likelihood, posterior: xr.Dataset, convergence: dict, interval: float
) -> pd.DataFrame:
    """`convergence` has `_CHECKS` for each of the group's variables."""
    if level not in _LEVELS:
        raise unknown("level", level, _LEVELS)
    check_share("interval", interval)
    (rows, before, after), parts = _LEVELS[level], []
    for labels, draws in rows(likelihood, posterior):
        flat = draws.reshape(draws.shape[0] * draws.shape[1], -1)
        ends = np.quantile(flat, [0.5, (1 - interval) / 2, (1 + interval) / 2], axis=0)
        values = *ends, flat.mean(axis=0), flat.std(axis=0, ddof=1), (flat > 0).mean(axis=0)
        columns = dict(zip([*_ESTIMATES, _POSITIVE], values, strict=True))
        columns |= zip(_PER_UNIT, ends / labels.get("units", 1), strict=True)
        parts.append(pd.DataFrame(labels | columns))
    found = pd.concat(parts) if parts else pd.DataFrame(columns=["parameter"])
    found["symbol"] = found["parameter"].map(_symbols(likelihood))
    if "variable" in found:
        found = found.set_index("variable").join(pd.DataFrame(convergence, _CHECKS).T)
    else:  # with each participant's rows together
        found = found.sort_index(kind="stable").reset_index(drop=True)
    return found.reindex(columns=[*before.split(), *_ESTIMATES, *after])


def _symbols(likelihood: Likelihood) -> dict[str, str]:
    symbols = {name: parameter.symbol for name, parameter in likelihood.kernel_parameters.items()}
    symbols |= {x.name: x.symbol for x in likelihood.model.products}
    return symbols | {"drift_reached": "|v|"}


def _variables(variable: xr.DataArray) -> dict[str, list]:
    conditions = list(variable[variable.dims[2]].values) if variable.ndim > 2 else [""]
    labels = [f"{variable.name}[{x}]" if x else variable.name for x in conditions]
    return {"variable": labels, "condition": conditions}


def _group(likelihood: Likelihood, posterior: xr.Dataset) -> Rows:
    """Each group median, spread between people, and level of an effect."""
    for name in _symbols(likelihood):
        link = likelihood.parameters[name].link if name in likelihood.parameters else ""
        spread = "SD between people" + ("" if link == "identity" else f" ({link} scale)")
        quantities = {"group": "group median", "spread": spread, "level": "group median"}
        for suffix, quantity in (quantities | {"effect_spread": f"effect's {spread}"}).items():
            if (x := posterior.get(f"{name}_{suffix}")) is not None:
                yield {"parameter": name, "quantity": quantity} | _variables(x), x.values


def _individual(likelihood: Likelihood, posterior: xr.Dataset) -> Rows:
    for name in (name for name in _symbols(likelihood) if name in posterior):
        labels = {"participant": posterior["participant"].values, "parameter": name}
        yield labels, posterior[name].values


def _conditions(likelihood: Likelihood, posterior: xr.Dataset) -> Rows:
    """Each participant's value in each within-person condition."""
    people, coefficients = posterior["participant"].values, coefficient_draws(likelihood, posterior)
    for name, parameter in likelihood.parameters.items():
        for level in likelihood.effects[name].own_levels:
            own = coefficients[..., likelihood.columns[name]] @ level.own_weights
            draws = likelihood.as_used(name, parameter.from_link(own), coefficients)
            yield {"participant": people, "parameter": name, "condition": level.label}, draws


def _correlations(likelihood: Likelihood, posterior: xr.Dataset) -> Rows:
    """Each pair of correlated parameters: between people, on their link scales."""
    if "correlation" not in posterior:
        raise InputError("This fit has no correlations. Fit a group with correlated=True.")
    draws = with_pairs(posterior)["correlation"]
    pairs = itertools.combinations(posterior[PAIR[0]].values.tolist(), 2)
    yield dict(zip(PAIR, zip(*pairs, strict=True), strict=True)) | _variables(draws), draws.values


def _reliability(likelihood: Likelihood, posterior: xr.Dataset) -> Rows:
    """Each parameter and pair of sessions: the correlation of people's true values."""
    if "session" not in posterior.dims:
        raise InputError('This fit has no reliabilities. Fit a group with retest="session".')
    first, other = zip(*itertools.combinations(posterior["session"].values, 2), strict=True)
    for name in likelihood.parameters:
        if (x := posterior.get(f"{name}_reliability")) is not None:
            labels = {"parameter": name, "session": first, "session_other": other}
            yield labels | _variables(x), x.values


def _effects(likelihood: Likelihood, posterior: xr.Dataset) -> Rows:
    """Each effect, on the link scale: a level against its factor's first, or a slope `per` SD of a
    covariate or per unit of a signal. Any slope is also given per unit."""

    def about(name: str, term: str, effect: str, per: str, units: float) -> dict[str, Any]:
        labels = {"parameter": name, "term": term, "effect": effect, "per": per, "units": units}
        return labels | {"link": likelihood.kernel_parameters[name].link}

    for name, effects in likelihood.effects.items():
        for x in effects.differences:
            draws = posterior[f"{name}_effect"].values @ x.group_weights[1:]
            yield about(name, x.term, x.label, "" if np.isnan(x.sd) else "SD", x.sd), draws
    for stage in likelihood.model.stages:
        if stage.shifts and (slope := f"{stage.parameters[0].name}_group") in posterior:
            name, signal = stage.shifts
            yield about(name, signal, signal, "unit", 1.0), posterior[slope].values


def _contrasts(likelihood: Likelihood, posterior: xr.Dataset) -> Rows:
    """Differences between group medians: all pairs of up to five levels, else against the first."""
    for name, effects in likelihood.effects.items():
        for term in dict.fromkeys(level.term for level in effects.levels):
            draws = posterior[f"{name}_level"].values
            members = [(i, x) for i, x in enumerate(effects.levels) if x.term == term]
            pairs = list(itertools.combinations(members, 2))
            for (i, first), (k, second) in pairs[: len(members) - 1 if len(members) > 5 else None]:
                note = " ".join(lone_person(x.label, x.alone) for x in (second, first) if x.alone)
                labels = {"parameter": name, "contrast": f"{second.label} minus {first.label}"}
                yield labels | {"note": note}, draws[..., k] - draws[..., i]


def lone_person(level: str, participant: str) -> str:
    return f"{level} is one person, participant {str(participant)!r}."


_LEVELS = {  # the rows, and the columns before and after the estimates
    "group": (_group, "parameter symbol quantity condition", _CHECKS),
    "individual": (_individual, "participant parameter symbol", []),
    "conditions": (_conditions, "participant parameter symbol condition", []),
    "effects": (_effects, "parameter symbol term effect link per", [_POSITIVE, *_PER_UNIT]),
    "contrasts": (_contrasts, "parameter symbol contrast", [_POSITIVE, "note"]),
    "correlations": (_correlations, "parameter parameter_other", _CHECKS),
    "reliability": (_reliability, "parameter symbol session session_other", _CHECKS),
}
