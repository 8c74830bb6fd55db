"""What a report is made of. All text is plain: each format escapes it in its own way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from bayeslearn.figures.style import Plate
from bayeslearn.report.maths import Maths
from bayeslearn.report.numbers import formatted

Tone = Literal["plain", "aside", "good", "warning", "bad"]


@dataclass(frozen=True)
class Text:
    """A paragraph. `lead` is set in bold before it, and `points` are listed after it."""

    text: str | Sequence[str | Maths] = ""
    tone: Tone = "plain"
    lead: str = ""
    points: Sequence[str] = ()

    @property
    def parts(self) -> Sequence[str | Maths]:
        return [self.text] if isinstance(self.text, str) else self.text


@dataclass(frozen=True)
class Latex:
    """Source to copy, which is also saved as latex/<name>.tex."""

    name: str
    source: str


@dataclass(frozen=True, eq=False)
class Data:
    """A tidy table that is only exported, to tables/<name>.csv. Its index is left out."""

    name: str
    data: pd.DataFrame
    alone: bool = field(default=False, kw_only=True)  # in its own file, and never stacked


@dataclass(frozen=True, eq=False)
class Table(Data):
    """A table that is also displayed, in HTML and LaTeX: as `shown`, or else as `data` rounded.

    `shown` maps headers to columns, and leaves out those that are None. A column headed "Symbol"
    is notation, in which an underscore or a digit starts a subscript.
    """

    caption: str
    shown: Mapping[str, Any] | pd.DataFrame | None = None
    note: str = ""
    folded: bool = False  # a long table is folded in any case

    @cached_property
    def cells(self) -> pd.DataFrame:
        columns = self.data if self.shown is None else self.shown
        return formatted(pd.DataFrame({x: list(v) for x, v in columns.items() if v is not None}))


@dataclass(frozen=True, eq=False)
class Section:
    """`keys`, such as {"model": name}, say what everything inside is about.

    They become columns of the CSV files, where tables of one name are stacked, and part of the
    other files' names. A `folded` section opens on a click. Blocks that are None are left out.
    One without a title only groups its blocks.
    """

    title: str
    blocks: Sequence[Block | None]
    keys: dict[str, str] = field(default_factory=dict)
    folded: bool = False
    side_by_side: bool = False  # on a wide screen
    simulated: bool = False  # labels the exports of every table inside

    def walk(self, keys: dict[str, str] | None = None) -> Iterator[tuple[Block, dict[str, str]]]:
        """Every block inside, at any depth, with the keys that apply to it."""
        keys = (keys or {}) | self.keys
        for block in filter(None, self.blocks):
            yield block, keys
            if isinstance(block, Section):
                yield from block.walk(keys)


# A plate is embedded in the HTML, and saved under figures/ as PDF.
type Block = Text | Latex | Data | Plate | Section
