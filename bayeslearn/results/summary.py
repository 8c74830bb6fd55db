"""Tables of estimates."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.engine.parameters import Parameter
from bayeslearn.errors import InputError, check_share
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.results.posterior import PAIR, coefficient_draws, limit_of, with_pairs

_DRIFT_REACHED = ("drift_reached", "|v|")


def _describe(draws: np.ndarray, interval: float) -> dict[str, np.ndarray]:
    """Of (chain, draw, quantity) draws: the median, an equal-tailed interval, mean and SD."""
    check_share("interval", interval)
    flat = draws.reshape(draws.shape[0] * draws.shape[1], -1)
    median, lower, upper = np.quantile(flat, [0.5, (1 - interval) / 2, (1 + interval) / 2], axis=0)
    mean, sd = flat.mean(axis=0), flat.std(axis=0, ddof=1)
    return {"median": median, "lower": lower, "upper": upper, "mean": mean, "sd": sd}


def _symbols(parameters: dict[str, Parameter], posterior: xr.Dataset) -> dict[str, str]:
    symbols = {name: parameter.symbol for name, parameter in parameters.items()}
    symbols |= {
        str(x): y.symbol for x, y in posterior.items() if "symbol" in y.attrs and y.ndim > 2
    }
    return symbols | dict([_DRIFT_REACHED] if _DRIFT_REACHED[0] in posterior else [])


def group_table(
    parameters: dict[str, Parameter],
    posterior: xr.Dataset,
    convergence: dict[str, list[float]],
    interval: float,
) -> pd.DataFrame:
    """A row for each group median, spread between people, and level of an effect."""
    parts = []
    for name, symbol in _symbols(parameters, posterior).items():
        link = parameters[name].link if name in parameters else ""
        spread = "SD between people" + ("" if link == "identity" else f" ({link} scale)")
        quantities = {"group": "group median", "spread": spread, "level": "group median"}
        for suffix, quantity in (quantities | {"effect_spread": f"effect's {spread}"}).items():
            if (variable := posterior.get(f"{name}_{suffix}")) is None:
                continue
            conditions = list(variable[variable.dims[2]].values) if variable.ndim > 2 else [""]
            labels = [f"{variable.name}[{x}]" if x else variable.name for x in conditions]
            columns = {"parameter": name, "symbol": symbol, "quantity": quantity}
            estimates = {"condition": conditions} | _describe(variable.values, interval)
            parts.append(pd.DataFrame(columns | estimates, index=labels))
    return pd.concat(parts).join(_checks(convergence)).rename_axis("variable")


def individual_table(
    parameters: dict[str, Parameter], posterior: xr.Dataset, interval: float
) -> pd.DataFrame:
    """A row for each participant and parameter."""
    people = posterior["participant"].values
    parts = [
        pd.DataFrame(
            {"participant": people, "parameter": name, "symbol": symbol}
            | _describe(posterior[name].values, interval)
        )
        for name, symbol in _symbols(parameters, posterior).items()
    ]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def correlation_table(
    posterior: xr.Dataset, convergence: dict[str, list[float]], interval: float
) -> pd.DataFrame:
    """A row for each pair of correlated parameters: between people, on their link scales."""
    if "correlation" not in posterior:
        raise InputError("This fit has no correlations. Fit a group with correlated=True.")
    draws = with_pairs(posterior)["correlation"]
    pairs = itertools.combinations(posterior[PAIR[0]].values.tolist(), 2)
    labels = pd.Index([f"correlation[{x}]" for x in draws["pair"].values], name="variable")
    table = pd.DataFrame(list(pairs), labels, list(PAIR)).assign(
        **_describe(draws.values, interval)
    )
    return table.join(_checks(convergence))


def reliability_table(
    parameters: dict[str, Parameter],
    posterior: xr.Dataset,
    convergence: dict[str, list[float]],
    interval: float,
) -> pd.DataFrame:
    """A row for each parameter and pair of sessions: the correlation of people's true values."""
    if "session" not in posterior.dims:
        raise InputError('This fit has no reliabilities. Fit a group with retest="session".')
    pairs = list(itertools.combinations(posterior["session"].values.tolist(), 2))
    ends = [f"[{x}]" for x in posterior["session_pair"].values] if len(pairs) > 1 else [""]
    parts = [
        pd.DataFrame(
            [(name, parameter.symbol, *pair) for pair in pairs],
            [f"{name}_reliability{end}" for end in ends],
            ["parameter", "symbol", "session", "session_other"],
        ).assign(**_describe(posterior[f"{name}_reliability"].values, interval))
        for name, parameter in parameters.items()
        if f"{name}_reliability" in posterior
    ]
    return pd.concat(parts).join(_checks(convergence)).rename_axis("variable")


