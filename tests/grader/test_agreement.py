"""The grader and check.py pass the same parts, and name only the mistakes that were made."""

import numpy as np
import pytest

from grading.checker.checks import invariants
from grading.checker.checks.findings import Findings, Mistake
from grading.checker.process import InternalError, StudentCodeError, SubmissionProcess
from grading.diagnosis import batches, mutations
from grading.scoring import deduplication
from tests.helpers.mutation_sweep import (
    SweepCase,
    create_sweep_runner,
    generate_cases,
    list_disagreements,
    list_discrepancies,
    merge_into_pairs,
)
from tests.helpers.sampling import mark_exhaustive_except
from tests.helpers.submission_variants import (
    CORRECT,
    MISTAKEN,
    NO_ATTEMPT,
    UNCLASSIFIED,
    get_mistake_ids,
    get_parts_needing_review,
    get_parts_with_status,
    write_submission,
)
from tests.helpers.synthetic_students import compute_expected_total

# Each mutation of the catalogue is tested once, either alone or in a pair.
CATALOGUE_CASES = generate_cases(seed=0, mutation_count=1)
SINGLE_CASES = CATALOGUE_CASES[:40]
PAIR_CASES = merge_into_pairs(CATALOGUE_CASES[40:])
VARIANTS = CORRECT | MISTAKEN | UNCLASSIFIED | NO_ATTEMPT
SAMPLED_VARIANTS = ["two_uncommon_epsilons", "one_shuffle", "random_start", "doubled_terms"]
# The model-labelled total of each example in --real-data, and a substring of the grader's comments
EXAMPLES = {
    "random_initial_weights": (83, "they are random"),
    "adagrad_without_root": (81, "no square root"),
    "sampled_batches": (82, "can repeat a row"),
    "doubled_gradient_and_eta": (81, "the gradient is doubled"),
    "fixed_test_row_count": (82, "Look at PolynomialRegression.predict"),
    "predicts_training_row_count": (82, "as many rows to predict as it was trained on"),
    "inner_learner_defaults": (82, "builds a LinearRegression without passing on"),
    "standardised_terms": (80, "where the handout's formulas give"),
    "missing_classes": (30, "not written yet"),
}
POLYNOMIAL_CLASS_LINE = "class PolynomialRegression(LinearRegression):"


@pytest.fixture(scope="module")
def runner():
    with create_sweep_runner() as sweep_runner:
        yield sweep_runner


@pytest.mark.parametrize("case", mark_exhaustive_except(SINGLE_CASES, SINGLE_CASES[:8]), ids=str)
def test_single_mutation_is_identified_by_both(runner, case):
    result, check_output = runner.run_case(case)
    assert list_discrepancies(case, result, check_output) == []
    assert result.total_points == compute_expected_total(case.names)
    assert not get_parts_needing_review(result)


@pytest.mark.parametrize("case", mark_exhaustive_except(PAIR_CASES, PAIR_CASES[:4]), ids=str)
def test_pair_of_mutations_has_no_discrepancy(runner, case):
    assert list_discrepancies(case, *runner.run_case(case)) == []


@pytest.mark.parametrize(
    "names",
    [
        ("summed", "eps_1e-3"),
        ("large_epsilon",),
        ("row_skipped", "eps_inside"),
        ("nominal_size", "eps_twice"),
    ],
    ids="+".join,
)
@pytest.mark.exhaustive
def test_allowed_epsilon_masks_no_mistake(runner, names):
    case = SweepCase(names, "course", 0)
    assert list_discrepancies(case, *runner.run_case(case)) == []


@pytest.mark.parametrize(
    "case",
    [
        SweepCase(("one_epoch", "over_5000", "eps_added"), "starter", 368),
        SweepCase(("strict_classes_trained", "sampled_distinct", "eps_added"), "course", 952),
        SweepCase(("no_root_epsilon", "over_128"), "starter", 64),
        SweepCase(("forgets", "unshuffled_first_labels"), "starter", 8279),
        SweepCase(("forgets", "sliding"), "course", 1283),
        SweepCase(("last_lost", "classes_trained", "eps_added"), "course", 7264),
        SweepCase(("classes_trained", "sampled_distinct", "eps_added"), "course", 6317),
        SweepCase(("reset", "unshuffled_first_labels"), "course", 3239),
        SweepCase(("gbar_ones", "over_weights"), "course", 5746),
        SweepCase(("forgets", "once", "drops_short"), "course", 4653),
    ],
    ids=str,
)
@pytest.mark.exhaustive
def test_mistake_that_another_one_imitates_is_not_named(runner, case):
    assert list_discrepancies(case, *runner.run_case(case)) == []


