"""Grading of assignment 3, on submissions written independently of the reference solution."""

import csv
import dataclasses
import functools
import re
import shutil

import pytest

from grading.checker import parts
from grading.diagnosis import reference_sgd
from grading.scoring.grader import Grader
from grading.scoring.rubric import Rubric, load_rubric
from tests.helpers.processes import ROOT
from tests.helpers.sampling import mark_exhaustive_except
from tests.helpers.submission_variants import (
    BATCH_LINE,
    CORRECT,
    MISTAKEN,
    NEEDS_MANUAL_GRADING,
    NO_ATTEMPT,
    P_VALUE_LINE,
    SUBMISSIONS,
    UNCLASSIFIED,
    get_mistake_ids,
    get_parts_needing_review,
    get_parts_with_status,
    grade_directory,
    run_grade,
    snapshot_directory,
    write_submission,
)

RUBRIC = load_rubric()
DEDUCTIONS = RUBRIC.deductions
VARIANTS = CORRECT | MISTAKEN | UNCLASSIFIED | NO_ATTEMPT | NEEDS_MANUAL_GRADING
VARIANT_COMBINATIONS = [
    "summed+reset",
    "bias+squares",
    "no_root+no_cross",
    "nominal_size+probabilities",
    "x_alone+gbar_ones",
    "full_batch+gbar_zero",
    "wrong_tail+ddof_zero",
    "bias+summed+no_cross+no_root+probabilities",
]
REMARKED_NAMES = [name for name, variant in CORRECT.items() if variant.remark_substring]
SAMPLED_CORRECT_NAMES = [*REMARKED_NAMES, "while_true", "prints", "writes_files", "no_main_guard"]
DIFF_FLAGS = "--diff", "--standin", "--num_epochs", 2


@pytest.fixture(scope="module")
def grade_variants(grade_submission, tmp_path_factory):
    """Return a cached function that grades the fixture with the named VARIANTS applied."""

    @functools.cache
    def grade_named_variants(*names):
        root = tmp_path_factory.mktemp("variant")
        directory = write_submission(root / "submission", *(VARIANTS[name] for name in names))
        files_before = snapshot_directory(root)
        result = grade_submission(directory)
        assert snapshot_directory(root) == files_before
        return result

    return grade_named_variants


def join_remarks(result):
    part_results = result.part_results.values()
    return " ".join(remark for part in part_results for remark in part.allowed_variants)


@pytest.mark.parametrize("name", mark_exhaustive_except(CORRECT, SAMPLED_CORRECT_NAMES))
def test_correct_variant_gets_full_points(grade_variants, name):
    result = grade_variants(name)
    assert (result.total_points, get_mistake_ids(result)) == (85, set())
    assert not get_parts_needing_review(result)


@pytest.mark.parametrize("name", REMARKED_NAMES)
def test_allowed_variant_gets_a_remark(grade_variants, name):
    assert CORRECT[name].remark_substring in join_remarks(grade_variants(name))
    assert CORRECT[name].remark_substring not in join_remarks(grade_variants("prints"))


@pytest.mark.parametrize("name", mark_exhaustive_except(MISTAKEN, list(MISTAKEN)[::2]))
def test_mistake_is_identified_and_deducted_once(grade_variants, name):
    variant, result = MISTAKEN[name], grade_variants(name)
    assert get_mistake_ids(result) == {variant.mistake_id}
    assert get_parts_with_status(result, "fail") == variant.failing_parts
    assert result.total_points == 85 - DEDUCTIONS[variant.mistake_id]


@pytest.mark.parametrize(
    "combination", mark_exhaustive_except(VARIANT_COMBINATIONS, VARIANT_COMBINATIONS[-2:])
)
def test_combined_mistakes_are_all_identified(grade_variants, combination):
    names = combination.split("+")
    expected_ids = {MISTAKEN[name].mistake_id for name in names}
    result = grade_variants(*names)
    assert get_mistake_ids(result) == expected_ids
    assert result.total_points == 85 - sum(DEDUCTIONS[mistake_id] for mistake_id in expected_ids)


