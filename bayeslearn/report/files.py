"""A report as the files that hold it."""

import base64
import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import jinja2
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from bayeslearn.figures.style import Plate, render
from bayeslearn.report.blocks import Data, Section, Table
from bayeslearn.report.exports import to_csv, to_latex
from bayeslearn.report.numbers import is_numeric

REPORT = "report.html"
_DPI, _COLOURS = 130, 64


def page_files(
    page: Section, others: Mapping[str, str] | None = None
) -> Iterator[tuple[str, str | bytes]]:
    """(relative path, content). The HTML comes last, so that it vouches for the others."""
    stacks, simulated = defaultdict(list), _simulated_tables(page)
    for block, keys in page.walk():
        if isinstance(block, Data):
            marks = keys | ({"simulated": block in simulated} if simulated else {})
            missing = {key: value for key, value in marks.items() if key not in block.data}
            leading = pd.DataFrame(missing, range(len(block.data)))
            stem = file_stem(*(keys.values() if block.alone else ()), block.name)
            stacks[stem].append(leading.join(block.data.reset_index(drop=True)))
        if isinstance(block, Table):
            about = ", ".join([*keys.values(), *["simulated data"] * (block in simulated)])
            yield f"latex/{file_stem(*keys.values(), block.name)}.tex", to_latex(block, about)
        if isinstance(block, Plate):
            labels = (value for value in keys.values() if value != block.model)
            yield f"figures/{file_stem(*labels, block.name)}.pdf", render(block.figure, "pdf")
            block.figure.set_layout_engine(None)  # laying it out again would double the time
    for stem, tables in stacks.items():
        yield f"tables/{stem}.csv", to_csv(pd.concat(tables))
    yield from (others or {}).items()
    yield REPORT, to_html(page)


def _simulated_tables(page: Section) -> set[Data]:
    sections = [page, *(block for block, _ in page.walk() if isinstance(block, Section))]
    inside = (block for section in sections if section.simulated for block, _ in section.walk())
    return {block for block in inside if isinstance(block, Data)}


def file_stem(*labels: str) -> str:
    """A name that is safe on any system, whatever the labels hold, and differs if they do."""
    parts = []
    for label in labels:
        plain = "-".join(re.findall(r"[A-Za-z0-9_+]+", label))[:48]
        tag = "" if plain == label else hashlib.sha256(label.encode()).hexdigest()[:6]
        parts.append("-".join(filter(None, [plain, tag])))
    return "--".join(parts)


def to_html(page: Section) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayeslearn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "embedded": _embedded}
    environment.tests["numeric"] = is_numeric
    return environment.get_template("page.html").render(page=page)


def _embedded(figure: Figure) -> dict[str, object]:
    """A palette keeps the file small, and a raster's size does not grow with the data."""
    image, buffer = Image.open(io.BytesIO(render(figure, "png", _DPI))).convert("RGB"), io.BytesIO()
    image = image.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    image.save(buffer, "webp", lossless=True, quality=60, method=3)
    source = "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()
    return {"source": source, "inches": round(figure.get_figwidth(), 1)}
