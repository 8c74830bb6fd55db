"""What people chose among several options, and how that followed their payoffs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeslearn.figures import marks, style
from bayeslearn.figures.marks import PROPORTION, Predictions
from bayeslearn.prediction.result import Prediction

STAYING = "Proportion repeating\nthe last choice"


def choice_shares(predictions: Predictions) -> Figure:
    """Over a run, how often the better option is chosen, and each option when it is on offer."""
    found = marks.listed(predictions, "stretch")
    first, curves = found[0], {}
    if (overall := f"{first.accuracy}_overall") in first.data:
        curves[marks.correct_name(first).capitalize()] = [x.data[overall].values for x in found]
    for i, option in enumerate(_options(first) if "chose_option" in first.data else ()):
        curves[f"Option {option}"] = [x.data["chose_option"].values[..., i] for x in found]
    x = first.data["stretch_centre"].values
    return _curves(found, curves, x, "Trial in the run", "Proportion chosen", 2 + (len(curves) > 4))


def set_size_curves(predictions: Predictions) -> Figure:
    """Accuracy at each showing of a cue, with a panel for each number of cues in a run."""
    found = marks.listed(predictions, "by_set_size")
    curves = {
        f"Set size {size}": [x.data["by_set_size"].values[:, i] for x in found]
        for i, size in enumerate(found[0].data["set_size"].values)
    }
    x, label = found[0].data["showing"].values, marks.accuracy_label(found[0])
    return _curves(found, curves, x, "Showing", label, style.balanced(len(curves), 5))


def reversal_curve(predictions: Predictions) -> Figure:
    """Accuracy just before and after the best option changes."""
    found = marks.listed(predictions, "around_reversal")
    curves = {"All reversals": [x.data["around_reversal"].values for x in found]}
    x, label = found[0].data["since_reversal"].values, marks.accuracy_label(found[0])
    return _curves(found, curves, x, "Trials since the reversal", label, 1)


def _curves(
    found: list[Prediction], curves: dict, x: np.ndarray, across: str, up: str, columns: int
) -> Figure:
    panels = {(heading,): values for heading, values in curves.items()}
    figure = marks.grid(found, panels, x, (across, up), columns, (3.4, 1.9))
    figure.axes[0].set_ylim(*PROPORTION)
    return figure


def staying(predictions: Predictions) -> Figure:
    """How often a choice is repeated, by what it paid and by the transition that followed it."""
    found = marks.listed(predictions, "stayed")
    figure, (panel,) = style.panels(size=(4, 2.2), simulated=found[0].simulated)
    values = [x.data["stayed"].values.reshape(4, -1) for x in found]
    style.legend(figure, side_by_side(panel, found, values, stay_labels(found[0])))
    panel.set(xlabel="The last trial", ylabel=STAYING)
    return figure


def stay_labels(prediction: Prediction) -> list[str]:
    payoffs, transitions = (prediction.data[x].values for x in ("payoff", "transition"))
    return [x + f"\n{y}" * (len(transitions) > 1) for x in payoffs for y in transitions]


def _options(prediction: Prediction) -> np.ndarray:
    """Of two, the first says it all."""
    options = prediction.data["option"].values
    return options[:1] if len(options) == 2 else options


def response_rates(predictions: Predictions) -> Figure:
    """The share of each response to each cue."""
    found = marks.listed(predictions, "response_rate")
    data, options = found[0].data, _options(found[0])
    figure, axes = style.panels(len(options), 1, size=(6, 1.5), simulated=found[0].simulated)
    cues = [style.plain(cue, 96 // data.sizes["cue"] + 2) for cue in data["cue"].values]
    for i, panel in enumerate(axes):
        style.title(panel, f"Response {options[i]}")
        key = side_by_side(
            panel, found, [x.data["response_rate"].values[..., i] for x in found], cues
        )
        panel.set(ylim=PROPORTION, ylabel="Proportion")
    axes[-1].set_xlabel(data.attrs["cues"].capitalize().replace("$", ""))
    style.legend(figure, key)
    return figure


def side_by_side(
    panel: Axes,
    found: list[Prediction],
    values: list[np.ndarray],
    labels: Sequence[str],
    colour: int = 0,
) -> dict[str, object]:
    """Conditions in no order: for each, the observation and beside it every model's interval."""
    x, step = np.arange(len(labels)), 0.5 / (len(found) + 1)
    x_of = x + step * (np.arange(len(found) + 1)[:, None] - len(found) / 2)
    key = {marks.OBSERVED: marks.dots(panel, x_of[0], values[0])}
    for i, prediction in enumerate(found):
        key[prediction.label] = marks.bars(panel, x_of[i + 1], values[i], colour + i)
    panel.set_xticks(x, labels)
    panel.set_xlim(-0.5, len(x) - 0.5)
    return key
