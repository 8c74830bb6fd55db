"""The tutorial runs in a real kernel, and objects and progress show there."""

from pathlib import Path

import nbformat
import pandas as pd
from nbclient import NotebookClient

import bayeslearn as bl

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.ipynb"


class WatchingClient(NotebookClient):
    """Keeps the frames of a progress bar, each of which replaces the last."""

    def process_message(self, message, cell, cell_index):
        if message["msg_type"] == "update_display_data":
            self.frames.append(message["content"]["data"]["text/plain"])
        return super().process_message(message, cell, cell_index)


def test_the_tutorial_shows_progress_and_results_and_finds_the_effect(tmp_path):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    client = WatchingClient(notebook, resources={"metadata": {"path": tmp_path}})
    client.frames = []
    client.execute()

    assert any("q-choice" in frame and "left" in frame for frame in client.frames)
    assert client.frames[-1] == ""
    assert [x.text for cell in cells for x in cell.outputs if x.output_type == "stream"] == []
    shown = [cell.outputs[-1].data for cell in cells]
    assert all("text/html" in data or "image/png" in data for data in shown)
    assert "Converged" in "".join(data["text/plain"] for data in shown)
    assert float(shown[-1]["text/plain"].split("group")[1].split()[0]) > 10  # the Bayes factor


def test_users_text_stays_text():
    frame = pd.DataFrame({"<i>": [1, 0, 1, 0], "response": list("abba")})
    trials = bl.read_trials(frame, columns={"reward": "<i>"})
    for shown in trials, bl.model("q-choice", name="<i>"):
        assert "<i>" in repr(shown)
        assert "<i>" not in shown._repr_html_() and "&lt;i&gt;" in shown._repr_html_()
