"""Every random result records the seed that would give it again."""

import numpy as np

from bayeslearn.errors import check_count


def chosen_seed(seed: int | None) -> int:
    """The seed given, or else a fresh one, so that it can be recorded."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    check_count("seed", seed, 0)
    return int(seed)
