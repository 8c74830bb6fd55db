"""What a reader must know first: whether the fits converged, and which model is better."""

import textwrap

from bayeslearn.data.coded import KIND_NAMES
from bayeslearn.data.scales import heaping
from bayeslearn.data.wording import counted, joined
from bayeslearn.report import bayes_factors, held_out, trials
from bayeslearn.report.blocks import Block, Section, Text
from bayeslearn.report.convergence import restarts
from bayeslearn.report.findings import Findings
from bayeslearn.results.cautions import fits_the_rounding


def section(found: list[Findings]) -> Section:
    blocks: list[Block | None] = [_convergence(found), _simulated(found)]
    for one in found:
        own: list[Block | None] = [
            Text(_data(one), "aside"),
            _comparison(one),
            bayes_factors.verdict(one),
            held_out.verdict(one),
            _caveats(one),
            _cautioned(one),
        ]
        blocks += [Section(one.name, own)] if len(found) > 1 else own
    return Section("Verdict", blocks)


def in_words(found: list[Findings]) -> str:
    """The same, for a terminal."""
    blocks = (block for block, _ in section(found).walk())
    lines = []
    for block in blocks:
        if isinstance(block, Section):
            lines += ["", block.title]
        elif isinstance(block, Text):
            lines += textwrap.wrap(f"{block.lead} {block.text}".strip(), 96, break_on_hyphens=False)
            lines += [
                textwrap.fill(
                    x, 96, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
                )
                for x in block.points
            ]
    return "\n".join(lines)


def _convergence(found: list[Findings]) -> Text:
    fits = {
        f"{name} ({one.name})" if len(found) > 1 else name: fit.diagnostics
        for one in found
        for name, fit in one.fits.items()
    }
    failed = {label: diagnostics for label, diagnostics in fits.items() if not diagnostics.ok}
    restarted = [f"{label}: {told}" for label, x in fits.items() if (told := restarts(x))]
    if not failed:
        subject = {1: "The fit", 2: "Both fits"}.get(len(fits), f"All {len(fits)} fits")
        r_hat = max(x.group_r_hat for x in fits.values())
        ess = min(min(x.ess_bulk, x.ess_tail) for x in fits.values())
        text = (
            f"For group parameters the largest R-hat is {r_hat:.3f} and the smallest effective "
            f"sample size {ess:,.0f}. "
        )
        text += (
            "The draws that were kept had no divergences."
            if restarted
            else "There were no divergences."
        )
        return Text(text, "good", f"{subject} converged.", restarted)
    return Text(
        "Do not report the estimates or scores of these:",
        "bad",
        f"Not converged: {len(failed)} of {counted(len(fits), 'fit')}.",
        [f"{label}: {x.problems[0]}" for label, x in failed.items()] + restarted,
    )


def _simulated(found: list[Findings]) -> Text | None:
    if not (names := [one.name for one in found if one.trials.simulated]):
        return None
    which = "All data here" if len(names) == len(found) else f"The data of {', '.join(names)}"
    text = "They show what the analyses can do, and say nothing about people."
    return Text(text, "warning", f"{which} are simulated.")


def _data(found: Findings) -> str:
    coded = found.trials
    return (
        f"{len(coded):,} {KIND_NAMES[coded.kind]} of "
        f"{counted(len(coded.participants), 'participant')}, from {coded.source}: "
        f"{trials.account(found)}."
    )


def _comparison(found: Findings) -> Text:
    lead, stop, rest = found.comparison.verdict.partition(". ")
    return Text(rest, lead=lead + stop.strip())


def _caveats(found: Findings) -> Text | None:
    """Whatever could change the meaning of the comparison."""
    points = []
    users = [x for x, fit in found.fits.items() if "outcome" in fit.model.learner.needs]
    if users and found.trials.from_rewards:
        points.append(
            f"The file has payoffs, and no correct categories. For {joined(users)}, the correct "
            "category is assumed to be the response when it had the higher of its cue's two "
            "payoffs, and the other option when it had the lower."
        )
    if heaps := heaping(found.trials):
        text = f"Responses are heaped: {heaps[1]:.0%} are multiples of {heaps[0]:g}. "
        if bare := [x for x, fit in found.fits.items() if "rounding" not in fit.model.parameters()]:
            rounded = [f"{x}+rounding" for x in bare]
            advice = "Rely on" if found.fits.keys() >= set(rounded) else "Fit"
            text += (
                f"No allowance is made for that in {joined(bare)}, and it can decide the "
                f"comparison. {advice} {joined(rounded)} instead."
            )
        else:
            text += "Each model has a round-number component to allow for that."
        points.append(text)
    for name, fit in found.fits.items():
        if fits_the_rounding(fit.likelihood, fit.posterior):
            points.append(
                f"{name} fits the heaps with very narrow widths. Its score is no evidence about "
                "what people learn."
            )
        if rivals := fit.diagnostics.rival_modes:
            points.append(
                f"The posterior of {name} has {counted(len(rivals), 'rival mode')}, listed under "
                "Convergence."
                + " Its estimates and scores are those of the dominant mode."
                * fit.diagnostics.ok
            )
    return Text(tone="warning", lead="Bear in mind", points=points) if points else None


def _cautioned(found: Findings) -> Text | None:
    names = [name for name, fit in found.fits.items() if fit.diagnostics.cautions]
    return Text(f"The estimates of {joined(names)} come with cautions.", "aside") if names else None
