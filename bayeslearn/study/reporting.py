"""From finished fits to a report, with no new sampling."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayeslearn.atomic import write_file
from bayeslearn.comparison.matching import match
from bayeslearn.data.storage import fingerprint
from bayeslearn.data.wording import distinct
from bayeslearn.errors import InputError
from bayeslearn.report import study as layout
from bayeslearn.report import verdict
from bayeslearn.report.files import page_files
from bayeslearn.report.results_json import to_json
from bayeslearn.results.result import Fit, load
from bayeslearn.results.storage import saved_trials
from bayeslearn.study.analysis import analyse
from bayeslearn.study.folder import (
    RECORD,
    RESULTS,
    Entry,
    Folder,
    Identity,
    Record,
    claimed,
    fit_file,
    identity,
    read_record,
)
from bayeslearn.study.held_out import hold_out
from bayeslearn.study.models import check_distinct
from bayeslearn.study.quantile_files import load_quantile_fit
from bayeslearn.study.results import Results

type Fits = Fit | str | Path | Iterable[Fit | str | Path]


def write_report(
    fits: Fits | Mapping[str, Fits],
    out: str | Path,
    *,
    title: str = "",
    held_out: Any = None,
    overwrite: bool = False,
    cores: int | None = None,
) -> Results:
    """Compare and check fits, and write them with their report into the folder `out`.

    Args:
        fits: fits or their files. Those of one data source are an experiment, and are compared.
            A mapping from experiments' names to their fits groups them in another way.
        held_out: other trials of the one experiment, for every fit to predict and score.
        overwrite: replace the results of a different analysis.
    """
    if isinstance(fits, Mapping):
        groups = {str(name): _opened(group) for name, group in fits.items()}
    else:
        groups = {}
        for fit in _opened(fits):
            groups.setdefault(Path(fit.trials.source).stem, []).append(fit)
    if not groups or not all(groups.values()):
        raise InputError("There are no fits to report.")
    if Path(out).suffix == ".html":
        raise InputError(f"{out} should be a folder, which will get report.html and its tables.")
    check_distinct("experiments", list(groups))
    entries, files = [], dict[str, Fit]()
    for name, group in groups.items():
        own = {fit_file(name, fit.model): fit for fit in _named_apart(group)}
        match({fit.model.name: fit.trials for fit in own.values()})
        entries.append(Entry(name=name, fits=list(own)))
        files |= own
    if held_out is not None:
        if len(groups) > 1:
            raise InputError("Held-out trials belong to one experiment. Report each on its own.")
        for fit in files.values():
            hold_out(fit, held_out)
    record = Record(
        title=title,
        experiments=entries,
        work={file: identity_of(fit) for file, fit in files.items()},
    )
    with claimed(Path(out), record, overwrite) as folder:
        return report_on(folder, files, cores, unsaved=set(files))


def rebuild(
    path: Path, out: Path | None = None, *, overwrite: bool = False, cores: int | None = None
) -> Results:
    """Write a folder's report again, from its saved files alone: in place, or in a copy."""
    record = read_record(path)
    if record is None:
        raise InputError(f"{path} has no {RECORD}. Name its .nc files, and a folder with --out.")
    if not record.experiments:
        raise InputError(f"{path} holds checks. Run them again: finished replicates are kept.")
    files = [file for entry in record.experiments for file in (*entry.fits, *entry.quantile_fits)]
    if absent := [file for file in files if not (path / file).is_file()]:
        raise InputError(f"{path} lacks {absent[0]}. Run the study again: finished fits are kept.")
    fits = {file: load(path / file) for entry in record.experiments for file in entry.fits}
    for file, fit in fits.items():
        # A record of format 1 identifies trials and models in a way of its own.
        if record.format > 1 and identity_of(fit) != record.work.get(file):
            raise InputError(f"{path / file} is not the fit that this study made. Run it again.")
    copying = out is not None and out.resolve() != path.resolve()
    if copying:  # without the work of any run that was interrupted
        record = record.model_copy(update={"work": {file: record.work[file] for file in files}})
    with claimed(out or path, record, overwrite) as folder:
        for file in files if copying else ():
            write_file(folder.place(file), (path / file).read_bytes())
        return report_on(folder, fits, cores)


def report_on(
    folder: Folder, fits: dict[str, Fit], cores: int | None, unsaved: set[str] | None = None
) -> Results:
    """`fits` are by their files in the folder, and are saved if more is learned of them.

    So are those in `unsaved`, which they then leave.
    """
    record, found, unsaved = folder.record, [], set() if unsaved is None else unsaved
    for entry in record.experiments:
        own = [fits[file] for file in entry.fits]
        known = [set(fit.analyses) for fit in own]
        classical = [load_quantile_fit(folder.place(x), own[0].trials) for x in entry.quantile_fits]
        found.append(analyse(entry, own, classical, record.analyses, cores))
        for file, fit, before in zip(entry.fits, own, known, strict=True):
            if file in unsaved or set(fit.analyses) != before:
                fit.checkpoint(folder.place(file))
                unsaved.discard(file)
    page = layout.page(record.title, record.description, found)
    files = [entry.fits for entry in record.experiments]
    folder.publish(page_files(page, {RESULTS: to_json(page.title, found, files)}))
    return Results(
        folder.path,
        converged=all(x.converged for x in found),
        verdict=verdict.in_words(found),
        fits={x.name: x.fits for x in found},
        comparisons={x.name: x.comparison for x in found},
    )


def identity_of(fit: Fit) -> Identity:
    version = fit.versions["bayeslearn"]
    data = fingerprint(saved_trials(fit.model, fit.trials))
    return identity(data, fit.model, fit.settings, fit.seed, version)


def _opened(fits: Fits) -> list[Fit]:
    listed = list(fits) if isinstance(fits, Iterable) and not isinstance(fits, str) else [fits]
    if not all(isinstance(fit, Fit | str | Path) for fit in listed):
        raise InputError(
            "A report needs fits from bayeslearn.fit, or the files they were saved to."
        )
    return [fit if isinstance(fit, Fit) else load(str(fit)) for fit in listed]


def _named_apart(fits: list[Fit]) -> list[Fit]:
    def renamed(fit: Fit, name: str) -> Fit:
        unnamed = {key: x for key, x in fit.analyses.items() if "model" not in x.attrs}
        return replace(fit, model=replace(fit.model, name=name), analyses=unnamed)

    names = distinct([fit.model.name for fit in fits])
    return [
        x if x.model.name == name else renamed(x, name) for x, name in zip(fits, names, strict=True)
    ]
