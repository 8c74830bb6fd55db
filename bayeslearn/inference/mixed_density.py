"""One set of coordinates for several modes of the group, so that chains need not travel between.

This is the sum that `bayeslearn.engine.mixture` describes, taken over maps of the whole posterior.
"""

import numpy as np

from bayeslearn.inference.approximation import Approximation
from bayeslearn.inference.density import Density
from bayeslearn.inference.group_modes import regions


class MixedDensity:
    """As `Density`, at the cost of one evaluation for each mode."""

    def __init__(self, modes: list[Approximation], cores: int = 1) -> None:
        self._parts = [Density(x, cores, (regions(modes), k)) for k, x in enumerate(modes)]
        self.approximation, self.size = modes[0], self._parts[0].size
        self.rows = sum(part.rows for part in self._parts)

    def evaluate(self, position: np.ndarray) -> tuple:
        found = [part.evaluate(position) for part in self._parts]
        terms = np.array([x[0] if np.isfinite(x[0]) else -np.inf for x in found])
        total = np.logaddexp.reduce(terms)
        if not np.isfinite(total):
            return found[0]
        shares = np.exp(terms - total)
        # A map that has gone over a cliff has no share, and may have no gradient either.
        gradient = sum(share * x[1] for share, x in zip(shares, found, strict=True) if share > 0)
        return total, gradient, shares, found

    def draw(self, evaluated: tuple, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        _, _, shares, found = evaluated
        k = rng.choice(len(shares), p=shares)
        return self._parts[k].draw(found[k], rng)


AnyDensity = Density | MixedDensity


def density_of(modes: list[Approximation], cores: int = 1) -> AnyDensity:
    return Density(modes[0], cores) if len(modes) == 1 else MixedDensity(modes, cores)
