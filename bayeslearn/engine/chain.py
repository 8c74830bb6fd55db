"""A model's stages, laid out for one experiment, and run from Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from bayeslearn.engine import interface as at
from bayeslearn.engine import simulator
from bayeslearn.engine.compiler import function_address
from bayeslearn.engine.interface import STAGE_ARGUMENTS, Buffers, Experiment, Sequence
from bayeslearn.engine.learner_stage import LANES
from bayeslearn.engine.mistakes import Mistake
from bayeslearn.engine.pointers import address
from bayeslearn.engine.run_types import Form
from bayeslearn.engine.stages import PLAIN_PYTHON, Learner, Stage
from bayeslearn.errors import InputError

_ONE_BY_ONE = 20_000  # trials at a time, when a learner is tried out


class Place(NamedTuple):
    """A stage's share of the parameters and of memory. A row of `Program.stages`."""

    first_parameter: int
    end_parameter: int
    source: int  # the stage whose result it reads, of which it takes these rows
    first_row: int
    end_row: int
    width: int  # numbers in its result, for each trial
    by_row: bool  # the result is (row, trial), and not (trial, width)
    memory_per_trial: int
    memory: int
    lanes: int  # for a learner in plain Python, the length of its tangents


def stage_addresses(learner: Learner, stage: Stage, form: Form | None) -> np.ndarray:
    """A row of `Program.addresses`. `form` is for a stage in plain Python."""
    passes = (address(kernel, STAGE_ARGUMENTS) if kernel else 0 for kernel in stage.kernels())
    forms = (form._replace(lanes=0, has_effects=False), form) if form else (None, None)
    return np.array([*passes, *(_function(learner, x) if x else 0 for x in forms)], np.int64)


def _function(learner: Learner, form: Form) -> int:
    if learner.stage.code is None:
        raise InputError(
            f"This fit was opened without its learner, {learner.name}, whose code is never saved. "
            "Give it again: bl.load(path, learner=...)."
        )
    return function_address(learner.stage.code, form)


