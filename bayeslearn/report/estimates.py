"""Each model's estimates, with what the data cannot tell about them."""

from typing import Any

import numpy as np
import pandas as pd

from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.findings import Findings
from bayeslearn.report.numbers import intervals, probability
from bayeslearn.results.cautions import unexpected_heaps
from bayeslearn.results.result import Fit

_ESTIMATE = "Median [95% interval]"


def main(found: Findings, name: str) -> list[Block | None]:
    """What a paper would report of one model."""
    fit = found.fits[name]
    cautions = [x for x in fit.diagnostics.cautions if x not in unexpected_heaps(fit.likelihood)]
    return [
        None if fit.diagnostics.ok else Text("Do not report these.", "bad", "Not converged."),
        _group(fit),
        _effects(fit),
        _reliability(fit) if "session" in fit.posterior.dims else None,
        Text(tone="warning", points=cautions) if cautions else None,
    ]


def section(found: Findings) -> Section:
    models = [found.about(name, *_details(found, name)) for name in found.comparison.table.index]
    return Section("Estimates in full", models, folded=True)


def _details(found: Findings, name: str) -> list[Block | None]:
    fit, trajectories = found.fits[name], found.trajectories.get(name)
    return [
        *(() if name == found.leader else main(found, name)),
        *(_levels(fit) if fit.model.formulas else ()),
        _correlations(fit) if "correlation" in fit.posterior else None,
        *found.figures("estimates", name),
        *_sensitivity(found, name),
        _individuals(fit) if len(fit.trials.participants) > 1 else None,
        _conditions(fit),
        None if trajectories is None else Data("trajectories", trajectories, alone=True),
    ]


def _group(fit: Fit) -> Table:
    table, parameters = fit.summary().reset_index(), fit.model.parameters()
    medians = table[table["variable"] == table["parameter"] + "_group"]
    names, is_group = medians["parameter"].tolist(), len(fit.trials.participants) > 1

    def spread(name: str) -> str:
        own = table[table["variable"].str.match(rf"{name}_spread(\[|$)")]
        return "shared" if name in fit.model.shared else "; ".join(intervals(own))

    links = [
        parameters[x].link.replace("identity", "raw") if x in parameters else "" for x in names
    ]
    shown = {
        "Parameter": [x + " (s)" * (x in parameters and parameters[x].unit == "s") for x in names],
        "Symbol": medians["symbol"],
        "Group median" if is_group else "Estimate": intervals(medians),
        "Between-person SD": list(map(spread, names)) if is_group else None,
        "SD's scale": links if is_group else None,
    }
    notes = {
        "Posterior medians, with 95% intervals.": True,
        "A parameter with effects is for the average condition.": fit.model.formulas,
        "SDs are those of each session in turn.": "session" in fit.posterior.dims,
        "The drift reached is the mean absolute drift over a run's last fifth.": "drift_reached"
        in names,
    }
    note = " ".join(note for note, applies in notes.items() if applies)
    return Table("group-estimates", table, f"Estimates of {fit.model.name}", shown, note)


def _effects(fit: Fit) -> Table | None:
    table = fit.summary("effects")
    if table.empty:
        return None
    per_unit = table.filter(like="_per_unit").rename(columns=lambda x: x.removesuffix("_per_unit"))
    is_scaled = table["per"] == "SD"
    shown = {
        "Parameter": table["parameter"],
        "Effect": table["effect"] + (", per " + table["per"]).where(table["per"] != "", ""),
        "Scale": table["link"],
        _ESTIMATE: intervals(table),
        "Per unit": np.where(is_scaled, intervals(per_unit), "") if is_scaled.any() else None,
        "P(effect > 0)": table["probability_positive"].map(probability),
    }
    return Table("effects", table, "Effects, on each parameter's link scale", shown)


def _shown(table: pd.DataFrame, *labels: str) -> dict[str, Any]:
    return {x.title(): table[x] for x in labels} | {_ESTIMATE: intervals(table)}


def _levels(fit: Fit) -> list[Block]:
    group, contrasts = fit.summary().reset_index(), fit.summary("contrasts")
    levels = group[group["variable"].str.match(r"\w+_level\[")]
    each = _shown(levels, "parameter", "symbol", "condition")
    gaps = _shown(contrasts, "parameter", "symbol", "contrast")
    gaps["P(difference > 0)"] = contrasts["probability_positive"].map(probability)
    gaps["Note"] = contrasts["note"] if contrasts["note"].any() else None
    return [
        Table("levels", levels, "The group's median in each condition", each),
        Table("contrasts", contrasts, "Differences between the group's medians", gaps),
    ]


def _correlations(fit: Fit) -> Table:
    table = fit.summary("correlations").reset_index()
    shown = _shown(table.rename(columns={"parameter_other": "with"}), "parameter", "with")
    return Table("correlations", table, "Correlations between people", shown)


def _reliability(fit: Fit) -> Table:
    table = fit.summary("reliability").reset_index()
    sessions = table["session"] + " with " + table["session_other"]
    shown = _shown(table.assign(sessions=sessions), "parameter", "sessions")
    note = (
        "The correlation between sessions of people's true values, on the link scale. Estimates "
        "from single sessions carry error as well, and so correlate less."
    )
    return Table("reliability", table, "Test-retest reliability", shown, note)


def _conditions(fit: Fit) -> Table | None:
    table = fit.summary("conditions")
    if table.empty:
        return None
    cells = table.assign(cell=intervals(table)).rename(columns=str.title)
    shown = cells.pivot_table(
        "Cell", ["Participant", "Condition"], "Parameter", "first", sort=False
    )
    caption = "Each participant in each condition"
    shown = shown.fillna("").reset_index()
    return Table("individual-conditions", table, caption, shown, folded=True)


def _individuals(fit: Fit) -> Table:
    table = fit.summary("individual")
    parameters = table.groupby("parameter", sort=False)
    columns = {str(name): intervals(rows) for name, rows in parameters}
    shown = {"Participant": fit.trials.participants, **columns}
    note = (
        "These are drawn towards the group, so they understate how much people differ. To test "
        "a difference between groups, give the model an effect; do not test these medians."
    )
    return Table("individual-estimates", table, "Each participant", shown, note, folded=True)


def _sensitivity(found: Findings, name: str) -> list[Block | None]:
    """Told only where a prior is known to matter."""
    scaled = found.comparison.sensitivity
    if scaled is None or name not in scaled.index:
        return []
    table = scaled.loc[name].reset_index()
    readings = table[table["sensitive"] & table["dependable"]].groupby("reading")["parameter"]
    points = [f"{', '.join(names)}: {reading}" for reading, names in readings]
    advice = Text(
        "Try others before resting a claim on these:", lead="Priors matter.", points=points
    )
    return [advice if points else None, Data("prior-sensitivity", table)]
