"""What the names of files say about whose trials they hold."""

import os
import re
from collections.abc import Sequence

import pandas as pd

from bayeslearn.data.roles import stand_ins, with_key
from bayeslearn.data.wording import listed
from bayeslearn.errors import InputError

_BIDS = re.compile(r"(?:^|_)(sub|ses|task|run)-([a-zA-Z0-9]+)")
_PART = re.compile(
    r"[\W_]*(?<![a-z])(run|ses|sess|session|block|day|part|phase|visit)[-_ ]?(\d+)", re.IGNORECASE
)


def stem(name: str) -> str:
    """A file's name without its ending, or the title of a workbook's sheet."""
    return name[:-1].partition("[")[2] if name.endswith("]") else os.path.splitext(name)[0]


def with_named_parts(
    frames: Sequence[pd.DataFrame], names: list[str], mapped: dict[str, list[str]], notes: list[str]
) -> Sequence[pd.DataFrame]:
    """The tables, with the participant, session and run that only their names give."""
    headers = [header for frame in frames for header in frame]
    elsewhere = set(mapped.get("participant", ())) - {"participant"}
    anonymous = not elsewhere and not stand_ins("participant", headers)
    parts = pd.DataFrame([dict(_BIDS.findall(os.path.basename(name))) for name in names])
    if "sub" not in parts or parts["sub"].isna().any():
        if not anonymous:
            return frames
        parts = _numbered_parts(names)
    if "task" in parts and parts["task"].nunique() > 1:
        raise InputError(
            f"The files are of the tasks {listed(parts['task'].dropna().unique())}. Choose one "
            f"with a pattern, such as '**/*_task-{parts['task'].dropna().iloc[0]}_*.tsv'."
        )
    columns = {"participant": parts["sub"]} if anonymous and "sub" in parts else {}
    if "ses" in parts and not with_key(headers, "session"):
        columns["session"] = parts["ses"].fillna("1")
    if {"ses", "run"} & set(parts) and not stand_ins("run", headers):
        columns["run"] = parts["run"].fillna("1") if "run" in parts else pd.Series("1", parts.index)
    if columns:
        notes.append(f"The names of the files give {listed(columns)}.")
    return [
        frame.assign(**{header: column[i] for header, column in columns.items()})
        for i, frame in enumerate(frames)
    ]


def _numbered_parts(names: list[str]) -> pd.DataFrame:
    """From names such as p1_run2.csv, if one person has several."""
    people = [_PART.sub("", stem(name)).strip("_-/ ") or "1" for name in names]
    if len(set(people)) == len(set(map(stem, names))):
        return pd.DataFrame()
    found = [_PART.findall(stem(name)) for name in names]
    parts = pd.DataFrame([{word.lower()[:3]: n for word, n in x} for x in found])
    if any(parts[key].nunique(dropna=False) > 1 for key in set(parts) - {"ses", "run"}):
        same = [
            name for name, person in zip(names, people, strict=True) if people.count(person) > 1
        ]
        raise InputError(
            f"{listed(same, 2)} seem to be one person's, but no column says so. Add a column "
            "participant. Or, if learning starts afresh in each, name them as in p1_run1.csv."
        )
    return parts.assign(sub=people)
