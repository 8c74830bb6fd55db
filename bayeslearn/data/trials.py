"""Reading a researcher's trials."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, get_args

import pandas as pd

from bayeslearn.data import people, roles, toolboxes
from bayeslearn.data.coded import CodedTrials, Kind
from bayeslearn.data.copies import refuse_copies
from bayeslearn.data.derived import as_kind
from bayeslearn.data.doubts import refuse_doubtful_roles
from bayeslearn.data.formats.files import Source, load
from bayeslearn.data.options import Options, checked_options
from bayeslearn.data.rows import kept_rows, trial_rows
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.tasks.coding import code, in_learning_order
from bayeslearn.data.tasks.kinds import likely_kind
from bayeslearn.data.tasks.timing import check_deadline
from bayeslearn.data.wording import counted
from bayeslearn.display import Displayed
from bayeslearn.errors import InputError, unknown


class Trials(Displayed):
    """Trials with their columns understood and their order settled. Made by `read_trials`."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._unanswered = in_learning_order(sheet)
        self._coded: dict[tuple[Kind, bool], CodedTrials] = {}
        self.source, self.headers, self.notes = sheet.source, sheet.headers, tuple(sheet.notes)
        self.participants = self._unanswered.participants
        self.simulated = self._unanswered.simulated
        self.kind, evident = likely_kind(sheet)
        if evident:  # no other kind could read these, so what is wrong can be said now
            self.coded(self.kind, responses=not self.is_schedule)

    def __len__(self) -> int:
        return len(self._sheet)

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield (
            f"{len(self):,} {'simulated ' * self.simulated}trials "
            f"of {counted(len(self.participants), 'participant')} ({self.source})"
        )
        yield pd.DataFrame({"column": {x: ", ".join(self._sheet.roles[x]) for x in self.roles}})
        coded = next(iter(self._coded.values()), self)  # coding adds notes of its own
        yield from (f"- {note}" for note in coded.notes)

    @cached_property
    def is_schedule(self) -> bool:
        """Whether this lacks responses, and so can only be simulated."""
        return not self._sheet.header("response")

    @property
    def roles(self) -> dict[str, str | list[str]]:
        """Each role's header, or headers, in the form that `columns` takes."""
        found = {role: self._sheet.roles[role] for role in roles.ROLES}
        return {role: h[0] if len(h) == 1 else list(h) for role, h in found.items() if h}

    @property
    def options(self) -> dict[str, Any]:
        """JSON-able keywords with which `read_trials` reads the same source in the same way."""
        return {
            name: list(value) if isinstance(value, tuple) else copy.copy(value)
            for name, value in self._sheet.options
            if value is not None and (name == "people" or value != getattr(Options(), name))
        }

    def with_options(self, **changes: Any) -> Trials:
        """The same rows, to be coded with other checked `Options`, such as labels or limits."""
        other = copy.copy(self)
        other._sheet, other._coded = self._sheet.aside(), {}
        other._sheet.options = self._sheet.options.model_copy(update=changes)
        return other

    def coded(self, kind: Kind, responses: bool = True) -> CodedTrials:
        """Validated arrays for one kind of model. `responses=False` accepts a bare schedule."""
        if kind not in get_args(Kind):
            raise unknown("kind of model", kind, get_args(Kind))
        if (key := (kind, responses)) not in self._coded:
            self._coded[key] = code(self._unanswered, self._sheet.aside(), kind, responses)
        return self._coded[key]


def read_trials(
    source: Source, columns: Mapping[str, str | Sequence[str] | None] | None = None, **options: Any
) -> Trials:
    """Read one row per trial from a DataFrame, a file, or a folder, pattern or list of files.

    columns: role to header. Some take several; None or "" switches a role off.
    deadline: seconds. A missed response is scored as no response by then.
    rt_window: (fastest, slowest) in seconds. Times outside it are censored.
    scale: (low, high) or (low, high, step) of ratings. The default is (0, 100).
    keep: {column: values}, the rows to read.
    encoding: of text files that are not in UTF-8, UTF-16 or Windows-1252.
    upper: the label of category A, the upper bound.
    rt_unit: "s" or "ms", where the times do not make it evident.
    sheet: the sheet of a workbook, or "*" for all.
    match_case: whether identifiers that differ only in case are different.
    split_cues: whether "x+y" is two cues shown together.
    labels: the options or categories, where the responses do not make them evident.
    missing: response codes that mean no response, such as -1.
    positions: the response codes that stand for the `options` columns, in order.
    na: "label" or "empty": what NA, null and None are as a participant, run, cue or option.
    carry: columns that a saved fit keeps besides those that it uses.
    people: a table with a row for each participant. `effects` and `keep` can use its columns.
    require: columns such as a score. People with no value in one of them are left out.
    """
    whole = load(source, checked_options(columns=columns, **options))
    if not len(whole):
        raise InputError(f"{whole.source} has no rows of data.")
    toolboxes.add_implied_columns(whole)
    whole.roles = roles.named_roles(whole)
    toolboxes.add_implied_roles(whole)
    roles.complete_roles(whole)
    own = rows = _wanted(whole)
    if whole.options.people is not None:
        own = replace(rows, frame=rows.frame.filter(whole.headers))
    refuse_copies(own)
    refuse_doubtful_roles(own)
    return Trials(rows)


def _wanted(whole: Sheet) -> Sheet:
    """The trials that were asked for. People's columns play no part in telling what is a trial."""
    keep = whole.options.keep
    table = None if whole.options.people is None else people.read_people(whole)
    own = {*map(header_key, whole.headers), *(header_key(x) for x in whole.roles if whole.roles[x])}
    first = {x: keep[x] for x in keep if table is None or header_key(x) in own}
    rows = trial_rows(kept_rows(whole, first), list(first))
    if table is not None:
        later = {x: keep[x] for x in keep if x not in first}
        rows = kept_rows(people.with_people(rows, table, whole), later)
    for name in whole.options.require:
        rows = people.with_required(rows, name)
    return rows


def as_coded(
    data: Source | Trials | CodedTrials, kind: Kind, responses: bool = True
) -> CodedTrials:
    """Whatever users may pass as data, coded for one kind of model."""
    if isinstance(data, CodedTrials):
        coded = as_kind(data, kind, responses)
    else:
        coded = (data if isinstance(data, Trials) else read_trials(data)).coded(kind, responses)
    check_deadline(coded)
    return coded
