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
        *_effects(fit, group),
        _correlations(fit) if "correlation" in fit.posterior else None,
        *(figures if leading else [Section("Figures of the estimates", figures, folded=True)]),
        _individuals(fit) if len(fit.trials.participants) > 1 else None,
        _sensitivity(found, name),
        None if trajectories is None else Data("trajectories", trajectories, alone=True),
    ]
    return Section(name, blocks, {"model": name})


def _group(fit: Fit, table: pd.DataFrame) -> Table:
    rows, parameters = table.set_index("variable"), fit.model.parameters()
    medians = table[table["variable"] == table["parameter"] + "_group"]
    names, alone = medians["parameter"].tolist(), len(fit.trials.participants) == 1

    def spread(name: str) -> str:
        if f"{name}_spread" not in rows.index:
            return "shared" if name in fit.model.shared else ""
        return intervals(rows.loc[[f"{name}_spread"]])[0]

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
        "A parameter with effects is given for the average condition.": fit.model.effects,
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


def _effects(fit: Fit, group: pd.DataFrame) -> list[Block]:
    if not fit.model.effects:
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
