"""Figures as the bytes of files."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from PIL.Image import Image

from bayeslearn.atomic import write_file
from bayeslearn.errors import unknown

# Journals refuse Type 3 fonts. Without dates and random identifiers, a rerun gives the same bytes.
_SETTINGS: Any = {"pdf.fonttype": 42, "svg.hashsalt": "bayeslearn"}
_UNDATED: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_PDF_STAMPS = re.compile(rb"/ID\[<\w+><\w+>\]|/CreationDate\(D:[^)]*\)")


@cache
def _family_with(character: str) -> str | None:
    """An installed font for a character that the usual one lacks."""
    if get_font(findfont(FontProperties())).get_char_index(ord(character)):
        return None
    for font in fontManager.ttflist:
        is_plain = (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
        if is_plain and get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def _texts(artist: Artist) -> list[Text]:
    """Unlike `findobj`, this does not make a hidden axis create its ticks."""
    inside = (x for child in artist.get_children() if child.get_visible() for x in _texts(child))
    return [artist] if isinstance(artist, Text) else list(inside)


def _add_fonts(figure: Figure) -> None:
    """Labels may be in any script. A character that no installed font has is drawn as a box."""
    texts = _texts(figure)
    letters = {x for text in texts for x in text.get_text() if not x.isascii()}
    if families := sorted(set(filter(None, map(_family_with, letters)))):
        for text in texts:
            text.set_fontfamily([*matplotlib.rcParams["font.family"], *families])


def lay_out(figure: Figure) -> None:
    """Once and for all: left to itself, `savefig` first draws everything in order to measure it."""
    for panel in figure.axes:
        for axis in (panel.xaxis, panel.yaxis):
            if not axis.get_label_text():  # which would still be placed, by measuring every tick
                axis.set_label_coords(0, 0)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


@contextmanager
def _drawing() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def render(figure: Figure, format: str = "png", dpi: int = 150) -> bytes:
    """The figure as the bytes of a PNG, SVG or PDF file."""
    if format not in _UNDATED:
        raise unknown("figure format", format, tuple(_UNDATED))
    buffer = io.BytesIO()
    with _drawing():
        _add_fonts(figure)
        figure.savefig(buffer, format=format, dpi=dpi, metadata=_UNDATED[format])
    return buffer.getvalue()


def save(figure: Figure, path: str | Path, dpi: int = 300) -> None:
    """Write a figure in the format that the path ends in: .png, .svg or .pdf."""
    content = render(figure, Path(path).suffix.removeprefix(".").lower(), dpi)
    write_file(Path(path), content)


def pdfs_and_images(figures: Sequence[Figure], dpi: int) -> Iterator[tuple[bytes, Image]]:
    """Each figure as a PDF file and as pixels.

    They are drawn once, as pages of one document, since embedding a font costs as much as drawing.
    """
    import pypdfium2
    from matplotlib.backends.backend_pdf import PdfPages  # slow to import

    buffer = io.BytesIO()
    with _drawing(), PdfPages(buffer, metadata=_UNDATED["pdf"]) as pages:
        for figure in figures:
            lay_out(figure)
            _add_fonts(figure)
            pages.savefig(figure, dpi=150)
    with pypdfium2.PdfDocument(buffer.getvalue()) as document:
        for number, page in enumerate(document):
            with pypdfium2.PdfDocument.new() as single:
                single.import_pages(document, [number])
                single.save(own := io.BytesIO())
            # Blanked, and not cut out, since a PDF file finds its parts by their offsets.
            content = _PDF_STAMPS.sub(lambda x: b" " * len(x[0]), own.getvalue())
            yield content, page.render(dpi / 72).to_pil()
