"""Correlations and reliabilities: their coverage and bias, and what they cost on real data.

python benchmarks/individual_differences.py coverage --out FOLDER [--replicates 100]
python benchmarks/individual_differences.py retest
python benchmarks/individual_differences.py correlated [--seed 1]
"""

import argparse
import time
from itertools import combinations

import numpy as np
import pandas as pd
from datasets import FILES, SHARED

import bayeslearn as bl
from bayeslearn.data.derived import select

PAIR = ("drift", "boundary")
RELIABILITY, CORRELATION = 0.6, 0.4
QUIET = {"cores": 1, "progress": False}


def coverage(flags):
    """One set of simulated retests serves for both: parameters correlate within each session."""
    fixed = {"non_decision": 0.3, "lapse": 0}  # the cheapest model that has two parameters
    model = bl.model("ddm", fixed=fixed, retest="session", correlated=True)
    matrix = np.kron([[1, CORRELATION], [CORRELATION, 1]], [[1, RELIABILITY], [RELIABILITY, 1]])
    truth = {"drift": 1, "drift_spread": 0.5, "boundary": 1.5, "boundary_spread": 0.2}
    truth["correlation"], size = matrix, {"participants": 100, "trials": 20}
    running = {"seed": flags.seed, "out": flags.out, "workers": flags.workers, "progress": False}
    result = bl.recover(
        model, "reversal", flags.replicates, method="both", truth=truth, **size, **running
    )
    rows = result.estimates
    alone = rows.query("method == 'ml' and level == 'individual'")
    alone = alone.pivot(index=["replicate", "participant"], columns="quantity")
    points, errors = alone["estimate"], alone["estimate"] - alone["true"]
    names = [f"{name}[session={session}]" for name in PAIR for session in (1, 2)]
    pairs = {f"correlation[{', '.join(pair)}]": pair for pair in combinations(names, 2)}

    table = {}
    for quantity, (one, other) in pairs.items():
        own = rows[rows["quantity"] == quantity]
        true = own["true"].iloc[0]
        estimates = {"posterior median": own["estimate"]} | {
            f"ML, {method}": points.groupby("replicate")[one].corr(points[other], method=method)
            for method in ("pearson", "spearman")
        }
        table[quantity] = {
            "true": f"{true:g}",
            "90% intervals that cover": f"{own['true'].between(own.lower, own.upper).sum()}",
            "ML errors' correlation": f"{errors[one].corr(errors[other], method='spearman'):.2f}",
            "intervals' mean width": f"{(own.upper - own.lower).mean():.2f}",
        } | {
            f"bias (SE): {k}": f"{x.mean() - true:.3f} ({x.sem():.3f})"
            for k, x in estimates.items()
        }
    print(f"Simulated data: {result.design}. {result.replicates}")
    print(f"{result.replicates.status['seconds'].mean():.1f} CPU seconds a replicate.")
    print(pd.DataFrame(table).T.to_string())


def timed_fit(model, trials, seed):
    few = select(trials.coded("choice"), range(3))
    bl.fit(model, few, draws=10, tune=10, attempts=1, **QUIET)  # so that no compiling is timed
    began = time.process_time()
    fit = bl.fit(model, trials, seed=seed, **QUIET)
    gradients = sum(attempt.gradients for attempt in fit.diagnostics.attempts)
    print(f"{time.process_time() - began:.0f} CPU seconds, {gradients:,} gradients")
    print(*fit.diagnostics.attempts, fit, sep="\n", flush=True)
    return fit


def retest(flags):
    columns = {"cue": "pair", "reward": "outcome", "forgone": "outcome_unchosen", "rt": None}
    trials = bl.read_trials(SHARED / "data/retest-vrizzi2025/trials.csv", columns)
    fit = timed_fit(bl.model("q-choice", retest="session"), trials, flags.seed)
    print(fit.summary("reliability").round(3).to_string())


def correlated(flags):
    path, columns = FILES["twostep-zorowitz2023"]
    trials = bl.read_trials(SHARED / path, columns, keep={"subject": range(1, 201)})
    timed_fit("two-step", trials, flags.seed)
    fit = timed_fit(bl.model("two-step", correlated=True), trials, flags.seed)
    print(fit.summary("correlations").round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    studies = {study.__name__: study for study in (coverage, retest, correlated)}
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--out", help="a folder that keeps replicates, so that a run can resume")
    flags = parser.parse_args()
    studies[flags.study](flags)
