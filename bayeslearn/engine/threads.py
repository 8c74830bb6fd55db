"""Share a list of likelihoods among threads. Rows are independent, so no result changes."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from bayeslearn.engine import program as engine


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, because a forked copy would wait for threads that it does not have."""
    return ThreadPoolExecutor(os.cpu_count())


def evaluate_in_threads(
    program: engine.Program,
    people: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    threads: int,
) -> np.ndarray:
    """As `engine.evaluate`, without pointwise terms. The calling thread takes the first share."""
    count = min(threads, len(people))

    def share(part: int) -> np.ndarray:
        rows = slice(part * len(people) // count, (part + 1) * len(people) // count)
        arrays = people[rows], coefficients[rows], gradient[rows]
        return engine.evaluate(program, *arrays, np.empty(0))

    others = _pool(os.getpid()).map(share, range(1, count))
    return np.concatenate([share(0), *others])
