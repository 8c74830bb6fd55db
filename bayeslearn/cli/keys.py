"""Flags as the keys of a study."""

import itertools
import re
from argparse import Namespace
from typing import Any

from bayeslearn.errors import InputError
from bayeslearn.study.schema import Changes, Reading, Sampler

_HEADERS = ("carry", "require")


def given(flags: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(flags, name)) not in (None, [])}


def _grouped(pairs: list[tuple[str, Any]]) -> dict[str, list]:
    return {name: [x for key, x in pairs if key == name] for name, _ in pairs}


def reading(flags: Namespace) -> dict[str, Any]:
    keys = given(flags, *Reading.model_fields)
    for name in keys.keys() & {"rt_window", "scale", "labels", "missing", "positions", *_HEADERS}:
        keys[name] = list(itertools.chain(*keys[name]))
    if flags.columns:
        keys["columns"] = _grouped(flags.columns)
    if flags.keep:
        keys["keep"] = {x: list(itertools.chain(*kept)) for x, kept in _grouped(flags.keep).items()}
    return keys


def sampling(flags: Namespace) -> dict[str, Any]:
    return given(flags, "seed") | {"sampler": given(flags, *Sampler.model_fields)}


def _common(flags: Namespace) -> dict[str, Any]:
    priors: dict[str, dict[str, float]] = {}
    for label, value in flags.priors:
        name, *key = re.split(r"\.(?![^[]*\])", label, maxsplit=1)  # a column's name may hold dots
        priors.setdefault(name, {})["".join(key) or "median"] = value
    changes = given(flags, "models", *Changes.model_fields) | {
        "fixed": dict(flags.fixed),
        "ceilings": dict(flags.ceilings),
        "effects": _grouped(flags.effects),
        "priors": priors,
    }
    return changes | reading(flags) | sampling(flags)


def fit_study(flags: Namespace) -> dict[str, Any]:
    experiment = {"data": flags.data, "quantiles": {} if flags.quantiles else None}
    asked = {"marginal_likelihood": True} if flags.marginal_likelihood else {}
    return _common(flags) | {
        "experiments": [experiment | given(flags, "held_out")],
        "analyses": asked | {name.replace("-", "_"): False for name in flags.skip},
    }


def recovery_study(flags: Namespace) -> dict[str, Any]:
    check = flags.check or ("models" if len(flags.models) > 1 else "parameters")
    sizes = given(flags, "participants", "trials")
    section = {"parameters": "recovery", "models": "model_recovery"}.get(check, check)
    if all(len(counts) == 1 for counts in sizes.values()):
        sizes = {name: counts[0] for name, counts in sizes.items()}
    elif check == "parameters":
        section = "sweep"
    else:
        raise InputError("A sweep over sizes recovers parameters. Add --check parameters.")
    options = given(flags, "replicates", "method", "truth", "interval")
    return _common(flags) | {"design": flags.design, section: options | sizes}
