"""Run a study's checks on simulated data: recovery, calibration and sweeps."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bayeslearn.data.storage import fingerprint
from bayeslearn.errors import unknown
from bayeslearn.recovery.experiment import read_experiment
from bayeslearn.recovery.specs import folder_name, run_spec
from bayeslearn.recovery.sweeps import Sweep
from bayeslearn.report import recovery as layout
from bayeslearn.report.blocks import Section, Text
from bayeslearn.report.files import page_files
from bayeslearn.report.results_json import records, strict_json
from bayeslearn.study.folder import RESULTS, Folder, Record, claimed, identity
from bayeslearn.study.plan import Plan
from bayeslearn.study.resources import Resources
from bayeslearn.study.results import Results


def check_study(plan: Plan, out: Path, overwrite: bool, resources: Resources) -> Results:
    reading = plan.source.reading() if isinstance(plan.design, str) else {}
    with claimed(out, _record(plan, reading), overwrite) as folder:
        return _check(plan, folder, reading, resources)


def _check(plan: Plan, folder: Folder, reading: dict[str, Any], resources: Resources) -> Results:
    study = plan.source.keys
    options: dict[str, Any] = {
        "base": plan.source.folder,
        "seed": study.seed,
        "sampler": asdict(plan.settings),
        "workers": resources.cores if resources.scheduler is None else None,
        "scheduler": resources.scheduler,
        "progress": resources.progress,
    }
    with plan.source.at():
        done = [
            (name, result)
            for name, spec in study.checks.items()
            for result in run_spec(
                spec, plan.models, plan.design, folder.place(name), **options, **reading
            )
        ]
    results = [result for _, result in done]
    sections = list(map(layout.section, results))
    verdicts = [f"{part.title}\n{x.verdict}" for part, x in zip(sections, results, strict=True)]
    summary = [
        {"check": name, "title": part.title, "simulated": True, "verdict": result.verdict}
        | {"replicates": _counts(result), "table": records(result.table)}
        for (name, result), part in zip(done, sections, strict=True)
    ]
    opening = Text(study.description) if study.description else None
    whole = sections[0] if len(sections) == 1 else _together(sections, results)
    page = Section(study.title or whole.title, [opening, *whole.blocks], whole.keys, simulated=True)
    text = strict_json({"title": page.title, "checks": summary})
    folder.publish(page_files(page, {RESULTS: text}))
    counts = list(map(_counts, results))
    troubled = sum(x["failed"] + x["unconverged"] for x in counts)
    total = sum(sum(x.values()) for x in counts)
    account = f"Simulated data. {total - troubled} of {total} replicates converged."
    verdict = "\n\n".join([account, *verdicts])
    return Results(folder.path, not troubled, verdict, checks=tuple(results))


def _together(sections: list[Section], results: list[Any]) -> Section:
    """Several checks on one page, after all of their verdicts."""
    verdicts = [
        Text(lead=part.title, points=result.verdict.splitlines())
        for part, result in zip(sections, results, strict=True)
    ]
    first = Section("Verdict", [Text(lead="All data here are simulated."), *verdicts])
    return Section("Checks on simulated data", [first, *sections])


def _record(plan: Plan, reading: dict[str, Any]) -> Record:
    """Also tries each section's models on the design, which compiles nothing."""
    study, named, work = plan.source.keys, {model.name: model for model in plan.models}, {}
    for name, spec in study.checks.items():
        with plan.source.at(name):
            if strangers := [x for x in spec.models or () if x not in named]:
                raise unknown("model of this study:", strangers[0], named)
            models = [named[x] for x in spec.models or named]
            examples = [
                read_experiment(x, plan.design, None, None, reading).example(x) for x in models
            ]
        # More replicates extend a run, and do not make it another.
        settings = spec.model_dump(exclude={"replicates"}) | asdict(plan.settings)
        data = fingerprint(examples[0].likelihood.trials)
        seed = study.seed if spec.seed is None else spec.seed
        work[name] = identity(data, models, settings, seed, version("bayeslearn"))
    folders = list(map(folder_name, named))
    return Record(
        title=study.title, description=study.description, work=work, model_folders=folders
    )


def _counts(result: Any) -> dict[str, int]:
    parts = [
        x.replicates.counts for x in (result.recoveries if isinstance(result, Sweep) else [result])
    ]
    return {status: sum(part[status] for part in parts) for status in parts[0]}
