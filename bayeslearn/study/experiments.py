"""Try every model against its experiment, and then simulate the experiments that need it."""

from dataclasses import replace

import numpy as np

from bayeslearn.classical.bins import Cells
from bayeslearn.classical.space import check_individual
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.designs import DESIGNS
from bayeslearn.data.trials import read_trials
from bayeslearn.data.wording import counted
from bayeslearn.errors import InputError
from bayeslearn.inference.fittable import check_fittable
from bayeslearn.inference.likelihood import Likelihood, bind
from bayeslearn.inference.simulation import coded_schedule, varied_values
from bayeslearn.prediction.new_data import simulate
from bayeslearn.study.held_out import unseen
from bayeslearn.study.plan import Experiment, Plan, Recipe

# The options that still apply to simulated trials, which come back in tidy columns.
_SCORING = ("deadline", "rt_window", "scale", "upper", "match_case", "split_cues", "na")


def ready(plan: Plan) -> list[tuple[Experiment, CodedTrials, list[str]]]:
    """Each experiment, its trials and, if they are simulated, how they were made."""
    for experiment in plan.experiments:
        with plan.source.at(experiment.place):
            if isinstance(experiment.data, Recipe):
                _check_recipe(experiment, experiment.data)
            else:
                _check_models(experiment, experiment.data)
    # Only now is anything compiled.
    found = []
    for experiment in plan.experiments:
        trials, origin = experiment.data, list[str]()
        if isinstance(trials, Recipe):
            with plan.source.at(experiment.place):
                trials, origin = _simulated(experiment, trials)
                _check_models(experiment, trials)
        found.append((experiment, trials, origin))
    return found


def _check_models(experiment: Experiment, trials: CodedTrials) -> None:
    for model in experiment.models:
        check_fittable(likelihood := bind(model, trials))
        if experiment.held_out:
            unseen(likelihood, experiment.held_out)
    for model in experiment.quantile_models:
        if model.kind != "timed-choice":
            raise InputError(f"A G² fit needs a diffusion model, and {model.name} is not one.")
        without_lapse = tuple(name for name in model.shared if name != "lapse")
        check_individual(bind(replace(model, shared=without_lapse), trials))
        Cells(model, trials)


def _schedule_options(recipe: Recipe) -> dict:
    """A user's schedule has been read already."""
    return recipe.reading if isinstance(recipe.design, str) else {}


def _check_recipe(experiment: Experiment, recipe: Recipe) -> None:
    rng, options = np.random.default_rng(0), recipe.options
    size = options.get("participants"), options.get("trials")
    for model in (*experiment.models, *experiment.quantile_models, recipe.model):
        schedule = coded_schedule(model, recipe.design, rng, *size, _schedule_options(recipe))
        likelihood = Likelihood(model, schedule)
    varied_values(likelihood, options.get("parameters", {}), options.get("spreads", {}), rng)


def _simulated(experiment: Experiment, recipe: Recipe) -> tuple[CodedTrials, list[str]]:
    frame = simulate(
        recipe.fit or recipe.model, recipe.design, **recipe.options, **_schedule_options(recipe)
    )
    scoring = {key: value for key, value in recipe.reading.items() if key in _SCORING}
    trials = read_trials(frame, **scoring).coded(experiment.models[0].kind)
    people = len(trials.participants)
    size = f"{counted(people, 'participant')} × {len(trials) // people:,} trials"
    medians = ", ".join(
        f"{name} {np.median(list(values.values())):.3g}"
        for name, values in frame.attrs["parameters"].items()
    )
    name = recipe.design if isinstance(recipe.design, str) else recipe.design.source
    maker = recipe.model.name + (f" as fitted to {recipe.fit.trials.source}" if recipe.fit else "")
    origin = [
        f"{size} were simulated from {maker}, with seed {recipe.options['seed']}. "
        f"The medians of people's true values are {medians}."
    ]
    if design := DESIGNS.get(name):
        origin.append(
            f"In full, {name} is {design.participants} × {design.trials:,} trials "
            f"({design.description}). It assumes: {'; '.join(design.assumed)}."
        )
    return replace(trials, source=f"{name} simulated by {recipe.model.name}"), origin
