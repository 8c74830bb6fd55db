"""The catalogue, as text."""

import tomllib

from bayeslearn.catalogue.configure import model as configured
from bayeslearn.catalogue.named import MODELS
from bayeslearn.data.coded import KIND_NAMES
from bayeslearn.data.designs import DESIGNS
from bayeslearn.data.trials import Trials
from bayeslearn.inference.suitability import suitable_models
from bayeslearn.study.source import shipped_studies


def catalogue() -> str:
    parts: dict[str, dict[str, str]] = {}
    for x in MODELS.values():
        title = f"Models of {x.learner.task}" + ", with response times" * (x.kind == "timed-choice")
        parts.setdefault(title, {})[x.name] = x.description
    parts = dict(sorted(parts.items()))
    parts["Designs"] = {name: design.description for name, design in DESIGNS.items()}
    parts["Studies"] = {
        name: tomllib.loads(path.read_text(encoding="utf-8")).get("title", "")
        for name, path in shipped_studies().items()
    }
    ending = (
        "`bayeslearn models NAME` shows a model's parameters and priors, and what can be added to\n"
        "it: q-choice+stickiness, say, or distributed+rounding for people who give round numbers."
    )
    return "\n\n".join([*(_listed(title, rows) for title, rows in parts.items()), ending])


def suitable(trials: Trials) -> str:
    parts: dict[str, dict[str, str]] = {}
    for x in suitable_models(trials):
        parts.setdefault(f"Models that suit these {KIND_NAMES[x.kind]}", {})[x.name] = x.description
    none = "No named model suits this file. Add --model NAME to see what one lacks."
    return "\n\n".join(_listed(title, rows) for title, rows in parts.items()) or none


def one_model(name: str) -> str:
    model = configured(name)
    estimated = {key: x.meaning for key, x in model.parameters().items()}
    absent = model.additions.keys() - estimated.keys() - set(model.included)
    added = {key: meaning for key, meaning in model.additions.items() if key in absent}
    parts = {"Estimated": estimated, "Added on request, with +NAME or --include": added}
    return "\n\n".join([repr(model), *(_listed(title, x) for title, x in parts.items() if x)])


def _listed(title: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows), default=0)
    return "\n".join([title, *(f"  {name:{width}}  {text}" for name, text in rows.items())])
