"""The group's other modes, in words."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bayeslearn.results.diagnostics import Diagnostics, Problem
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.group_modes import gaps

if TYPE_CHECKING:
    from bayeslearn.sampler.sampling import Sampled

_CLOSE = -5.0  # a mode with more log mass than this, against the dominant one, matters
_FAILED = -1e50  # someone had no finite point at all
_SAME_VALUE = 0.05  # beside a ceiling, values far apart on the link scale are all but the same


def with_rivals(diagnostics: Diagnostics, sampled: Sampled) -> Diagnostics:
    """A close mode that the chains never visited is a problem. Any other is a caution."""
    problems, cautions, rivals = list(diagnostics.problems), list(diagnostics.cautions), []
    visits = sampled.draws.mode.ravel()
    shares = np.bincount(visits, minlength=len(sampled.modes)) / visits.size
    main = sampled.modes[shares.argmax()]
    for mode, share in zip(sampled.modes, shares, strict=True):
        medians, log_ratio = _set_apart(mode, main), float(mode.log_mass - main.log_mass)
        where = ", ".join(f"{name} ≈ {value:.3g}" for name, value in medians.items())
        if not medians or not log_ratio > _FAILED:
            continue
        if share:
            cautions.append(
                f"The posterior has a lesser mode at {where}. The estimates include it: it holds "
                f"{100 * share:.2g}% of the draws."
            )
            continue
        rivals.append({"medians": medians, "log_ratio": log_ratio})
        finding = (
            f"There is a rival mode at {where}, about {-log_ratio:.0f} log units below the "
            "mode that was sampled."
        )
        if log_ratio > _CLOSE:
            cause = "The data do not choose between the two."
            problems.append(Problem("modes", finding, cause, "Rule one out with a prior."))
        else:
            cautions.append(finding)
    found = {"problems": problems, "cautions": cautions, "rival_modes": rivals}
    return replace(diagnostics, **{name: tuple(x) for name, x in found.items()})  # type: ignore[arg-type]


def _set_apart(mode: Approximation, main: Approximation) -> dict[str, float]:
    """The mode's medians and spreads that are far from the main one's."""
    population, found = mode.target.population, {}
    far, pair = gaps(mode, main) > 1, np.array([mode.group, main.group])
    for name, parameter in population.likelihood.parameters.items() if population.is_group else ():
        if far[k := population.mean_slices[name].start]:
            found[name] = parameter.from_link(pair[:, k])
        column = population.likelihood.columns[name].start
        for k in population.log_spreads.start + np.flatnonzero(population.individual == column):
            if far[k]:
                found[f"{name}_spread"] = np.exp(pair[:, k])
    return {x: float(a) for x, (a, b) in found.items() if abs(a - b) > _SAME_VALUE * abs(b)}
