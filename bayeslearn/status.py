"""How a trial enters the likelihood. Plain integers, because kernels read them."""

UNSCORED = 0
SCORED = 1
SLOW = 2  # censored: no response by the recorded time
FAST = 3  # censored: some response before the recorded time
# Kernels alone see these: no go by the deadline, with go as the upper or the lower bound.
NOT_UPPER, NOT_LOWER = 4, 5
