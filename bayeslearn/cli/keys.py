"""Flags as a whole study."""

from argparse import Namespace
from typing import Any

from bayeslearn.errors import InputError


def _common(flags: Namespace) -> dict[str, Any]:
    return flags.keys | flags.reading | {"sampler": flags.sampler}


def fit_study(flags: Namespace) -> dict[str, Any]:
    experiment = {"data": flags.data, "quantiles": {} if flags.quantiles else None}
    experiment |= {"held_out": flags.held_out} if flags.held_out else {}
    analyses = {"marginal_likelihood": True} if flags.marginal_likelihood else {}
    analyses |= {name.replace("-", "_"): False for name in flags.skip}
    return _common(flags) | {"experiments": [experiment], "analyses": analyses}


def recovery_study(flags: Namespace) -> dict[str, Any]:
    options = dict(flags.check)
    check = options.pop("check", "models" if len(flags.keys["models"]) > 1 else "parameters")
    section = {"parameters": "recovery", "models": "model_recovery"}.get(check, check)
    sizes = options.keys() & {"participants", "trials"}
    if all(len(options[name]) == 1 for name in sizes):
        options |= {name: options[name][0] for name in sizes}
    elif check == "parameters":
        section = "sweep"
    else:
        raise InputError("A sweep over sizes recovers parameters. Add --check parameters.")
    return _common(flags) | {"design": flags.design, section: options}
