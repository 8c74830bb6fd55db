"""How much faster one chain runs when its likelihoods are shared between two cores.

python benchmarks/spare_cores.py D2:delta-diffusion D3:distributed
"""

import sys

import numpy as np
from datasets import load

from bayeslearn.fitting import target_of
from bayeslearn.inference.likelihood import bind
from bayeslearn.sampler.adaptation import adapt
from bayeslearn.sampler.chains import Chains
from bayeslearn.sampler.density import Density
from bayeslearn.sampler.policy import Plan


def ms_per_gradient(modes, cores):
    """By the clock, and with the sampler's own work."""
    plan, rngs = Plan("sampling", 30, 150, 0.85), [np.random.default_rng(1)]
    with Chains(Density(modes[0], cores=cores), plan, rngs, 1, lambda *progress: None) as chain:
        _, attempt = chain.draw(plan)
        return 1e3 * attempt.seconds / attempt.gradients


if __name__ == "__main__":
    for case in sys.argv[1:]:
        data, model = case.split(":")
        modes, _ = adapt(target_of(bind(model, load(data, model))), np.random.default_rng(0))
        one, two = (ms_per_gradient(modes, cores) for cores in (1, 2))
        print(f"{case}: {one:.2f} ms a gradient on one core, {two:.2f} on two: {one / two:.2f}x")
