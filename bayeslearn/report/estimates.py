"""Each model's estimates, with what the data cannot tell about them."""

import pandas as pd

from bayeslearn.data.wording import counted
from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.findings import Findings
from bayeslearn.report.methods import specification
from bayeslearn.report.numbers import intervals, numbers, probability
from bayeslearn.results.result import Fit

_ESTIMATE = "Median [95% interval]"


def section(found: Findings) -> Section:
    opening = Text(
        "Posterior medians and equal-tailed 95% intervals, on each parameter's natural scale. "
        "Methods gives each parameter's meaning, unit and prior."
    )
    models = [_model(found, name) for name in found.comparison.table.index]
    return Section("Estimates", [opening, *models])


def _model(found: Findings, name: str) -> Section:
    fit, leading = found.fits[name], name == found.comparison.table.index[0]
    group, cautions = fit.summary().reset_index(), fit.diagnostics.cautions
    trajectories = found.trajectories.get(name)
    figures = found.figures("estimates", name)
    blocks: list[Block | None] = [
        Text(specification(fit.model), "aside"),
        None if fit.diagnostics.ok else Text("Do not report these.", "bad", "Not converged."),
        _group(fit, group),
        Text(tone="warning", lead="Cautions", points=cautions) if cautions else None,
        _effects(fit),
        *_levels(fit, group),
        _correlations(fit) if "correlation" in fit.posterior else None,
        _reliability(fit) if "session" in fit.posterior.dims else None,
        *(figures if leading else [Section("Figures of the estimates", figures, folded=True)]),
        _individuals(fit) if len(fit.trials.participants) > 1 else None,
        _conditions(fit),
        _sensitivity(found, name),
        None if trajectories is None else Data("trajectories", trajectories, alone=True),
    ]
    return Section(name, blocks, {"model": name})


def _group(fit: Fit, table: pd.DataFrame) -> Table:
    parameters = fit.model.parameters()
    medians = table[table["variable"] == table["parameter"] + "_group"]
    names, alone = medians["parameter"].tolist(), len(fit.trials.participants) == 1

    def spread(name: str) -> str:
        own = table[table["variable"].str.match(rf"{name}_spread(\[|$)")]
        return "shared" if name in fit.model.shared else "; ".join(intervals(own))

    shown = pd.DataFrame(
        {
            "Parameter": names,
            "Symbol": medians["symbol"].tolist(),
            _ESTIMATE if alone else "Group median": intervals(medians),
            "SD between people": list(map(spread, names)),
            "Scale of SD": [parameters[x].link if x in parameters else "" for x in names],
            "R-hat": numbers(medians["r_hat"], 3),
            "Bulk ESS": numbers(medians["ess_bulk"], 0),
        }
    )
    notes = {
        "R-hat and ESS are those of the group median.": not alone,
        "A parameter with effects is given for the average condition.": fit.model.formulas,
        "SDs are those of each session in turn.": "session" in fit.posterior.dims,
        "drift_reached is the mean absolute drift over the last fifth of a run. It is often well "
        "measured where the parameters behind it trade off.": "drift_reached" in names,
    }
    return Table(
        "group-estimates",
        table,
        "The participant's estimates" if alone else "The group",
        shown.drop(columns=["SD between people", "Scale of SD"] * alone),
        " ".join(note for note, applies in notes.items() if applies),
    )


def _effects(fit: Fit) -> Table | None:
    table = fit.summary("effects")
    if table.empty:
        return None
    per_unit = table.filter(like="_per_unit").rename(columns=lambda x: x.removesuffix("_per_unit"))
    is_scaled = table["per"] == "SD"
    shown = pd.DataFrame(
        {
            "Parameter": table["parameter"],
            "Effect": table["effect"] + (", per " + table["per"]).where(table["per"] != "", ""),
            "Scale": table["link"],
            _ESTIMATE: intervals(table),
            "Per unit": pd.Series(intervals(per_unit)).where(is_scaled, ""),
            "P(effect > 0)": table["probability_positive"].map(probability),
        }
    )
    shown = shown if is_scaled.any() else shown.drop(columns="Per unit")
    return Table("effects", table, "Effects, on each parameter's link scale", shown)


def _levels(fit: Fit, group: pd.DataFrame) -> list[Block]:
    if not fit.model.formulas:
        return []
    levels = group[group["variable"].str.match(r"\w+_level\[")]
    contrasts = fit.summary("contrasts")

    def shown(table: pd.DataFrame, column: str) -> pd.DataFrame:
        labels = table[["parameter", "symbol", column]].rename(columns=str.title)
        return labels.assign(**{_ESTIMATE: intervals(table)})

    above = {"P(difference > 0)": contrasts["probability_positive"].map(probability)}
    above |= {"Note": contrasts["note"]} if contrasts["note"].any() else {}
    caption = "Differences between the group's medians"
    return [
        Table("levels", levels, "The group's median in each condition", shown(levels, "condition")),
        Table("contrasts", contrasts, caption, shown(contrasts, "contrast").assign(**above)),
    ]


def _correlations(fit: Fit) -> Table:
    table = fit.summary("correlations").reset_index()
    pairs = {"Parameter": table["parameter"], "With": table["parameter_other"]}
    shown = pd.DataFrame(pairs | {_ESTIMATE: intervals(table)})
    note = "Of people's true values on their link scales, allowing for the error in each."
    return Table("correlations", table, "Correlations between people", shown, note)


def _reliability(fit: Fit) -> Table:
    table = fit.summary("reliability").reset_index()
    sessions = table["session"] + " with " + table["session_other"]
    shown = {"Parameter": table["parameter"], "Sessions": sessions, _ESTIMATE: intervals(table)}
    note = (
        "The correlation between sessions of people's true values, on the link scale. Estimates "
        "from single sessions carry error as well, and so correlate less."
    )
    return Table("reliability", table, "Test-retest reliability", pd.DataFrame(shown), note)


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
    shown = pd.DataFrame({"Participant": fit.trials.participants, **columns})
    note = (
        "These are drawn towards the group, so they understate how much people differ. To test "
        "a difference between groups, give the model an effect; do not test these medians."
    )
    return Table("individual-estimates", table, "Each participant", shown, note, folded=True)


def _sensitivity(found: Findings, name: str) -> Table | None:
    scaled = found.comparison.sensitivity
    if scaled is None or name not in scaled.index:
        return None
    table = scaled.loc[name].reset_index()
    shown = pd.DataFrame(
        {
            "Quantity": table["parameter"],
            "Prior": numbers(table["prior"], 3),
            "Likelihood": numbers(table["likelihood"], 3),
            "Reading": table["reading"],
        }
    )
    caption = f"Prior sensitivity: {counted(int(table['sensitive'].sum()), 'estimate')} affected"
    note = (
        "How far each posterior shifts when the prior, or the likelihood, is made a little "
        "stronger or weaker (power scaling). From 0.05 on, it counts as sensitive."
    )
    return Table("prior-sensitivity", table, caption, shown, note, folded=True)
