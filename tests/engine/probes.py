"""The diffusion response alone, at drifts of one's choosing, through the public interface."""

import numpy as np
import pandas as pd

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind

NAMES = ("drift_strong", "boundary", "non_decision", "drift_sd", "non_decision_range")


def upper_responses(rt, response="A"):
    """A person for each trial."""
    rt = np.atleast_1d(rt)
    frame = pd.DataFrame({"participant": np.arange(rt.size), "rt": rt, "response": response})
    frame = frame.assign(cue="x", outcome="A", probability=0.9)
    # Two more rows name both categories, and lie within a window that the others are before.
    both = frame.iloc[[0, 0]].assign(participant=-1, response=["A", "B"], outcome=["A", "B"])
    return pd.concat([frame, both.assign(rt=both["rt"] * [1, 3])], ignore_index=True)


def score(rt, *values, response="A", lapse=0.0, **reading):
    """Log-likelihoods for v, a, T_er, η and s_t. A response of None is none by `rt`."""
    rt, *values = np.broadcast_arrays(np.atleast_1d(rt), *values)
    trials = bl.read_trials(upper_responses(rt, response), rt_unit="s", **reading)
    given = {name: np.r_[x, x[0], x[0]] for name, x in zip(NAMES, values, strict=True)}
    terms = bl.log_likelihood("diffusion-fixed", trials, given | {"drift_weak": 0, "lapse": lapse})
    return terms.to_numpy()[:-2]


def score_omissions_alone(rt, *values):
    """As the sampler does, a person at a time, so that the kernel picks its rule for each."""
    frame = upper_responses(np.full(len(values[0]), rt), None)
    likelihood = bind(bl.model("diffusion-fixed", fixed={"lapse": 0, "drift_weak": 0}), frame)
    coefficients = np.empty((len(frame) - 2, likelihood.size))
    for name, x in zip(NAMES, values, strict=True):
        coefficients[:, likelihood.columns[name].start] = likelihood.parameters[name].to_link(x)
    return likelihood.totals(coefficients, likelihood.people[:-1])


def gauss_legendre(edges, count=8):
    """Nodes and weights over consecutive panels."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    lengths = np.diff(edges)[:, None]
    return (edges[:-1, None] + lengths * (nodes + 1) / 2).ravel(), (lengths * weights / 2).ravel()
