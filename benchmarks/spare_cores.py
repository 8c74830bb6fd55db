"""How much faster one chain runs when its likelihoods are shared between two cores.

python benchmarks/spare_cores.py D2:delta-diffusion D3:distributed
"""

import sys
import time

import numpy as np
from datasets import load

from bayeslearn.inference.chains import Chains
from bayeslearn.inference.density import Density
from bayeslearn.inference.hierarchy import Hierarchy
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.modes import approximate


def ms_per_gradient(approximation, cores):
    """By the clock, and with the sampler's own work."""
    with Chains(Density(approximation, cores), np.random.default_rng(1), 1, 30, 0.85) as chain:
        began = time.perf_counter()
        chain.draw(150, 1, lambda made: None)
        return 1e3 * (time.perf_counter() - began) / chain.gradients


if __name__ == "__main__":
    for case in sys.argv[1:]:
        data, model = case.split(":")
        hierarchy = Hierarchy(bind(model, load(data, model)))
        approximation, _ = approximate(hierarchy, np.random.default_rng(0))
        one, two = (ms_per_gradient(approximation, cores) for cores in (1, 2))
        print(f"{case}: {one:.2f} ms a gradient on one core, {two:.2f} on two: {one / two:.2f}x")
