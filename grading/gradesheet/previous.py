"""--previous: finds each submission's earlier rows, and keeps the rows that have no submission."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from grading.checker.parts import Assignment
from grading.gradesheet import carry, carry_questions, merging
from grading.gradesheet.record import GradingRecord, ReviewItem
from grading.gradesheet.record_builder import create_review_item
from grading.gradesheet.row import GradesheetRow
from grading.submissions.digests import AnswerVersions, compute_digests
from grading.submissions.discovery import (
    NAMESAKE_CATEGORY,
    ReviewFlag,
    Submission,
    get_name_stem,
    merge_submissions,
)
from grading.submissions.staging import select_answer_files
from MLCourse.checks import InputError, escape_control_characters, format_list

OTHER_RUBRIC = "graded with another rubric"
POSSIBLE_GROUP_UPLOAD = "a group may have a new upload"


class PreviousMarks:
    """The rows of the earlier CSVs. Call `match_submissions` before the other methods."""

    def __init__(self, rows: Sequence[GradesheetRow], assignment: Assignment) -> None:
        self._assignment = assignment
        self._students, errors = merging.group_rows_by_student(rows)
        reject_previous_rows(errors)
        # By submission name: the earlier name of each of its rows, by the row's new name
        self._row_names: dict[str, dict[str, str]] = {}
        self._merged_names: dict[str, list[str]] = {}  # by submission name

    def match_submissions(self, submissions: Sequence[Submission]) -> list[Submission]:
        """Return one submission for each student. Those that a TA gave one name are merged."""
        current_names = {escape_control_characters(item.name) for item in submissions}
        by_student: dict[str, list[Submission]] = {}
        for submission in submissions:
            student = self._find_student(submission, current_names)
            by_student.setdefault(student, []).append(submission)
        matched_submissions = []
        for student, own_submissions in by_student.items():
            own_submissions.sort(key=lambda submission: submission.upload is None)
            submission = merge_submissions(own_submissions)
            original_names = {row.record.submission for row in self._students.get(student, [])}
            # Unless a TA corrected the name, it follows the download, which may have been moved.
            is_corrected = bool(original_names - {student})
            name = student if is_corrected else escape_control_characters(submission.name)
            copy_names = {
                copy_name: copy_name
                for copy_name, (row, *_) in self._students.items()
                if row.record.is_copy
                and row.record.submission in original_names
                and copy_name not in by_student
            }
            self._row_names[submission.name] = {name: student, **copy_names}
            self._merged_names[submission.name] = [other.name for other in own_submissions[1:]]
            submission.review_flags += self._flag_namesakes(submission, student)
            matched_submissions.append(submission)
        return matched_submissions

    def _find_student(self, submission: Submission, current_names: set[str]) -> str:
        """Return the name of the earlier rows that are certainly this submission's, or its own."""
        name, identity = escape_control_characters(submission.name), submission.identity
        originals = [
            (student, row.record)
            for student, rows in self._students.items()
            for row in rows
            if not row.record.is_copy
        ]
        for student, record in originals:
            if name in (record.submission, *record.merged_submissions):
                return student
        if name in self._students:
            return name
        for student, record in originals:
            earlier = record.identity
            is_same_person = (
                earlier.lms == identity.lms != "" or earlier.name == identity.name != ""
            )
            if identity.id and earlier.id == identity.id and is_same_person:
                return student
        moved_students = {
            student
            for student, record in originals
            if record.submission not in current_names
            and get_name_stem(record.submission) == get_name_stem(name)
            and record.digests.matches(compute_digests(select_answer_files(submission)))
        }
        return moved_students.pop() if len(moved_students) == 1 else name

    def _flag_namesakes(self, submission: Submission, student: str) -> list[ReviewFlag]:
        """Ask whether a new student is an earlier one, for as long as they have separate rows."""
        rows = self._students.get(student, [])
        categories = {item.category for row in rows for item in row.record.review_items}
        namesakes = [
            name
            for name in self._students
            if name != student and get_name_stem(name) == get_name_stem(submission.name)
        ]
        if not namesakes or (rows and NAMESAKE_CATEGORY not in categories):
            return []
        message = (
            f"this may be the same student as {' or '.join(namesakes)}. If so, give this row that "
            "name under `submission`, and run --previous again"
        )
        return [ReviewFlag(NAMESAKE_CATEGORY, message, key_text=NAMESAKE_CATEGORY)]

    def get_row_names(self, submission: Submission) -> list[str]:
        """Return the names of the rows that `build_rows` makes for this submission."""
        return list(self._row_names[submission.name])

    def build_rows(
        self, submission: Submission, record: GradingRecord, versions: AnswerVersions
    ) -> list[GradesheetRow]:
        """Return the submission's row and any copies of it, with their earlier edits."""
        record = replace(record, merged_submissions=self._merged_names[submission.name])
        return [
            carry.carry_edits(name, record, self._students[student], self._assignment, versions)
            if student in self._students
            else GradesheetRow(record)
            for name, student in self._row_names[submission.name].items()
        ]

    def build_unmatched_rows(
        self, submissions: Sequence[Submission], rubric_digest: str
    ) -> list[GradesheetRow]:
        """Return one row for each earlier student who has none of the matched `submissions`."""
        list_new_uploads = cache(lambda: self._list_new_moodle_uploads(submissions))
        matched_names = {name for names in self._row_names.values() for name in names.values()}
        unmatched_rows, errors = [], []
        for name, rows in self._students.items():
            if name in matched_names:
                continue
            try:
                row, conflicts = merging.merge_rows(name, rows)
            except merging.DifferentWorkError as error:
                errors.append(f"{name}: {error}. Name the downloads that hold this student's work")
                continue
            new_items = carry_questions.list_unresolved_edits(rows, conflicts)
            if any(item.record.rubric_digest not in ("", rubric_digest) for item in rows):
                message = (
                    "it is in no download, so its marks are still those of another rubric. Name "
                    "its download, or check the marks"
                )
                new_items.append(create_review_item(message, OTHER_RUBRIC))
            if not row.record.digests.answers and list_new_uploads():
                new_items.append(_ask_about_group_upload(list_new_uploads()))
            unmatched_rows.append(_build_next_revision(row, new_items, rubric_digest))
        reject_previous_rows(errors)
        return unmatched_rows

    def _list_new_moodle_uploads(self, submissions: Sequence[Submission]) -> list[str]:
        """Return the names of the Moodle submissions whose upload no earlier row has."""
        names = []
        for submission in submissions:
            if submission.identity.lms == "Moodle":
                digests = compute_digests(select_answer_files(submission))
                student, *_ = self._row_names[submission.name].values()
                rows = self._students.get(student, [])
                if not any(row.record.digests.matches(digests) for row in rows):
                    names.append(submission.name)
        return names


def _ask_about_group_upload(names: list[str]) -> ReviewItem:
    """Return the question for an added row, which may be a member of any group in `names`."""
    message = (
        f"there is a new upload from {format_list(names, len(names), 200)}. If that is this "
        "student's group, check these marks, which do not follow the group's"
    )
    return create_review_item(message, POSSIBLE_GROUP_UPLOAD)


def _build_next_revision(
    row: GradesheetRow, new_items: list[ReviewItem], rubric_digest: str
) -> GradesheetRow:
    """Return the next revision of `row`, with `new_items` open even if they were once settled."""
    new_keys = {item.key for item in new_items}
    items = {item.key: item for item in [*row.record.review_items, *new_items]}
    record = replace(
        row.record,
        review_items=list(items.values()),
        rubric_digest=rubric_digest if row.record.rubric_digest else "",
        revision=row.record.revision + 1,
    )
    edits = {key: value for key, value in row.edits.items() if key not in new_keys}
    return GradesheetRow(record, edits)


def reject_previous_rows(errors: list[str]) -> None:
    """Raise InputError if there are any `errors`."""
    if errors:
        lines = [escape_control_characters(f"  {error}") for error in errors]
        raise InputError("\n".join(["nothing was graded, as --previous cannot be used:", *lines]))
