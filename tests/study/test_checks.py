from collections import defaultdict

import bayeslearn as bl


def test_a_page_of_several_checks_starts_with_all_of_their_verdicts(tmp_path, monkeypatch):
    monkeypatch.setattr("bayeslearn.report.files._drawn", lambda _: defaultdict(lambda: (b"", "")))
    study = {
        "design": "sewell2019",
        "models": ["delta-choice", {"base": "delta-choice", "name": "second"}],
        "recovery": {"replicates": 2, "participants": 3, "trials": 40, "method": "ml"},
    }
    page = bl.run(study, tmp_path, cores=1, progress=False).report.read_text(encoding="utf-8")
    opening = page[page.index("<main>") : page.index("<nav")]
    assert "recovery of delta-choice" in opening and "recovery of second" in opening
    assert "simulated" in opening and "<table" not in opening
