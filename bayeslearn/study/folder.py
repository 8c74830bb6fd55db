"""A folder of results, and the record that keeps one analysis from replacing another."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError

from bayeslearn.atomic import (
    Content,
    checked_json,
    checksum,
    locked,
    read_checked_json,
    write_file,
    write_files,
)
from bayeslearn.catalogue.model import Model
from bayeslearn.catalogue.records import to_record
from bayeslearn.errors import InputError
from bayeslearn.recovery.folder import replicate_files
from bayeslearn.report.files import REPORT, file_stem
from bayeslearn.sampler.settings import Settings
from bayeslearn.study.schema import Analyses

RECORD, RESULTS = "analysis.json", "results.json"
_STAGING = "unfinished/"

# Files are deleted by these names, so none may lead out of the folder.
Inside = Annotated[str, StringConstraints(pattern=r"^([a-z-]+/){0,2}[\w+-]+(\.[a-z]+)?$")]
type Checksums = Annotated[
    dict[Inside, str | None],
    BeforeValidator(lambda x: dict.fromkeys(x) if isinstance(x, list) else x),  # format 1
]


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

    format: Literal[1, 2] = 2
    title: str
    description: str = ""
    analyses: Analyses = Analyses()
    experiments: list[Entry] = []
    work: dict[Inside, Identity]  # what is slow to make, by its path
    # Where the checks in `work` keep each model's replicates. Format 1 did not say.
    model_folders: list[Inside] = []
    outputs: Checksums = {}  # the report and its exports


def identity(
    data: str, model: Model | list[Model], settings: Any, seed: int, version: str
) -> Identity:
    """`data` is a fingerprint of the trials."""

    def digest(value: Any) -> str:
        return checksum(json.dumps(value, sort_keys=True, default=float))

    models = list(map(to_record, model if isinstance(model, list) else [model]))
    options = asdict(settings) if isinstance(settings, Settings) else settings
    return Identity(
        data=data, model=digest(models), settings=digest(options), seed=seed, version=version
    )


def fit_file(experiment: str, model: Model) -> str:
    return f"{file_stem(experiment, model.name)}.nc"


def read_record(path: Path) -> Record | None:
    if not os.path.lexists(path / RECORD):
        return None
    try:
        return Record.model_validate(read_checked_json(path / RECORD, required=False))
    except ValidationError:
        raise InputError(
            f"{path / RECORD} is damaged, or was not written by this bayeslearn. Choose another "
            "folder with --out. `bayeslearn report` can still be given any .nc files."
        ) from None


@contextmanager
def claimed(path: Path, record: Record, overwrite: bool = False) -> Iterator[Folder]:
    """The folder, locked, and ready for the work that `record` lists."""
    with locked(path):
        folder = Folder(path, record, overwrite)
        try:
            yield folder
        except BaseException:
            with suppress(InputError):
                folder.abandon()
            raise


class Folder:
    """Earlier results stay as they are until `publish` replaces them all at once.

    Until then, work that is to replace other work is kept in a staging folder, from which an
    interrupted run resumes. No file is replaced or removed unless the record says that we wrote it.
    """

    def __init__(self, path: Path, record: Record, overwrite: bool) -> None:
        self.path, self.record, self._published = path, record, False
        self._earlier = earlier = read_record(path) or record.model_copy(update={"work": {}})
        self._model_folders = list(dict.fromkeys(earlier.model_folders + record.model_folders))
        done = {name: x for name, x in earlier.work.items() if self._files(name)}
        self._places = {
            name: name if done.get(name, made) == made else _STAGING + name
            for name, made in record.work.items()
        }
        wanted = {self._places[name]: made for name, made in record.work.items()}
        stale = [name for name, made in done.items() if wanted.get(name) != made]
        self._ours = {x for name in stale for x in self._files(name) if self._bears_our_mark(x)}

        needed = [x for name in wanted if name not in done for x in self._files(name)]
        needed += [path / x for x in stale if x in record.work | wanted and Path(x).suffix]
        outputs = [path / name for name in (REPORT, RESULTS, *earlier.outputs)]
        self._check_free([*needed, *outputs])
        if stale and not overwrite:
            raise InputError(
                f"{path} holds the results of a different analysis: {stale[0]} "
                f"{_difference(done[stale[0]], record.work.get(stale[0]))}. Choose another "
                "folder with --out, or pass --overwrite to replace what differs."
            )
        abandoned = self._ours & {x for name in wanted for x in self._files(name)}
        self._ours -= abandoned
        self._pending = done | wanted
        write_files({path / RECORD: self._interim_record(self._pending)}, abandoned)

    def place(self, name: str) -> Path:
        """Where this run keeps one piece of the record's work."""
        return self.path / self._places[name]

    def publish(self, files: Iterable[tuple[str, str | bytes]]) -> None:
        """Put the report's files and all staged work in place of what was there, or none."""
        outputs = dict(files)
        moves = {
            self.path / file.relative_to(self.path / _STAGING): file
            for name, place in self._places.items()
            if place != name
            for file in self._files(place)
        }
        new: dict[Path, Content | Path] = {**moves, **{self.path / x: outputs[x] for x in outputs}}
        self._check_free(new)
        checksums = {name: checksum(content) for name, content in outputs.items()}
        record = self.record.model_copy(update={"outputs": checksums})
        gone = [*self._ours, *filter(self._is_ours, map(self.path.joinpath, self._earlier.outputs))]
        write_files({self.path / RECORD: _text(record)} | new, gone)
        self._published = True
        for file in [*gone, *moves.values()]:
            for parent in file.relative_to(self.path).parents[:-1]:
                with suppress(OSError):  # unless it is empty
                    (self.path / parent).rmdir()

    def abandon(self) -> None:
        """Give up the names of work that was never written, which a user may come to use."""
        if not self._published:
            work = {name: made for name, made in self._pending.items() if self._files(name)}
            write_file(self.path / RECORD, self._interim_record(work))

    def _interim_record(self, work: dict[str, Identity]) -> str:
        """It goes on describing the earlier report, if there is one."""
        base = self._earlier if self._earlier.outputs else self.record
        lists = {"model_folders": self._model_folders, "outputs": self._earlier.outputs}
        return _text(base.model_copy(update={"work": work} | lists))

    def _files(self, name: str) -> list[Path]:
        """What there is of a piece of work: a fit's file, or the replicates of a check."""
        place = self.path / name
        if place.suffix:
            return [place] if os.path.lexists(place) else []
        models = place.glob("*/") if self._earlier.format == 1 else self._model_folders
        folders = [place, *(place / Path(x).name for x in models)]
        return [file for folder in folders for file in replicate_files(folder)]

    def _bears_our_mark(self, file: Path) -> bool:
        """Work is saved more than once, so the record cannot hold its checksum."""
        return file.is_file() and (self._earlier.format == 1 or b"bayeslearn_" in file.read_bytes())

    def _is_ours(self, file: Path) -> bool:
        written = self._earlier.outputs.get(file.relative_to(self.path).as_posix(), "")
        if written == "" or not file.is_file():
            return file in self._ours
        return written in (None, checksum(file.read_bytes()))

    def _check_free(self, files: Iterable[Path]) -> None:
        taken = [x for x in dict.fromkeys(files) if os.path.lexists(x) and not self._is_ours(x)]
        if taken:
            names = ", ".join(x.relative_to(self.path).as_posix() for x in taken[:10])
            raise InputError(
                f"Cannot write in {self.path}: bayeslearn never replaces a file that it did not "
                f"write there, or that has been changed since. Move or delete {names}"
                f"{f' and {len(taken) - 10} more' * (len(taken) > 10)}, or choose another folder "
                "with --out."
            )


def _text(record: Record) -> str:
    return checked_json(record.model_dump(mode="json"), indent=1)


def _difference(before: Identity, now: Identity | None) -> str:
    if now is None:
        return "is no part of this one"
    changed = [part for part, value in before if value != getattr(now, part)]
    return f"differs in its {' and '.join(changed)}"
