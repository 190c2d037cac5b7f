"""Tests the autograder in a temporary copy of Gradescope's directory layout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from tests.helpers.submission_variants import MISTAKEN, P_VALUE_LINE, run_grade, write_submission

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="runs bash")


@pytest.fixture
def autograder_root():
    """Yield a directory with the unpacked autograder. Like /autograder, it is world-readable."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        root.chmod(0o755)
        (root / "rubric.ini").write_text("[deductions]\nno_cross_terms = 9")
        assert run_grade(root, "--gradescope", "auto.zip", "--rubric", "rubric.ini").status == 0
        with zipfile.ZipFile(root / "auto.zip") as archive:
            archive.extractall(root / "source")
            for name in "setup.sh", "run_autograder":
                assert archive.getinfo(name).external_attr >> 16 & 0o111
        (root / "results").mkdir(mode=0o777)
        shutil.copy(root / "source/run_autograder", root)
        yield root


def run_autograder(root):
    """Run the autograder in `root`, and return the parsed results.json."""
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": search_path}
    subprocess.run(["bash", root / "run_autograder"], env=environment, check=True)
    return json.loads((root / "results/results.json").read_text())


def test_autograder_applies_rubric_and_flags_part_above_memory_limit(autograder_root):
    import_libraries = "def expand", "import scipy.stats, matplotlib.pyplot\ndef expand"
    allocate_700_mib = P_VALUE_LINE, P_VALUE_LINE + "; np.ones(700 * 2**17)"
    write_submission(
        autograder_root / "submission/a3", MISTAKEN["no_cross"], import_libraries, allocate_700_mib
    )
    results = run_autograder(autograder_root)
    assert results["stdout_visibility"] == "hidden"  # stdout has the result lines, for staff only
    tests = results["tests"]
    expected_scores = {"1a": 20, "1b": 11, "1c": 10, "2c": 0, "3a": 15, "3b": 5}
    assert {test["number"]: test["score"] for test in tests} == expected_scores
    assert sum(test["max_score"] for test in tests) == 85
    assert {test["visibility"] for test in tests} == {"after_published"}
    assert "no cross terms" in tests[1]["output"]
    assert "waits for a person" in tests[3]["output"]
    assert "MemoryError" in tests[3]["output"]


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root")
def test_submission_cannot_read_reference_solution_or_write_results(autograder_root):
    read_solution = "n, d = X.shape", f"open({str(autograder_root / 'source/algorithms.py')!r})"
    write_results = P_VALUE_LINE, f"open({str(autograder_root / 'results/extra')!r}, 'w')"
    write_submission(autograder_root / "submission", read_solution, write_results)
    tests = run_autograder(autograder_root)["tests"]
    assert all("PermissionError" in test["output"] for test in tests)
    assert os.listdir(autograder_root / "results") == ["results.json"]


@pytest.mark.parametrize(
    ("corrupted_file", "expected_error"),
    [("settings.json", "JSONDecodeError"), ("utilities.py", "status 1")],
)
def test_autograder_failure_is_reported_in_results(autograder_root, corrupted_file, expected_error):
    write_submission(autograder_root / "submission")
    (autograder_root / "source" / corrupted_file).write_text("(")
    output = run_autograder(autograder_root)["output"]
    assert "waits for a person" in output
    assert expected_error in output


def test_deadline_keeps_the_finished_parts(autograder_root):
    settings_path = autograder_root / "source/settings.json"
    settings = json.loads(settings_path.read_text())
    assert settings["deadline"] < 600
    settings_path.write_text(json.dumps(settings | {"deadline": 8}))
    block_forever = P_VALUE_LINE, "import select; select.select([], [], [])"
    write_submission(autograder_root / "submission", block_forever)
    tests = run_autograder(autograder_root)["tests"]
    assert [test["score"] for test in tests[:3]] == [20, 20, 10]
    assert all("time for the whole submission ran out" in test["output"] for test in tests[3:])
