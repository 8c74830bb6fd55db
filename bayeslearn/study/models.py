"""The models that a study names."""

from collections.abc import Iterable
from typing import Any

from bayeslearn.catalogue.configure import model as configured
from bayeslearn.catalogue.formulas import split_effect
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.named import MODELS
from bayeslearn.errors import InputError, unknown
from bayeslearn.study.schema import Changes, ModelKeys, Study


class Models:
    """Makes the study's models. Within an experiment, a name can also be one of the study's own."""

    def __init__(self, study: Study) -> None:
        self._study, self._named = study, dict[str, Model]()
        made = list(map(self.one, study.models))
        self._named = {model.name: model for model in _distinct(made)}
        lists = [x.models + (x.quantiles.models if x.quantiles else []) for x in study.experiments]
        self._plain = made + [self.one(keys) for listed in lists for keys in listed]
        self._check_changes()

    def one(self, keys: ModelKeys) -> Model:
        """Without the changes that the study makes to all the models that it fits."""
        options = keys.given()
        base = options.pop("base")
        if base not in self._named and base.split("+")[0].strip() not in MODELS:
            raise unknown("model", base, dict.fromkeys([*self._named, *MODELS]))
        return configured(self._named.get(base, base), **options)

    def to_fit(self, *choices: list[ModelKeys]) -> tuple[Model, ...]:
        """The first of the lists that is not empty, or else the study's own."""
        listed = next(filter(None, choices), None)
        plain = map(self.one, listed) if listed else self._named.values()
        if not (models := _distinct(map(self._changed, plain))):
            raise InputError('No model is named. Add a line such as models = ["delta-diffusion"].')
        return models

    def _changed(self, model: Model) -> Model:
        """A change applies wherever its parameter is estimated, unless the model has its own."""
        study = self._study
        absent = model.additions.keys() - model.parameters().keys() - set(model.included)
        switched_off = [x for x in study.include if x in absent]
        model = configured(model, include=switched_off)
        free = model.parameters()
        fixed = {x: value for x, value in study.fixed.items() if x in _fixable(model)}
        changes: dict[str, Any] = {
            "fixed": fixed,
            "shared": [x for x in study.shared if x in free],
            "ceilings": {x: top for x, top in study.ceilings.items() if x in free} | model.ceilings,
            "priors": {
                x: prior | model.priors.get(x, {}) for x, prior in study.priors.items() if x in free
            },
            "effects": {
                x: list(dict.fromkeys(filter(None, [model.effects.get(x), *columns])))
                for x, columns in study.effects.items()
                if x in free
            },
            "retest": model.retest or study.retest,
            "round_to": (model.round_to or study.round_to) if "rounding" in free else None,
        }
        if "reward" in model.learner.needs:
            changes["reward_unit"] = model.reward_unit or study.reward_unit
        model = configured(model, **changes)
        own = model.effect_priors
        model = configured(
            model,
            fixed={x: value for x, value in study.fixed.items() if model.has_effect(x)},
            priors={x: y | own.get(x, {}) for x, y in study.priors.items() if model.has_effect(x)},
        )
        if model.correlated or not study.correlated:
            return model
        varying = [x for x in model.parameters() if x not in model.shared]
        named = [x for x in varying if study.correlated is True or x in study.correlated]
        return configured(model, correlated=named) if len(named) > 1 else model

    def _check_changes(self) -> None:
        """A change that applies to no model is a mistake."""
        study, changes = self._study, self._study.given(Changes)
        known = dict.fromkeys(
            x for model in self._plain for x in model.kernel_parameters() | model.additions
        )
        estimated = {x for model in self._plain for x in model.parameters()} | {*study.include}
        if "round_to" in changes:
            changes["round_to"] = ["rounding"]
        paid = ["reward" in model.learner.needs for model in self._plain]
        if "reward_unit" in changes and paid and not any(paid):
            raise InputError("No model reads payoffs, so `reward_unit` would change nothing.")
        for key, names in changes.items() if self._plain else ():
            for name in names if isinstance(names, list | dict) else ():
                if key in ("fixed", "priors") and split_effect(name):
                    if not any(self._changed(model).has_effect(name) for model in self._plain):
                        raise InputError(f"No model has {name}, so `{key}` would change nothing.")
                    continue
                if name not in known:
                    raise unknown(f"parameter in `{key}`:", name, known)
                if name not in estimated and not (key == "fixed" and self._can_fix(name)):
                    raise InputError(
                        f"No model estimates {name}, so `{key}` would change nothing. "
                        f"Estimate it with `include`, or leave it out."
                    )

    def _can_fix(self, name: str) -> bool:
        values = {model.constants[name] for model in self._plain if name in model.constants}
        return values == {self._study.fixed[name]} or any(name in _fixable(x) for x in self._plain)


def _fixable(model: Model) -> set[str]:
    """What is estimated, and where values start, which every such learner must be told."""
    return {*model.parameters(), *({"initial_value"} & model.additions.keys() - model.fixed.keys())}


def _distinct(models: Iterable[Model]) -> tuple[Model, ...]:
    models = tuple(models)
    check_distinct("models", [model.name for model in models])
    return models


def check_distinct(what: str, names: list[str]) -> None:
    """Names become those of files, in which case may not count."""
    folded = [name.casefold() for name in names]
    if repeated := [name for name in names if folded.count(name.casefold()) > 1]:
        raise InputError(f"Two {what} are called {repeated[0]!r}. Give each its own `name`.")
