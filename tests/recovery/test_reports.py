import re

import bayeslearn as bl
from bayeslearn.report.blocks import Data
from bayeslearn.report.recovery import section


def test_a_recovery_report_stands_alone_and_keeps_names_as_text(recovery, tmp_path):
    bl.write_recovery_report(recovery, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;basic&lt;/i&gt;" in page and "<i>basic" not in page
    assert "All data here are simulated" in page and "reduced to 6 people × 100 trials" in page
    assert "5 did not" in page
    sources = re.findall(r'src="(.{5})', page)
    assert sources == ["data:"] * 8  # scatter and trade-offs, for two methods and two levels


def test_a_model_recovery_report_exports_every_score(model_recovery):
    blocks = [block for block, _ in section(model_recovery).walk() if isinstance(block, Data)]
    sizes = {block.name: len(block.data) for block in blocks}
    assert sizes["model-recovery-scores"] == 2 * 2 * 2
    assert sizes["model-recovery"] == 3 * 2 * 2
