"""Behaviour over the course of a run."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeslearn.figures import marks, options, style
from bayeslearn.figures.marks import PROPORTION, Predictions
from bayeslearn.figures.ratings import histogram, on_scale
from bayeslearn.prediction.result import Prediction

_MEAN_RT = "Mean RT (s)"


def response_curve(prediction: Prediction) -> tuple[str, str]:
    """The statistic that shows learning, and its axis label."""
    data = prediction.data
    if "mean_response" in data:
        return "mean_response", on_scale("Mean response", data)
    if data.attrs["cues"] != "probability":
        return prediction.accuracy, marks.accuracy_label(prediction)
    category = data.attrs.get("category", "A")
    return "chose_a", "Proportion choosing A" + f" (“{style.plain(category, 16)}”)" * (
        category != "A"
    )


def _by_cue(found: list[Prediction], statistic: str, label: str) -> Figure:
    data = found[0].data
    cues = {
        (marks.cue_title(data, cue),): [x.data[statistic].values[:, i] for x in found]
        for i, cue in enumerate(data["cue"].values)
    }
    x, labels = data["block_centre"].values, (data.attrs["blocks"], label)
    size = (2.6, 1.6 if len(cues) > 4 else 2.1)
    figure = marks.grid(found, cues, x, labels, style.balanced(len(cues)), size)
    if statistic == "chose_a":
        figure.axes[0].set_ylim(*PROPORTION)
    if statistic == "mean_response":
        for panel, level in zip(figure.axes, data["mean_outcome"].values, strict=True):
            panel.axhline(level, color=style.GREY, lw=0.7, ls=":")
    return figure


def learning_curves(predictions: Predictions) -> Figure:
    """Choices or ratings by block, with a panel for each cue and a band for each model.

    For ratings, a dotted line marks the cue's mean outcome.
    """
    found = marks.listed(predictions)
    return _by_cue(found, *response_curve(found[0]))


def mean_response_times(predictions: Predictions) -> Figure:
    """Mean RT by block, with a panel for each cue and a band for each model."""
    return _by_cue(marks.listed(predictions, "mean_rt"), "mean_rt", _MEAN_RT)


def observed_by_block(prediction: Prediction) -> Figure:
    """The data alone, ± 1 SE over people, with a line per cue (Sewell et al., Figs. 4 and 5)."""
    data = marks.listed(prediction)[0].data
    shown = [response_curve(prediction), *[("mean_rt", _MEAN_RT)] * ("mean_rt" in data)]
    figure, axes = style.panels(len(shown), size=(3.4, 2.6), simulated=prediction.simulated)
    key, cues, x = {}, data["cue"].values, data["block_centre"].values
    for panel, (statistic, label) in zip(axes, shown, strict=True):
        marks.whole_numbers(panel)
        step = 0.2 * np.diff(x).min() / len(cues) if len(x) > 1 else 0.02
        for i, cue in enumerate(cues):
            key[marks.cue_title(data, cue)] = panel.errorbar(
                x + step * (i - (len(cues) - 1) / 2),  # apart, so that error bars do not hide
                data[statistic].values[0, i],
                data[f"{statistic}_sem"].values[i],
                color=style.colour(i),
                marker=style.marker(i),
                markersize=4,
                linewidth=1,
                elinewidth=0.7,
            )
        panel.set(xlabel=data.attrs["blocks"], ylabel=label)
    if shown[0][0] == "chose_a":
        axes[0].set_ylim(*PROPORTION)
    style.legend(figure, key)
    return figure


def worst_fitted(prediction: Prediction, count: int = 4, *, colour: int = 0) -> Figure:
    """The `count` people with the highest `misfit`, a column each, against their predictions."""
    data, misfit = marks.listed(prediction)[0].data, prediction.misfit.head(max(1, count))
    labels = {f"own_{prediction.accuracy}": marks.accuracy_label(prediction)} | _OWN_LABELS
    rows = [name for name in labels if name in data]
    people = list(misfit.index) or list(data["participant"].values[:1])
    figure, axes = style.panels(
        len(rows) * len(people),
        len(people),
        size=(2.4, 1.8),
        simulated=prediction.simulated,
        sharey="row",
    )
    for column, person in enumerate(people):
        remark = [f"misfit {misfit[person]:.1f}"] if person in misfit.index else []
        style.title(axes[column], f"Participant {person}", *remark, longest=24)
        for row, name in enumerate(rows):
            panel = axes[row * len(people) + column]
            values = data[name].sel(participant=person).values
            key = _own_panel(panel, prediction, name, values, colour)
            panel.set_ylabel("" if column else labels[name])
            if not column and not row:
                style.legend(figure, {marks.OBSERVED: key[0], prediction.label: key[-1]})
    return figure


_OWN_LABELS = {
    "own_stayed": options.STAYING,
    "own_rt_quantile": "RT quantiles (s)\n● .1  ■ .5  ▲ .9",
    "own_distance": "Distance from mean\noutcome (scale units)",
    "own_histogram": "Proportion of\nresponses",
}


def _own_panel(
    panel: Axes, prediction: Prediction, name: str, values: np.ndarray, colour: int
) -> tuple:
    data = prediction.data
    if name == "own_stayed":
        labels = [
            x.replace(" average", "\naverage").replace("common", "com.")
            for x in options.stay_labels(prediction)
        ]
        key = options.side_by_side(panel, [prediction], [values.reshape(4, -1)], labels, colour)
        panel.set(xlabel="The last trial", ylim=PROPORTION)
        panel.tick_params("x", labelsize=6.5)
        return tuple(key.values())
    if name == "own_histogram":
        panel.set_xlabel(on_scale("Response", data))
        x = data["bin"].values
        return histogram(panel, x, values[0]), marks.band(panel, x, values, colour)
    panel.set_xlabel(data.attrs["blocks"])
    if name.startswith("own_chose"):
        panel.set_ylim(*PROPORTION)
    key = marks.curves(panel, [prediction], data["block_centre"].values, [values], colour)
    return tuple(key.values())
