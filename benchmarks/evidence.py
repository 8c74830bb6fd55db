"""Marginal likelihoods, Bayes factors and new-participant scores, against independent answers.

python benchmarks/evidence.py quadrature seeds refits null
"""

import argparse
import time

import numpy as np
import pandas as pd
from datasets import FILES, SHARED, load
from scipy import stats
from scipy.special import expit, logit, logsumexp

import bayeslearn as bl
from bayeslearn.data.derived import select
from bayeslearn.study.experiments import ready
from bayeslearn.study.plan import make_plan
from bayeslearn.study.source import read_study

RATE, BETA = "learning_rate", "inverse_temperature"
QUIET = {"cores": 1, "progress": False}


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def on_grid(frame, rates, betas):
    """One person's Q-learning log-likelihood at each (rate, inverse temperature)."""
    values, total = np.full((2, len(rates), 1), 0.5), 0.0
    for choice, reward in zip(frame["response"].factorize()[0], frame["reward"], strict=True):
        total -= np.logaddexp(0, betas * (values[1 - choice] - values[choice]))
        values[choice] += rates[:, None] * (reward - values[choice])
    return total


def hierarchy(grid, means, spreads, prior):
    """Each (mean, spread)'s share of each grid point, and its prior mass."""
    mean, spread = (x.ravel() for x in np.meshgrid(means, spreads))
    mass = stats.norm.pdf(mean, *prior[:2]) * stats.gamma.pdf(spread, 2, scale=prior[2] / 2)
    mass *= spread * np.diff(means)[0] * np.diff(np.log(spreads))[0]

    def shares(shift=0):
        return stats.norm.pdf(grid, mean[:, None] + shift, spread[:, None]) * np.diff(grid)[0]

    return shares, mass


def by_quadrature(frame, effects):
    """The log marginal likelihood under q-choice's default priors, given each of these effects."""
    logits, logs = np.linspace(-12, 10, 551), np.linspace(-5, 7, 601)
    rates, rate_mass = hierarchy(
        logits, np.linspace(-4, 2, 41), np.geomspace(0.03, 4, 16), (logit(0.25), 1.2, 0.8)
    )
    betas, beta_mass = hierarchy(
        logs, np.linspace(0, 3, 61), np.geomspace(0.015, 3, 22), (np.log(5), 0.8, 0.5)
    )
    people, top, given_rate = [], 0.0, rates()
    for _, rows in frame.groupby("participant"):
        own = on_grid(rows, expit(logits), np.exp(logs))
        people.append((rows["group"].iloc[0] - 0.5, given_rate @ np.exp(own - own.max())))
        top += own.max()
    found = []
    for effect in effects:
        sides = {side: betas(side * effect).T for side in (-0.5, 0.5)}
        total = sum(np.log(own @ sides[side] + 1e-300) for side, own in people)
        found.append(top + logsumexp(total, b=np.outer(rate_mass, beta_mass)))
    return np.array(found)


def quadrature():
    """Simulated people with two parameters each, and an effect that is near 0 or far from it."""
    model = bl.model("q-choice", effects={BETA: "group"})
    for values, effects in (
        ([4, 6] * 4, np.arange(-20, 21) / 8),
        ([12, 2] * 10, np.arange(41) / -12),
    ):
        frame = bl.simulate(
            "q-choice", "reversal", {BETA: values}, seed=1, participants=len(values), trials=120
        )
        frame["group"] = 1 - frame["participant"].astype(int) % 2
        curve = by_quadrature(frame, effects)
        step, null = abs(effects[1] - effects[0]), curve[effects == 0].item()
        exact = [logsumexp(curve, b=step * stats.norm.pdf(effects, 0, x)) for x in (0.8, 0.4, 1.6)]
        fit = bl.fit(model, frame, seed=1, **QUIET)
        draws, (value, error) = fit.posterior[f"{BETA}_effect"], bl.marginal_likelihood(fit, 1)
        row = bl.bayes_factors(fit, 1).iloc[0]
        print(
            f"{len(values)} people; 0 is {abs(draws.mean() / draws.std()):.1f} posterior SDs away"
        )
        print(f"  log marginal likelihood {value:.3f} ± {error:.3f}; quadrature {exact[0]:.3f}")
        for name, whole in zip(row.filter(like="log_bf10").index, exact, strict=True):
            print(f"  {name} {row[name]:.3f}; quadrature {whole - null:.3f}")
        print(f"  stated error of log_bf10 {row['error']:.3f}")


