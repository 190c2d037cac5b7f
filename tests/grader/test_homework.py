"""Homework 1 in the starter: its grading, its self-check, and the scripts' messages."""

import functools
import re

import pytest

from grading.checker.parts import HOMEWORK_1
from grading.scoring.rubric import load_rubric
from tests.helpers.homework_variants import HOMEWORK_VARIANTS, fill_homework_stubs
from tests.helpers.processes import ROOT, SCRIPTS, run_python
from tests.helpers.sampling import mark_exhaustive_except
from tests.helpers.starter_answers import parse_part_statuses, run_self_check
from tests.helpers.submission_variants import get_mistake_ids, get_part_statuses, run_grade

SELF_CHECK_SAMPLE = ["column_weights", "constant", "penalised", "late"]
SCRIPT_FLAGS = {"p2": [], "p4": ["--iterations", 50]}


@pytest.fixture
def starter_copy(copy_starter, tmp_path):
    return copy_starter(tmp_path / "work", HOMEWORK_1)


@pytest.fixture(scope="module")
def write_variants(copy_starter, tmp_path_factory):
    """Return a cached function that writes the textbook answers with the named variants applied."""

    @functools.cache
    def write_named_variants(*names):
        directory = copy_starter(tmp_path_factory.mktemp("homework") / "work", HOMEWORK_1)
        return fill_homework_stubs(directory, *(HOMEWORK_VARIANTS[name] for name in names))

    return write_named_variants


@pytest.fixture(scope="module")
def grade_variants(write_variants, grade_submission):
    """Return a cached function that grades the textbook answers with the named variants applied."""

    @functools.cache
    def grade_named_variants(*names, seed=3):
        return grade_submission(write_variants(*names), seed, assignment=HOMEWORK_1)

    return grade_named_variants


@pytest.mark.parametrize("name", HOMEWORK_VARIANTS)
def test_variant_is_identified_and_deducted(grade_variants, name):
    mistake_id, result = HOMEWORK_VARIANTS[name].mistake_id, grade_variants(name)
    assert get_mistake_ids(result) == {mistake_id} - {""}
    assert result.total_points == 30 - load_rubric().deductions.get(mistake_id, 0)


@pytest.mark.parametrize("name", mark_exhaustive_except(HOMEWORK_VARIANTS, SELF_CHECK_SAMPLE))
def test_self_check_agrees_with_the_grader(write_variants, grade_variants, name):
    output = run_self_check(write_variants(name))
    assert parse_part_statuses(output) == get_part_statuses(grade_variants(name))


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("scalar_b", "p2"),
        ("column_weights", "p4"),
        pytest.param("scalar_b", "p4", marks=pytest.mark.exhaustive),
        pytest.param("column_weights", "p2", marks=pytest.mark.exhaustive),
        pytest.param("predicts_in_learn", "p2", marks=pytest.mark.exhaustive),
        pytest.param("predicts_in_learn", "p4", marks=pytest.mark.exhaustive),
    ],
)
def test_correct_variant_prints_the_textbook_output(write_variants, name, question):
    arguments = f"{SCRIPTS[question]}.py", *SCRIPT_FLAGS[question]
    expected = run_python(write_variants(), *arguments, "--no_plots")
    actual = run_python(write_variants(name), *arguments)
    assert (actual.status, actual.stdout) == (0, expected.stdout)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("transposed", ["script_ridge_p2.py"], "W must have a column for each lambda"),
        (
            "flag_unset",
            ["script_logistic_p4.py", "--iterations", 5],
            "did not set self.stopped_on_tolerance",
        ),
    ],
)
def test_script_error_describes_the_required_result(write_variants, name, arguments, message):
    output = run_python(write_variants(name), *arguments)
    assert output.status == 2, output.stderr
    assert message in output.stderr


def test_p4_mistakes_do_not_mask_each_other(grade_variants):
    result = grade_variants("sign", "never_stops", "accuracy", seed=0)
    assert get_mistake_ids(result) == {"descent_sign", "stopping_rule", "error_share"}


@pytest.mark.parametrize(
    ("edits", "expected_ids"),
    [([], {"other_cost"}), ([HOMEWORK_VARIANTS["never_stops"]], {"other_cost", "stopping_rule"})],
)
def test_stopping_rule_is_checked_without_recorded_costs(
    grade_submission, starter_copy, edits, expected_ids
):
    discards_costs = "self.weights = w", "self.weights, self.costs = w, []"
    fill_homework_stubs(starter_copy, discards_costs, *edits)
    assert get_mistake_ids(grade_submission(starter_copy, assignment=HOMEWORK_1)) == expected_ids