@pytest.mark.parametrize("seed", mark_exhaustive_except(range(8), [0]))
def test_random_batches_are_not_diagnosed_as_a_fixed_pattern(runner, seed):
    result, _ = runner.run_case(SweepCase(("sampled_distinct", "eps_10e-8"), "course", seed))
    assert get_mistake_ids(result) == {"sampled_batches"}


@pytest.mark.parametrize(
    ("divisor", "is_allowed"),
    [
        ("(np.sqrt(total) + 2e-3)", False),
        ("np.sqrt(total + 2e-3)", False),
        ("(np.sqrt(total + 1e-3) + 1e-3)", True),
        ("np.sqrt(total + np.exp(-8))", True),
        pytest.param("np.sqrt(total + 5e-6)", True, marks=pytest.mark.exhaustive),
        pytest.param("(np.sqrt(total + 5e-6) + 1e-3)", True, marks=pytest.mark.exhaustive),
    ],
)
def test_both_apply_the_same_epsilon_limit(runner, tmp_path, divisor, is_allowed):
    directory = write_submission(tmp_path / "a", ("np.sqrt(total)", divisor))
    result, check_output = runner.run_both(directory)
    assert get_parts_with_status(result, "fail") == ("" if is_allowed else "1c 3a 3b")
    assert list_disagreements(result, check_output) == []


@pytest.mark.parametrize(
    ("expansion_start", "failing_parts", "expected_text"),
    [
        ("d = 8", "1b 3b", "works only with 7 features"),
        (
            "X = np.c_[X[:, :-1][:, range(7)], X[:, -1]]; d = 8",
            "1b 3b",
            "works only with 7 features",
        ),
        ("X = np.c_[X[:, :-1][:, :7], X[:, -1]]; d = X.shape[1]", "3b", "the last has no effect"),
    ],
)
def test_feature_count_of_q1_in_q3_is_one_mistake(
    runner, tmp_path, expansion_start, failing_parts, expected_text
):
    directory = write_submission(tmp_path / "a", ("d = X.shape[1]", expansion_start))
    result, check_output = runner.run_both(directory)
    assert (get_parts_with_status(result, "fail"), result.total_points) == (failing_parts, 82)
    assert expected_text in " ".join(result.part_results["3b"].comments)
    assert not get_parts_needing_review(result)
    assert list_disagreements(result, check_output) == []


def test_crash_points_to_the_function_that_raised(runner, tmp_path):
    _, check_output = runner.run_both(write_submission(tmp_path / "a", ("d = X.shape[1]", "d = 8")))
    assert "line 10). Look at expand\n" in check_output


def test_dropping_columns_of_zero_variance_passes_in_both(runner, tmp_path):
    masking = "n, d = X.shape", "X = X * np.append(X.std(axis=0)[:-1] > 0, 1); n, d = X.shape"
    directory = write_submission(tmp_path / "a", masking)
    result, check_output = runner.run_both(directory)
    assert result.total_points == 85
    assert list_disagreements(result, check_output) == []


def test_polynomial_that_ignores_the_step_rule_gets_advice(runner, tmp_path):
    always_heuristic = '== "adagrad"', '== "adagrad" and type(self) is LinearRegression'
    result, check_output = runner.run_both(write_submission(tmp_path / "a", always_heuristic))
    assert result.total_points == 85
    assert "Q2 does not use AdaGrad" in result.part_results["1b"].advice[0]
    assert "Q2 does not use AdaGrad" in check_output


@pytest.mark.parametrize("condition", ['== "adagrad"', "is None"])
def test_polynomial_that_follows_the_linear_step_rule_gets_no_advice(runner, tmp_path, condition):
    directory = write_submission(tmp_path / "a", ('== "adagrad"', f"{condition} "))
    assert not runner.run_both(directory)[0].part_results["1b"].advice


@pytest.mark.parametrize("name", mark_exhaustive_except(VARIANTS, SAMPLED_VARIANTS))
def test_fixture_variant_passes_the_same_parts(runner, tmp_path, name):
    result, check_output = runner.run_both(write_submission(tmp_path / "a", VARIANTS[name]), seed=2)
    assert list_disagreements(result, check_output) == []
    assert (": fail - " not in check_output) == (name in CORRECT)


@pytest.mark.parametrize("name", mark_exhaustive_except(EXAMPLES, list(EXAMPLES)[:4]))
def test_example_gets_its_total_and_explanation(runner, find_real_file, name):
    expected_total, expected_text = EXAMPLES[name]
    result, check_output = runner.run_both(find_real_file("diagnosis") / name)
    comments = [comment for part in result.part_results.values() for comment in part.comments]
    assert result.total_points == expected_total
    assert expected_text in " ".join(comments)
    assert list_disagreements(result, check_output) == []
    assert "AttributeError" not in check_output


