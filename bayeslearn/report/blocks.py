"""What a report is made of. All text is plain: each format escapes it in its own way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from bayeslearn.figures.style import Plate
from bayeslearn.report.numbers import formatted

Tone = Literal["plain", "aside", "good", "warning", "bad"]


@dataclass(frozen=True)
class Text:
    """A paragraph. `lead` is set in bold before it, and `points` are listed after it."""

    text: str = ""
    tone: Tone = "plain"
    lead: str = ""
    points: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Data:
    """A tidy table that is only exported, to tables/<name>.csv. Its index is left out."""

    name: str
    data: pd.DataFrame
    alone: bool = field(default=False, kw_only=True)  # in its own file, and never stacked


@dataclass(frozen=True, eq=False)
class Table(Data):
    """A table that is also displayed, in HTML and LaTeX: as `shown`, or else as `data` rounded.

    A column headed "Symbol" is notation, in which an underscore starts a subscript.
    """

    caption: str
    shown: pd.DataFrame | None = None
    note: str = ""
    folded: bool = False  # a long table is folded in any case

    @property
    def cells(self) -> pd.DataFrame:
        return formatted(self.data if self.shown is None else self.shown)


@dataclass(frozen=True, eq=False)
class Section:
    """`keys`, such as {"model": name}, say what everything inside is about.

    They become columns of the CSV files, where tables of one name are stacked, and part of the
    other files' names. A `folded` section opens on a click. Blocks that are None are left out.
    """

    title: str
    blocks: Sequence[Block | None]
    keys: dict[str, str] = field(default_factory=dict)
    folded: bool = False
    simulated: bool = False  # labels the exports of every table inside

    def walk(self, keys: dict[str, str] | None = None) -> Iterator[tuple[Block, dict[str, str]]]:
        """Every block inside, at any depth, with the keys that apply to it."""
        keys = (keys or {}) | self.keys
        for block in filter(None, self.blocks):
            yield block, keys
            if isinstance(block, Section):
                yield from block.walk(keys)


# A plate is embedded in the HTML, and saved under figures/ as PDF.
type Block = Text | Data | Plate | Section