def test_mistake_is_identified_among_allowed_variants(grade_variants):
    result = grade_variants("epsilon_inside", "repeated_terms", "drops_short_batch", "reset")
    assert get_mistake_ids(result) == {"gbar_reset"}


@pytest.mark.parametrize("name", mark_exhaustive_except(UNCLASSIFIED, list(UNCLASSIFIED)[::3]))
def test_unclassified_mistake_is_deducted_by_component_and_needs_review(grade_variants, name):
    variant, result = UNCLASSIFIED[name], grade_variants(name)
    assert get_mistake_ids(result) == {variant.mistake_id}
    assert get_parts_with_status(result, "fail") == variant.failing_parts
    assert get_parts_needing_review(result) == variant.failing_parts
    assert result.total_points == 85 - DEDUCTIONS[variant.mistake_id]


@pytest.mark.parametrize("name", NO_ATTEMPT)
def test_unattempted_part_gets_zero_points(grade_variants, name):
    result = grade_variants(name)
    zero_parts = [part_name for part_name, part in result.part_results.items() if part.points == 0]
    assert zero_parts == NO_ATTEMPT[name].affected_parts.split()
    assert not get_parts_needing_review(result)


@pytest.mark.parametrize("name", NEEDS_MANUAL_GRADING)
def test_part_that_cannot_be_evaluated_needs_manual_grading(grade_variants, name):
    result = grade_variants(name)
    assert get_parts_with_status(result, "open") == NEEDS_MANUAL_GRADING[name].affected_parts
    assert get_parts_needing_review(result) == NEEDS_MANUAL_GRADING[name].affected_parts
    assert (result.total_points, get_mistake_ids(result)) == (None, set())
    assert "an error of its own" not in str(result)


def test_comments_report_the_observed_behaviour(grade_variants):
    def get_comments(variant_name, part_name):
        return grade_variants(variant_name).part_results[part_name].comments

    assert get_comments("smaller_steps", "1a") == [
        "each of your steps is 0.9 times the handout's. "
        "Look at LinearRegression.learn, Regressor.features and train (-2)"
    ]
    assert "your loop makes 30 epochs" in get_comments("fixed_while", "3b")[0]
    assert "predict returns probabilities, but" in get_comments("probabilities", "3a")[0]
    assert re.search(r"IndexError.*algorithms.py, line \d+", get_comments("raises", "1b")[0])


def test_submissions_in_the_previous_starter_get_their_expected_totals(find_real_file):
    results = grade_directory(find_real_file("submissions"))
    assert {name: result.total_points for name, result in results.items()} == {
        "random_start": 83,
        "eps_1e-4": 85,
        "adagrad_rate": 83,
        "three_known": 78,
        "first_batch": 78,
        "adagrad_from1": 83,
        "progress_print": 85,
        "overrun": 80,
        "prints_p": 83,
        "wrong_tail": 80,
        # A dropped bias with a divisor of d + 1 is numerically identical to a skipped bias.
        "slow": 70 + DEDUCTIONS["heuristic_divisor"],
    }


def test_batch_mistake_is_deducted_once_when_unclassified_in_some_parts(grade_submission, tmp_path):
    """The AdaGrad parts have an unclassified update, so their batches cannot be classified."""
    skips_first_row = BATCH_LINE, f"{BATCH_LINE}[1:]"
    write_submission(tmp_path / "a", UNCLASSIFIED["slowing_rmsprop"], skips_first_row)
    result = grade_submission(tmp_path / "a")
    assert get_mistake_ids(result) == {"row_skipped", "other_batches", "other_update"}
    assert result.total_points == 85 - DEDUCTIONS["row_skipped"] - DEDUCTIONS["other_update"]


def test_grader_rejects_an_unknown_step_rule():
    adam_part = dataclasses.replace(parts.PARTS[0], name="1d", step_rule="adam")
    with pytest.raises(ValueError, match="part 1d has the step rule 'adam'"):
        Grader(None, parts.Assignment("", (adam_part,), (), ()), RUBRIC, 0)


