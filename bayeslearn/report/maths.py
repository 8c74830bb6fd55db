"""Sentences with LaTeX between $ or $$, as learners and response rules declare them."""

import re
from contextlib import suppress
from typing import NamedTuple

from math_core import LatexError, LatexToMathML

_MATHS = re.compile(r"(\$\$[^$]+\$\$|\$[^$]+\$)")


class Maths(NamedTuple):
    latex: str
    is_displayed: bool
    mathml: str


def parsed(sentence: str) -> list[str | Maths]:
    """What is not plain mathematics, such as \\input, stays text."""
    parts: list[str | Maths] = list(_MATHS.split(sentence))
    for i in range(1, len(parts), 2):
        latex, is_displayed = str(parts[i]).strip("$"), str(parts[i]).startswith("$$")
        with suppress(LatexError):
            mathml = LatexToMathML().convert_with_local_state(latex, displaystyle=is_displayed)
            parts[i] = Maths(latex, is_displayed, mathml)
    return parts
