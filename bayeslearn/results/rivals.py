"""The group's other modes, in words."""

import math
from dataclasses import replace

import numpy as np

from bayeslearn.results.diagnostics import Diagnostics, Problem
from bayeslearn.results.pooling import Pooled
from bayeslearn.sampler.approximation import Approximation
from bayeslearn.sampler.group_modes import gaps

_CLOSE = -5.0  # a mode with more log mass than this, against the dominant one, matters
_LOOSE = 0.5  # the error of a log mass at which its share is no longer dependable
_FAILED = -1e50  # someone had no finite point at all
_UNDECIDED = "The data do not choose between the two.", "Rule one out with a prior."
_SAME_VALUE = 0.05  # beside a ceiling, values far apart on the link scale are all but the same


def with_rivals(diagnostics: Diagnostics, modes: list[Approximation], pool: Pooled) -> Diagnostics:
    """A close mode that lacks its due share of the draws is a problem. Any other is a caution.

    The first of `modes` are those that were pooled.
    """
    problems, cautions, rivals = list(diagnostics.problems), list(diagnostics.cautions), []
    top, error = pool.shares.argmax(), math.hypot(*(mass.error for mass in pool.log_masses))
    for k, mode in enumerate(modes):
        medians, share = _set_apart(mode, modes[top]), 0.0
        log_ratio = float(mode.log_mass - modes[top].log_mass)
        if was_sampled := k < len(pool.shares):
            share, log_ratio = pool.shares[k], pool.log_masses[k].value - pool.log_masses[top].value
        where = ", ".join(f"{name} ≈ {value:.3g}" for name, value in medians.items())
        if not medians or not log_ratio > _FAILED:
            continue
        if was_sampled and error > _LOOSE and log_ratio > 2 * _CLOSE:
            finding = f"The posterior has another mode at {where}, whose share is uncertain."
            problems.append(Problem("modes", finding, *_UNDECIDED))
            continue
        if share:
            cautions.append(
                f"The posterior has a lesser mode at {where}. The estimates include it: it holds "
                f"{100 * share:.2g}% of the draws (Monte Carlo error "
                f"{100 * error * share * (1 - share):.1g} points)."
            )
            continue
        rivals.append({"medians": medians, "log_ratio": log_ratio})
        finding = (
            f"There is a rival mode at {where}, about {-log_ratio:.0f} log units below the "
            "mode that was sampled."
        )
        if log_ratio > _CLOSE and not was_sampled:
            problems.append(Problem("modes", finding, *_UNDECIDED))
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