def effect_table(likelihood: Likelihood, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
    """A row for each effect, on the link scale: a level against its factor's first, or a slope
    `per` SD of a covariate or per unit of a signal. Any slope is also given per unit."""
    rows = []

    def add(name: str, term: str, label: str, draws: np.ndarray, per: str, sd: float) -> None:
        found = {key: x[0] for key, x in _describe(draws, interval).items()}
        per_unit = (found[key] / sd for key in ("median", "lower", "upper"))
        parameter, positive = likelihood.kernel_parameters[name], (draws > 0).mean()
        about = name, parameter.symbol, term, label, parameter.link, per
        rows.append((*about, *found.values(), positive, *per_unit))

    for name, effects in likelihood.effects.items():
        for x in effects.differences:
            draws = posterior[f"{name}_effect"].values @ x.group_weights[1:]
            add(name, x.term, x.label, draws, "" if np.isnan(x.sd) else "SD", x.sd)
    for stage in likelihood.model.stages:
        if stage.shifts and (slope := f"{stage.parameters[0].name}_group") in posterior:
            name, signal = stage.shifts
            add(name, signal, signal, posterior[slope].values, "unit", 1.0)
    names = "parameter symbol term effect link per median lower upper mean sd probability_positive"
    names += " median_per_unit lower_per_unit upper_per_unit"
    return pd.DataFrame(rows, columns=names.split())


def condition_table(likelihood: Likelihood, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
    """A row for each participant, parameter and within-person condition."""
    people, limit = posterior["participant"].values, likelihood.limit
    coefficients, names = coefficient_draws(likelihood, posterior), [*likelihood.kernel_parameters]

    columns = ["participant", "parameter", "symbol", "condition", "median", "lower", "upper"]
    parts = []
    for name, parameter in likelihood.parameters.items():
        for level in likelihood.effects[name].own_levels:
            own = coefficients[..., likelihood.columns[name]]
            draws = parameter.from_link(own @ level.own_weights)
            if limit.size and name == names[int(limit[0])]:
                bound = limit_of(likelihood, coefficients)
                draws = (np.minimum if limit[2] > 0 else np.maximum)(draws, bound)
            about = dict(zip(columns, (people, name, parameter.symbol, level.label), strict=False))
            parts.append(pd.DataFrame(about | _describe(draws, interval)))
    if not parts:
        return pd.DataFrame(columns=[*columns, "mean", "sd"])
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def _checks(convergence: dict[str, list[float]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(convergence, "index", columns=["r_hat", "ess_bulk", "ess_tail"])


def contrast_table(
    parameters: dict[str, Parameter], posterior: xr.Dataset, interval: float
) -> pd.DataFrame:
    """Differences between group medians: all pairs of up to five levels, else against the first."""
    rows = []
    for name, parameter in parameters.items():
        if (levels := posterior.get(f"{name}_level")) is None:
            continue
        labels, terms = levels[f"{name}_condition"].values, levels[f"{name}_factors"].values
        alone = levels.coords.get(f"{name}_alone", xr.DataArray([""] * len(labels))).values
        for term in dict.fromkeys(terms):
            members = np.flatnonzero(terms == term)
            for first, second in itertools.combinations(members, 2):
                if len(members) <= 5 or first == members[0]:
                    difference = levels.values[..., second] - levels.values[..., first]
                    estimates = {k: x[0] for k, x in _describe(difference, interval).items()}
                    contrast = f"{labels[second]} minus {labels[first]}"
                    row = (name, parameter.symbol, contrast, *estimates.values())
                    few = [lone_person(labels[i], alone[i]) for i in (second, first) if alone[i]]
                    rows.append((*row, (difference > 0).mean(), " ".join(few)))
    names = ("parameter", "symbol", "contrast", "median", "lower", "upper", "mean", "sd")
    return pd.DataFrame(rows, columns=[*names, "probability_positive", "note"])


def lone_person(level: str, participant: str) -> str:
    return f"{level} is one person, participant {str(participant)!r}."
