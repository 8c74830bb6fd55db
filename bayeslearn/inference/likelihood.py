"""A model bound to trials. Sampling, optimising, scoring and simulating all go through it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from bayeslearn.catalogue.configure import as_model
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.stages import Stage, stage_addresses
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.trials import as_coded
from bayeslearn.engine import program as engine
from bayeslearn.engine.interface import Buffers, Sequence, sequence
from bayeslearn.engine.threads import evaluate_in_threads
from bayeslearn.inference import packing
from bayeslearn.inference.effects import no_effects, read_effects
from bayeslearn.status import FAST, SCORED

# Readings of a person's fastest responses: the share of all their responses that are lapses.
LAPSE_SHARES = np.array([0.0, 0.02, 0.08, 0.25])
_LINKS = {"identity": engine.IDENTITY, "log": engine.LOG, "logit": engine.LOGIT}
_NOTHING = np.empty(0)
_WORTH_THREADS = 200_000  # trials in one call


class Likelihood:
    """Each person has a vector of coefficients on the link scale: for every estimated parameter
    an intercept, then its within-person effects. `columns[name]` is that parameter's slice.

    Making one checks the model against the trials and compiles nothing.
    """

    def __init__(self, model: Model, trials: CodedTrials) -> None:
        packing.check_needs(model, trials)
        self.model, self.trials = model, trials
        self.threads = 1  # among which `with_gradient` shares a long list of rows
        self.people = np.arange(len(trials.participants))
        self.kernel_parameters = model.kernel_parameters(trials.scale)
        self.parameters = model.parameters(trials.scale)
        self.rounding = packing.rounding_matrix(model, trials.scale)
        learned = {parameter.name for parameter in model.learner.stage.parameters}
        self.effects = {
            name: read_effects(name, model.effects[name], trials, trials.scored | (name in learned))
            if name in model.effects
            else no_effects(trials)
            for name in self.parameters
        }
        # Whitening conditions each coefficient on those before it, so the ridge comes last.
        # Its discount goes before its rate, which turns a funnel between them into a bend.
        ridge = [*reversed(model.learner.ridge), *model.response.ridge]
        ridge = [name for name in ridge if name in self.parameters]
        self.columns: dict[str, slice] = {}
        self.size = 0
        for name in [x for x in reversed(self.parameters) if x not in ridge] + ridge:
            count = 1 + len(self.effects[name].within)
            self.columns[name] = slice(self.size, self.size + count)
            self.size += count

    def stage_shape(self, stage: Stage) -> tuple[int, int, int]:
        """(width of the result, memory per trial, other memory)."""
        nodes, cues = len(self.rounding), len(self.trials.cue_labels)
        per_trial, per_cue, per_node, per_both, other = stage.memory
        memory = per_cue * cues + per_node * nodes + per_both * cues * nodes + other
        per_trial += stage.memory_per_slot * self.trials.cues.shape[1]
        return nodes if stage.per_node else 1, per_trial, memory

    @cached_property
    def program(self) -> engine.Program:
        stages, constants, names = self.model.stages, self.model.constants, self.kernel_parameters
        ends = np.cumsum([len(stage.parameters) for stage in stages])
        owned, design = np.zeros((len(names), 3), np.int64), [np.empty((0, len(self.trials)))]
        for k, name in enumerate(names):
            if name in self.columns:
                owned[k] = self.columns[name].start, self.columns[name].stop, sum(map(len, design))
                design.append(self.effects[name].within)
        return engine.Program(
            addresses=stage_addresses(stages),
            stages=np.array(
                [
                    (end - len(stage.parameters), end, *self.stage_shape(stage))
                    for stage, end in zip(stages, ends, strict=True)
                ]
            ),
            links=np.array(
                [(_LINKS[p.link], p.ceiling, constants.get(p.name, 0.0)) for p in names.values()]
            ),
            owned=owned,
            design=np.vstack(design),
            limit=self._limit(),
            offsets=np.array(self.trials.offsets, dtype=np.int64),
            cues=np.array(self.trials.cues, dtype=np.int64, order="C"),
            columns=packing.pack_columns(self.trials),
            settings=packing.pack_settings(self.trials),
            rounding=self.rounding,
        )

    def _limit(self) -> np.ndarray:
        """s_t ≤ 2 T_er. It is s_t that gives way, unless it is less free than T_er."""
        names, model = list(self.kernel_parameters), self.model
        pair = ("non_decision_range", "non_decision")
        if pair[0] not in names or model.constants.get(pair[0]) == 0:
            return np.empty(0)
        width, mean = (names.index(name) for name in pair)
        freedom = [(name in self.parameters) * (1 if name in model.shared else 2) for name in pair]
        return np.array([width, mean, 2.0] if freedom[0] >= freedom[1] else [mean, width, -0.5])

    def _rows(self, coefficients: np.ndarray, people: np.ndarray | None) -> tuple:
        people = self.people if people is None else np.array(people, dtype=np.int64)
        coefficients = np.require(coefficients, float, ["C", "W"])
        # Kernels check no bounds.
        if coefficients.shape != (len(people), self.size) or people.max() >= len(self.people):
            raise ValueError(f"Expected {len(people)} rows of {self.size} coefficients.")
        return people, coefficients

    def totals(self, coefficients: np.ndarray, people: np.ndarray | None = None) -> np.ndarray:
        """The log-likelihood of `people[r]` (by default, person r) under each row r."""
        people, coefficients = self._rows(coefficients, people)
        return engine.evaluate(
            self.program, people, coefficients, np.empty((len(people), 0)), _NOTHING
        )

    def with_gradient(
        self, coefficients: np.ndarray, people: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        people, coefficients = self._rows(coefficients, people)
        gradient = np.empty_like(coefficients)
        is_long = len(people) * len(self.trials) >= _WORTH_THREADS * len(self.people)
        threads = self.threads if is_long else 1
        return evaluate_in_threads(self.program, people, coefficients, gradient, threads), gradient

    def pointwise(self, coefficients: np.ndarray, people: np.ndarray | None = None) -> np.ndarray:
        """The rows' trial-wise log-likelihoods, end to end; 0 for unscored trials."""
        people, coefficients = self._rows(coefficients, people)
        terms = np.empty(np.diff(self.trials.offsets)[people].sum())
        engine.evaluate(self.program, people, coefficients, np.empty((len(people), 0)), terms)
        return terms

    def values(
        self, coefficients: np.ndarray, people: np.ndarray | None = None, first_only: bool = False
    ) -> np.ndarray:
        """(kernel parameter, trial) natural values, for the rows' trials end to end."""
        return engine.natural_values(self.program, *self._rows(coefficients, people), first_only)

    def sequence(self, rows: slice = slice(None), initial: np.ndarray | None = None) -> Sequence:
        """Trials for `run`; `rows` must start where a run does. Its arrays are views."""
        program = self.program
        weights = np.empty((0, 0)) if initial is None else initial
        arrays = (program.cues, program.columns, program.settings, program.rounding, weights)
        return sequence.py_func(*arrays, *rows.indices(len(self.trials))[:2])

    def run(self, trials: Sequence, values: np.ndarray, score: bool = False) -> list[Buffers]:
        """Every stage's buffers after a forward pass with (kernel parameter, trial) `values`.

        The last stage's `source` is what the response rule reads. It is run only if `score`.
        """
        count, done = len(trials.position), list[Buffers]()
        if values.shape != (len(self.kernel_parameters), count):
            raise ValueError("Expected a value of every kernel parameter on every trial.")
        for stage, (first, end, width, per_trial, memory) in zip(
            self.model.stages, self.program.stages, strict=True
        ):
            parameters = np.require(values[first:end], float, ["C", "W"])
            source = done[-1].result if done else np.empty((count, 0))
            result, scratch = np.empty((count, width)), np.empty(per_trial * count + memory)
            derivatives = (np.empty_like(x) for x in (parameters, source, result))
            done.append(Buffers(parameters, source, result, scratch, *derivatives))
            if score or len(done) < len(self.model.stages):
                stage.kernels()[0](trials, done[-1])
        return done

    def chunks(self, floats: int = 200_000) -> Iterator[tuple[np.ndarray, slice]]:
        """(people, their trials) in stretches whose buffers each hold about this many floats."""
        offsets = self.trials.offsets
        groups = offsets[:-1] * len(self.rounding) // floats
        for people in np.split(self.people, np.flatnonzero(np.diff(groups)) + 1):
            yield people, slice(int(offsets[people[0]]), int(offsets[people[-1] + 1]))

    def start(self, medians: dict[str, float] | None = None) -> np.ndarray:
        """Coefficients at the priors' medians, or those given, with a finite likelihood."""
        coefficients = np.zeros((len(self.people), self.size))
        for name, parameter in self.parameters.items():
            median = (medians or {}).get(name, parameter.prior.median)
            coefficients[:, self.columns[name].start] = parameter.to_link(median)
        if "non_decision" in self.columns:
            fastest = self.rt_quantile(0.0 if self.model.constants.get("lapse") == 0 else 0.1)
            coefficients[:, self.columns["non_decision"].start] = np.log(0.6 * fastest)
        return coefficients

    def rt_quantile(self, quantile: float) -> np.ndarray:
        """For each person; half a second for one who never responded."""
        trials = self.trials
        timed = np.where(np.isin(trials.status, (SCORED, FAST)), trials.time, np.nan)
        people = (times[~np.isnan(times)] for times in np.split(timed, trials.offsets[1:-1]))
        return np.array([np.quantile(times, quantile) if times.size else 0.5 for times in people])


def bind(model: str | Model, trials: Any) -> Likelihood:
    """The likelihood for whatever users may pass as a model and as trials."""
    model = as_model(model)
    return Likelihood(model, as_coded(trials, model.kind))
