"""What each command does. Each imports only what it needs, so that simple ones answer at once."""

from argparse import Namespace
from glob import glob
from pathlib import Path
from typing import Any

import bayeslearn as bl
from bayeslearn.atomic import check_writable, write_file, write_files
from bayeslearn.cli import keys
from bayeslearn.errors import InputError

DONE, NOT_CONVERGED = 0, 3


def run(flags: Namespace) -> int:
    return _study(flags.study, flags, **flags.keys, sampler=flags.sampler)


def fit(flags: Namespace) -> int:
    return _study(keys.fit_study(flags), flags)


def recover(flags: Namespace) -> int:
    return _study(keys.recovery_study(flags), flags)


def _study(study: Any, flags: Namespace, **changes: Any) -> int:
    where = {"cores": flags.cores, "scheduler": flags.scheduler, "progress": not flags.quiet}
    return _finished(bl.run(study, flags.out, overwrite=flags.overwrite, **where, **changes))


def _finished(results: bl.Results) -> int:
    print(results)
    return DONE if results.converged else NOT_CONVERGED


def report(flags: Namespace) -> int:
    paths = [Path(path) for path in flags.fits]
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"There is no file or folder {absent[0]}.")
    from bayeslearn.study.reporting import rebuild

    out = flags.out and Path(flags.out)
    if len(paths) == 1 and paths[0].is_dir():
        if flags.held_out:
            raise InputError("With --held-out, name the .nc files, and a new folder with --out.")
        return _finished(rebuild(paths[0], out, overwrite=flags.overwrite, cores=flags.cores))
    out = out or Path("results", "report")
    options = {name: getattr(flags, name) for name in ("held_out", "overwrite", "cores")}
    return _finished(bl.write_report(paths, out, **options))


def check(flags: Namespace) -> int:
    from bayeslearn.cli import listing
    from bayeslearn.data.describe import describe
    from bayeslearn.data.trials import as_coded
    from bayeslearn.inference.suitability import check_suits

    model = bl.model(flags.model) if flags.model else None
    trials = bl.read_trials(flags.data, **flags.reading)
    if model and not trials.is_schedule:
        check_suits(model, as_coded(trials, model.kind))
    print(describe(trials, model.kind if model else None))
    if not model and not trials.is_schedule:
        print(f"\n{listing.suitable(trials)}")
    return DONE


def init(flags: Namespace) -> int:
    from bayeslearn.study.starter import starter_study

    file = _claimed(flags.out, flags.overwrite, [*flags.data, flags.reading.get("people")])
    trials = bl.read_trials(flags.data, **flags.reading)
    write_file(file, starter_study(trials, flags.data, file))
    print(f"Wrote {file}. Read it, and then: bayeslearn run {file}")
    return DONE


def models(flags: Namespace) -> int:
    from bayeslearn.cli import listing

    print(listing.one_model(flags.name) if flags.name else listing.catalogue())
    return DONE


def simulate(flags: Namespace) -> int:
    import pandas as pd

    from bayeslearn.study.plan import read_design

    model = bl.load(flags.fit) if flags.fit else bl.model(flags.model)
    read = [*flags.design, flags.reading.get("people"), flags.fit]
    out = flags.out and _claimed(flags.out, flags.overwrite, read)
    truth = flags.truth and _claimed(flags.truth, flags.overwrite, read)
    if out and truth and out.resolve() == truth.resolve():
        raise InputError(f"--out and --truth both name {out}. Give each its own file.")
    design: Any = flags.design[0] if len(flags.design) == 1 else flags.design
    if not flags.fit:  # which reads a file as it read its own
        design = read_design(flags.design, Path(), flags.reading)
    reading = {} if isinstance(design, bl.Trials) else flags.reading
    frame = bl.simulate(model, design, **{"seed": 1} | flags.simulation, **reading)
    from bayeslearn.report.exports import to_csv

    values = pd.DataFrame(frame.attrs["parameters"]).rename_axis("participant").reset_index()
    write_files({path: to_csv(table) for path, table in [(truth, values), (out, frame)] if path})
    if out:
        print(f"Wrote {len(frame):,} simulated trials to {out}.")
    else:
        print(to_csv(frame), end="")
    return DONE


def _claimed(name: str, overwrite: bool, inputs: list[str | None]) -> Path:
    """A file that the user names is replaced if they ask, unless the command reads it."""
    path = Path(name)
    check_writable(path)
    if path.exists():
        read = [Path(x) for given in inputs if given for x in (given, *glob(given))]
        places = [path] if path.suffix == ".toml" else [path, path.parent]
        if any(x.exists() and x.samefile(place) for x in read for place in places):
            raise InputError(f"{path} is among the data that are being read. Choose another file.")
        if not overwrite:
            raise InputError(f"{path} exists. Choose another file, or pass --overwrite.")
    return path
