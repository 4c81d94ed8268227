"""The tutorial, in a real Jupyter kernel."""

import os
import sysconfig

import nbformat
from harness.server import ROOT
from nbclient import NotebookClient
from python_rig import environment

__all__ = ["environment"]  # A fixture.


def test_the_tutorial_runs_and_shows_its_progress_and_plots(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))  # None of the user's kernels.
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = [output.data for output in outputs if "data" in output]
    bars = [data["text/html"] for data in shown if "<progress" in data.get("text/html", "")]
    assert bars and all('value="1.000"' in bar for bar in bars)
    assert sum("image/png" in data for data in shown) == 3
