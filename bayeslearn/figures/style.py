"""How every figure looks. Nothing here uses pyplot or leaves a setting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bayeslearn.figures.saving import render

# Okabe and Ito's palette, which the common kinds of colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("-", "--", "-.", ":")
INK, GREY, PALE = "#1A1A1A", "#6B6B6B", "#D4D4D4"
BAND = 0.22  # opacity of an interval
LABEL_SIZE, SMALL_SIZE = 9, 8  # points
PAGE_WIDTH = 7.2  # inches: a journal's two columns
MOST_NAMED = 12  # people whose identifiers fit on an axis
_SAMPLE_WIDTH, _LETTER_WIDTH = 0.55, 0.064  # inches, in a key
_WIDE = 30  # a ratio of largest to smallest that calls for a logarithmic axis
_GOLDEN = 0.618034  # its multiples spread points evenly, without random numbers


@dataclass(frozen=True, eq=False)
class Plate:
    """A figure with its words. `name` suits a file; `title` and `caption` are plain text."""

    name: str
    title: str
    caption: str
    figure: Figure
    topic: str = ""  # comparison, checks, estimates, convergence, classical or quantiles
    model: str | None = None  # where the figure is of one model alone
    statistic: str | None = None  # where it checks one statistic of the group,
    overlaid: Sequence[str] = ()  # as these models predict it


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """Without this, a notebook shows only the figures that pyplot made."""
        return render(self, dpi=110)


def plain(text: object, longest: int = 40) -> str:
    """A user's text as a label: shortened in the middle, and never read as mathematics."""
    line = " ".join(str(text).split())
    if len(line) > longest:
        line = f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"
    return line.replace("$", r"\$")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def dash(index: int) -> str:
    return DASHES[index % len(DASHES)]


def balanced(count: int, most: int = 4) -> int:
    """The number of columns that fills the fewest rows most evenly."""
    return math.ceil(count / math.ceil(count / most))


def panels(
    count: int = 1,
    columns: int = 3,
    *,
    size: tuple[float, float] = (2.4, 2.0),
    simulated: bool = False,
    **sharing: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes in rows of `columns`, each `size` inches if the page allows."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = min(PAGE_WIDTH, max(4.8, size[0] * columns + 0.5))
    figure = _NotebookFigure((width, size[1] * rows + 0.8), facecolor="white")
    figure.set_layout_engine("constrained", w_pad=0.06, h_pad=0.06)
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in range(count, len(axes)):
        axes[spare].remove()
        axes[spare - columns].tick_params(labelbottom=True)
    for place, panel in enumerate(axes[:count]):
        # A shared axis is drawn once. Ticks take most of a figure's time.
        panel.xaxis.set_visible(not sharing.get("sharex") or place + columns >= count)
        panel.yaxis.set_visible(not sharing.get("sharey") or place % columns == 0)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=SMALL_SIZE, length=2.5)
        panel.locator_params(nbins=5)
        panel.xaxis.label.set_fontsize(LABEL_SIZE)
        panel.yaxis.label.set_fontsize(LABEL_SIZE)
    if simulated:
        figure.suptitle("Simulated data", x=0.995, ha="right", size=SMALL_SIZE, color=GREY)
    return figure, axes[:count]


def title(panel: Axes, *lines: object, longest: int = 40) -> None:
    """Head a panel. The lines may be a user's text."""
    text = "\n".join(plain(line, longest) for line in lines)
    # A fixed height spares the layout a search for one.
    panel.set_title(text, size=LABEL_SIZE, loc="left", y=1.0, pad=4)


def log_if_wide(panel: Axes, smallest: float, largest: float, axes: str = "x") -> None:
    for name in axes if 0 < smallest * _WIDE < largest else ():
        panel.set(**{f"{name}scale": "log"})
        axis = getattr(panel, f"{name}axis")
        axis.set_major_locator(LogLocator(numticks=4))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())


def thinning(count: int) -> float:
    """A line width, in points, at which `count` intervals fit side by side."""
    return float(np.clip(60 / count, 0.15, 1.2))


def swarm(panel: Axes, values: np.ndarray, row: int, colour: str) -> Any:
    """A dot for each value, spread evenly over the height of a row."""
    scatter = (np.arange(len(values)) + 0.8) * _GOLDEN % 1 - 0.5
    alpha = 0.7 if len(values) <= 100 else 0.3
    return panel.plot(values, row + 0.55 * scatter, "o", color=colour, ms=3.5, mew=0, alpha=alpha)[
        0
    ]


def label_axes(axes: Sequence[Axes], x: str, y: str) -> None:
    """Label panels that show the same quantities: x under each column, y once at the side."""
    spec = axes[0].get_subplotspec()
    columns = spec.get_geometry()[1] if spec else 1
    for panel in axes[-columns:]:
        panel.set_xlabel(x)
    if len(axes) <= columns:
        axes[0].set_ylabel(y)
    else:
        axes[0].figure.supylabel(y, size=LABEL_SIZE)


def legend(figure: Figure, entries: Mapping[str, Any], columns: int = 4) -> None:
    """A key below the panels, from labels (which may be a user's text) to artists."""
    labels = [plain(label, 64) for label in entries]
    widths = sorted((_SAMPLE_WIDTH + _LETTER_WIDTH * len(x) for x in labels), reverse=True)
    fitting = max(1, int((np.cumsum(widths) < figure.get_figwidth()).sum()))
    figure.legend(
        list(entries.values()),
        labels,
        loc="outside lower center",
        ncols=balanced(len(labels), min(columns, fitting)),
        frameon=False,
        fontsize=SMALL_SIZE,
    )
