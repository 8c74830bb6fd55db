"""Coded trials as an xarray Dataset that netCDF keeps without loss, and as a hash."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.data.coded import CodedTrials, Scale, absent_arrays, to_slot

_COMPRESSED = {"zlib": True, "complevel": 1, "shuffle": True}
_PROVENANCE = {"source", "notes", "roles", "file_column", "line"}
_PROVENANCE |= {"no_categories", "narrowed", "listed_labels"}


def narrowed(coded: CodedTrials, columns: Iterable[str] = ()) -> CodedTrials:
    """The trials as a fit saves them: with the columns of roles, of `carry`, and `columns`.

    Other columns, and labels of the index, could say who a participant is.
    """
    columns = list(columns)
    sources = (header for headers in coded.roles.values() for header in headers)
    kept = {*coded.roles, *sources, *coded.carried, *columns, "reason", coded.file_column}
    table = coded.table[[header for header in coded.table if header in kept]]
    for header in table.select_dtypes("category"):
        if header not in (*coded.carried, *columns):  # they may name people who were left out
            table[header] = table[header].cat.remove_unused_categories()
    index = coded.input_index
    if index.dtype.kind not in "iu" or index.name not in kept | {None}:
        index = pd.RangeIndex(len(index))
    return replace(coded, table=table, input_index=index, narrowed=True)


def to_dataset(coded: CodedTrials) -> xr.Dataset:
    """Users' headers and text go into JSON attributes, since netCDF restricts names."""
    variables: dict[str, Any] = {
        name: xr.Variable(("trial", f"{name}_slot")[: array.ndim], array)
        for name, array in _arrays(coded).items()
        if array.size
    }
    variables["offsets"] = xr.Variable("participant_edge", coded.offsets)
    for place, header in enumerate(coded.table):
        variables[f"column_{place}"] = _stored("trial", coded.table[header])
    index = coded.input_index
    span = [index.start, index.stop, index.step] if isinstance(index, pd.RangeIndex) else None
    for level in range(0 if span else index.nlevels):
        values = pd.Series(index.get_level_values(level))
        variables[f"index_{level}"] = _stored("input_row", values)
    for variable in variables.values():
        variable.encoding = dict(_COMPRESSED)
    description = _settings(coded) | {"index_names": list(index.names), "index_range": span}
    return xr.Dataset(variables, attrs={"description": _json(description)})


def from_dataset(dataset: xr.Dataset) -> CodedTrials:
    about = json.loads(dataset.attrs["description"])
    names = about["index_names"]
    if about["index_range"]:
        index = pd.RangeIndex(*about["index_range"], name=names[0])
    else:
        levels = [_restored(dataset[f"index_{level}"]) for level in range(len(names))]
        index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
        index = index.set_names(names)
    columns = {h: _restored(dataset[f"column_{i}"]) for i, h in enumerate(about["headers"])}
    stored = absent_arrays(dataset.sizes["trial"]) | {name: dataset[name] for name in dataset}
    values: dict[Any, Any] = {name: np.array(array) for name, array in stored.items()}
    values |= {name: tuple(x) if isinstance(x, list) else x for name, x in about.items()}
    values |= {
        "task": about.get("task", "ratings"),
        "table": pd.DataFrame(columns),
        "input_index": index,
        "scale": about["scale"] and Scale(**about["scale"]),
        "roles": {role: tuple(headers) for role, headers in about["roles"].items()},
    }
    coded = CodedTrials(**{x: values[x] for x in CodedTrials.__dataclass_fields__ if x in values})
    return _from_format_1(coded, values["categories"]) if about.get("categories") else coded


def _from_format_1(coded: CodedTrials, labels: tuple[str, ...]) -> CodedTrials:
    """That format held two categories as +1 and -1, and payoffs only in the table."""
    choice, correct = (np.where(np.isnan(x), -1, x < 0) for x in (coded.response, coded.outcome))
    payoff = (coded.response * coded.outcome + 1) / 2
    if coded.from_rewards:
        payoff = coded.table["reward"].to_numpy(dtype=float)
    chances = np.column_stack([coded.probability, 1 - coded.probability])
    return replace(
        coded,
        task="options" if coded.from_rewards else "categories",
        labels=labels,
        offered=np.tile(np.arange(2), (len(coded), 1)),
        choice=choice,
        correct=correct,
        payoffs=to_slot(payoff, choice, 2),
        chances=coded.chances if np.isnan(chances).all() else chances,
    )


def fingerprint(coded: CodedTrials) -> str:
    """Equal for trials that give the same fit, whatever their file is called.

    Every column counts, because an effect can use any of them.
    """
    settings = {name: x for name, x in _settings(coded).items() if name not in _PROVENANCE}
    digest = hashlib.sha256(_json(settings).encode())
    arrays = [array for name, array in _arrays(coded).items() if name not in _PROVENANCE]
    for header in coded.table:
        stored = _stored("trial", coded.table[header])
        digest.update(stored.attrs.get("labels", "").encode())
        arrays.append(stored.values)
    for array in arrays:
        if array.dtype.kind == "f":  # NaN and zero each have several bit patterns
            array = np.where(np.isnan(array), np.nan, array + 0.0)
        digest.update(array.tobytes())
    return digest.hexdigest()


def _arrays(coded: CodedTrials) -> dict[str, np.ndarray]:
    return {name: x for name, x in vars(coded).items() if isinstance(x, np.ndarray)}


def _settings(coded: CodedTrials) -> dict[str, Any]:
    bulky = np.ndarray | pd.DataFrame | pd.Index
    plain = {name: x for name, x in vars(coded).items() if not isinstance(x, bulky)}
    return plain | {"scale": coded.scale and asdict(coded.scale), "headers": list(coded.table)}


def _json(value: object) -> str:
    return json.dumps(
        value, default=lambda v: v.item() if isinstance(v, np.number | np.bool_) else str(v)
    )


def _stored(dimension: str, column: pd.Series) -> xr.Variable:
    """Numbers as they are, and anything else as codes with their labels."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype != np.float16:
        return xr.Variable(dimension, column.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        codes, labels = column.cat.codes.to_numpy(), dtype.categories
    else:
        try:
            codes, labels = column.factorize()
        except TypeError:  # cells that hold lists are kept as text
            codes, labels = column.map(str, na_action="ignore").factorize()
    form = {
        "dtype": str(labels.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype),
        "ordered": getattr(dtype, "ordered", None),
    }
    attrs = {"labels": _json(labels.tolist()), "form": _json(form)}
    return xr.Variable(dimension, codes.astype(np.int32), attrs)


def _restored(stored: xr.DataArray) -> pd.Series:
    values = np.array(stored.values)
    if "labels" not in stored.attrs:
        return pd.Series(values)
    form = json.loads(stored.attrs["form"])
    labels = pd.Series(json.loads(stored.attrs["labels"]), dtype=object)
    try:
        labels = labels.astype(form["dtype"])
    except TypeError, ValueError:  # a type that cannot be rebuilt from text, such as intervals
        labels = labels.astype("str")
    if form["ordered"] is not None:
        return pd.Series(pd.Categorical.from_codes(values, labels, form["ordered"]))
    return labels.reindex(values).reset_index(drop=True)
