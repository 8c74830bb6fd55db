"""A study's main results, for programs to read."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from bayeslearn.data.ledger import COUNTS
from bayeslearn.report import held_out
from bayeslearn.report.findings import Findings
from bayeslearn.results.result import Fit, Summary


def to_json(title: str, found: list[Findings], files: list[list[str]]) -> str:
    """`files` are those of each experiment's fits."""
    experiments = {x.name: _experiment(x, own) for x, own in zip(found, files, strict=True)}
    converged = all(x.converged for x in found)
    return strict_json({"title": title, "converged": converged, "experiments": experiments})


def strict_json(values: dict[str, Any]) -> str:
    """A number that is not finite becomes null, as JSON has no other way to write it."""
    loose = json.dumps({"format": 1} | values, default=lambda number: number.item())
    return json.dumps(
        json.loads(loose, parse_constant=lambda _: None), indent=1, ensure_ascii=False
    )


def records(table: pd.DataFrame | None) -> list[dict] | None:
    if table is None:
        return None
    return table.reset_index(drop=not any(table.index.names)).to_dict("records")


def _experiment(found: Findings, files: list[str]) -> dict[str, Any]:
    comparison, trials = found.comparison, found.trials
    return {
        "source": trials.source,
        "simulated": trials.simulated,
        "participants": len(trials.participants),
        "trials": {name: found.ledger[name].sum() for name in COUNTS},
        "notes": [*found.origin, *trials.notes],
        "verdict": found.decisive.verdict,
        "winner": found.decisive.winner,
        "comparison": records(comparison.table),
        "comparison_notes": comparison.notes,
        "frequencies": records(comparison.frequencies),
        "bayes_factors": records(comparison.bayes_factors),
        "held_out": found.held_out and records(held_out.summary(found.held_out.scores)),
        "bic_evidence": [x.summary() for x in found.bic_evidence],
        "g2": records(found.quantile_tests.get("group")),
        "fits": {
            name: {"file": file} | _fit(fit)
            for file, (name, fit) in zip(files, found.fits.items(), strict=True)
        },
    }


def _fit(fit: Fit) -> dict[str, Any]:
    levels: dict[Summary, bool] = {"effects": True, "contrasts": True}
    levels["reliability"] = "session" in fit.posterior.dims
    levels["correlations"] = "correlation" in fit.posterior
    return {
        "converged": fit.diagnostics.ok,
        "seed": fit.seed,
        "settings": asdict(fit.settings),
        "versions": fit.versions,
        "fixed": fit.model.fixed,
        "reward_unit": fit.model.reward_unit,
        "initial_value": fit.model.constants.get("initial_value"),
        "diagnostics": {k: x for k, x in asdict(fit.diagnostics).items() if k != "by_parameter"},
        "estimates": records(fit.summary()),
    } | {level: records(fit.summary(level)) if has else [] for level, has in levels.items()}
