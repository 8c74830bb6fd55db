"""Every named model, on every kind of file, gives a report or says what the file lacks."""

import html
import json
import re
from collections import defaultdict
from dataclasses import fields, replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayeslearn as bl
from bayeslearn.catalogue.named import MODELS
from bayeslearn.classical import maximum_likelihood
from bayeslearn.figures.style import Plate
from bayeslearn.inference.likelihood import bind
from bayeslearn.prediction.result import Prediction
from bayeslearn.report import files
from bayeslearn.report.maths import Maths, parsed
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
    monkeypatch.setattr(analysis, "predict", partial(bl.predict, draws=5))

    def page_of(fits):
        return bl.write_report(fits, tmp_path / "out", cores=1).report.read_text(encoding="utf-8")

    return page_of


def words_of(page):
    return html.unescape(re.sub(r"<style>.*</style>|<[^>]+>", " ", page, flags=re.DOTALL))


def first_model(file):
    return next(name for name in MODELS if accepts(name, file))


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("name", MODELS)
def test_a_fit_has_a_whole_report(name, file, report, tmp_path, monkeypatch):
    if not accepts(name, file):
        with pytest.raises(bl.InputError):
            bl.fit(name, FILES[file], **QUICK)
        return
    if MODELS[name].kind == "choice" and file.startswith("timed") and name != "q-choice":
        # Such a model is given the trials of the untimed file, whose report is checked.
        timed, untimed = (bind(name, FILES[x]).trials for x in (file, file.removeprefix("timed ")))
        for field in fields(timed):
            if isinstance(getattr(timed, field.name), np.ndarray):
                np.testing.assert_array_equal(*(getattr(x, field.name) for x in (timed, untimed)))
        return
    # The slowest parts depend on less. Figures are made for each file, and for each learner and
    # rule. A fit is saved for each file, and wherever effects give its draws other shapes.
    model, is_first = MODELS[name], file == next(x for x in FILES if accepts(name, x))
    kin = next(
        x for x in MODELS.values() if (x.learner, x.response) == (model.learner, model.response)
    )
    if name != first_model(file) and not (is_first and model.effects):
        monkeypatch.setattr(bl.Fit, "checkpoint", lambda *_: None)
        if not (is_first and model is kin):
            monkeypatch.setattr(analysis, "for_experiment", lambda *_: [])
    text = words_of(report(bl.fit(name, FILES[file], **QUICK)))
    for heading in ("Verdict", "Predictive checks", "Estimates", "Methods"):
        assert heading in text
    assert "There are no " not in text and not re.search(r"\bnan\b", text)
    json.loads((tmp_path / "out" / "results.json").read_text())
    estimates = pd.read_csv(tmp_path / "out" / "tables" / "group-estimates.csv")
    assert set(model.parameters()) <= set(estimates["parameter"])
    assert np.isfinite(estimates["median"]).all()


def test_two_diffusion_models_need_few_words_outside_the_folds(report):
    """Runs this short do not converge, which takes more words than a sound fit does."""
    frame = pd.concat(FILES["timed outcomes"][:24].assign(participant=i) for i in range(8))
    page = report(
        [bl.fit(x, frame, **QUICK) for x in ("delta-diffusion", "delta-diffusion-discount")]
    )
    assert "<figure>" in page[: page.index("<details")]
    innermost = (
        r"(?s)<details[^>]*>(<summary>(?:(?!</summary>).)*</summary>)((?!<details).)*?</details>"
    )
    while "<details" in page:
        page = re.sub(innermost, r"\1", page)
    assert 200 < len(words_of(page).split()) <= 1500


@pytest.mark.parametrize("name", MODELS)
def test_every_declared_equation_is_typeset(name):
    for part in (MODELS[name].learner, MODELS[name].response):
        pieces = [x for sentence in part.equations for x in parsed(sentence)]
        assert any(isinstance(x, Maths) for x in pieces)
        assert not any(isinstance(x, str) and "$" in x for x in pieces)


def test_methods_give_only_the_equations_that_apply(report, tmp_path):
    models = ["q-choice", "q-choice+decay"]
    report([bl.fit(model, FILES["rewards"], **QUICK) for model in models])
    latex = (tmp_path / "out" / "latex" / "methods.tex").read_text(encoding="utf-8")
    assert latex.count(r"\[ Q \leftarrow Q + \lambda (r - Q). \]") == 1
    assert r"In q-choice+decay, an option whose payoff is not shown has $Q \leftarrow" in latex
    assert r"\lambda_-" not in latex and "bias" not in latex and r"\varepsilon" not in latex


def test_the_key_check_is_the_one_that_the_model_fails():
    def statistic(observed):
        return ("value", "cell"), np.array([observed, [0] * 4, [-1] * 4, [1] * 4], float)

    def chosen(**observed):
        data = xr.Dataset({x: statistic(v) for x, v in observed.items()}, attrs={"model": "m"})
        plates = [Plate(x, "", "", None, "checks", statistic=x, overlaid=["m"]) for x in observed]
        return analysis._most_telling(plates, Prediction(data)).name

    assert chosen(a=[0, 0, 0, 0], b=[0, 0, 0, 2]) == "a"  # one miss can be chance
    assert chosen(a=[0, 0, 2, 2], b=[0, -2, 2, 2]) == "b"


def test_verdict_and_methods_give_every_runs_divergences_and_change(report):
    fit = bl.fit("delta-choice", FILES["outcomes"], **QUICK)
    (first,) = fit.diagnostics.attempts
    attempts = (
        replace(first, divergences=3),
        replace(first, action="drew more", divergences=4),
        replace(first, action="restarted, for divergences", divergences=0, changed="smaller steps"),
        replace(first, action="sampling", divergences=0),
    )
    page = report(
        replace(fit, diagnostics=replace(fit.diagnostics, attempts=attempts, problems=()))
    )
    text = words_of(page.partition("<pre>")[0])
    told = (
        "run 1 was discarded (7 divergences); run 2, with smaller steps, was kept (0 divergences); "
        "run 3, in another mode, was kept (0 divergences)."
    )
    assert text.count(told) == 2
    assert "The draws that were kept had no divergences" in text


def test_a_report_states_its_units_and_how_it_simulated(report, tmp_path):
    frame = FILES["three options"]
    frame = frame.assign(response="img/" + frame["response"], reward=20 + 80 * frame["reward"])
    text = words_of(report(bl.fit("q-choice", frame, **QUICK)))
    assert "reward unit of 80. Values start at 60," in text and "one step ahead" in text
    assert "Sutton and Barto (2018). Rein" in text
    (table,) = (tmp_path / "out" / "tables").glob("*trajectories.csv")
    first = pd.read_csv(table).iloc[0]
    assert first["value_img/a"] == 60 and first["prediction_error"] == frame["reward"][0] - 60


def test_correlations_are_reported_with_their_prior(report, tmp_path):
    fit = bl.fit(bl.model("q-choice", correlated=True), FILES["rewards"], **QUICK)
    assert "LKJ(2)" in report(fit)
    (median,) = pd.read_csv(tmp_path / "out" / "tables" / "correlations.csv")["median"]
    assert median == pytest.approx(np.median(fit.posterior["correlation"][..., 0, 1]))
