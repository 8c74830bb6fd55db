"""How many times as long each step takes with ten times the people, or ten times the trials.

    python benchmarks/features.py --people 1000 --trials 500 --once --keep large
    python benchmarks/scaling.py large/fit.nc

The smaller inputs are a tenth of the saved fit's people or trials, with the same draws.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import bayeslearn as bl
from bayeslearn.recovery.experiment import resized


def part_of(fit, people, trials):
    coded, trace = resized(fit.trials, people, trials), fit.trace.copy()
    posterior = fit.posterior.isel(participant=slice(people))
    trace["posterior"] = posterior.assign_coords(participant=list(coded.participants))
    return replace(fit, trials=coded, trace=trace, analyses={})


def seconds(fit, file):
    start, alone = fit.likelihood.start(), {"bic": False, "sensitivity": False, "cores": 1}
    fit.likelihood.with_gradient(start)
    steps = {
        "the likelihood's gradient": lambda: [
            fit.likelihood.with_gradient(start) for _ in range(99)
        ],
        "LOO and WAIC": lambda: bl.compare([fit], new_participant=False, **alone),
        "new-participant LOO": lambda: bl.compare([fit], **alone),
        "maximum likelihood": lambda: bl.fit_ml(fit.model, fit.trials, cores=1),
        "predictive checks": lambda: bl.predict(fit, draws=40),
        "trajectories": lambda: bl.trajectories(fit),
        "save": lambda: fit.save(file),
        "load": lambda: bl.load(file),
    }
    for name, work in steps.items():
        began = time.process_time()
        work()
        yield name, time.process_time() - began


if __name__ == "__main__":
    saved = bl.load(sys.argv[1])
    people, trials = len(saved.trials.participants), int(np.diff(saved.trials.offsets).max())
    sizes = [(3, trials), (people // 10, trials), (people, trials // 10), (people, trials)]
    with tempfile.TemporaryDirectory() as folder:
        # The first size only loads the code.
        _, *smaller, whole = (
            dict(seconds(part_of(saved, *x), Path(folder, "fit.nc"))) for x in sizes
        )
    print("| Step | 10x people | 10x trials |\n|---|---|---|")
    for name, taken in whole.items():
        print(f"| {name} | " + " | ".join(f"{taken / x[name]:.1f}" for x in smaller) + " |")
