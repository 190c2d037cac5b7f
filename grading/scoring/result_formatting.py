"""Formats a `SubmissionResult` as the result lines that grade.py prints."""

from collections.abc import Iterator

from grading.scoring.grader import SubmissionResult
from MLCourse.checks import escape_control_characters


def _format_points(points: float | None) -> str:
    """Format `points`, or return "?" for None, which means manual grading is needed."""
    return "?" if points is None else f"{points:g}"


def group_parts_by_review_request(result: SubmissionResult) -> dict[str, list[str]]:
    """Return the names of the parts that need manual review, by the text of the request."""
    part_names_by_request: dict[str, list[str]] = {}
    for part_name, part_result in result.part_results.items():
        if part_result.review_request:
            part_names_by_request.setdefault(part_result.review_request, []).append(part_name)
    return part_names_by_request


def _list_review_items(result: SubmissionResult) -> list[str]:
    """Return each distinct review request with its parts, then the message of each review flag."""
    part_items = [
        f"{', '.join(part_names)}: {request}"
        for request, part_names in group_parts_by_review_request(result).items()
    ]
    return part_items + [flag.message for flag in result.review_flags]


def format_result_lines(result: SubmissionResult) -> Iterator[str]:
    """Return a line for each part, note and review item, and one for the total."""
    lines = []
    for part_name, part_result in result.part_results.items():
        score = f"{_format_points(part_result.points)}/{part_result.max_points:g}"
        summary = f"{part_name}: {part_result.status} - {score}"
        lines.append(" - ".join(filter(None, [summary, "; ".join(part_result.comments)])))
    lines += [f"note: {note}" for note in result.notes]
    lines += [f"for a person: {review_item}" for review_item in _list_review_items(result)]
    lines.append(f"total: {_format_points(result.total_points)}/{result.max_points:g}")
    return (escape_control_characters(f"{result.name} {line}") for line in lines)
