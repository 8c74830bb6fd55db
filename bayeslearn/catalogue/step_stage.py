"""The stage of a learner that a user wrote."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bayeslearn.catalogue.stages import Stage
from bayeslearn.errors import InputError

if TYPE_CHECKING:
    from bayeslearn.catalogue.step import Step


@dataclass(frozen=True)
class StepStage(Stage):
    """`kernel` is the step's fingerprint, so stages are equal only if their arithmetic is."""

    step: Step | None = field(default=None, compare=False, repr=False)  # None in a saved fit

    @property
    def has_code(self) -> bool:
        return self.step is not None

    def kernels(self) -> tuple[Any, Any]:
        if self.step is None:
            raise InputError(
                "This needs the step of a user-written learner, and a saved fit holds no code. "
                "Declare the learner again, and open the fit with load(path, learner=...)."
            )
        return self.step.kernels()
