"""Fit a study's models to its experiments, reusing what is finished."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bayeslearn.atomic import check_writable
from bayeslearn.classical.quantiles import fit_quantiles
from bayeslearn.data.coded import CodedTrials
from bayeslearn.data.storage import fingerprint
from bayeslearn.errors import InputError
from bayeslearn.execution import run_jobs
from bayeslearn.fitting import fit
from bayeslearn.inference.likelihood import bind
from bayeslearn.results.result import Fit, load
from bayeslearn.results.storage import saved_trials
from bayeslearn.study.experiments import ready
from bayeslearn.study.folder import Entry, Identity, Record, claimed, fit_file, identity
from bayeslearn.study.held_out import hold_out
from bayeslearn.study.plan import Plan
from bayeslearn.study.quantile_files import load_quantile_fit, save_quantile_fit
from bayeslearn.study.reporting import identity_of, report_on
from bayeslearn.study.resources import Resources
from bayeslearn.study.results import Results

# A fit is written once, with its analyses, or else when they fail or are interrupted. A process
# that is killed outright writes nothing, so draws that took longer than this are written at once.
_MOST_SECONDS_UNSAVED = 10


def fit_study(plan: Plan, out: Path, overwrite: bool, resources: Resources) -> Results:
    record, jobs, labels = _jobs(plan, resources)
    fits, unsaved = dict[str, Fit](), set[str]()

    def save_the_rest() -> None:
        while unsaved:
            file = unsaved.pop()
            fits[file].checkpoint(folder.place(file))

    with claimed(out, record, overwrite) as folder, ExitStack() as in_any_case:
        in_any_case.callback(save_the_rest)
        for file, job in list(jobs.items()):
            if found := _finished(folder.place(file), record.work[file], job.args[1]):
                resources.say(f"Reusing {labels[file]}")
                del jobs[file]
                fits |= {file: found} if isinstance(found, Fit) else {}
            elif folder.place(file).exists():
                resources.say(f"{folder.place(file)} is damaged or changed, and will be made anew")
                check_writable(folder.place(file))
        with closing(_run(jobs, labels, resources)) as finished:
            for file, result in finished:
                if isinstance(result, Fit):
                    fits[file] = result
                    unsaved.add(file)
                    attempts = (x for name in unsaved for x in fits[name].diagnostics.attempts)
                    if sum(x.seconds for x in attempts) > _MOST_SECONDS_UNSAVED:
                        save_the_rest()
                else:
                    save_quantile_fit(result, folder.place(file))
        resources.say("Comparing and checking the fits, and writing the report")
        for experiment, entry in zip(plan.experiments, record.experiments, strict=True):
            for file in entry.fits:
                if hold_out(fits[file], experiment.held_out, record.analyses.predictions):
                    unsaved.add(file)
        return report_on(folder, fits, resources.cores, unsaved)


def _jobs(plan: Plan, resources: Resources) -> tuple[Record, dict[str, partial], dict[str, str]]:
    """The study's record, and for each file the call that makes it and a label."""
    study, release = plan.source.keys, version("bayeslearn")
    local = resources.scheduler is None
    common: dict[str, Any] = {
        "seed": study.seed,
        "cores": resources.cores or (None if local else 1),
    }
    sampler: dict[str, Any] = asdict(plan.settings) | {"progress": resources.progress and local}
    entries, work, labels, jobs = [], {}, {}, dict[str, partial]()
    for experiment, trials, origin in ready(plan):
        name = experiment.name
        entry = Entry(name=name, description=experiment.description, origin=origin, fits=[])
        entries.append(entry)
        for model in experiment.quantile_models:
            file = "quantile-fits/" + fit_file(name, model).removesuffix(".nc") + ".json"
            options = experiment.quantile_options
            entry.quantile_fits.append(file)
            data = fingerprint(saved_trials(model, trials))
            work[file] = identity(data, model, options, study.seed, release)
            jobs[file] = partial(fit_quantiles, model, trials, **options, **common)
            labels[file] = f"{model.name} by G², for {name}"
        for model in experiment.models:
            entry.fits.append(file := fit_file(name, model))
            bound = bind(model, trials)  # as a fit holds them: with its units, and its sessions
            model, own = bound.model, bound.trials
            data = fingerprint(saved_trials(model, own))
            work[file] = identity(data, model, plan.settings, study.seed, release)
            jobs[file] = partial(fit if local else _fit_remotely, model, own, **sampler, **common)
            labels[file] = f"{model.name}, for {name}"
    about = {"title": study.title, "description": study.description, "analyses": study.analyses}
    return Record(**about, experiments=entries, work=work), jobs, labels  # type: ignore[arg-type]


def _fit_remotely(*arguments: Any, **options: Any) -> Fit:
    result = fit(*arguments, **options)
    result.scores("trial_terms", options["cores"])
    return replace(result)  # without its cached likelihood, which points into this process


def _finished(path: Path, wanted: Identity, trials: CodedTrials) -> object:
    """What was saved, unless it is absent, damaged or not what the record says."""
    with suppress(InputError):
        if path.suffix == ".json":
            return load_quantile_fit(path, trials)
        if path.is_file() and identity_of(saved := load(path)) == wanted:
            if (saved.trials.source, saved.trials.notes) != (trials.source, trials.notes):
                saved = replace(saved, trials=trials)  # the same trials, from a renamed file
                saved.checkpoint(path)
            return saved
    return None


def _run(
    jobs: dict[str, partial], labels: dict[str, str], resources: Resources
) -> Generator[tuple[str, Any]]:
    if resources.scheduler is not None:
        calls: dict[str, Callable] = dict(jobs)
        where = {"scheduler": resources.scheduler, "progress": resources.progress}
        yield from run_jobs(calls, description="fits", **where)
        return
    for number, (file, job) in enumerate(jobs.items(), 1):
        resources.say(f"Fitting {labels[file]} ({number} of {len(jobs)})")
        yield file, job()
