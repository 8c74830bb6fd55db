import subprocess
import sys

import matplotlib
import pypdfium2
import pytest

import bayeslearn as bl
from bayeslearn.figures import saving, style


def small_figure(text="x"):
    figure, (panel,) = style.panels(simulated=True)
    style.title(panel, text)
    style.legend(figure, {text: panel.plot([0, 1])[0]})
    return figure


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_saving_is_repeatable_and_leaves_no_setting(tmp_path, suffix, start):
    before = dict(matplotlib.rcParams.copy())
    for name in "ab":
        saving.save(small_figure(), tmp_path / f"{name}.{suffix}", dpi=50)
    first, second = (path.read_bytes() for path in sorted(tmp_path.iterdir()))
    assert first.startswith(start) and first == second
    assert b"/Type3" not in first
    assert dict(matplotlib.rcParams.copy()) == before


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(bl.InputError, match="png, svg, pdf"):
        saving.save(small_figure(), tmp_path / "figure.doc")


@pytest.mark.parametrize("text", [r"$\nonsense{$", r"\$1 or $\x$", "_hidden"])
def test_users_text_is_drawn_as_it_is(text):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        drawn = saving.render(small_figure(text), "svg").decode()
    assert drawn.count(f">{text}</text>") == 2


@pytest.mark.filterwarnings("error")
def test_a_report_draws_labels_in_any_script_quietly_and_repeatably():
    texts = ["x", "被験者 \U0001f9e0 प्रतिभागी"]
    first, second = (list(saving.pdfs_and_images([*map(small_figure, texts)], 40)) for _ in "ab")
    assert [pdf for pdf, _ in first] == [pdf for pdf, _ in second]
    for pdf, image in first:
        (page,) = pypdfium2.PdfDocument(pdf)
        assert "Simulated data" in page.get_textpage().get_text_bounded() and b"/Type3" not in pdf
        assert abs(image.width - 4.8 * 40) <= 1 and image.convert("L").getextrema()[0] < 128


def test_the_style_does_not_import_pyplot():
    code = "import sys, bayeslearn.figures.style; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
