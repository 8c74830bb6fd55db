"""One person's likelihood with their own coefficients θ integrated out, for each group draw φ:

p(y | φ) = ∫ p(y | θ) Normal(θ; centres, spreads) dθ
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri_exp, softmax
from scipy.stats import norm

from bayeslearn.comparison.proposal import Mixture, fit_proposal, log_mean_exp
from bayeslearn.inference.likelihood import Likelihood

_ROUNDS = (1000, 2000, 4000)  # points in each try
_ENOUGH_POINTS = 150  # effective ones, after which there is no further try
_FRESH_POINTS = 7  # for each group draw, where points cannot be reused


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

    def log_likelihood(self, coefficients: np.ndarray) -> np.ndarray:
        values = self.likelihood.totals(coefficients, np.full(len(coefficients), self.index))
        # A t distribution's far tail reaches values that overflow, and that the prior rules out.
        return np.where(np.isfinite(values), values, -np.inf)

    def unlimited_draws(self, rng: np.random.Generator) -> np.ndarray:
        """A posterior shows s_t or T_er held at its limit. Beyond it the likelihood is flat, so
        the coefficient that was sampled follows its prior there, and is drawn again."""
        likelihood, limit, draws = self.likelihood, self.likelihood.program.limit, self.draws.copy()
        name = list(likelihood.kernel_parameters)[int(limit[0])] if limit.size else None
        if name not in likelihood.columns or name in likelihood.model.effects:
            return draws
        k, side = likelihood.columns[name].start, np.sign(limit[2])
        nudged = draws + 1e-6 * side * np.eye(likelihood.size)[k]
        used = likelihood.values(nudged, np.full(len(draws), self.index), True)[int(limit[0])]
        held = side * (likelihood.parameters[name].to_link(used) - draws[:, k]) < 1e-7
        centre, spread = self.centres[held, k], self.spreads[held, k]
        if spread.any():
            beyond = norm.logsf(side * (draws[held, k] - centre) / spread)
            standard = -ndtri_exp(beyond - rng.exponential(size=len(beyond)))
            draws[held, k] = centre + side * spread * standard
        return draws


def _population(centres: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of a new person's coefficients."""
    return centres.mean(axis=0), np.sqrt(centres.var(axis=0) + (spreads**2).mean(axis=0))


def with_common_points(person: Person, kept: np.ndarray, rng: np.random.Generator) -> Marginal:
    """For the `kept` draws, when no coefficient is shared. The person's likelihood then does not
    depend on the group, so one set of points is evaluated and reweighted for every draw."""
    draws, population = person.unlimited_draws(rng), _population(person.centres, person.spreads)
    for count in _ROUNDS:
        proposal = fit_proposal(draws, *population)
        points = proposal.draw(count, rng)
        log_likelihood, shares = _reweighted(person, kept, proposal, points)
        effective = 1 / (shares @ shares)
        if effective >= _ENOUGH_POINTS:
            break
        # Flattened weights move the next proposal towards what this one lacked.
        flattened = shares**0.7 / (shares**0.7).sum()
        draws = np.vstack([draws, points[rng.choice(count, len(draws), p=flattened)]])
    return Marginal(log_likelihood, 1 / effective - 1 / count, effective)


def _reweighted(
    person: Person, kept: np.ndarray, proposal: Mixture, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """log p(y | φ) for each draw, and each point's share in the leave-one-out estimate."""
    own = (person.log_likelihood(points) - proposal.log_density(points)).clip(-1e30)
    top, middle = own.max(), person.draws.mean(axis=0)
    points, centres = points - middle, person.centres[kept] - middle
    precisions = person.spreads[kept] ** -2
    # The (draw, point) normal exponents are one matrix product. Centred, they need only single
    # precision, whose exp is several times as fast.
    by_draw = np.column_stack([-precisions / 2, precisions * centres, np.ones(len(centres))])
    by_point = np.column_stack([points**2, points, (own - top).clip(-1e30)])
    weights = by_draw.astype(np.float32) @ by_point.astype(np.float32).T
    largest = weights.max(axis=1)
    weights -= largest[:, None]
    np.exp(np.maximum(weights, -50, out=weights), out=weights)  # subnormal numbers are slow
    sums = weights.sum(axis=1).astype(float)
    heights = (np.log(precisions / (2 * np.pi)) - precisions * centres**2).sum(axis=1) / 2
    log_likelihood = top + heights + largest + np.log(sums / len(points))
    left_out = np.maximum(softmax(-log_likelihood) / sums, 1e-15)
    shares = (left_out.astype(np.float32) @ weights).astype(float)
    return log_likelihood, shares / shares.sum()


def with_fresh_points(person: Person, kept: np.ndarray, rng: np.random.Generator) -> Marginal:
    """For the `kept` draws, when the likelihood changes with shared coefficients.

    Each draw gets a few points of its own, and one of them is the person's posterior draw. That
    makes the reciprocal of the estimate, which is the weight that leaves the person out, unbiased
    however few the points. The proposal is fitted to the other draws.
    """
    varies = person.spreads[0] > 0
    if not varies.any():
        return Marginal(person.log_likelihood(person.centres[kept]))
    draws, others = person.unlimited_draws(rng)[:, varies], ~kept
    shared = person.centres[:, ~varies] - person.centres[:, ~varies].mean(axis=0)
    shifts = shared @ np.linalg.lstsq(shared[others], (draws - draws.mean(axis=0))[others])[0]
    centres, spreads = person.centres[:, varies], person.spreads[:, varies]
    proposal = fit_proposal((draws - shifts)[others], *_population(centres, spreads))

    count = int(kept.sum())
    residuals = np.vstack([(draws - shifts)[kept], proposal.draw(_FRESH_POINTS * count, rng)])
    points = residuals.reshape(-1, count, residuals.shape[1]) + shifts[kept]
    coefficients = np.tile(person.centres[kept], (len(points), 1))
    coefficients[:, varies] = points.reshape(residuals.shape)
    ratios = person.log_likelihood(coefficients) - proposal.log_density(residuals)
    priors = norm.logpdf(points, centres[kept], spreads[kept]).sum(axis=2)
    return Marginal(log_mean_exp(ratios.reshape(-1, count) + priors, 0))
