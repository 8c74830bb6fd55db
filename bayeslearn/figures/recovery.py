"""Figures of parameter recovery, model recovery, calibration and sweeps."""

import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from bayeslearn.figures import style
from bayeslearn.figures.style import Plate
from bayeslearn.recovery.accuracy import ROUGHLY, WELL
from bayeslearn.recovery.calibration import Calibration
from bayeslearn.recovery.models import CRITERIA, ModelRecovery
from bayeslearn.recovery.parameters import METHOD_NAMES, Recovery
from bayeslearn.recovery.sweeps import Sweep

_WHOSE = {"group": "the group", "individual": "individuals"}


def _parts(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """(a file name's ending, a title's ending, rows) for each method and level."""
    for (method, level), part in (
        () if table.empty else table.groupby(["method", "level"], sort=False)
    ):
        yield f"{method}-{level}", f"{_WHOSE[level]}, by {METHOD_NAMES[method]}", part


def true_against_recovered(recovery: Recovery) -> Iterator[Plate]:
    status = recovery.replicates.status
    unconverged = status.loc[status["status"] == "unconverged", "replicate"]
    for name, about, part in _parts(recovery.estimates):
        quantities = part.groupby("quantity", sort=False)
        figure, axes = style.panels(len(quantities), 4, size=(1.8, 1.65), simulated=True)
        doubtful = part["replicate"].isin(unconverged) & (part["method"] == "bayes")
        for panel, (quantity, rows) in zip(axes, quantities, strict=True):
            _scatter(panel, rows, doubtful[rows.index])
            style.title(panel, *textwrap.wrap(str(quantity).replace("_", " "), 20, max_lines=3))
        figure.supxlabel("True value", size=style.LABEL_SIZE)
        figure.supylabel("Estimate", size=style.LABEL_SIZE)
        caption = "Estimates on the diagonal are exact."
        if part["level"].iloc[0] == "group" and part["lower"].notna().all():
            caption += f" Bars are {recovery.interval:.0%} posterior intervals."
        if doubtful.any():
            caption += " Orange crosses come from fits that did not converge."
        yield Plate(f"recovered-{name}", f"True and recovered values of {about}", caption, figure)


def _scatter(panel: Axes, rows: pd.DataFrame, doubtful: pd.Series) -> None:
    true, estimate = rows["true"], rows["estimate"]
    low, high = min(true.min(), estimate.min()), max(true.max(), estimate.max())
    panel.plot([low, high], [low, high], color=style.GREY, linewidth=0.7, zorder=3)
    if rows["level"].iloc[0] == "group":
        panel.vlines(true, rows["lower"], rows["upper"], color=style.PALE, linewidth=0.7, zorder=1)
    opacity = float(np.clip(12 / np.sqrt(len(rows)), 0.15, 0.9))
    dots = {"color": style.colour(0), "alpha": opacity, "linewidths": 0, "rasterized": True}
    panel.scatter(true[~doubtful], estimate[~doubtful], 9, **dots)  # type: ignore[arg-type]
    panel.scatter(true[doubtful], estimate[doubtful], 12, style.colour(1), marker="x", lw=0.8)
    panel.locator_params(nbins=4)
    if low > 0:
        style.log_if_wide(panel, true.min(), true.max(), "xy")


def _heat(panel: Axes, matrix: pd.DataFrame, colours: str, low: float, longest: int = 28) -> None:
    """A matrix of values from `low` to 1, each written in its cell."""
    values = matrix.to_numpy(float)
    panel.imshow(values, colours, vmin=low, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            ink = "white" if abs(value) > 0.65 else style.INK
            text = f"{value:z.2f}".replace("-", "−")
            panel.text(column, row, text, ha="center", va="center", color=ink, size=7.5)
    rows, columns = ([style.plain(x, longest) for x in axis] for axis in matrix.axes)
    panel.set_xticks(range(len(columns)), columns, rotation=35, ha="right", rotation_mode="anchor")
    panel.set_yticks(range(len(rows)), rows)
    panel.spines[:].set_visible(False)


def trade_offs(recovery: Recovery) -> Iterator[Plate]:
    for name, about, part in _parts(recovery.trade_offs):
        matrix = part.pivot(index="second", columns="first", values="correlation")
        matrix = matrix.loc[part["second"].unique(), part["first"].unique()]
        if matrix.isna().all(axis=None):
            continue
        size = (1.6 + 0.5 * len(matrix), 0.7 + 0.26 * len(matrix))
        figure, (panel,) = style.panels(size=size, simulated=True)
        _heat(panel, matrix, "RdBu_r", -1)
        caption = (
            "Rank correlations between errors on the link scale. Where one is strongly negative, "
            "too high an estimate of one parameter makes up for too low an estimate of the other. "
            f"Values within ±{part['chance'].max():.2f} can be chance."
        )
        yield Plate(f"trade-offs-{name}", f"Errors that go together, for {about}", caption, figure)


def confusion_matrices(recovery: ModelRecovery) -> Iterator[Plate]:
    for name, matrix_of, caption in (
        ("confusion", recovery.confusion, "How often each model was chosen. Rows sum to 1."),
        (
            "inversion",
            recovery.inversion,
            "Which model had made the data, when each was chosen. Columns sum to 1, and are blank "
            "for a model that was never chosen. All models are taken to be equally likely.",
        ),
    ):
        height = 0.9 + 0.35 * len(recovery.models)
        figure, axes = style.panels(len(CRITERIA), size=(2.4, height), simulated=True, sharey=True)
        for panel, criterion in zip(axes, CRITERIA, strict=True):
            _heat(panel, matrix_of(criterion), "Blues", 0)
            style.title(panel, criterion.upper())
        axes[0].set_ylabel("Generating model")
        axes[1].set_xlabel("Chosen model")
        yield Plate(name, f"{name.title()} matrices", caption, figure)


def rank_ecdfs(calibration: Calibration) -> Plate:
    """ArviZ's Δ-ECDF plots, drawn on our own axes so that pyplot keeps no figure."""
    from arviz_plots import PlotCollection, plot_ecdf_pit  # slow to import

    quantities = dict(list(calibration.ranks.groupby("quantity", sort=False)["pit"]))
    keys = [f"quantity_{place}" for place in range(len(quantities))]
    pits = xr.Dataset(
        {key: ("replicate", x.to_numpy()) for key, x in zip(keys, quantities.values(), strict=True)}
    )
    figure, axes = style.panels(len(keys), 4, size=(1.8, 1.3), simulated=True, sharex=True)
    plots = {key: ((), np.array(panel, object)) for key, panel in zip(keys, axes, strict=True)}
    whole = xr.Dataset({"figure": ((), np.array(figure, object))})
    tree = xr.DataTree.from_dict({"/": whole, "plot": xr.Dataset(plots)})
    plot_ecdf_pit(
        xr.DataTree.from_dict({"prior_sbc": pits}),
        sample_dims=["replicate"],
        envelope_prob=1 - calibration.threshold,
        plot_collection=PlotCollection(pits, tree, backend="matplotlib"),
        backend="matplotlib",
        visuals={
            "ecdf_lines": {"color": style.colour(0), "linewidth": 1.1},
            "suspicious_points": {"color": style.colour(1), "marker": "x", "size": 12},
            "p_value_text": {"text": lambda p: f" p = {p:.2g}", "size": style.SMALL_SIZE},
            **dict.fromkeys(("title", "xlabel", "ylabel"), False),
        },
    )
    for panel, quantity in zip(axes, quantities, strict=True):
        style.title(panel, *textwrap.wrap(str(quantity).replace("_", " "), 20, max_lines=3))
        panel.set_xticks([0, 0.5, 1])
    figure.supxlabel("Rank of the true value, as a share of the draws", size=style.LABEL_SIZE)
    figure.supylabel("ECDF minus uniform", size=style.LABEL_SIZE)
    caption = (
        "Uniform ranks wander around zero. A hump means estimates that are too high, a dip too "
        "low, and a wave intervals of the wrong width. Where uniformity is rejected, orange "
        "crosses mark the ranks responsible."
    )
    return Plate("ranks", "Ranks of the true values", caption, figure)


def sweep_curves(sweep: Sweep) -> Iterator[Plate]:
    table = sweep.table
    across, lines = ("trials", "participants")
    if table["trials"].nunique() == 1:
        across, lines = lines, across
    for name, about, part in _parts(table):
        statistic = "rmse" if part["level"].iloc[0] == "group" else "correlation"
        quantities = part.groupby("quantity", sort=False)
        figure, axes = style.panels(len(quantities), 4, size=(1.8, 1.55), simulated=True)
        key = {}
        for panel, (quantity, rows) in zip(axes, quantities, strict=True):
            for index, (count, line) in enumerate(rows.groupby(lines)):
                ends = line[f"{statistic}_lower"], line[f"{statistic}_upper"]
                colour, marker = style.colour(index), style.marker(index)
                panel.vlines(line[across], *ends, color=colour, alpha=0.5, linewidth=1)
                (key[f"{count:,} {lines}"],) = panel.plot(
                    line[across], line[statistic], color=colour, marker=marker, markersize=3, lw=1
                )
            for level in (ROUGHLY, WELL) if statistic == "correlation" else (0,):
                panel.axhline(level, color=style.PALE, linewidth=0.7, zorder=0)
            panel.set_xlabel("Trials per person" if across == "trials" else "Participants")
            style.title(panel, *textwrap.wrap(str(quantity).replace("_", " "), 20, max_lines=3))
        label = "RMSE" if statistic == "rmse" else "Correlation with true values"
        figure.supylabel(label, size=style.LABEL_SIZE)
        style.legend(figure, key, 4)
        yield Plate(
            f"sweep-{name}", f"{label} by size, for {about}", "Bars are 95% intervals.", figure
        )
