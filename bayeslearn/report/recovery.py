"""Reports of parameter recovery, model recovery, calibration and sweeps."""

from pathlib import Path

import pandas as pd

from bayeslearn.atomic import write_file
from bayeslearn.catalogue.model import Model
from bayeslearn.figures import recovery as figures
from bayeslearn.recovery.accuracy import ROUGHLY, WELL
from bayeslearn.recovery.calibration import FAMILY_ERROR, INTERVAL, Calibration
from bayeslearn.recovery.models import ModelRecovery
from bayeslearn.recovery.parameters import METHOD_NAMES, Recovery
from bayeslearn.recovery.replicates import Replicates
from bayeslearn.recovery.specs import Analysis
from bayeslearn.recovery.sweeps import SIZES, Sweep
from bayeslearn.report.blocks import Block, Data, Section, Table, Text
from bayeslearn.report.files import to_html
from bayeslearn.report.methods import payoff_units
from bayeslearn.report.numbers import MISSING, interval, number, numbers, probability

_GRADES = Text(
    f"A quantity is measured well at {WELL} or more, and roughly at {ROUGHLY} or more. That is a "
    "convention. It applies to the contraction of the group's values, which is the share of the "
    "prior's variance that the data remove, and to the correlation of individuals' estimates with "
    "their true values. That correlation also depends on how much people differ.",
    "aside",
)
_ACCURACY = (
    "Brackets are 95% intervals over replicates. Bias and RMSE are in each quantity's own units. "
    "The correlation of individuals is Pearson's within an experiment, averaged; that of the group "
    "is Spearman's across experiments. Maximum likelihood gives no intervals, so it has no "
    "coverage. Its group values are the median and the link-scale SD of people's estimates, and "
    "their contraction is negative where they err more than the prior alone would."
)


def write_recovery_report(result: Analysis, path: str | Path) -> None:
    """Write the result of `recover`, `recover_models`, `calibrate` or `sweep` as one HTML file."""
    write_file(Path(path), to_html(section(result)))


def section(result: Analysis) -> Section:
    """A whole page, or a part of a study's page."""
    if isinstance(result, Recovery):
        return _recovery(result)
    if isinstance(result, ModelRecovery):
        return _model_recovery(result)
    return _calibration(result) if isinstance(result, Calibration) else _sweep(result)


def _intervals(table: pd.DataFrame, name: str) -> list[str]:
    return [interval(*x) for x in table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy()]


def _shares(table: pd.DataFrame, name: str) -> list[str]:
    """Proportions and correlations, all to two places."""
    parts = (numbers(table[f"{name}{end}"], 2) for end in ("", "_lower", "_upper"))
    return [
        x if low == MISSING else f"{x} [{low}, {high}]" for x, low, high in zip(*parts, strict=True)
    ]


def _simulated(design: str) -> Text:
    return Text(f"Design: {design}.", lead="All data here are simulated.")


def _account(replicates: Replicates, lead: str = "") -> Text:
    counts = replicates.counts
    tone = "bad" if counts["failed"] else "warning" if counts["unconverged"] else "plain"
    return Text(str(replicates), tone, lead)  # type: ignore[arg-type]


def _findings(findings: dict[str, list[str]]) -> list[Block]:
    return [Text(lead=f"By {about}", points=lines) for about, lines in findings.items()]


def _troubles(name: str, status: pd.DataFrame) -> list[Block | None]:
    trouble = status[status["status"] != "converged"].drop(columns=["seconds", "fit_seconds"])
    caption, shown = "Replicates that failed or did not converge", trouble.rename(columns=str.title)
    table = Table(f"{name}-troubles", trouble, caption, shown)
    return [None if trouble.empty else table, Data(f"{name}-replicates", status)]


def _methods(models: tuple[Model, ...], truth: list[str], replicates: Replicates) -> Section:
    sampler, status = replicates.sampler, replicates.status
    run = (
        f"Seed {replicates.seed}. A hierarchical fit starts with {sampler.chains} chains of "
        f"{sampler.draws} draws, and makes up to {sampler.attempts} attempts to converge. A "
        f"replicate took {number(status['seconds'].mean())} CPU seconds on average, "
        f"{replicates.setup_share:.1%} of it outside fitting."
    )
    blocks: list[Block] = [Text(run)]
    for model, source in zip(models, truth, strict=True):
        heading, *lines = repr(model).splitlines()
        blocks.append(
            Text(f"True values: {source}. {payoff_units(model)}", lead=f"{heading}.", points=lines)
        )
    return Section("How this was made", blocks, folded=True)


def _accuracy(name: str, table: pd.DataFrame, caption: str, probability: float) -> Table:
    shown = table[[x for x in SIZES if x in table]].rename(columns=str.title)
    columns = {
        "Quantity": table["quantity"],
        "Measured": table["measured"],
        "Bias": _intervals(table, "bias"),
        "RMSE": _intervals(table, "rmse"),
        "Correlation": _shares(table, "correlation"),
        f"{probability:.0%} coverage": _shares(table, "coverage"),
        "Contraction": numbers(table["contraction"], 2),
    }
    shown = shown.assign(**columns)
    return Table(name, table, caption, shown.loc[:, (shown != MISSING).any()])


