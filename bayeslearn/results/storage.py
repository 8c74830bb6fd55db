"""The saved-fit file: netCDF groups for arrays, and JSON text for everything else.

The file ends with the SHA-256 of all that comes before it, which readers of netCDF pass over. It is
checked first, because HDF5 can hang or crash on a damaged file. For the same reason HDF5 only ever
writes to memory: it crashes on a full disk.
"""

import io
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5netcdf
import xarray as xr
from xarray.backends import H5NetCDFStore

from bayeslearn.atomic import CHECKSUM, check_writable, checksum, write_file
from bayeslearn.catalogue import records
from bayeslearn.catalogue.formulas import columns_in
from bayeslearn.catalogue.model import Model
from bayeslearn.data import storage as trial_storage
from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import InputError
from bayeslearn.results.diagnostics import ARVIZ_NAMES, Attempt, Diagnostics, Problem
from bayeslearn.sampler.settings import Settings

FORMAT_VERSION = 2
_TRIALS, _ANALYSIS = "trials", "analysis_"
_FORMAT, _DIGITS = "bayeslearn_format", 64
_REMEDY = "Restore it from a copy, or fit the model again."


def check_destination(path: Path) -> None:
    """A fit may replace another fit, and no other file."""
    check_writable(path)
    content = _bytes(path) if path.exists() else b""
    if content and not any(mark.encode() in content for mark in (_FORMAT, CHECKSUM)):
        raise InputError(f"{path} exists, and is not a saved fit. Move it, or choose another name.")


@contextmanager
def sparing_the_fit() -> Iterator[None]:
    """For a fit that its caller does not hold yet, and that an exception would therefore lose."""
    try:
        yield
    except InputError as error:
        advice = "The fit is in memory only: call its `save` method."
        warnings.warn(f"{error} {advice}", RuntimeWarning, stacklevel=4)


def saved_trials(model: Model, trials: CodedTrials) -> CodedTrials:
    """The trials with only the columns that a fit of `model` uses, or that the user named."""
    named = [name for formula in model.effects.values() for name in columns_in(formula)]
    return trial_storage.narrowed(trials, [*named, *model.columns, *filter(None, [model.retest])])


def write(
    path: Path,
    model: Model,
    trials: CodedTrials,
    trace: xr.DataTree,
    diagnostics: Diagnostics,
    seed: int,
    settings: Settings,
    versions: dict[str, str],
    analyses: dict[str, xr.Dataset],
) -> None:
    groups = {name: group.to_dataset() for name, group in trace.children.items()}
    groups |= {_ANALYSIS + name: dataset for name, dataset in analyses.items()}
    groups[_TRIALS] = trial_storage.to_dataset(saved_trials(model, trials))
    described = {
        "model": records.to_record(model),
        "diagnostics": asdict(diagnostics),
        "seed": seed,
        "settings": asdict(settings),
        "versions": versions,
    }
    attrs = {_FORMAT: FORMAT_VERSION, CHECKSUM: "SHA-256, in the last 64 bytes of the file"}
    attrs |= {name: json.dumps(value, default=int) for name, value in described.items()}
    # `to_netcdf` writes the same, but first imports Dask wherever that is installed.
    with h5netcdf.File(buffer := io.BytesIO(), "w") as file:
        for name, dataset in ({"/": xr.Dataset(attrs=attrs)} | groups).items():
            dataset.dump_to_store(H5NetCDFStore(file, name, "w"))
    content = buffer.getvalue()
    write_file(path, (content, f"\n{CHECKSUM} ".encode(), checksum(content).encode()))


def read(path: Path) -> dict[str, Any]:
    """The arguments that `write` was given."""
    content = _bytes(path)
    end = len(content) - len(f"\n{CHECKSUM} ") - _DIGITS
    intact = content.endswith(checksum(memoryview(content)[:end]).encode())
    damaged = InputError(
        f"{path} is damaged, or another program has changed it: its checksum is wrong. {_REMEDY}"
    )
    if not intact and CHECKSUM.encode() in content:
        raise damaged
    try:
        with xr.open_datatree(io.BytesIO(content), engine="h5netcdf") as opened:
            tree = opened.load()
        version = tree.attrs.get(_FORMAT)
        if version is None:
            raise InputError(f"{path} is not a fit saved by bayeslearn.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, from a later bayeslearn. Please upgrade."
            )
        if version > 1 and not intact:
            raise damaged
        if version == 1 and _has_zeroed_draws(tree["posterior"].to_dataset()):
            raise InputError(f"{path} is damaged: some of its draws are zeroed. {_REMEDY}")
        return _parts(tree)
    except InputError, MemoryError:
        raise
    except Exception as error:
        if intact:
            raise
        # Without a checksum, as in format 1, damage can show itself as any error at all.
        raise InputError(f"{path} cannot be opened as a saved fit: {error}") from None


def _has_zeroed_draws(posterior: xr.Dataset) -> bool:
    """The usual damage, which shows without a checksum: no sampled value is ever exactly 0."""
    derived = ("drift_reached", "_effect")  # these can be 0 by construction
    sampled = (x for name, x in posterior.items() if not any(y in str(name) for y in derived))
    return any(x.values.any() and not x.values.all() for x in sampled)


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be opened as a saved fit: {error.strerror}.") from None


def _parts(tree: xr.DataTree) -> dict[str, Any]:
    groups = {str(name): group.to_dataset() for name, group in tree.children.items()}
    if tree.attrs[_FORMAT] == 1:  # it had nutpie's names alone
        stats = groups["sample_stats"]
        renamed = {new: stats[old] for old, new in ARVIZ_NAMES.items() if old in stats}
        groups["sample_stats"] = stats.assign(renamed)
    analyses = [name for name in groups if name.startswith(_ANALYSIS)]
    trials = trial_storage.from_dataset(groups.pop(_TRIALS))
    return {
        "model": records.from_record(json.loads(tree.attrs["model"]), trials),
        "trials": trials,
        "analyses": {name.removeprefix(_ANALYSIS): groups.pop(name) for name in analyses},
        "trace": xr.DataTree.from_dict(groups),
        "diagnostics": _diagnostics(json.loads(tree.attrs["diagnostics"])),
        "seed": json.loads(tree.attrs["seed"]),
        "settings": Settings(**json.loads(tree.attrs["settings"])),
        "versions": json.loads(tree.attrs["versions"]),
    }


def _diagnostics(record: dict[str, Any]) -> Diagnostics:
    sequences: dict[str, Any] = {
        "problems": tuple(Problem(**x) for x in record["problems"]),
        "attempts": tuple(Attempt(**x) for x in record["attempts"]),
        "cautions": tuple(record["cautions"]),
        "rival_modes": tuple(record["rival_modes"]),
    }
    return Diagnostics(**(record | sequences))
