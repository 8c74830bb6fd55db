"""Output folders among users' files, other runs, damage, full disks and signals."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import xarray as xr

import bayeslearn as bl
from bayeslearn.cli import main
from bayeslearn.cli.arguments import ANALYSES
from bayeslearn.recovery import estimates
from bayeslearn.results import storage
from bayeslearn.study import fitting, reporting

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals or limits on files")
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(bl.__file__).parents[1])}
OUT = Path("out")
SKIPPED = [name for name in ANALYSES if name != "trajectories"]
FIT = ["fit", "t.csv", "--model", "delta-choice", "--draws", 20, "--tune", 20, "--attempts", 1]
FIT += ["--cores", 1, "--out", OUT, "--quiet", *(f"--skip={name}" for name in SKIPPED)]
RECOVER = ["recover", "sewell2019", "--model", "delta-choice", "--method", "ml", "--cores", 1]
RECOVER += ["--participants", 3, "--trials", 40, "--replicates", 2, "--out", OUT, "--quiet"]
SIMULATE = ["simulate", "sewell2019", "--model", "delta-choice", "--participants", 2]
SAVED, REPLICATES = OUT / "t--delta-choice.nc", OUT / "recovery/delta-choice/replicates"
BOTH = pytest.mark.parametrize("line", [FIT, RECOVER], ids=["fit", "recover"])


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A folder for each command, in which it has finished. Figures are left out, for speed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bayeslearn.study.analysis.for_experiment", lambda *_: [])
        patch.setattr("bayeslearn.report.files._drawn", lambda _: defaultdict(lambda: (b"", "")))
        frame = bl.simulate("delta-choice", "sewell2019", participants=2, trials=40, seed=1)
        folders = {}
        for line in (FIT, RECOVER):
            patch.chdir(folders.setdefault(line[0], tmp_path_factory.mktemp(line[0])))
            frame.to_csv("t.csv", index=False)
            assert main(list(map(str, line))) in (0, 3)
        yield folders


@pytest.fixture
def finished(originals, command):
    def copy(line):
        shutil.copytree(originals[line[0]], ".", dirs_exist_ok=True)
        return contents()

    return copy


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def own_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text('{"mine": true}')
    return path


def assert_refused(outcome, words):
    status, _, errors = outcome
    assert (status, errors.count("\n")) == (2, 1), errors
    assert words in errors


@contextmanager
def disk_full_after(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("then", [[*RECOVER, "--seed", 2], FIT], ids=["another seed", "a fit"])
def test_overwrite_removes_only_what_we_wrote(finished, command, then):
    finished(RECOVER)
    shutil.copytree(REPLICATES.parent, OUT / "recovery/backup")
    for path in (OUT / "recovery/a.txt", REPLICATES / "a.json", REPLICATES / "9-00009.json"):
        own_file(path)
    own_file(OUT / "tables/mine.csv")
    first = REPLICATES / "1-00001.json"
    before = contents()
    mine = {x: y for x, y in before.items() if b'"mine"' in y or "backup" in x.parts}
    assert command(*then, "--overwrite")[0] in (0, 3)
    after = contents()
    assert mine.items() <= after.items()
    assert after.get(first) != before[first]
    assert not (OUT / "unfinished").exists()


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (FIT, "report.html"),
        (FIT, "results.json"),
        (FIT, "analysis.json"),
        (FIT, "tables/ledger.csv"),
        (FIT, SAVED.name),
        (RECOVER, "recovery/delta-choice/replicates/settings.json"),
    ],
)
def test_a_users_file_with_one_of_our_names_is_never_replaced(finished, command, line, name):
    finished(line)
    shutil.rmtree(OUT)
    mine = own_file(OUT / name)
    for seed in (1, 2):
        assert_refused(command(*line, "--overwrite", "--seed", seed), Path(name).name)
        assert json.loads(mine.read_text()) == {"mine": True}


def test_an_export_that_the_user_has_edited_is_kept(finished, command):
    finished(FIT)
    edited = own_file(OUT / "tables/ledger.csv")
    before = contents()
    for line in (FIT, ["report", OUT], ["report", SAVED, "--out", OUT, "--overwrite"]):
        assert_refused(command(*line), "Move or delete tables/ledger.csv")
        assert contents() == before
    edited.rename("mine.csv")
    assert command("report", OUT)[0] == 3


def test_no_command_or_fit_is_written_over_the_data(finished, command):
    before = finished(FIT)
    simulate = ["simulate", "t.csv", "--model", "delta-choice", "--overwrite"]
    for line in (["init", "t.csv", "--overwrite", "--out"], [*simulate, "--truth"]):
        assert_refused(command(*line, "t.csv"), "being read")
    assert_refused(command(*SIMULATE, "--out", "a.csv", "--truth", "a.csv"), "both name")
    with pytest.raises(bl.InputError, match="not a saved fit"):
        bl.load(SAVED).save("t.csv")
    assert contents() == before


@BOTH
def test_a_second_run_into_a_folder_in_use_is_refused(finished, command, monkeypatch, line):
    finished(FIT)
    fit = bl.load(SAVED)
    shutil.rmtree(OUT)
    outcomes = []
    module, name = (fitting, "fit") if line is FIT else (estimates, "fit_ml")
    work = getattr(module, name)

    def meanwhile(*arguments, **options):
        monkeypatch.setattr(module, name, work)
        outcomes.extend(command(*other, "--overwrite") for other in (FIT, RECOVER))
        for call in (
            lambda: bl.write_report(fit, OUT, overwrite=True),
            lambda: bl.recover("delta-choice", "sewell2019", 1, method="ml", trials=40, out=OUT),
        ):
            with pytest.raises(bl.InputError, match="in use"):
                call()
        return work(*arguments, **options)

    monkeypatch.setattr(module, name, meanwhile)
    assert command(*line)[0] == (3 if line is FIT else 0)
    assert [(status, "in use" in errors) for status, _, errors in outcomes] == [(2, True)] * 2
    assert command(*line)[0] in (0, 3)


def test_a_damaged_fit_is_made_again(finished, command):
    before = finished(FIT)
    draws = bl.load(SAVED).posterior["learning_rate"].values
    SAVED.write_bytes(before[SAVED].replace(draws.tobytes(), draws[::-1, :, ::-1].tobytes()))
    assert SAVED.read_bytes() != before[SAVED]
    assert_refused(command("report", OUT), "checksum")
    assert command(*FIT)[0] == 3
    assert (bl.load(SAVED).posterior["learning_rate"] == draws).all()


@pytest.mark.parametrize("damage", ["a digit", "zeros", "a copy", "settings"])
def test_a_damaged_replicate_is_run_again(finished, command, damage):
    before = finished(RECOVER)
    file = REPLICATES / ("settings.json" if damage == "settings" else "1-00002.json")
    changed = {"zeros": bytes(4096), "a copy": before[REPLICATES / "1-00001.json"]}
    file.write_bytes(changed.get(damage, before[file].replace(b" 0.", b" 1.")))
    assert file.read_bytes() != before[file]
    assert command(*RECOVER)[0] == 0
    assert (OUT / "results.json").read_bytes() == before[OUT / "results.json"]


@pytest.mark.parametrize(("seconds", "expected"), [(1e9, [True]), (0, [False, True])])
def test_a_fit_is_written_once_unless_slow(finished, command, monkeypatch, seconds, expected):
    finished(FIT)
    written, write = [], storage.write

    def counted(path, **parts):
        written.append("trajectories" in parts["analyses"])
        write(path, **parts)

    monkeypatch.setattr(storage, "write", counted)
    monkeypatch.setattr(fitting, "_MOST_SECONDS_UNSAVED", seconds)
    for _ in range(2):
        command(*FIT, "--seed", 2, "--overwrite")
    assert written == expected


def test_draws_outlast_an_interrupted_analysis(finished, command, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    finished(FIT)
    draws = bl.load(SAVED).posterior
    shutil.rmtree(OUT)
    monkeypatch.setattr(reporting, "analyse", interrupted)
    monkeypatch.setattr(fitting, "_MOST_SECONDS_UNSAVED", 1e9)
    assert command(*FIT)[0] == 130
    xr.testing.assert_equal(bl.load(SAVED).posterior, draws)


@posix
def test_a_full_disk_leaves_the_draws_with_the_caller(finished):
    finished(FIT)
    options = {"draws": 20, "tune": 20, "attempts": 1, "cores": 1, "progress": False}
    with disk_full_after(100), pytest.warns(RuntimeWarning, match="Cannot write.*in memory only"):
        fit = bl.fit("delta-choice", "t.csv", save="fit.nc", **options)
    assert not Path("fit.nc").exists()
    fit.save("fit.nc")
    xr.testing.assert_equal(bl.load("fit.nc").posterior, fit.posterior)


@posix
@pytest.mark.parametrize(
    ("line", "size"), [(FIT, 100), (FIT, 20_000), (RECOVER, 100), (RECOVER, 1_500)]
)
def test_a_full_disk_gives_one_message_and_changes_nothing(finished, command, line, size):
    before = finished(line)
    with disk_full_after(size):
        outcome = command(*line, "--seed", 2, "--overwrite")
    assert_refused(outcome, "Cannot write")
    assert contents() == before


@posix
def test_a_full_disk_leaves_single_files_as_they_were(finished, command):
    finished(FIT)
    own_file(Path("truth.csv"))
    before, fit = contents(), bl.load(SAVED)
    with disk_full_after(5_000):
        simulated = command(*SIMULATE, "--out", "a.csv", "--truth", "truth.csv", "--overwrite")
        reported = command("report", OUT)
        with pytest.raises(bl.InputError, match="Cannot write"):
            fit.save(SAVED)
    assert_refused(simulated, "Cannot write")
    assert_refused(reported, "Cannot write")
    assert contents() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_gives_one_message():
    with open("/dev/full", "w") as full:
        line = [sys.executable, "-m", "bayeslearn", "models"]
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT)
    assert_refused((done.returncode, "", done.stderr), "No space left")


@BOTH
def test_a_file_that_cannot_be_replaced_leaves_the_earlier_results(
    finished, command, monkeypatch, line
):
    before, move = finished(line), os.replace

    def held_open(source, target):  # as by a spreadsheet on Windows
        if OUT / "results.json" in (Path(source), Path(target)):
            raise PermissionError(13, "Permission denied")
        move(source, target)

    again = [*line, "--seed", 2, "--overwrite"]
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", held_open)
        assert_refused(command(*again), "results.json: Permission denied")
    after = contents()
    assert {x for x in before if before[x] != after.get(x)} == {OUT / "analysis.json"}
    assert all("unfinished" in path.parts for path in after.keys() - before.keys())

    monkeypatch.setattr(fitting, "fit", lambda *_, **__: pytest.fail("the new fit was lost"))
    monkeypatch.setattr(estimates, "fit_ml", lambda *_, **__: pytest.fail("a replicate was lost"))
    if line is FIT:
        assert command("report", OUT)[0] == 3
        assert bl.load(SAVED).seed == 1
    assert command(*again)[0] in (0, 3)
    assert contents().keys() == before.keys()
    assert (OUT / "results.json").read_bytes() != before[OUT / "results.json"]


# Each worker holds the output's pipe open, so that it closes only when the last has ended.
BUSY_WORKERS = """
import os, sys, time
import bayeslearn as bl
from bayeslearn import cli
from bayeslearn.execution import run_jobs

