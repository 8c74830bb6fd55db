"""The saved-fit file: netCDF groups for arrays, and JSON text for everything else."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import xarray as xr

from bayeslearn.atomic import replacing
from bayeslearn.catalogue import records
from bayeslearn.catalogue.model import Model
from bayeslearn.data import storage as trial_storage
from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import InputError
from bayeslearn.inference.diagnostics import Attempt, Diagnostics, Problem
from bayeslearn.inference.settings import Settings

FORMAT_VERSION = 1
_TRIALS, _ANALYSIS = "trials", "analysis_"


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
    tree = xr.DataTree.from_dict(groups | {_TRIALS: trial_storage.to_dataset(trials)})
    described = {
        "model": records.to_record(model),
        "diagnostics": asdict(diagnostics),
        "seed": seed,
        "settings": asdict(settings),
        "versions": versions,
    }
    tree.attrs = {"bayeslearn_format": FORMAT_VERSION}
    tree.attrs |= {name: json.dumps(value, default=int) for name, value in described.items()}
    with replacing(path) as temporary:
        tree.to_netcdf(temporary, engine="h5netcdf")


def read(path: Path) -> dict[str, Any]:
    """The arguments that `write` was given."""
    try:
        with xr.open_datatree(path, engine="h5netcdf") as opened:
            tree = opened.load()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be opened as a saved fit: {error}") from None
    version = tree.attrs.get("bayeslearn_format")
    if version is None:
        raise InputError(f"{path} is not a fit saved by bayeslearn.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a later bayeslearn. Please upgrade.")

    groups = {str(name): group.to_dataset() for name, group in tree.children.items()}
    analyses = [name for name in groups if name.startswith(_ANALYSIS)]
    return {
        "model": records.from_record(json.loads(tree.attrs["model"])),
        "trials": trial_storage.from_dataset(groups.pop(_TRIALS)),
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
