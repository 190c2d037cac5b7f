"""Converts a submission's grading result into its record."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, replace

from grading.checker.parts import Assignment
from grading.gradesheet.record import GradingRecord, PartRecord, RecordedDeduction, ReviewItem
from grading.scoring.grader import PartResult, SubmissionResult
from grading.scoring.result_formatting import group_parts_by_review_request
from grading.scoring.rubric import Rubric
from grading.submissions.attachments import select_feedback_attachment
from grading.submissions.digests import UploadDigests
from grading.submissions.discovery import LATE_NOTE
from MLCourse.checks import escape_control_characters

LATE_MESSAGE = "late: type the penalty under adjustment, such as -10, or 0 for none"


def create_deduction(
    part_name: str, message: str, points: float, needs_confirmation: bool = False
) -> RecordedDeduction:
    return RecordedDeduction(_make_key(part_name, message), message, points, needs_confirmation)


def create_review_item(
    message: str,
    category: str,
    parts: Sequence[str] = (),
    settled_by: Sequence[str] = (),
    key_text: str = "",
) -> ReviewItem:
    """`key_text` identifies the item, if `message` has details that may vary between runs."""
    message = escape_control_characters(" ".join(message.split()))
    key = _make_key("to_check", key_text or message)
    return ReviewItem(key, message, category, [*parts], [*settled_by])


def compute_rubric_digest(rubric: Rubric) -> str:
    """Return a digest of the rubric's values, which its file's comments and order do not affect."""
    return hashlib.sha256(json.dumps(asdict(rubric), sort_keys=True).encode()).hexdigest()[:12]


def _make_key(prefix: str, message: str) -> str:
    """Return a key that is the same whenever the same message is produced again."""
    return f"{prefix}:{zlib.crc32(message.encode(errors='replace')):08x}"


def build_record(
    result: SubmissionResult,
    assignment: Assignment,
    rubric: Rubric,
    digests: UploadDigests | None = None,
    class_size: int = 1,
) -> GradingRecord:
    parts = {part.name: PartRecord(rubric.max_points[part.name]) for part in assignment.parts}
    parts |= {name: _build_part_record(name, part) for name, part in result.part_results.items()}
    submission = result.submission
    attachment = select_feedback_attachment(submission.attachments)
    return GradingRecord(
        submission=escape_control_characters(result.name),
        identity=replace(submission.identity, attachment=attachment),
        parts=parts,
        notes=_format_notes(result),
        review_items=_list_review_items(result, parts),
        digests=digests or UploadDigests(),
        rubric_digest=compute_rubric_digest(rubric),
        is_late=LATE_NOTE in result.notes,
        class_size=class_size,
    )


def _build_part_record(name: str, result: PartResult) -> PartRecord:
    deductions = [
        create_deduction(
            name, item.mistake.feedback_text, item.points, item.mistake.is_unclassified
        )
        for item in result.deductions
        if item.points
    ]
    is_missing = result.status == "missing"
    return PartRecord(
        result.max_points, result.points, is_missing, result.reason, deductions, result.advice
    )


def _format_notes(result: SubmissionResult) -> str:
    part_notes = [
        f"{name}: {'; '.join(part.comments)}"
        for name, part in result.part_results.items()
        if part.comments
    ]
    return escape_control_characters(". ".join(result.notes + part_notes))


def _list_review_items(result: SubmissionResult, parts: dict[str, PartRecord]) -> list[ReviewItem]:
    items = []
    for request, names in group_parts_by_review_request(result).items():
        settled_by = names if all(_needs_manual_input(parts[name]) for name in names) else []
        items.append(
            create_review_item(f"{', '.join(names)}: {request}", request, names, settled_by)
        )
    items += [
        create_review_item(flag.message, flag.category, key_text=flag.key_text)
        for flag in result.review_flags
    ]
    if LATE_NOTE in result.notes:
        items.append(create_review_item(LATE_MESSAGE, LATE_NOTE, settled_by=["adjustment"]))
    return items


def _needs_manual_input(part: PartRecord) -> bool:
    return part.auto_points is None or any(item.needs_confirmation for item in part.deductions)
