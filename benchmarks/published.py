"""Published results beside ours, on default settings. Each fit prints its CPU seconds.

python benchmarks/published.py [STUDY ...] [--save FOLDER] [--without-lapses]
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import SHARED

import bayeslearn as bl

PLAIN = {"drift_sd": 0, "non_decision_range": 0}


def table(path):
    if not (SHARED / "data" / path).exists():
        raise SystemExit(f"{SHARED / 'data' / path} is absent. It is not part of the repository.")
    return pd.read_csv(SHARED / "data" / path)


def show(quantity, published, ours, is_met):
    print(f"  {quantity:<34}{published:<26}{ours:<30}{'met' if is_met else 'NOT MET'}", flush=True)


def fitted(model, trials, study):
    start = time.process_time()
    path = OPTIONS.save and OPTIONS.save / f"{study}-{model.name}.nc"
    fit = bl.fit(model, trials, seed=OPTIONS.seed, cores=1, progress=False, save=path)
    checks, seconds = fit.diagnostics, time.process_time() - start
    found = f"R-hat {checks.group_r_hat:.3f}, ESS {checks.ess_bulk:.0f}, {seconds:.0f} s"
    show(f"{model.name} converges", "", found, checks.ok)
    for problem in checks.problems:
        print(f"    {problem}", flush=True)
    return fit


def beats(fit, rival):
    gains = (fit.trial_terms["elpd_loo"] - rival.trial_terms["elpd_loo"]).to_numpy()
    found = f"{gains.sum():.0f} (SE {gains.std() * len(gains) ** 0.5:.0f})"
    show(f"LOO gain over {rival.model.name}", "", found, gains.sum() > 0)


def rr98():
    frame, model = table("rr98/trials.csv"), bl.model("ddm+start_point", fixed={"lapse": 0})
    for _, theirs in table("rr98/fits_wiener.csv").iterrows():
        own = frame.query(
            "outlier == 0 and subject == @theirs.subject and instruction == @theirs.instruction"
        )
        trials = bl.read_trials(own, upper="light")
        drift = theirs[[f"v_{x}" for x in own["strength_bin"]]].to_numpy(float)
        values = {"boundary": theirs.a, "non_decision": theirs.t0, "start_point": theirs.z}
        total = bl.log_likelihood(model, trials, values | {"drift": drift}).sum()
        best = bl.fit_ml(bl.model(model, effects={"drift": "C(strength_bin)"}), trials, cores=1)
        best, target = best["log_likelihood"].item(), -theirs.objective
        label = f"person {theirs.subject}, {theirs.instruction}"
        show(f"{label}: log L", f"{target:.6f}", f"{total:.6f}", abs(total - target) < 1e-3)
        show(f"{label}: maximum", f"{target:.6f}", f"{best:.6f}", best > target - 1e-6)


def cavanagh2011():
    trials = bl.read_trials(table("cavanagh2011/trials.csv")[["subject", "response", "rt"]])
    posterior = fitted(bl.model("ddm+start_point"), trials, "cavanagh2011").posterior
    published = {
        "drift": (0.448, 0.080),
        "boundary": (1.98, 0.09),
        "start_point": (0.491, 0.008),
        "non_decision": (0.478, 0.031),
    }
    for name, (mean, sd) in published.items():
        ours = posterior[f"{name}_group"].to_numpy()
        found = f"{ours.mean():.3f} ({ours.std():.3f})"
        show(name, f"{mean} ({sd})", found, abs(ours.mean() - mean) < 2 * sd)


_RACE = ("learning_rate", "threshold", "non_decision", "urgency", "difference_weight", "sum_weight")
# Their Table 1: the mean and SD over people of posterior medians. A pair of means is for speed and
# accuracy; the SD is then experiment 1's.
_MILETIC = {
    1: ((0.13, 0.11), (2.14, 0.26), (0.11, 0.04), (2.46, 0.59), (2.25, 0.78), (0.36, 0.79)),
    2: (
        (0.12, 0.05),
        (1.59, 1.83, 0.26),
        (0.14, 0.06),
        (2.92, 2.52, 0.59),
        (2.21, 0.5),
        (0.43, 0.33),
    ),
    4: ((0.10, 0.04), (1.6, 0.33), (0.07, 0.05), (1.14, 0.22), (1.6, 0.36), (0.15, 0.26)),
}


def miletic_trials(experiment):
    """As in the paper, without flagged people or times of 0.15 s or less."""
    if experiment == 1:
        frame = table("miletic2021/exp1.csv").query("not excl")
        roles = {
            "pp": "subject",
            "stimulus_set": "set",
            "choiceIsHighP": "choice",
            "outcome": "reward",
        }
        frame = frame[[*roles, "rt"]].rename(columns=roles)
    else:
        name = {2: "exp2_speed_accuracy", 4: "exp4_three_options"}[experiment]
        frame = table(f"miletic2021/{name}.csv").rename(columns={"cue": "instruction"})
        frame = frame.filter(["subject", "set", "choice", "reward", "rt", "instruction"])
    return bl.read_trials(frame.query("rt > 0.15"), {"cue": "set", "response": "choice"})


def miletic2021(experiment):
    trials, study = miletic_trials(experiment), f"miletic2021-{experiment}"

    def by_instruction(*names):
        return dict.fromkeys(names, "instruction") if experiment == 2 else {}

    fixed = {"lapse": 0} if OPTIONS.without_lapses else {}
    model = bl.model("q-race", effects=by_instruction("threshold", "urgency"), fixed=fixed)
    fit = fitted(model, trials, study)
    draws = np.concatenate(fit.coefficients(200))
    medians = np.median([fit.likelihood.values(x) for x in draws], axis=0)
    by_trial = pd.DataFrame(medians.T, columns=list(fit.likelihood.kernel_parameters))
    for name, (*means, sd) in zip(_RACE, _MILETIC[experiment], strict=True):
        for mean, level in zip(means, ["SPD", "ACC"] if len(means) > 1 else [""], strict=True):
            rows = by_trial[name].where(
                fit.trials.table["instruction"] == level if level else by_trial[name].notna()
            )
            ours = rows.groupby(fit.trials.person).mean()
            found = f"{ours.mean():.3f} ({ours.std():.3f})"
            show(f"{name} {level}", f"{mean} ({sd})", found, abs(ours.mean() - mean) <= sd / 2)
    if experiment != 4:
        fixed |= {"initial_value": 0}
        rival = bl.model("q-diffusion", effects=by_instruction("boundary"), fixed=fixed)
        beats(fit, fitted(rival, trials, study))


@bl.learner(parameters=["learning_rate", "loss_rate"])
def carried_over(run):
    """Both payoffs are learned, and each block starts at the mean of the values reached."""
    value, block = run.per_option(27.5 / run.reward_unit), 1.0
    for trial, p in run:
        if trial.column("block_label") != block:
            block, mean = trial.column("block_label"), 0.0
            for option in run.options:
                mean += value[option] / len(run.options)
            for option in run.options:
                value[option] = mean
        offer = value[trial.options[0]] + value[trial.options[1]]
        trial.record(mean_value=offer / 2 * run.reward_unit)
        trial.choose(value)
        for option in trial.options:
            error = trial.payoff(option) - value[option]
            value[option] += (p.learning_rate if error >= 0 else p.loss_rate) * error


def fontanesi2019():
    roles = {
        "options": ["cor_option", "inc_option"],
        "reward": ["f_cor", "f_inc"],
        "response": "accuracy",
    }
    frame = table("fontanesi2019/trials.csv").drop(columns="trial_block")
    trials, unit = bl.read_trials(frame, roles, positions=(1, 0)), 10
    fixed = PLAIN | ({"lapse": 0} if OPTIONS.without_lapses else {})
    effects = {"boundary": "mean_value"}
    model = bl.model(
        carried_over, response="diffusion", fixed=fixed, effects=effects, reward_unit=unit
    )
    posterior = fitted(model, trials, "fontanesi2019").posterior
    published = {  # their Table 7, in points
        "learning_rate": (0.07, 0.03, 0.12),
        "loss_rate": (0.08, 0.05, 0.14),
        "sensitivity": (0.48, 0.32, 0.70),
        "drift_range": (3.47, 2.98, 3.98),
        "boundary": (1.00, 0.62, 1.39),
        "boundary_per_mean_value": (-0.010, -0.021, 0.001),
        "non_decision": (0.76, 0.71, 0.81),
    }
    for name, (centre, low, high) in published.items():
        ours = posterior[f"{name}_group"].quantile([0.5, 0.025, 0.975]).to_numpy()
        ours = {"sensitivity": ours / unit, "boundary": np.log(ours.clip(1e-9))}.get(name, ours)
        found = "{:.3f} ({:.3f} to {:.3f})".format(*ours)
        label = "log boundary" if name == "boundary" else name
        show(label, f"{centre} ({low} to {high})", found, low <= ours[0] <= high)


def lewandowsky_trials(role):
    frame = table("lewandowsky2011/trials.csv")
    frame = frame[frame["subject"].isin(frame["subject"].unique()[: OPTIONS.people])]
    return bl.read_trials(frame, {"run": "type", "outcome": "category", role: ["x1", "x2", "x3"]})


def lewandowsky2011():
    fit = fitted(bl.model("alcove-diffusion"), lewandowsky_trials("features"), "lewandowsky2011")
    medians, spreads = (
        {name: fit.posterior[f"{name}_{x}"].median().item() for name in fit.model.parameters()}
        for x in ("group", "spread")
    )
    frame = bl.simulate(fit.model, "shepard", medians, spreads=spreads, seed=1, participants=3000)
    errors = (frame["response"] != frame["outcome"]).groupby(frame["structure"]).mean()
    found = " ".join(f"{x:.3f}" for x in errors) + " "
    is_met = (errors.idxmin(), errors.idxmax()) == (1, 6)
    show("simulated errors, types 1 to 6", "1 fewest, 6 most", found, is_met)
    beats(fit, fitted(bl.model("delta-diffusion"), lewandowsky_trials("cue"), "lewandowsky2011"))


STUDIES = {
    "rr98": rr98,
    "cavanagh2011": cavanagh2011,
    **{f"miletic2021-{x}": partial(miletic2021, x) for x in _MILETIC},
    "fontanesi2019": fontanesi2019,
    "lewandowsky2011": lewandowsky2011,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", choices=STUDIES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--save", type=Path, help="a folder for the fits")
    parser.add_argument("--without-lapses", action="store_true", help="as two of the papers were")
    parser.add_argument("--people", type=int, default=30, help="of lewandowsky2011")
    OPTIONS = parser.parse_args()
    for study in OPTIONS.studies or STUDIES:
        print(f"{study:<36}{'published':<26}ours", flush=True)
        STUDIES[study]()
