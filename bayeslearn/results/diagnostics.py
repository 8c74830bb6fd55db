"""Whether a fit has converged and, if it has not, the likely cause and a remedy."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayeslearn.results.posterior import SAMPLE, with_pairs
from bayeslearn.sampler.policy import Attempt, Outcome

GROUP_R_HAT, INDIVIDUAL_R_HAT, SMALLEST_ESS, CHAINS, SMALLEST_BFMI = 1.01, 1.05, 400, 4, 0.3
# From nutpie's names for sampler statistics to ArviZ's, which ignores any others.
ARVIZ_NAMES = {name: name for name in ("diverging", "n_steps", "energy", "step_size")} | {
    "depth": "tree_depth",
    "maxdepth_reached": "reached_max_treedepth",
    "logp": "lp",
    "mean_tree_accept": "acceptance_rate",
}

Symptom = Literal["divergences", "tree depth", "disagreement", "few draws", "few chains", "modes"]


@dataclass(frozen=True)
class Problem:
    symptom: Symptom
    finding: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.finding} {self.cause} {self.remedy}"


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """`ok` is true if there are no `problems`. `cautions` say what the data cannot tell."""

    group_r_hat: float
    individual_r_hat: float
    ess_bulk: float  # the smallest over group parameters, like `ess_tail`
    ess_tail: float
    divergences: int
    saturated_trees: int
    tree_depth: int
    bfmi: float  # the smallest over chains
    problems: tuple[Problem, ...] = ()
    cautions: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    rival_modes: tuple[dict[str, Any], ...] = ()
    # R-hat, bulk ESS and tail ESS of each group parameter.
    by_parameter: dict[str, list[float]] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def outcome(self) -> Outcome:
        """R-hat's excess over 1 falls in proportion to the number of draws, as 1 / ESS does."""
        shortfall = max(
            SMALLEST_ESS / max(min(self.ess_bulk, self.ess_tail), 1),
            (self.group_r_hat - 1) / (GROUP_R_HAT - 1),
            (self.individual_r_hat - 1) / (INDIVIDUAL_R_HAT - 1),
        )
        return Outcome(shortfall, self.divergences, self.saturated_trees)

    def __repr__(self) -> str:
        verdict = (
            f"{'Converged' if self.ok else 'Not converged'}: R-hat {self.group_r_hat:.3f} (group) "
            f"and {self.individual_r_hat:.3f} (individuals), bulk ESS {self.ess_bulk:.0f}, "
            f"tail ESS {self.ess_tail:.0f}, {self.divergences} divergences, "
            f"tree depth {self.tree_depth}, E-BFMI {self.bfmi:.2f}."
        )
        return "\n".join([verdict, *(f"- {x}" for x in (*self.problems, *self.cautions))])


def labelled_draws(posterior: xr.Dataset, individual: bool) -> tuple[list[str], np.ndarray]:
    """The labels and (quantity, chain, draw) draws of the individual, or the group, quantities."""
    labels, draws = [], [np.empty((0, *(posterior.sizes[dim] for dim in SAMPLE)))]
    for name, variable in with_pairs(posterior).data_vars.items():
        if ("participant" in variable.dims) == individual:
            others = [variable[dim].values for dim in variable.dims[2:]]
            labels += [
                f"{name}[{', '.join(str(x[i]) for x, i in zip(others, index, strict=True))}]"
                if index
                else str(name)
                for index in np.ndindex(variable.shape[2:])
            ]
            draws.append(np.moveaxis(variable.values.reshape(*variable.shape[:2], -1), 2, 0))
    return labels, np.concatenate(draws)


def _r_hat(draws: np.ndarray) -> np.ndarray:
    """A quantity that never moves has not converged; a lone chain is judged by its halves."""
    if draws.shape[1] == 1:
        draws = draws[:, :, : draws.shape[2] // 2 * 2].reshape(len(draws), 2, -1)
    with np.errstate(all="ignore"):
        return np.nan_to_num(array_stats.rhat(draws), nan=np.inf, posinf=np.inf)


def convergence(posterior: xr.Dataset) -> dict[str, list[float]]:
    """R-hat, bulk ESS and tail ESS of each group quantity."""
    names, draws = labelled_draws(posterior, individual=False)
    bulk = np.nan_to_num(array_stats.ess(draws, method="bulk"))
    tail = np.nan_to_num(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)))
    return dict(zip(names, np.column_stack([_r_hat(draws), bulk, tail]).tolist(), strict=True))