def job():
    open(f"{os.getpid()}.busy", "w").close()
    time.sleep(600)

bl.run = lambda *_, **__: list(run_jobs({0: job, 1: job}, workers=2, progress=False))
sys.exit(cli.main(sys.argv[1:]) if sys.argv[1:] else bl.run())
"""


@posix
@pytest.mark.parametrize(
    ("line", "sent", "status"),
    [(["run", "quickstart"], "SIGTERM", 143), ([], "SIGTERM", -15), ([], "SIGKILL", -9)],
    ids=["command", "script", "killed"],
)
def test_workers_end_with_their_parent(tmp_path, line, sent, status):
    options = {"cwd": tmp_path, "env": ENVIRONMENT, "start_new_session": True}
    start = [sys.executable, "-c", BUSY_WORKERS, *line]
    with subprocess.Popen(start, stdout=subprocess.PIPE, **options) as run:
        try:
            while len(list(tmp_path.glob("*.busy"))) < 2:
                assert run.poll() is None
                time.sleep(0.05)
            run.send_signal(getattr(signal, sent))
            run.communicate(timeout=20)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
    assert run.returncode == status


@pytest.mark.parametrize(
    "text",
    [
        "models = " + "[" * 5000 + "]" * 5000,
        "title = " + "{a = " * 5000 + "1" + "}" * 5000,
        "title = " + "[" * 200 + "]" * 200,
        "[title" + ".a" * 900 + "]",
        "title" + ".a" * 100_000 + " = 1",
    ],
    ids=["lists", "tables", "within the parser's reach", "a header", "a dotted key"],
)
def test_a_deeply_nested_study_gets_a_message(command, text):
    Path("deep.toml").write_text(text)
    assert_refused(command("run", "deep.toml"), "deep.toml nests")


def test_a_study_that_holds_itself_gets_a_message():
    study = {"models": []}
    study["models"] += [study, study]
    with pytest.raises(bl.InputError, match="nests"):
        bl.run(study)
