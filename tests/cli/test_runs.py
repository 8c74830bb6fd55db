"""Whole runs, on a small file whose participants have awkward names."""

import html
import inspect
import json
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.cli import main
from bayeslearn.cli.arguments import ANALYSES
from bayeslearn.report.files import to_html
from bayeslearn.study import fitting, reporting
from bayeslearn.study.plan import make_plan
from bayeslearn.study.source import read_study

STUDY = """
models = [
    { base = "delta-diffusion-basic", name = "<b>learner</b>", effects.boundary = "half" },
    { base = "diffusion-fixed", fixed = { drift_sd = 0, non_decision_range = 0 } },
]
sampler = { draws = 30, tune = 30, attempts = 1 }

[[experiments]]
data = "t.csv"
quantiles = { models = "diffusion-fixed", starts = 1, individual = false }
"""
RUN = ["run", "s.toml", "--cores", "1"]


def few_figures(predictions, fits, *others):
    """Drawing takes most of a small run's time, so these runs keep one figure of each topic."""
    from bayeslearn.figures.plates import for_experiment

    return list({x.topic: x for x in for_experiment(predictions[:1], fits[:1], *others)}.values())


FEW_FIGURES = f"""{inspect.getsource(few_figures)}
from bayeslearn import cli
from bayeslearn.study import analysis
analysis.for_experiment = few_figures
raise SystemExit(cli.main())
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory, choices):
    folder = tmp_path_factory.mktemp("study")
    trials = choices.assign(half=(choices["block"] > 2).map({False: "early", True: "late"}))
    trials.loc[trials.index[4], ["response", "rt"]] = None
    trials.to_csv(folder / "t.csv", index=False)
    (folder / "s.toml").write_text(STUDY)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("bayeslearn.study.analysis.for_experiment", few_figures)
        return folder, folder / "results" / "s", main(RUN)


@pytest.fixture
def copy(original, command):
    shutil.copytree(original[0], ".", dirs_exist_ok=True)
    return Path("results/s")


@pytest.fixture
def refits(monkeypatch):
    """The models that a run sets out to fit. It is interrupted there, or else before its report."""
    names = []

    def interrupted(model, *_, **__):
        names.extend([model.name] if isinstance(model, bl.Model) else [])
        raise KeyboardInterrupt

    for name in ("fit", "fit_quantiles", "report_on"):
        monkeypatch.setattr(fitting, name, interrupted)
    return names


@pytest.fixture
def text_of(monkeypatch):
    """The words of the report of some fits, without the time that figures take."""
    monkeypatch.setattr("bayeslearn.study.analysis.for_experiment", lambda *_: [])
    monkeypatch.setattr(reporting, "page_files", lambda page, _: [("report.html", to_html(page))])
    return lambda results: html.unescape(results.report.read_text(encoding="utf-8"))


def table(out, name):
    return pd.read_csv(out / "tables" / f"{name}.csv", dtype={"participant": str})


def test_an_unconverged_run_says_so_first_and_names_no_winner(original):
    _, out, status = original
    page = (out / "report.html").read_text(encoding="utf-8")
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    assert (status, results["converged"], results["experiments"]["t"]["winner"]) == (3, False, None)
    order = ["Not converged: 2 of 2", "are simulated", "Estimates of "]
    folded = ["Model comparison", "Predictive checks", "Maximum likelihood", "G² fits", "Data"]
    order += [*(f"<summary>{x}" for x in [*folded, "Methods"]), "Wiener process"]
    places = [page.index(words) for words in order]
    assert places == sorted(places)
    assert "drift_sd fixed at 0" in page


def test_the_report_is_one_file_in_which_labels_are_text(original):
    out = original[1]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;" in page
    assert page.count(" src=") == page.count(' src="data:') == len(list(out.glob("figures/*.pdf")))
    assert page.count(" href=") == page.count(' href="#')
    assert table(out, "ledger")["participant"].tolist() == ["<script>", "'=1+1", "007"]


def test_exports_hold_the_fits_numbers(original):
    folder, out, _ = original
    about = json.loads((out / "results.json").read_text(encoding="utf-8"))["experiments"]["t"]
    fit = bl.load(out / about["fits"]["<b>learner</b>"]["file"])
    levels = fit.posterior["boundary_level"]
    expected = float((levels[..., 1] - levels[..., 0]).median())
    assert table(out, "contrasts")["median"].item() == pytest.approx(expected)
    assert about["trials"] == {"scored": 599, "censored_slow": 0, "censored_fast": 0, "unscored": 1}
    assert table(out, "trials-not-scored")["row"].tolist() == [6]

    trials, cells = pd.read_csv(folder / "t.csv"), table(out, "block-by-cue")
    drifts = table(out, "t--diffusion-fixed--trajectories")
    assert drifts["cue"].equals(trials["cue"])
    assert (drifts["drift"] > 0).equals(trials["probability"] > 0.5)
    assert len(cells) == 3 * 5 * 4
    assert cells["mean_rt"] @ cells["n_used"] == pytest.approx(trials["rt"].sum())


def reported_again(out, moved, *start):
    """The exit status of `report` in a new process, given a copy of the saved files alone."""
    shutil.copytree(out, moved, ignore=shutil.ignore_patterns("*.html", "tables", "results.json"))
    saved = {path: path.stat().st_mtime_ns for path in moved.glob("*.nc")}
    line = [sys.executable, *start, "report", moved, "--cores", "1"]
    status = subprocess.run(line, cwd=moved.parent, capture_output=True).returncode
    # Nothing was worked out afresh, or the fits would have been saved again.
    assert {path: path.stat().st_mtime_ns for path in saved} == saved
    for file in [out / "report.html", out / "results.json", *out.glob("tables/*")]:
        assert (moved / file.relative_to(out)).read_bytes() == file.read_bytes(), file
    return status


def test_a_new_process_reproduces_the_report_from_the_saved_files(original, tmp_path):
    assert reported_again(original[1], tmp_path / "moved", "-c", FEW_FIGURES) == 3


def test_a_rerun_reuses_every_finished_fit(copy, command, refits):
    errors = command(*RUN)[2]
    assert (refits, errors.count("Reusing")) == ([], 3)


def test_only_a_changed_model_is_fitted_again_and_an_interrupt_keeps_the_earlier_results(
    copy, command, refits
):
    Path("s.toml").write_text("priors.learning_rate.sd = 0.5\n" + STUDY)
    before = {path: path.read_bytes() for path in copy.rglob("*.*")}
    assert (command(*RUN)[0], (copy / "report.html").exists()) == (2, True)
    assert (command(*RUN, "--overwrite")[0], refits) == (130, ["<b>learner</b>"])
    assert {path: path.read_bytes() for path in copy.rglob("*.*")} == before


def test_a_damaged_quantile_fit_is_made_again(copy, command, refits):
    file = copy / "quantile-fits" / "t--diffusion-fixed.json"
    file.write_text(file.read_text().replace(" 0.", " 1.", 1))
    assert command("report", copy)[0] == 2
    assert (command(*RUN)[2].count("Reusing"), refits) == (2, ["diffusion-fixed"])


def test_one_changed_cell_makes_every_fit_stale(copy, command, refits):
    trials = pd.read_csv("t.csv", dtype=str)
    trials.loc[0, "rt"] = "0.777"
    trials.to_csv("t.csv", index=False)
    assert "differs in its data" in command(*RUN)[2]
    assert "Reusing" not in command(*RUN, "--overwrite")[2]


@pytest.mark.parametrize("damage", ["cut short", "another fit"])
def test_a_file_that_is_not_the_fit_is_never_used(copy, command, refits, damage):
    other = next(copy.glob("*learner*.nc")).read_bytes()
    (copy / "t--diffusion-fixed.nc").write_bytes(other if damage == "another fit" else other[:999])
    assert command("report", copy)[0] == 2
    command(*RUN)
    assert refits == ["diffusion-fixed"]


def test_write_report_states_assumptions_rivals_and_convergence(original, tmp_path, text_of):
    fit = bl.load(next(original[1].glob("*learner*.nc")))
    rival = {"medians": {"learning_rate": 0.6}, "log_ratio": -31.0}
    diagnostics = replace(
        fit.diagnostics, problems=(), rival_modes=(rival,), cautions=("Take care.",)
    )
    trials = replace(fit.trials, roles=fit.trials.roles | {"reward": ("payoff",)})
    trials.table["reward"] = trials.payoff
    results = bl.write_report([replace(fit, diagnostics=diagnostics, trials=trials)] * 2, tmp_path)
    verdict, rest = text_of(results).split("<details", 1)
    assert results.converged
    assert list(results.fits["t"]) == ["<b>learner</b>", "<b>learner</b> (2)"]
    for words in (
        "Both fits converged",
        "cannot be told apart",
        "is assumed to be",
        "1 rival mode",
    ):
        assert words in verdict
    for words in ("learning_rate ≈ 0.600", "Take care.", "What the sampler did"):
        assert words in rest


def test_write_report_refuses_fits_of_different_trials(original, tmp_path):
    fit = bl.load(original[1] / "t--diffusion-fixed.nc")
    with pytest.raises(bl.InputError, match="deadline"):
        bl.write_report([fit, replace(fit, trials=replace(fit.trials, deadline=9))], tmp_path)
    assert not list(tmp_path.iterdir())


def test_heaped_ratings_are_announced_and_also_fitted_with_rounding(command, text_of):
    frame = bl.simulate("simple-delta", "chow-3", participants=1, trials=56, seed=1)
    frame.assign(response=5 * (frame["response"] / 5).round()).to_csv("one.csv", index=False)
    line = ["fit", "one.csv", "--model", "simple-delta", "--draws", 20, "--tune", 20]
    line += [f"--skip={name}" for name in ANALYSES]
    status, output, errors = command(*line, "--attempts", 1, "--cores", 1)
    assert status == 3
    assert "simple-delta: 100% of responses are multiples of 5" in errors
    assert errors.index("Fitting simple-delta+rounding,") < errors.index("Fitting simple-delta,")
    assert "Rely on simple-delta+rounding" in " ".join(output.split())
    assert bl.load("results/one/one--simple-delta+rounding.nc").model.round_to == 5


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"models": ["distributed"], "fixed": {"rounding": 0}}, ["distributed"]),
        (
            {"models": ["distributed", "distributed+rounding"]},
            ["distributed+rounding", "distributed"],
        ),
    ],
)
def test_no_rounding_version_is_added_against_the_users_word_or_twice(keys, expected, tmp_path):
    frame = bl.simulate("simple-delta", "chow-3", participants=1, trials=56, seed=1)
    frame.assign(response=frame["response"].round(-1)).to_csv(tmp_path / "one.csv", index=False)
    study = read_study(keys | {"experiments": [{"data": str(tmp_path / "one.csv")}]}, {})
    assert [model.name for model in make_plan(study).experiments[0].models] == expected


def test_recover_extends_a_run_but_does_not_mix_settings(command, monkeypatch):
    monkeypatch.setattr("bayeslearn.report.files._drawn", lambda _: defaultdict(lambda: (b"", "")))
    line = ["recover", "sewell2019", "--model", "delta-choice", "--method", "ml", "--cores", 1]
    line += ["--participants", 4, "--trials", 60]
    out = Path("results/recovery-sewell2019")
    assert command(*line, "--replicates", 2)[0] == 0
    assert command(*line, "--replicates", 3, "--seed", 2)[0] == 2
    assert command(*line, "--replicates", 3)[0] == 0
    (check,) = json.loads((out / "results.json").read_text(encoding="utf-8"))["checks"]
    assert check["replicates"] == {"converged": 3, "unconverged": 0, "failed": 0}


@pytest.mark.slow
def test_a_scheduler_gives_the_same_fits(original, tmp_path):
    from distributed import Client, LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        bl.run(original[0] / "s.toml", tmp_path, scheduler=client, progress=False, cores=1)
    for name in ("group-estimates", "comparison", "g2"):
        pd.testing.assert_frame_equal(table(tmp_path, name), table(original[1], name))


@pytest.mark.slow
def test_the_quickstart_converges_and_finds_the_generating_models(tmp_path):
    results = bl.run("quickstart", tmp_path / "out", progress=False)
    winners = {name: x.winner for name, x in results.comparisons.items()}
    assert results.converged
    assert winners == {"categories": "delta-diffusion-basic", "ratings": "distributed"}
    assert reported_again(results.folder, tmp_path / "moved", "-m", "bayeslearn") == 0
