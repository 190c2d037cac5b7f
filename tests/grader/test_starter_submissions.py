"""Grading of answers written in the starter's stubs, and of the example submissions."""

import importlib.util
import shutil

import pytest

from grading.checker import parts
from grading.scoring.rubric import Rubric, load_rubric
from tests.helpers.sampling import mark_exhaustive_except
from tests.helpers.starter_answers import (
    SHIFTED_LABELS_EDIT,
    STUB_VARIANTS,
    fill_stubs,
    parse_part_statuses,
    run_self_check,
)
from tests.helpers.submission_variants import (
    get_mistake_ids,
    get_parts_needing_review,
    get_parts_with_status,
)

CLIPPED_HEURISTIC_EDIT = (
    "return g * (1 / (1 + self.gbar))",
    "return (g / (1 + self.gbar)).clip(-0.3, 0.3)",
)
ADAGRAD_EXPONENT_EDIT = (
    "return np.where(self.sums > 0, g / self.sums**0.5, 0)",
    "return g / (1 + self.sums**0.4)",
)
# The default rubric deducts nothing for these, so they are reported only as advice.
ADVISORY_DEDUCTIONS = dict.fromkeys(
    ["degree_ignored", "stepsize_ignored", "zero_gradient", "no_probabilities"], 1
)

# Model-labelled totals of the examples in --real-data. None means that a part needs manual grading.
EXPECTED_TOTALS = {
    "unusual/unique_columns": 85,
    "unusual/two_class_assert": 85,
    "unusual/callable_model": 85,
    "unusual/missing_package": 85 if importlib.util.find_spec("tqdm") else None,
    "unusual/early_stopping": 83,
    "unusual/standardised": 80,  # with a review request
    "unusual/return_in_loop": 81,
    "unusual/short_batch_twice": 80,
    "unusual/step_twice": 81,
    "unusual/update_outside_loop": 79,
    "unusual/two_faults_one_charge": 70,
    "unusual/q3_pass": 65,
    "homework/column_weights": 30,
    "homework/scalar_intercept": 30,
    "homework/isclose": 30,
    "homework/standardised_powers": 30,
    "homework/flag_unset": 29,
    "homework/alpha_ignored": 28,
    "homework/nan_outside": 27,
    "homework/no_constant": 27,
    "homework/coef_unmapped": 26,
    "homework/sign_and_no_stop": 24,
    "homework/mean_only": 20,
}
SELF_CHECK_SAMPLE = ["unusual/missing_package", "homework/mean_only"]
GRADING_SAMPLE = [*SELF_CHECK_SAMPLE, *list(EXPECTED_TOTALS)[1::3]]


@pytest.mark.parametrize("name", STUB_VARIANTS)
def test_stub_requirement_is_checked(grade_submission, starter_copy, name):
    variant, rubric = STUB_VARIANTS[name], load_rubric()
    strict_rubric = Rubric(rubric.max_points, rubric.deductions | ADVISORY_DEDUCTIONS)
    result = grade_submission(fill_stubs(starter_copy, variant), rubric=strict_rubric)
    assert get_mistake_ids(result) == {variant.mistake_id, "degree_ignored"}


def test_stub_only_requirement_gives_advice_without_a_deduction(grade_submission, starter_copy):
    result = grade_submission(fill_stubs(starter_copy, STUB_VARIANTS["zero_over_zero"]))
    assert result.total_points == 85
    assert "still fits degree 2" in result.part_results["1b"].advice[0]
    assert "must not move" in result.part_results["1c"].advice[0]


@pytest.mark.parametrize(
    ("second_edit", "expected_points"),
    [
        pytest.param(ADAGRAD_EXPONENT_EDIT, [15, 20, 5, 15, 15, 5], id="adagrad_exponent"),
        pytest.param(
            SHIFTED_LABELS_EDIT,
            [15, 20, 10, 15, 5, 5],
            id="shifted_labels",
            marks=pytest.mark.exhaustive,
        ),
    ],
)
def test_independent_unclassified_mistakes_are_both_deducted(
    grade_submission, starter_copy, second_edit, expected_points
):
    result = grade_submission(fill_stubs(starter_copy, CLIPPED_HEURISTIC_EDIT, second_edit))
    assert [part.points for part in result.part_results.values()] == expected_points


def get_assignment(example):
    return parts.HOMEWORK_1 if example.startswith("homework/") else parts.ASSIGNMENT_3


def test_every_example_has_an_expected_total(find_real_file):
    paths = [*find_real_file("unusual").iterdir(), *find_real_file("homework").iterdir()]
    assert {f"{path.parent.name}/{path.name}" for path in paths} == EXPECTED_TOTALS.keys()


@pytest.mark.parametrize("example", mark_exhaustive_except(EXPECTED_TOTALS, GRADING_SAMPLE))
def test_example_gets_its_expected_total(find_real_file, grade_submission, example):
    result = grade_submission(find_real_file(example), assignment=get_assignment(example))
    assert result.total_points == EXPECTED_TOTALS[example]
    if result.total_points == result.max_points:
        assert not get_parts_needing_review(result)


@pytest.mark.parametrize("example", mark_exhaustive_except(EXPECTED_TOTALS, SELF_CHECK_SAMPLE))
def test_self_check_passes_the_same_parts_of_an_example(
    find_real_file, grade_submission, copy_starter, tmp_path, example
):
    directory, assignment = find_real_file(example), get_assignment(example)
    result = grade_submission(directory, assignment=assignment)
    starter_copy = copy_starter(tmp_path / "work", assignment)
    shutil.copytree(directory, starter_copy, dirs_exist_ok=True)
    statuses = parse_part_statuses(run_self_check(starter_copy))
    passed_parts = [part_name for part_name, status in statuses if status == "pass"]
    assert passed_parts == get_parts_with_status(result, "pass").split()