def test_grader_rejects_a_changed_formula_with_an_outdated_catalogue(monkeypatch):
    monkeypatch.setitem(reference_sgd.STEP_RULE_FORMULAS["heuristic"], "offset", 3.0)
    heuristic_part = dataclasses.replace(parts.PARTS[0], name="1d")
    with pytest.raises(ValueError, match="the heuristic rule has changed"):
        Grader(None, parts.Assignment("", (heuristic_part,), (), ()), RUBRIC, 0)


def test_review_request_names_the_missing_package(grade_submission, tmp_path):
    imports_missing_package = "n, d = X.shape", "from absent_bars import bar; n, d = X.shape"
    result = grade_submission(write_submission(tmp_path / "a", imports_missing_package))
    assert "install absent_bars and mark again" in result.part_results["1a"].review_request


def test_smaller_deduction_is_chosen_between_equivalent_hypotheses(grade_submission, tmp_path):
    skips_first_weight = "w = w - g / np.sqrt(total)", "w[1:] -= (g / np.sqrt(total))[1:]"
    directory = write_submission(tmp_path / "a", skips_first_weight)
    result = grade_submission(directory)
    assert result.part_results["1c"].points == 10 - DEDUCTIONS["weight_skipped"]
    strict_rubric = Rubric(RUBRIC.max_points, DEDUCTIONS | {"weight_skipped": 9})
    result = grade_submission(directory, rubric=strict_rubric)
    assert "first_column_dropped" in get_mistake_ids(result)


def test_seed_determines_the_training_cases(tmp_path):
    write_submission(tmp_path / "a", ("n, d = X.shape", "assert 0, X.sum()"))
    (tmp_path / "a/script_regress_q2.py").unlink()
    first_run, same_seed, other_seed = (
        run_grade(tmp_path, "a", "--seednumber", seed).stdout for seed in (5, 5, 6)
    )
    assert first_run == same_seed != other_seed


def test_every_style_passes_and_copied_solution_and_sklearn_are_flagged(tmp_path):
    shutil.copytree(SUBMISSIONS, tmp_path / "class")
    ignore = shutil.ignore_patterns("estimator.py")  # it imports scikit-learn
    shutil.copytree(ROOT / "MLCourse", tmp_path / "class/copied/MLCourse", ignore=ignore)
    for path in ROOT.glob("*.py"):
        shutil.copy(path, tmp_path / "class/copied")
    imports_sklearn = "d = X.shape[1]", "d = X.shape[1]  # import sklearn\n    import sklearn"
    write_submission(tmp_path / "class/library", imports_sklearn)
    output = run_grade(tmp_path, "class")
    assert output.status == 0
    assert re.findall(r"class/(\w+) for a person: (.*)", output.stdout) == [
        ("copied", "algorithms.py looks like a copy of the key"),
        ("copied", "script_regress_q2.py looks like a copy of the key"),
        ("library", "it uses scikit-learn"),
    ]


def test_gradesheet_and_feedback_are_sanitised_and_never_overwritten(tmp_path):
    write_submission(tmp_path / "=Zoë", MISTAKEN["no_cross"])
    # The test data have two decimals, so the exception quotes a quotient, which has more.
    raises_with_data = "raise ValueError(f'\\x1b[2J\\x9b got {errorLearner[0] / np.pi} here')"
    write_submission(tmp_path / "leaky", (P_VALUE_LINE, raises_with_data))
    arguments = "=Zoë", "leaky", "--csv", "marks.csv", "--feedback", "out"
    output = run_grade(tmp_path, *arguments)
    assert all(line.isprintable() for line in output.stdout.split("\n"))

    csv_bytes = (tmp_path / "marks.csv").read_bytes()
    assert csv_bytes.startswith(
        b"\xef\xbb\xbfsubmission,1a,1b,1c,2a,2b,2c,3a,3b,"
        b"total,notes,comment,adjustment,to_check,record\r\n"
    )
    _, zoe_row, leaky_row = csv.reader(csv_bytes.decode().splitlines())
    assert zoe_row[:10] == ["'=Zoë", "20", "14", "10", "", "", "15", "15", "5", "79"]
    assert leaky_row[6] == leaky_row[9] == ""
    assert leaky_row[-2] == "2c: it could not be judged"

    assert "no cross terms" in (tmp_path / "out/_Zoë.txt").read_text()
    leaky_feedback = (tmp_path / "out/leaky.txt").read_text()
    assert re.search(r"got \d\.\d{7}", output.stdout)
    assert not re.search(r"\d\.\d{7}", leaky_feedback)
    assert "got ... here" in leaky_feedback

    second_output = run_grade(tmp_path, *arguments)
    assert (second_output.status, second_output.stdout) == (2, "")
    assert (tmp_path / "marks.csv").read_bytes() == csv_bytes
    assert run_grade(tmp_path, "=Zoë", "leaky").stdout == output.stdout


