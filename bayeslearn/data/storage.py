"""Coded trials as an xarray Dataset that netCDF keeps without loss, and as a hash."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayeslearn.data.coded import CodedTrials, Scale

_PER_TRIAL = (
    *("row", "position", "outcome", "response", "reward"),
    *("time", "status", "block", "probability"),
)
_COMPRESSED = {"zlib": True, "complevel": 1, "shuffle": True}


def to_dataset(coded: CodedTrials) -> xr.Dataset:
    """Users' headers and text go into JSON attributes, since netCDF restricts names."""
    variables: dict[str, Any] = {
        name: xr.Variable("trial", getattr(coded, name)) for name in _PER_TRIAL
    }
    variables["offsets"] = xr.Variable("participant_edge", coded.offsets)
    variables["cues"] = xr.Variable(("trial", "slot"), coded.cues)
    if coded.line is not None:
        variables["line"] = xr.Variable("trial", coded.line)
    for place, header in enumerate(coded.table):
        variables[f"column_{place}"] = _stored("trial", coded.table[header])
    index = coded.input_index
    span = [index.start, index.stop, index.step] if isinstance(index, pd.RangeIndex) else None
    for level in range(0 if span else index.nlevels):
        values = pd.Series(index.get_level_values(level))
        variables[f"index_{level}"] = _stored("input_row", values)
    for variable in variables.values():
        variable.encoding = dict(_COMPRESSED)
    description = _settings(coded) | {
        "source": coded.source,
        "notes": coded.notes,
        "roles": coded.roles,
        "file_column": coded.file_column,
        "index_names": list(index.names),
        "index_range": span,
    }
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
    arrays: dict[str, Any] = {
        name: np.array(dataset[name].values)
        for name in (*_PER_TRIAL, "offsets", "cues", "line")
        if name in dataset
    }
    tuples: dict[str, Any] = {
        name: None if about[name] is None else tuple(about[name])
        for name in ("participants", "cue_labels", "categories", "rt_window", "notes")
    }
    return CodedTrials(
        kind=about["kind"],
        table=pd.DataFrame(columns),
        input_index=index,
        scale=about["scale"] and Scale(**about["scale"]),
        deadline=about["deadline"],
        source=about["source"],
        file_column=about["file_column"],
        simulated=about["simulated"],
        roles={role: tuple(headers) for role, headers in about["roles"].items()},
        **arrays,
        **tuples,
    )


def fingerprint(coded: CodedTrials) -> str:
    """Equal for trials that give the same fit, whatever their file is called.

    Every column counts, because an effect can use any of them.
    """
    digest = hashlib.sha256(_json(_settings(coded)).encode())
    arrays = [getattr(coded, name) for name in (*_PER_TRIAL, "offsets", "cues")]
    for header in coded.table:
        stored = _stored("trial", coded.table[header])
        digest.update(stored.attrs.get("labels", "").encode())
        arrays.append(stored.values)
    for array in arrays:
        if array.dtype.kind == "f":  # NaN and zero each have several bit patterns
            array = np.where(np.isnan(array), np.nan, array + 0.0)
        digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()


def _settings(coded: CodedTrials) -> dict[str, Any]:
    return {
        "kind": coded.kind,
        "participants": coded.participants,
        "cue_labels": coded.cue_labels,
        "categories": coded.categories,
        "scale": coded.scale and asdict(coded.scale),
        "deadline": coded.deadline,
        "rt_window": coded.rt_window,
        "simulated": coded.simulated,
        "headers": list(coded.table.columns),
    }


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
