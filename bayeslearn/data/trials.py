"""Reading a researcher's trials."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, get_args

import pandas as pd

from bayeslearn.data import options as checks
from bayeslearn.data.cells import cell_text
from bayeslearn.data.coded import CodedTrials, Kind
from bayeslearn.data.copies import refuse_copies
from bayeslearn.data.derived import as_kind
from bayeslearn.data.doubts import refuse_doubtful_roles
from bayeslearn.data.formats.files import Source, load
from bayeslearn.data.options import Options
from bayeslearn.data.order import read_layout
from bayeslearn.data.people import read_people, with_people, with_values
from bayeslearn.data.roles import Roles, assign_roles, find_header
from bayeslearn.data.rows import kept_rows, trial_rows
from bayeslearn.data.sheet import Sheet, header_key
from bayeslearn.data.tasks.coding import code, is_simulated
from bayeslearn.data.tasks.go_nogo import check_deadline
from bayeslearn.data.tasks.kinds import likely_kind
from bayeslearn.data.toolboxes import translated
from bayeslearn.display import Displayed
from bayeslearn.errors import InputError, unknown


class Trials(Displayed):
    """Trials with their columns understood and their order settled. Made by `read_trials`."""

    def __init__(self, sheet: Sheet, roles: Roles, options: Options, notes: list[str]) -> None:
        self._sheet, self._roles, self._options = sheet, roles, options
        self._layout = read_layout(sheet, roles, options.split_cues, notes)
        self._coded: dict[tuple[Kind, bool], CodedTrials] = {}
        self.notes = tuple(notes)
        self.kind, evident = likely_kind(sheet, roles, options)
        if evident:  # no other kind could read these, so what is wrong can be said now
            self.coded(self.kind, responses=not self.is_schedule)

    def __len__(self) -> int:
        return len(self._sheet)

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield (
            f"{len(self):,} {'simulated ' * self.simulated}trials "
            f"of {len(self.participants):,} people ({self.source})"
        )
        yield pd.DataFrame({"column": {r: ", ".join(h) for r, h in self._roles.items() if h}})
        coded = next(iter(self._coded.values()), self)  # coding adds notes of its own
        yield from (f"- {note}" for note in coded.notes)

    @property
    def source(self) -> str:
        return self._sheet.source

    @property
    def headers(self) -> list[str]:
        return self._sheet.headers

    @property
    def participants(self) -> tuple[str, ...]:
        return self._layout.people.names

    @property
    def simulated(self) -> bool:
        return is_simulated(self._sheet)

    @cached_property
    def is_schedule(self) -> bool:
        """Whether this lacks responses, and so can only be simulated."""
        return not any(map(self._sheet.has_values, self._roles.get("response", ())))

    @property
    def roles(self) -> dict[str, str | list[str]]:
        """Each role's header, or headers, in the form that `columns` takes."""
        return {r: h[0] if len(h) == 1 else list(h) for r, h in self._roles.items() if h}

    @property
    def options(self) -> dict[str, Any]:
        """JSON-able keywords with which `read_trials` reads the same source in the same way."""
        return self._options.given()

    def with_options(self, **changes: Any) -> Trials:
        """The same rows, to be coded with other checked `Options`, such as labels or limits."""
        other = copy.copy(self)
        other._options, other._coded = replace(self._options, **changes), {}
        return other

    def coded(self, kind: Kind, responses: bool = True) -> CodedTrials:
        """Validated arrays for one kind of model. `responses=False` accepts a bare schedule."""
        if kind not in get_args(Kind):
            raise unknown("kind of model", kind, get_args(Kind))
        if (kind, responses) not in self._coded:
            self._coded[kind, responses] = code(
                self._sheet,
                self._roles,
                self._layout,
                self._options,
                kind,
                responses,
                [*self.notes],
            )
        return self._coded[kind, responses]


def read_trials(
    source: Source,
    columns: Mapping[str, str | Sequence[str] | None] | None = None,
    *,
    deadline: float | None = None,
    rt_window: Sequence[float] | None = None,
    scale: Sequence[float] | None = None,
    keep: Mapping[str, object] | tuple[str, object] | None = None,
    encoding: str | None = None,
    upper: object = None,
    rt_unit: str | None = None,
    sheet: str | None = None,
    match_case: bool | None = None,
    split_cues: bool = True,
    labels: Sequence[object] | None = None,
    missing: object = None,
    positions: Sequence[object] | None = None,
    na: str | None = None,
    carry: str | Sequence[str] | None = None,
    people: Source | None = None,
    require: str | Sequence[str] | None = None,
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
    deadline = checks.checked_deadline(deadline)
    options = Options(
        columns=checks.checked_columns(columns),
        deadline=deadline,
        rt_window=checks.checked_window(rt_window, deadline),
        scale=checks.checked_scale(scale),
        keep=checks.checked_keep(keep),
        encoding=None if encoding is None else str(encoding),
        upper=None if upper is None else cell_text(upper),
        rt_unit=checks.checked_word("rt_unit", rt_unit, ("s", "ms")),
        sheet=None if sheet is None else str(sheet),
        match_case=None if match_case is None else bool(match_case),
        split_cues=bool(split_cues),
        labels=checks.checked_labels("labels", labels, 2),
        missing=checks.checked_labels("missing", missing),
        positions=checks.checked_labels("positions", positions, 2),
        na=checks.checked_word("na", na, ("label", "empty")),
        carry=checks.checked_headers(carry),
        people=checks.checked_people(people),
        require=checks.checked_headers(require),
    )
    notes: list[str] = []
    rows = load(source, options, notes)
    if not len(rows):
        raise InputError(f"{rows.source} has no rows of data.")
    rows, named, options = translated(rows, options, notes)
    roles = assign_roles(rows, named, notes)
    rows = _wanted(whole := rows, roles, options, notes)
    own = replace(rows, frame=rows.frame.filter(whole.headers)) if people is not None else rows
    refuse_copies(own, roles)
    refuse_doubtful_roles(own, roles, named, notes)
    options = replace(options, carry=tuple(find_header(rows, x, "carry") for x in options.carry))
    return Trials(rows, roles, options, notes)


def _wanted(whole: Sheet, roles: Roles, options: Options, notes: list[str]) -> Sheet:
    """The trials that were asked for. People's columns play no part in telling what is a trial."""
    table, keep = read_people(options, notes), options.keep or {}
    own = {*map(header_key, whole.headers), *(header_key(role) for role in roles if roles[role])}
    later = {x: keep[x] for x in keep if table is not None and header_key(x) not in own}
    first = {x: keep[x] for x in keep if x not in later}
    rows = trial_rows(kept_rows(whole, roles, first, notes), roles, list(first), notes)
    if table is not None:
        rows = kept_rows(with_people(rows, roles, table, whole, notes), roles, later, notes)
    return with_values(rows, roles, options.require, notes)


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
