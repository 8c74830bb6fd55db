"""G² fits on disk, so that a report need not fit them again."""

from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslearn.atomic import checked_json, read_checked_json, write_file
from bayeslearn.catalogue import records
from bayeslearn.classical.quantile_fit import QuantileFit
from bayeslearn.data.coded import CodedTrials
from bayeslearn.errors import InputError

_TABLES = ("choices", "quantiles", "bins")


def save_quantile_fit(fit: QuantileFit, path: Path) -> None:
    """Without its trials, which the experiment's hierarchical fits hold."""
    write_file(path, checked_json(_plain(fit) | {"model": records.to_record(fit.model)}))


def load_quantile_fit(path: Path, trials: CodedTrials) -> QuantileFit:
    with suppress(KeyError, TypeError):
        if saved := read_checked_json(path, required=False):
            common = {"model": records.from_record(saved["model"], trials), "trials": trials}
            return _restored(saved, common)
    raise InputError(f"{path} cannot be opened as a G² fit. Run the study again, to make it anew.")


def _plain(fit: QuantileFit) -> dict[str, Any]:
    values = {
        x.name: getattr(fit, x.name) for x in fields(fit) if x.name not in ("model", "trials")
    }
    values |= {name: values[name].to_dict("list") for name in _TABLES}
    people = {name: _plain(person) for name, person in fit.people.items()}
    return values | {"estimates": fit.estimates.to_dict(), "people": people}


def _restored(saved: dict[str, Any], common: dict[str, Any]) -> QuantileFit:
    values = saved | common | {name: pd.DataFrame(saved[name]) for name in _TABLES}
    values |= {name: tuple(saved[name]) for name in ("window", "notes")}
    values["estimates"] = pd.Series(saved["estimates"], name="estimate")
    values["people"] = {name: _restored(x, common) for name, x in saved["people"].items()}
    return QuantileFit(**values)
