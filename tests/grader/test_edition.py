"""An edition that course.toml defines, from the starter to the review page and --diff."""

import tomllib
import zipfile

import numpy as np
import pytest

from tests.helpers.processes import run_python
from tests.helpers.projects import copy_project
from tests.helpers.starter_answers import fill_stubs
from tests.helpers.submission_variants import SUBMISSIONS

COURSE_FILE = """
[q1]
data = "datasets/synthetic_prices.csv"
target = "price"
num_epochs = 7

[q2]
data = "datasets/synthetic_prices.csv"
target = "price"
num_epochs = 9

[q3]
data = "../synthetic_sales.csv"
target = "sold"
num_epochs = 4

[p2]
max_lambda = 5
"""


@pytest.fixture
def project_directory(tmp_path):
    directory = copy_project(tmp_path / "project", ("course.toml", "", COURSE_FILE))
    rng = np.random.RandomState(0)
    X = rng.rand(120, 3) * [10, 200, 3]
    price = 50 + X @ [4, 0.2, -9] + rng.randn(120)
    for path, target_name, target in [
        (directory / "datasets/synthetic_prices.csv", "price", price),
        (tmp_path / "synthetic_sales.csv", "sold", price + 9 * rng.randn(120) > price.mean()),
    ]:
        rows = np.column_stack([target, X])
        np.savetxt(path, rows, "%.6g", ",", header=f"{target_name},a,b,c", comments="")
    return directory


def test_edition_needs_no_edit_of_the_source(project_directory, tmp_path):
    starter = tmp_path / "ann"
    output = run_python(project_directory, "grade.py", "--starter", starter)
    assert output.status == 0, output.stderr
    tables = tomllib.loads((starter / "course.toml").read_text())
    assert list(tables) == ["q1", "q2", "q3"]
    assert tables["q3"]["data"] == "datasets/synthetic_sales.csv"
    assert "download.py" not in (starter / "README.md").read_text()

    fill_stubs(starter)
    errors = []
    for script, epochs in ("script_regress_q1.py", 7), ("script_classify_q3.py", 4):
        output = run_python(starter, script, "--no_plots")
        assert output.stdout == run_python(project_directory, script, "--no_plots").stdout
        assert "120 rows, 3 features" in output.stdout
        assert f"epochs': {epochs}," in output.stdout
        errors.append(list(output.errors.values())[-1])

    (starter / "course.toml").write_text("[q1]\nnum_epochs = 1\n")  # the grader must ignore it
    output = run_python(project_directory, "grade.py", "--diff", starter)
    assert (output.status, output.stdout) == (0, ""), output.stderr
    output = run_python(project_directory, "grade.py", starter, "--review", "page")
    assert output.status == 0, output.stderr
    [numbers_path] = project_directory.glob("page/students/*-numbers.js")
    assert all(f'["{error}", false]' in numbers_path.read_text() for error in errors)

    assert run_python(project_directory, "grade.py", "--gradescope", "auto.zip").status == 0
    with zipfile.ZipFile(project_directory / "auto.zip") as archive:
        assert tomllib.loads(archive.read("course.toml").decode()) == tables
        assert tables["q3"]["data"] in archive.namelist()


@pytest.mark.parametrize(
    "flags", ["--starter out", "--gradescope out", "--diff MLCourse --layout student"]
)
def test_unknown_key_stops_the_command(project_directory, flags):
    (project_directory / "course.toml").write_text("[q3]\nepochs = 5\n")
    output = run_python(project_directory, "grade.py", *flags.split())
    assert output.status == 2
    assert "course.toml: [q3] epochs" in output.stderr
    assert not (project_directory / "out").exists()


def test_table_on_which_the_solution_fails_stops_the_diff(project_directory):
    path = project_directory / "course.toml"
    path.write_text(COURSE_FILE.replace('"sold"', '"sales"'))
    output = run_python(project_directory, "grade.py", "--diff", SUBMISSIONS / "course")
    assert output.status == 2
    assert "script_classify_q3.py fails with [q3]" in output.stderr
