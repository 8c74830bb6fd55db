"""Time every feature through the command and through the API, on simulated data.

    python benchmarks/features.py --people 8 --trials 100

Times are CPU seconds on one core. Memory is the process's peak so far, in MB.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import bayeslearn as bl

MODEL, DESIGN = "delta-diffusion-basic", "sewell2019"


def show(name, seconds, kilobytes=None):
    print(f"| {name} | {seconds:.3g} | {kilobytes // 1024 if kilobytes else ''} |", flush=True)


def timed(name, work):
    began = time.process_time()
    result = work()
    show(name, time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return result


def command(*arguments):
    call = [sys.executable, "-m", "bayeslearn", *map(str, arguments)]
    with subprocess.Popen(call, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    failure = f" (exit {os.waitstatus_to_exitcode(status)})" if status else ""
    show(f"`bayeslearn {arguments[0]}`{failure}", usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def through_the_command(folder, size, once):
    """Run before anything heavy is imported: a child's peak memory starts from its parent's."""
    data, model, quietly = folder / "trials.csv", ("--model", MODEL), ("--cores", 1, "--quiet")
    sized = (*model, DESIGN, *(x for name, count in size.items() for x in (f"--{name}", count)))
    command("--help")
    command("models")
    command("simulate", *sized, "--out", data)
    command("check", data)
    command("fit", data, *model, "--out", folder / "fit", *quietly)
    results = json.loads((folder / "fit/results.json").read_text(encoding="utf-8"))
    attempts = results["experiments"]["trials"]["fits"][MODEL]["diagnostics"]["attempts"]
    seconds, gradients = (sum(x[key] for x in attempts) for key in ("seconds", "gradients"))
    show("of which in the chains, by the clock", seconds)
    show(f"1,000 of their {gradients:,} gradients", 1000 * seconds / gradients)
    command("report", folder / "fit", "--cores", 1)
    if not once:
        command("recover", *sized, "--replicates", 3, "--out", folder / "recovery", *quietly)


def through_the_api(folder, size, once):
    tiny = bl.simulate(MODEL, DESIGN, seed=2, participants=2, trials=20)
    timed("start-up", lambda: bl.fit(MODEL, tiny, draws=10, attempts=1, progress=False))
    timed("simulate", lambda: bl.simulate(MODEL, DESIGN, seed=1, **size))
    trials = timed("read_trials", lambda: bl.read_trials(folder / "trials.csv"))
    if not once:
        timed("fit", lambda: bl.fit(MODEL, trials, seed=1, cores=1, progress=False))
    saved = timed("load", lambda: bl.load(next((folder / "fit").glob("*.nc"))))
    fit, alone = replace(saved, analyses={}), {"bic": False, "sensitivity": False, "cores": 1}
    timed("LOO and WAIC", lambda: bl.compare([fit], new_participant=False, **alone))
    timed("new-participant LOO", lambda: bl.compare([fit], **alone))
    timed("prior sensitivity", lambda: bl.prior_sensitivity(fit))
    timed("maximum likelihood", lambda: bl.fit_ml(MODEL, trials, cores=1))
    timed("G² of the group", lambda: bl.fit_quantiles(MODEL, trials, individual=False, cores=1))
    timed("predictive checks", lambda: bl.predict(fit))
    timed("trajectories", lambda: bl.trajectories(fit))
    timed("save", lambda: fit.save(folder / "fit.nc"))
    timed("report", lambda: bl.write_report([saved], folder / "report", cores=1))
    if not once:
        options = {"replicates": 3, "seed": 1, "workers": 1, "progress": False}
        timed("recover, 3 replicates", lambda: bl.recover(MODEL, DESIGN, **options, **size))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=8)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--once", action="store_true", help="leave out all that would fit again")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the files in a new folder")
    flags = parser.parse_args()
    size = {"participants": flags.people, "trials": flags.trials}
    with tempfile.TemporaryDirectory() as temporary:
        print("| Step | CPU s | Peak MB |\n|---|---|---|")
        through_the_command(flags.keep or Path(temporary), size, flags.once)
        through_the_api(flags.keep or Path(temporary), size, flags.once)
