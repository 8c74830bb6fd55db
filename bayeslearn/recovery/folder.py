"""Finished replicates on disk: one JSON file each, beside the settings that made them."""

import json
from pathlib import Path
from typing import Any

from bayeslearn.atomic import check_writable, write_file
from bayeslearn.errors import InputError
from bayeslearn.inference.settings import chosen_seed


class Folder:
    """`out/replicates`. Opening it refuses other settings, and settles the seed."""

    def __init__(self, out: str | Path, settings: dict[str, Any], seed: int | None) -> None:
        self.path = Path(out) / "replicates"
        check_writable(self._file("settings"))
        earlier = self.read("settings")
        if earlier is None and any(self.path.glob("*.json")):
            raise InputError(f"{self.path} holds results of unknown settings. Use another folder.")
        self.seed = chosen_seed(earlier.get("seed") if earlier and seed is None else seed)
        wanted = json.loads(json.dumps(settings | {"seed": self.seed}))
        if earlier is None:
            self.write("settings", wanted)
        elif changed := [x for x in wanted | earlier if wanted.get(x) != earlier.get(x)]:
            raise InputError(
                f"{out} holds replicates that were made with other settings "
                f"({', '.join(changed)}). Use another folder, or delete {self.path}."
            )

    def _file(self, name: str) -> Path:
        return self.path / f"{name}.json"

    def read(self, name: str) -> dict[str, Any] | None:
        try:
            return json.loads(self._file(name).read_text(encoding="utf-8"))
        except FileNotFoundError:
            return None
        except ValueError:
            raise InputError(f"{self._file(name)} is damaged. Delete it, and run again.") from None

    def write(self, name: str, record: dict[str, Any]) -> None:
        write_file(self._file(name), json.dumps(record))
