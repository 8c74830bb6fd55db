"""A report as the files that hold it."""

import base64
import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

import jinja2
import pandas as pd
from PIL import Image

from bayeslearn.figures.saving import pdfs_and_images
from bayeslearn.figures.style import Plate
from bayeslearn.report.blocks import Data, Latex, Section, Table
from bayeslearn.report.exports import to_csv, to_latex
from bayeslearn.report.numbers import column_style, subscripted

REPORT = "report.html"
_DPI = 130
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-ZΔΣ])")


def page_files(
    page: Section, others: Mapping[str, str] | None = None
) -> Iterator[tuple[str, str | bytes]]:
    """(relative path, content). The HTML comes last, so that it vouches for the others."""
    stacks, simulated = defaultdict(list), _simulated_tables(page)
    drawn = _drawn(page)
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
        if isinstance(block, Latex):
            yield f"latex/{block.name}.tex", block.source
        if isinstance(block, Plate):
            labels = (value for value in keys.values() if value != block.model)
            yield f"figures/{file_stem(*labels, block.name)}.pdf", drawn[block][0]
    for stem, tables in stacks.items():
        yield f"tables/{stem}.csv", to_csv(pd.concat(tables))
    yield from (others or {}).items()
    yield REPORT, to_html(page, drawn)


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


def to_html(page: Section, drawn: Mapping[Plate, tuple[bytes, str]] | None = None) -> str:
    return _template().render(page=page, drawn=_drawn(page) if drawn is None else drawn, set=set)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayeslearn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "unsaid": _unsaid}
    environment.filters |= {"column_style": column_style, "subscripted": subscripted}
    return environment.get_template("page.html")


def _unsaid(text: str, said: set[str]) -> str:
    """The sentences of a caption or note that no earlier one has had."""
    new = [x for x in dict.fromkeys(_SENTENCE_END.split(text)) if x not in said]
    said.update(new)
    return " ".join(new)


def _drawn(page: Section) -> dict[Plate, tuple[bytes, str]]:
    """Each figure as a PDF file, and as the source of an image in the page."""
    plates = [block for block, _ in page.walk() if isinstance(block, Plate)]
    if not plates:
        return {}
    pdfs, images = zip(*pdfs_and_images([x.figure for x in plates], _DPI), strict=True)
    return dict(zip(plates, zip(pdfs, map(_embedded, images), strict=True), strict=True))


def _embedded(image: Image.Image) -> str:
    """A palette keeps the file small, and a raster's size does not grow with the data."""
    image = image.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    # Averaging leaves the background a shade darker than the page.
    image.putpalette([255 if level > 250 else level for level in image.getpalette() or ()])
    image.save(buffer := io.BytesIO(), "png")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
