"""Pool the draws of the group's modes by their masses, since chains would seldom cross over."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from bayeslearn.engine.bridge import Estimate, bridge
from bayeslearn.execution import in_threads

if TYPE_CHECKING:
    from bayeslearn.sampler.chains import Draws
    from bayeslearn.sampler.sampling import Sampled

_DRAWS, _PAIRS = 300, 8  # for a mode's mass: 9,600 evaluations, about a short fit's worth


class Pooled(NamedTuple):
    draws: Draws
    shares: np.ndarray  # of the draws, for each mode
    log_masses: list[Estimate]  # up to a constant


def pooled(runs: list[Sampled], have_converged: bool, rng: np.random.Generator) -> Pooled:
    """As many draws as the modes can supply in proportion, each mode's evenly spaced."""
    if len(runs) == 1:
        return Pooled(runs[0].draws, np.ones(1), [Estimate(0.0, 0.0)])
    masses = [log_mass(run, rng) for run in runs]
    masses = masses if have_converged else [x._replace(error=np.inf) for x in masses]
    shares, lengths = softmax([x.value for x in masses]), [x.draws.group.shape[1] for x in runs]
    total = (lengths / shares.clip(1e-9)).min()
    counts = (total * shares).round().astype(int)
    turns = rng.permutation(np.repeat(np.arange(len(runs)), counts))
    order = turns.argsort(kind="stable").argsort()  # which keeps each mode's draws in sequence

    def interleaved(*parts: np.ndarray) -> np.ndarray:
        pairs = zip(parts, counts, strict=True)
        return np.hstack([x[:, np.arange(n) * x.shape[1] // max(n, 1)] for x, n in pairs])[:, order]

    group, people, positions, statistics = zip(*(run.draws for run in runs), strict=True)
    merged = {name: interleaved(*(x[name] for x in statistics)) for name in statistics[0]}
    draws = type(runs[0].draws)(
        interleaved(*group), interleaved(*people), interleaved(*positions), merged
    )
    return Pooled(draws, counts / counts.sum(), masses)


def log_mass(run: Sampled, rng: np.random.Generator) -> Estimate:
    """Bridge the chains' positions to normal ones. Each person is averaged over further points, in
    opposite pairs: that keeps the integral, and takes out most of their maps' misfit."""
    density, positions = run.density, np.concatenate(run.draws.positions)
    split, people = density.group_size, run.draws.people.shape[2]
    centre, sd = positions[:, :split].mean(axis=0), positions[:, :split].std(axis=0)

    def log_ratio(case: tuple[np.ndarray, np.random.Generator]) -> float:
        (group, own), rng = np.split(case[0], [split]), case[1]
        z = np.vstack([own, rng.standard_normal((_PAIRS - 1, own.size))])
        points = [density.evaluate(np.append(group, x)) for x in (*z, *-z)]
        proposal = norm.logpdf([z, -z]).reshape(len(points), people, -1).sum(axis=2)
        weights = np.fmax([point.of_people for point in points] - proposal, -np.inf)
        of_group = points[0].of_group - norm.logpdf(group, centre, sd).sum()
        return of_group + logsumexp(weights, axis=0, b=1 / len(points)).sum()

    drawn = positions[np.linspace(0, len(positions) - 1, min(_DRAWS, len(positions)), dtype=int)]
    proposed = rng.standard_normal(drawn.shape)
    proposed[:, :split] = centre + sd * proposed[:, :split]
    cases = list(zip([*drawn, *proposed], rng.spawn(2 * len(drawn)), strict=True))
    ratios = np.fmax(list(in_threads(log_ratio, cases, run.mode.target.cores)), -np.inf)
    return bridge(*np.split(ratios, 2))
