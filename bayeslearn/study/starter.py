"""A commented study file for a user's data."""

import json
import os
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from bayeslearn.catalogue.configure import model as configured
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.named import MODELS
from bayeslearn.data.coded import KIND_NAMES, Kind
from bayeslearn.data.ratings import heaping
from bayeslearn.data.trials import Trials
from bayeslearn.data.wording import counted
from bayeslearn.errors import InputError
from bayeslearn.inference.suitability import check_suits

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
    coded = trials.coded(trials.kind)
    if coded.no_go >= 0 and coded.deadline is None:
        coded = trials.coded("choice")
    suitable = _suitable(trials, coded.kind) or (
        _suitable(trials, "choice") if coded.labels else []
    )
    if not suitable:
        raise InputError(coded.no_categories or f"No named model suits {trials.source}.")
    rounding = "+rounding" if heaping(coded) else ""
    chosen = [model.name + rounding for model in suitable[:2]]
    parameter = next(iter(configured(chosen[0]).parameters(coded.scale).values()))
    paths = [_seen_from(file.parent, path) for path in data]
    options = trials.options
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


def _suitable(trials: Trials, kind: Kind) -> list[Model]:
    """The named models that can read the trials, with those made for their task first."""
    coded, models = trials.coded(kind), []
    for model in (model for model in MODELS.values() if model.kind == kind):
        with suppress(InputError):
            check_suits(model, coded)
            models.append(model)
    return sorted(models, key=lambda model: model.learner.task != coded.task)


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
