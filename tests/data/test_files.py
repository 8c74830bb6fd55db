"""Every way of saving the same trials gives the same arrays, or a message with the cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeslearn.data import limits
from bayeslearn.data.trials import read_trials
from bayeslearn.errors import InputError

FILES = Path(__file__).parent / "files"
nan = np.nan


def timed(*args, **options):
    return read_trials(*args, **options).coded("timed-choice")


def test_a_clean_table(choices):
    coded = timed(choices)
    assert (coded.participants, coded.cue_labels) == (("p1", "p2"), ("x", "y"))
    assert coded.offsets.tolist() == [0, 3, 6]
    assert coded.position.tolist() == [1, 2, 3, 1, 2, 3]
    assert coded.cues.tolist() == [[0], [1], [0], [1], [1], [0]]
    assert coded.status.tolist() == [1, 0, 1, 1, 1, 1]
    assert_array_equal(coded.outcome, [1, -1, 1, -1, 1, 1])
    assert_array_equal(coded.response, [1, nan, -1, -1, -1, 1])
    assert_array_equal(coded.payoff, [1, nan, 0, 1, 0, 1])
    assert_array_equal(coded.time, [0.5, nan, 1.25, 0.75, 0.625, 1.5])


@pytest.mark.parametrize(
    "name",
    ["r_csv2.csv", "psychopy", "psychopy/p*.csv", "jspsych.csv", "gorilla.csv", "eprime.txt"],
)
def test_experiment_software_needs_no_mapping(name, choices, assert_same):
    assert_same(timed(FILES / name), timed(choices))


@pytest.mark.parametrize("name", ["hddm.csv", "hssm.csv", "hbayesdm.txt"])
def test_toolbox_feedback_is_the_chosen_options_reward(name):
    coded = timed(FILES / name)
    assert coded.participants == ("3", "4")
    assert coded.response[:4].tolist() == [1, -1, -1, 1]
    assert coded.time[:4].tolist() == [0.5, 1.25, 0.75, 1.5]
    assert (coded.task, coded.payoff[:4].tolist()) == ("options", [1, 0, 1, 0])
    assert coded.cues[:4, 0].tolist() == ([0] * 4 if name == "hssm.csv" else [0, 1, 0, 1])


def test_hssm_placeholder_is_never_a_time():
    assert timed(FILES / "hssm.csv").status[-1] == 0
    coded = timed(FILES / "hssm.csv", deadline=2)
    assert (coded.status[-1], coded.time[-1]) == (2, 2.0)


def test_hddm_response_from_the_sign_alone():
    frame = pd.read_csv(FILES / "hddm.csv").drop(columns="response")
    assert timed(frame).response.tolist() == [1, -1, -1, 1]


def test_rows_that_are_not_trials_are_counted():
    notes = " ".join(timed(FILES / "jspsych.csv").notes)
    assert "Left out 8 rows" in notes
    assert "milliseconds" in notes


def test_a_feedback_screen_is_not_learned_twice(write):
    text = (FILES / "gorilla.csv").read_text().replace("END OF FILE", "p2,Xp2,3,feedback,,,x,A")
    with pytest.raises(InputError, match="'feedback' is a screen.*keep"):
        read_trials(write(text))
    assert len(read_trials(write(text), keep={"Zone Type": "response_keyboard"})) == 6


RESAVED = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "Windows": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "old Mac": lambda t: t.replace("\n", "\r"),
    "titles": lambda t: 'Study 1, 5" screen\n\nparticipant,all\n' + t,
    "separator line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "empty rows": lambda t: t.replace("\np2", "\n\n,,,,\np2") + "\n\n",
    "spaces": lambda t: t.replace(",", " , "),
    "header case": lambda t: t.replace("participant,cue", "Participant ID,CUE").replace(
        "rt\n", "RT\n"
    ),
    "label case": lambda t: t.replace("p1,x,A,A", "P1,X,a,A"),
    "trailing separator": lambda t: t.replace("\n", ",\n").replace("rt,\n", "rt\n"),
    "repeated header": lambda t: t.replace("p2,y,B", t.split("\n")[0] + "\np2,y,B"),
    "total": lambda t: t + "Total,,,,4.625\n",
    "short row": lambda t: t.replace("B,,\n", "B\n"),
}


@pytest.mark.parametrize("change", RESAVED)
def test_resaved_text(change, choices, write, assert_same):
    path = write(RESAVED[change](choices.to_csv(index=False, lineterminator="\n")))
    assert_same(timed(path), timed(choices))


def test_r_write_table(choices, write, assert_same):
    text = choices.to_csv(sep=" ", na_rep="NA", index_label=False)
    assert_same(timed(write(text)), timed(choices))


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_long_files_keep_times_and_late_identifiers(separator, decimal, write):
    rt = np.arange(300, 3300) / 1000
    people = ["7"] * 2000 + ["007"] * 1000
    frame = pd.DataFrame({"participant": people, "cue": 1, "outcome": 1, "response": 0, "rt": rt})
    text = frame.to_csv(index=False, sep=separator, decimal=decimal)
    coded = timed(write(text.replace(f"3{decimal}299", "n/a")))
    assert coded.participants == ("7", "007")
    np.testing.assert_allclose(coded.time, [*rt[:-1], nan], rtol=1e-14)


def test_thousands_in_milliseconds(choices, write, assert_same):
    choices["rt"] = ["500", None, "1,250", "750", "625", "1,500"]
    assert timed(write(choices.to_csv(index=False))).time[[0, 2]].tolist() == [0.5, 1.25]


@pytest.mark.parametrize("repeats", [1, 200])
def test_points_group_thousands_in_a_file_with_decimal_commas(repeats, write):
    losses = ["0", "-1.250", "-250"] * repeats
    rows = [f"1;{i % 4};100;{loss};0,{300 + i}" for i, loss in enumerate(losses)]
    coded = timed(write("\n".join(["subject;choice;reward;loss;rt", *rows])), {"loss": "loss"})
    assert coded.payoff.tolist() == [100, -1150, -150] * repeats
    assert "In 'loss', points group thousands" in coded.notes[0]


def test_workbook_and_parquet(choices, tmp_path, assert_same):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"about": ["a pilot"]}).to_excel(book, sheet_name="Notes")
        choices.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
        book.sheets["Data"]["A1"] = "Weather task"
    choices.to_parquet(tmp_path / "trials.parquet")
    assert_same(timed(tmp_path / "trials.parquet"), timed(choices))
    assert_same(timed(tmp_path / "book.xlsx"), timed(choices))
    assert timed(tmp_path / "book.xlsx").line.tolist() == [5, 6, 7, 8, 9, 10]


def test_a_sheet_per_person(choices, tmp_path, assert_same):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for person, rows in choices.groupby("participant"):
            rows.drop(columns="participant").to_excel(book, sheet_name=person, index=False)
    with pytest.raises(InputError, match="sheets 'p1', 'p2'"):
        read_trials(tmp_path / "book.xlsx")
    assert_same(timed(tmp_path / "book.xlsx", sheet="*"), timed(choices))
    assert len(read_trials(tmp_path / "book.xlsx", {"participant": None}, sheet="p2")) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cue", ["x€", "é", "°±§"])
def test_common_encodings(encoding, cue, choices, write):
    path = write(choices.assign(cue=cue).to_csv(index=False), encoding=encoding)
    assert timed(path).cue_labels == (cue,)


def test_another_encoding_is_an_option(choices, write, assert_same):
    path = write(choices.to_csv(index=False), encoding="utf-16-le")
    with pytest.raises(InputError, match="set encoding"):
        read_trials(path)
    assert_same(timed(path, encoding="utf-16-le"), timed(choices))


HEADER = "participant,cue,outcome,response,rt\n"
GOOD = "1,x,A,A,0.5\n1,x,B,B,0.6\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Title\n" + HEADER + GOOD + "\n1,x,A,C,0.7\n",
            "trials.csv, column 'response', row 6: 'C'",
        ),
        (HEADER + GOOD + "1,x,A,A,-0.7\n", "trials.csv, column 'rt', row 4: '-0.7' is a negative"),
        (HEADER + GOOD + "1,x,A,A,fast\n", "column 'rt', row 4: 'fast' is not a number"),
        (HEADER + GOOD + ",x,A,A,0.7\n", "column 'participant', row 4"),
        (HEADER + GOOD + "1,x,A,A,0,7\n", "row 4: there are more cells"),
        (HEADER + GOOD * 600 + "1,x,A,A,0,7\n", "row 1202: there are more cells"),
        (HEADER + GOOD + '1,"x,A,A,0.7\n' + GOOD, "row 4: a quote is never closed"),
        (
            HEADER.replace("cue", "pattern") + GOOD + "1,y,A,A,1",
            "no column for 'cue'.*--column cue=.*'pattern'",
        ),
        (HEADER.replace("participant", "who") + GOOD + "2,x,A,A,1", "no column for 'participant'"),
        ("trial,response,reward\n1,a,1\n2,b,0\n1,b,1\n", "No column names participants"),
        (HEADER, "no rows"),
        ("\n", "is empty"),
    ],
    ids=range(12),
)
def test_mistakes_are_located(text, message, write):
    with pytest.raises(InputError, match=message):
        read_trials(write(text))


def test_a_mistake_in_a_folder_names_its_file(write, tmp_path):
    write(HEADER + GOOD, "a.csv")
    write(HEADER + "2,x,A,A,-1\n", "b.csv")
    with pytest.raises(InputError, match="b.csv, column 'rt', row 2"):
        read_trials(tmp_path)


@pytest.mark.parametrize("name", ["x.xlsx", "x.parquet", "x.rds"])
def test_damaged_files(name, write):
    with pytest.raises(InputError, match=name):
        read_trials(write("not what it seems", name))


def test_limits(choices, write, monkeypatch):
    many = pd.concat([choices] * 2000).assign(cue=range(12_000))
    with pytest.raises(InputError, match="12,000 different cues is over the limit of 10,000"):
        read_trials(many)
    with pytest.raises(InputError, match="over the limit of 1,001"):
        read_trials(choices, scale=(0, 100, 0.001))
    monkeypatch.setattr(limits, "MAX_ROWS", 5)
    with pytest.raises(InputError, match="6 rows is over the limit of 5"):
        read_trials(write(choices.to_csv(index=False)))
