"""Every named model, on every kind of file, gives a report or says what the file lacks."""

import html
import json
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.catalogue.named import MODELS
from bayeslearn.classical import maximum_likelihood
from bayeslearn.inference.likelihood import bind
from bayeslearn.report import files
from bayeslearn.study import analysis

QUICK = {"seed": 1, "draws": 20, "tune": 10, "chains": 1, "attempts": 1, "progress": False}


def made_up():
    rng, count = np.random.default_rng(0), 48
    chance = np.tile([0.8, 0.4], count // 2)
    outcome, response = np.where(rng.random((2, count)) < chance, "A", "B")
    common = pd.DataFrame(
        {
            "participant": np.repeat(["p1", "p2"], count // 2),
            "block": np.tile(np.repeat([1, 2], count // 4), 2),
            "cue": np.tile(["u", "v"], count // 2),
        }
    )
    choices = common.assign(probability=chance, response=response)
    untimed = {
        "outcomes": choices.assign(
            outcome=outcome, feature_1=1 * (chance > 0.5), feature_2=1 * (chance < 0.5)
        ),
        "rewards": choices.assign(reward=1 * (outcome == response)),
    }
    left, right, _ = rng.permuted(np.tile([*"xyz"], (count, 1)), axis=1).T
    chosen = np.where(rng.random(count) < 0.5, left, right)
    points = rng.normal(40, 10, (2, count)).round()
    pairs = {"option_1": left, "option_2": right, "response": chosen}
    untimed["changing pairs"] = common.drop(columns="cue").assign(
        **pairs, reward=points[0], forgone=points[1]
    )
    rt = rng.uniform(0.4, 1.2, count).round(3)
    timed = {f"timed {name}": frame.assign(rt=rt) for name, frame in untimed.items()}
    ratings = common.assign(
        outcome=rng.integers(0, 101, count), response=rng.integers(0, 101, count)
    )
    three, state, second = rng.choice([*"abc"], (2, count)), *rng.integers(1, 3, (2, count))
    paid = common.drop(columns="cue").assign(reward=rng.integers(2, size=count))
    others = {
        "three options": paid.assign(response=three[0]),
        "three categories": common.assign(response=three[0], outcome=three[1]),
        "two stages": paid.assign(response=response, state=state, response_2=second),
        "ratings": ratings,
    }
    return untimed | timed | others


FILES = made_up()


@cache
def accepts(name, file):
    try:
        bind(name, FILES[file])
    except bl.InputError:
        return False
    return True


def test_every_model_and_every_file_is_tried():
    taken = {name: {file for file in FILES if accepts(name, file)} for name in MODELS}
    assert all(taken.values()) and set().union(*taken.values()) == set(FILES)
    assert taken["delta-diffusion"] == {"timed outcomes", "timed rewards"}
    assert taken["q-diffusion"] == {file for file in FILES if file.startswith("timed")}
    assert taken["q-choice"] == set(FILES) - {"two stages", "ratings"}


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Figures are made but not rendered, which would take most of the time."""
    monkeypatch.setattr(files, "_drawn", lambda _: defaultdict(lambda: (b"", "")))
    monkeypatch.setattr(maximum_likelihood, "STARTS", 2)

    def text_of(fit):
        page = bl.write_report(fit, tmp_path / "out", cores=1).report.read_text()
        return html.unescape(re.sub(r"<[^>]+>", "", page))

    return text_of


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("name", MODELS)
def test_a_fit_has_a_whole_report(name, file, report, tmp_path, monkeypatch):
    if not accepts(name, file):
        with pytest.raises(bl.InputError):
            bl.fit(name, FILES[file], **QUICK)
        return
    # Figures and saving are the slowest parts, so they run once for each model and each file.
    first_file = next(x for x in FILES if accepts(name, x))
    if file != first_file and name != next(x for x in MODELS if accepts(x, file)):
        monkeypatch.setattr(analysis, "for_experiment", lambda *_: [])
        for method in ("save", "checkpoint"):
            monkeypatch.setattr(bl.Fit, method, lambda *_: None)
    text = report(bl.fit(name, FILES[file], **QUICK))
    for heading in ("Verdict", "Predictive checks", "Estimates", "Methods"):
        assert heading in text
    assert "There are no " not in text and not re.search(r"\bnan\b", text)
    json.loads((tmp_path / "out" / "results.json").read_text())
    estimates = pd.read_csv(tmp_path / "out" / "tables" / "group-estimates.csv")
    assert set(MODELS[name].parameters()) <= set(estimates["parameter"])
    assert np.isfinite(estimates["median"]).all()


def test_verdict_and_methods_give_every_runs_divergences_and_change(report):
    fit = bl.fit("delta-choice", FILES["outcomes"], **QUICK)
    (first,) = fit.diagnostics.attempts
    attempts = (
        replace(first, divergences=3),
        replace(first, action="drew more", divergences=4),
        replace(first, action="restarted, for divergences", divergences=0, changed="smaller steps"),
    )
    text = report(
        replace(fit, diagnostics=replace(fit.diagnostics, attempts=attempts, problems=()))
    )
    told = (
        "run 1 was discarded (7 divergences); run 2, with smaller steps, was kept (0 divergences)."
    )
    assert text.count(told) == 2
    assert "There were no divergences" not in text


def test_a_report_states_its_units_and_how_it_simulated(report, tmp_path):
    frame = FILES["three options"]
    frame = frame.assign(response="img/" + frame["response"], reward=20 + 80 * frame["reward"])
    text = report(bl.fit("q-choice", frame, **QUICK))
    assert "reward unit of 80. Values start at 60," in text and "one step ahead" in text
    assert (
        MODELS["q-choice"].learner.equations[0] in text and "Sutton and Barto (2018). Rein" in text
    )
    (table,) = (tmp_path / "out" / "tables").glob("*trajectories.csv")
    first = pd.read_csv(table).iloc[0]
    assert first["value_img/a"] == 60 and first["prediction_error"] == frame["reward"][0] - 60


def test_correlations_are_reported_with_their_prior(report, tmp_path):
    fit = bl.fit(bl.model("q-choice", correlated=True), FILES["rewards"], **QUICK)
    assert "LKJ(2)" in report(fit)
    (median,) = pd.read_csv(tmp_path / "out" / "tables" / "correlations.csv")["median"]
    assert median == pytest.approx(np.median(fit.posterior["correlation"][..., 0, 1]))
