"""What a reader must know first: whether the fits converged, and which model is better."""

import textwrap
from functools import partial

from bayeslearn.data.scales import heaping
from bayeslearn.data.wording import counted, joined
from bayeslearn.report import bayes_factors, held_out, trials
from bayeslearn.report.blocks import Block, Section, Text
from bayeslearn.report.convergence import restarts
from bayeslearn.report.findings import Findings
from bayeslearn.results.cautions import fits_the_rounding


def section(found: list[Findings]) -> Section:
    several = len(found) > 1
    blocks: list[Block | None] = [_simulated(found)]
    for one in found:
        own: list[Block | None] = [
            _heaping(one),
            _comparison(one),
            bayes_factors.verdict(one),
            held_out.verdict(one),
            _caveats(one),
            Text(f"{trials.account(one)}.", "aside"),
        ]
        blocks += [Section(one.name, own)] if several else own
    # A failure is told first, unless it is only of fits that the verdict sets aside.
    is_sound = all(x.diagnostics.ok for one in found for x in one.headline.fits.values())
    is_aside = is_sound and not all(one.converged for one in found)
    blocks.insert(len(blocks) if is_aside else 0, _convergence(found))
    return Section("Verdict", blocks)


def in_words(found: list[Findings]) -> str:
    """The same, for a terminal."""
    wrap, lines = partial(textwrap.fill, width=96, break_on_hyphens=False), []
    for block, _ in section(found).walk():
        if isinstance(block, Section):
            lines += ["", block.title]
        elif isinstance(block, Text):
            lines += filter(None, [wrap(f"{block.lead} {block.text}".strip())])
            lines += [wrap(f"- {x}", subsequent_indent="  ") for x in block.points]
    if cautioned := [x for one in found for x, fit in one.fits.items() if fit.diagnostics.cautions]:
        lines.append(
            wrap(f"The report has cautions about {joined(list(dict.fromkeys(cautioned)))}.")
        )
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
            f"For the group's parameters, R-hat is at most {r_hat:.3f} and the effective sample "
            f"size at least {ess:,.0f}. The draws{' that were kept' * bool(restarted)} had no "
            "divergences."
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


def _heaping(found: Findings) -> Text | None:
    if not (heaps := heaping(found.trials)):
        return None
    bare = [x for x, fit in found.fits.items() if "rounding" not in fit.model.parameters()]
    rounded = [x for x in found.fits if x not in bare]
    if not bare:
        advice = "Each model allows for that."
    elif rounded:
        advice = f"Rely on {joined(rounded)}: no allowance is made for that in {joined(bare)}."
    else:
        advice = f"That can decide a comparison. Fit {joined([f'{x}+rounding' for x in bare])}."
    lead = f"Responses are heaped: {heaps[1]:.0%} are multiples of {heaps[0]:g}."
    return Text(advice, "warning" if bare else "plain", lead)


def _comparison(found: Findings) -> Text | None:
    lead, stop, rest = found.decisive.verdict.partition(". ")
    return Text(rest, lead=lead + stop.strip()) if len(found.fits) > 1 else None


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
    # The leader's own cautions are in plain view.
    for name, fit in found.headline.fits.items():
        if name == found.leader:
            continue
        if fits_the_rounding(fit.likelihood, fit.posterior):
            points.append(f"{name} fits the heaps, so its score says nothing of what people learn.")
        if rivals := fit.diagnostics.rival_modes:
            points.append(f"{name} has {counted(len(rivals), 'rival mode')}: see Convergence.")
    return Text(tone="warning", points=points) if points else None
