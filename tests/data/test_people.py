"""A table of people is joined by participant, and nobody goes missing in silence."""

import io

import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.inference.likelihood import bind
from bayeslearn.results.storage import saved_trials

TRIALS = pd.DataFrame(
    {
        "subject": np.repeat(["01", "02", "03", "04"], 2),
        "choice": [*"ABBAABBB"],
        "reward": [1, 0, 0, 1, 1, 1, 0, 1],
    }
)
PEOPLE = "subject,anxiety,site,name\n04,9,b,Di\n01,3.5,a,Al\n09,1,a,Zo\n02,7,b,Bo\n03,4,a,Cy\n"
MODEL = bl.model("q-choice", effects={"learning_rate": "anxiety"})


@pytest.fixture
def read(tmp_path):
    def read(text=PEOPLE, trials=TRIALS, **options):
        (tmp_path / "people.csv").write_text(text)
        return bl.read_trials(trials, people=tmp_path / "people.csv", **options).coded("choice")

    return read


@pytest.mark.parametrize(
    "text",
    [
        PEOPLE,
        PEOPLE.replace(",", ";").replace(".", ","),
        PEOPLE.replace("\n0", "\n"),
        PEOPLE.replace("\n0", "\nsub-0").replace("subject", "participant_id"),
        PEOPLE.replace("name\n", "name\nWho?,How anxious?,Where?,Name?\n"),
    ],
    ids=["clean", "semicolons", "no-zeros", "bids", "second-header"],
)
def test_each_trial_gets_its_persons_values(read, text):
    coded = read(text)
    assert coded.table["anxiety"].tolist() == [3.5, 3.5, 7, 7, 4, 4, 9, 9]
    assert any("in people.csv with no trials" in x and "9'" in x for x in coded.notes)


def test_thousands_points_and_letter_case_are_format(read):
    table = read("subject;x;income;site\n1;3,5;25.000;a\n2;4;850;A\n3;4;1.200;a\n4;1;;b\n").table
    np.testing.assert_array_equal(table["income"][::2], [25000, 850, 1200, np.nan])
    assert table["site"][::2].tolist() == [*"aaab"]


def test_a_workbook_can_hold_the_trials_and_the_people(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "all.xlsx") as writer:
        TRIALS.to_excel(writer, sheet_name="trials", index=False)
        pd.read_csv(io.StringIO(PEOPLE)).to_excel(writer, sheet_name="scores", index=False)
    coded = bl.read_trials(book, people=f"{book}[scores]").coded("choice")
    assert coded.table["anxiety"][::2].tolist() == [3.5, 7, 4, 9]


def test_a_missing_score_names_its_people_and_offers_to_leave_them_out(read):
    text = PEOPLE.replace("02,7,b,Bo\n", "").replace("03,4", "03,")
    coded = read(text)
    assert "1 participant with trials but no row in people.csv: '02'." in coded.notes
    with pytest.raises(bl.InputError, match="2 of the 4 participants: '02', '03'.*--require anx"):
        bind(MODEL, coded)
    coded = read(text, require="anxiety")
    assert coded.participants == ("01", "04")
    assert "Left out 2 participants with no 'anxiety': '02', '03'." in coded.notes


def test_keep_reads_the_table_and_a_saved_fit_holds_only_what_it_uses(read):
    assert read(keep={"site": "b"}).participants == ("02", "04")
    saved = saved_trials(MODEL, read(keep={"subject": ["01", "02", "03"]}))
    assert "anxiety" in saved.table and not {"site", "name"} & set(saved.table)
    assert not any("'04'" in note or "Al" in note for note in saved.notes)


def test_identifiers_that_differ_by_zeros_in_either_table_are_two_people():
    trials = TRIALS.assign(subject=np.repeat(["7", "007", "8", "9"], 2))
    people = pd.DataFrame({"score": [1, 2, 3]}, pd.Index(["7", "08", "9"], name="subject"))
    scores = bl.read_trials(trials, people=people).coded("choice").table["score"]
    np.testing.assert_array_equal(scores[::2], [1, np.nan, 2, 3])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("09,", "01,", "row 4: '01' is there twice"),
        ("09,", ",", "row 4: the empty cell names no participant"),
        ("subject", "code", "one column of participants, headed 'subject'"),
        ("\n0", "\nP", "has none of the participants"),
        ("site", "reward", "other values under that name"),
        ("site", "response", "other values under that name"),
    ],
)
def test_a_doubtful_table_is_refused(read, old, new, message):
    with pytest.raises(bl.InputError, match=message):
        read(PEOPLE.replace(old, new))


def test_a_table_among_the_trials_files_is_not_taken_for_instructions(read, tmp_path):
    TRIALS.assign(site=[*"aabbaabb"]).to_csv(tmp_path / "trials.csv", index=False)
    coded = read(trials=tmp_path)
    assert coded.table["anxiety"].notna().all() and not any("Left out" in x for x in coded.notes)
    unnamed = bl.read_trials(tmp_path).coded("choice")
    assert any(note.startswith("Left out 'people.csv', with no trials") for note in unnamed.notes)
    with pytest.raises(bl.InputError, match="--people FILE"):
        bind(MODEL, unnamed)
