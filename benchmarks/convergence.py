"""Fit with default settings, and print whether and how cheaply each fit converged.

python benchmarks/convergence.py hddm-pst:delta-diffusion chow-3:distributed --seeds 1 2 3

Without cases it runs every real data set and both papers' designs, which takes over an hour a seed.
"""

import argparse
import json
import time

from datasets import load

import bayeslearn as bl
from bayeslearn.data.derived import select
from bayeslearn.data.trials import as_coded

CASES = [
    *(
        f"{data}:delta-diffusion{variant}"
        for data in ("weather-prediction", "miletic2021", "hddm-pst")
        for variant in ("-basic", "", "-discount")
    ),
    *(f"rouhani2021:{learner}+rounding" for learner in ("simple-delta", "distributed")),
    "hddm-pst:q-diffusion",
    "reversal3-zorowitz2023:q-choice+loss_rate",
    "twostep-zorowitz2023:two-step",
    "fontanesi2019:q-diffusion+loss_rate",
    "sewell2019:delta-diffusion",
    "chow-4:distributed",
]


def measure(data, model, seed, cores=1):
    """(the fit, its figures). CPU time covers all of `fit`, from adaptation to diagnostics."""
    trials = load(data, model, seed)
    few = select(
        as_coded(trials, bl.model(model).kind), [0, 1]
    )  # so that no time goes on compiling
    bl.fit(model, few, seed=seed, draws=10, tune=10, chains=1, attempts=1, progress=False)
    began = time.process_time()
    fit = bl.fit(model, trials, seed=seed, cores=cores, progress=False)
    seconds, found = time.process_time() - began, fit.diagnostics
    sampled = {k: x for k, x in found.by_parameter.items() if k != "drift_reached_group"}
    ess = min(bulk for _, bulk, _ in sampled.values())
    gradients = sum(attempt.gradients for attempt in found.attempts)
    return fit, {
        "data": data,
        "model": fit.model.name,
        "seed": seed,
        "converged": found.ok,
        "cpu_s": round(seconds, 1),
        "ess": round(ess),
        "slowest": min(sampled, key=lambda name: sampled[name][1]),
        "ess_per_1000_gradients": round(1000 * ess / gradients, 1),
        "ess_per_cpu_s": round(ess / seconds, 2),
        "likelihoods_per_person": round(found.attempts[-1].likelihoods_per_person, 2),
        "attempts": [f"{x.action} ({x.gradients})" for x in found.attempts],
        "problems": [problem.finding for problem in found.problems],
        "rival_modes": found.rival_modes,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="DATA:MODEL")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--save", metavar="DIR")
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        for case in arguments.cases:
            data, model = case.split(":")
            fit, figures = measure(data, model, seed, arguments.cores)
            print(json.dumps(figures), flush=True)
            if arguments.save:
                fit.save(f"{arguments.save}/{data[0]}-{model}-{seed}.nc")
