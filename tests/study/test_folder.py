import json
import shutil
from pathlib import Path

import pytest

import bayeslearn as bl
from bayeslearn.atomic import write_file
from bayeslearn.sampler.settings import Settings
from bayeslearn.study.folder import RECORD, Record, claimed, identity
from bayeslearn.study.reporting import rebuild

PARTS = {
    "data": "x",
    "model": bl.model("distributed"),
    "settings": Settings(),
    "seed": 1,
    "version": "1",
}


def record(*names, **changes):
    return Record(title="", work={name: identity(**PARTS | changes) for name in names})


def contents(path):
    return sorted(x.name for x in path.rglob("*") if x.is_file() and x.name != RECORD)


def run(path, record, overwrite=False):
    with claimed(path, record, overwrite) as folder:
        for name, made in record.work.items():
            write_file(folder.place(name), f"bayeslearn_format {made}")
        folder.publish([("tables/t.csv", ""), ("report.html", "")])


@pytest.fixture
def finished(tmp_path):
    run(tmp_path, record("a.nc"))
    (tmp_path / "tables" / "mine.csv").touch()
    return tmp_path


@pytest.mark.parametrize(
    "change",
    [
        {"data": "y"},
        {"model": bl.model("distributed", priors={"cue_rate": {"sd": 2}})},
        {"settings": Settings(draws=11)},
        {"seed": 2},
        {"version": "2"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_different_analysis_replaces_nothing_unless_asked(finished, change):
    with pytest.raises(
        bl.InputError, match=f"a.nc differs in its {next(iter(change))}.*--overwrite"
    ):
        run(finished, record("a.nc", **change))
    assert (finished / "a.nc").read_text().endswith(str(identity(**PARTS)))
    run(finished, record("a.nc", **change), overwrite=True)
    assert (finished / "a.nc").read_text().endswith(str(identity(**PARTS | change)))
    assert contents(finished) == ["a.nc", "mine.csv", "report.html", "t.csv"]


def test_a_model_can_be_added_but_is_dropped_only_if_asked(finished):
    with pytest.raises(bl.InputError, match="a.nc is no part of this one"):
        run(finished, record("b.nc"))
    run(finished, record("a.nc", "b.nc"))
    run(finished, record("b.nc"), overwrite=True)
    assert contents(finished) == ["b.nc", "mine.csv", "report.html", "t.csv"]


def test_a_users_file_in_place_of_a_dropped_fit_stays(finished):
    (finished / "a.nc").write_text("mine")
    run(finished, record("b.nc"), overwrite=True)
    assert (finished / "a.nc").read_text() == "mine"


def test_a_run_that_finished_nothing_does_not_hold_the_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), claimed(tmp_path, record("a.nc")):
        raise KeyboardInterrupt
    run(tmp_path, record("a.nc", seed=2))
    assert json.loads((tmp_path / RECORD).read_text())["work"]["a.nc"]["seed"] == 2


def test_an_interrupted_report_leaves_no_part_of_itself(tmp_path):
    def files():
        yield "results.json", "{}"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), claimed(tmp_path, record()) as folder:
        folder.publish(files())
    assert contents(tmp_path) == []


def test_a_folder_of_the_first_release_is_reported_again(tmp_path, monkeypatch):
    monkeypatch.setattr("bayeslearn.study.analysis.for_experiment", lambda *_: [])
    shutil.copy(Path(__file__).parents[1] / "inference/saved/format-1.nc", tmp_path / "a.nc")
    (tmp_path / "report.html").write_text("earlier")
    earlier = {
        "format": 1,
        "title": "First",
        "analyses": dict.fromkeys(["bic", "new_participant", "sensitivity", "predictions"], False),
        "experiments": [{"name": "a", "fits": ["a.nc"]}],
        "work": {"a.nc": identity(**PARTS).model_dump()},
        "outputs": ["report.html"],
    }
    (tmp_path / RECORD).write_text(json.dumps(earlier))
    for _ in range(2):
        assert "First" in rebuild(tmp_path, cores=1).report.read_text(encoding="utf-8")


def test_a_record_cannot_name_files_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine.csv").touch()
    (tmp_path / "out" / RECORD).write_text('{"title": "", "work": {}, "outputs": ["../mine.csv"]}')
    with pytest.raises(bl.InputError, match="damaged"):
        run(tmp_path / "out", record(), overwrite=True)
    assert contents(tmp_path) == ["mine.csv"]
