"""Where a study runs, and whether it shows its progress. None of it changes a result."""

import sys
from dataclasses import dataclass
from typing import Any

from bayeslearn.errors import check_cores


@dataclass(frozen=True)
class Resources:
    cores: int | None = None
    scheduler: Any = None
    progress: bool = True

    def __post_init__(self) -> None:
        check_cores(self.cores)

    def say(self, message: str) -> None:
        if self.progress:
            print(message, file=sys.stderr, flush=True)
