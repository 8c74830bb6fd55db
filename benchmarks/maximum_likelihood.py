"""Time Chow et al.'s method, 100 starts a person, against NumPy under SciPy's finite differences.

    python benchmarks/maximum_likelihood.py [--baseline-people 3] [MODEL ...]

The data are simulated: 50 people x 280 trials from the model that is fitted. Times are CPU seconds
on one core, after the kernels have been loaded. The baseline is timed on the first few people.
"""

import argparse
import time

import numpy as np
from scipy.optimize import minimize

import bayeslearn as bl

PEOPLE, STARTS = 50, 100
NODES = np.arange(101.0)
BOUNDS = np.array([(1e-4, 1), (1e-4, 1), (0.01, 100), (1e-3, 5)])  # α, α_x, σ, k


def softmax_loss(strengths, consistency, response):
    logits = (3**consistency - 1) * strengths
    logits -= logits.max(axis=1, keepdims=True)
    return (np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(response)), response]).sum()


def simple_delta(parameters, cue, outcome, response):
    """Only the learning is a loop, and it runs on plain floats."""
    cue_rate, context_rate, sd, consistency = parameters.tolist()
    values, context, predictions = [0.0] * (cue.max() + 1), 50.0, []
    for shown, seen in zip(cue.tolist(), outcome.tolist(), strict=True):
        predictions.append(values[shown] + context)
        error = seen - predictions[-1]
        values[shown] += cue_rate * error
        context += context_rate * error
    scores = (NODES - np.array(predictions)[:, None]) / sd
    return softmax_loss(np.exp(-0.5 * scores**2) / (sd * np.sqrt(2 * np.pi)), consistency, response)


def distributed(parameters, cue, outcome, response):
    cue_rate, context_rate, width, consistency = parameters.tolist()
    teachers = np.exp(-0.5 * ((NODES - outcome[:, None]) / width) ** 2)
    teachers /= teachers.sum(axis=1, keepdims=True)
    weights, context = np.zeros((cue.max() + 1, len(NODES))), np.zeros(len(NODES))
    strengths = np.empty_like(teachers)
    for trial, shown in enumerate(cue.tolist()):
        strengths[trial] = summed = weights[shown] + context
        error = teachers[trial] - summed
        weights[shown] += cue_rate * error
        context += context_rate * error
    return softmax_loss(strengths, consistency, response)


BASELINES = {"simple-delta": simple_delta, "distributed": distributed}


def baseline_fit(loss, person, rng):
    """The highest log-likelihood that L-BFGS-B reaches from starts uniform within the bounds."""
    data = person.cue.factorize()[0], person.outcome.to_numpy(float), person.response.to_numpy(int)
    starts = rng.uniform(*BOUNDS.T, size=(STARTS, len(BOUNDS)))
    return -min(minimize(loss, x, data, method="L-BFGS-B", bounds=BOUNDS).fun for x in starts)


def compare(model, baseline_people):
    frame = bl.simulate(model, "chow-3", seed=1, participants=PEOPLE)
    trials = bl.read_trials(frame)
    bl.fit_ml(model, trials, starts=1, cores=1)

    began = time.process_time()
    ours = bl.fit_ml(model, trials, starts=STARTS, cores=1)
    each = (time.process_time() - began) / PEOPLE

    people = [person for _, person in frame.groupby("participant", sort=False)][:baseline_people]
    rng, began = np.random.default_rng(1), time.process_time()
    theirs = [baseline_fit(BASELINES[model], person, rng) for person in people]
    baseline_each = (time.process_time() - began) / len(people)

    lead = ours["log_likelihood"].to_numpy()[: len(people)] - theirs
    print(
        f"{model}: {PEOPLE} people x {len(frame) // PEOPLE} trials in {PEOPLE * each:.1f} s, "
        f"{each:.3f} s each; baseline {baseline_each:.1f} s each on {len(people)} people; "
        f"{baseline_each / each:.0f} times faster. Our log-likelihood minus the baseline's: "
        + ", ".join(f"{x:+.1e}" for x in lead)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", choices=list(BASELINES), metavar="MODEL")
    parser.add_argument("--baseline-people", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.models or BASELINES:
        compare(name, arguments.baseline_people)
