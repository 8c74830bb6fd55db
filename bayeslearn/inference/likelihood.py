"""A model bound to trials. Sampling, optimising, scoring and simulating all go through it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslearn.catalogue.configure import as_model
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.payoffs import settled
from bayeslearn.data.coded import CodedTrials, in_slot, slot_of
from bayeslearn.data.derived import in_sessions
from bayeslearn.data.trials import as_coded
from bayeslearn.engine import program as engine
from bayeslearn.engine.chain import Chain
from bayeslearn.engine.interface import Buffers, Sequence
from bayeslearn.engine.links import CODES
from bayeslearn.errors import InputError
from bayeslearn.inference import packing
from bayeslearn.inference.effects import Effects, no_effects, read_effects
from bayeslearn.inference.suitability import check_suits

_NOTHING = np.empty(0)
_MOST_LABELS = 16  # that each get a signal of their own


class Likelihood:
    """Each person has a vector of coefficients on the link scale: for every estimated parameter
    an intercept, then its within-person effects. `columns[name]` is that parameter's slice.

    Making one checks the model against the trials and compiles nothing. One that is `like`
    another codes its effects as that does, so that the same group's values serve for both.
    """

    def __init__(self, model: Model, trials: CodedTrials, like: Likelihood | None = None) -> None:
        self.trials = trials = in_sessions(trials, model.retest)
        check_suits(model, trials)
        self.is_group: bool = like.is_group if like else len(trials.participants) > 1
        self.model = model = _with_slope_priors(settled(model, trials), trials)
        self.people = np.arange(len(trials.participants))
        self.kernel_parameters = model.kernel_parameters(trials.scale)
        self.parameters = model.parameters(trials.scale)
        self.rounding = packing.rounding_matrix(model, trials.scale)
        learned = {parameter.name for parameter in model.learner.stage.parameters}
        formulas, known = model.formulas, like.effects if like else {}
        self.effects: dict[str, Effects] = {
            name: read_effects(
                model, name, trials, trials.scored | (name in learned), known.get(name)
            )
            if name in formulas
            else no_effects(trials)
            for name in self.parameters
        }
        # Whitening conditions each coefficient on those before it, so the ridge comes last.
        # Its discount goes before its rate, which turns a funnel between them into a bend.
        ridge = [*reversed(model.learner.ridge), *model.learner.gains, *model.response.ridge]
        ridge = [name for name in ridge if name in self.parameters]
        self.columns: dict[str, slice] = {}
        self.size = 0
        for name in [x for x in reversed(self.parameters) if x not in ridge] + ridge:
            count = 1 + len(self.effects[name].within)
            self.columns[name] = slice(self.size, self.size + count)
            self.size += count

    def __getstate__(self) -> dict[str, Any]:
        """Addresses of machine code hold in this process alone."""
        return {name: x for name, x in vars(self).items() if name not in ("chain", "program")}

    @cached_property
    def chain(self) -> Chain:
        model, packed = self.model, packing.pack(self.model, self.trials)
        learned = (self.columns.get(parameter.name) for parameter in model.learner.parameters)
        count = sum(own.stop - own.start for own in learned if own)
        constants, parameters = model.constants, self.kernel_parameters.values()
        links = np.array(
            [(CODES[p.link], p.ceiling, constants.get(p.name, 0.0)) for p in parameters]
        )
        place = self.trials.place
        return Chain(model.learner, model.stages, packed, links, count, place)

    @cached_property
    def program(self) -> engine.Program:
        constants, names = self.model.constants, self.kernel_parameters
        owned, design = np.zeros((len(names), 3), np.int64), [np.empty((0, len(self.trials)))]
        for k, name in enumerate(names):
            if name in self.columns:
                owned[k] = self.columns[name].start, self.columns[name].stop, sum(map(len, design))
                design.append(self.effects[name].within)
        has_effects = bool((np.diff(owned[: len(self.model.learner.parameters), :2]) > 1).any())
        arrays = engine.Arrays(
            addresses=self.chain.addresses(constants, has_effects),
            stages=np.array(self.chain.places, np.int64),
            links=self.chain.links,
            owned=owned,
            design=np.vstack(design),
            limit=self.limit,
            offsets=np.array(self.trials.offsets, dtype=np.int64),
            trials=self.chain.trials,
        )
        program = engine.Program(arrays)
        if not self.model.learner.is_built_in:
            self.chain.try_out(program.values(self.people, self.start()))
        return program

    @property
    def limit(self) -> np.ndarray:
        """s_t ≤ 2 T_er. It is s_t that gives way, unless it is less free than T_er."""
        names, model = list(self.kernel_parameters), self.model
        pair = ("non_decision_range", "non_decision")
        if pair[0] not in names or model.constants.get(pair[0]) == 0:
            return np.empty(0)
        width, mean = (names.index(name) for name in pair)
        freedom = [(name in self.parameters) * (1 if name in model.shared else 2) for name in pair]
        return np.array([width, mean, 2.0] if freedom[0] >= freedom[1] else [mean, width, -0.5])

    @property
    def limited(self) -> str | None:
        """The parameter that gives way to `limit`, if it is estimated."""
        name = list(self.kernel_parameters)[int(self.limit[0])] if self.limit.size else None
        return name if name in self.parameters else None

    def bound(self, coefficients: np.ndarray, people: np.ndarray | None = None) -> np.ndarray:
        """On that parameter, for (..., row, coefficient) values: by the other's extreme trial."""
        other, factor = list(self.kernel_parameters)[int(self.limit[1])], self.limit[2]
        if other not in self.parameters:
            return np.full(coefficients.shape[:-1], abs(factor) * self.model.constants[other])
        own, within = coefficients[..., self.columns[other]], self.effects[other].within
        linked, extreme = own[..., 0].copy(), np.min if factor > 0 else np.max
        for row, person in enumerate(self.people if people is None else people):
            if len(within):
                design = np.unique(within[:, slice(*self.trials.offsets[person:][:2])], axis=1)
                linked[..., row] += extreme(own[..., row, 1:] @ design, axis=-1)
        return abs(factor) * self.parameters[other].from_link(linked)

    def as_used(self, name: str, values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """A parameter's (..., person) natural values, within any bound that they meet."""
        if name != self.limited:
            return values
        return (np.minimum if self.limit[2] > 0 else np.maximum)(values, self.bound(coefficients))

    def _rows(
        self, coefficients: np.ndarray, people: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        people = self.people if people is None else np.array(people, dtype=np.int64)
        coefficients = np.require(coefficients, float, ["C", "W"])
        # Kernels check no bounds.
        if coefficients.shape != (len(people), self.size) or people.max() >= len(self.people):
            raise ValueError(f"Expected {len(people)} rows of {self.size} coefficients.")
        return people, coefficients

    def totals(self, coefficients: np.ndarray, people: np.ndarray | None = None) -> np.ndarray:
        """The log-likelihood of `people[r]` (by default, person r) under each row r."""
        people, coefficients = self._rows(coefficients, people)
        return self.program.evaluate(people, coefficients, np.empty((len(people), 0)), _NOTHING)

    def with_gradient(
        self, coefficients: np.ndarray, people: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        people, coefficients = self._rows(coefficients, people)
        gradient = np.empty_like(coefficients)
        return self.program.evaluate(people, coefficients, gradient, _NOTHING), gradient

    def pointwise(self, coefficients: np.ndarray, people: np.ndarray | None = None) -> np.ndarray:
        """The rows' trial-wise log-likelihoods, end to end; 0 for unscored trials."""
        people, coefficients = self._rows(coefficients, people)
        terms = np.empty(np.diff(self.trials.offsets)[people].sum())
        self.program.evaluate(people, coefficients, np.empty((len(people), 0)), terms)
        return terms

    def values(self, coefficients: np.ndarray, people: np.ndarray | None = None) -> np.ndarray:
        """(kernel parameter, trial) natural values, for the rows' trials end to end."""
        return self.program.values(*self._rows(coefficients, people))

    def sequence(self, rows: slice = slice(None)) -> Sequence:
        """Trials for `run`; `rows` must start where a run does. Its arrays are views."""
        return self.chain.sequence(rows)

    def run(self, trials: Sequence, values: np.ndarray) -> list[Buffers]:
        """Each stage's buffers, for (kernel parameter, trial) `values`. The last stage is not run:
        its `source` is what the response is scored by."""
        return self.chain.run(trials, values)[: self.chain.scorer + 1]

    def signals(self, values: np.ndarray, rows: slice = slice(None)) -> dict[str, np.ndarray]:
        """What the learner records and predicts on each trial, in the file's units, and drift."""
        model, trials, sequence = self.model, self.trials, self.sequence(rows)
        predicted, recorded = self.chain.record(sequence, values)
        signals, features = dict[str, np.ndarray](), trials.roles.get("features", ())
        for name, rows_of in recorded.items():
            names = [name] if np.isnan(rows_of[1:]).all() else [f"{name}_{x}" for x in features]
            signals |= zip(names, rows_of, strict=False)
        if model.learner.signal == "prediction":
            signals.setdefault("strength", predicted[:, 0])
        elif model.learner.signal == "values":
            worth = predicted[: trials.offered.shape[1]] * (model.reward_unit or 1.0)
            if model.learner.task == "options":
                signals = _chosen_and_unchosen(worth, trials, rows) | signals
            if len(worth) == 2:
                signals.setdefault("strength", (worth[0] - worth[1]) / 2)
            elif len(trials.labels) > _MOST_LABELS:  # by place among the options instead
                offered = np.where(trials.offered[rows].T < 0, np.nan, worth)
                signals |= {f"value_{slot}": x for slot, x in enumerate(offered, 1)}
            else:
                for index, label in enumerate(trials.labels):
                    slot = slot_of(np.full(worth.shape[1], index), trials.offered[rows])
                    signals.setdefault(f"value_{label}", in_slot(worth.T, slot, np.nan))
        if model.response.has_drift:
            signals["drift"] = self.run(sequence, values)[-1].source[:, 0]
        return signals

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
        for name, value in self.model.response.first_guess(
            self.trials, self.model.constants
        ).items():
            if name in self.columns:
                coefficients[:, self.columns[name].start] = self.parameters[name].to_link(value)
        return coefficients


def _chosen_and_unchosen(
    worth: np.ndarray, trials: CodedTrials, rows: slice
) -> dict[str, np.ndarray]:
    """From (slot, trial) values. Where several options were passed over, it is their mean."""
    offered = trials.offered[rows]
    slot = slot_of(trials.choice[rows], offered)
    others = (offered.T >= 0) & (np.arange(len(worth))[:, None] != slot)
    count = np.where((slot >= 0) & others.any(axis=0), others.sum(axis=0), np.nan)
    return {
        "chosen_value": in_slot(worth.T, slot, np.nan),
        "unchosen_value": worth.sum(axis=0, where=others) / count,
    }


def _with_slope_priors(model: Model, trials: CodedTrials) -> Model:
    """Scale each slope's default prior by its signal's size, at the other priors' medians."""
    slopes = {stage.parameters[0]: stage.shifts[1] for stage in model.stages if stage.shifts}
    unsettled = [
        p
        for p in slopes
        if p.name not in model.constants and {"sd", "spread"} - {*model.priors.get(p.name, ())}
    ]
    if not unsettled:
        return model
    for signal in {*slopes.values()} & {*trials.table}:
        raise InputError(
            f"{signal!r} is both a column of {trials.source} and a signal. Rename one."
        )
    is_plain = replace(model, covariates={}, effects={}, correlated=(), retest=None)
    plain, priors = Likelihood(is_plain, trials), dict(model.priors)
    signals = plain.signals(plain.values(plain.start()))
    for slope in unsettled:
        squares = np.square(signals.get(slopes[slope], 0.0))
        size = float(np.sqrt(np.nansum(squares) / len(trials))) or 1.0
        scaled = {"sd": slope.prior.sd / size, "spread": slope.prior.spread / size}
        priors[slope.name] = scaled | priors.get(slope.name, {})
    return replace(model, priors=priors)


def bind(model: str | Model, trials: Any) -> Likelihood:
    """The likelihood for whatever users may pass as a model and as trials."""
    model = as_model(model)
    return Likelihood(model, as_coded(trials, model.kind))
