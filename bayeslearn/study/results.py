"""What running a study gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayeslearn.comparison.result import Comparison
from bayeslearn.display import Displayed
from bayeslearn.report.files import REPORT
from bayeslearn.results.result import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Results(Displayed):
    """A finished study. `fits` is by experiment and then by model."""

    folder: Path
    converged: bool
    verdict: str
    fits: dict[str, dict[str, Fit]] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    checks: tuple[Any, ...] = ()  # the results of recovery, calibration and sweeps

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    def _shown(self) -> Iterator[str]:
        yield f"{self.verdict}\n\nReport: {self.report}"