class Chain:
    """`stages` run from the learner's to the one that scores. `second` scores second choices.

    `coefficients` counts the learner's, and `place` says where a trial stands in the user's file.
    """

    def __init__(
        self,
        learner: Learner,
        stages: tuple[Stage, ...],
        second: Stage,
        trials: Experiment,
        coefficients: int,
        place: Callable[[int], str],
    ) -> None:
        self.learner, self.trials, self._place = learner, trials, place
        self._lanes = max(1, -(-coefficients // LANES)) * LANES
        self._plain_places = self._lay_out(stages)
        is_fast = learner.fast_stage is not None and trials.offered.shape[1] in (0, 2)
        self.stages = [learner.fast_stage if is_fast else stages[0], *stages[1:]]
        self.places = self._lay_out(self.stages)
        if learner.chooses_twice:  # it reads the learner's last rows, and has the rule's lapses
            lapse = [p.name for stage in stages for p in stage.parameters].index("lapse")
            rows = self.places[1].end_row, self.places[0].width
            own = Place(lapse, lapse + 1, 0, *rows, 1, False, second.memory.per_trial, 0, 0)
            self.stages, self.places = [*self.stages, second], [*self.places, own]

    def _lay_out(self, stages: list | tuple) -> list[Place]:
        slots, nodes = self.trials.offered.shape[1], self.trials.scale.size
        cues, seconds = (int(self.trials.sizes[x]) for x in (at.N_CUES, at.N_SECOND))
        widths = {"number": 1, "nodes": nodes, "values": slots, "values and biases": 2 * slots}
        places, end, rows = list[Place](), 0, 0
        for index, stage in enumerate(stages):
            needed, width = stage.memory, widths[stage.result] + (0 if index else seconds)
            by_node = needed.per_node + needed.per_cue_and_node * cues
            lanes = self._lanes if stage.kernel == PLAIN_PYTHON else 0
            signals = len(stage.code.keywords) if stage.code else 0
            place = Place(
                first_parameter=end,
                end_parameter=end + len(stage.parameters),
                source=index - 1,
                first_row=0,
                end_row=rows,
                width=width,
                by_row=stage.result.startswith("values"),
                memory_per_trial=max(needed.per_trial, lanes * width, signals),
                memory=needed.per_cue * cues + by_node * nodes + needed.other,
                lanes=lanes,
            )
            places.append(place)
            end, rows = place.end_parameter, widths[stage.result]
        return places

    @cached_property
    def form(self) -> Form:
        """For any values of the learner's parameters. With no lanes, it records signals."""
        stage, trials = self.learner.stage, self.trials
        return Form(
            lanes=0,
            parameters=tuple(parameter.name for parameter in stage.parameters),
            columns=stage.code.columns if stage.code else (),
            signals=stage.code.keywords if stage.code else (),
            has_biases=stage.result == "values and biases",
            skips_missed=self.learner.task == "options",
            slots=trials.offered.shape[1],
            labels=int(trials.sizes[at.N_LABELS]),
            states=int(trials.sizes[at.N_STATES]),
            second_options=int(trials.sizes[at.N_SECOND]),
            n_features=int(trials.sizes[at.N_FEATURES]),
            offers_in_order=bool((trials.offered == np.arange(trials.offered.shape[1])).all()),
            has_one_pattern=bool((trials.codes[:, at.RUN_PATTERNS] == 1).all()),
            offers_all_slots=bool((trials.offered != at.NONE).all()),
            shows_one_cue=bool((trials.codes[:, at.N_SHOWN] == 1).all()),
        )

    def addresses(self, constants: dict[str, float], has_effects: bool) -> np.ndarray:
        """`Program.addresses`. Compiles or loads every kernel."""
        stage = self.learner.stage
        fixed = tuple(name for name in self.form.parameters if name in constants)
        off = [x for x in fixed if x in stage.switches or constants[x] == stage.optional.get(x)]
        form = self.form._replace(
            lanes=self._lanes,
            has_effects=has_effects,
            fixed=fixed,
            off=tuple((name, float(constants[name])) for name in off),
        )
        pairs = zip(self.stages, self.places, strict=True)
        return np.array(
            [stage_addresses(self.learner, x, form if y.lanes else None) for x, y in pairs]
        )

    def sequence(self, rows: slice, trials: Experiment | None = None) -> Sequence:
        start, stop, _ = rows.indices(len(self.trials.codes))
        return at.sequence.py_func(trials or self.trials, start, stop)

    def _buffers(self, place: Place, values: np.ndarray, earlier: list[Buffers]) -> Buffers:
        count, own = values.shape[1], values[place.first_parameter : place.end_parameter]
        parameters = np.require(own, float, ["C", "W"])
        source = earlier[place.source].result if earlier else np.empty((0, 0))
        if earlier and self.places[place.source].by_row:
            source = source[place.first_row : place.end_row]
        result = np.empty((place.width, count) if place.by_row else (count, place.width))
        memory = np.empty(place.memory_per_trial * count + place.memory)
        derivatives = (np.empty_like(x) for x in (parameters, source, result))
        function = _function(self.learner, self.form) if place.lanes else 0
        return Buffers(parameters, source, result, memory, *derivatives, function)

    def run(self, trials: Sequence, values: np.ndarray) -> list[Buffers]:
        """Each stage's buffers, after the forward passes of those that do not score."""
        if values.shape[1] != len(trials.position):
            raise ValueError("Expected a value of every kernel parameter on every trial.")
        done = list[Buffers]()
        for stage, place in zip(self.stages, self.places, strict=True):
            done.append(self._buffers(place, values, done))
            if not stage.draw:
                with self._explaining():
                    stage.kernels()[0](trials, done[-1])
        return done

    def score(self, trials: Sequence, values: np.ndarray) -> np.ndarray:
        """Each trial's log-likelihood."""
        terms = np.zeros(len(trials.position))
        for stage, buffers in zip(self.stages, self.run(trials, values), strict=True):
            if stage.draw:
                stage.kernels()[0](trials, buffers)
                terms += buffers.result[:, 0]
        return terms

    def record(self, trials: Sequence, values: np.ndarray) -> tuple[np.ndarray, dict]:
        """The learner's result, and the signals that it records."""
        buffers, code = self._buffers(self._plain_places[0], values, []), self.learner.stage.code
        names, count = code.keywords if code else (), values.shape[1]
        recorded = buffers.memory[: len(names) * count].reshape(len(names), count)
        recorded[:] = np.nan
        self.learner.stage.kernels()[0](trials, buffers)
        return buffers.result, dict(zip(names, recorded, strict=True))

    def try_out(self, values: np.ndarray) -> None:
        """Find a user's mistakes on these trials before anything is built on the learner."""
        starts = np.flatnonzero(self.trials.columns[at.POSITION] == 1)
        starts = starts[np.unique(starts // _ONE_BY_ONE, return_index=True)[1]].tolist()
        for start, stop in zip(starts, [*starts[1:], values.shape[1]], strict=True):
            trials, own = self.sequence(slice(start, stop)), values[:, start:stop]
            with self._explaining(start):
                result, again = (self.record(trials, own)[0] for _ in range(2))
            is_finite = np.isfinite(result).all(axis=0 if self.places[0].by_row else 1)
            if not is_finite.all():
                raise InputError(
                    f"The learner {self.learner.name} predicts NaN or infinity at "
                    f"{self._place(start + int(is_finite.argmin()))}. Look for a division by 0, a "
                    "log or root of a negative number, or a payoff or cell that is empty."
                )
            if not np.array_equal(result, again):
                raise InputError(f"The learner {self.learner.name} must not draw random numbers.")

    @contextmanager
    def _explaining(self, start: int | None = None) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            (_, line, trial), code = mistake.args, self.learner.stage.code
            row = "" if start is None else f", on {self._place(start + trial)}"
            where = code.place(line) if code else self.learner.name
            raise InputError(f"At {where}{row}: {mistake.cause}.") from None

    @staticmethod
    def seed(rng: np.random.Generator) -> None:
        """For the draws that this thread makes next."""
        simulator.seed(rng.integers(2**32))

    def draw(self, history: Sequence, values: np.ndarray, drawn: Sequence) -> None:
        """Fill in the responses of `drawn`, each one step ahead of `history`."""
        done = self.run(history, values)
        if not np.isfinite(done[0].result).all():
            raise InputError(f"The learner {self.learner.name} predicts NaN or infinity.")
        for stage, buffers in zip(self.stages, done, strict=True):
            if stage.draw:
                resolve_name(stage.draw)(drawn, buffers)

    def draw_in_turn(
        self, drawn: Experiment, offsets: np.ndarray, values: np.ndarray, deadline: float
    ) -> None:
        """Fill in the responses of `drawn`, with the learner seeing each."""
        later = (resolve_name(stage.draw or stage.kernel) for stage in self.stages[1:])
        kernels = [
            _function(self.learner, self.form),
            *(address(x, STAGE_ARGUMENTS) for x in later),
        ]
        places = np.array([self._plain_places[0], *self.places[1:]], np.int64)
        values = np.require(values, float, ["C", "W"])
        with self._explaining():
            simulator.draw_in_turn(
                drawn, np.array(offsets), places, kernels, values, float(deadline)
            )
