import pytest

import bayeslearn as bl
from bayeslearn.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def choices():
    frame = bl.simulate("delta-diffusion-basic", "sewell2019", participants=3, trials=200, seed=1)
    names = {"1": "<script>", "2": "=1+1", "3": "007"}
    return frame.assign(participant=frame["participant"].astype(str).map(names))
