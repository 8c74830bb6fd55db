"""Time every feature through the API and through the command, on simulated data.

    python benchmarks/features.py --people 8 --trials 100

Times are CPU seconds on one core. Memory is the process's peak so far, in MB.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import bayeslearn as bl
from bayeslearn.classical.maximum_likelihood import of_fit
from bayeslearn.inference.likelihood import bind

MODEL = "delta-diffusion-basic"


def show(name, seconds, kilobytes):
    print(f"| {name} | {seconds:.3g} | {kilobytes / 1024:.0f} |", flush=True)


def timed(name, work):
    began = time.process_time()
    result = work()
    show(name, time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return result


def command(*arguments):
    call = [sys.executable, "-m", "bayeslearn", *map(str, arguments)]
    with subprocess.Popen(call, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    name = f"`bayeslearn {arguments[0]}`" + f" (exit {os.waitstatus_to_exitcode(status)})" * bool(
        status
    )
    show(name, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def through_the_command(data, size):
    """Run first: a child's peak memory starts from its parent's."""
    command("--help")
    command("models")
    command("simulate", "--model", MODEL, "sewell2019", "--seed", 1, *size, "--out", data)
    command("check", data)


def through_the_api(data, folder, size):
    tiny = bl.simulate(MODEL, "sewell2019", seed=2, participants=2, trials=20)
    timed(
        "start-up (a tiny first fit)",
        lambda: bl.fit(MODEL, tiny, draws=10, attempts=1, progress=False),
    )
    timed("simulate", lambda: bl.simulate(MODEL, "sewell2019", seed=1, **size))
    trials = timed("read_trials", lambda: bl.read_trials(data))
    likelihood = bind(MODEL, trials)
    start = likelihood.start()
    timed("100 gradients", lambda: [likelihood.with_gradient(start) for _ in range(100)])
    fit = timed("fit", lambda: bl.fit(MODEL, trials, seed=1, cores=1, progress=False))
    gradients = np.sum([attempt.gradients for attempt in fit.diagnostics.attempts])
    print(f"| (converged: {fit.diagnostics.ok}; {gradients} gradients) | | |")
    timed("LOO and WAIC", lambda: fit.scores("trial_terms", 1))
    timed("maximum likelihood", lambda: of_fit(fit, 1))
    timed("new-participant LOO", lambda: bl.compare([fit], sensitivity=False, cores=1))
    timed("prior sensitivity", lambda: bl.prior_sensitivity(fit))
    timed("predictive checks", lambda: bl.predict(fit))
    timed("trajectories", lambda: bl.trajectories(fit))
    timed("save", lambda: fit.save(folder / "fit.nc"))
    timed("load", lambda: bl.load(folder / "fit.nc"))
    timed("report", lambda: bl.write_report([fit], folder / "report", cores=1))
    timed("G², group", lambda: bl.fit_quantiles(MODEL, trials, individual=False, cores=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=8)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--once", action="store_true", help="leave out all that would fit again")
    flags = parser.parse_args()
    size = {"participants": flags.people, "trials": flags.trials}
    size_flags = ["--participants", flags.people, "--trials", flags.trials]
    with tempfile.TemporaryDirectory() as temporary:
        folder, quietly = Path(temporary), ["--cores", 1, "--quiet"]
        print("| Step | CPU s | Peak MB |\n|---|---|---|")
        through_the_command(folder / "trials.csv", size_flags)
        if not flags.once:
            command(
                "fit", folder / "trials.csv", "--model", MODEL, "--out", folder / "fit", *quietly
            )
            command("report", folder / "fit", "--cores", 1)
            command(
                "recover",
                "--model",
                MODEL,
                "sewell2019",
                "--replicates",
                3,
                *size_flags,
                "--out",
                folder / "r",
                *quietly,
            )
        through_the_api(folder / "trials.csv", folder, size)
        if not flags.once:
            options = {"replicates": 3, "seed": 1, "workers": 1, "progress": False}
            timed(
                "recover, 3 replicates", lambda: bl.recover(MODEL, "sewell2019", **options, **size)
            )
