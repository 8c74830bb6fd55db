"""Run bayeslearn beside its peers on one core, and print the ratios.

    ./run python benchmarks/peers.py [--seeds 5]

JAX and HSSM are installed into an environment of their own. Stan is included if CMDSTAN is set;
put -march=native and STAN_NO_RANGE_CHECKS=true in its make/local.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from convergence import measure
from datasets import load, simulated

import bayeslearn as bl
from bayeslearn.fitting import target_of
from bayeslearn.inference.likelihood import bind
from bayeslearn.sampler.adaptation import adapt
from bayeslearn.sampler.density import Density

HERE = Path(__file__).resolve().parent
MODELS = {"D1": "delta-diffusion-basic", "D2": "delta-diffusion", "D3": "distributed"}
MODELS |= {"D4": "q-choice+decay+stickiness", "D5": "two-step"}
MODELS |= {"D6": bl.model("q-race", fixed={"lapse": 0})}
JAX, HSSM = "peer_jax.py --series half", "peer_hssm.py --route rl"
GRADIENTS = {  # (data, peer): (its command, the ratio aimed at)
    ("D1", "JAX, three terms"): (JAX, 3),
    ("D1", "HSSM"): (HSSM, 20),
    ("D1", "Stan"): ("peer_stan.py", 60),
    ("D2", "JAX, our quadrature"): ("jax_quadrature.py", 3),
    ("D2", "Stan"): ("peer_stan.py --wiener 7 --participants 1", 10_000),
    ("D3", "JAX"): (JAX, 15),
    ("D4", "JAX"): ("peer_options.py --peer jax", 1.5),
    ("D4", "Stan"): ("peer_options.py --peer stan", 6),
    ("D5", "JAX"): ("peer_options.py --peer jax", 1.5),
    ("D5", "Stan"): ("peer_options.py --peer stan", 6),
    ("D6", "JAX"): ("peer_options.py --peer jax", 2),
    ("D6", "Stan"): ("peer_options.py --peer stan", 10),
}
SAMPLING = {
    ("D1", "JAX, three terms"): (JAX, 50),
    ("D1", "HSSM"): (HSSM, 150),
    ("D4", "JAX"): ("peer_options.py --peer jax", 15),
    ("D5", "JAX"): ("peer_options.py --peer jax", 15),
    ("D6", "JAX"): ("peer_options.py --peer jax", 50),
}
LEAST_ESS = 100  # below it, an ESS is too noisy to divide by
FIRST_DRAW = """
import os, time
import bayeslearn as bl
from bayeslearn.sampler import chains
chains._Chain._record = lambda *_: (print(time.process_time(), flush=True), os._exit(0))
bl.fit("delta-diffusion-basic", bl.read_trials({path!r}, {{"outcome": "feedback"}}), cores=1)
"""


def peers_python():
    environment = HERE.parent / ".venv-peers"
    if not environment.exists():
        uv = str(HERE.parent / ".venv-uv/bin/uv")
        subprocess.run([uv, "venv", environment], check=True)
        packages = ["hssm", "nutpie", "jax", "cmdstanpy"]
        subprocess.run([uv, "pip", "install", "-p", environment, *packages], check=True)
    return environment / "bin/python"


def run_peer(python, folder, command, data):
    """The peer's JSON lines, by what they measure."""
    script, *options = command.split()
    arguments = [python, script, simulated(data), *options]
    output = subprocess.run(
        arguments, cwd=folder, capture_output=True, text=True, check=True
    ).stdout
    lines = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    return {line["what"]: line for line in lines}


def gradient_ns(data, model=None):
    """CPU ns per trial for the sampler's own log density and gradient, timed as the peers are."""
    likelihood, rng = bind(model or MODELS[data], load(data, None)), np.random.default_rng(0)
    density = Density(adapt(target_of(likelihood), rng)[0][0])
    position, batches = rng.standard_normal(density.size), []
    for _ in range(5):
        began, count = time.process_time(), 0
        while time.process_time() - began < 0.5:
            for _ in range(10):
                density.evaluate(position)
            count += 10
        batches.append((time.process_time() - began) / count)
    return 1e9 * np.median(batches) / len(likelihood.trials)


