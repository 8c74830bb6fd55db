"""The sampler's settings. The defaults are meant to be left alone."""

from dataclasses import dataclass

import numpy as np

from bayeslearn.errors import check_count, check_share


@dataclass(frozen=True)
class Settings:
    """`draws` and `tune` are per chain, in the first of at most `attempts` attempts."""

    draws: int = 300
    tune: int = 120
    chains: int = 4
    target_accept: float = 0.85
    attempts: int = 16

    def __post_init__(self) -> None:
        for name, least in (("draws", 10), ("tune", 10), ("chains", 1), ("attempts", 1)):
            check_count(name, getattr(self, name), least)
        check_share("target_accept", self.target_accept)

    @property
    def most_draws(self) -> int:
        return max(4000, 2 * self.draws)

    @property
    def most_gradients(self) -> int:
        """No attempt starts once this many have been spent."""
        return 40 * self.chains * self.most_draws


def chosen_seed(seed: int | None) -> int:
    """The seed given, or else a fresh one, so that it can be recorded."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    check_count("seed", seed, 0)
    return int(seed)
