"""Time and peak memory of comparing two large fits, on one core.

    python benchmarks/comparison_scale.py [--trials 20000 200000] [--per-person 200] [--loo-only]

Nothing is sampled: the trials are simulated and the draws are synthetic, scattered around the
values that generated the trials. Sampling time is therefore an estimate, from the cost of a
gradient and the number of gradients that a draw takes. Each size runs in a process of its own.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import xarray as xr

import bayeslearn as bl
from bayeslearn.catalogue.population import Population
from bayeslearn.inference.likelihood import bind
from bayeslearn.results.diagnostics import Diagnostics
from bayeslearn.results.posterior import named_draws
from bayeslearn.sampler.settings import Settings

MODELS = ("delta-diffusion-basic", "delta-diffusion-linear")
NO_VARIABILITY = {"drift_sd": 0, "non_decision_range": 0}
CHAINS, DRAWS = 4, 1000
SECONDS_PER_TRIAL_AND_GRADIENT, GRADIENTS = 25e-9, 80_000


def synthetic_fit(name, trials, rng):
    likelihood = bind(bl.model(name, fixed=NO_VARIABILITY), trials)
    population, people = Population(likelihood), len(likelihood.people)
    typical = [likelihood.parameters[x] for x in likelihood.columns]
    centre = np.array([x.to_link(x.typical[0] or x.prior.median) for x in typical])
    spread = np.array([x.typical[1] or x.prior.spread for x in typical])
    noise = rng.standard_normal((2, CHAINS, DRAWS, likelihood.size)) / np.sqrt(people)
    own = rng.normal(centre, spread, (CHAINS, DRAWS, people, likelihood.size))
    means, spreads = centre + spread * noise[0], spread * np.exp(noise[1] / 2)
    posterior = named_draws(
        population, population.pack(means, spreads[..., population.individual]), own
    )
    trace = xr.DataTree.from_dict({"posterior": posterior})
    diagnostics = Diagnostics(1.0, 1.0, CHAINS * DRAWS, CHAINS * DRAWS, 0, 0, 0, 1.0)
    return bl.Fit(likelihood.model, likelihood.trials, trace, diagnostics, 1, Settings(DRAWS), {})


def simulated_fits(count, per_person):
    size = {"participants": count // per_person, "trials": per_person}
    same = dict.fromkeys(bl.model(MODELS[0]).parameters(), 0)
    trials = bl.read_trials(bl.simulate(MODELS[0], "sewell2019", spreads=same, seed=1, **size))
    return [synthetic_fit(name, trials, np.random.default_rng(1)) for name in MODELS]


def measure(count, per_person, loo_only):
    options = {"bic": False, "cores": 1}
    bl.compare(simulated_fits(40, 20), **options)  # loads the machine code
    fits, start = simulated_fits(count, per_person), time.process_time()
    comparison = bl.compare(
        fits, new_participant=False, marginal_likelihood=False, sensitivity=False, **options
    )
    loo = time.process_time() - start
    sampling = len(fits) * count * GRADIENTS * SECONDS_PER_TRIAL_AND_GRADIENT
    line = (
        f"{count:,} simulated trials x {CHAINS * DRAWS:,} synthetic draws, two fits: "
        f"LOO and WAIC {loo:.1f} s ({1e6 * loo / count:.0f} µs a trial; "
        f"{loo / sampling:.0%} of an estimated {sampling:,.0f} s of sampling)"
    )
    if not loo_only:
        bl.compare(fits, **options)
        line += f", new participant and sensitivity {time.process_time() - start - loo:.1f} s"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # KiB on Linux
    weights = ", ".join(f"{x:.3f}" for x in comparison.table["weight"])
    return f"{line}, peak {peak:.2f} GB, stacking weights {weights}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--per-person", type=int, default=200)
    parser.add_argument("--loo-only", action="store_true")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for count in arguments.trials:
            print(pool.submit(measure, count, arguments.per_person, arguments.loo_only).result())
