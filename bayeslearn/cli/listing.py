"""The catalogue, as text."""

import tomllib

from bayeslearn.catalogue.configure import model as configured
from bayeslearn.catalogue.named import MODELS
from bayeslearn.data.coded import KIND_NAMES
from bayeslearn.data.designs import DESIGNS
from bayeslearn.study.shipped import shipped_studies


def catalogue() -> str:
    parts = {
        f"Models of {words}": {x.name: x.description for x in MODELS.values() if x.kind == kind}
        for kind, words in KIND_NAMES.items()
    }
    parts["Designs"] = {name: design.description for name, design in DESIGNS.items()}
    parts["Studies"] = {
        name: tomllib.loads(path.read_text(encoding="utf-8")).get("title", "")
        for name, path in shipped_studies().items()
    }
    ending = (
        "Add +rounding to a model of ratings for people who give round numbers.\n"
        "`bayeslearn models NAME` shows a model's parameters and priors."
    )
    return "\n\n".join([*(_listed(title, rows) for title, rows in parts.items()), ending])


def one_model(name: str) -> str:
    model = configured(name)
    meanings = {key: x.meaning for key, x in model.kernel_parameters().items()}
    parts = {
        "Estimated": {key: meanings[key] for key in model.parameters()},
        "Estimated on request, with --include": {key: meanings[key] for key in model.constants},
    }
    return "\n\n".join([repr(model), *(_listed(title, x) for title, x in parts.items() if x)])


def _listed(title: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows), default=0)
    return "\n".join([title, *(f"  {name:{width}}  {text}" for name, text in rows.items())])