def diagnose(posterior: xr.Dataset, statistics: xr.Dataset) -> Diagnostics:
    names, group = labelled_draws(posterior, individual=False)
    people_names, people = labelled_draws(posterior, individual=True)
    by_parameter, people_r_hat = convergence(posterior), _r_hat(people)
    r_hat, bulk, tail = np.array(list(by_parameter.values())).T
    energy = statistics["energy"].values
    bfmi = float((np.mean(np.diff(energy) ** 2, axis=1) / energy.var(axis=1)).min())
    divergences = int(statistics["diverging"].sum())
    saturated = int(statistics["reached_max_treedepth"].sum())

    problems = []
    if divergences:
        where = _where_divergent(names + people_names, group, people, statistics)
        problems.append(
            Problem(
                "divergences",
                f"{divergences} transitions diverged.",
                f"They lie where {where}, so the posterior has a cliff or a funnel there.",
                "Give that parameter a tighter prior, share or fix it, or estimate lapses.",
            )
        )
    if saturated:
        problems.append(
            Problem(
                "tree depth",
                f"{saturated} trajectories reached the depth limit.",
                f"Some parameters trade off almost exactly; {names[bulk.argmin()]} moves slowest.",
                "Fix one of them or give it a tighter prior.",
            )
        )
    for labels, values, limit in (
        (names, r_hat, GROUP_R_HAT),
        (people_names, people_r_hat, INDIVIDUAL_R_HAT),
    ):
        if values.max() > limit:
            worst = [labels[i] for i in np.argsort(-values)[:3] if values[i] > limit]
            problems.append(_disagreement(worst, values.max(), limit))
    smallest = np.minimum(bulk, tail)
    if smallest.min() < SMALLEST_ESS:
        problems.append(
            Problem(
                "few draws",
                f"{names[smallest.argmin()]} has an effective sample size of {smallest.min():.0f}, "
                f"below {SMALLEST_ESS}.",
                "The chains move slowly along it, or are too short.",
                "Ask for more draws, or give it a tighter prior.",
            )
        )
    if len(energy) < CHAINS:
        finding = f"Only {len(energy)} chains were run."
        cause = "Fewer than four cannot show that chains agree."
        problems.append(Problem("few chains", finding, cause, "Run four."))
    # Verdicts quote the first problem, and chains that disagree outweigh the rest.
    problems.sort(key=lambda problem: problem.symptom != "disagreement")
    low_bfmi = f"E-BFMI is {bfmi:.2f}, so the tails may be poorly explored."
    return Diagnostics(
        group_r_hat=float(r_hat.max()),
        individual_r_hat=float(people_r_hat.max()),
        ess_bulk=float(bulk.min()),
        ess_tail=float(tail.min()),
        divergences=divergences,
        saturated_trees=saturated,
        tree_depth=int(statistics["tree_depth"].max()),
        bfmi=bfmi,
        problems=tuple(problems),
        cautions=(low_bfmi,) if bfmi < SMALLEST_BFMI else (),
        by_parameter=by_parameter,
    )


def _disagreement(worst: list[str], r_hat: float, limit: float) -> Problem:
    finding = f"R-hat is above {limit} for {', '.join(worst)} (up to {r_hat:.3f})."
    if r_hat < limit + 0.07:
        return Problem("few draws", finding, "The chains are too short.", "Ask for more draws.")
    return Problem(
        "disagreement",
        finding,
        "The chains settled on different explanations of the same trials, or are too short.",
        "Share the parameter or tighten its prior; if a participant is named, check their trials.",
    )


def _where_divergent(
    labels: list[str], group: np.ndarray, people: np.ndarray, statistics: xr.Dataset
) -> str:
    """The quantity whose values at divergences are most unlike its values elsewhere."""
    diverged = statistics["diverging"].values
    shifts = np.concatenate(
        [
            (x[:, diverged].mean(axis=1) - x.mean(axis=(1, 2))) / (x.std(axis=(1, 2)) + 1e-300)
            for x in (group, people)
        ]
    )
    worst = np.abs(shifts).argmax()
    return f"{labels[worst]} is {'high' if shifts[worst] > 0 else 'low'}"
