"""Which model, by how much, and for whom."""

import pandas as pd

from bayeslearn.comparison.result import Comparison
from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.findings import Findings
from bayeslearn.report.numbers import MISSING, intervals, number, numbers, probability

_SIDE_BY_SIDE = (
    "Each entry is a difference from the model at 0, with its standard error across {across}. "
    "Higher is better, except for BIC. LOO and WAIC score the prediction of a left-out trial of "
    "a known person, and New person that of someone left out altogether, all in units of log "
    "density (elpd). BIC is summed over each person's maximum-likelihood fit. Weight is the "
    "model's share of the mixture that predicts best by LOO, and is not a probability."
)
_MARGINAL = (
    " The log Bayes factor is the difference in log marginal likelihood, which weighs each model "
    "with its priors; its ± is Monte Carlo error."
)
_DETAILS = {
    "loo": (
        "PSIS-LOO",
        {"elpd_loo": "elpd", "se": "SE", "elpd_diff": "Δ", "dse": "SE of Δ, trials"}
        | {"dse_participants": "SE of Δ, people", "p_loo": "Effective parameters"}
        | {"max_pareto_k": "Largest Pareto k", "n_high_k": "Trials with high k"},
    ),
    "waic": (
        "WAIC",
        {"elpd_waic": "elpd", "waic_se": "SE", "waic_diff": "Δ", "waic_dse": "SE of Δ, trials"}
        | {"waic_dse_participants": "SE of Δ, people", "p_waic": "Effective parameters"},
    ),
    "bic": (
        "BIC, summed over people",
        {"bic": "BIC", "bic_diff": "Δ", "bic_dse": "SE of Δ, people", "n_parameters": "Parameters"},
    ),
    "new-participant": (
        "Prediction for a new participant",
        {"elpd_new": "elpd", "new_diff": "Δ", "new_dse": "SE of Δ, people"}
        | {"new_mcse": "Monte Carlo error", "new_unreliable": "People with unreliable scores"},
    ),
    "marginal-likelihood": (
        "Marginal likelihood",
        {"log_ml": "Log", "ml_mcse": "Monte Carlo error", "log_bf": "Δ (log Bayes factor)"}
        | {"log_bf_double_width": "Δ, with priors on means twice as wide"},
    ),
}
_DECIMALS = {"max_pareto_k": 2, "n_high_k": 0, "n_parameters": 0, "new_unreliable": 0, "ml_mcse": 2}


def section(found: Findings) -> Section:
    comparison = found.comparison
    rivals = len(comparison.table) > 1
    details = Section("Each criterion in full", _details(comparison), folded=True)
    overall = Table("comparison", comparison.table.reset_index(), "The criteria side by side")
    blocks: list[Block | None] = [
        _side_by_side(overall, comparison) if rivals else Data(overall.name, overall.data),
        *found.figures("comparison")[:1],
        details,
        Text(lead="Notes", points=comparison.notes) if comparison.notes else None,
        _people(found) if rivals else None,
    ]
    return Section("Model comparison" if rivals else "Predictive scores", blocks)


def _labels(table: pd.DataFrame) -> list[str]:
    return [name if ok else f"{name} (not converged)" for name, ok in table["converged"].items()]


def differences(values: pd.Series, errors: pd.Series) -> list[str]:
    def cell(value: float, error: float) -> str:
        if pd.isna(value) or value == 0:
            return MISSING if value else "0"
        signed = "+" * (value > 0) + number(value, 1)
        return signed if pd.isna(error) else f"{signed} ± {number(error, 1 + (error < 0.05))}"

    return [cell(*pair) for pair in zip(values.tolist(), errors.tolist(), strict=True)]


def _side_by_side(overall: Table, comparison: Comparison) -> Table:
    table = comparison.table
    people = table["dse_participants"].iloc[1:].notna().any()
    suffix = "_participants" if people else ""
    pairs = {
        "LOO": ("elpd_diff", f"dse{suffix}"),
        "WAIC": ("waic_diff", f"waic_dse{suffix}"),
        "New person": ("new_diff", "new_dse"),
        "BIC": ("bic_diff", "bic_dse"),
    }
    if has_marginal := bool(table["log_bf"].notna().any()):
        pairs["Log Bayes factor"] = "log_bf", "bf_mcse"
    columns = {label: differences(table[x], table[error]) for label, (x, error) in pairs.items()}
    shown = pd.DataFrame(
        {"Model": _labels(table), **columns, "Weight": numbers(table["weight"], 2)}
    )
    note = _SIDE_BY_SIDE.format(across="participants" if people else "trials")
    note += _MARGINAL * has_marginal
    return Table(overall.name, overall.data, overall.caption, shown, note)


def _details(comparison: Comparison) -> list[Block]:
    table, blocks = comparison.table, list[Block]()
    for name, (caption, headers) in _DETAILS.items():
        if table[next(iter(headers))].notna().any():
            kept = [x for x in headers if len(table) > 1 or "Δ" not in headers[x]]
            columns = {headers[x]: numbers(table[x], _DECIMALS.get(x, 1)) for x in kept}
            shown = pd.DataFrame({"Model": _labels(table), **columns})
            blocks.append(Table(f"comparison-{name}", table[kept].reset_index(), caption, shown))
    return blocks


def _people(found: Findings) -> Section | None:
    comparison = found.comparison
    if comparison.frequencies is None:
        return None
    table = comparison.frequencies.reset_index()
    shown = pd.DataFrame(
        {
            "Model": table["model"],
            "Share of people [95% interval]": intervals(table, "frequency"),
            "Protected exceedance probability": table["protected_exceedance"].map(probability),
        }
    )
    note = (
        "Random-effects model selection supposes that each person follows one of the models. "
        "The protected exceedance probability is that a model is the commonest, allowing for "
        "the chance that all are equally common."
    )
    frequencies = Table("model-frequencies", table, "How common each model is", shown, note)
    blocks: list[Block] = [frequencies, *found.figures("comparison")[1:], _each_person(comparison)]
    return Section("Who is fitted by what", blocks)


def _each_person(comparison: Comparison) -> Table:
    people, (leader, *rivals) = comparison.by_participant, comparison.table.index
    first = people.xs(leader, level="model")
    shown = pd.DataFrame({"Participant": first.index, "Trials": first["n_trials"].astype(int)})
    for name in rivals:
        own = people.xs(name, level="model")
        shown[name] = differences(own["elpd_diff"], own["dse"])
    caption = f"Each person's LOO difference from {leader}"
    note = f"With standard errors across that person's trials. Below 0, {leader} is the better."
    return Table(
        "comparison-by-participant", people.reset_index(), caption, shown, note, folded=True
    )
