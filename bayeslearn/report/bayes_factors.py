"""The evidence for each effect."""

import math

import pandas as pd

from bayeslearn.report.blocks import Section, Table, Text
from bayeslearn.report.findings import Findings
from bayeslearn.report.numbers import number, numbers

# The conventional words (Jeffreys 1961; Lee and Wagenmakers 2013), by the least factor for each.
_STRENGTHS = {100: "Extreme", 30: "Very strong", 10: "Strong", 3: "Moderate"}
_NOTE = (
    "BF10 is how many times likelier the data are with the effect than with the group's "
    "coefficient at 0, all else being estimated in both. Its error is that of Monte Carlo "
    "integration. The prior is normal, on the parameter's link scale, for a difference between "
    "levels or for one SD of a covariate."
)


def section(found: Findings) -> Section | None:
    if found.comparison.bayes_factors is None:
        return None
    table = found.comparison.bayes_factors.reset_index()
    shown = {
        "Model": table["model"] if len(found.fits) > 1 else None,
        "Parameter": table["parameter"],
        "Effect of": table["term"],
        "BF10": table["log_bf10"].map(factor),
        "Error": [f"{max(x, 0.01):.0%}" for x in table["error"]],
        "Prior SD": numbers(table["prior_sd"], 2),
        "BF10, half that SD": table["log_bf10_half_width"].map(factor),
        "BF10, twice that SD": table["log_bf10_double_width"].map(factor),
    }
    factors = Table("bayes-factors", table, "Bayes factors", shown, _NOTE)
    return Section("Evidence for effects", [factors], folded=True)


def verdict(found: Findings) -> Text | None:
    if found.comparison.bayes_factors is None:
        return None
    points = [
        f"{row['term']} on {row['parameter']}{f' ({row["model"]})' * (len(found.fits) > 1)}: "
        f"BF10 = {factor(row['log_bf10'])}. {_reading(found, row)}."
        for _, row in found.comparison.bayes_factors.reset_index().iterrows()
    ]
    return Text(lead="Effects", points=points)


def factor(log_value: float) -> str:
    """From its log, since it can be beyond any float."""
    if abs(log_value) < math.log(1000):
        return number(
            float(f"{math.exp(log_value):.2g}"), max(0, 1 - int(log_value // math.log(10)))
        )
    power, rest = divmod(log_value / math.log(10) + 0.002, 1)  # 9.96 would round to 10.0
    return f"{10 ** (rest - 0.002):.1f}e{power:+.0f}"


def _reading(found: Findings, row: pd.Series) -> str:
    if not found.fits[row["model"]].diagnostics.ok:
        return "Not converged"
    words = (x for least, x in _STRENGTHS.items() if abs(row["log_bf10"]) >= math.log(least))
    side = "for" if row["log_bf10"] > 0 else "against"
    reading = next((f"{x} evidence {side} an effect" for x in words), "Inconclusive")
    return reading + " (a rough estimate: fit more draws)" * (not row["reliable"])
