"""Writing files so that each is whole or absent, and telling later whether it still is."""

import hashlib
import json
import os
import tempfile
import uuid
from collections.abc import Buffer, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from bayeslearn.errors import InputError

CHECKSUM = "bayeslearn_checksum"
_LOCK = ".bayeslearn.lock"

type Content = str | Buffer | tuple[Buffer, ...]


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Mend that, or write elsewhere."
        ) from None


def check_writable(path: Path) -> None:
    """Refuse a file that could not be written, before any work is spent on it. Makes its folder."""
    with _writing(path):
        if path.exists() and not path.is_file():
            raise OSError(f"it is {'a folder' if path.is_dir() else 'not an ordinary file'}")
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError("it is read-only")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


def write_file(path: Path, content: Content) -> None:
    with _staged(path, content) as temporary, _writing(path):
        os.replace(temporary, path)


def write_files(files: Mapping[Path, Content | Path], remove: Iterable[Path] = ()) -> None:
    """Write all of `files` and remove the others, or else change nothing.

    A path as content is a file to move. Earlier files go in reverse order before new ones come, so
    the last file is only ever found beside all of the rest.
    """
    with ExitStack() as cleanup:
        new = {path: cleanup.enter_context(_staged(path, x)) for path, x in files.items()}
        earlier = dict.fromkeys([*files, *remove])
        aside = {path: _beside(path) for path in reversed(earlier) if os.path.lexists(path)}
        moves = [(path, path, to) for path, to in aside.items()]
        moves += [(path, source, path) for path, source in new.items()]
        with ExitStack() as undo:
            for path, source, target in moves:
                with _writing(path):
                    os.replace(source, target)
                undo.callback(os.replace, target, source)
            undo.pop_all()
        for path in aside.values():
            cleanup.callback(path.unlink)


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.partial")


@contextmanager
def _staged(path: Path, content: Content | Path) -> Iterator[Path]:
    """A finished file that can be renamed to `path`."""
    check_writable(path)
    if isinstance(content, Path):
        yield content
        return
    temporary, data = _beside(path), content.encode() if isinstance(content, str) else content
    try:
        with _writing(path), temporary.open("xb") as file:
            file.writelines(data if isinstance(data, tuple) else [data])
            file.flush()
            os.fsync(file.fileno())  # some file systems report a full disk no sooner
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Refuse a folder that another run is writing to. The lock ends with its process."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK, blocking=False)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{folder} is in use by another run. Wait for it, or choose another folder."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows, releasing it removes it
            (folder / _LOCK).unlink()
        lock.release()


def checksum(content: str | Buffer) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def checked_json(record: dict[str, Any], indent: int | None = None) -> str:
    """JSON text that holds the checksum of its own values."""
    return json.dumps({CHECKSUM: checksum(json.dumps(record))} | record, indent=indent)


def read_checked_json(path: Path, *, required: bool = True) -> dict[str, Any] | None:
    """None if the file is absent or damaged. Those of the first release had no checksum."""
    with suppress(OSError, ValueError, RecursionError):
        record = json.loads(path.read_bytes())
        if isinstance(record, dict):
            stated = record.pop(CHECKSUM, None)
            if stated == checksum(json.dumps(record)) or (stated is None and not required):
                return record
    return None
