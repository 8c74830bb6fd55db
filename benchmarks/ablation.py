"""Switch off each mechanism of version 0.1's sampler in turn. `ablation.md` has the results.

git worktree add ../first 64d03a5
PYTHONPATH=../first python benchmarks/ablation.py --off nothing pilot_runs
"""

import argparse
import json
import multiprocessing
import signal
import time

import numpy as np
import pandas as pd
from datasets import FILES, SHARED

import bayeslearn as bl
from bayeslearn.inference import (
    anchor,
    approximation,
    chains,
    density,
    group_modes,
    hierarchy,
    modes,
    refinement,
    sampling,
    settling,
)
from bayeslearn.inference.likelihood import bind

CASES = [
    "hddm-pst:q-diffusion:28",
    "hddm-pst:delta-diffusion-basic:28",
    "miletic2021:q-diffusion+loss_rate:20",
    "miletic2021:delta-diffusion-basic:40",
    "hddm-pst:delta-diffusion:12",
    "weather-prediction:delta-diffusion-basic:20",
    "hddm-pst:delta-choice:28",
    "rouhani2021:simple-delta-normal:60",
]


def two_piece_maps():
    refinement.with_walls = lambda current, fitted: fitted


def mirrored_maps():
    approximation.MIRROR_ABOVE = np.inf


def person_mixtures():
    modes.add_modes = settling.add_modes = lambda current, *_: current


def group_mixtures():
    sampling.find_modes = group_modes.find_modes = lambda found, rng: found


def pilot_runs():
    """Importance samples take the place of each person's short Hamiltonian chains."""

    def refitted(current, rng):
        return refinement.improve_anchors(current, rng, 16 * current.hierarchy.likelihood.size + 48)

    def stepped(current, rng):
        for _ in range(4):
            z = settling.paired_normals(current, rng, 32)
            current = refitted(settling.newton_step(current, z, walked=False), rng)
        return current

    settling.Walkers = lambda current, rng: rng
    settling._walked = lambda current, rng, moves: (refitted(current, rng), None)
    settling._settled_by_walkers = stepped


def curved_ridge():
    plain = anchor.Anchor.__init__

    def without_ridge(self, owner, matrices, vectors, ridge, constants):
        plain(self, owner, matrices, vectors, np.full(3, -1), constants)

    anchor.Anchor.__init__ = without_ridge


def _as_small_group(owner, name, find):
    plain = getattr(owner, name)

    def call(*arguments):
        group = find(*arguments)
        was, group.is_large = group.is_large, False
        result = plain(*arguments)
        group.is_large = was
        return result

    setattr(owner, name, call)


def fixed_scales():
    _as_small_group(chains.Chains, "__init__", lambda _, x, *rest: x.approximation.hierarchy)


def wide_start():
    _as_small_group(settling, "_group_settled", lambda x, rng: x.hierarchy)


def nothing():
    pass


SWITCHES = {
    x.__name__: x
    for x in (
        *(nothing, two_piece_maps, mirrored_maps, person_mixtures, group_mixtures, pilot_runs),
        *(curved_ridge, fixed_scales, wide_start),
    )
}


def first_people(name, count):
    path, columns = FILES[name]
    table = pd.read_csv(SHARED / path)
    who = table[columns.get("participant", "subj_idx" if "subj_idx" in table else "participant")]
    return bl.read_trials(table[who.isin(who.unique()[:count])], columns)


def measure(model, trials, off, seed, cap, label):
    SWITCHES[off]()
    signal.setitimer(signal.ITIMER_PROF, cap)  # ends this process
    began = time.process_time()
    fit = bl.fit(model, trials, seed=seed, cores=1, progress=False)
    found = fit.diagnostics
    figures = {
        "converged": found.ok,
        "cpu_s": round(time.process_time() - began, 1),
        "ess": round(found.ess_bulk),
        "attempts": [(x.action, x.gradients) for x in found.attempts],
        "medians": fit.summary()["median"].round(4).tolist(),
        "sds": fit.summary()["sd"].round(4).tolist(),
    }
    print(json.dumps(label | figures), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="DATA:MODEL:PEOPLE")
    parser.add_argument("--off", nargs="+", default=list(SWITCHES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cap", type=float, default=60, help="CPU seconds for one fit")
    arguments = parser.parse_args()
    loaded = {}
    for case in arguments.cases:
        data, model, people = case.split(":")
        loaded[case] = model, first_people(data, int(people))
        # Compiles everything, so that no fit's time includes that.
        small = hierarchy.Hierarchy(bind(model, first_people(data, 2)))
        density.Density(modes.approximate(small, np.random.default_rng(0))[0])
    for off in arguments.off:
        for case, (model, trials) in loaded.items():
            is_small = len(trials.participants) < 40
            if off in ("fixed_scales", "wide_start") and is_small:
                continue
            if off == "curved_ridge" and not bl.model(model).learner.ridge:
                continue
            label = {"case": case, "off": off, "seed": arguments.seed}
            job = model, trials, off, arguments.seed, arguments.cap, label
            process = multiprocessing.get_context("fork").Process(target=measure, args=job)
            process.start()
            process.join()
            if process.exitcode:
                ended = {"converged": False, "exit": process.exitcode, "cap": arguments.cap}
                print(json.dumps(label | ended), flush=True)
