"""A traced step as code: what is pickled, fingerprinted and compiled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from bayeslearn.catalogue.scalar_code import digest, forward_code, pullback_code
from bayeslearn.catalogue.tracing import Trace
from bayeslearn.engine.stepped import N_FACTS, Pieces, stage_kernels


@dataclass(frozen=True)
class Step:
    key: str  # of all the code. Copies are equal by it, and so share their compiled kernels
    pieces: Pieces = field(compare=False)
    pullbacks: Pieces = field(compare=False)
    sizes: tuple[int, int, int, int]  # parameters, the run's state, totals, and a cue's state

    @classmethod
    def of(cls, trace: Trace) -> Step:
        without_error = trace.pieces._replace(predict=trace.pieces.predict[:-1])
        pieces = Pieces(*(forward_code(trace.frame, x) for x in trace.pieces))
        pullbacks = Pieces(*(pullback_code(trace.frame, x, N_FACTS) for x in without_error))
        key = digest([code.key for code in (*pieces, *pullbacks)], trace.sizes)
        return cls(key, pieces, pullbacks, trace.sizes)

    @property
    def fingerprint(self) -> str:
        """The same for the same arithmetic, in any process and under any name."""
        return digest([code.key for code in self.pieces], self.sizes)

    def kernels(self) -> tuple[Callable, Callable]:
        return _kernels(self)

    def first_predictions(self, parameters: Sequence[float]) -> np.ndarray:
        """Of three trials with one cue, worked out in Python, which needs no compiling."""
        start, terms, update, predict = (code.interpreted() for code in self.pieces)
        frame, predictions = np.r_[np.zeros(N_FACTS), parameters, np.zeros(sum(self.sizes[1:]))], []
        facts, _, run, totals, own = np.split(frame, np.cumsum([N_FACTS, *self.sizes[:3]]))
        out = np.empty(len(run) + 2)
        with np.errstate(all="ignore"):
            start(frame, own)
            for position, outcome in enumerate([1, -1, 1], 1):
                facts[:] = position, outcome, 1, outcome > 0
                terms(frame, totals)
                predict(frame, out)
                update(frame, own)
                run[:] = out[1:-1]
                predictions.append(out[0])
        return np.array(predictions)


@cache
def _kernels(step: Step) -> tuple[Callable, Callable]:
    pieces, pullbacks = (Pieces(*(x.compiled() for x in y)) for y in (step.pieces, step.pullbacks))
    return stage_kernels(pieces, pullbacks, step.sizes, step.key)
