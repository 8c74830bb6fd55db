"""Finished replicates on disk: one JSON file each, beside the settings that made them."""

import json
import re
from pathlib import Path
from typing import Any

from bayeslearn.atomic import CHECKSUM, checked_json, read_checked_json, write_file
from bayeslearn.errors import InputError
from bayeslearn.seeds import chosen_seed

_NAME = re.compile(r"(settings|\d+-\d{5,})\.json")
_SWEPT_SIZE = re.compile(r"(\d+|all)x(\d+|all)")


def replicate_files(out: Path) -> list[Path]:
    """The files that a check, or each size of a sweep, keeps under `out`."""
    sizes = [path for path in out.glob("*x*") if _SWEPT_SIZE.fullmatch(path.name)]
    return [file for folder in (out, *sizes) for file in _named_as_ours(folder / "replicates")]


def _named_as_ours(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.json") if _NAME.fullmatch(path.name))


class Folder:
    """`out/replicates`. Opening it refuses other settings, and settles the seed."""

    def __init__(self, out: str | Path, settings: dict[str, Any], seed: int | None) -> None:
        self.path = Path(out) / "replicates"
        # Every file states its settings, so that any one of them can be lost.
        found = _named_as_ours(self.path)[::-1]
        earlier = next((x["settings"] for x in map(read_checked_json, found) if x), None)
        if found and not earlier and not all(CHECKSUM.encode() in x.read_bytes() for x in found):
            raise InputError(f"{self.path} holds results of unknown settings. Use another folder.")
        self.seed = chosen_seed(earlier["seed"] if earlier and seed is None else seed)
        self.settings = wanted = json.loads(json.dumps(settings | {"seed": self.seed}))
        if earlier and (
            changed := [x for x in wanted | earlier if wanted.get(x) != earlier.get(x)]
        ):
            raise InputError(
                f"{out} holds replicates that were made with other settings "
                f"({', '.join(changed)}). Use another folder, or delete {self.path}."
            )
        if self.read("settings") is None:
            self.write("settings", {})

    def read(self, name: str) -> dict[str, Any] | None:
        """None if it is absent, damaged, or a copy of some other replicate."""
        record = read_checked_json(self.path / f"{name}.json")
        if record and (record.pop("name"), record.pop("settings")) == (name, self.settings):
            return record
        return None

    def write(self, name: str, record: dict[str, Any]) -> None:
        labelled = record | {"name": name, "settings": self.settings}
        write_file(self.path / f"{name}.json", checked_json(labelled))
