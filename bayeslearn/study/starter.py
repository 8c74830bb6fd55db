"""A commented study file for a user's data."""

import json
import os
import textwrap
from pathlib import Path
from typing import Any

from bayeslearn.catalogue.configure import model as configured
from bayeslearn.data.coded import KIND_NAMES
from bayeslearn.data.scales import heaping
from bayeslearn.data.trials import Trials
from bayeslearn.data.wording import counted
from bayeslearn.errors import InputError
from bayeslearn.inference.suitability import suitable_models

_TIMED = {
    "deadline": ("2.0", "seconds; a missed response is scored as no response by then"),
    "rt_window": ("[0.2, 2.0]", "seconds; times outside it are censored"),
}
_RATED = {"scale": ("[0, 100]", "the lowest and highest possible response, and the step if any")}
_ANY = {"keep": ('{ phase = ["learning"] }', "read only these rows")}


def starter_study(trials: Trials, data: list[str], file: Path) -> str:
    """The text of `file`, which fits two rival models to the trials read from `data`."""
    if trials.is_schedule:
        raise InputError(f"{trials.source} has no responses to fit. Try `bayeslearn simulate`.")
    suitable = suitable_models(trials)
    coded = trials.coded(suitable[0].kind if suitable else trials.kind)
    if not suitable:
        raise InputError(coded.no_categories or f"No named model suits {trials.source}.")
    suitable = [model for model in suitable if model.kind == coded.kind]
    rounding = "+rounding" if heaping(coded) else ""
    chosen = [model.name + rounding for model in suitable[:2]]
    parameter = next(iter(configured(chosen[0]).parameters(coded.scale).values()))
    paths = [_seen_from(file.parent, path) for path in data]
    options = trials.options
    if "people" in options:
        options["people"] = _seen_from(file.parent, options["people"])
    used = {role: x for role, x in trials.roles.items() if role in coded.roles or role == "rt"}
    columns = {"participant": ""} | used
    columns |= {role: "" for role, x in options.pop("columns", {}).items() if not x}
    examples = {"timed-choice": _TIMED, "rating": _RATED, "choice": {}}[coded.kind] | _ANY
    size = f"{counted(len(coded), 'trial')} of {counted(len(coded.participants), 'participant')}"
    lines = [
        *_comment(f"Run this with: bayeslearn run {file.name}"),
        f"title = {_toml(trials.source)}",
        "seed = 1",
        "",
        *_comment(f"These models suit the data: {', '.join(x.name for x in suitable)}."),
        *_comment("Responses are heaped on round numbers, hence +rounding." * bool(rounding)),
        f"models = {_toml(chosen)}",
        "",
        "# Changes to every model that has the parameter. `bayeslearn models NAME` lists them.",
        f"# fixed = {{ {parameter.name} = {parameter.prior.median:g} }}",
        f'# shared = ["{parameter.name}"]',
        f'# effects = {{ {parameter.name} = "condition" }}',
        f"# priors.{parameter.name} = {{ median = {parameter.prior.median:g}, sd = 0.5 }}",
        "",
        "[[experiments]]",
        *_comment(f"{size}, read as {KIND_NAMES[coded.kind]}."),
        *(line for note in coded.notes for line in _comment(note)),
        f"data = {_toml(paths if len(paths) > 1 else paths[0])}  # seen from this file",
        *(f"{key} = {_toml(value)}" for key, value in options.items()),
        *(f"# {key} = {x}  # {why}" for key, (x, why) in examples.items() if key not in options),
        "",
        "[experiments.columns]",
        *(f"{role} = {_toml(header)}" for role, header in columns.items()),
    ]
    return "\n".join([*lines, ""])


def _seen_from(folder: Path, path: str) -> str:
    whole = Path(path).expanduser().is_absolute()
    return Path(path if whole else os.path.relpath(path, folder)).as_posix()


def _comment(text: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return [f"# {line}" for line in textwrap.wrap(printable, 96, break_on_hyphens=False)]


def _toml(value: Any) -> str:
    """JSON's text, numbers and lists are TOML's too, but for infinity."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
