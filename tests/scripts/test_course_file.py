"""course.toml, as the scripts read it."""

import numpy as np
import pytest

from MLCourse import course_file


@pytest.fixture
def write_course_file(monkeypatch, tmp_path):
    """Return a function that writes course.toml, outside the working directory."""
    path = tmp_path / "course" / "course.toml"
    path.parent.mkdir()
    monkeypatch.setattr(course_file, "PATH", path)
    return lambda text: path.write_text(text, "utf-8-sig", newline="\r\n")


def test_keys_act_as_flags_and_a_flag_overrides_its_key(write_course_file, run_script, save_table):
    columns = np.random.RandomState(0).rand(4, 60)
    path = save_table(*columns, header="y,a,b,c", name="course/table.csv")
    flags = "--data", path, "--target", "y", "--drop", "b", "--num_epochs", 2
    expected = run_script("q1", *flags, "--exact").stdout
    standin = run_script("q1", "--standin", "--num_epochs", 3, "--exact").stdout
    write_course_file(
        '[q1]\ndata = "table.csv"\ntarget = "y"\ndrop = ["a", "c"]\nnum_epochs = 3\n'
        "exact = true\nshow = true\nweights = false\n[q3]\nnum_epochs = 1\n"
    )
    result = run_script("q1", "--drop", "b", "--num_epochs=2")
    assert result.stdout == expected
    assert "Using course.toml: " in result.stderr
    assert run_script("q1", "--standin").stdout == standin
    assert "course.toml" not in run_script("p1").stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[q4]", "has 'q4'"),
        ("num_epochs = 5", "has 'num_epochs'"),
        ("[q1]\nepochs = 5", "[q1] epochs: the script has no such flag"),
        ("[q1]\nmin_testsize = 5", "[q1] min_testsize: "),
        ("[q1]\nnum_epochs = 0", "[q1] num_epochs: must be"),
        ("[q1]\nnum_epochs = 2.5", "[q1] num_epochs: must be"),
        ("[q1]\nnum_epochs = [1, 2]", "[q1] num_epochs: "),
        ("[q1]\nnum_epochs = false", "expected a value"),
        ('[q1]\nstandin = "no"', "expected true or false"),
        ('[q1]\nscaling = "big"', "[q1] scaling: invalid choice"),
        ('[q1]\ndata = "a.csv"\nstandin = true', "not allowed with"),
        ("[q1]\ndata = 5", "must be a path"),
        ("[q1]\ntarget = price", "not valid TOML"),
    ],
)
def test_invalid_file_is_rejected_by_name(write_course_file, run_script, text, message):
    write_course_file(text)
    stderr = run_script("q1", status=2).stderr
    assert stderr.startswith("error: course.toml")
    assert message in stderr