def first_draw_seconds(folder):
    """CPU seconds from the start of a process, on data of a size that no cache has seen."""
    lines = simulated("D1").read_text().splitlines()
    (folder / "new.csv").write_text("\n".join(lines[: np.random.randint(10_000, 11_400)]))
    script = FIRST_DRAW.format(path=str(folder / "new.csv"))
    return float(subprocess.run([sys.executable, "-c", script], capture_output=True).stdout)


def show(measure_name, ours, theirs, ratio, target):
    print(f"| {measure_name} | {ours:.4g} | {theirs:.4g} | {ratio:.4g} | {target} |", flush=True)


def compare_gradients(python, folder, left_out, sets):
    for (data, peer), (command, target) in GRADIENTS.items():
        if peer in left_out or data not in sets:
            continue
        lines = run_peer(python, folder, command, data)
        ours, theirs = gradient_ns(data), lines["gradient"]["ns_per_trial_cpu_wall"][0]
        show(f"{data} gradient, ns per trial: {peer}", ours, theirs, theirs / ours, f"≥ {target}")
        if peer == "HSSM":
            theirs = lines["import"]["cpu_wall_s"][0] + lines["compile"]["cpu_wall_s"][0]
            ours = first_draw_seconds(folder)
            show("First draw against HSSM's start-up, s", ours, theirs, ours / theirs, "≤ 1.7")


def peer_ess_per_second(python, folder, command, data, most_draws):
    """From the first run whose ESS is dependable; NaN if none is."""
    draws = 1000
    while draws <= most_draws:
        run = run_peer(python, folder, f"{command} --sample {draws}", data)["sample"]
        print(run, file=sys.stderr, flush=True)  # each takes minutes
        if run["min_ess"] >= LEAST_ESS:
            return run["min_ess"] / run["cpu_wall_s"][0]
        draws *= 2
    return np.nan


def compare_sampling(python, folder, seeds, draws, left_out, sets):
    for (data, peer), (command, target) in SAMPLING.items():
        if peer in left_out or data not in sets:
            continue
        ours = np.median([measure(data, MODELS[data], x)[1]["ess_per_cpu_s"] for x in seeds])
        runs = (f"{command} --seed {seed}" for seed in seeds)
        theirs = np.median([peer_ess_per_second(python, folder, x, data, draws) for x in runs])
        show(
            f"{data} smallest group ESS per CPU s: {peer}",
            ours,
            theirs,
            ours / theirs,
            f"≥ {target}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="of sampling runs; 0 for none")
    parser.add_argument("--draws", type=int, default=16_000, help="the most that a peer is given")
    parser.add_argument("--python", help="an interpreter that has the peers' packages")
    parser.add_argument("--without", nargs="+", default=[], choices=["HSSM", "Stan"])
    parser.add_argument("--data", nargs="+", default=list(MODELS), choices=MODELS)
    arguments = parser.parse_args()
    left_out = arguments.without + ["Stan"] * ("CMDSTAN" not in os.environ)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # children inherit it
    python = arguments.python or peers_python()
    with tempfile.TemporaryDirectory() as temporary:
        # Stan compiles beside its sources, so the peers run from a copy.
        folder = Path(shutil.copytree(HERE / "other_tools", Path(temporary) / "peers"))
        print("| Measure | bayeslearn | Peer | Ratio | Target |\n|---|---|---|---|---|")
        compare_gradients(python, folder, left_out, arguments.data)
        if arguments.seeds:
            seeds = range(1, arguments.seeds + 1)
            compare_sampling(python, folder, seeds, arguments.draws, left_out, arguments.data)
