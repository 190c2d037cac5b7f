"""The scripts in the starter: with its stubs, with correct answers, and with incorrect answers."""

import re

import pytest

from grading.checker.parts import ASSIGNMENT_3, HOMEWORK_1
from tests.helpers.processes import ROOT, SCRIPTS, run_python
from tests.helpers.starter_answers import fill_stubs
from tests.helpers.submission_variants import get_printed_total, run_grade

# How many lines of the reference output each script prints before any stub is filled
SUPPLIED_LINE_COUNTS = {"q1": 9, "q2": 3, "q3": 5, "p1": 1, "p2": 1, "p4": 2}


@pytest.fixture
def starter_copy(request, copy_starter, tmp_path):
    """Return a copy of the starter that has the test's `question`, by default assignment 3's."""
    question = request.getfixturevalue("question") if "question" in request.fixturenames else "q1"
    return copy_starter(tmp_path / "work", HOMEWORK_1 if question[0] == "p" else ASSIGNMENT_3)


def read_expected_output(question):
    return (ROOT / f"tests/expected/{question}_standin.txt").read_text()


@pytest.mark.parametrize("question", SUPPLIED_LINE_COUNTS)
def test_script_runs_in_the_unmodified_starter(starter_copy, question):
    output = run_python(starter_copy, f"{SCRIPTS[question]}.py")
    assert output.status == 0
    assert "Traceback" not in output.stderr
    assert "not written yet (part" in output.stdout
    expected_lines = read_expected_output(question).splitlines()
    matching_lines = [line for line in output.stdout.splitlines() if line in expected_lines]
    assert len(matching_lines) == SUPPLIED_LINE_COUNTS[question]


@pytest.mark.parametrize(
    ("old", "new", "message_pattern"),
    [
        (
            "range(b, len(y), b)",
            "range(0, len(y), b)",
            r"nan or infinite at algorithms.py, line \d+",
        ),
        (
            "self.sums += g**2; return np.where(self.sums > 0, g / self.sums**0.5, 0)",
            "return g / self.sums",
            r"at algorithms.py, line \d+ \(divide by zero\)",
        ),
        ("return np.dot(X, self.weights)", "np.dot(X, self.weights)", "predict returned nothing"),
        ("g * (1 / (1 + self.gbar))", "-g / 10", "diverged on data that is scaled"),
    ],
    ids=["empty_batch", "division_by_zero", "no_return", "divergence"],
)
def test_error_message_points_to_the_student_code(starter_copy, old, new, message_pattern):
    fill_stubs(starter_copy, (old, new))
    output = run_python(starter_copy, "script_regress_q1.py", "--no_plots")
    assert re.search(message_pattern, output.stderr), output.stderr
    assert not re.search("Traceback|too large|--scaling", output.stderr)


def test_documented_value_error_is_reported_without_a_traceback(starter_copy):
    raises_error = "d = np.subtract(errorBaseLine, errorLearner)", "raise ValueError('identical')"
    fill_stubs(starter_copy, raises_error)
    output = run_python(starter_copy, "script_regress_q2.py", "--no_plots", "--num_epochs", 2)
    assert output.status == 0
    assert "undefined (identical)" in output.stdout
    assert "do have a p-value" in output.stderr


def test_completed_starter_gets_full_points_without_review(starter_copy):
    output = run_grade(fill_stubs(starter_copy).parent, "work")
    assert get_printed_total(output, "work") == 85
    assert "person" not in output.stdout


@pytest.mark.parametrize("question", ["q1", "q3", "p1", "p2"])
def test_completed_starter_prints_the_reference_output(starter_copy, question):
    output = run_python(fill_stubs(starter_copy), f"{SCRIPTS[question]}.py", "--no_plots")
    assert output.stdout == read_expected_output(question)


def test_completed_starter_rejects_the_null_hypothesis(starter_copy):
    assert "is rejected" in run_python(fill_stubs(starter_copy), "script_regress_q2.py").stdout


@pytest.mark.parametrize("question", ["p4"])
def test_completed_starter_prints_the_reference_output_of_p4(starter_copy, run_script, question):
    flags = "--iterations", 500, "--standin"
    output = run_python(fill_stubs(starter_copy), "script_logistic_p4.py", *flags)
    assert output.stdout == run_script(question, *flags).stdout != ""
