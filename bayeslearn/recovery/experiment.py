"""The experiment that every replicate simulates: a paper's design, or a user's schedule."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.derived import select
from bayeslearn.data.designs import DESIGNS
from bayeslearn.data.limits import within_row_limit
from bayeslearn.data.storage import fingerprint
from bayeslearn.data.tasks.simulated import has_schedule
from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.errors import InputError, check_count, unknown
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.simulation import coded_schedule
from bayeslearn.results.result import Fit, load


@dataclass(frozen=True, eq=False)
class Experiment:
    """A named design gets a fresh schedule in each replicate; a user's schedule is kept."""

    design: str | CodedTrials
    participants: int | None = None
    trials: int | None = None
    reading: Mapping[str, Any] | None = None

    def population(self, model: Model, rng: np.random.Generator) -> Population:
        size = (self.participants, self.trials)
        return Population(
            Likelihood(model, coded_schedule(model, self.design, rng, *size, self.reading))
        )

    def example(self, model: Model) -> Population:
        """Always on the same schedule. Refuses a model that does not suit, and compiles nothing."""
        population = self.population(model, np.random.default_rng(0))
        if not population.likelihood.size:
            raise InputError(f"Every parameter of {model.name} is fixed: nothing can be recovered.")
        return population

    def settled(self, model: Model, truth: object = None) -> Model:
        """With one reward unit and starting value for all replicates. True values from a fit mean
        what they did only in that fit's units."""
        if "reward" in model.learner.needs and model.initial_value is None:
            if isinstance(truth, str | Path) and Path(truth).is_file():
                truth = load(truth)
            if isinstance(truth, Fit):
                unit = model.reward_unit or truth.model.reward_unit
                model = replace(model, reward_unit=unit, initial_value=truth.model.initial_value)
        return self.example(model).likelihood.model

    def identity(self, model: Model) -> str:
        return fingerprint(self.example(model).likelihood.trials)

    def size(self, model: Model) -> tuple[int, int]:
        """People, and trials per person, after a design has rounded them to balance its cues."""
        trials = self.example(model).likelihood.trials
        return len(trials.participants), round(len(trials) / len(trials.participants))

    def describe(self, model: Model) -> str:
        people, length = self.size(model)
        size = f"{people:,} {'people' if people > 1 else 'person'} × {length:,} trials"
        if not isinstance(self.design, str):
            return f"the schedule of {self.design.source}, {size}{self._payoffs(model)}"
        full = DESIGNS[self.design]
        if model.retest:
            return f"{full.name} in two sessions, {size} in all"
        if (people, length) == (full.participants, full.trials):
            return f"{full.name}, {size}"
        change = "reduced" if people * length < full.participants * full.trials else "resized"
        return f"{full.name}, {change} to {size} from {full.participants} × {full.trials:,}"

    def _payoffs(self, model: Model) -> str:
        if not model.depends_on_choices:
            return ""
        trials = self.example(model).likelihood.trials
        if trials.scale or has_schedule(trials):
            return ", with its own payoffs"
        return (
            ". A payoff that the file lacks was drawn from those that the same option gave that "
            "person on nearby trials"
        )


def read_experiment(
    model: Model,
    design: Any,
    participants: int | None,
    trials: int | None,
    reading: Mapping[str, Any],
) -> Experiment:
    """A user's file is read here, once, so that workers need no access to it."""
    options = list(signature(read_trials).parameters)[1:]
    for option in reading:
        if option not in options:
            raise unknown("option", option, options)
    if isinstance(design, str):
        if design in DESIGNS:
            return Experiment(design, participants, trials, reading)
        # Tells a misspelt design from a missing file.
        coded_schedule(model, design, np.random.default_rng(0), reading=reading)
    coded = as_coded(read_trials(design, **reading) if reading else design, model.kind, False)
    if participants is None and trials is None:
        return Experiment(coded)
    return Experiment(resized(coded, participants, trials))


def resized(coded: CodedTrials, participants: int | None, trials: int | None) -> CodedTrials:
    """Each person's first `trials` trials, with the people's schedules reused in turn."""
    starts, lengths = coded.offsets[:-1], np.diff(coded.offsets)
    people = len(starts) if participants is None else participants
    length = int(lengths.max()) if trials is None else trials
    check_count("participants", people, 1)
    check_count("trials", length, 1)
    if length > lengths.max():
        raise InputError(
            f"{coded.source} has at most {lengths.max():,} trials a person, not {length:,}. "
            "Pass a schedule as long as the longest that you want to try."
        )
    within_row_limit(coded.source, people * length)
    # Each person is cut in two, and only first parts are selected.
    cuts = np.column_stack([starts, starts + np.minimum(lengths, length)]).ravel()
    parts = replace(coded, offsets=np.append(cuts, len(coded)), participants=("",) * len(cuts))
    chosen = select(parts, 2 * (np.arange(people) % len(starts)))
    labels = tuple(str(person + 1) for person in range(people))
    return replace(
        chosen,
        participants=labels,
        table=chosen.table.assign(participant=np.array(labels)[chosen.person]),
        row=np.arange(len(chosen)),
        input_index=pd.RangeIndex(len(chosen)),
    )
