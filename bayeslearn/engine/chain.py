"""A model's stages, laid out for one experiment, and run from Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pkgutil import resolve_name

import numpy as np

from bayeslearn.engine import interface as at
from bayeslearn.engine import simulator
from bayeslearn.engine.code import Code
from bayeslearn.engine.compiler import function_address
from bayeslearn.engine.interface import STAGE_ARGUMENTS, Buffers, Experiment, Sequence
from bayeslearn.engine.layout import Place, lay_out
from bayeslearn.engine.mistakes import Mistake
from bayeslearn.engine.pointers import address
from bayeslearn.engine.program import stage_start
from bayeslearn.engine.rule_stage import lanes_for
from bayeslearn.engine.run import RESPOND_ARGUMENTS
from bayeslearn.engine.run_types import Form
from bayeslearn.engine.stages import PLAIN_PYTHON_RULE, Learner, Stage
from bayeslearn.errors import InputError

_ONE_BY_ONE = 20_000  # trials at a time, when a learner is tried out


def stage_addresses(stage: Stage, form: Form | None) -> np.ndarray:
    """A row of `Program.addresses`. `form` is for a stage in plain Python."""
    passes = (address(kernel, STAGE_ARGUMENTS) if kernel else 0 for kernel in stage.kernels())
    plain = form._replace(lanes=0, has_effects=False) if form and not stage.draw else form
    return np.array([*passes, *(_function(stage.code, x) for x in (plain, form))], np.int64)


def _shaped(rows: np.ndarray, by_row: bool) -> np.ndarray:
    return rows if by_row else rows.reshape(rows.shape[::-1])


def _function(code: Code | None, form: Form | None) -> int:
    if form and code is None:
        raise InputError(
            "This fit was opened without its learner or response rule, whose code is never saved. "
            "Give the learner or the model again: bl.load(path, learner=...)."
        )
    return function_address(code, form) if code and form else 0


class Chain:
    """`stages` run from the learner's to those that score.

    `coefficients` counts the learner's, and `place` says where a trial stands in the user's file.
    """

    def __init__(
        self,
        learner: Learner,
        stages: tuple[Stage, ...],
        trials: Experiment,
        links: np.ndarray,
        coefficients: int,
        place: Callable[[int], str],
    ) -> None:
        self.learner, self.trials, self.links, self._place = learner, trials, links, place
        self._lanes = lanes_for(coefficients)
        self._covariates = tuple(stage.shifts[1] for stage in stages if stage.shifts)
        self._first_row = len(self._covariates) + int(trials.sizes[at.N_SECOND])
        self._plain = lay_out([*stages], trials, self._lanes)[0][1]
        first = stages[0]
        if learner.fast_stage and trials.offered.shape[1] in (0, 2) and not self._covariates:
            first = learner.fast_stage
        order = lay_out([first, *stages[1:]], trials, self._lanes)
        self.stages, self.places = [stage for stage, _ in order], [place for _, place in order]
        self.scorer = next(index for index, stage in enumerate(self.stages) if stage.draw)

    @cached_property
    def form(self) -> Form:
        """For any values of the learner's parameters. With no lanes, it records signals."""
        stage, trials = self.learner.stage, self.trials
        return Form(
            lanes=0,
            parameters=tuple(parameter.name for parameter in stage.parameters),
            columns=stage.code.columns if stage.code else (),
            signals=stage.code.keywords if stage.code else (),
            covariates=self._covariates,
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
            records=False,
            has_effects=has_effects,
            fixed=fixed,
            off=tuple((name, float(constants[name])) for name in off),
        )
        pairs = zip(self.stages, self.places, strict=True)
        return np.array(
            [stage_addresses(x, form if y.lanes else self._form_of(x, y)) for x, y in pairs]
        )

    @cached_property
    def _learners_function(self) -> int:
        return _function(self.learner.stage.code, self.form)

    def _form_of(self, stage: Stage, place: Place, draws: bool = False) -> Form | None:
        """For a stage in plain Python. A rule is compiled as a learner of its inputs would be."""
        if stage.kernel != PLAIN_PYTHON_RULE:
            return self.form if place.lanes else None
        inputs = len(stage.parameters) + place.end_row - place.first_row
        code = stage.draw_code if draws else stage.code
        return self.form._replace(
            lanes=0 if draws else lanes_for(inputs),
            parameters=tuple(parameter.name for parameter in stage.parameters),
            columns=(),
            signals=code.keywords if code else (),
            covariates=(),
            records=False,
            has_effects=False,
        )

    def _function(self, stage: Stage, place: Place, draws: bool = False) -> int:
        code = stage.draw_code if draws and stage.draw else stage.code
        return _function(code, self._form_of(stage, place, draws))

    def sequence(self, rows: slice, trials: Experiment | None = None) -> Sequence:
        start, stop, _ = rows.indices(len(self.trials.codes))
        return at.sequence.py_func(trials or self.trials, start, stop)

    def _buffers(self, place: Place, values: np.ndarray, blocks: list[np.ndarray]) -> Buffers:
        """Fresh buffers for a stage. `blocks` has earlier stages' results, and gains this one's."""
        count, own = values.shape[1], slice(place.first_parameter, place.end_parameter)
        source = np.empty((0, 0))
        if blocks:
            source = _shaped(
                blocks[place.source][place.first_row : place.end_row], place.reads_by_row
            )
        blocks.append(np.empty((place.width, count)))
        result = _shaped(blocks[-1][: place.own_width], place.by_row)
        memory = np.empty(place.memory_per_trial * count + place.memory)
        derivatives = np.empty_like(values[own]), np.empty_like(source), np.empty_like(result)
        function = self._learners_function if place.lanes else 0
        return Buffers(values[own], source, result, memory, *derivatives, self.links[own], function)

    def _prediction(self, result: np.ndarray) -> np.ndarray:
        """The learner's result, without its rows for covariates and a second choice."""
        if not self._first_row:
            return result
        return _shaped(result[self._first_row :], self.learner.signal == "values")

    def run(self, trials: Sequence, values: np.ndarray) -> list[Buffers]:
        """Each stage's buffers, after the forward passes of those that do not score."""
        if values.shape != (len(self.links), len(trials.position)):
            raise ValueError("Expected a value of every kernel parameter on every trial.")
        values = np.array(values, float, order="C", copy=True if self._covariates else None)
        values, done, blocks = np.require(values, requirements="W"), [], list[np.ndarray]()
        for stage, place in zip(self.stages, self.places, strict=True):
            done.append(self._buffers(place, values, blocks))
            if not stage.draw:
                with self._explaining(stage):
                    stage.kernels()[0](trials, done[-1])
        return [done[0]._replace(result=self._prediction(done[0].result)), *done[1:]]

    def score(self, trials: Sequence, values: np.ndarray) -> np.ndarray:
        """Each trial's log-likelihood."""
        terms = np.zeros(len(trials.position))
        for stage, place, buffers in zip(
            self.stages, self.places, self.run(trials, values), strict=True
        ):
            if stage.draw:
                with self._explaining(stage):
                    stage.kernels()[0](
                        trials, buffers._replace(function=self._function(stage, place))
                    )
                terms += buffers.result[:, 0]
        return terms

    def record(self, trials: Sequence, values: np.ndarray) -> tuple[np.ndarray, dict]:
        """The learner's prediction, and the (feature or 1, trial) signals that it records."""
        buffers = self._buffers(self._plain, np.require(values, float, ["C", "W"]), [])
        shape = len(self.form.signals), max(self.form.n_features, 1), values.shape[1]
        recorded = buffers.memory[: np.prod(shape)].reshape(shape)
        recorded[:] = np.nan
        self.learner.stage.kernels()[0](trials, buffers)
        return self._prediction(buffers.result), dict(zip(self.form.signals, recorded, strict=True))

    def try_out(self, values: np.ndarray) -> None:
        """Find a user's mistakes on these trials before anything is built on the learner."""
        starts = np.flatnonzero(self.trials.columns[at.POSITION] == 1)
        starts = starts[np.unique(starts // _ONE_BY_ONE, return_index=True)[1]].tolist()
        for start, stop in zip(starts, [*starts[1:], values.shape[1]], strict=True):
            trials, own = self.sequence(slice(start, stop)), values[:, start:stop]
            with self._explaining(self.learner.stage, start):
                result, again = (self.record(trials, own)[0] for _ in range(2))
            is_finite = np.isfinite(result).all(axis=int(self.learner.signal != "values"))
            if not is_finite.all():
                raise InputError(
                    f"The learner {self.learner.name} predicts NaN or infinity at "
                    f"{self._place(start + int(is_finite.argmin()))}. Look for a division by 0, a "
                    "log or root of a negative number, or a payoff or cell that is empty."
                )
            if not np.array_equal(result, again):
                raise InputError(f"The learner {self.learner.name} must not draw random numbers.")

    @contextmanager
    def _explaining(self, stage: Stage, start: int | None = None) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            (_, line, trial), code = mistake.args, stage.code
            if stage.draw:
                raise InputError(f"In the response rule, {mistake.cause}.") from None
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
        for stage, place, buffers in zip(self.stages, self.places, done, strict=True):
            if stage.draw:
                function = self._function(stage, place, draws=True)
                with self._explaining(stage):
                    resolve_name(stage.draw)(drawn, buffers._replace(function=function))

    def draw_in_turn(
        self, drawn: Experiment, offsets: np.ndarray, values: np.ndarray, deadline: float, late: int
    ) -> None:
        """Fill in the responses of `drawn`, with the learner seeing each."""
        kernels = [(0, _function(self.learner.stage.code, self.form))]
        for stage, place in zip(self.stages[1:], self.places[1:], strict=True):
            kernel = address(resolve_name(stage.draw or stage.kernel), STAGE_ARGUMENTS)
            kernels.append((kernel, self._function(stage, place, draws=True)))
        places = np.array([self._plain, *self.places[1:]], np.int64)
        simulation = simulator.Simulation(
            drawn,
            places,
            np.array(kernels),
            np.require(values, float, ["C", "W"]),
            self.links,
            one_trial=np.empty((len(values), 1)),
            space=np.empty(stage_start(places, len(places), 1)),
            last_chosen=np.empty(drawn.codes[:, at.RUN_PATTERNS].max(), np.int64),
            deadline=float(deadline),
            late=late,
            first_row=self._first_row,
            start=0,
        )
        respond = address(simulator.respond, RESPOND_ARGUMENTS)
        with self._explaining(self.learner.stage):
            simulator.simulate(simulation, np.array(offsets), respond)