def _by_method(name: str, table: pd.DataFrame, probability: float) -> list[Block]:
    return [
        Section(
            f"{level.title()} values, by {METHOD_NAMES[method]}",
            [_accuracy(name, part, "Accuracy", probability)],
            {"method": method, "level": level},
        )
        for (method, level), part in table.groupby(["method", "level"], sort=False)
    ]


def _recovery(result: Recovery) -> Section:
    summary = [_simulated(result.design), _account(result.replicates), *_findings(result.findings)]
    accuracy = _by_method("recovery", result.table.reset_index(), result.interval)
    trade_offs: list[Block] = [
        *figures.trade_offs(result),
        Data("recovery-trade-offs", result.trade_offs),
    ]
    plots: list[Block] = [
        *figures.true_against_recovered(result),
        Data("recovery-estimates", result.estimates),
    ]
    blocks = [
        Section("What this design can measure", [*summary, _GRADES]),
        Section("Accuracy", [Text(_ACCURACY, "aside"), *accuracy]),
        Section("True and recovered values", plots),
        Section("Which errors trade off", trade_offs),
        *_troubles("recovery", result.replicates.status),
        _methods((result.model,), [result.truth], result.replicates),
    ]
    name = result.model.name
    return Section(f"Parameter recovery of {name}", blocks, {"model": name})


def _model_recovery(result: ModelRecovery) -> Section:
    table, scores = result.table, result.scores
    shown = {
        "Criterion": table["criterion"].str.upper(),
        "Generating": table["generating"],
        "Chosen": table["chosen"],
        "Replicates": table["count"],
        "P(chosen | generating)": _shares(table, "confusion"),
        "P(generating | chosen)": _shares(table, "inversion"),
    }
    note = (
        "The chosen model has the best score, however small its lead. LOO and WAIC come from the "
        "hierarchical fit, and BIC is summed over people's maximum-likelihood fits. No model is "
        "chosen where a replicate failed, scores tie, or a model has no BIC."
    )
    if unreliable := 0 if scores.empty else int((scores["high_pareto_k"] > 0).sum()):
        note += (
            f" In {unreliable} of {len(scores)} fits some trial has a Pareto k above 0.7, which "
            "makes LOO less certain."
        )
    summary = [_simulated(result.design), _account(result.replicates), Text(points=result.findings)]
    matrices: list[Block] = [
        *figures.confusion_matrices(result),
        Table("model-recovery", table, "Both matrices, with 95% intervals", shown),
        Data("model-recovery-scores", scores),
    ]
    blocks = [
        Section("Can this design tell the models apart?", [*summary, Text(note, "aside")]),
        Section("Confusion and inversion", matrices),
        *_troubles("model-recovery", result.replicates.status),
        _methods(result.models, list(result.truth.values()), result.replicates),
    ]
    return Section("Model recovery", blocks)


def _calibration(result: Calibration) -> Section:
    verdict = Text(result.verdict, "good" if result.passed else "bad")
    summary = [_simulated(result.design), verdict, _account(result.replicates)]
    blocks = [
        Section("Is the posterior right?", summary),
        None if result.ranks.empty else _ranks(result),
        *_troubles("calibration", result.replicates.status),
        _methods((result.model,), ["drawn from the prior"], result.replicates),
    ]
    name = result.model.name
    return Section(f"Calibration of {name}", blocks, {"model": name})


def _ranks(result: Calibration) -> Section:
    table = result.table.reset_index()
    shown = {
        "Quantity": table["quantity"],
        "Level": table["level"],
        "p, uniform ranks": table["rank_p"].map(probability),
        f"{INTERVAL:.0%} coverage": _shares(table, "coverage"),
        "p, coverage": table["coverage_p"].map(probability),
        "Passed": table["passed"],
    }
    note = (
        f"A test rejects at p ≤ {result.threshold:.2g}, which is {FAMILY_ERROR} over the number of "
        "tests. Ranks are among thinned draws, with ties broken at random, and are tested by "
        "ArviZ's pointwise order test. Coverage has an exact binomial test and 95% interval. "
        "Individual values are the first participant's. The log-likelihood is that of all trials: "
        "a sampler that ignored the data would fail on it alone."
    )
    tests = Table("calibration", table, "Tests of each quantity", shown, note)
    ranks = Data("calibration-ranks", result.ranks)
    return Section("Ranks and coverage", [figures.rank_ecdfs(result), tests, ranks])


def _sweep(result: Sweep) -> Section:
    first = result.recoveries[0]
    accounts = [_account(x.replicates, f"{x.design}.") for x in result.recoveries]
    opening = Text(
        "Sizes are participants × trials per person.", lead="All data here are simulated."
    )
    accuracy = _by_method("sweep", result.table, first.interval)
    blocks = [
        Section("How large a study is needed?", [opening, *_findings(result.findings), _GRADES]),
        Section(
            "Accuracy by size", [*figures.sweep_curves(result), Text(_ACCURACY, "aside"), *accuracy]
        ),
        Section("Replicates", [*accounts, *_troubles("sweep", result.status)]),
        _methods((first.model,), [first.truth], first.replicates),
    ]
    return Section(f"Design sweep for {first.model.name}", blocks, {"model": first.model.name})
