"""Which model fits better, overall and for whom."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from bayeslearn.classical.evidence import BicEvidence
from bayeslearn.comparison.result import Comparison
from bayeslearn.errors import InputError
from bayeslearn.figures import style

_ACROSS_PEOPLE, _ACROSS_TRIALS = "± 2 SE across people", "± 2 SE across trials"
_BARS = {_ACROSS_TRIALS: (5.0, 0.35), _ACROSS_PEOPLE: (1.1, 1.0)}  # width and opacity
# By the column of differences: heading, axis label, and the columns of standard errors.
_CRITERIA = {
    "elpd_diff": (
        "LOO",
        "Δ elpd\n(higher is better)",
        {_ACROSS_TRIALS: "dse", _ACROSS_PEOPLE: "dse_participants"},
    ),
    "new_diff": ("New participant", "Δ elpd\n(higher is better)", {_ACROSS_PEOPLE: "new_dse"}),
    "bic_diff": ("BIC", "ΔBIC\n(lower is better)", {_ACROSS_PEOPLE: "bic_dse"}),
    "log_bf": ("Marginal likelihood", "Log Bayes factor\n(higher is better)", {}),
}


def _is_simulated(comparison: Comparison) -> bool:
    return any(fit.trials.simulated for fit in comparison.fits.values())


def model_comparison(comparison: Comparison) -> Figure:
    """Each model's difference from the best by LOO, on each criterion that was worked out."""
    table = comparison.table
    shown = [column for column in _CRITERIA if table[column].notna().any()]
    figure, axes = style.panels(
        len(shown),
        len(shown),
        size=(min(5.5, 6.9 / len(shown)), 0.8 + 0.28 * len(table)),
        simulated=_is_simulated(comparison),
        sharey=True,
    )
    key: dict[str, object] = {}
    rows, hue = np.arange(len(table)), style.colour(0)
    for panel, column in zip(axes, shown, strict=True):
        (heading, label, errors), values = _CRITERIA[column], table[column].astype(float)
        panel.axvline(0, color=style.GREY, linewidth=0.7, zorder=0)
        for meaning, name in errors.items():
            if (margin := 2 * table[name].astype(float)).notna().any():
                width, alpha = _BARS[meaning]
                ends = values - margin, values + margin
                key[meaning] = panel.hlines(rows, *ends, hue, linewidth=width, alpha=alpha)
        (key["Difference"],) = panel.plot(values, rows, "o", color=style.INK, markersize=4)
        for row in rows[values.isna()]:
            panel.text(
                0.5, row, "n/a", transform=panel.get_yaxis_transform(), size=style.SMALL_SIZE
            )
        panel.locator_params(axis="x", nbins=3)
        style.title(panel, heading)
        panel.set_xlabel(label)
    names = [
        style.plain(name, 42) + ("" if ok else "\n(not converged)")
        for name, ok in table["converged"].items()
    ]
    axes[0].set_yticks(rows, names)
    axes[0].set(ylim=(len(table) - 0.5, -0.5), ylabel="Model")
    style.legend(figure, key)
    return figure


def participant_differences(comparison: Comparison) -> Figure:
    """Each person's LOO difference between every other model and the best, in order of size."""
    best, *others = comparison.table.index
    if not others:
        raise InputError("Differences need a comparison of at least two models.")
    figure, axes = style.panels(
        len(others),
        2,
        size=(3.4, 2.0) if len(others) > 1 else (5.5, 2.2),
        simulated=_is_simulated(comparison),
    )
    for panel, model in zip(axes, others, strict=True):
        people = comparison.by_participant.xs(model, level=1).dropna(subset="elpd_diff")
        people = people.sort_values("elpd_diff", kind="stable")
        values, margin, rank = people["elpd_diff"], 2 * people["dse"], np.arange(len(people)) + 1
        width = style.thinning(len(people))
        panel.axhline(0, color=style.INK, linewidth=0.7)
        hue = style.colour(0)
        bars = panel.vlines(rank, values - margin, values + margin, hue, lw=width, alpha=0.4)
        (points,) = panel.plot(rank, values, "o", color=hue, ms=max(1.5, 3.2 * width), mew=0)
        if named := len(people) <= style.MOST_NAMED:
            labels = [style.plain(person, 10) for person in people.index]
            panel.set_xticks(rank, labels, rotation=90 if max(map(len, labels)) > 3 else 0)
        style.title(panel, model, f"minus {best}", longest=48)
    style.label_axes(axes, "Participant" + ", ranked" * (not named), "Δ elpd (LOO)")
    style.legend(figure, {f"One person, {_ACROSS_TRIALS}": (bars, points)})
    return figure


def bic_differences(
    evidence: BicEvidence | Sequence[BicEvidence] | Mapping[str, BicEvidence],
    *,
    simulated: bool = False,
) -> Figure:
    """Each person's ΔBIC over a box of the quartiles (Chow et al., Fig. 3).

    Takes a result of `bic_evidence`, a list of them, or a mapping from experiments to them.
    """
    if isinstance(evidence, BicEvidence):
        evidence = [evidence]
    rows = list(evidence.items()) if isinstance(evidence, Mapping) else [("", x) for x in evidence]
    pairs = [(style.plain(x.first, 42), style.plain(x.second, 42)) for _, x in rows]
    same_first, same_second = (len(set(names)) == 1 for names in zip(*pairs, strict=True))
    figure, (panel,) = style.panels(size=(6, 0.6 + 0.55 * len(rows)), simulated=simulated)
    panel.axvline(0, color=style.GREY, linewidth=0.7)
    labels = []
    for row, ((name, found), (first, second)) in enumerate(zip(rows, pairs, strict=True)):
        values = found.delta_bic.dropna().to_numpy()
        style.swarm(panel, values, row, style.colour(0))
        line = {"color": style.INK, "linewidth": 1}
        panel.boxplot(
            values,
            positions=[row],
            widths=0.7,
            orientation="horizontal",
            showfliers=False,
            showcaps=False,
            manage_ticks=False,
            medianprops=line | {"linewidth": 1.8},
            boxprops=line,
            whiskerprops=line,
        )
        parts = (style.plain(name, 30), f"{first} −" * (not same_first), second * (not same_second))
        labels.append("\n".join(filter(None, parts)))
    first, second = pairs[0][0] if same_first else "first", pairs[0][1] if same_second else "other"
    panel.set_yticks(np.arange(len(rows)) if any(labels) else [], labels if any(labels) else [])
    panel.set_ylim(len(rows) - 0.4, -0.6)
    panel.set_xlabel(f"BIC({first}) − BIC({second})\nAbove 0 favours {second}")
    panel.set_ylabel("" if any(labels) else "Participants")
    return figure
