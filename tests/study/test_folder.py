import json

import pytest

import bayeslearn as bl
from bayeslearn.inference.settings import Settings
from bayeslearn.study.folder import RECORD, Folder, Record, identity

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


@pytest.fixture
def finished(tmp_path):
    folder = Folder(tmp_path, record("a.nc"))
    (tmp_path / "a.nc").touch()
    folder.publish([("tables/t.csv", ""), ("report.html", "")])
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
        Folder(finished, record("a.nc", **change))
    assert contents(finished) == ["a.nc", "mine.csv", "report.html", "t.csv"]
    Folder(finished, record("a.nc", **change), overwrite=True)
    assert contents(finished) == ["mine.csv"]


def test_a_model_can_be_added_but_not_dropped(finished):
    with pytest.raises(bl.InputError, match="a.nc is no part of this one"):
        Folder(finished, record("b.nc"))
    Folder(finished, record("a.nc", "b.nc"))
    assert contents(finished) == ["a.nc", "mine.csv"]


def test_a_report_of_unknown_origin_is_kept(tmp_path):
    (tmp_path / "report.html").touch()
    with pytest.raises(bl.InputError, match="report.html is there already"):
        Folder(tmp_path, record("a.nc"))
    assert contents(tmp_path) == ["report.html"]


def test_a_run_that_finished_nothing_does_not_hold_the_folder(tmp_path):
    Folder(tmp_path, record("a.nc"))
    Folder(tmp_path, record("a.nc", seed=2))
    assert json.loads((tmp_path / RECORD).read_text())["work"]["a.nc"]["seed"] == 2


def test_an_interrupted_report_leaves_no_part_of_itself(tmp_path):
    def files():
        yield "results.json", "{}"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Folder(tmp_path, record()).publish(files())
    assert contents(tmp_path) == []


def test_a_record_cannot_name_files_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine.csv").touch()
    (tmp_path / "out" / RECORD).write_text('{"title": "", "work": {}, "outputs": ["../mine.csv"]}')
    with pytest.raises(bl.InputError, match="damaged"):
        Folder(tmp_path / "out", record(), overwrite=True)
    assert contents(tmp_path) == ["mine.csv"]
