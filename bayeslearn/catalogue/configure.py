"""Turn a user's choices into a checked model."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from bayeslearn.catalogue.formulas import split_effect
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.named import MODELS
from bayeslearn.catalogue.stages import LEARNERS, rules_for
from bayeslearn.engine.parameters import Prior, checked_prior, positive
from bayeslearn.engine.stages import Learner, ResponseRule
from bayeslearn.errors import InputError, unknown


def model(
    base: str | Model | Learner,
    *,
    response: str | ResponseRule | None = None,
    include: str | Iterable[str] = (),
    fixed: Mapping[str, float] | None = None,
    shared: str | Iterable[str] = (),
    priors: Mapping[str, Prior | Mapping[str, float]] | None = None,
    effects: Mapping[str, str | Iterable[str]] | None = None,
    ceilings: Mapping[str, float] | None = None,
    round_to: float | None = None,
    reward_unit: float | None = None,
    correlated: bool | Iterable[str] | None = None,
    retest: str | None = None,
    name: str | None = None,
) -> Model:
    """A model from the catalogue, or a learner joined to a response rule, with your changes.

    Args:
        base: a model's name, a model or a learner. "distributed+rounding" is short for
            "distributed" with include="rounding".
        response: another response rule for the learner, or its name.
        include: parameters to estimate that the model otherwise fixes or leaves out.
        fixed: values on the natural scale, the same for everyone. An effect, named as in
            "boundary_effect[group]", can be fixed at 0.
        shared: parameters with one estimated value for everyone.
        priors: any of `median`, `sd` and `spread` for a parameter; see `Prior`. An effect's
            are all on the link scale, and "boundary_effect" names every effect on `boundary`.
        effects: the columns that a parameter varies with, as in "group * block + eeg". A
            term may instead be a signal that the learner records before the response.
        ceilings: another upper bound for a bounded parameter, such as `consistency`.
        round_to: the round numbers of `rounding` are the multiples of this.
        reward_unit: what payoffs are divided by. The learner's default depends on the file.
        correlated: parameters whose values correlate across people, or True for all.
        retest: the column of sessions. Each person has a value in each, learning restarts with
            each, and their correlation is estimated as `<name>_reliability`.
        name: what reports call the model.
    """
    include = _names(include)
    tables = {"fixed": fixed, "priors": priors, "effects": effects, "ceilings": ceilings}
    for option, table in tables.items():
        if table is not None and not hasattr(table, "items"):
            raise InputError(f"{option} must be a table with parameters' names as its keys.")
    if isinstance(base, str):
        catalogued, *suffixes = (part.strip() for part in base.split("+"))
        if catalogued not in MODELS and not (response and catalogued in LEARNERS):
            raise unknown("model", catalogued, MODELS)
        base, include = MODELS.get(catalogued) or LEARNERS[catalogued], (*suffixes, *include)
    chosen = _joined(base, response)
    if retest is not None and not (isinstance(retest, str) and retest):
        raise InputError(f"retest must name the column of sessions, not {retest!r}.")
    checked = {
        key: checked_prior(key, asdict(prior) if isinstance(prior, Prior) else prior)
        for key, prior in (priors or {}).items()
    }
    own_priors, effect_priors = _without_effects(checked)
    fixed, null_effects = _without_effects(fixed or {})
    formulas, covariates = _without_signals(chosen.learner, effects or {})
    kept_fixed = {key: value for key, value in chosen.fixed.items() if key not in include}
    configured = replace(
        chosen,
        name=name or "+".join([chosen.name, *include]),
        included=tuple(dict.fromkeys((*chosen.included, *include))),
        fixed=kept_fixed | fixed,
        shared=tuple(dict.fromkeys((*chosen.shared, *_names(shared)))),
        priors=chosen.priors | own_priors,
        effect_priors=chosen.effect_priors | effect_priors,
        null_effects=tuple(dict.fromkeys((*chosen.null_effects, *null_effects))),
        retest=retest or chosen.retest,
        effects=chosen.effects | formulas,
        covariates=chosen.covariates | covariates,
        ceilings=chosen.ceilings
        | {key: positive(f"The ceiling of {key}", top) for key, top in (ceilings or {}).items()},
        round_to=chosen.round_to if round_to is None else positive("round_to", round_to),
        reward_unit=chosen.reward_unit
        if reward_unit is None
        else positive("reward_unit", reward_unit),
    )
    _check(configured)
    _check_effects(configured, effect_priors, null_effects)
    if reward_unit is not None and "reward" not in chosen.learner.needs:
        raise InputError(f"{chosen.name} reads no payoffs, so it has no reward_unit.")
    correlated = _correlated(configured, chosen.correlated if correlated is None else correlated)
    configured = replace(configured, correlated=correlated)
    return replace(configured, fixed={key: float(x) for key, x in configured.fixed.items()})


def as_model(base: str | Model | Learner) -> Model:
    return base if isinstance(base, Model) else model(base)


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    if not isinstance(names, Iterable):
        raise InputError(f"Expected a name or a list of names, not {names!r}.")
    return (names,) if isinstance(names, str) else tuple(names)


def _joined(base: Model | Learner, response: str | ResponseRule | None) -> Model:
    if not isinstance(base, Model | Learner):
        raise InputError(f"Expected a model's name, a model or a learner, not {base!r}.")
    if isinstance(base, Model) and response in (None, base.response.name):
        return base
    learner = base.learner if isinstance(base, Model) else base
    suitable = rules_for(learner)
    rule = (
        response
        if isinstance(response, ResponseRule)
        else suitable.get(response or next(iter(suitable)))
    )
    if rule is None or not rule.suits(learner):
        asked = getattr(response, "name", response)
        raise unknown(f"response rule for the learner {learner.name}:", asked, suitable)
    name = f"{learner.name}-{rule.name}"
    description = f"The {learner.name} learner with a {rule.name} response"
    if isinstance(base, Learner):
        return Model(name, description, learner, rule, learner.included)
    joined = replace(base, name=name, description=description, response=rule)
    known = joined.kernel_parameters()
    included = tuple(key for key in base.included if key in known)
    fixed = {key: x for key, x in base.fixed.items() if key in known}
    return replace(joined, included=included, fixed=fixed)


def _without_effects[T](table: Mapping[str, T]) -> tuple[dict[str, T], dict[str, T]]:
    """The entries for parameters, and those for effects."""
    effects = {key: value for key, value in table.items() if split_effect(key)}
    return {key: value for key, value in table.items() if key not in effects}, effects


def _check_effects(model: Model, priors: Mapping[str, Any], fixed: Mapping[str, Any]) -> None:
    for label in (*priors, *fixed):
        if not model.has_effect(label):
            named = [f"{name}_effect[{formula}]" for name, formula in model.formulas.items()]
            raise InputError(
                f"{model.name} has no {label}. Name the column under `effects` too."
                + f" It has {', '.join(named)}." * bool(named)
            )
    for label, value in fixed.items():
        if value != 0:
            raise InputError(f"{label} can be fixed only at 0. Give it a narrow prior instead.")
    if model.retest and model.parameters() and not model.retested:
        raise InputError("A retest needs a parameter that differs between people.")


def _without_signals(learner: Learner, effects: Mapping[str, Any]) -> tuple[dict, dict]:
    """Formulas over the file's columns, and the terms that are the learner's signals."""
    signals = learner.stage.code.keywords if learner.stage.code else ()
    formulas, covariates = {}, {}
    for name, given in effects.items():
        terms = " + ".join(_names(given)).split("+")
        if found := [term.strip() for term in terms if term.strip() in signals]:
            covariates[name] = list(dict.fromkeys(found))
        if others := [term for term in terms if term.strip() not in signals]:
            formulas[name] = "+".join(others).strip()
    return formulas, covariates


def _correlated(model: Model, names: bool | str | Iterable[str]) -> tuple[str, ...]:
    free = [name for name in model.parameters() if name not in model.shared]
    chosen = tuple(free if names else ()) if isinstance(names, bool) else _names(names)
    for name in chosen:
        if name not in free:
            raise unknown("parameter that differs between people:", name, free)
    if len(set(chosen)) == 1:
        raise InputError("A correlation needs at least two parameters that differ between people.")
    return tuple(name for name in free if name in chosen)


def _check(model: Model) -> None:
    known = model.kernel_parameters()
    if len(known) < sum(len(stage.parameters) for stage in model.stages):
        names = [parameter.name for stage in model.stages for parameter in stage.parameters]
        twice = max(names, key=names.count)
        raise InputError(
            f"{model.name}: the response rule has a {twice} too. Rename the learner's."
        )
    settings = (*model.shared, *model.priors, *model.effects, *model.covariates, *model.ceilings)
    for name in (*model.included, *model.fixed, *settings):
        if name not in known:
            raise unknown(f"parameter of {model.name}:", name, known | model.additions)
    for name in (*model.shared, *model.effects, *model.covariates, *model.priors):
        if name in model.constants:
            raise InputError(
                f"{name} is not estimated in {model.name}, so it cannot be shared or given a "
                f"prior or effects. Name it under `include`, and not under `fixed`."
            )
    for parameter in model.learner.parameters:
        if signals := model.covariates.get(parameter.name):
            raise InputError(
                f"Only a response rule's parameters can vary with a signal such as {signals[0]}. "
                f"{parameter.name} is the learner's: write that into a learner of your own."
            )
    for name in model.ceilings:
        if known[name].link != "logit" or known[name].ceiling > 20:
            raise InputError(f"A ceiling must be on a bounded parameter and at most 20: {name}.")
        if name in ("lapse", "rounding") and known[name].ceiling > 1:
            raise InputError(f"{name} is a share of trials, so its ceiling cannot be above 1.")
    for name, value in model.fixed.items():
        if known[name].check(value).ndim:
            raise InputError(f"The fixed value of {name} must be one number.")
    for parameter in model.parameters().values():
        parameter.check(parameter.prior.median, interior=True)
    check_non_decision({name: float(value) for name, value in model.fixed.items()})


def check_non_decision(values: Mapping[str, Any]) -> None:
    if np.any(values.get("non_decision_range", 0) > 2 * values.get("non_decision", np.inf)):
        raise InputError("non_decision_range cannot be more than twice non_decision.")
