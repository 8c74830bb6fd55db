"""Estimates of a model's parameters."""

from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from bayeslearn.engine.parameters import Parameter
from bayeslearn.errors import InputError
from bayeslearn.figures import style
from bayeslearn.results.result import Fit


def unit_label(parameter: Parameter) -> str:
    words = {"scale": "scale units", "payoff": "file's units"}.get(parameter.unit, parameter.unit)
    return f" ({words})" if words else ""


def _axis_label(parameter: Parameter) -> str:
    return style.plain(f"{parameter.name}, {parameter.symbol}", 32) + unit_label(parameter)


def estimates(fit: Fit, *, colour: int = 0) -> Figure:
    """Each person's posterior median and 95% interval, in order of size, over the group's."""
    parameters, count = fit.model.parameters(fit.trials.scale), len(fit.trials.participants)
    group, people = fit.summary(), fit.summary("individual")
    figure, axes = style.panels(
        len(parameters),
        style.balanced(len(parameters), 3),
        size=(2.4, float(np.clip(0.8 + 0.1 * count, 1.1, 2.0))),
        simulated=fit.trials.simulated,
    )
    key: dict[str, object] = {}
    hue, rank = style.colour(colour), np.arange(1, count + 1)
    for panel, (name, parameter) in zip(axes, parameters.items(), strict=True):
        own = people[people["parameter"] == name].sort_values("median", kind="stable")
        width = style.thinning(count)
        lines = panel.hlines(rank, own["lower"], own["upper"], hue, linewidth=width, alpha=0.5)
        (points,) = panel.plot(own["median"], rank, "o", color=hue, ms=max(1.2, 2.8 * width), mew=0)
        key["Participant: median and 95% interval"] = lines, points
        if count > 1:
            whole = group.loc[f"{name}_group"]
            area = panel.axvspan(whole["lower"], whole["upper"], color=style.PALE, lw=0, zorder=0)
            line = panel.axvline(whole["median"], color=style.INK, linewidth=0.9)
            key["Group median and 95% interval"] = area, line
        if count <= style.MOST_NAMED:
            panel.set_yticks(rank, [style.plain(person, 10) for person in own["participant"]])
            panel.set_ylim(0.4, count + 0.6)
        panel.set_xlabel(_axis_label(parameter))
        style.log_if_wide(panel, own["lower"].min(), own["upper"].max())
    figure.supylabel("Participant" + ", ranked" * (count > style.MOST_NAMED), size=style.LABEL_SIZE)
    style.legend(figure, key)
    return figure


def condition_estimates(fit: Fit, *, colour: int = 0) -> Figure:
    """The group's median and 95% interval at each level of the model's effects."""
    parameters, group = fit.model.parameters(fit.trials.scale), fit.summary()
    levels = {
        name: group[group.index.str.startswith(f"{name}_level[")] for name in fit.model.formulas
    }
    if not levels:
        raise InputError(f"No parameter of {fit.model.name} varies by condition.")
    height = 0.8 + 0.2 * max(map(len, levels.values()))
    figure, axes = style.panels(len(levels), 2, size=(3.4, height), simulated=fit.trials.simulated)
    for panel, (name, table) in zip(axes, levels.items(), strict=True):
        rows = np.arange(len(table))
        panel.hlines(rows, table["lower"], table["upper"], style.colour(colour), linewidth=1.2)
        panel.plot(table["median"], rows, "o", color=style.colour(colour), markersize=4)
        panel.set_yticks(rows, [style.plain(label, 30) for label in table["condition"]])
        panel.set(xlabel=_axis_label(parameters[name]), ylim=(len(table) - 0.4, -0.6))
    axes[0].set_ylabel("Condition")
    return figure


def correlations(fit: Fit, *, colour: int = 0) -> Figure:
    """Each correlation between people: its median, and its 50% and 95% intervals."""
    table, inner = fit.summary("correlations"), fit.summary("correlations", 0.5)
    pairs = table[["parameter", "parameter_other"]].to_numpy()
    rows, hue = np.arange(len(table)), style.colour(colour)
    size = (6.0, 0.4 + 0.19 * len(table))
    figure, (panel,) = style.panels(size=size, simulated=fit.trials.simulated)
    panel.axvline(0, color=style.PALE, linewidth=0.9, zorder=0)
    key = {
        "95% interval": panel.hlines(rows, table["lower"], table["upper"], hue, linewidth=0.9),
        "50% interval": panel.hlines(rows, inner["lower"], inner["upper"], hue, linewidth=2.6),
        "Median": panel.plot(table["median"], rows, "o", color=style.INK, markersize=3.5)[0],
    }
    panel.set_yticks(rows, [" with ".join(style.plain(x, 34) for x in pair) for pair in pairs])
    panel.set(xlabel="Correlation between people", xlim=(-1, 1), ylim=(len(table) - 0.4, -0.6))
    style.legend(figure, key)
    return figure


def reliability(fit: Fit, *, colour: int = 0) -> Figure:
    """Each person's value in one session against the next, under the estimated reliability."""
    table, parameters = fit.summary("reliability"), fit.model.parameters(fit.trials.scale)
    in_turn = set(pairwise(fit.posterior["session"].values))
    rows = [x for x in table.to_dict("records") if (x["session"], x["session_other"]) in in_turn]
    people = fit.summary("conditions").groupby(["parameter", "condition"])["median"]
    figure, axes = style.panels(
        len(rows), style.balanced(len(rows), 3), size=(2.4, 2.2), simulated=fit.trials.simulated
    )
    for panel, row in zip(axes, rows, strict=True):
        name, sessions = row["parameter"], (row["session"], row["session_other"])
        values = np.array([people.get_group((name, session)) for session in sessions])
        ends = values.min(), values.max()
        panel.plot(ends, ends, color=style.GREY, linewidth=0.8, zorder=0)
        panel.plot(*values, "o", color=style.colour(colour), markersize=3, mew=0, alpha=0.6)
        estimate = "r = {median:z.2f} [{lower:z.2f}, {upper:z.2f}]".format_map(row)
        style.title(panel, name + unit_label(parameters[name]), estimate.replace("-", "−"))
        panel.set(xlabel=style.plain(sessions[0], 24), ylabel=style.plain(sessions[1], 24))
        style.log_if_wide(panel, *ends, axes="xy")
    return figure
