"""Every model's equations, a trial at a time, straight from a table of trials.

A learner is a generator over one run's (trial, parameters) pairs. It yields before it learns.
"""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import log_expit, log_softmax, softmax
from scipy.stats import norm

from tests.reference import first_passage as passage

SWITCHED_OFF = dict.fromkeys(("discount", "drift_sd", "non_decision_range", "lapse", "rounding"), 0)


def shown(trial):
    return trial.cue.split("+") if isinstance(trial.cue, str) else []


def humble_delta(run, nodes):
    weights = defaultdict(lambda: np.zeros(2))
    for n, (trial, p) in enumerate(run, 1):
        omega = sum((weights[cue] for cue in shown(trial)), np.zeros(2))
        yield omega
        if pd.notna(trial.outcome):
            correct = np.array(["A", "B"]) == trial.outcome
            teacher = np.where(correct, np.maximum(1, omega), np.minimum(-1, omega))
            for cue in shown(trial):
                weights[cue] += p.learning_rate * (teacher - omega) / (1 + p.discount * n)


def q_learning(run, nodes):
    changes = defaultdict(lambda: np.zeros(2))
    for trial, p in run:
        values = sum((changes[cue] for cue in shown(trial)), np.full(2, 0.5))
        yield values
        reward = getattr(trial, "reward", None)
        if reward is None:
            reward = trial.response == trial.outcome if pd.notna(trial.outcome) else np.nan
        if pd.notna(trial.response) and pd.notna(reward):
            chosen = "AB".index(trial.response)
            error = reward - values[chosen]
            rate = getattr(p, "loss_rate", p.learning_rate) if error < 0 else p.learning_rate
            for cue in shown(trial):
                changes[cue][chosen] += rate * error


def drift_schedule(run, nodes):
    for trial, p in run:
        strength = "strong" if abs(trial.probability - 0.5) > 0.2 else "weak"
        reached = 1 - np.exp(-getattr(p, f"approach_{strength}", np.inf) * trial.block)
        yield np.sign(trial.probability - 0.5) * getattr(p, f"drift_{strength}") * reached


def _with_context(run, context, teacher):
    strengths = defaultdict(float)
    for trial, p in run:
        total = context + sum(strengths[cue] for cue in shown(trial))
        yield total
        if pd.notna(trial.outcome):
            error = teacher(trial.outcome, p) - total
            context = context + p.context_rate * error
            for cue in shown(trial):
                strengths[cue] = strengths[cue] + p.cue_rate * error


def simple_delta(run, nodes):
    return _with_context(run, nodes.mean(), lambda outcome, p: outcome)


def distributed(run, nodes):
    def teacher(outcome, p):
        return softmax(-0.5 * ((nodes - outcome) / p.node_width) ** 2) * (nodes.size - 1) / 100

    return _with_context(run, 0 * nodes, teacher)


def _drift(rule, signal, p):
    if rule == "diffusion":
        return p.drift_range * (softmax(p.sensitivity * signal)[0] - 0.5)
    return p.drift_scale * (signal[0] - signal[1]) if rule == "linear-diffusion" else signal


def _mixed(intended, contaminant, share):
    return np.logaddexp(np.log1p(-share) + intended, np.log(share * contaminant))


def _timed(trial, v, p, window):
    others = (p.boundary, p.non_decision, p.drift_sd, p.non_decision_range)
    if pd.isna(trial.rt):
        return np.nan
    if pd.isna(trial.response) or trial.rt > window[1]:
        t = min(trial.rt, window[1])
        return _mixed(passage.log_either(passage.log_later, t, v, *others), 1 / (1 + t), p.lapse)
    if trial.rt < (t := window[0]):
        return _mixed(passage.log_either(passage.log_earlier, t, v, *others), t / (1 + t), p.lapse)
    density = passage.log_density(trial.rt, v if trial.response == "A" else -v, *others)
    return _mixed(density, 0.5 / (1 + trial.rt) ** 2, p.lapse)


def _rated(rule, trial, signal, p, nodes, round_to):
    if rule == "softmax":
        signal = norm.pdf(nodes, signal, p.prediction_sd) * np.ptp(nodes) / 100
    if rule == "normal":
        chances = log_softmax(norm.logpdf(nodes, signal, p.prediction_sd))
    else:
        chances = log_softmax((3**p.consistency - 1) * signal)
    rounded, round_numbers = 0.0, nodes[nodes % round_to == 0]
    for value, chance in zip(nodes, np.exp(chances), strict=True) if p.rounding else ():
        distance = np.abs(round_numbers - value)
        nearest = round_numbers[distance == distance.min()]
        rounded += chance * np.mean(nearest == trial.response)
    intended = _mixed(chances[nodes == trial.response][0], rounded, p.rounding)
    return _mixed(intended, 1 / nodes.size, p.lapse)


def _score(rule, trial, signal, p, rt_window, nodes, round_to):
    if rule.endswith("diffusion"):
        return float(_timed(trial, _drift(rule, signal, p), p, rt_window))
    if pd.isna(trial.response):
        return np.nan
    if rule == "choice":
        log_odds = (
            (getattr(p, "sensitivity", None) or p.inverse_temperature)
            * (signal[0] - signal[1])
            * (1 if trial.response == "A" else -1)
        )
        return _mixed(log_expit(log_odds), 0.5, p.lapse)
    return _rated(rule, trial, signal, p, nodes, round_to)


def log_likelihood(learner, rule, frame, values, rt_window=(0, np.inf), scale=(0, 100, 1)):
    """By row of `frame`. Each of `values` is a number or has one for each row."""
    nodes = np.arange(scale[0], scale[1] + scale[2] / 2, scale[2], dtype=float)
    values = pd.DataFrame(SWITCHED_OFF | values, index=frame.index)
    terms = pd.Series(np.nan, frame.index)
    for _, rows in frame.groupby([key for key in ("participant", "run") if key in frame]):
        own = (SimpleNamespace(**x) for x in values.loc[rows.index].to_dict("records"))
        run = list(zip(rows.itertuples(), own, strict=True))
        for (trial, p), signal in zip(run, learner(run, nodes), strict=True):
            with np.errstate(divide="ignore"):
                terms[trial.Index] = _score(rule, trial, signal, p, rt_window, nodes, 10)
    return terms


LEARNERS = {
    "humble-delta": humble_delta,
    "q-learning": q_learning,
    "drift-schedule": drift_schedule,
    "simple-delta": simple_delta,
    "distributed": distributed,
}
