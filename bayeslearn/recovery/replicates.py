"""Run seeded replicates, keep each as it finishes, and account for every one."""

import itertools
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.atomic import locked
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.records import to_record
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.storage import fingerprint
from bayeslearn.errors import check_count, unknown
from bayeslearn.execution import check_workers, run_jobs
from bayeslearn.fitting import fit
from bayeslearn.inference.likelihood import Likelihood
from bayeslearn.recovery.experiment import read_experiment
from bayeslearn.recovery.folder import Folder
from bayeslearn.recovery.truth import (
    NAMED,
    Simulation,
    Truth,
    TruthSource,
    read_truth,
    simulate_experiment,
)
from bayeslearn.results.result import Fit, load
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


type Job = Callable[[Simulation, Replicate], pd.DataFrame]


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


class Check:
    """What every check starts from: models on a design, their true values, and where to run."""

    def __init__(
        self,
        truths: Sequence[tuple[Model, TruthSource]],
        design: Any,
        *,
        participants: int | None = None,
        trials: int | None = None,
        seed: int | None = None,
        sampler: Mapping[str, Any] | None = None,
        out: str | Path | None = None,
        workers: int | None = None,
        scheduler: Any = None,
        progress: bool = True,
        **reading: Any,
    ) -> None:
        check_workers(workers, scheduler)
        for option in sampler or {}:
            if option not in asdict(Settings()):
                raise unknown("sampler setting", option, asdict(Settings()))
        self._seed, self._sampler, self._out = seed, Settings(**(sampler or {})), out
        self._run_jobs = partial(run_jobs, workers=workers, scheduler=scheduler, progress=progress)
        first = max((model for model, _ in truths), key=lambda model: bool(model.retest))
        self._experiment = read_experiment(first, design, participants, trials, reading)
        self.examples, self.truths = list[Likelihood](), list[Truth]()
        for model, truth in truths:
            is_path = isinstance(truth, str | Path) and truth not in NAMED and Path(truth).is_file()
            truth = load(str(truth)) if is_path else truth
            example = self._experiment.example(_in_units_of(truth, model))
            self.examples.append(example.likelihood)
            self.truths.append(read_truth(truth, example))
        # These have one reward unit and starting value for all replicates.
        self.models = tuple(example.model for example in self.examples)
        telling = max(self.examples, key=lambda example: example.model.depends_on_choices)
        self.design = self._experiment.describe(telling)

    def run(self, analysis: str, job: Job, replicates: int, **settings: Any) -> Replicates:
        """Do the job on `replicates` experiments from each model, but for those that `out` has.

        `settings` hold all else that decides a result. The count does not: a run can be extended.
        """
        check_count("replicates", replicates, 1, _MOST_REPLICATES)
        settings |= {
            "analysis": analysis,
            "model": [to_record(model) for model in self.models],
            "design": fingerprint(self.examples[0].trials),
            "truth": [truth.identity for truth in self.truths],
            "sampler": asdict(self._sampler),
            "version": version("bayeslearn"),
        }
        with ExitStack() as stack:
            folder = None
            if self._out is not None:
                stack.enter_context(locked(Path(self._out)))
                folder = Folder(self._out, settings, self._seed)
            seed = folder.seed if folder else chosen_seed(self._seed)
            labels, records, waiting = {}, {}, {}
            for number, k in itertools.product(range(1, replicates + 1), range(len(self.models))):
                name, model = f"{k + 1}-{number:05}", self.models[k]
                labels[name] = {"generating": model.name, "replicate": number}
                if folder and (record := folder.read(name)):
                    records[name] = record
                    continue
                simulate = partial(simulate_experiment, model, self._experiment, self.truths[k])
                waiting[name] = partial(_run_one, simulate, job, self._sampler, seed, k + 1, number)
            finished = self._run_jobs(waiting, description=analysis, already_done=len(records))
            for name, record in stack.enter_context(closing(finished)):
                records[name] = record
                if folder:
                    folder.write(name, record)

        tables = [pd.DataFrame(labels[x] | own) for x in labels if (own := records[x].pop("rows"))]
        status = pd.DataFrame([labels[name] | records[name] for name in labels])
        status = status.drop(columns="traceback")  # it names local paths, and reports are shared
        rows = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        return Replicates(seed, self._sampler, status, rows)


def _in_units_of(truth: TruthSource, model: Model) -> Model:
    """True values from a fit mean what they did only in that fit's units of payoff."""
    if isinstance(truth, Fit) and "reward" in model.learner.needs and model.initial_value is None:
        unit = model.reward_unit or truth.model.reward_unit
        return replace(model, reward_unit=unit, initial_value=truth.model.initial_value)
    return model


def _run_one(simulate: Callable, job: Job, sampler: Settings, seed: int, *key: int) -> dict:
    """A replicate's record, in JSON's types. It depends on the seed and the key alone."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
    began, replicate = time.process_time(), Replicate(rng, sampler)
    try:
        rows = job(simulate(rng), replicate).to_dict("list")
        status = "unconverged" if replicate.problems else "converged"
        note, trace = " ".join(replicate.problems), ""
    except OSError:  # such as a full disk, which says nothing of the model
        raise
    except Exception as error:  # extreme values can break a fit, and that is itself a result
        rows, status, note = {}, "failed", f"{type(error).__name__}: {error}"
        trace = traceback.format_exc()
    times = {"seconds": time.process_time() - began, "fit_seconds": replicate.fit_seconds}
    return {"status": status, "note": note, **times, "traceback": trace, "rows": rows}
