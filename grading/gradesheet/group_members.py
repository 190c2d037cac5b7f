"""Resolves a member's copy of a group's row.

An empty cell follows the group. A cell that differs from the group's may be the member's own, or
may predate a change to the group's row. The files cannot show which, so it needs confirmation.
"""

from dataclasses import replace

from grading.gradesheet.csv_io import format_number
from grading.gradesheet.merging import DifferentWorkError
from grading.gradesheet.row import GradesheetRow, RowValidationError

CANVAS_COPY_ERROR = (
    "it is a copy of {}'s row, but Canvas gives any member's mark to the whole group. Delete the "
    "copy, and import the group's mark. Then turn on 'Assign grades to each student individually' "
    "in Canvas, and change this member's mark there. If the assignment has no Canvas groups, empty "
    "the copy's `record` and `total` instead"
)


def resolve_member_row(
    copy: GradesheetRow, group: GradesheetRow | None
) -> tuple[GradesheetRow, list[str]]:
    """Return `group` with the filled cells of `copy`, and a description of each that differs."""
    group_name = copy.record.submission
    if copy.record.identity.lms == "Canvas":
        raise RowValidationError(CANVAS_COPY_ERROR.format(group_name))
    if group is None:
        raise RowValidationError(f"it is a copy of {group_name}'s row, which is missing or invalid")
    if not copy.record.digests.matches(group.record.digests):
        raise DifferentWorkError(f"it is a copy of {group_name}'s row for another upload")
    own_numbers = {
        column: number
        for column, number in copy.numbers.items()
        if number not in (None, group.numbers[column])
    }
    differences = [
        f"{column} is {format_number(number)} "
        f"(group: {format_number(group.numbers[column]) or 'empty'})"
        for column, number in own_numbers.items()
    ]
    items = {item.key: item for row in (group, copy) for item in row.record.review_items}
    own_texts = {
        key: value
        for key, value in copy.edits.items()
        if value is not None and key in ("submission", "comment", *items)
    }
    record = replace(group.record, review_items=list(items.values()), is_copy=True)
    edits = group.edits | own_texts | own_numbers
    return GradesheetRow(record, edits, copy.manual_totals), differences
