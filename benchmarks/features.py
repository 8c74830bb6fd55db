"""Time every feature on simulated data, and again with ten times as much.

    python benchmarks/features.py command api long

`command` and `api` multiply the people. `long` multiplies one person's trials. Times are CPU
seconds on one core; the API's leave out imports and compiling.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import bayeslearn as bl

QUIET = {"seed": 1, "cores": 1, "progress": False}
ONLY_LOO = {"bic": False, "new_participant": False, "sensitivity": False, "cores": 1}


def experiment(people, trials, seed):
    frame = bl.simulate(flags.model, flags.design, seed=seed, participants=people, trials=trials)
    return frame.assign(score=(frame["participant"].astype(int) * 0.618) % 1)


def new_people(people):
    frame = experiment(people, flags.trials, 2)
    return frame.assign(participant="new " + frame["participant"].astype(str))


def run(*words):
    call = [sys.executable, "-m", "bayeslearn", *map(str, words)]
    done = subprocess.run(call, capture_output=True, text=True)
    assert done.returncode in (0, 3), done.stderr  # 3 is a fit that did not converge


def command(folder, scale):
    data, later, model = folder / "trials.csv", folder / "later.csv", bl.model(flags.model)
    experiment(flags.people * scale, flags.trials, 1).to_csv(data, index=False)
    new_people(flags.people * scale).to_csv(later, index=False)
    rival, effect = f"{flags.model}+stickiness", f"{next(iter(model.parameters()))}=score"
    for number, (name, options) in enumerate(
        {
            "`fit`, with signals and the new-participant score": [],
            "`fit --effect`, with its Bayes factor": ["--effect", effect],
            "`fit --correlated`": ["--correlated"],
            "`fit` of two models, with marginal likelihoods": ["--model", rival],
            "`fit --prior-only`": ["--prior-only"],
        }.items()
    ):
        out = "--out", folder / str(number), "--cores", 1, "--quiet"
        yield name, partial(run, "fit", data, "--model", flags.model, *options, *out)
    saved, out = next(folder.glob("0/*.nc")), ("--out", folder / "report", "--cores", 1)
    yield "`report --held-out`", partial(run, "report", saved, "--held-out", later, *out)
    yield "`simulate --fit`", partial(run, "simulate", later, "--fit", saved)


def api(folder, scale):
    trials = experiment(flags.people * scale, flags.trials, 1)
    later = new_people(flags.people * scale)
    model, path = bl.model(flags.model), folder / "fit.nc"
    effect = bl.model(model, effects={next(iter(model.parameters())): "score"})
    correlated = bl.model(model, correlated=True)
    yield "`predict_prior`", lambda: bl.predict_prior(model, trials)
    fit = yield "`fit`", lambda: bl.fit(model, trials, **QUIET)
    sloped = yield "`fit` with an effect", lambda: bl.fit(effect, trials, **QUIET)
    yield "`fit` with correlations", lambda: bl.fit(correlated, trials, **QUIET)
    yield "`summary` of effects", lambda: sloped.summary("effects")
    yield "`bayes_factors`", lambda: bl.bayes_factors(sloped, cores=1)
    yield "`marginal_likelihood`", lambda: bl.marginal_likelihood(fit, cores=1)
    yield "LOO and WAIC", lambda: bl.compare(fit, **ONLY_LOO)
    yield "new-participant score", lambda: bl.compare(fit, **ONLY_LOO | {"new_participant": True})
    yield "`prior_sensitivity`", lambda: bl.prior_sensitivity(fit)
    yield "`fit_ml`", lambda: bl.fit_ml(model, trials, cores=1)
    yield "`predict`", lambda: bl.predict(fit)
    yield "`predict` for new people", lambda: bl.predict(fit, trials=later)
    yield "`score` for new people", lambda: bl.score(fit, later)
    yield "`simulate` from a fit", lambda: bl.simulate(fit, trials, seed=1)
    yield "`trajectories`", lambda: bl.trajectories(fit)
    yield "`save` and `load`", lambda: (fit.save(path), bl.load(path))


def long(folder, scale):
    """The draws are those of a short record, since the fit is not what is timed."""
    short = bl.fit(flags.model, experiment(1, 1000, 1), **QUIET)
    trials = bl.read_trials(experiment(1, 300 * flags.trials * scale, 1)).coded(short.model.kind)
    fit = replace(short, trials=trials, analyses={})
    yield "LOO and WAIC, one long record", lambda: bl.compare(fit, **ONLY_LOO)
    yield "`trajectories`, one long record", lambda: bl.trajectories(fit)


def timed(part, scale):
    """A part yields names and work, and is sent each result."""
    seconds, result = {}, None
    with tempfile.TemporaryDirectory() as folder:
        steps = part(Path(folder), scale)
        try:
            while True:
                name, work = steps.send(result)
                began = time.process_time() + sum(os.times()[2:4])
                result = work()
                seconds[name] = time.process_time() + sum(os.times()[2:4]) - began
        except StopIteration:
            return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {part.__name__: part for part in (command, api, long)}
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", default="q-choice")
    parser.add_argument("--design", default="reversal")
    parser.add_argument("--people", type=int, default=8)
    parser.add_argument("--trials", type=int, default=100)
    flags = parser.parse_args()
    timed(api, 1)  # so that no compiling is timed
    print("| Step | CPU s | With ten times as much | Ratio |\n|---|---|---|---|")
    for part in flags.parts:
        small, large = (timed(parts[part], scale) for scale in (1, 10))
        for name, x in small.items():
            print(f"| {name} | {x:.2f} | {large[name]:.2f} | {large[name] / x:.1f} |", flush=True)
