"""Whether a model can read some trials."""

from contextlib import suppress

import numpy as np

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.named import MODELS
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.trials import Trials
from bayeslearn.errors import InputError


def suitable_models(trials: Trials) -> list[Model]:
    """The named models that can read the trials: those that explain most of them first, and
    among these the ones made for their task."""
    coded, models = trials.coded(trials.kind), []
    # A no-go response can be timed only against a deadline.
    kinds = [coded.kind] * (coded.no_go < 0 or coded.deadline is not None)
    for kind in dict.fromkeys([*kinds, *["choice"] * bool(coded.labels)]):
        coded = trials.coded(kind)  # type: ignore[arg-type]
        for model in sorted(MODELS.values(), key=lambda x: x.learner.task != coded.task):
            if model.kind == kind:
                with suppress(InputError):
                    check_suits(model, coded)
                    models.append(model)
    return models


def check_suits(model: Model, trials: CodedTrials) -> None:
    """Refuse trials that lack what the model reads, or have what it would pass over."""
    learner = model.learner
    is_design = bool(np.isnan(trials.response).all())
    needs = (*learner.needs, *model.needs)
    if trials.state_labels and not learner.chooses_twice:
        raise InputError(
            f"Each trial of {trials.source} has two choices, and {model.name} explains one. Use "
            "two-step, or switch the second stage off with --column state= --column response_2=."
        )
    can_pay = is_design and (
        trials.chances.size or trials.scheduled.size or (trials.correct >= 0).any()
    )
    absent = {
        "outcome": np.isnan(trials.outcome).all(),
        "reward": np.isnan(trials.payoffs).all() and not can_pay,
        "response_2": not trials.state_labels,
        "features": not trials.features.size,
        "block": np.isnan(trials.block).all(),
        "probability": np.isnan(trials.probability).all(),
    }
    for role in needs:
        if absent.get(role) and role in ("outcome", "reward") and trials.no_categories:
            raise InputError(trials.no_categories)
        if absent.get(role):
            raise InputError(
                f"{trials.source} has no {role} column, which {model.name} needs. "
                f"Add one, or name it with --column {role}=HEADER."
            )
    for role in {"block", "probability"}.intersection(needs):
        if (missing := np.isnan(getattr(trials, role)) & trials.scored).any():
            row = trials.place(int(missing.argmax()))
            raise InputError(f"{trials.source}: {model.name} needs a {role}, but {row} has none.")
    model.response.check(model.name, trials)
    learner.check(trials, model.included)
