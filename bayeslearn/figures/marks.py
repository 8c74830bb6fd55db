"""What the figures of predictive checks share: data as dots, models as lines in bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayeslearn.data.wording import distinct
from bayeslearn.errors import InputError
from bayeslearn.figures import style
from bayeslearn.prediction.result import Prediction

Predictions = Prediction | Sequence[Prediction]
OBSERVED = "Observed"
PROPORTION = (-0.03, 1.03)


def listed(predictions: Predictions, statistic: str = "") -> list[Prediction]:
    """Predictions that can share a figure of `statistic`."""
    found: Any = list(predictions) if isinstance(predictions, list | tuple) else [predictions]
    if not found or not all(isinstance(x, Prediction) for x in found):
        raise InputError("This figure takes what bayeslearn.predict returns.")
    for prediction in found:
        if statistic and statistic not in prediction.data:
            raise InputError(
                f"{prediction.model} is a {prediction.kind} model, and on these trials it has no "
                f"{statistic} to draw. figures.for_experiment chooses the figures that suit it."
            )
        if not prediction.same_data(found[0]):
            raise InputError(
                f"{found[0].model} and {prediction.model} are checked against different trials "
                "or groupings. Draw them in separate figures."
            )
    return renamed(found)


def renamed(predictions: Sequence[Prediction]) -> list[Prediction]:
    """The same predictions, with labels that differ."""
    labels = distinct([x.label for x in predictions])
    return [
        Prediction(x.data.assign_attrs(model=x.model + label.removeprefix(x.label)))
        for x, label in zip(predictions, labels, strict=True)
    ]


def correct_name(prediction: Prediction) -> str:
    if prediction.accuracy == "chose_a":
        first = prediction.data.attrs.get("category")
        return "the first option" if first is None else f"“{style.plain(first, 16)}”"
    if prediction.data.attrs.get("task") != "options":
        return "the likelier category"
    return (
        "the recent best option"
        if prediction.data.attrs["better"] == "recent"
        else "the better option"
    )


def accuracy_label(prediction: Prediction) -> str:
    return f"Proportion choosing\n{correct_name(prediction)}"


def cue_title(data: xr.Dataset, cue: object) -> str:
    if data.sizes["cue"] == 1 and data.attrs["cues"] == "cue":
        return "All trials"
    return f"Cue {cue}" if data.attrs["cues"] == "cue" and cue != "no cue" else str(cue)


def cue_panels(prediction: Prediction) -> tuple[Figure, list[Axes]]:
    """For distributions over a rating scale."""
    cues = prediction.data["cue"].values
    size = (2.6, 1.6 if len(cues) > 4 else 2.1)
    figure, axes = style.panels(
        len(cues), style.balanced(len(cues)), size=size, simulated=prediction.simulated, sharex=True
    )
    for panel, cue in zip(axes, cues, strict=True):
        style.title(panel, cue_title(prediction.data, cue), longest=24)
    return figure, axes


def grid(
    found: list[Prediction],
    statistic: dict[Any, list[np.ndarray]],
    x: np.ndarray,
    labels: tuple[str, str],
    columns: int,
    size: tuple[float, float],
    colour: int = 0,
) -> Figure:
    """A panel of `curves` for each entry of `statistic`: a title's lines, and models' values."""
    figure, axes = style.panels(
        len(statistic), columns, size=size, simulated=found[0].simulated, sharex=True, sharey=True
    )
    for panel, (heading, values) in zip(axes, statistic.items(), strict=True):
        style.title(panel, *heading, longest=24 if columns > 2 else 30)
        key = curves(panel, found, x, values, colour)
    style.label_axes(axes, *labels)
    style.legend(figure, key)
    return figure


def curves(
    panel: Axes, found: list[Prediction], x: np.ndarray, values: list[np.ndarray], colour: int = 0
) -> dict[str, Any]:
    """The observations, and a band for each model, from (value, x) or (value, x, quantile)."""
    whole_numbers(panel)
    say_if_empty(panel, np.array(values))
    key: dict[str, Any] = {}
    lines = [np.moveaxis(np.atleast_3d(own), 2, 0) for own in values]
    quantiles = found[0].data.get("quantile", ())
    for i, observed in enumerate(lines[0]):
        # A shape for each quantile, so that a dot is not read against the wrong band.
        level = f" {float(quantiles[i]):g}" if len(lines[0]) == len(quantiles) else ""
        key[OBSERVED + level] = dots(panel, x, observed, style.marker(i))
    for i, (prediction, own) in enumerate(zip(found, lines, strict=True)):
        for line in own:
            key[prediction.label] = band(panel, x, line, colour + i)
    return key


def say_if_empty(panel: Axes, values: np.ndarray) -> None:
    if np.isnan(values).all():
        place: Any = {"transform": panel.transAxes, "ha": "center", "va": "center"}
        panel.text(0.5, 0.5, "Too few\nresponses", size=style.SMALL_SIZE, color=style.GREY, **place)


def whole_numbers(panel: Axes) -> None:
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def band(panel: Axes, x: np.ndarray, values: np.ndarray, index: int) -> Any:
    """Model `index`'s line and interval, from (value, x) `values`."""
    _, predicted, lower, upper = values
    colour = style.colour(index)
    area = panel.fill_between(x, lower, upper, color=colour, alpha=style.BAND, linewidth=0)
    (line,) = panel.plot(x, predicted, color=colour, linestyle=style.dash(index), linewidth=1.2)
    # A cell without neighbours has no line to be part of.
    present = np.pad(np.isfinite(predicted), 1)
    if (alone := present[1:-1] & ~present[:-2] & ~present[2:]).any():
        bars(panel, x[alone], values[:, alone], index)
    return area, line


def bars(panel: Axes, x: np.ndarray, values: np.ndarray, index: int) -> Any:
    """The same for cells that are not joined."""
    colour = style.colour(index)
    interval = panel.vlines(x, values[2], values[3], colour, alpha=1.5 * style.BAND, linewidth=7)
    return interval, panel.plot(x, values[1], "_", color=colour, markersize=7)[0]


def dots(panel: Axes, x: np.ndarray, values: np.ndarray, marker: str = "o") -> Any:
    """The observations, from (value, x) `values`."""
    return panel.plot(x, values[0], marker, color=style.INK, markersize=3.2, zorder=3)[0]
