"""A study's report: the verdict, then the evidence for it, then how it was obtained."""

from bayeslearn.data.wording import joined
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
    sources = ", ".join(dict.fromkeys(x.trials.source for x in found))
    blocks = [
        Text(description) if description else None,
        verdict.section(found),
        *(_experiment(x, x.name if len(found) > 1 else "Results") for x in found),
        classical.across_experiments(found),
        methods.section(found),
    ]
    return Section(title or f"Models of {sources}", blocks)


def _experiment(found: Findings, heading: str) -> Section:
    blocks: list[Block | None] = [
        Text(found.description) if found.description else None,
        trials.simulation_notice(found),
        Text(tone="warning", points=found.absences) if found.absences else None,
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
        "Each model is made to do the experiment again, with parameters from its posterior. "
        "The best of several models can still describe the data badly: look for observations "
        "that fall outside its intervals."
    )
    ahead = [name for name, x in found.predictions.items() if x.one_step_ahead]
    whole = [x for x in found.predictions if found.fits[x].model.depends_on_choices]
    how = None
    if ahead:
        text = (
            "The file does not say what every other choice would have paid. So for "
            f"{joined(ahead)}, each trial is predicted from the person's real earlier choices and "
            "payoffs. That is an easier test than simulating a whole run."
        )
        how = Text(text, "warning", "These checks are one step ahead.")
    elif whole:
        text = (
            f"Simulations of {joined(whole)} learn from their own choices, and from what the "
            "experiment's schedule pays for them."
        )
        how = Text(text, "aside", "Whole runs are simulated.")
    own = [
        Section(
            f"{name}: in detail, and its worst-fitted people",
            [
                *found.figures("checks", name),
                Data("predictive-checks", prediction.table()),
                Data("misfit", prediction.misfit.reset_index()),
            ],
            {"model": name},
            folded=name != found.comparison.table.index[0],
        )
        for name, prediction in found.predictions.items()
    ]
    return Section("Predictive checks", [opening, how, *found.figures("checks"), *own])
