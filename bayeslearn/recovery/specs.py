"""The sections of a study file that ask for checks on simulated data.

    [recovery]          ParameterRecoverySpec   each model in turn
    [model_recovery]    ModelRecoverySpec       the models together
    [calibration]       CalibrationSpec         each model in turn
    [sweep]             SweepSpec               each model in turn

A study's schema inherits the sections from `Checks`. `run_spec` runs one into a folder, and
`bayeslearn.report.recovery.section` lays out each result.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

import bayeslearn as bl
from bayeslearn.catalogue.model import Model

type Analysis = bl.Recovery | bl.ModelRecovery | bl.Calibration | bl.Sweep
# "prior", "typical" or a saved fit's path; or values by name.
type TruthSpec = str | dict[str, float | list[float]]


class Spec(BaseModel):
    """Keys that are left out take the defaults of the function that does the work."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    models: list[str] | None = Field(None, min_length=1)  # by default, all of the study's
    replicates: PositiveInt | None = None
    seed: NonNegativeInt | None = None  # by default, the study's


class _OneSize(Spec):
    participants: PositiveInt | None = None
    trials: PositiveInt | None = None


class _Estimating(Spec):
    method: Literal["bayes", "ml", "both"] | None = None
    truth: TruthSpec | None = None
    interval: float | None = Field(None, gt=0, lt=1)


class ParameterRecoverySpec(_OneSize, _Estimating):
    """Arguments of `recover`."""


class ModelRecoverySpec(_OneSize):
    """Arguments of `recover_models`."""

    truth: Literal["prior", "typical"] | dict[str, TruthSpec] | None = None


class CalibrationSpec(_OneSize):
    """Arguments of `calibrate`."""


class SweepSpec(_Estimating):
    """Arguments of `sweep`."""

    participants: list[PositiveInt] | None = None
    trials: list[PositiveInt] | None = None


class Checks(BaseModel):
    """The four sections, all optional."""

    recovery: ParameterRecoverySpec | None = None
    model_recovery: ModelRecoverySpec | None = None
    calibration: CalibrationSpec | None = None
    sweep: SweepSpec | None = None

    @property
    def checks(self) -> dict[str, Spec]:
        return {name: spec for name in Checks.model_fields if (spec := getattr(self, name))}


def run_spec(
    spec: Spec, models: Sequence[Model], design: Any, out: Path, base: Path = Path(), **options: Any
) -> Iterator[Analysis]:
    """Run one section, keeping its replicates under `out`. A rerun goes on from there.

    Args:
        design: a design's name, or trials.
        base: the folder that a saved fit's path is relative to.
        options: any of the function's arguments, such as `seed`, `sampler`, `workers`,
            `scheduler`, `progress` and those of `read_trials`. The section's own keys win.
    """
    named = {model.name: model for model in models}
    chosen = [named[name] for name in spec.models or named]
    options |= spec.model_dump(exclude={"models"}, exclude_none=True)
    if "truth" in options:
        options["truth"] = _located(options["truth"], base)
    if isinstance(spec, ModelRecoverySpec):
        yield bl.recover_models(chosen, design, out=out, **options)
        return
    run: Any = bl.sweep if isinstance(spec, SweepSpec) else bl.recover
    run = bl.calibrate if isinstance(spec, CalibrationSpec) else run
    for model in chosen:
        yield run(model, design, out=out / folder_name(model.name), **options)


def _located(truth: Any, base: Path) -> Any:
    if isinstance(truth, dict):
        return {name: _located(value, base) for name, value in truth.items()}
    return base / truth if isinstance(truth, str) and truth not in ("prior", "typical") else truth


def folder_name(name: str) -> str:
    if re.fullmatch(r"[a-z0-9][a-z0-9+_-]{0,63}", name):
        return name
    return "model-" + hashlib.sha256(name.encode()).hexdigest()[:12]
