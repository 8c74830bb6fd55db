"""The standard learners: the cost of a gradient, prior predictions, fits, and parameter recovery.

python benchmarks/standard_learners.py {gradient,prior,fit,recovery} [MODEL ...]
"""

import argparse
import time

import numpy as np
import pandas as pd
from datasets import SHARED

import bayeslearn as bl
from bayeslearn.catalogue.population import Population
from bayeslearn.inference.likelihood import bind
from bayeslearn.inference.simulation import simulate_trials

# A public data set, the rows to keep, and how to read them.
_IOWA = ("igt-steingroever2015", "study == 'Horstmann'", {"columns": {"reward": "gain"}})
_REVERSAL = (
    "reversal3-zorowitz2023",
    "subject <= 100",
    {"columns": {"reward": "outcome", "rt": None}},
)
_GO_NOGO = (
    "gonogo-zorowitz2023",
    "session == 1",
    {"columns": {"cue": "stimulus", "reward": "outcome", "rt": None}},
)
_SET_SIZE = (
    "rlwm-collins2012",
    "subject > 0",
    {"columns": {"run": "block", "cue": "stimulus", "rt": None}, "missing": -1},
)
MODELS = {
    "pearce-hall": ("reversal", _REVERSAL),
    "kalman": ("restless-bandit", _REVERSAL),
    "ewa": ("reversal", _REVERSAL),
    **dict.fromkeys(("gain-loss", "pvl-delta", "pvl-decay", "vpp", "orl"), ("iowa", _IOWA)),
    "go-nogo": ("go-nogo", _GO_NOGO),
    "rlwm": ("set-size", _SET_SIZE),
}


def public_trials(name):
    folder, rows, reading = MODELS[name][1]
    if not (SHARED / "data" / folder).is_dir():
        raise SystemExit(f"{folder} is not part of the repository, and {SHARED} lacks it.")
    frame = pd.read_csv(SHARED / "data" / folder / "trials.csv")
    return bl.read_trials(frame.query(rows), **reading)


def gradient(name, options):
    """The fastest of 200 gradients of every person's log-likelihood, in turn with q-choice's."""
    trials = public_trials(name)
    baseline = bl.model("q-choice", reward_unit=1, fixed={"initial_value": 0})
    likelihoods = [bind(name, trials), bind(baseline, trials)]
    seconds = np.full(2, np.inf)
    for _ in range(200):
        for index, likelihood in enumerate(likelihoods):
            coefficients, start = likelihood.start(), time.perf_counter()
            likelihood.with_gradient(coefficients)
            seconds[index] = min(seconds[index], time.perf_counter() - start)
    own, plain = 1e9 * seconds / len(likelihoods[0].trials)
    print(f"{name}: {own:.1f} ns a trial, {own / plain:.2f} times q-choice's {plain:.1f}")


def _stay_rate(trials):
    by_cue = pd.Series(trials.choice).where(trials.choice >= 0).dropna()
    steps = by_cue.groupby(trials.cue_in_run[by_cue.index]).diff().dropna()
    return (steps == 0).mean()


def prior(name, options):
    """How often a cue's last choice is repeated, in 100 studies drawn from the prior."""
    likelihood, rng = bind(name, public_trials(name)), np.random.default_rng(options.seed)
    population, rates = Population(likelihood), []
    for _ in range(100):
        people = population.draw_people(rng, population.draw_group(rng))
        rates.append(_stay_rate(simulate_trials(likelihood, likelihood.values(people), rng)))
    simulated = np.quantile(rates, [0.05, 0.5, 0.95]).round(2)
    print(f"{name}: observed {_stay_rate(likelihood.trials):.2f}; 5%, 50%, 95%: {simulated}")


def fit(name, options):
    trials, start = public_trials(name), time.process_time()
    fitted = bl.fit(name, trials, seed=options.seed, cores=1, progress=False)
    print(f"{name}: {time.process_time() - start:.0f} CPU seconds\n{fitted}\n")


def recovery(name, options):
    found = bl.recover(
        name,
        MODELS[name][0],
        options.replicates,
        truth="typical",
        seed=options.seed,
        workers=1,
        progress=False,
    )
    print(f"{found}\n")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (gradient, prior, fit, recovery)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("models", nargs="*", choices=MODELS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replicates", type=int, default=4)
    options = parser.parse_args()
    for name in options.models or MODELS:
        tasks[options.task](name, options)
