"""Learners and response rules: which kernels they run, and what those need."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

import numpy as np

from bayeslearn.catalogue.parameters import PARAMETERS, Parameter
from bayeslearn.data.coded import Kind

# What passes from a learner to a response rule.
Signal = Literal["activation", "drift", "prediction", "nodes"]


def _kernel(path: str) -> Any:
    """Kernels are named, not imported, so that the catalogue loads without Numba."""
    module, name = path.split(".")
    return getattr(import_module(f"bayeslearn.engine.{module}"), name, None)


def _named(*names: str) -> tuple[Parameter, ...]:
    return tuple(PARAMETERS[name] for name in names)


@dataclass(frozen=True)
class Stage:
    """A forward pass and its pullback; see `bayeslearn.engine.interface`."""

    kernel: str
    parameters: tuple[Parameter, ...]  # in the order in which the kernel takes them
    per_node: bool = False  # its result has a value for each node, not one for the trial
    # Floats of memory: per trial, per cue, per node, per cue and node, and regardless.
    memory: tuple[int, int, int, int, int] = (0, 0, 0, 0, 0)
    # Parameters that a model has only on request, and the values that switch them off.
    optional: dict[str, float] = field(default_factory=dict, hash=False)
    memory_per_slot: int = 0  # floats per trial, for each cue that one trial can show

    @property
    def has_code(self) -> bool:
        """False only for a user-written learner in a fit that was opened without it."""
        return True

    def kernels(self) -> tuple[Any, Any]:
        return _kernel(self.kernel), _kernel(f"{self.kernel}_pullback")


def stage_addresses(stages: tuple[Stage, ...]) -> np.ndarray:
    """Where the stages' forward passes and pullbacks lie in this process; compiles them."""
    address, pairs = _kernel("interface.address"), [stage.kernels() for stage in stages]
    return np.array([[address(kernel) if kernel else 0 for kernel in pair] for pair in pairs])


@dataclass(frozen=True)
class Learner:
    """Turns the feedback so far into a signal for each trial."""

    name: str
    stage: Stage
    signal: Signal
    needs: tuple[str, ...] = ("outcome",)  # column roles
    # A delta rule's rate, and its discount if any: they trade off against the response's gain.
    ridge: tuple[str, ...] = ()
    other_signals: tuple[Signal, ...] = ()  # what it gives instead, to a rule that reads that
    sees_responses: bool = False

    @property
    def depends_on_choices(self) -> bool:
        return "reward" in self.needs or self.sees_responses


@dataclass(frozen=True)
class ResponseRule:
    """Scores what a person did, given a learner's signal."""

    name: str
    kind: Kind
    signal: Signal
    stages: tuple[Stage, ...]  # an optional readout, then the scoring kernel
    sampler: str
    # Parameters that make up for changes in the learner's, each also for those before it.
    ridge: tuple[str, ...] = ()
    gain: str | None = None  # multiplies the activation inside a saturating function

    def draw(self) -> Callable:
        return _kernel(self.sampler)


_NO_APPROACH = 1e3  # drift is at its limit from the first block

_LEARNERS = (
    Learner(
        "humble-delta",
        Stage(
            "category_learners.humble_delta",
            _named("learning_rate", "discount"),
            memory=(2, 1, 0, 0, 0),
            optional={"discount": 0.0},
        ),
        "activation",
        ridge=("learning_rate", "discount"),
    ),
    Learner(
        "q-learning",
        Stage(
            "category_learners.q_learning",
            _named("learning_rate", "loss_rate"),
            memory=(1, 2, 0, 0, 0),
            optional={"loss_rate": -1.0},
        ),
        "activation",
        needs=("reward",),
        ridge=("learning_rate",),
    ),
    Learner(
        "drift-schedule",
        Stage(
            "category_learners.drift_schedule",
            _named("drift_strong", "drift_weak", "approach_strong", "approach_weak"),
            optional={"approach_strong": _NO_APPROACH, "approach_weak": _NO_APPROACH},
        ),
        "drift",
        needs=("probability",),
    ),
    Learner(
        "simple-delta",
        Stage(
            "rating_learners.simple_delta",
            _named("cue_rate", "context_rate"),
            memory=(1, 1, 0, 0, 0),
        ),
        "prediction",
    ),
    Learner(
        "distributed",
        Stage(
            "rating_learners.distributed",
            _named("cue_rate", "context_rate", "node_width"),
            per_node=True,
            memory=(1, 0, 7, 1, 0),
        ),
        "nodes",
    ),
)

DIFFUSION = Stage(
    "diffusion.score",
    _named("boundary", "non_decision", "drift_sd", "non_decision_range", "lapse"),
    memory=(3, 0, 0, 0, 4096),
)
_SOFTMAX = Stage(
    "softmax.score_rating",
    _named("consistency", "lapse", "rounding"),
    memory=(7, 0, 0, 0, 0),
    optional={"lapse": 0.0, "rounding": 0.0},
)
_UNIT_GAIN_SOFTMAX = Stage(
    _SOFTMAX.kernel,
    _SOFTMAX.parameters,
    memory=_SOFTMAX.memory,
    optional={"consistency": math.log(2, 3), "rounding": 0.0},
)
_BOUNDED = Stage(
    "readouts.bounded_drift", _named("sensitivity", "drift_range"), memory=(1, 0, 0, 0, 0)
)
_LINEAR = Stage("readouts.scaled_difference", _named("drift_scale"))
_LOG_ODDS = Stage("readouts.scaled_difference", _named("sensitivity"))
_CHOICE = Stage("softmax.score_choice", _named("lapse"))
_DENSITY = Stage("readouts.normal_density", _named("prediction_sd"), per_node=True)
_EXPONENT = Stage("readouts.normal_exponent", _named("prediction_sd"), per_node=True)


def _diffusion(name: str, signal: Signal, *readout: Stage, gain: str | None = None) -> ResponseRule:
    drift = (parameter.name for stage in readout for parameter in stage.parameters)
    ridge = (*drift, "boundary", "non_decision")
    stages = (*readout, DIFFUSION)
    return ResponseRule(name, "timed-choice", signal, stages, "draws.diffusion", ridge, gain)


_RULES = (
    _diffusion("diffusion", "activation", _BOUNDED, gain="sensitivity"),
    _diffusion("linear-diffusion", "activation", _LINEAR),
    _diffusion("direct-diffusion", "drift"),
    ResponseRule(
        "choice", "choice", "activation", (_LOG_ODDS, _CHOICE), "draws.choice", ("sensitivity",)
    ),
    ResponseRule("softmax", "rating", "prediction", (_DENSITY, _SOFTMAX), "draws.rating"),
    ResponseRule("normal", "rating", "prediction", (_EXPONENT, _UNIT_GAIN_SOFTMAX), "draws.rating"),
    ResponseRule("node-softmax", "rating", "nodes", (_SOFTMAX,), "draws.rating"),
)

LEARNERS = {learner.name: learner for learner in _LEARNERS}
RESPONSE_RULES = {rule.name: rule for rule in _RULES}
