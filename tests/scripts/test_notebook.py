"""The scripts in a real Jupyter kernel."""

import pytest
from jupyter_client.manager import start_new_kernel

from tests.helpers.processes import ROOT

USER_PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2]);"


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    """Return a function that runs a cell, and returns its stdout and its number of images."""
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    manager, client = start_new_kernel(cwd=tmp_path)

    def execute_cell(code):
        messages = []
        client.execute_interactive(code, output_hook=messages.append, timeout=100)
        contents = [message["content"] for message in messages]
        assert not [content for content in contents if "traceback" in content]
        stdout = "".join(content["text"] for content in contents if content.get("name") == "stdout")
        return stdout, sum("image/png" in content.get("data", {}) for content in contents)

    yield execute_cell
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_show_displays_the_plots_and_keeps_the_users_plots(run_cell):
    stdout, image_count = run_cell(f"%run {ROOT}/script_regress_q1.py --standin --show")
    assert "Error for Mean Predictor" in stdout
    assert image_count == 2
    assert run_cell(USER_PLOT)[1] == 1


def test_main_ignores_the_kernels_arguments_and_keeps_the_users_plots(run_cell):
    stdout, image_count = run_cell("import script_ridge_p2\nresults = script_ridge_p2.main()")
    assert "Best lambda" in stdout
    assert image_count == 0
    assert run_cell(USER_PLOT)[1] == 1
