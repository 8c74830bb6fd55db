"""The options of reading. `read_trials` and study files both check them here."""

import math
import os
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

import pandas as pd
import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from bayeslearn.data.cells import cell_text
from bayeslearn.data.limits import MAX_NODES, within_limit
from bayeslearn.errors import InputError, unknown


def _must_be(form: str, suits: Any = lambda value: True) -> WrapValidator:
    def checked(given: Any, parse: Any, option: pydantic.ValidationInfo) -> Any:
        try:
            if suits(value := parse(given)):
                return value
        except pydantic.ValidationError:
            pass
        raise InputError(f"{option.field_name} must be {form}, not {given!r:.60}.")

    return WrapValidator(checked)


def _several(value: object) -> list[object]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _headers(given: object) -> list[str]:
    return [str(header) for header in _several(given) if header is not None and header != ""]


def _even_steps(scale: list[float]) -> list[float]:
    low, high, *step = scale
    if step:
        steps = (high - low) / step[0] if step[0] > 0 else 0
        if not 0.999 < steps < math.inf or abs(steps - round(steps)) > 1e-3 * min(steps, 10):
            raise InputError(f"The step of scale {scale} must lead from low to high evenly.")
        within_limit(f"scale {scale}", round(steps) + 1, MAX_NODES, "points", "Use a larger step.")
    return scale


def _different(labels: list[str]) -> bool:
    return "" not in labels and len(set(labels)) == len(labels)


type Several[T] = Annotated[list[T], BeforeValidator(_several)]
Text = Annotated[str, BeforeValidator(str)]
Label = Annotated[str, BeforeValidator(cell_text)]
Role = Annotated[str, BeforeValidator(lambda role: str(role).strip().lower())]
Headers = Annotated[list[str], BeforeValidator(_headers)]
Choices = Annotated[
    Several[Label],
    _must_be("2 or more different labels", lambda labels: len(labels) != 1 and _different(labels)),
]


class Options(pydantic.BaseModel):
    """See `read_trials` for the meaning of each. None stands for the default."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    columns: Annotated[dict[Role, Headers], _must_be("roles' headers, as in {'cue': 'stim'}")] = {}
    deadline: Annotated[
        float | None, _must_be("a positive number of seconds", lambda x: 0 < x < math.inf)
    ] = None
    rt_window: Annotated[
        tuple[float, float] | None,
        _must_be("(fastest, slowest), rising from 0 seconds or more", lambda x: 0 <= x[0] < x[1]),
    ] = None
    scale: Annotated[
        Annotated[list[float], Field(min_length=2, max_length=3)] | None,
        _must_be("(low, high) or (low, high, step)", lambda x: 0 < x[1] - x[0] < math.inf),
        AfterValidator(_even_steps),
    ] = None
    keep: Annotated[
        dict[Text, Several[Label]],
        BeforeValidator(lambda x: {x[0]: x[1]} if _is_pair(x) else x),
        _must_be("a column and its values, as in {'phase': ['a']}"),
    ] = {}
    encoding: Text | None = None
    upper: Label | None = None
    rt_unit: Annotated[Literal["s", "ms"] | None, _must_be("'s' or 'ms'")] = None
    sheet: Text | None = None
    match_case: Annotated[bool | None, _must_be("true or false")] = None
    split_cues: Annotated[bool, _must_be("true or false")] = True
    labels: Choices = []
    missing: Annotated[Several[Label], _must_be("different codes", _different)] = []
    positions: Choices = []
    na: Annotated[Literal["label", "empty"] | None, _must_be("'label' or 'empty'")] = None
    carry: Several[Text] = []
    people: Annotated[
        str | pd.DataFrame | None,
        BeforeValidator(lambda x: os.fspath(x) if isinstance(x, os.PathLike) else x),
        _must_be("a path or a pandas DataFrame", lambda x: not isinstance(x, str) or x),
    ] = None
    require: Several[Text] = []

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_none(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}

    @pydantic.model_validator(mode="after")
    def _window_before_deadline(self) -> Self:
        if self.rt_window and self.deadline and self.deadline <= self.rt_window[0]:
            raise InputError(
                f"rt_window {self.rt_window} starts after the deadline of {self.deadline:g} s."
            )
        return self


def _is_pair(keep: object) -> bool:
    return isinstance(keep, tuple | list) and len(keep) == 2 and isinstance(keep[0], str)


def checked_options(**given: Any) -> Options:
    for name in given.keys() - Options.model_fields.keys():
        raise unknown("option of reading:", name, Options.model_fields)
    try:
        return Options(**given)
    except pydantic.ValidationError as error:
        raise error.errors()[0]["ctx"]["error"] from None