def test_diff_is_empty_for_a_correct_submission(tmp_path):
    write_submission(tmp_path / "a", CORRECT["prints"])
    output = run_grade(tmp_path, "a", *DIFF_FLAGS)
    assert (output.status, output.stdout) == (0, "")
    scripts = "script_regress_q1.py, script_regress_q2.py, script_classify_q3.py"
    assert f"compared {scripts}\n" in output.stderr


def test_diff_shows_only_the_incorrect_learner(tmp_path):
    write_submission(tmp_path / "a", MISTAKEN["no_cross"], ("class Classifier", "class Other"))
    output = run_grade(tmp_path, "a", *DIFF_FLAGS)
    assert output.status == 1
    assert "+++ a/script_classify_q3.py" in output.stdout
    assert set(re.findall(r"^\+Error for (\w+)", output.stdout, re.MULTILINE)) == {"Polynomial"}


def test_diff_calls_the_submitted_p_value_function(tmp_path):
    write_submission(tmp_path / "a", MISTAKEN["wrong_tail"])
    output = run_grade(tmp_path, "a", *DIFF_FLAGS)
    assert output.status == 1
    assert re.findall(r"^\+(\w+ [\w-]+)", output.stdout, re.MULTILINE)[0] == "The p-value"


@pytest.mark.parametrize("flags", [(), DIFF_FLAGS], ids=["grade", "diff"])
def test_submission_cannot_import_the_solution_package(tmp_path, flags):
    assert (ROOT / "MLCourse/solution/solvers.py").exists()
    imports_solution = "n, d = X.shape", "from MLCourse.solution import solvers; n, d = X.shape"
    write_submission(tmp_path / "a", imports_solution)
    assert "No module named 'MLCourse.solution'" in run_grade(tmp_path, "a", *flags).stdout


def test_answers_may_be_imported_lazily(grade_submission, tmp_path):
    directory = write_submission(tmp_path / "a")
    (directory / "script_regress_q2.py").rename(directory / "helper.py")
    (directory / "script_regress_q2.py").write_text("lazy from helper import getPValue\n")
    (directory / "algorithms.py").rename(directory / "mine.py")
    prefixes = "Linear", "Polynomial", "Logistic", "PolynomialLogistic"
    class_names = ", ".join(f"{prefix}Regression" for prefix in prefixes)
    (directory / "algorithms.py").write_text(f"lazy from mine import {class_names}\n")
    assert grade_submission(directory).total_points == 85
    output = run_grade(tmp_path, "a", *DIFF_FLAGS)
    assert (output.status, output.stdout) == (0, "")


def test_diff_accepts_a_data_file(tmp_path):
    write_submission(tmp_path / "a", style="course")
    shutil.copy(ROOT / "datasets/synthetic_admissions.csv", tmp_path / "custom.csv")
    output = run_grade(tmp_path, "--diff", "a", "--data", "custom.csv", "--drop", "2", "3")
    assert (output.status, output.stdout) == (0, "")
    assert "script_classify_q3.py is left out" in output.stderr
    assert run_grade(tmp_path, "--diff", "a", "--data", "absent.csv").status == 1