def test_textbook_answers_pass_with_a_modified_supplied_file(grade_submission, starter_copy):
    with (fill_homework_stubs(starter_copy) / "MLCourse/checks.py").open("a") as supplied_file:
        supplied_file.write("# A supplied file from an earlier starter differs like this\n")
    result = grade_submission(starter_copy, seed=3, assignment=HOMEWORK_1)
    assert (result.total_points, result.review_flags) == (30, [])


def test_comments_describe_the_variant(grade_variants):
    assert "loses digits" in grade_variants("pinv").part_results["P1"].comments[0]
    assert "N times lambda" in grade_variants("times_n").part_results["P2"].comments[0]


def test_combined_mistakes_are_all_identified(grade_variants):
    names = "degree", "times_n", "no_intercept", "random", "summed", "summed_cost", "never_stops"
    expected_ids = {HOMEWORK_VARIANTS[name].mistake_id for name in names}
    assert get_mistake_ids(grade_variants(*names)) == expected_ids


def test_grade_review_and_release_end_to_end(copy_starter, tmp_path):
    directory = copy_starter(tmp_path / "times_n", HOMEWORK_1)
    fill_homework_stubs(directory, HOMEWORK_VARIANTS["times_n"])
    flags = "--csv", "marks.csv", "--review", "page", "--standin"
    assert run_grade(tmp_path, "--homework1", tmp_path / "times_n", *flags).status == 1
    assert "submission,P1,P2,P4,total" in (tmp_path / "marks.csv").read_text()

    class_data = (tmp_path / "page/class.js").read_text()
    assert "script_logistic_p4.py --standin --iterations=10000" in class_data
    assert not re.search(r"\b2a\b", class_data)
    third_run = (ROOT / "tests/expected/p4_standin.txt").read_text().split("Weights: ")[3]
    [results_path] = tmp_path.glob("page/students/*-numbers.js")
    script_results = results_path.read_text()
    assert f'["{third_run.splitlines()[0]}", false]' in script_results

    assert run_grade(tmp_path, "--release", "marks.csv", "--feedback", "out").status == 0
    assert "Total: 27/30" in (tmp_path / "out/times_n.txt").read_text()


def test_log_of_zero_in_the_cost_warns_once_and_still_plots(starter_copy):
    fill_homework_stubs(starter_copy)
    output = run_python(starter_copy, "script_logistic_p4.py", "--alpha", 30, "--iterations", 3000)
    assert output.status == 0
    assert len(re.findall(r"algorithms.py, line \d+.*0 \* log\(0\)", output.stderr)) == 1
    assert (starter_copy / "figures/p4_run1.png").exists()


def test_rising_cost_from_a_sign_error_is_not_blamed_on_the_step_size(write_variants):
    stderr = run_python(write_variants("sign"), "script_logistic_p4.py", "--no_plots").stderr
    assert "too small to overshoot" in stderr
    assert "is safe" not in stderr


def test_reference_polynomial_fit_gets_no_precision_warning(run_script, find_real_file):
    assert "risk rises" not in run_script("p1", "--data", find_real_file("problem1.mat")).stderr


@pytest.mark.parametrize("name", mark_exhaustive_except(["pinv", "inv"], ["inv"]))
def test_ill_conditioned_fit_gets_a_precision_warning(write_variants, find_real_file, name):
    flags = "--no_plots", "--data", find_real_file("problem1.mat")
    assert "risk rises" in run_python(write_variants(name), "script_polyfit_p1.py", *flags).stderr
    assert "loses digits" in run_self_check(write_variants(name)).stdout


def test_suggested_max_lambda_removes_the_warning(run_script, find_real_file):
    data_flags = "--data", find_real_file("problem2.mat")
    warning = run_script("p2", *data_flags).stderr
    assert "--scaling" not in warning
    max_lambda = re.search(r"--max_lambda (\d+)", warning)[1]
    assert "loses" not in run_script("p2", *data_flags, "--max_lambda", max_lambda).stderr


def test_homework_graded_as_assignment_3_is_flagged(write_variants, grade_submission):
    [flag] = grade_submission(write_variants()).review_flags
    assert "--homework1" in flag.message
