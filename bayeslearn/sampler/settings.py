"""The sampler's settings. The defaults are meant to be left alone."""

from dataclasses import dataclass

from bayeslearn.data.limits import within_limit
from bayeslearn.errors import check_count, check_share
from bayeslearn.sampler.constants import GRADIENTS_PER_DRAW, MOST_DRAWS

_RANGES = {"draws": (10, 25_000), "tune": (10, 25_000), "chains": (1, 64), "attempts": (1, 100)}


@dataclass(frozen=True)
class Settings:
    """`draws` and `tune` are per chain, in the first of at most `attempts` attempts."""

    draws: int = 400
    tune: int = 60
    chains: int = 4
    target_accept: float = 0.8
    attempts: int = 24

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            check_count(name, getattr(self, name), least)
            within_limit(name, getattr(self, name), most, name, "Ask for fewer.")
        check_share("target_accept", self.target_accept)

    @property
    def most_draws(self) -> int:
        return max(MOST_DRAWS, 2 * self.draws)

    @property
    def most_gradients(self) -> int:
        """No attempt starts once this many have been spent."""
        return GRADIENTS_PER_DRAW * self.chains * self.most_draws
