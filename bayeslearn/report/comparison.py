"""Which model, by how much, and for whom."""

import pandas as pd

from bayeslearn.comparison.result import COLUMNS, Comparison
from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.findings import Findings
from bayeslearn.report.numbers import differences, intervals, number, numbers, probability

# Headers, with the columns of differences and of their standard errors, and what they mean.
# fmt: off
_CRITERIA = (
    ("LOO", "elpd_diff", "dse{}",
     "LOO and WAIC are log predictive densities (elpd) of a known person's left-out trials."),
    ("WAIC", "waic_diff", "waic_dse{}", ""),
    ("New person", "new_diff", "new_dse", "New person is that of someone left out altogether."),
    ("BIC", "bic_diff", "bic_dse",
     "BIC is summed over people's maximum-likelihood fits; for it alone, lower is better."),
    ("Log Bayes factor", "log_bf", "bf_mcse",
     "The Bayes factor weighs each model with its priors, and its ± is Monte Carlo error."),
)
# fmt: on


def section(found: Findings) -> Section:
    comparison = found.comparison
    rivals = len(comparison.table) > 1
    blocks: list[Block | None] = [
        _side_by_side(comparison) if rivals else Data("comparison", comparison.table.reset_index()),
        *found.figures("comparison"),
        Text(lead="Notes", points=comparison.notes) if comparison.notes else None,
        *(() if comparison.frequencies is None else _people(comparison, comparison.frequencies)),
        _in_full(comparison.table),
    ]
    return Section("Model comparison" if rivals else "Predictive scores", blocks, folded=True)


def _side_by_side(comparison: Comparison) -> Table:
    table = comparison.table
    people = bool(table["dse_participants"].iloc[1:].notna().any())
    shown = {"Model": [x if ok else f"{x} (not converged)" for x, ok in table["converged"].items()]}
    notes = [f"Differences from the model at 0, ± 1 SE across {'people' if people else 'trials'}."]
    for header, column, error, meaning in _CRITERIA:
        if table[column].notna().any():
            shown[header] = differences(
                table[column], table[error.format("_participants" * people)]
            )
            notes.append(meaning)
    shown["Weight"] = numbers(table["weight"], 2)
    notes.append("Weight is a share in the mixture that predicts best, and not a probability.")
    note = " ".join(filter(None, notes))
    return Table("comparison", table.reset_index(), "The criteria side by side", shown, note)


def _in_full(table: pd.DataFrame) -> Table:
    """What was worked out, less the differences that are 0 for want of a rival."""
    scores = table.drop(columns="converged").astype(float)
    scores = scores.loc[:, scores.fillna(0).any()].T
    shown = {"Column": scores.index, "Meaning": [COLUMNS[x] for x in scores.index]}
    for name, own in scores.items():
        shown[name] = [number(x, 0 if x % 1 == 0 else 1 if abs(x) >= 10 else 2) for x in own]
    data = scores.stack().rename_axis(["criterion", "model"]).reset_index(name="value")
    return Table("criteria", data, "Each criterion in full", shown, folded=len(table) > 1)


def _people(comparison: Comparison, frequencies: pd.DataFrame) -> list[Block]:
    common = {
        "Model": frequencies.index,
        "Share of people [95% interval]": intervals(frequencies, "frequency"),
        "Protected exceedance probability": frequencies["protected_exceedance"].map(probability),
    }
    note = (
        "Random-effects model selection supposes that each person follows one of the models. "
        "The protected exceedance probability is that a model is the commonest, allowing for "
        "the chance that all are equally common."
    )
    people, (leader, *rivals) = comparison.by_participant, comparison.table.index
    first = people.xs(leader, level="model")
    each = {"Participant": first.index, "Trials": first["n_trials"].astype(int)}
    for name in rivals:
        own = people.xs(name, level="model")
        each[name] = differences(own["elpd_diff"], own["dse"])
    caption = f"Each person's LOO difference from {leader}, ± 1 SE across trials"
    return [
        Table("model-frequencies", frequencies.reset_index(), "Model frequencies", common, note),
        Table("comparison-by-participant", people.reset_index(), caption, each, folded=True),
    ]
