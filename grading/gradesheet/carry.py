"""Carries one student's manual edits from earlier rows into a newly graded record."""

from collections.abc import Sequence
from dataclasses import replace

from grading.checker.parts import Assignment
from grading.gradesheet import carry_questions, merging
from grading.gradesheet.reader import remove_text
from grading.gradesheet.record import GradingRecord
from grading.gradesheet.row import GradesheetRow
from grading.submissions.digests import AnswerVersions, recover_file_digests


def carry_edits(
    name: str,
    record: GradingRecord,
    previous_rows: Sequence[GradesheetRow],
    assignment: Assignment,
    versions: AnswerVersions,
) -> GradesheetRow:
    """Return the row of the student `name`, with `record` and the edits that still apply.

    Every edit that no longer applies is shown in a review item. `versions` has the content of
    each answer file in all of the student's uploads.
    """
    rows = [_complete_legacy_row(row, record, assignment, versions) for row in previous_rows]
    edits, conflicts = merging.merge_student_edits(name, record, rows)
    for part in assignment.parts:
        same_file_rows = [row for row in rows if row.record.has_same_file(record, part.file)]
        part_edits, part_conflicts = merging.merge_part_edits(part.name, record, same_file_rows)
        if float(part_edits.get(part.name) or 0) > record.parts[part.name].max_points:
            part_edits[part.name] = ""  # the review item on the changed maximum shows the points
        edits |= part_edits
        conflicts += part_conflicts
    items, settled_edits = carry_questions.update_review_items(record, rows, assignment, conflicts)
    carried_record = replace(
        record,
        review_items=items,
        is_late=record.is_late or any(row.record.is_late for row in rows),
        is_copy=rows[0].record.is_copy,
        revision=1 + max(row.record.revision for row in rows),
    )
    return GradesheetRow(carried_record, edits | settled_edits)


def _complete_legacy_row(
    row: GradesheetRow, record: GradingRecord, assignment: Assignment, versions: AnswerVersions
) -> GradesheetRow:
    """Fill in what a row of versions 1 to 3 lacks, as far as the downloads show it."""
    if row.record.digests.answer_files:
        return row
    missing_files = {p.file for p in assignment.parts if row.record.parts[p.name].is_missing}
    file_digests = recover_file_digests(row.record.digests, versions, missing_files)
    digests = replace(row.record.digests, answer_files=file_digests)
    # Those versions do not separate a TA's notes from the grader's.
    notes = remove_text(row.get_text("notes"), record.notes)
    edits = (
        row.edits | {"notes": f"Earlier notes: {notes}"} if notes else row.edits | {"notes": None}
    )
    return replace(row, record=replace(row.record, digests=digests), edits=edits)
