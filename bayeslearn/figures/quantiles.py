"""The shapes of RT distributions."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from bayeslearn.classical.quantile_fit import QuantileFit
from bayeslearn.figures import marks, style
from bayeslearn.figures.marks import Predictions
from bayeslearn.prediction.result import Prediction


def rt_quantiles(prediction: Prediction, *, colour: int = 0) -> Figure:
    """Five RT quantiles by block, for each cue's correct responses and errors."""
    data = marks.listed(prediction, "rt_quantile")[0].data
    cells = {
        (marks.cue_title(data, cue), response): [data["rt_quantile"].values[:, i, :, j]]
        for i, cue in enumerate(data["cue"].values)
        for j, response in enumerate(("correct", "errors"))
    }
    x, labels = data["block_centre"].values, (data.attrs["blocks"], "RT quantile (s)")
    size = (2.6, 1.9 if len(cells) <= 8 else 1.5)
    return marks.grid([prediction], cells, x, labels, 4, size, colour)


class _Columns(NamedTuple):
    cues: list[str]
    proportions: np.ndarray  # (observed or predicted, cue, block, correct or error)
    quantiles: np.ndarray  # the same, by quantile
    model: str
    simulated: bool


def _from_prediction(prediction: Prediction) -> _Columns:
    data = marks.listed(prediction, "rt_quantile")[0].data
    correct = data[prediction.accuracy].values[:2]
    return _Columns(
        [marks.cue_title(data, cue) for cue in data["cue"].values],
        np.stack([correct, 1 - correct], axis=-1),
        data["rt_quantile"].values[:2],
        prediction.label,
        prediction.simulated,
    )


def _from_quantile_fit(fit: QuantileFit) -> _Columns:
    def grid(table: pd.DataFrame, *more: str) -> xr.DataArray:
        cells = table.assign(error=1 - table["modal"].astype(int))
        indexed = cells.set_index(["probability", "block", "error", *more])
        return indexed[["observed", "predicted"]].to_xarray().to_dataarray()

    proportions = grid(fit.choices)
    return _Columns(
        [f"P(A) = {p:g}" for p in proportions["probability"].values],
        proportions.values,
        grid(fit.quantiles, "quantile").values,
        f"{fit.model.name} (G²)",
        fit.trials.simulated,
    )


def quantile_probability(source: Prediction | QuantileFit, *, colour: int = 0) -> Figure:
    """RT quantiles against the proportion of each response, with blocks as numerals and the
    model as joined circles (Sewell et al., Figs. 6, 8 and 9)."""
    cues, proportions, quantiles, model, simulated = (
        _from_quantile_fit(source) if isinstance(source, QuantileFit) else _from_prediction(source)
    )
    figure, axes = style.panels(
        len(cues),
        2 if len(cues) <= 6 else 3,
        size=(3.4, 2.4 if len(cues) <= 6 else 2.0),
        simulated=simulated,
        sharex=True,
        sharey=True,
    )
    numeral: Any = {"size": 7, "color": style.INK, "ha": "center", "va": "center_baseline"}
    for cue, panel in enumerate(axes):
        style.title(panel, cues[cue], longest=30)
        marks.say_if_empty(panel, quantiles[:, cue])
        panel.axvline(0.5, color=style.PALE, linewidth=0.7, zorder=0)
        for response in range(2):
            lines = panel.plot(
                proportions[1, cue, :, response],
                quantiles[1, cue, :, response],
                "o-",
                color=style.colour(colour),
                markerfacecolor="none",
                markersize=4,
                markeredgewidth=0.7,
                linewidth=0.7,
            )
        for block, response, level in np.argwhere(np.isfinite(quantiles[0, cue])):
            at = proportions[0, cue, block, response], quantiles[0, cue, block, response, level]
            panel.text(*at, str(block + 1), in_layout=False, **numeral)
            panel.update_datalim([at])
    axes[0].set_xlim(-0.03, 1.03)
    axes[0].autoscale(axis="y")
    (sample,) = axes[0].plot([], [], linestyle="", marker="$1$", markeredgewidth=0, color=style.INK)
    style.label_axes(axes, "Response proportion", "RT quantile (s)")
    style.legend(figure, {"Observed, by block": sample, model: lines[0]})
    return figure


def error_minus_correct(predictions: Predictions) -> Figure:
    """How much slower errors are at each quantile, by cue strength and block (Sewell et al.,
    Fig. 7)."""
    found = marks.listed(predictions, "error_minus_correct")
    data = found[0].data
    strengths, blocks, x = (data[name].values for name in ("strength", "block", "quantile"))
    unit = "Block" if data.attrs["blocks"] == "Block" else "Trials"
    cells = {
        (strength.capitalize(), f"{unit} {block}"): [
            one.data["error_minus_correct"].values[:, i, j] for one in found
        ]
        for i, strength in enumerate(strengths)
        for j, block in enumerate(blocks)
    }
    labels = "Quantile", "Error RT − correct RT (s)"
    figure = marks.grid(found, cells, x, labels, style.balanced(len(blocks), 6), (1.8, 1.8))
    for panel in figure.axes:
        panel.axhline(0, color=style.PALE, linewidth=0.7, zorder=0)
    figure.axes[0].set(xlim=(0, 1), xticks=x, xticklabels=[f"{level:g}"[1:] for level in x])
    return figure
