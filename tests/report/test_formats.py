import csv
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from bayeslearn.report.blocks import Data, Section, Table, Text
from bayeslearn.report.exports import paragraph_to_latex, to_csv, to_latex
from bayeslearn.report.files import file_stem, page_files, to_html
from bayeslearn.report.maths import parsed
from bayeslearn.report.numbers import differences, interval, number, probability
from bayeslearn.report.results_json import strict_json

LABELS = ["<script>alert(1)</script>", "=1+1", "@SUM(A1)", "-2+3", 'a"b,c', r"\input{x}", "007"]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.mark.parametrize("label", LABELS)
def test_a_label_is_text_everywhere_in_html(label):
    table = Table("t", pd.DataFrame({label: [label]}), label, note=label)
    page = Section(label, [Section(label, [Text(label, points=[label]), table])])
    parsed = Parsed(to_html(page))
    assert "script" not in parsed.tags
    # Title, two headings, paragraph, point, caption, header, cell and note.
    assert parsed.texts.count(label) == 9


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_csv_holds_no_formula_and_keeps_numbers(dtype):
    table = pd.DataFrame({"=who": pd.Series([*LABELS, "-1", None], dtype=dtype), "x": -1 / 3})
    header, *rows = csv.reader(io.StringIO(to_csv(table)))
    assert header == ["'=who", "x"]
    assert [row[0] for row in rows] == [
        *(LABELS[0], "'=1+1", "'@SUM(A1)", "'-2+3", 'a"b,c', r"\input{x}", "007", "-1", "")
    ]
    assert float(rows[0][1]) == -1 / 3


def test_latex_holds_no_command_of_the_users():
    table = pd.DataFrame({"a_b": [r"\input{x} & 5% $^~#", "[1]"], "Symbol": ["σ_e", "λ"]})
    lines = to_latex(Table("t", table, "G² <1")).splitlines()
    assert r"\caption{G\ensuremath{^2} \ensuremath{<}1}" in lines
    assert r"a\_b & Symbol \\" in lines
    assert (
        r"\textbackslash{}input\{x\} \& 5\% \$\textasciicircum{}\textasciitilde{}\# & "
        r"\ensuremath{\sigma}\textsubscript{e} \\"
    ) in lines
    assert r"{[}1{]} & \ensuremath{\lambda} \\" in lines


def test_declared_maths_is_typeset_and_anything_else_stays_text():
    text = Text(parsed(r"If $a < b$ & $\input{x}$, $$\text{<script>}$$ 5$"), lead="L")
    page = Parsed(to_html(Section("T", [text])))
    assert page.tags.count("math") == 2 and "script" not in page.tags
    assert paragraph_to_latex(text).splitlines() == [
        r"\paragraph{L} If $a < b$ \& \$\textbackslash{}input\{x\}\$, ",
        r"\[ \text{<script>} \]",
        r" 5\$",
    ]


def test_a_sentence_of_a_note_is_said_once_for_each_experiment():
    tables = [Table("t", pd.DataFrame({"n": [1]}), "C", note=f"Same. Only {x}.") for x in "ab"]
    page = to_html(Section("T", [Section(x, tables, {"experiment": x}) for x in "12"]))
    assert re.findall(r'"aside">(.*?)<', page) == ["Same. Only a.", "Only b."] * 2


def test_file_names_are_safe_and_distinct():
    stems = [file_stem(label) for label in [*LABELS, "../x", "x", "a b", "a-b", "a/b", "λ", "φ"]]
    assert len(set(stems)) == len(stems)
    assert all(re.fullmatch("[A-Za-z0-9+-]+", stem) for stem in stems)


def test_tables_of_one_name_are_stacked_under_their_keys_and_the_page_comes_last():
    parts = [
        Section(x, [Data("t", pd.DataFrame({"n": [n]}))], {"model": x}) for n, x in enumerate("ab")
    ]
    files = dict(page_files(Section("Title", parts), {"results.json": "{}"}))
    assert list(files) == ["tables/t.csv", "results.json", "report.html"]
    assert files["tables/t.csv"] == '"model","n"\n"a",0\n"b",1\n'


def test_exports_say_which_data_are_simulated():
    def part(name, simulated):
        table = Table("t", pd.DataFrame({"n": [1]}), "C")
        return Section(name, [Section("inner", [table])], {"experiment": name}, simulated=simulated)

    files = dict(page_files(Section("Title", [part("a", True), part("b", False)])))
    assert files["tables/t.csv"].splitlines()[1:] == ['"a",True,1', '"b",False,1']
    assert r"\caption{C (a, simulated data)}" in files["latex/a--t.tex"]
    assert r"\caption{C (b)}" in files["latex/b--t.tex"]


@pytest.mark.parametrize(("rows", "folded"), [(5, False), (685, True)])
def test_long_tables_are_folded(rows, folded):
    tags = Parsed(to_html(Section("T", [Table("t", pd.DataFrame({"n": range(rows)}), "C")]))).tags
    assert ("details" in tags, tags.count("td")) == (folded, rows)


def test_numbers_are_rounded_for_reading():
    values = [0.012345, -1234.56, 0, 2.5e-7, np.nan]
    assert list(map(number, values)) == ["0.0123", "−1,235", "0", "2.5e-07", "n/a"]
    assert (number(-0.01, 1), number(-2.4e101, 0)) == ("0.0", "−2.4e+101")
    assert interval(0.33333, 0.3211, 0.3456) == "0.333 [0.321, 0.346]"
    assert interval(0.0123, 0.00041, 0.35) == "0.012 [0.00041, 0.35]"
    assert interval(0.0123, -0.2, 0.35) == "0.01 [−0.20, 0.35]"
    gaps = differences(pd.Series([0, -383.31, 0.372]), pd.Series([0, 42.9, 0.661]))
    assert gaps == ["0", "−383 ± 43", "+0.37 ± 0.66"]
    assert list(map(probability, [0, 0.5, 1])) == ["< 0.001", "0.500", "> 0.999"]


def test_json_has_no_nan():
    assert json.loads(strict_json({"x": [np.nan, np.inf, np.int64(3)]}))["x"] == [None, None, 3]
