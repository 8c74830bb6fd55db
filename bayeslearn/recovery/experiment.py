"""The experiment that every replicate simulates: a paper's design, or a user's schedule."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.population import Population
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.derived import select
from bayeslearn.data.designs import DESIGNS
from bayeslearn.data.limits import within_row_limit
from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.errors import InputError, check_count
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.inference.new_trials import taken
from bayeslearn.inference.simulation import coded_schedule, is_unknown_design
from bayeslearn.prediction.behaviour import is_one_step_ahead


@dataclass(frozen=True, eq=False)
class Experiment:
    """A named design gets a fresh schedule in each replicate; a user's schedule is kept."""

    design: str | CodedTrials
    participants: int | None = None
    trials: int | None = None
    reading: Mapping[str, Any] | None = None
    retest: str | None = None

    def population(self, model: Model, rng: np.random.Generator) -> Population:
        size, twice = (self.participants, self.trials), replace(model, retest=self.retest)
        schedule = coded_schedule(twice, self.design, rng, *size, self.reading)
        return Population(Likelihood(model, schedule))

    def example(self, model: Model) -> Population:
        """Always on the same schedule. Refuses a model that does not suit, and compiles nothing."""
        population = self.population(model, np.random.default_rng(0))
        if not population.likelihood.size:
            raise InputError(f"Every parameter of {model.name} is fixed: nothing can be recovered.")
        return population

    def describe(self, example: Likelihood) -> str:
        people, length = size_of(example.trials)
        size = f"{people:,} {'people' if people > 1 else 'person'} × {length:,} trials"
        if not isinstance(self.design, str):
            return f"the schedule of {self.design.source}, {size}{_payoffs(example)}"
        full = DESIGNS[self.design]
        if self.retest:
            return f"{full.name} in two sessions, {size} in all"
        if (people, length) == (full.participants, full.trials):
            return f"{full.name}, {size}"
        change = "reduced" if people * length < full.participants * full.trials else "resized"
        return f"{full.name}, {change} to {size} from {full.participants} × {full.trials:,}"


def size_of(trials: CodedTrials) -> tuple[int, int]:
    """People, and trials per person, after a design has rounded them to balance its cues."""
    return len(trials.participants), round(len(trials) / len(trials.participants))


def _payoffs(example: Likelihood) -> str:
    if is_one_step_ahead(example):
        return (
            ". A payoff that the file lacks was drawn from those that the same option gave that "
            "person on nearby trials"
        )
    return ", with its own payoffs" * example.model.depends_on_choices


def read_experiment(
    model: Model, design: Any, people: int | None, trials: int | None, reading: Mapping[str, Any]
) -> Experiment:
    """A user's file is read here, once, so that workers need no access to it."""
    if (isinstance(design, str) and design in DESIGNS) or is_unknown_design(design):
        return Experiment(design, people, trials, reading, model.retest)
    coded = as_coded(read_trials(design, **reading) if reading else design, model.kind, False)
    is_whole = people is None and trials is None
    return Experiment(coded if is_whole else resized(coded, people, trials, model.retest))


def resized(
    coded: CodedTrials, participants: int | None, trials: int | None, retest: str | None = None
) -> CodedTrials:
    """The first `trials` trials of each person or, in a retest, of each of their sessions. The
    people's schedules are reused in turn."""
    sittings = [coded.person, *([coded.column(retest, "for retest:")] if retest else [])]
    before = coded.table.groupby(sittings, dropna=False).cumcount().to_numpy()
    people = len(coded.participants) if participants is None else participants
    length = before.max() + 1 if trials is None else trials
    check_count("participants", people, 1)
    check_count("trials", length, 1)
    if length > before.max() + 1:
        raise InputError(
            f"{coded.source} has at most {before.max() + 1:,} trials a "
            f"{'session' if retest else 'person'}, not {length:,}. "
            "Pass a schedule as long as the longest that you want to try."
        )
    within_row_limit(coded.source, people * length)
    cut = taken(coded, np.flatnonzero(before < length))
    chosen = select(cut, np.arange(people) % len(coded.participants))
    labels = tuple(str(person + 1) for person in range(people))
    return replace(
        chosen,
        participants=labels,
        table=chosen.table.assign(participant=np.array(labels)[chosen.person]),
        row=np.arange(len(chosen)),
        input_index=pd.RangeIndex(len(chosen)),
    )
