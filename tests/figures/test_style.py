import subprocess
import sys

import matplotlib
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


def test_the_style_does_not_import_pyplot():
    code = "import sys, bayeslearn.figures.style; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
