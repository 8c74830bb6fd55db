"""The manual's examples run, as do those of the last release, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {x: x.read_text("utf-8") for x in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
RELEASED = (ROOT / "tests/reference/manual-0.1.0.md").read_text("utf-8").split("\n## ")[1:]


@pytest.mark.parametrize(
    "text",
    [pytest.param(text, id=page.name) for page, text in PAGES.items() if "```python" in text]
    + [pytest.param(x, id=f"0.1.0-{x.split()[0]}", marks=pytest.mark.slow) for x in RELEASED],
)
def test_examples_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in re.findall(r"^```python\n(.*?)^```", text, re.M | re.S):
        exec(compile(example, "example", "exec"), namespace)
    assert "bl" in namespace


def anchors(page):
    headings = re.findall(r"^#+ (.+)", PAGES[page], re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
