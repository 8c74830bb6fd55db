"""A folder of results, and the record that keeps one analysis from replacing another."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, StringConstraints, ValidationError

from bayeslearn.atomic import check_writable, write_file
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.records import to_record
from bayeslearn.errors import InputError
from bayeslearn.inference.settings import Settings
from bayeslearn.report.files import REPORT, file_stem
from bayeslearn.study.schema import Analyses

RECORD, RESULTS = "analysis.json", "results.json"
_OUTPUTS = (REPORT, RESULTS, "tables", "latex", "figures")

# Files are deleted by these names, so none may lead out of the folder.
Inside = Annotated[str, StringConstraints(pattern=r"^([a-z-]+/)?[\w+-]+(\.[a-z]+)?$")]


class Identity(BaseModel, frozen=True):
    """All that decides a result. It is reused only if every part is the same."""

    data: str
    model: str
    settings: str
    seed: int
    version: str


class Entry(BaseModel):
    """An experiment, with the files of its fits."""

    name: str
    description: str = ""
    origin: list[str] = []  # how its trials were simulated
    fits: list[Inside]
    quantile_fits: list[Inside] = []


class Record(BaseModel):
    """What the folder is for. With the fits, it is all that the report is made from."""

    format: Literal[1] = 1
    title: str
    description: str = ""
    analyses: Analyses = Analyses()
    experiments: list[Entry] = []
    work: dict[Inside, Identity]  # what is slow to make, by its path
    outputs: list[Inside] = []  # the report and its exports


def identity(
    data: str, model: Model | list[Model], settings: Any, seed: int, version: str
) -> Identity:
    """`data` is a fingerprint of the trials."""

    def digest(value: Any) -> str:
        return hashlib.sha256(json.dumps(value, sort_keys=True, default=float).encode()).hexdigest()

    models = list(map(to_record, model if isinstance(model, list) else [model]))
    options = asdict(settings) if isinstance(settings, Settings) else settings
    return Identity(
        data=data, model=digest(models), settings=digest(options), seed=seed, version=version
    )


def fit_file(experiment: str, model: Model) -> str:
    return f"{file_stem(experiment, model.name)}.nc"


def read_record(path: Path) -> Record | None:
    try:
        return Record.model_validate_json((path / RECORD).read_bytes())
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError, ValidationError:
        raise InputError(
            f"{path / RECORD} is damaged, or was not written by this bayeslearn. "
            "Remove it, or choose another folder."
        ) from None


class Folder:
    """Opening one claims it for `record`: stale work and the earlier report are removed first, so
    that a report is never found beside fits that it does not describe."""

    def __init__(self, path: Path, record: Record, overwrite: bool = False) -> None:
        check_writable(path / RECORD)
        self.path, self.record = path, record
        earlier = read_record(path)
        known = earlier.work if earlier else {}
        doomed = {
            name: _difference(known.get(name), record.work.get(name))
            for name in [*known, *record.work, *(() if earlier else _OUTPUTS)]
            if (name not in known or known[name] != record.work.get(name))
            and (path / name).exists()
        }
        if doomed and not overwrite:
            name, why = next(iter(doomed.items()))
            raise InputError(
                f"{path} holds the results of a different analysis: {name} {why}. Choose another "
                "folder with --out, or pass --overwrite to replace what differs."
            )
        for name in (REPORT, RESULTS, *(earlier.outputs if earlier else ())):
            (path / name).unlink(missing_ok=True)
        for name in doomed:
            if (path / name).is_file():
                (path / name).unlink()
            elif name not in _OUTPUTS:  # those may hold files of the user's own
                shutil.rmtree(path / name)
        self._list([])

    def publish(self, files: Iterable[tuple[str, str | bytes]]) -> None:
        """Write all of the report's files, or none."""
        written: list[str] = []
        try:
            for name, content in files:
                written.append(name)
                self._list(written)
                write_file(self.path / name, content)
        except BaseException:
            for name in reversed(written):
                (self.path / name).unlink(missing_ok=True)
            raise

    def _list(self, outputs: list[str]) -> None:
        record = self.record.model_copy(update={"outputs": outputs})
        write_file(self.path / RECORD, record.model_dump_json(indent=1))


def _difference(before: Identity | None, now: Identity | None) -> str:
    if before is None:
        return "is there already"
    if now is None:
        return "is no part of this one"
    changed = [part for part, value in before if value != getattr(now, part)]
    return f"differs in its {' and '.join(changed)}"
