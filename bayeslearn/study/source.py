"""Read a study, and say where in it a mistake lies."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from bayeslearn.data.options import Options
from bayeslearn.errors import InputError, unknown
from bayeslearn.study.schema import Keys, Study

_PACKAGE = Path(__file__).parents[1]
_DEEPEST, _MOST_BYTES = 20, 1_000_000
_TOO_DEEP = f"nests lists or tables more than {_DEEPEST} deep. Is a bracket misplaced?"


@dataclass(frozen=True)
class Source:
    """A study as it was written, and where."""

    keys: Study
    name: str
    file: Path | None = None

    @property
    def folder(self) -> Path:
        """What the study's paths are relative to."""
        return self.file.parent if self.file else Path()

    def reading(self, *experiment: Keys) -> dict[str, Any]:
        """The study's options of reading, or those of one of its experiments."""
        options: dict[str, Any] = {}
        for keys in (self.keys, *experiment):
            options = _overridden(options, keys.given(Options))
        if isinstance(options.get("people"), str):
            (options["people"],) = located([options["people"]], self.folder)
        return options

    @contextmanager
    def at(self, place: str = "") -> Iterator[None]:
        """Start the message of any mistake with the file and the place in it."""
        try:
            yield
        except InputError as error:
            if self.file is None:
                raise
            raise InputError(f"{_joined(self.file.name, place)}: {error}") from None


def located(paths: list[str], folder: Path) -> list[Path]:
    return [folder / Path(path).expanduser() for path in paths]


def read_study(
    study: str | Path | Mapping[str, Any], changes: Mapping[str, Any] | None = None
) -> Source:
    """From a TOML file, a shipped study's name, or the keys themselves, with `changes` on top."""
    if isinstance(study, Mapping):
        file, keys = None, dict(study)
    else:
        keys = _parse(file := _find(study))
    keys = _overridden(keys, changes or {})
    _check_depth(keys, file.name if file else "The study")
    try:
        return Source(Study.model_validate(keys), file.stem if file else "study", file)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the better clue.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise _explained(first, file.name if file else "") from None


def _overridden(keys: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A table adds to the table that it overrides."""
    return keys | {
        key: {**keys[key], **x}
        if isinstance(x, Mapping) and isinstance(keys.get(key), Mapping)
        else x
        for key, x in changes.items()
    }


def shipped_studies() -> dict[str, Path]:
    """A wheel holds `models` inside the package, and a checkout holds it alongside."""
    folder = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def _find(study: str | Path) -> Path:
    path, shipped = Path(study).expanduser(), shipped_studies()
    if path.is_file():
        return path
    if str(study) in shipped:
        return shipped[str(study)]
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no study file {study}.")
    raise unknown("study", str(study), shipped)


def _parse(path: Path) -> dict[str, Any]:
    advice = "" if path.suffix == ".toml" else " To fit a data file, use `bayeslearn fit`."
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path.name} is over 1 MB, the limit for a study file.{advice}")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{path.name} {_TOO_DEEP}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path.name} is not valid TOML in UTF-8: {error}.{advice}") from None


def _check_depth(keys: dict[str, Any], name: str) -> None:
    level: list[Any] = [keys]
    for _ in range(_DEEPEST):
        inside = (
            x for item in level for x in (item.values() if isinstance(item, Mapping) else item)
        )
        level = list({id(x): x for x in inside if isinstance(x, Mapping | list | tuple)}.values())
    if level:
        raise InputError(f"{name} {_TOO_DEEP}")


def _explained(error: Any, file: str) -> InputError:
    *parents, key = path = error["loc"] or [""]
    if error["type"] == "extra_forbidden":
        problem = str(unknown("key", key, _keys_at(parents)))
    elif error["type"] == "value_error":  # from an option of reading, which names itself
        problem = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        problem = f"The key {key!r} is missing."
    else:
        expected = "Input should be a table" if error["type"] == "model_type" else error["msg"]
        parents, problem = path, f"{expected}, not {error['input']!r:.60}."
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in parents)
    place = _joined(file, "".join(steps).lstrip("."))
    return InputError(f"{place}: {problem}" if place else problem)


def _keys_at(path: list[str | int]) -> list[str]:
    def table_in(annotation: Any) -> Any:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        return next(filter(None, map(table_in, get_args(annotation))), None)

    table = Study
    for step in path:
        if isinstance(step, str):
            table = table_in(table.model_fields[step].annotation)
    return sorted(table.model_fields)


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
