"""One person's likelihood with their own coefficients θ integrated out, for each group draw φ:

p(y | φ) = ∫ p(y | θ) Normal(θ; centres, covariance) dθ

It is estimated by importance sampling, and one of the points is always the θ that was sampled
along with φ. That makes the estimate's reciprocal, the weight that leaves the person out, unbiased
however few the points. Without it, draws with a small spread, which few points come near, would
get far too much weight.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri_exp, softmax
from scipy.stats import norm

from bayeslearn.catalogue.population import Normal
from bayeslearn.comparison.proposal import fit_proposal, log_mean_exp
from bayeslearn.inference.likelihood import Likelihood

_ROUNDS = (600, 1500, 4000)  # points in each try
_ENOUGH_POINTS = 150  # effective ones, after which there is no further try
_RESAMPLED_POINTS = 3  # for each group draw, where coefficients are shared


@dataclass(frozen=True, eq=False)
class Marginal:
    log_likelihood: np.ndarray  # for each group draw
    # Of the points that all draws have in common: the variance that they add to the person's
    # score, and their effective number. 0 and NaN if there are none.
    variance: float = 0.0
    effective_points: float = np.nan


@dataclass(frozen=True, eq=False)
class Person:
    """`draws`, `centres` and `spreads` are (draw, coefficient), from the same posterior draws."""

    likelihood: Likelihood
    index: int
    draws: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    decorrelation: np.ndarray  # for each draw, as in `bayeslearn.catalogue.population.Normal`

    def log_likelihood(self, coefficients: np.ndarray) -> np.ndarray:
        values = self.likelihood.totals(coefficients, np.full(len(coefficients), self.index))
        # A t distribution's far tail reaches values that overflow, and that the prior rules out.
        return np.where(np.isfinite(values), values, -np.inf)

    def unlimited_draws(self, rng: np.random.Generator) -> np.ndarray:
        """A fit of format 1 has s_t or T_er only as held at its limit. Beyond it the likelihood is
        flat, so the coefficient that was sampled follows its prior there, and is drawn again."""
        likelihood, limit, draws = self.likelihood, self.likelihood.program.limit, self.draws.copy()
        name = list(likelihood.kernel_parameters)[int(limit[0])] if limit.size else None
        if name not in likelihood.columns or name in likelihood.model.effects:
            return draws
        k, side = likelihood.columns[name].start, np.sign(limit[2])
        nudged = draws + 1e-6 * side * np.eye(likelihood.size)[k]
        used = likelihood.values(nudged, np.full(len(draws), self.index), True)[int(limit[0])]
        edge = likelihood.parameters[name].to_link(used)
        held = side * (edge - draws[:, k]) < 1e-7
        if self.spreads[held, k].any():
            spreads = np.where(self.spreads[held] > 0, self.spreads[held], np.inf)
            root = self.decorrelation[held] / spreads[:, None]
            precision = np.vecmat(
                root[:, :, k], root
            )  # its row k gives k's prior, given the others
            spread = precision[:, k] ** -0.5
            centre = draws[held, k] - spread**2 * np.vecdot(precision, (draws - self.centres)[held])
            beyond = norm.logsf(side * (edge[held] - centre) / spread)
            standard = -ndtri_exp(beyond - rng.exponential(size=len(beyond)))
            draws[held, k] = centre + side * spread * standard
        return draws


@dataclass(frozen=True, eq=False)
class _Cloud:
    """The points that all draws have in common, and after them each draw's sampled point."""

    points: np.ndarray
    values: np.ndarray  # their log-likelihoods
    weights: np.ndarray  # (draw, common point)
    sampled_share: np.ndarray  # of each draw's weight

    def resample(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Sets of a point for each draw: the sampled one, then some picked by their weights."""
        draws, common = self.weights.shape
        sampled, running = common + np.arange(draws), self.weights.cumsum(axis=1)
        sets = [sampled]
        for which, where in rng.random((_RESAMPLED_POINTS, 2, draws)):
            picked = (running < (where * running[:, -1])[:, None]).sum(axis=1)
            sets.append(np.where(which < self.sampled_share, sampled, picked))
        return sets


def integrate(person: Person, rng: np.random.Generator) -> Marginal:
    varies = person.spreads[0] > 0
    if not varies.any():
        return Marginal(person.log_likelihood(person.centres))
    draws = person.unlimited_draws(rng)
    if varies.all():
        normal = Normal(person.centres, person.spreads, person.decorrelation)
        return _reweight(person.log_likelihood, draws, normal, rng)[0]

    # The likelihood also changes with the shared coefficients. Integrate with those at their mean,
    # then correct each draw by the likelihood ratio at a few resampled points. `moves` takes a
    # point from the mean to a draw's shared values, along the line on which the person follows.
    draws[:, ~varies] = person.centres[:, ~varies]
    mean = draws.mean(axis=0)
    shared = (draws - mean)[:, ~varies]
    moves = shared @ np.linalg.lstsq(shared, draws - mean)[0]

    def log_likelihood(points: np.ndarray, move: np.ndarray | float = 0.0) -> np.ndarray:
        coefficients = np.tile(mean, (len(points), 1))
        coefficients[:, varies] = points
        return person.log_likelihood(coefficients + move)

    def stand_in(points: np.ndarray) -> np.ndarray:
        # With lapse fixed at 0, the mean can rule out a point that some draws allow.
        values = log_likelihood(points)
        return np.where(values > -np.inf, values, values.max() - 20)

    sampled, centres = (draws - moves)[:, varies], (person.centres - moves)[:, varies]
    normal = Normal(
        centres, person.spreads[:, varies], person.decorrelation[:, varies][..., varies]
    )
    marginal, cloud = _reweight(stand_in, sampled, normal, rng)
    ratios = [log_likelihood(cloud.points[x], moves) - cloud.values[x] for x in cloud.resample(rng)]
    correction = log_mean_exp(np.stack(ratios), 0)
    return replace(marginal, log_likelihood=marginal.log_likelihood + correction)


def _reweight(
    log_likelihood: Callable[[np.ndarray], np.ndarray],
    sampled: np.ndarray,
    normal: Normal,
    rng: np.random.Generator,
) -> tuple[Marginal, _Cloud]:
    """The likelihood does not depend on the group, so one set of points serves every draw."""
    centres, spreads, _ = normal
    population = centres.mean(axis=0), np.sqrt(centres.var(axis=0) + (spreads**2).mean(axis=0))
    guide, at_sampled = sampled, log_likelihood(sampled)
    standard = np.matvec(normal.inverse_root, sampled - centres)
    joint = at_sampled + (
        norm.logpdf(standard) + np.log(np.linalg.diagonal(normal.inverse_root))
    ).sum(axis=1)
    for count in _ROUNDS:
        proposal = fit_proposal(guide, *population)
        points = proposal.draw(count, rng)
        values = log_likelihood(points)
        ratios = values - proposal.log_density(points)
        weights, log_scales = _weights(ratios, points, normal)
        log_sampled = joint - proposal.log_density(sampled)
        log_sums = np.logaddexp(log_scales + np.log(weights.sum(axis=1)), log_sampled)
        # Each point's share in the leave-one-out estimate.
        by_draw = np.maximum(softmax(-log_sums) * np.exp(log_scales - log_sums), 1e-15)
        shares = (by_draw.astype(np.float32) @ weights).astype(float)
        effective = shares.sum() ** 2 / (shares @ shares)
        if effective >= _ENOUGH_POINTS:
            break
        # Flattened weights move the next proposal towards what this one lacked.
        flattened = shares**0.7 / (shares**0.7).sum()
        guide = np.vstack([guide, points[rng.choice(count, len(guide), p=flattened)]])
    everything = np.vstack([points, sampled]), np.concatenate([values, at_sampled])
    return (
        Marginal(log_sums - np.log(count + 1), count * shares.var(), effective),
        _Cloud(*everything, weights, np.exp(log_sampled - log_sums)),
    )


def _weights(
    log_ratios: np.ndarray, points: np.ndarray, normal: Normal
) -> tuple[np.ndarray, np.ndarray]:
    """(draw, point) ratio x normal density, over each draw's largest; and the logs of those."""
    top, middle = log_ratios.max(), np.median(points, axis=0)
    points, centres = points - middle, normal.centres - middle
    # The exponents are one matrix product. Centred, they need only single precision, whose exp is
    # several times as fast.
    precisions = normal.precision
    (i, j), pulls = precisions.any(axis=0).nonzero(), np.matvec(precisions, centres)
    by_draw = np.column_stack([-precisions[:, i, j] / 2, pulls, np.ones(len(centres))])
    by_point = np.column_stack(
        [points[:, i] * points[:, j], points, (log_ratios - top).clip(-1e30)]
    )
    weights = by_draw.astype(np.float32) @ by_point.astype(np.float32).T
    largest = weights.max(axis=1)
    weights -= largest[:, None]
    np.exp(np.maximum(weights, -50, out=weights), out=weights)  # subnormal numbers are slow
    diagonal = np.linalg.diagonal(normal.inverse_root)
    heights = (np.log(diagonal**2 / (2 * np.pi)) - pulls * centres).sum(axis=1) / 2
    return weights, top + heights + largest
