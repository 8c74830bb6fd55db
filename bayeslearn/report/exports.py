"""Tables and text as CSV and LaTeX, in which users' labels stay text."""

import csv
import re
import unicodedata

import pandas as pd

from bayeslearn.report.blocks import Table, Text
from bayeslearn.report.numbers import column_style, subscripted

# What a spreadsheet would run as a formula. A plain signed number is harmless.
_FORMULA = re.compile(r"(?![-+][\d.]+$)\s*[=+\-@]|[\t\r]")
_LONG = 40  # rows that a page holds
_ALIGNMENTS = {"number": "r", "label": "l", "prose": r"p{0.22\linewidth}"}

_LATEX = {character: "\\" + character for character in "&%$#_{}"}
_LATEX |= {character: f"{{{character}}}" for character in "[]*`"}  # after \\ or !, these act
_LATEX |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "\n": " ",
    "\r": " ",
}
_MATHS = {"<": "<", ">": ">", "|": "|", "−": "-", "²": "^2", "₋": "_-", "∞": r"\infty"}
_MATHS |= {"±": r"\pm", "×": r"\times", "≈": r"\approx", "≤": r"\le", "≥": r"\ge"}
_MATHS |= {"₊": "_+", "₂": "_2", "ℓ": r"\ell", "′": "'", "ε": r"\varepsilon", "φ": r"\varphi"}
for _letter in "αβγδζηθκλμνξπρστυχψωΓΔΘΛΞΠΣΦΨΩ":
    _name = unicodedata.name(_letter).split()[-1].replace("LAMDA", "LAMBDA")
    _MATHS[_letter] = "\\" + (_name.title() if _letter.isupper() else _name.lower())
_ESCAPES = str.maketrans(_LATEX | {key: rf"\ensuremath{{{x}}}" for key, x in _MATHS.items()})


def to_csv(table: pd.DataFrame) -> str:
    """Text is quoted, and gets a leading apostrophe where it could be taken for a formula."""
    safe = table.rename(columns=_inert)
    for place, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(place, table.iloc[:, place].astype("category").map(_inert))
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def to_latex(table: Table, about: str = "") -> str:
    """A table to \\input. It needs the booktabs package and, if it is long, longtable."""
    cells = table.cells
    alignment = "".join(_ALIGNMENTS[column_style(column)] for _, column in cells.items())
    writers = [_symbol if header == "Symbol" else _escaped for header in cells]
    rows = [
        " & ".join(write(cell) for write, cell in zip(writers, row, strict=True)) + r" \\"
        for row in cells.to_numpy()
    ]
    title = f"{table.caption} ({about})" if about else table.caption
    caption = rf"\caption{{{_escaped(title)}}}"
    head = [r"\toprule", " & ".join(map(_escaped, cells)) + r" \\", r"\midrule"]
    if len(rows) > _LONG:
        start = [rf"\begin{{longtable}}{{{alignment}}}", caption + r" \\", *head, r"\endhead"]
        end = [r"\end{longtable}"]
    else:
        start = [
            r"\begin{table}",
            r"\centering\footnotesize",
            caption,
            rf"\begin{{tabular}}{{{alignment}}}",
        ]
        note = [rf"\par\smallskip {_escaped(table.note)}"] * bool(table.note)
        start, end = start + head, [r"\end{tabular}", *note, r"\end{table}"]
    return "\n".join([*start, *rows, r"\bottomrule", *end, ""])


def paragraph_to_latex(text: Text) -> str:
    """It needs the amsmath package."""
    body = "".join(
        _escaped(x)
        if isinstance(x, str)
        else f"\n\\[ {x.latex} \\]\n"
        if x.is_displayed
        else f"${x.latex}$"
        for x in text.parts
    )
    points = "".join(f"\n\n{_escaped(point)}" for point in text.points)
    return f"\\paragraph{{{_escaped(text.lead)}}} {body.strip()}{points}\n"


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def _symbol(text: str) -> str:
    letter, subscript = map(_escaped, subscripted(text))
    return letter + (rf"\textsubscript{{{subscript}}}" if subscript else "")
