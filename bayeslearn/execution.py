"""Run independent jobs in threads, in local processes or on Dask."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import joblib

from bayeslearn.display import progress_bar
from bayeslearn.errors import MOST_CORES, InputError, check_count

_RETRIES = 2


def run_jobs[Key, Result](
    jobs: Mapping[Key, Callable[[], Result]],
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    description: str = "jobs",
    already_done: int = 0,
) -> Generator[tuple[Key, Result]]:
    """Yield (key, result) as each job finishes. An exception in a job is raised here.

    Args:
        jobs: picklable functions of no arguments, such as `partial(fit, model, trials, cores=1)`.
        workers: local processes; by default one per core. With 1, jobs run in this process.
        scheduler: a Dask scheduler's address, or a `distributed.Client`, to use instead.
        already_done: jobs finished by an earlier run, for the progress bar to count.
    """
    check_workers(workers, scheduler)
    if not jobs:
        return
    calls = [partial(_keyed, key, job) for key, job in jobs.items()]
    results = _locally(calls, workers) if scheduler is None else _on_dask(calls, scheduler)
    total, amount = already_done + len(jobs), "{task.completed}/{task.total},"
    task = {"description": description, "total": total, "completed": already_done}
    with progress_bar(progress, amount, **task) as update, closing(results):
        for result in results:
            yield result
            update(advance=1)


def in_threads[T](work: Callable[[Any], T], items: Iterable, cores: int | None) -> Iterator[T]:
    """`map`, shared between threads: by default, one for each core."""
    with ThreadPoolExecutor(cores or joblib.cpu_count()) as pool:
        yield from pool.map(work, items)


def check_workers(workers: int | None, scheduler: Any) -> None:
    if workers is not None:
        check_count("workers", workers, 1, MOST_CORES)
        if scheduler is not None:
            raise InputError("Give workers or a scheduler, not both: a cluster has its own.")


def _keyed(key: Any, job: Callable) -> tuple:
    return key, job()


def _locally(calls: list[partial], workers: int | None) -> Generator[tuple]:
    # Loky's processes outlive a call, so they compile once, and need no `__main__` guard.
    count = min(workers or joblib.cpu_count(), len(calls))
    parallel = joblib.Parallel(
        count,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    results = parallel(joblib.delayed(call)() for call in calls)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it with a warning)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # that jobs were cancelled
            results.close()


def _end_with(parent: int) -> None:
    """Loky's workers would outlive a parent that is killed, as by SIGTERM."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # on Windows, the parent can be a launcher
        threading.Thread(target=watch, daemon=True).start()


def _on_dask(calls: list[partial], scheduler: Any) -> Generator[tuple]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("A scheduler needs Dask: pip install 'bayeslearn[cluster]'.") from None

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            try:
                client = stack.enter_context(Client(scheduler, set_as_default=False))
            except (OSError, TypeError, ValueError) as error:
                raise InputError(f"Cannot reach the scheduler {scheduler!r}: {error}") from None
        futures = {client.submit(call, pure=False, retries=_RETRIES) for call in calls}
        stack.callback(lambda: client.cancel(list(futures)))
        for future, result in as_completed(futures, loop=client.loop, with_results=True):
            futures.remove(future)  # lets the cluster forget the result
            yield result
