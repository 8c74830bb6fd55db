"""A study with its data read and all of it checked, before anything is fitted."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayeslearn.catalogue.configure import model as configured
from bayeslearn.catalogue.model import Model
from bayeslearn.data.coded import KIND_NAMES, CodedTrials
from bayeslearn.data.designs import DESIGNS
from bayeslearn.data.scales import heaping
from bayeslearn.data.trials import Trials, read_trials
from bayeslearn.errors import InputError, unknown
from bayeslearn.sampler.settings import Settings
from bayeslearn.study.models import Models, check_distinct
from bayeslearn.study.schema import ExperimentKeys, Simulation
from bayeslearn.study.source import Source, located

if TYPE_CHECKING:
    from bayeslearn.results.result import Fit


@dataclass(frozen=True)
class Recipe:
    """How to simulate an experiment: the arguments of `simulate`."""

    model: Model
    design: str | Trials
    options: dict[str, Any]
    reading: dict[str, Any]
    fit: Fit | None = None  # whose model it is


@dataclass(frozen=True)
class Experiment:
    name: str
    description: str
    data: CodedTrials | Recipe
    models: tuple[Model, ...]
    quantile_models: tuple[Model, ...]
    quantile_options: dict[str, Any]
    held_out: Trials | None = None

    @property
    def place(self) -> str:
        return f"experiment {self.name!r}"


@dataclass(frozen=True)
class Plan:
    """Either `experiments`, or the `design` and `models` of the study's checks."""

    source: Source
    settings: Settings
    experiments: tuple[Experiment, ...] = ()
    design: str | Trials = ""
    models: tuple[Model, ...] = ()


def make_plan(source: Source) -> Plan:
    """Finds every mistake that can be found without importing a kernel."""
    study = source.keys
    with source.at("sampler"):
        settings = Settings(**study.sampler.given())
    with source.at():
        models = Models(study)
        _check_purpose(source)
        if study.checks:
            design = read_design(study.design, source.folder, source.reading())
            name = f"{next(iter(study.checks))}-{Path(study.design[0]).stem.strip('*')}"
            source = source if source.file else replace(source, name=name)
            return Plan(source, settings, design=design, models=models.to_fit())
        names = [x.name or _default_name(x) for x in study.experiments]
        check_distinct("experiments", names)
    experiments = []
    for name, keys in zip(names, study.experiments, strict=True):
        with source.at(f"experiment {name!r}"):
            experiments.append(_experiment(source, name, keys, models))
    source = source if source.file else replace(source, name="+".join(names))
    return Plan(source, settings, tuple(experiments))


def read_design(design: list[str], folder: Path, reading: dict[str, Any]) -> str | Trials:
    """A design's name, or the trials whose schedule is to be used."""
    if len(design) == 1 and design[0] in DESIGNS:
        return design[0]
    paths = located(design, folder)
    if design[0].replace("-", "").isalnum() and not paths[0].exists():
        raise unknown("design", design[0], DESIGNS)
    return read_trials(paths, **reading)


def _check_purpose(source: Source) -> None:
    study = source.keys
    sections = "[recovery], [model_recovery], [calibration] or [sweep]"
    if study.experiments and (study.checks or study.design):
        raise InputError(
            f"A study has either [[experiments]] to fit, or a `design` with {sections}. "
            "Put them in two files."
        )
    if study.checks and not study.design:
        raise InputError(f"[{next(iter(study.checks))}] needs a `design`: a name, or a data file.")
    if study.checks and study.prior_only:
        raise InputError("prior_only is for a study with [[experiments]].")
    if not study.experiments and not study.checks:
        raise InputError(f"There is nothing to do. Add [[experiments]], or one of {sections}.")
    for number, keys in enumerate(study.experiments, 1):
        if bool(keys.data) == bool(keys.simulate):
            raise InputError(f"Experiment {number} needs `data` or `simulate`, and not both.")


def _default_name(keys: ExperimentKeys) -> str:
    path = Path(keys.simulate.design if keys.simulate else keys.data[0]).absolute()
    several = len(keys.data) > 1 or any(mark in path.name for mark in "*?[")
    return (path.parent.name if several else path.stem).strip(".*") or "data"


def _experiment(source: Source, name: str, keys: ExperimentKeys, models: Models) -> Experiment:
    fitted = models.to_fit(keys.models)
    by_quantiles = models.to_fit(keys.quantiles.models, keys.models) if keys.quantiles else ()
    first = fitted[0]
    for model in (*fitted, *by_quantiles):
        if model.kind != first.kind:
            raise InputError(
                f"{first.name} explains {KIND_NAMES[first.kind]} and {model.name} explains "
                f"{KIND_NAMES[model.kind]}, so they cannot be compared. Fit them separately."
            )
    reading, quantiles = source.reading(keys), keys.quantiles
    data: CodedTrials | Recipe
    if keys.simulate:
        data = _recipe(source, name, keys.simulate, models, reading)
    else:
        data = read_trials(located(keys.data, source.folder), **reading).coded(first.kind)
        if (heaps := heaping(data)) and "rounding" not in source.keys.fixed:
            fitted = _led_by_rounding(fitted, source.keys.round_to or heaps[0])
    options = quantiles.model_dump(exclude={"models"}, exclude_none=True) if quantiles else {}
    held = read_trials(located(keys.held_out, source.folder), **reading) if keys.held_out else None
    return Experiment(name, keys.description, data, fitted, by_quantiles, options, held)


def _led_by_rounding(models: tuple[Model, ...], step: float) -> tuple[Model, ...]:
    """Heaps can decide a comparison, so each model is also fitted with an allowance for them."""
    bare = [x for x in models if "rounding" in x.additions.keys() - {*x.included, *x.fixed}]
    added = [configured(x, include="rounding", round_to=x.round_to or step) for x in bare]
    named = {x.name.casefold() for x in models}
    every = [*(x for x in added if x.name.casefold() not in named), *models]
    return tuple(sorted(every, key=lambda x: x in bare))


def _recipe(
    source: Source, name: str, keys: Simulation, models: Models, reading: dict[str, Any]
) -> Recipe:
    # By name, so that adding or moving one experiment leaves the others' data as they were.
    seed = zlib.crc32(f"{source.keys.seed} {name}".encode())
    given = keys.given().items()
    options = {"seed": seed} | {key: x for key, x in given if key not in ("design", "model", "fit")}
    design = read_design([keys.design], source.folder, reading)
    if keys.model and not keys.fit:
        return Recipe(models.one(keys.model), design, options, reading)
    if keys.model or not keys.fit:
        raise InputError("`simulate` needs a `model` or a `fit`, and not both.")
    from bayeslearn.results.result import load  # it imports the kernels

    fit = load(located([keys.fit], source.folder)[0])
    return Recipe(fit.model, design, options, reading, fit)
