"""A study's report: the verdict and main results, with the evidence and methods folded away."""

from bayeslearn.data.coded import KIND_NAMES
from bayeslearn.data.wording import counted, joined
from bayeslearn.report import (
    bayes_factors,
    classical,
    comparison,
    convergence,
    estimates,
    held_out,
    methods,
    trials,
    verdict,
)
from bayeslearn.report.blocks import Block, Data, Section, Text
from bayeslearn.report.findings import Findings


def page(title: str, description: str, found: list[Findings]) -> Section:
    several, first = len(found) > 1, found[0].trials
    blocks = [
        Text(description) if description else None,
        verdict.section(found),
        *(_experiment(x, x.name if several else "") for x in found),
        classical.across_experiments(found),
        methods.section(found),
    ]
    kinds = joined(list(dict.fromkeys(KIND_NAMES[x.trials.kind] for x in found))).capitalize()
    people = "" if several else f" by {counted(len(first.participants), 'participant')}"
    return Section(title or f"{kinds}{people} ({joined([x.name for x in found])})", blocks)


def _experiment(found: Findings, heading: str) -> Section:
    main = Section("", estimates.main(found, found.leader), {"model": found.leader})
    blocks: list[Block | None] = [
        Text(found.description) if found.description else None,
        Text(tone="warning", points=found.absences) if found.absences else None,
        Section("", [main, found.key_check], side_by_side=True),
        comparison.section(found),
        bayes_factors.section(found),
        _checks(found),
        held_out.section(found),
        estimates.section(found),
        classical.maximum_likelihood(found),
        classical.quantile_fits(found),
        convergence.section(found),
        trials.section(found),
    ]
    return Section(heading, blocks, {"experiment": found.name}, simulated=found.trials.simulated)


def _checks(found: Findings) -> Section | None:
    if not found.predictions:
        return None
    opening = Text(
        "The best of several models can still describe the data badly: look for observations "
        "that fall outside its intervals."
    )
    own = [
        found.about(
            name,
            *found.figures("checks", name),
            Data("predictive-checks", prediction.table()),
            Data("misfit", prediction.misfit.reset_index()),
        )
        for name, prediction in found.predictions.items()
    ]
    return Section("Predictive checks", [opening, *found.figures("checks"), *own], folded=True)
