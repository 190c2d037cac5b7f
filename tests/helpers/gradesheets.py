"""Rows of the marks CSV for synthetic classes, built without running any student's code."""

import csv
from pathlib import Path

from grading.checker.checks.findings import Mistake
from grading.checker.parts import ASSIGNMENT_3
from grading.gradesheet.record_builder import build_record
from grading.gradesheet.row import GradesheetRow
from grading.gradesheet.writer import build_row_cells
from grading.scoring.grader import Deduction, PartResult, SubmissionResult
from grading.scoring.rubric import load_rubric
from grading.submissions.discovery import Submission

RUBRIC = load_rubric()
# (mistake ID, message, points)
MISTAKES = [
    ("gradient_summed", "it sums", 4),
    ("no_shuffle", "no shuffle", 3),
    ("gbar_late", "late", 2),
]
UNCLASSIFIED_MISTAKE = "other_update", "your weight is off", 5


def build_failed_part(max_points, *mistakes):
    deductions = [Deduction(Mistake(key, message), points) for key, message, points in mistakes]
    is_unclassified = any(deduction.mistake.is_unclassified for deduction in deductions)
    points = max(0, max_points - sum(deduction.points for deduction in deductions))
    request = "confirm the deduction" if is_unclassified else ""
    return PartResult("fail", points, max_points, "", request, deductions)


def build_result(submission, rubric=RUBRIC, **part_results):
    """Return a result in which every part passes, except those given as p1a=... and so on."""
    if isinstance(submission, str):
        submission = Submission(submission)
    result = SubmissionResult(submission, list(submission.notes), list(submission.review_flags))
    for part in ASSIGNMENT_3.autograded_parts:
        max_points = rubric.max_points[part.name]
        passed = PartResult("pass", max_points, max_points)
        result.part_results[part.name] = part_results.get(f"p{part.name}", passed)
    return result


def build_row(result, rubric=RUBRIC):
    return GradesheetRow(build_record(result, ASSIGNMENT_3, rubric))


def build_cells(submission, rubric=RUBRIC, **part_results):
    """Return the row that grade.py would write, by column."""
    result = build_result(submission, rubric, **part_results)
    return build_row_cells(build_row(result, rubric), ASSIGNMENT_3)


def finish_row(row, **cells):
    """Return `row` with full marks for 2a and 2b, and with `cells`, where p1a stands for 1a."""
    edits = {name.removeprefix("p"): str(value) for name, value in cells.items()}
    return row | {"2a": "5", "2b": "10"} | edits


def save_rows(path, rows, separator=","):
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        columns = dict.fromkeys(column for row in rows for column in row)
        writer = csv.DictWriter(file, columns, delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_rows_by_name(path):
    return {row["submission"]: row for row in read_rows(path)}


def read_feedback(name, output_directory="out"):
    return Path(output_directory, f"{name}.txt").read_text()
