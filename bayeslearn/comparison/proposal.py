"""An importance proposal for one person: a mixture of t distributions fitted to their draws.

Several components follow bends and second modes. The tails, and a defensive component as wide as
the population, cover what the draws missed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, softmax

_FREEDOM, _DEFENSIVE_SHARE = 6.0, 0.05
_MOST_COMPONENTS, _DRAWS_PER_DIMENSION, _MOST_DRAWS, _STEPS = 4, 25, 1000, 8


def log_mean_exp(values: np.ndarray, axis: int) -> np.ndarray:
    """SciPy's `logsumexp` takes several times as long on arrays this small."""
    top = values.max(axis=axis, keepdims=True).clip(-1e300)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).mean(axis=axis)) + top.squeeze(axis)


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: np.ndarray
    centres: np.ndarray  # (component, dimension)
    roots: np.ndarray  # Cholesky factors of the scale matrices

    def log_terms(self, points: np.ndarray) -> np.ndarray:
        """(component, point) logs of share x density."""
        size = points.shape[1]
        standard = np.linalg.inv(self.roots) @ (points.T - self.centres[:, :, None])
        heights = (
            np.log(self.shares / np.linalg.diagonal(self.roots).prod(axis=1))
            + gammaln((_FREEDOM + size) / 2)
            - gammaln(_FREEDOM / 2)
            - size / 2 * np.log(_FREEDOM * np.pi)
        )
        distances = np.einsum("cdp,cdp->cp", standard, standard)
        return heights[:, None] - (_FREEDOM + size) / 2 * np.log(1 + distances / _FREEDOM)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return log_mean_exp(self.log_terms(points), 0) + np.log(len(self.shares))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        which = rng.choice(len(self.shares), count, p=self.shares)
        standard = rng.standard_normal((count, self.centres.shape[1]))
        standard /= np.sqrt(rng.chisquare(_FREEDOM, (count, 1)) / _FREEDOM)
        return self.centres[which] + np.einsum("pij,pj->pi", self.roots[which], standard)


def fit_proposal(
    draws: np.ndarray, population_mean: np.ndarray, population_sd: np.ndarray
) -> Mixture:
    """Fitted to (draw, dimension) values by a few steps of expectation-maximisation."""
    draws = draws[:: -(-len(draws) // _MOST_DRAWS)]
    count, size = draws.shape
    components = int(np.clip(count // (_DRAWS_PER_DIMENSION * size), 1, _MOST_COMPONENTS))
    overall = np.atleast_2d(np.cov(draws.T)) + np.diag(1e-8 * population_sd**2)
    # Bends and modes lie mostly along the longest axis, so the components start as slices of it.
    scaled = draws / population_sd
    axis = np.linalg.eigh(overall / np.outer(population_sd, population_sd))[1][:, -1]
    slices = (scaled @ axis).argsort().argsort() * components // count
    membership = np.eye(components)[:, slices]
    for _ in range(_STEPS if components > 1 else 1):
        counts = membership.sum(axis=1) + 1e-9
        centres = membership @ draws / counts[:, None]
        offsets = draws.T - centres[:, :, None]
        # A little of the overall covariance keeps a component from collapsing.
        scatter = (offsets * membership[:, None]) @ offsets.mT + 0.2 * overall
        roots = np.linalg.cholesky(scatter / (counts + 0.2)[:, None, None])
        mixture = Mixture(counts / counts.sum(), centres, roots)
        membership = softmax(mixture.log_terms(draws), axis=0)
    return Mixture(
        np.append(mixture.shares * (1 - _DEFENSIVE_SHARE), _DEFENSIVE_SHARE),
        np.vstack([mixture.centres, population_mean]),
        np.concatenate([mixture.roots, np.diag(population_sd)[None]]),
    )
