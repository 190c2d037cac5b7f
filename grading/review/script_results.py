"""Runs the scripts with a student's learners, for the numbers that their report should have."""

from grading.checker.parts import ALGORITHMS_FILE, Assignment
from grading.review.part_details import JsonObject
from grading.review.source_ranges import normalize_text
from grading.scoring.grader import SubmissionResult
from grading.script_output import ScriptOutput, ScriptOutputComparer
from grading.submissions.staging import StagedSubmission
from MLCourse import course_file
from MLCourse.checks import escape_control_characters

# For each script: the label of each result, and the parts on which that result depends
RESULT_PARTS: dict[str, dict[str, tuple[str, ...]]] = {
    "script_regress_q1": {
        "Error for Linear Regression Heuristic": ("1a",),
        "Error for Linear Regression AdaGrad": ("1c",),
        "Error for Polynomial Regression Heuristic": ("1b",),
        "Error for Polynomial Regression AdaGrad": ("1b", "1c"),
    },
    "script_regress_q2": {
        "Error for Linear Regression AdaGrad": ("1c",),
        "Error for Polynomial Regression AdaGrad": ("1b", "1c"),
        "The p-value for Polynomial Regression AdaGrad": ("1b", "1c", "2c"),
    },
    "script_classify_q3": {
        "Error for Logistic Regression": ("3a",),
        "Error for Polynomial Logistic Regression": ("3b",),
    },
    "script_polyfit_p1": {
        "Best degree": ("P1",),
        "Simplest degree within one standard error": ("P1",),
    },
    "script_ridge_p2": {"Best lambda": ("P2",)},
    "script_logistic_p4": {"Updates": ("P4",), "Weights": ("P4",)},
}
# A student's loop takes a minute for P4's five runs, so only the third is made.
THIRD_RUN_FLAG = "--iterations=10000"
SINGLE_RUN_KEYS = {"alpha", "iterations", "tolerance", "init"}  # each selects one run of P4
MAX_ANSWER_OUTPUT_LENGTH = 20_000


def get_review_script_flags() -> dict[str, list[str]]:
    """Return the flag that shortens P4, unless course.toml selects a single run."""
    is_single_run = SINGLE_RUN_KEYS & course_file.read_tables().get("p4", {}).keys()
    return {} if is_single_run else {"script_logistic_p4": [THIRD_RUN_FLAG]}


def describe_reference_runs(
    assignment: Assignment, comparer: ScriptOutputComparer
) -> list[JsonObject]:
    """Return the command, the dataset and the reference results of each script."""
    runs = []
    for script in assignment.scripts:
        output = comparer.get_reference_output(script)
        # A path means nothing to a second TA, and the dataset is described separately.
        flags = [flag for flag in comparer.script_flags[script] if not flag.startswith("--data")]
        remarks = ["This is run 3 of the script's five."] if THIRD_RUN_FLAG in flags else []
        if output.error:
            remarks.append(f"It is left out, as the key fails too: {output.error}")
        elif output.is_synthetic_data:
            remarks.append("These are not the numbers that students were asked to report.")
        runs.append(
            {
                "command": escape_control_characters(" ".join([f"{script}.py", *flags])),
                "dataset": f"Data: {_get_value('Data', output)}" if output.summary else "",
                "remark": escape_control_characters(" ".join(remarks)),
                "results": [[label, _get_value(label, output)] for label in RESULT_PARTS[script]],
            }
        )
    return runs


def get_reference_answers(assignment: Assignment, comparer: ScriptOutputComparer) -> dict[str, str]:
    """Return what the reference solution prints for each manually graded part."""
    parts = [part for part in assignment.parts if part.check_type == "manual"]
    return {part.name: comparer.get_reference_call(part).get("printed", "") for part in parts}


def run_scripts(
    assignment: Assignment,
    comparer: ScriptOutputComparer,
    staged: StagedSubmission,
    result: SubmissionResult,
) -> list[JsonObject]:
    """Return each script's results with the student's learners, and which of them to highlight."""
    timed_out_learners = _list_timed_out_learners(assignment, result)
    runs, skip_reason = [], ""
    if ALGORITHMS_FILE not in staged.answer_directories or staged.may_be_in_unread_file(
        ALGORITHMS_FILE
    ):
        skip_reason = f"Not run: {staged.describe_missing_file(ALGORITHMS_FILE)}."
    for script in assignment.scripts:
        expected = comparer.get_reference_output(script)
        actual = ScriptOutput("", skip_reason)
        if not expected.error and not skip_reason:
            actual = comparer.run_submission_script(script, staged, timed_out_learners)
            skip_reason = f"Not run, as {script}.py timed out." if actual.timed_out else ""
        results = []
        for label, part_names in RESULT_PARTS[script].items():
            value = _get_value(label, actual)
            # A correct solution that shuffles in another way has other digits too.
            has_failed = any(result.part_results[name].status != "pass" for name in part_names)
            results.append([value, has_failed and value not in ("", _get_value(label, expected))])
        error = escape_control_characters(actual.error)
        runs.append({"results": results, "error": error, "isUnseeded": actual.is_unseeded})
    return runs


def _list_timed_out_learners(assignment: Assignment, result: SubmissionResult) -> set[str]:
    """Return the learners that timed out, and the polynomial learners that may call them."""
    parts = assignment.autograded_parts
    timed_out = [part for part in parts if result.part_results[part.name].timed_out]
    task_types = {part.is_classifier for part in timed_out}
    callers = [part for part in parts if part.is_polynomial and part.is_classifier in task_types]
    return {part.entry_point for part in timed_out + callers}


def _get_value(label: str, output: ScriptOutput) -> str:
    return escape_control_characters(output.summary.get(label, "")[:300])


def capture_answer_outputs(
    assignment: Assignment, comparer: ScriptOutputComparer, staged: StagedSubmission
) -> JsonObject:
    """Return what each manually graded function prints when it gets the reference errors."""
    parts = [part for part in assignment.parts if part.check_type == "manual"]
    outputs = comparer.capture_answer_outputs(parts, staged)
    return {
        part.name: {
            "stdout": normalize_text(stdout[:MAX_ANSWER_OUTPUT_LENGTH]),
            "remark": escape_control_characters(remark),
        }
        for part, (stdout, remark) in zip(parts, outputs, strict=True)
    }
