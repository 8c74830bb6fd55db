"""Share a list of likelihoods among threads. Rows are independent, so no result changes."""

import os
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from bayeslearn.engine import program as engine

_LEAST_SHARE = 5e-4  # seconds of work that are worth handing to another thread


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
    """As `Program.evaluate`, without pointwise terms. The calling thread takes the first share."""
    count = min(threads, len(people))

    def share(part: int) -> np.ndarray:
        rows = slice(part * len(people) // count, (part + 1) * len(people) // count)
        arrays = people[rows], coefficients[rows], gradient[rows]
        return program.evaluate(*arrays, np.empty(0))

    others = _pool(os.getpid()).map(share, range(1, count))
    return np.concatenate([share(0), *others])


def sharing_cores(program: engine.Program, typical: np.ndarray) -> Callable:
    """(coefficients, whose they are, cores) -> (log-likelihoods, gradients), with no checks.

    It uses as many of the cores as repay it, going by the time of `typical` values for everyone.
    """
    seconds, no_terms = 0.0, np.empty(0)

    def log_likelihood(coefficients: np.ndarray, people: np.ndarray, cores: int) -> tuple:
        gradient = np.empty(coefficients.shape)
        threads = min(cores, int(len(people) * seconds / _LEAST_SHARE))
        if threads > 1:
            return evaluate_in_threads(program, people, coefficients, gradient, threads), gradient
        return program.evaluate(people, coefficients, gradient, no_terms), gradient

    everyone = np.arange(len(typical))
    times = timeit.repeat(lambda: log_likelihood(typical, everyone, 1), number=1, repeat=3)
    seconds = min(times) / len(typical)
    return log_likelihood
