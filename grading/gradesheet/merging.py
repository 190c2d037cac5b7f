"""Combines the manual edits of several rows for one student, as two TAs' files have them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from grading.gradesheet.record import Edits, EditValue, GradingRecord
from grading.gradesheet.row import SETTLED, GradesheetRow, RowValidationError


class MergedEdits(NamedTuple):
    edits: Edits
    conflicts: list[str]  # a sentence for each value on which the rows disagree


class DifferentWorkError(RowValidationError):
    """The rows describe different uploads or gradings, which only grading can combine."""


def group_rows_by_student(
    rows: Sequence[GradesheetRow],
) -> tuple[dict[str, list[GradesheetRow]], list[str]]:
    """Return each student's rows by corrected name, and an error for each ambiguous row."""
    rows_by_submission = defaultdict(list)
    for row in rows:
        copy_name = row.name if row.record.is_copy else ""
        rows_by_submission[row.record.submission, copy_name].append(row)
    students: dict[str, list[GradesheetRow]] = defaultdict(list)
    errors = []
    for (submission, copy_name), same_rows in rows_by_submission.items():
        names = _find_current_values(same_rows, "submission")
        paths = [row.path for row in same_rows]
        if len(set(paths)) < len(paths):
            path = max(paths, key=paths.count)
            errors.append(f"{copy_name or submission}: it has a second row in {path}")
        elif len(names) > 1:
            errors.append(f"{submission}: {_describe_conflict('`submission`', names)}")
        else:
            students[str(next(iter(names), None) or submission)] += same_rows
    return dict(students), errors


def merge_rows(name: str, rows: Sequence[GradesheetRow]) -> tuple[GradesheetRow, list[str]]:
    """Return one row with the edits of all `rows`, and the conflicts between them."""
    if not all(_is_same_work(rows[0].record, row.record) for row in rows):
        paths = " and ".join(dict.fromkeys(row.path for row in rows))
        raise DifferentWorkError(f"its rows in {paths} are of different uploads or gradings")
    record = max((row.record for row in rows), key=lambda record: record.revision)
    items = {item.key: item for row in rows for item in row.record.review_items}
    is_late = any(row.record.is_late for row in rows)
    record = replace(record, review_items=list(items.values()), is_late=is_late)
    edits, conflicts = merge_student_edits(name, record, rows)
    for part_name in record.parts:
        part_edits, part_conflicts = merge_part_edits(part_name, record, rows)
        edits |= part_edits
        conflicts += part_conflicts
    edits |= {key: SETTLED for key in items if is_settled(key, rows)}
    manual_totals = tuple(total for row in rows for total in row.manual_totals)
    return GradesheetRow(record, edits, manual_totals), conflicts


def _is_same_work(first: GradingRecord, second: GradingRecord) -> bool:
    return (
        first.submission == second.submission
        and first.digests.matches(second.digests)
        and first.parts == second.parts
    )


def merge_student_edits(
    name: str, record: GradingRecord, rows: Sequence[GradesheetRow]
) -> MergedEdits:
    """Merge the edits that concern no single part: the name, adjustment, comment and notes."""
    edits: Edits = {} if name == record.submission else {"submission": name}
    conflicts = []
    adjustments = _find_current_values(rows, "adjustment")
    if len(adjustments) > 1:
        conflicts.append(_describe_conflict("adjustment", adjustments))
    elif adjustments:
        [edits["adjustment"]] = adjustments
    for column in "comment", "notes":
        if values := _find_current_values(rows, column):
            edits[column] = _join_texts([str(value) for value in values if value]) or None
    return MergedEdits(edits, conflicts)


def merge_part_edits(
    part_name: str, record: GradingRecord, rows: Sequence[GradesheetRow]
) -> MergedEdits:
    """Merge one part's points and decisions. After a conflict, the part's cell is empty."""
    keys = [deduction.key for deduction in record.parts[part_name].deductions]
    values = {key: _find_current_values(rows, key) for key in [part_name, *keys]}
    if any(row.edits.get(part_name) != "" for row in rows):
        values[part_name].pop("", None)  # a TA may empty the cells that another TA is to mark
    edits = {key: next(iter(options)) for key, options in values.items() if len(options) == 1}
    disputed_rows = [
        row for options in values.values() if len(options) > 1 for row in options.values()
    ]
    if edits.get(part_name) not in (None, ""):
        # A new decision on a deduction also states the part's points.
        deciding_rows = [
            row
            for row in rows
            if any(row.edits.get(key) != row.record.carried_edits.get(key) for key in keys)
            and row.get_final_points(part_name) != edits[part_name]
        ]
        if deciding_rows:
            disputed_rows += [*values[part_name].values(), *deciding_rows]
    if not disputed_rows:
        return MergedEdits(edits, [])
    points: dict[EditValue, GradesheetRow] = {
        row.get_final_points(part_name): row for row in disputed_rows
    }
    subject = part_name if len(points) > 1 else f"the decisions on {part_name} differ, and it"
    return MergedEdits({part_name: ""}, [_describe_conflict(subject, points)])


def is_settled(item_key: str, rows: Sequence[GradesheetRow]) -> bool:
    """Return True if one of `rows` settles the review item, and no later edit reopens it."""
    return list(_find_current_values(rows, item_key)) == [SETTLED]


def _find_current_values(rows: Sequence[GradesheetRow], key: str) -> dict[EditValue, GradesheetRow]:
    """Return each value of the edit `key` that no row has replaced, with a row that holds it.

    A row replaces the value that --previous carried into it, in rows of its own revision or an
    earlier one. So an unchanged copy of a file never conflicts with an edited copy.
    """

    def is_replaced(row: GradesheetRow) -> bool:
        return any(
            key in other.record.carried_edits
            and other.record.revision >= row.record.revision
            and other.edits.get(key) != other.record.carried_edits[key] == row.edits.get(key)
            for other in rows
        )

    edited_rows = [row for row in rows if key in row.edits or key in row.record.carried_edits]
    current_rows = [row for row in edited_rows if not is_replaced(row)] or edited_rows
    return {row.edits.get(key): row for row in current_rows}


def _join_texts(texts: list[str]) -> str:
    """Join the texts as paragraphs, without any that is contained in another."""
    kept = [text for text in texts if not any(text in other != text for other in texts)]
    return "\n\n".join(kept)


def _describe_conflict(subject: str, rows_by_value: dict[EditValue, GradesheetRow]) -> str:
    def format_value(value: EditValue) -> str:
        return f"{value:g}" if isinstance(value, float | int) else value or "empty"

    return f"{subject} is " + ", but ".join(
        f"{format_value(value)} in {row.path}" for value, row in rows_by_value.items()
    )
