"""What plain Python costs: each hand-written kernel against its function, and a new learner's wait.

./run python benchmarks/learners.py
"""

import time
from dataclasses import replace

from datasets import load
from peers import gradient_ns

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind


def seconds_until_ready(trials):
    began = time.process_time()

    @bl.learner(parameters=["learning_rate", "decay"])
    def forgetful(run):
        value = run.per_option(0.5)
        for trial, p in run:
            choice = trial.choose(value)
            error = trial.reward - value[choice]
            for option in trial.options:
                if option == choice:
                    value[option] += p.learning_rate * error
                else:
                    value[option] += p.decay * (0.5 - value[option])

    likelihood = bind(bl.model(forgetful), trials)
    likelihood.with_gradient(likelihood.start())
    return time.process_time() - began


if __name__ == "__main__":
    print(f"A new learner's first gradient: {seconds_until_ready(load('D4', None)):.1f} CPU s\n")
    print("| Learner | Kernel, ns per trial | Plain Python | Ratio |\n|---|---|---|---|")
    for data, name in (("D1", "delta-diffusion-basic"), ("D3", "distributed")):
        model = bl.model(name)
        plain = replace(model, learner=replace(model.learner, fast_stage=None))
        fast, slow = (gradient_ns(data, x) for x in (model, plain))
        print(f"| {model.learner.name} | {fast:.1f} | {slow:.1f} | {slow / fast:.2f} |")
