"""Run seeded replicates, keep each as it finishes, and account for every one."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.atomic import locked
from bayeslearn.catalogue.model import Model
from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import check_count, unknown
from bayeslearn.execution import check_workers, run_jobs
from bayeslearn.fitting import fit
from bayeslearn.recovery.folder import Folder
from bayeslearn.results.result import Fit
from bayeslearn.sampler.settings import Settings
from bayeslearn.seeds import chosen_seed

STATUSES = ("converged", "unconverged", "failed")
_MOST_REPLICATES = 100_000


@dataclass
class Replicate:
    """What a job works with: its random numbers, and a way to fit that keeps the accounts."""

    rng: np.random.Generator
    sampler: Settings
    problems: list[str] = field(default_factory=list)
    fit_seconds: float = 0.0

    @contextmanager
    def fitting(self) -> Iterator[None]:
        began = time.process_time()
        try:
            yield
        finally:
            self.fit_seconds += time.process_time() - began

    def fit(self, model: Model, trials: CodedTrials) -> Fit:
        seed = int(self.rng.integers(2**31))
        with self.fitting():
            result = fit(model, trials, seed=seed, cores=1, progress=False, **asdict(self.sampler))
        if findings := [problem.finding for problem in result.diagnostics.problems]:
            self.problems.append(f"{model.name}: {' '.join(findings)}")
        return result


type Job = Callable[[Replicate], pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Replicates:
    """`status` has a row for every replicate asked for. `rows` has what they measured."""

    seed: int
    sampler: Settings
    status: pd.DataFrame
    rows: pd.DataFrame

    @property
    def counts(self) -> dict[str, int]:
        return {name: int((self.status["status"] == name).sum()) for name in STATUSES}

    @property
    def setup_share(self) -> float:
        """The share of the replicates' CPU time that went on anything but fitting."""
        return float(1 - self.status["fit_seconds"].sum() / self.status["seconds"].sum())

    def __str__(self) -> str:
        converged, unconverged, failed = self.counts.values()
        text = (
            f"Of {len(self.status)} replicates, {converged} converged, {unconverged} did not"
            f"{' (they are included)' if unconverged else ''} and {failed} failed."
        )
        errors = self.status.loc[self.status["status"] == "failed", "note"]
        return f"{text} The first failure: {errors.iloc[0]}" if failed else text


def read_sampler(options: Mapping[str, Any] | None) -> Settings:
    names = [option.name for option in fields(Settings)]
    for option in options or {}:
        if option not in names:
            raise unknown("sampler setting", option, names)
    return Settings(**(options or {}))


def run_one(job: Job, sampler: Settings, seed: int, *key: int) -> dict[str, Any]:
    """A replicate's record, in JSON's types. It depends on the seed and the key alone."""
    began = time.process_time()
    replicate = Replicate(
        np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key)), sampler
    )
    try:
        rows = job(replicate).to_dict("list")
        status = "unconverged" if replicate.problems else "converged"
        note, trace = " ".join(replicate.problems), ""
    except OSError:  # such as a full disk, which says nothing of the model
        raise
    except Exception as error:  # extreme values can break a fit, and that is itself a result
        rows, status, note = {}, "failed", f"{type(error).__name__}: {error}"
        trace = traceback.format_exc()
    times = {"seconds": time.process_time() - began, "fit_seconds": replicate.fit_seconds}
    return {"status": status, "note": note, **times, "traceback": trace, "rows": rows}


def run_replicates(
    jobs: Mapping[str, Job],
    settings: dict[str, Any],
    *,
    replicates: int,
    seed: int | None,
    sampler: Mapping[str, Any] | None,
    out: str | Path | None,
    **execution: Any,
) -> Replicates:
    """Run each generating model's job `replicates` times, skipping those that `out` already has.

    `settings` holds all else that decides a result. The count does not, so a run can be extended.
    """
    check_count("replicates", replicates, 1, _MOST_REPLICATES)
    check_workers(execution["workers"], execution["scheduler"])
    options = read_sampler(sampler)
    settings = settings | {"sampler": asdict(options), "version": version("bayeslearn")}
    keys, labels = {}, {}
    for number in range(1, replicates + 1):
        for place, generating in enumerate(jobs, 1):
            name = f"{place}-{number:05}"
            keys[name] = jobs[generating], place, number
            labels[name] = {"generating": generating, "replicate": number}

    with ExitStack() as stack:
        folder = None
        if out is not None:
            stack.enter_context(locked(Path(out)))
            folder = Folder(out, settings, seed)
        seed = folder.seed if folder else chosen_seed(seed)
        records = {name: record for name in keys if folder and (record := folder.read(name))}
        waiting = {
            name: partial(run_one, job, options, seed, *key)
            for name, (job, *key) in keys.items()
            if name not in records
        }
        finished = run_jobs(
            waiting, description=settings["analysis"], already_done=len(records), **execution
        )
        for name, record in stack.enter_context(closing(finished)):
            records[name] = record
            if folder:
                folder.write(name, record)

    tables = [pd.DataFrame(labels[x] | rows) for x in keys if (rows := records[x].pop("rows"))]
    status = pd.DataFrame([labels[name] | records[name] for name in keys])
    status = status.drop(columns="traceback")  # it names local paths, and reports are shared
    rows = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return Replicates(seed, options, status, rows)
