"""What a learner or a response rule declares: its stages, and what those need."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

import numpy as np

from bayeslearn.data.coded import CodedTrials, Kind, Task
from bayeslearn.engine.code import Code
from bayeslearn.engine.parameters import Parameter

# What passes from a learner to a response rule: a value for each option on offer, a drift, one
# number on a rating scale, or a strength for each of its nodes.
Signal = Literal["values", "drift", "prediction", "nodes"]
# What a stage gives for each trial. The last two are of stages that work in place.
Result = Literal["number", "nodes", "values", "values and biases", "biases", "nothing"]
PLAIN_PYTHON = "bayeslearn.engine.learner_stage:learn"
PLAIN_PYTHON_RULE = "bayeslearn.engine.rule_stage:score"


class Memory(NamedTuple):
    """The floats that a stage keeps between its two passes."""

    per_trial: int = 0
    per_cue: int = 0
    per_node: int = 0
    per_cue_and_node: int = 0
    other: int = 0


def path(kernel: Any) -> str:
    """Stages hold kernels by name, so that another process finds them compiled on its disk."""
    return f"{kernel.py_func.__module__}:{kernel.py_func.__name__}"


@dataclass(frozen=True)
class Stage:
    """A forward pass and its pullback; see `bayeslearn.engine.interface`."""

    kernel: str  # the pullback has this name and "_pullback"
    parameters: tuple[Parameter, ...]  # in the order in which the kernel takes them
    result: Result = "number"
    memory: Memory = Memory()
    # Parameters that a model has only on request, and the values that switch them off.
    optional: dict[str, float] = field(default_factory=dict, hash=False)
    switches: tuple[str, ...] = ()  # those of them that are then 1, and are not estimated
    draw: str = ""  # for a stage that scores: the kernel that draws responses instead
    shifts: tuple[str, ...] = ()  # a parameter that it changes, and the signal that does so
    code: Code | None = None  # of a learner or rule in plain Python
    draw_code: Code | None = None
    # A faster kernel, and the optional parameters that must be off for it to serve.
    shortcut: tuple[str, tuple[str, ...]] | None = None

    def given(self, named: Collection[str]) -> Stage:
        """For a model that includes or fixes the parameters `named`."""
        if self.shortcut is None or any(name in named for name in self.shortcut[1]):
            return self
        return replace(self, kernel=self.shortcut[0])

    @property
    def has_code(self) -> bool:
        return self.kernel not in (PLAIN_PYTHON, PLAIN_PYTHON_RULE) or self.code is not None

    def kernels(self) -> tuple[Any, Any]:
        pullback = None if self.draw else resolve_name(f"{self.kernel}_pullback")
        return resolve_name(self.kernel), pullback


class Product(NamedTuple):
    """A combination of parameters that the data identify, where they cannot tell those apart."""

    name: str
    symbol: str
    value: Callable[..., Any]  # of arrays; its arguments are named for the parameters

    @property
    def factors(self) -> list[str]:
        return list(inspect.signature(self.value).parameters)


def _nothing(*_: Any) -> dict:
    return {}


@dataclass(frozen=True)
class Learner:
    """Turns the feedback so far into a signal for each trial. Make one with `learner`."""

    name: str
    stage: Stage
    task: Task
    signal: Signal
    needs: tuple[str, ...]  # column roles
    columns: tuple[str, ...] = ()  # the user's own, which it reads by name
    depends_on_choices: bool = False
    is_built_in: bool = False
    description: str = ""
    source: str = ""
    equations: tuple[str, ...] = ()
    # By default payoffs are divided by their span, or by the power of ten nearest to their size.
    reward_unit: Literal["span", "size"] = "size"
    # A delta rule's rate, and its discount if any: they trade off against the response's gain.
    ridge: tuple[str, ...] = ()
    gains: tuple[str, ...] = ()  # its own parameters that scale values as a response's gain does
    products: tuple[Product, ...] = ()  # reported, and recovered, in place of their factors
    # For a rule that has them: parameters with priors of this learner's own, or values at which
    # they are fixed unless included. And the additions that its models start with.
    rule_parameters: dict[str, Parameter | float] = field(default_factory=dict, hash=False)
    included: tuple[str, ...] = ()
    derived: Callable[[CodedTrials], dict[str, np.ndarray]] = _nothing  # columns of its own
    # Raises an `InputError` for trials, or a set of additions, that it cannot take.
    check: Callable[[CodedTrials, Collection[str]], object] = _nothing
    # A faster stage with a hand-written pullback, for trials with at most two options.
    fast_stage: Stage | None = None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.stage.parameters

    @property
    def chooses_twice(self) -> bool:
        return "response_2" in self.needs


def _hook() -> Any:
    """A function that may be a `partial`, which equals no copy of itself."""
    return field(default=_nothing, compare=False)


@dataclass(frozen=True)
class ResponseRule:
    """Scores what a person did, given a learner's signal."""

    name: str
    kind: Kind
    signal: Signal
    tasks: tuple[Task, ...]
    stages: tuple[Stage, ...]  # any that transform the signal, then one that scores
    source: str = ""
    equations: tuple[str, ...] = ()
    has_drift: bool = False  # it is a diffusion between two bounds, and so takes two options
    # Parameters that make up for changes in the learner's, each also for those before it.
    ridge: tuple[str, ...] = ()
    gain: str | None = None  # multiplies the values inside a saturating function
    # Other places where one person's posterior may peak: a number, or one for each person.
    person_starts: Callable[[CodedTrials], Collection[dict[str, Any]]] = _hook()
    # Values with a finite likelihood, given the model's constants, where the priors' may lack one.
    first_guess: Callable[[CodedTrials, dict[str, float]], dict[str, Any]] = _hook()
    # Given a model's name, raises an `InputError` for trials that the rule cannot score.
    check: Callable[[str, CodedTrials], object] = _nothing

    @property
    def is_built_in(self) -> bool:
        return self.stages[-1].kernel != PLAIN_PYTHON_RULE

    def suits(self, learner: Learner) -> bool:
        return self.signal == learner.signal and learner.task in self.tasks

    @property
    def names(self) -> set[str]:
        return {parameter.name for stage in self.stages for parameter in stage.parameters}

    def adapted(self, learner: Learner) -> ResponseRule:
        """With the learner's `rule_parameters`."""
        own = {name: x for name, x in learner.rule_parameters.items() if isinstance(x, Parameter)}
        fixed: dict[str, Any] = {k: x for k, x in learner.rule_parameters.items() if k not in own}
        stages = (
            replace(
                stage,
                parameters=tuple(own.get(p.name, p) for p in stage.parameters),
                optional=stage.optional
                | {p.name: fixed[p.name] for p in stage.parameters if p.name in fixed},
            )
            for stage in self.stages
        )
        return replace(self, stages=tuple(stages))