def seeds(model="q-diffusion"):
    """Each seed has a fit of its own. Times are CPU seconds, after a fit that loads the code."""
    trials, rows = load("hddm-pst", model), []
    bl.marginal_likelihood(bl.fit(model, trials, seed=0, draws=30, tune=30, attempts=1, **QUIET), 1)
    for seed in range(1, 11):
        fit, fitting = timed(bl.fit, model, trials, seed=seed, **QUIET)
        found, seconds = timed(bl.marginal_likelihood, fit, 1)
        rows.append(
            found._asdict() | {"seconds": seconds, "fit": fitting, "ok": fit.diagnostics.ok}
        )
    table = pd.DataFrame(rows)
    print(table.round(3), f"SD {table['value'].std():.3f}", sep="\n")


def linked(fit, suffix=""):
    """(draw, ..., parameter) draws, on the link scales."""
    parameters = fit.model.parameters().items()
    return np.concatenate(
        np.stack([p.to_link(fit.posterior[x + suffix].values) for x, p in parameters], -1)
    )


def predicted(fit, refit, person, rng, points=6000, batches=20):
    """The density of one person's trials under the refit's population, and its error. The whole
    fit only suggests where to put the importance points."""
    own, parameters = linked(fit)[:, person], fit.model.parameters()
    proposal = stats.multivariate_t(own.mean(axis=0), 1.5 * np.cov(own.T), df=4, seed=rng)
    theta = proposal.rvs(points)
    coefficients = theta[:, np.argsort([fit.likelihood.columns[x].start for x in parameters])]
    ratios = fit.likelihood.totals(coefficients, np.full(points, person)) - proposal.logpdf(theta)
    spreads = np.stack([refit.posterior[f"{x}_spread"].values.ravel() for x in parameters], -1)
    terms = np.array(
        [
            ratios
            - (((theta - mean) / sd) ** 2).sum(axis=1) / 2
            - np.log(sd * np.sqrt(2 * np.pi)).sum()
            for mean, sd in zip(linked(refit, "_group"), spreads, strict=True)
        ]
    )
    weights = np.exp(np.nan_to_num(terms, nan=-np.inf) - np.nanmax(terms))
    by_draws = [x.mean() for x in np.array_split(weights.mean(axis=1), batches)]
    error = np.hypot(stats.sem(by_draws), stats.sem(weights.mean(axis=0))) / weights.mean()
    return np.nanmax(terms) + np.log(weights.mean()), error


def refits():
    """The quickstart's simulated categories, fitted again without each person."""
    experiment, trials, _ = ready(make_plan(read_study("quickstart")))[0]
    people, rng = np.arange(len(trials.participants)), np.random.default_rng(0)
    for model in experiment.models:
        fit = bl.fit(model, trials, seed=1, **QUIET)
        table = bl.compare(fit, bic=False, sensitivity=False, cores=1).by_participant.droplevel(1)
        table = table[["elpd_new", "new_mcse", "new_pareto_k", "new_reliable"]]
        others = (
            bl.fit(model, select(trials, np.delete(people, i)), seed=2, draws=1500, **QUIET)
            for i in people
        )
        found = [(*predicted(fit, x, i, rng), x.diagnostics.ok) for i, x in enumerate(others)]
        table = table.join(pd.DataFrame(found, table.index, ["refit", "error", "converged"]))
        table["z"] = (table["elpd_new"] - table["refit"]) / np.hypot(
            table["new_mcse"], table["error"]
        )
        print(model.name, table.round(3).to_string(), sep="\n", flush=True)


def null(people=120):
    """A Bayes factor of real data, against the marginal likelihoods of two fits."""
    path, columns = FILES["reversal3-zorowitz2023"]
    reading = {
        "people": (SHARED / path).with_name("people.csv"),
        "keep": {"subject": range(1, people + 1)},
    }
    trials = bl.read_trials(SHARED / path, columns, **reading)
    model = bl.model("q-choice", effects={BETA: "infreq"})
    fit, fitting = timed(bl.fit, model, trials, seed=1, **QUIET)
    table, seconds = timed(bl.bayes_factors, fit, 1)
    without = bl.fit(bl.model(model, fixed={f"{BETA}_effect": 0}), trials, seed=1, **QUIET)
    (one, error), (other, another) = (bl.marginal_likelihood(x, 1) for x in (fit, without))
    print(
        table.round(3).to_string(), f"in {seconds:.0f} s, after a fit of {fitting:.0f} s", sep="\n"
    )
    print(f"From two fits: {one - other:.3f} ± {np.hypot(error, another):.3f}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (quadrature, seeds, refits, null)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", choices=studies)
    for name in parser.parse_args().studies:
        studies[name]()
