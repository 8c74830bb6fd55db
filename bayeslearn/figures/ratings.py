"""Responses on a scale, and what the learners behind them hold."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeslearn.errors import unknown
from bayeslearn.figures import marks, style
from bayeslearn.figures.marks import Predictions
from bayeslearn.prediction.grouped import average
from bayeslearn.prediction.result import Prediction

MOST_LINES = 40  # people whose own weights are drawn


def on_scale(quantity: str, data: xr.Dataset) -> str:
    low, high = data["node"].values[[0, -1]]
    return f"{quantity} ({low:g} to {high:g})"


def histogram(panel: Axes, centres: np.ndarray, shares: np.ndarray) -> Any:
    """Pale bars, with an outline that stays in sight above any bands."""
    heights, half = np.nan_to_num(shares), (centres[1] - centres[0]) / 2
    edges = np.append(centres - half, centres[-1] + half)
    bars = panel.stairs(heights, edges, fill=True, color=style.PALE, alpha=0.5)
    return bars, panel.stairs(heights, edges, color=style.INK, linewidth=0.7, zorder=1.5)


def response_histograms(predictions: Predictions, participant: object = None) -> Figure:
    """Simulated over observed responses to each cue (Chow et al., Fig. 5).

    For one `participant`, the outcomes that they saw are drawn as well (Fig. 6).
    """
    found = marks.listed(predictions, "histogram")
    data, x = found[0].data, found[0].data["bin"].values
    person = {"participant": str(participant)}
    if participant is not None and str(participant) not in data["participant"]:
        raise unknown("participant", participant, data["participant"].values)
    figure, axes = marks.cue_panels(found[0])
    key = {}
    for cue, panel in enumerate(axes):
        if participant is None:
            key[marks.OBSERVED] = histogram(panel, x, data["histogram"].values[0, cue])
        else:
            key[marks.OBSERVED] = histogram(panel, x, data["own_responses"].loc[person].values[cue])
            outcomes = data["own_outcomes"].loc[person].values[cue]
            key["Outcomes"] = marks.dots(panel, x, np.where(outcomes > 0, outcomes, np.nan)[None])
        for i, prediction in enumerate(found):
            if participant is None:
                mark = marks.band(panel, x, prediction.data["histogram"].values[:, cue], i)
            else:
                shares = prediction.data["own_predicted"].loc[person].values[cue]
                (mark,) = panel.plot(x, shares, color=style.colour(i), ls=style.dash(i), lw=1.2)
            key[prediction.label] = mark
        panel.set_ylim(bottom=0)
    whose = "" if participant is None else f"of participant {style.plain(participant, 14)}"
    joint = "\n" if len(axes) <= 4 else " "
    label = f"Proportion of responses{joint * bool(whose)}{whose}"
    style.label_axes(axes, on_scale("Response", data), label)
    style.legend(figure, key)
    return figure


def terminal_strengths(prediction: Prediction, *, colour: int = 0) -> Figure:
    """ΣV of each cue with the context, after a run's last trial (Chow et al., Fig. 4)."""
    data = marks.listed(prediction, "terminal")[0].data
    if "node" in data["terminal"].dims:
        return _node_strengths(prediction, style.colour(colour))
    return _single_strengths(prediction, style.colour(colour))


def _single_strengths(prediction: Prediction, colour: str) -> Figure:
    data = prediction.data
    cues, values = data["cue"].values, data["terminal"].values
    figure, (panel,) = style.panels(
        size=(5.5, 0.9 + 0.3 * len(cues)), simulated=prediction.simulated
    )
    rows = np.arange(len(cues))
    people = [style.swarm(panel, values[:, cue], cue, colour) for cue in range(len(cues))][0]
    outcome = panel.vlines(
        data["mean_outcome"], rows - 0.42, rows + 0.42, style.INK, lw=1, zorder=3
    )
    panel.update_datalim([(end, 0) for end in data["node"].values[[0, -1]]])
    panel.autoscale(axis="x")
    panel.set_yticks(rows, [style.plain(cue, 28) for cue in cues])
    panel.set(
        ylim=(len(cues) - 0.4, -0.6),
        xlabel="Terminal ΣV (scale units)",
        ylabel=style.plain(data.attrs["cues"].capitalize(), 20),
    )
    style.legend(figure, {f"{prediction.label}: one person": people, "Mean outcome": outcome})
    return figure


def _node_strengths(prediction: Prediction, colour: str) -> Figure:
    data = prediction.data
    figure, axes = marks.cue_panels(prediction)
    nodes, values = data["node"].values, data["terminal"].values
    for cue, panel in enumerate(axes):
        some = values[:: -(-len(values) // MOST_LINES), cue]
        people = panel.plot(nodes, some.T, color=colour, linewidth=0.5, alpha=0.35)
        (mean,) = panel.plot(nodes, average(values[:, cue]), color=style.INK, linewidth=1.4)
        outcome = panel.axvline(data["mean_outcome"].values[cue], color=style.GREY, lw=0.8, ls=":")
    style.label_axes(axes, on_scale("Node", data), "Terminal ΣV")
    key = {f"{prediction.label}: one person": people[0], "Mean over people": mean}
    style.legend(figure, key | {"Mean outcome": outcome})
    return figure