@pytest.mark.parametrize(
    ("class_line", "expected_status"),
    [
        ("class Scaler:", "fail"),
        ("class PolyReg(LinearRegression):", "open"),
        ("class polynomial_regresion(LinearRegression):", "open"),
        ("class PolynomialRegression(UndefinedBase):", "open"),
    ],
)
def test_absent_class_is_not_written_unless_it_may_be_there(
    grade_submission, tmp_path, class_line, expected_status
):
    directory = write_submission(tmp_path / "a", (POLYNOMIAL_CLASS_LINE, class_line))
    result = grade_submission(directory)
    assert get_parts_with_status(result, expected_status) == "1b"
    assert result.total_points == (65 if expected_status == "fail" else None)


def test_exception_in_a_handler_is_not_the_students(runner, tmp_path):
    directory = write_submission(tmp_path / "a")
    with SubmissionProcess(runner.launcher, {"algorithms.py": directory}) as process:
        process.load_answer_file("algorithms.py")
        with process.limit_time():
            with pytest.raises(InternalError):
                process.send_requests(("get_weights",))  # no learner has been trained
            with pytest.raises(StudentCodeError, match="TypeError"):
                process.send_requests(("compute_steps", "train", np.ones((1, 2))))


def test_exception_in_a_check_is_reported_as_the_checkers(runner, tmp_path, monkeypatch):
    monkeypatch.setattr(invariants, "check_initial_weights", lambda _: 1 / 0)
    result, check_output = runner.run_both(write_submission(tmp_path / "a"))
    assert get_parts_with_status(result, "open") == "1a 1b 1c 3a 3b"
    assert check_output.count("not checked - the checker failed with an error of its own") == 5


def test_crash_on_the_snapshot_runs_is_not_a_pass(runner, tmp_path):
    needs_two_batches = "n, d = X.shape", "n, d = X.shape; assert n > size"
    directory = write_submission(tmp_path / "a", needs_two_batches, MISTAKEN["no_root"])
    _, check_output = runner.run_both(directory)
    assert "3a: pass" not in check_output


def test_exhausted_search_asks_for_review(grade_submission, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "MAX_SEARCH_COST", 25)
    result = grade_submission(write_submission(tmp_path / "a", MISTAKEN["x_alone"]))
    assert get_mistake_ids(result) <= {"other_batches", "other_update", "other_no_learning"}
    assert get_parts_needing_review(result)


def test_single_shuffle_fails_in_both_with_an_epsilon_that_has_no_snapshot(runner, tmp_path):
    epsilon = "np.sqrt(total)", "(np.sqrt(total) + 5e-4)"
    directory = write_submission(tmp_path / "a", MISTAKEN["one_shuffle"], epsilon)
    result, check_output = runner.run_both(directory)
    assert get_mistake_ids(result) == {"shuffled_once"}
    assert list_disagreements(result, check_output) == []


def test_classifier_whose_weights_become_nan_is_left_to_a_person(runner):
    result, _ = runner.run_case(SweepCase(("forgets", "one_row"), "course", 0))
    assert get_parts_with_status(result, "open") == "3a 3b"


def test_failure_on_some_data_is_not_taken_for_a_hard_coded_size(runner):
    result, _ = runner.run_case(SweepCase(("no_sigmoid", "last_row_only"), "starter", 2563))
    assert get_parts_with_status(result, "open") == "3a 3b"


def test_row_count_in_a_shared_loop_is_not_taken_for_a_batch_size(grade_submission, tmp_path):
    edits = ("range(0, n, size)", "range(0, 350, size)"), ("/ len(rows)", "* (1 / len(rows))")
    result = grade_submission(write_submission(tmp_path / "a", *edits))
    assert result.total_points == 82
    assert "350 training rows" in result.part_results["3a"].comments[0]


def test_batching_mistake_with_two_diagnoses_is_deducted_once():
    later, earlier = (
        Mistake(mistake_id, "", functions=("sgd",))
        for mistake_id in sorted(mutations.BATCH_MISTAKE_IDS)[:2]
    )

    def is_repeat(mistakes, function_name):
        findings = {"1b": Findings(mistakes, function_sources={function_name: ""})}
        return deduplication.is_same_mistake(later, "1b", earlier, "1a", findings)

    assert is_repeat([later], "sgd")
    assert not is_repeat([later], "own_loop")
    assert not is_repeat([later, earlier], "sgd")
