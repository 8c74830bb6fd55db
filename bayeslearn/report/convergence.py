"""How well each posterior was sampled, and what the sampler did to get there."""

from dataclasses import asdict

import pandas as pd

from bayeslearn.data.wording import counted
from bayeslearn.report.blocks import Block, Section, Table, Text
from bayeslearn.report.findings import Findings
from bayeslearn.report.numbers import number, numbers
from bayeslearn.results.diagnostics import Attempt, Diagnostics
from bayeslearn.results.result import Fit

_MEASURES = {
    "group_r_hat": ("R-hat, group", 3),
    "individual_r_hat": ("R-hat, people", 3),
    "ess_bulk": ("Bulk ESS", 0),
    "ess_tail": ("Tail ESS", 0),
    "divergences": ("Divergences", 0),
    "saturated_trees": ("Saturated trees", 0),
    "bfmi": ("E-BFMI", 2),
}


def restarts(diagnostics: Diagnostics) -> str:
    """Every run's divergences and what was changed after it; empty if there was one run."""
    runs: list[list[Attempt]] = []
    for attempt in diagnostics.attempts:
        runs += [[*runs.pop(), attempt] if attempt.action == "drew more" else [attempt]]
    if len(runs) < 2:
        return ""
    sentences = []
    for i, run in enumerate(runs, 1):
        counts = [x.divergences for x in run if x.divergences is not None]
        found = counted(sum(counts), "divergence") if counts else "divergences not recorded"
        change = f", with {run[0].changed}," if run[0].changed else f" ({run[0].action})"
        # Where the group has several modes, sampling begins afresh in each.
        change = ", in another mode," if run[0].action == "sampling" else change
        fate = "kept" if i == len(runs) or runs[i][0].action == "sampling" else "discarded"
        sentences.append(f"run {i}{change * (i > 1)} was {fate} ({found})")
    return "; ".join(sentences) + "."


def section(found: Findings) -> Section:
    fits = found.fits
    table = pd.DataFrame(
        {"model": name, "converged": fit.diagnostics.ok}
        | {measure: getattr(fit.diagnostics, measure) for measure in _MEASURES}
        for name, fit in fits.items()
    )
    shown = {"Model": table["model"], "Converged": table["converged"]}
    shown |= {header: numbers(table[x], places) for x, (header, places) in _MEASURES.items()}
    blocks: list[Block | None] = [
        Table("convergence", table, "The worst value of each diagnostic", shown),
        *(
            Text(tone="bad", lead=f"{name} did not converge.", points=list(map(str, problems)))
            for name, fit in fits.items()
            if (problems := fit.diagnostics.problems)
        ),
        _rivals(fits),
        *(found.about(name, *found.figures("convergence", name)) for name in fits),
        _attempts(fits),
    ]
    return Section("Convergence", blocks, folded=True)


def _rivals(fits: dict[str, Fit]) -> Table | None:
    table = pd.DataFrame(
        {
            "model": name,
            "log_ratio": mode["log_ratio"],
            "where": ", ".join(f"{key} ≈ {number(x)}" for key, x in mode["medians"].items()),
        }
        for name, fit in fits.items()
        for mode in fit.diagnostics.rival_modes
    )
    if table.empty:
        return None
    shown = table.assign(log_ratio=numbers(table["log_ratio"], 0))
    shown = shown.set_axis(["Model", "Log mass", "Group values that set it apart"], axis=1)
    note = (
        "Each is another explanation of the same trials, found from another start. Its mass is "
        "approximate, and relative to the dominant mode, where the chains were started."
    )
    return Table("rival-modes", table, "Rival modes", shown, note)


def _attempts(fits: dict[str, Fit]) -> Table:
    table = pd.DataFrame(
        {"model": name} | asdict(attempt)
        for name, fit in fits.items()
        for attempt in fit.diagnostics.attempts
    )
    headers = {"model": "Model", "action": "What was done", "tune": "Warm-up", "draws": "Draws"}
    headers |= {"target_accept": "Target acceptance"}
    headers |= {x: x.title() for x in ("divergences", "gradients", "seconds")}
    shown = table.astype({"divergences": "Int64"})[list(headers)].rename(columns=headers)
    note = (
        "Warm-up and draws are per chain. A run that drew more adds to the draws before it; any "
        "other run replaces them."
    )
    return Table("attempts", table, "What the sampler did", shown, note, folded=True)
