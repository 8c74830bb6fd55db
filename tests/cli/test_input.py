"""The commands that fit nothing, and what is refused before any fit."""

import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.cli import arguments, keys
from bayeslearn.data.options import Options
from bayeslearn.study import schema
from bayeslearn.study.plan import make_plan
from bayeslearn.study.source import read_study

GOOD = "participant,cue,outcome,response,rt\n" + "1,x,A,A,0.5\n1,y,B,B,0.6\n" * 3
FIT = ["fit", "t.csv", "--model", "delta-diffusion"]


@pytest.mark.parametrize(
    ("text", "flags", "clues"),
    [
        (GOOD.replace("outcome", "truth"), [], ["t.csv", "outcome"]),
        (GOOD + "1,x,C,A,0.5\n", [], ["t.csv", "'outcome'", "row 8", "'C'"]),
        (GOOD + "1,x,A,A,-0.5\n", [], ["t.csv", "'rt'", "row 8"]),
        (GOOD, ["--model", "delta-difusion-basic"], ["Did you mean 'delta-diffusion-basic'"]),
        (GOOD, ["--model", "diffusion-fixed"], ["t.csv", "probability", "diffusion-fixed"]),
        (GOOD, ["--effect", "boundary=group"], ["t.csv", "'group'"]),
        (
            GOOD,
            ["--fix", "lapse=0", "--fix", "non_decision=1", "--fix", "non_decision_range=0"],
            ["row 2"],
        ),
        (GOOD, ["--quantiles"], ["t.csv", "probability", "G²"]),
        (GOOD, ["--cores", "0"], ["cores"]),
        (GOOD, ["--out", "t.csv/results"], ["Cannot write"]),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(command, text, flags, clues):
    Path("t.csv").write_text(text)
    status, output, errors = command(*FIT, *flags)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert [clue for clue in clues if clue not in errors] == []
    assert list(Path().iterdir()) == [Path("t.csv")]


def test_a_later_experiment_is_checked_before_the_first_is_fitted(command):
    Path("t.csv").write_text(GOOD)
    Path("s.toml").write_text(
        '[[experiments]]\ndata = "t.csv"\nmodels = "delta-diffusion"\n'
        '[[experiments]]\nsimulate = { design = "chow-1", model = "distributed" }\n'
        'models = "delta-diffusion"'
    )
    status, _, errors = command("run", "s.toml")
    assert (status, "s.toml, experiment 'chow-1'" in errors) == (2, True)
    assert not Path("results").exists()


def test_simple_commands_and_mistakes_do_not_wait_for_pymc(tmp_path):
    (tmp_path / "t.csv").write_text(GOOD)
    (tmp_path / "bad.csv").write_text(GOOD + "1,x,A,A,-0.5\n")
    script = """
import sys
from bayeslearn.cli import main
def status(line):
    try:
        return main(line.split())
    except SystemExit as stop:
        return stop.code
lines = ["--help", "fit --help", "models", "models distributed", "check t.csv", "init t.csv",
         "fit", "fit t.csv --model x", "fit bad.csv --model delta-diffusion", "run quickstrat",
         "report x", "simulate x --model distributed",
         "recover chow-1 --model distributed --replicates 0"]
print([status(line) for line in lines], sys.modules.keys() & {"pymc", "pytensor"})
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1] == f"{[0] * 6 + [2] * 7} set()"


def test_every_key_of_reading_changing_and_sampling_has_a_flag():
    line = (
        "fit t.csv --model m --column cue=a --column cue=b --column run= --keep phase=x,y "
        "--deadline 2 --rt-window 0.2 1.5 --scale -3 3 0.5 --upper A --rt-unit ms --sheet S "
        "--encoding cp1252 --match-case --no-split-cues --fix a=1 --share b --include c "
        "--effect d=x*y --prior e.sd=2 --prior e.median=3 --ceiling f=9 --round-to 5 --seed 0 "
        "--draws 10 --tune 11 --chains 2 --target-accept 0.9 --attempts 3 --skip new-participant "
        "--labels 1,2,3 --missing -1 --positions f j --na label --carry age "
        "--reward-unit 100 --correlated --people p.csv --require age --retest day"
    )
    found = keys.fit_study(arguments.parser().parse_args(line.split()))
    assert found == {
        "models": ["m"],
        "columns": {"cue": ["a", "b"], "run": [""]},
        "keep": {"phase": ["x", "y"]},
        **{"deadline": 2, "rt_window": [0.2, 1.5], "scale": [-3, 3, 0.5], "upper": "A"},
        **{"rt_unit": "ms", "encoding": "cp1252", "sheet": "S"},
        **{"match_case": True, "split_cues": False, "seed": 0},
        **{"labels": ["1", "2", "3"], "missing": ["-1"], "positions": ["f", "j"]},
        **{"na": "label", "carry": ["age"], "reward_unit": 100, "correlated": True},
        **{"people": "p.csv", "require": ["age"], "retest": "day"},
        **{"fixed": {"a": 1}, "shared": ["b"], "include": ["c"], "effects": {"d": ["x*y"]}},
        **{"priors": {"e": {"sd": 2, "median": 3}}, "ceilings": {"f": 9}, "round_to": 5},
        "sampler": {"draws": 10, "tune": 11, "chains": 2, "target_accept": 0.9, "attempts": 3},
        "analyses": {"new_participant": False},
        "experiments": [{"data": ["t.csv"], "quantiles": None}],
    }
    assert found.keys() >= Options.model_fields.keys() | schema.Changes.model_fields.keys()
    assert [x.replace("-", "_") for x in arguments.ANALYSES] == list(schema.Analyses.model_fields)


def test_no_scale_is_assumed_so_ratings_from_0_to_1_are_queried(command):
    rows = "".join(f"1,x,0.{n},0.{9 - n}\n" for n in range(1, 9))
    Path("t.csv").write_text("participant,cue,outcome,response\n" + rows)
    status, _, errors = command("fit", "t.csv", "--model", "simple-delta")
    assert (status, "scale" in errors) == (2, True)


def test_check_accounts_for_every_trial(command):
    Path("t.csv").write_text(GOOD + "1,x,A,,\n1,x,A,A,0.1\n")
    status, output, _ = command("check", "t.csv", "--rt-window", "0.2,2")
    assert status == 0
    assert ["all", "8", "6", "0", "1", "1"] in [line.split() for line in output.splitlines()]


def test_init_writes_a_study_that_reads_the_file_in_the_same_way(command):
    Path("t.csv").write_text(GOOD.replace("cue", '"pic ""1"""') + "1,x,A,,\n")
    flags = ["--column", 'cue=pic "1"', "--deadline", 2, "--rt-window", 0.2, "inf"]
    assert command("init", "t.csv", "--out", "sub/s.toml", *flags)[0] == 0
    (experiment,) = make_plan(read_study("sub/s.toml")).experiments
    trials = experiment.data
    assert (trials.cue_labels, trials.deadline, trials.rt_window[0]) == (("x", "y"), 2, 0.2)
    assert [model.kind for model in experiment.models] == ["timed-choice"] * 2
    assert command("init", "t.csv", "--out", "sub/s.toml", *flags)[0] == 2


def test_simulate_writes_what_the_api_gives(command):
    flags = ["--participants", 2, "--trials", 28, "--seed", 4, "--set", "cue_rate=0.5"]
    status, output, _ = command(
        "simulate", "chow-3", "--model", "simple-delta", *flags, "--truth", "v.csv"
    )
    expected = bl.simulate(
        "simple-delta", "chow-3", {"cue_rate": 0.5}, participants=2, trials=28, seed=4
    )
    written = pd.read_csv(io.StringIO(output))
    assert status == 0
    assert written["response"].tolist() == expected["response"].tolist()
    assert bl.read_trials(written).simulated
    assert pd.read_csv("v.csv")["cue_rate"].tolist() == [0.5, 0.5]


def test_models_lists_the_catalogue(command):
    names = {line.split()[0] for line in command("models")[1].splitlines() if line}
    assert names >= {*bl.MODELS, *bl.DESIGNS, "quickstart"}


def test_check_and_init_know_which_models_suit_a_bandit(command):
    Path("t.csv").write_text("choice,reward,rt\n1,5,0.5\n3,1,0.6\n2,0,0.7\n-1,-1,-1\n")
    status, output, _ = command("check", "t.csv", "--missing", -1)
    assert (status, "'1' (1), '2' (1), '3' (1); 1 empty" in output) == (0, True)
    listed = {
        line.split()[0] for line in output.split("Models that suit", 1)[1].splitlines() if line
    }
    assert listed >= {"q-choice", "kalman", "orl"}
    assert not listed & {"q-diffusion", "delta-choice", "go-nogo", "rlwm", "two-step"}
    status, _, errors = command("check", "t.csv", "--missing", -1, "--model", "delta-choice")
    assert (status, "q-choice" in errors) == (2, True)
    assert command("init", "t.csv", "--missing", -1)[0] == 0
    (experiment,) = make_plan(read_study("study.toml")).experiments
    assert (experiment.models[0].learner.task, experiment.data.labels) == ("options", tuple("123"))


def test_init_gives_no_role_to_an_outcome_that_repeats_the_reward(command):
    Path("t.csv").write_text("choice,outcome,reward\n1,1,1\n0,1,1\n0,0,0\n1,0,0\n")
    assert command("init", "t.csv")[0] == 0
    (experiment,) = make_plan(read_study("study.toml")).experiments
    assert experiment.data.payoff.tolist() == [1, 1, 0, 0]
