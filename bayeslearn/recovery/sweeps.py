"""Parameter recovery at several sizes of one design, to plan a study."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.catalogue.model import Model
from bayeslearn.display import Displayed
from bayeslearn.errors import InputError, check_count
from bayeslearn.recovery.accuracy import KEYS
from bayeslearn.recovery.parameters import LEVEL_NAMES, METHOD_NAMES, Recovery, recover

SIZES = ["participants", "trials"]


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Displayed):
    """A recovery for each size."""

    recoveries: tuple[Recovery, ...]

    def _stacked(self, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
        sizes = [recovery.size for recovery in self.recoveries]
        stacked = pd.concat(tables, keys=sizes, names=SIZES)
        return stacked.reset_index(SIZES).reset_index(drop=True)

    @property
    def table(self) -> pd.DataFrame:
        """Every size's `Recovery.table`, with the columns `participants` and `trials`."""
        return self._stacked(recovery.table.reset_index() for recovery in self.recoveries)

    @property
    def status(self) -> pd.DataFrame:
        return self._stacked(recovery.replicates.status for recovery in self.recoveries)

    @property
    def findings(self) -> dict[str, list[str]]:
        """For each method and level, the size with fewest trials in all that measures each well."""
        found = {}
        for (method, level), part in self.table.groupby(KEYS[:2], sort=False):
            well = part[(part["measured"] == "well") & ~_contradicted(part)]
            well = well.iloc[well[SIZES].prod(axis=1).argsort(kind="stable")]
            smallest = well.drop_duplicates("quantity").groupby(SIZES, sort=False)["quantity"]
            lines = [f"Measured well with {p} × {t:,}: {', '.join(x)}." for (p, t), x in smallest]
            if never := [x for x in part["quantity"].unique() if x not in set(well["quantity"])]:
                lines.append(f"Not shown to be measured well at any size: {', '.join(never)}.")
            found[f"{METHOD_NAMES[method]}, {LEVEL_NAMES[level]}"] = lines
        return found

    @property
    def verdict(self) -> str:
        return "\n".join(f"By {about}. {' '.join(x)}" for about, x in self.findings.items())

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield f"Recovery of {self.recoveries[0].model.name} on simulated data, by size"
        yield from (f"{x.design}: {x.replicates}" for x in self.recoveries)
        yield self.verdict


def sweep(
    model: str | Model,
    design: Any,
    replicates: int = 30,
    *,
    participants: int | Iterable[int] | None = None,
    trials: int | Iterable[int] | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Sweep:
    """Run `recover`, with its options, for each number of participants and of trials per person.

    All sizes share a seed, and so each replicate's true group values.
    """
    if participants is None and trials is None:
        raise InputError(
            "A sweep needs numbers of participants or trials, as in trials=[100, 200]."
        )
    grid = itertools.product(_counts("participants", participants), _counts("trials", trials))
    recoveries: dict[tuple[int, int], Recovery] = {}
    for people, length in grid:
        folder = None if out is None else Path(out) / f"{people or 'all'}x{length or 'all'}"
        size: dict[str, Any] = {"participants": people, "trials": length}
        recovery = recover(model, design, replicates, seed=seed, out=folder, **size, **options)
        # A design that rounds two lengths to one gives the same replicates for both.
        recoveries[recovery.size], seed = recovery, recovery.replicates.seed
    return Sweep(tuple(recoveries.values()))


def _contradicted(table: pd.DataFrame) -> np.ndarray:
    """Rows whose quantity is measured only roughly or poorly at a larger size: good by luck."""
    sizes, names = table[SIZES].to_numpy(), table["quantity"].to_numpy()
    larger = (sizes >= sizes[:, None]).all(axis=2) & (names == names[:, None])
    return (larger & table["measured"].isin(["roughly", "poorly"]).to_numpy()).any(axis=1)


def _counts(name: str, given: int | Iterable[int] | None) -> list[int] | list[None]:
    if given is None:
        return [None]
    counts = list(given) if isinstance(given, Iterable) else [given]
    if not counts:
        raise InputError(f"{name} is empty. List the sizes to try, or leave it out.")
    for count in counts:
        check_count(name, count, 1)
    return sorted(set(counts))
