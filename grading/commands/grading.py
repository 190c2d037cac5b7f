"""The default mode of grade.py: grades submissions, and writes the CSV, feedback and page."""

import argparse
import errno
import os
from dataclasses import replace

from grading.checker.parts import Assignment
from grading.commands import setup
from grading.gradesheet import feedback
from grading.gradesheet.previous import PreviousMarks, reject_previous_rows
from grading.gradesheet.reader import read_gradesheets
from grading.gradesheet.record_builder import build_record, compute_rubric_digest
from grading.gradesheet.row import GradesheetRow
from grading.gradesheet.writer import GradesheetWriter
from grading.review.page import ReviewPageWriter
from grading.scoring.grader import Grader, SubmissionResult
from grading.scoring.result_formatting import format_result_lines
from grading.scoring.rubric import DEFAULT_RUBRIC_PATH, Rubric, load_rubric
from grading.submissions.digests import compute_digests, list_answer_versions
from grading.submissions.discovery import ReviewFlag, discover_submissions
from grading.submissions.staging import StagedSubmission, flag_duplicate_submissions
from MLCourse import console
from MLCourse.checks import InputError, escape_control_characters


class GradingOutputs:
    """The CSV, the draft feedback and the review page, as far as the flags ask for them."""

    def __init__(
        self, args: argparse.Namespace, row_names: list[str], page: ReviewPageWriter | None
    ) -> None:
        self.rows: dict[str, GradesheetRow] = {}
        self._assignment, self._row_names, self._page = setup.get_assignment(args), row_names, page
        self._gradesheet = GradesheetWriter(args.csv, self._assignment) if args.csv else None
        self._feedback_directory = args.feedback
        self._file_stems = feedback.assign_file_stems(row_names)

    def add_row(self, row: GradesheetRow) -> None:
        if self._feedback_directory:
            path = self._feedback_directory / f"{self._file_stems[row.name]}.txt"
            feedback.write_file(path, feedback.format_feedback(row, self._assignment).encode())
        if self._gradesheet is not None:
            self._gradesheet.add_row(row)
        self.rows[row.name] = row

    def finish(self) -> None:
        """Complete the files with the rows that were added, which may be only some."""
        row_count = len(self._row_names)
        if self._gradesheet is not None:
            self._gradesheet.finish(self._row_names)
            if len(self._gradesheet) < row_count:
                path = self._gradesheet.path
                console.note(f"{path} has {len(self._gradesheet)} of the {row_count} students.")
        if self._page and self.rows:
            rows = [self.rows[name] for name in self._row_names if name in self.rows]
            console.note(f"Wrote {self._page.write_index(rows, row_count)}")


def run_grading(args: argparse.Namespace) -> int:
    """Grade every submission. Return 0 if every part passes, and 1 otherwise."""
    assignment, rubric = setup.get_assignment(args), load_rubric(args.rubric)
    previous = _read_previous_marks(args, assignment, rubric)
    submissions = previous.match_submissions(discover_submissions(args.submissions, args.layout))
    flag_duplicate_submissions(submissions)
    kept_rows = previous.build_unmatched_rows(submissions, compute_rubric_digest(rubric))
    if kept_rows:
        console.note(f"Rows of --previous that are in no download, and are kept: {len(kept_rows)}.")
    row_names = [name for submission in submissions for name in previous.get_row_names(submission)]
    row_names += [row.name for row in kept_rows]

    with setup.open_session(args) as session:
        grader = Grader(session.launcher, assignment, rubric, setup.get_seed(args))
        evaluator_pool = session.evaluator_pool if len(submissions) > 1 else None
        page = None
        if args.review:
            page = ReviewPageWriter(args.review, assignment, setup.create_comparer(args, session))
        outputs = GradingOutputs(args, row_names, page)

        def grade_and_save(staged: StagedSubmission) -> SubmissionResult:
            result = grader.grade_submission(staged, evaluator_pool)
            if not staged.is_last_attempt and os.strerror(errno.ENOSPC) in repr(result):
                raise OSError("the disk was full, possibly because of another student's code")
            digests = compute_digests(staged)
            record = build_record(result, assignment, rubric, digests, len(row_names))
            rows = previous.build_rows(staged.submission, record, list_answer_versions(staged))
            if page:
                page.add_submission(staged, result, rows)
            for row in rows:
                outputs.add_row(row)
            return _replace_questions(result, rows)

        results: list[SubmissionResult] = []
        try:
            for row in kept_rows:
                outputs.add_row(row)
                for item in row.open_items:
                    line = f"{row.name} for a person: {item.message}"
                    console.say(escape_control_characters(line))
            for result in session.map_submissions(grade_and_save, submissions):
                console.say("\n".join(format_result_lines(result)))
                results.append(result)
        finally:
            if len(results) < len(submissions):
                session.stop()
            outputs.finish()
        if flagged_count := sum(bool(row.open_items) for row in outputs.rows.values()):
            console.note(
                f"A person should look at {flagged_count} of {len(row_names)} submissions."
            )
        if page:
            console.note("You can start on the page. Each student's numbers are being added to it.")
            label = "Running the scripts"
            list(session.map_submissions(page.add_script_results, submissions, label))
    statuses = {part.status for result in results for part in result.part_results.values()}
    return 0 if statuses <= {"pass"} else 1


def _replace_questions(result: SubmissionResult, rows: list[GradesheetRow]) -> SubmissionResult:
    """Return `result` with the open review items of `rows` as its only questions."""
    flags = [ReviewFlag(item.category, item.message) for row in rows for item in row.open_items]
    part_results = {
        name: replace(part, review_request="") for name, part in result.part_results.items()
    }
    return replace(result, part_results=part_results, review_flags=list(dict.fromkeys(flags)))


def _read_previous_marks(
    args: argparse.Namespace, assignment: Assignment, rubric: Rubric
) -> PreviousMarks:
    if not args.previous:
        return PreviousMarks([], assignment)
    sheet = read_gradesheets(args.previous, rubric)
    if sheet.assignment != assignment:
        advice = "Leave out" if args.homework1 else "Add"
        raise InputError(f"--previous has marks of {sheet.assignment.title}. {advice} --homework1")
    errors = sheet.errors
    if not args.rubric:
        accepted_digests = "", compute_rubric_digest(rubric)
        paths = [row.path for row in sheet.rows if row.record.rubric_digest not in accepted_digests]
        errors += [
            f"{path} was graded with another rubric than the default. Add its --rubric again, or "
            f"change to the default with --rubric {DEFAULT_RUBRIC_PATH}"
            for path in dict.fromkeys(paths)
        ]
    reject_previous_rows(errors)
    return PreviousMarks(sheet.rows, assignment)
